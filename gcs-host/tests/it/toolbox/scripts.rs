use std::time::{Duration, Instant};

use gcs_contract::{Allowance, MandateTerms};

use super::*;

#[tokio::test]
async fn a_script_calls_tools_and_each_call_is_attested_with_its_run() {
    let bench = Bench::new().await;
    let code = "const all = await Promise.all([...Array(20).keys()].map((value) => tools.lab_echo({ value })));
        console.log('sum', all.reduce((sum, value) => sum + value));
        return { kept: await tools.lab_echo({ value: 'é\\n😀' }) };";
    let reply = bench.toolbox.run_script(&ann(), code).await;
    assert_eq!(reply.result.text, "sum 190\n{\"kept\":\"é\\n😀\"}");

    let outcome = reply.outcome.unwrap();
    outcome.verify(&bench.tools.public_key()).unwrap();
    let run = outcome.attestation.unwrap().call.script_run.clone().unwrap();
    let log = bench.admin.audit().find(&gcs_intermediary::LogQuery::last(100)).await.unwrap();
    assert_eq!(serde_json::to_string(&log).unwrap().matches(&run).count(), 21 + 2);
}

#[tokio::test]
async fn every_way_to_fail_is_told() {
    let bench = Bench::new().await;
    for (code, why) in [
        ("return (", "SyntaxError"),
        ("\nnull.a", "(line 2)"),
        ("await tools.nothing()", "nothing"),
        ("[1].forEach(async () => tools.nothing())", "nothing"),
        ("await new Promise(() => {})", "nothing will settle"),
        ("const f = () => f(); f()", "stack"),
        (
            "await tools.request_mandate({ purpose: 'a', allow: [{ tool: 'lab_save' }] })",
            "request_mandate",
        ),
    ] {
        let reply = bench.script(code).await;
        assert_eq!(status(&reply), CallStatus::Failed, "{code}");
        assert_says(said(&reply), why);
    }

    let caught =
        bench.script("try { await tools.nothing() } catch (error) { return error.kind }").await;
    assert_eq!(caught.result.text, "unknown_capability");
}

#[tokio::test]
async fn an_integer_that_javascript_would_round_arrives_as_its_digits() {
    let bench = Bench::new().await;
    let ids = async |()| Ok::<_, String>([(1_u64 << 53) - 1, (1 << 53) + 1]);
    bench.add(NativeConnector::new("big").unwrap().read("big.ids", "Ids.", ids)).await;

    let caller = ann().with_model(gcs_contract::ModelLocation::Local);
    let reply = bench.toolbox.run_script(&caller, "return tools.big_ids()").await;
    assert_eq!(reply.result.text, r#"[9007199254740991,"9007199254740993"]"#);
}

#[tokio::test]
async fn a_script_reaches_no_file_network_variable_or_fine_clock() {
    let bench = Bench::new().await;
    let absent = "std os process require fetch XMLHttpRequest WebSocket setTimeout performance Atomics SharedArrayBuffer \
        WeakRef WebAssembly scriptArgs Deno send";
    let present = bench.script(&format!("return {absent:?}.split(' ').filter((name) => eval(`typeof ${{name}}`) !== 'undefined')")).await;
    assert_eq!(present.result.text, "[]");

    for module in ["std", "os", "qjs:os", "node:fs", "/etc/passwd"] {
        assert_eq!(
            status(&bench.script(&format!("await import('{module}')")).await),
            CallStatus::Failed
        );
    }

    let clocks = "const found = [];
        Error.prepareStackTrace = (_, frames) => found.push(...frames.map((frame) => frame.getFunction()));
        new Date({ valueOf() { return new Error().stack.length } });
        const floor = Math.floor;
        Math.floor = (time) => (found.push(time), floor(time));
        class Later extends Date {}
        const seen = [];
        for (let round = 0; round < 20000; round++) {
            seen.push(Date.now(), +new Date(), +new Later(), +new (new Date().constructor)(), +Reflect.construct(Date, []));
        }
        return [found.length, seen.filter((time) => time % 1000).length, Date.now() > 1.7e12, new Date(5).toISOString()];";
    assert_eq!(bench.script(clocks).await.result.text, r#"[0,0,true,"1970-01-01T00:00:00.005Z"]"#);
}

#[tokio::test]
async fn an_endless_loop_or_allocation_ends_at_its_bound_while_other_calls_go_on() {
    let bench = Bench::limited(|limits| {
        limits.script_cpu_ms = 1000;
        limits.max_script_bytes = 16 << 20;
        limits.max_script_calls = 30;
    })
    .await;

    for (code, setting) in [
        ("for (;;);", "limits.script_cpu_ms"),
        ("for (;;) try { await 1 } catch {}", "limits.script_cpu_ms"),
        ("Array.prototype.includes.call({ length: 2 ** 52 }, 1)", "limits.script_cpu_ms"),
        ("/(a+)+$/.test('a'.repeat(60) + 'b')", "limits.script_cpu_ms"),
        ("const all = []; for (;;) all.push(Array(1e5).fill(1))", "max_script_bytes"),
        ("for (;;) console.log('x'.repeat(1e6))", "max_response_bytes"),
        ("for (;;) await tools.lab_echo({ value: 1 })", "limits.max_script_calls"),
    ] {
        let began = Instant::now();
        let beside = async {
            tokio::time::sleep(Duration::from_millis(100)).await;
            (status(&bench.call("lab_echo", json!({ "value": 1 })).await), began.elapsed())
        };
        let (reply, (other, answered_after)) = tokio::join!(bench.script(code), beside);

        assert_eq!((status(&reply), other), (CallStatus::Failed, CallStatus::Completed), "{code}");
        assert_says(&reply.outcome.unwrap().result.unwrap().plain_text, setting);
        assert!(
            answered_after < Duration::from_secs(1) && began.elapsed() < Duration::from_secs(20),
            "{code}"
        );
    }
}

const TWO_SAVES: &str = "const mark = Math.random();
    for (const value of [1, 2]) await tools.lab_save({ value: [value, mark] });
    return 'saved';";

#[tokio::test]
async fn a_call_that_needs_a_person_suspends_the_run_and_going_on_repeats_nothing() {
    let bench = Bench::new().await;
    let first = bench.script(TWO_SAVES).await;
    assert_says(said(&first), "paused");
    assert_eq!(said(&bench.script(TWO_SAVES).await), said(&first));

    bench.answer(&first, Answer::allow("owner")).await;
    let id = first.outcome.unwrap().approval_id.unwrap();
    assert_eq!(
        status(&bench.toolbox.call(CallRequest::resume(ann(), id)).await),
        CallStatus::Denied
    );

    let second = bench.script(TWO_SAVES).await;
    bench.answer(&second, Answer::allow("owner")).await;
    assert_eq!(bench.script(TWO_SAVES).await.result.text, "saved");

    let saved = bench.saved();
    assert_eq!(saved, json!([[1, saved[0][1]], [2, saved[0][1]]]));
}

#[tokio::test]
async fn a_denial_is_thrown_and_a_lost_run_is_not_begun_again_unawares() {
    let bench = Bench::new().await;
    bench.answer(&bench.script(TWO_SAVES).await, Answer::deny("owner")).await;
    assert_says(said(&bench.script(TWO_SAVES).await), "a person denied");

    bench.answer(&bench.script(TWO_SAVES).await, Answer::allow("owner")).await;
    assert_eq!(status(&bench.script(TWO_SAVES).await), CallStatus::ApprovalPending);

    let restarted = Toolbox::new(bench.tools.clone());
    assert_says(said(&restarted.run_script(&ann(), TWO_SAVES).await), "has not ended");
    assert_eq!(bench.saved().as_array().unwrap().len(), 1);
    assert_eq!(status(&restarted.run_script(&ann(), TWO_SAVES).await), CallStatus::ApprovalPending);
}

#[tokio::test]
async fn a_script_stays_inside_its_callers_mandate_and_their_share_of_runs() {
    let bench = Bench::limited(|limits| limits.max_scripts_per_user = 1).await;
    let terms = MandateTerms::new("Look").allow(Allowance::reads(Pattern::all()));
    let fence = bench.admin.mandates().fence(terms, &owner()).await.unwrap();
    let fenced = bench.toolbox.run_script(&ann().under(fence.mandate_id), TWO_SAVES).await;
    assert_says(said(&fenced), "outside its mandate");

    assert_eq!(status(&bench.script(TWO_SAVES).await), CallStatus::ApprovalPending);
    assert_says(said(&bench.script("return 1").await), "limits.max_scripts_per_user");
    assert_eq!(bench.toolbox.run_script(&Caller::new("bob"), "return 1").await.result.text, "1");
}

#[tokio::test]
async fn a_model_can_ask_for_declarations() {
    let folder = tempfile::tempdir().unwrap();
    let bench = Bench::new().await;
    bench
        .add(
            gcs_connectors::FilesConnector::new(
                "docs",
                gcs_connectors::FilesSettings::new(folder.path()),
            )
            .unwrap(),
        )
        .await;

    let declared = said(
        &bench
            .call("run_script", json!({ "declare": ["filesystem_document_read", "nothing"] }))
            .await,
    );
    for part in [
        "function filesystem_document_read(args: {",
        "path: string",
        "raw?: boolean",
        "There is no tool \"nothing\"",
    ] {
        assert_says(&declared, part);
    }
}

#[tokio::test]
async fn what_the_engine_cannot_do_fails_and_says_why() {
    let bench = Bench::new().await;

    for (code, expected) in [
        (
            "return new Date(0).toLocaleString('de-DE', { timeZone: 'Asia/Tokyo' })",
            "takes no locale",
        ),
        (
            "return ['10', '9'].sort((a, b) => a.localeCompare(b, undefined, { numeric: true }))",
            "takes no locale",
        ),
        ("return ['b', 'a'].sort((a, b) => a.localeCompare(b))", r#"["a","b"]"#),
        ("return { late: tools.lab_echo({ value: 1 }) }", "await it first"),
        ("return Promise.allSettled([tools.lab_none()])", r#""kind":"unknown_capability""#),
        ("return tools.lab_echo({ value: 1, gcs_filter: '.' })", "select in JavaScript"),
        ("const n: number = 1", "without types"),
        ("\n```js\nreturn 41 + 1\n```\n", "42"),
    ] {
        assert_says(said(&bench.script(code).await), expected);
    }
}
