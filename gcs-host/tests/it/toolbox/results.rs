use proptest::prelude::*;

use super::*;

/// What a part says about the rest.
fn facts_of(reply: &ToolReply) -> Value {
    let of_text = reply
        .result
        .caution
        .as_deref()
        .and_then(|notes| notes.lines().find(|line| line.starts_with(r#"{"cut""#)));
    of_text.unwrap_or(&reply.result.text).parse().unwrap_or_else(|_| panic!("{}", said(reply)))
}

async fn all_parts(bench: &Bench, first: ToolReply) -> Vec<ToolReply> {
    let mut parts = vec![first];
    while let Some(cursor) = facts_of(&parts[parts.len() - 1])["cursor"].as_str() {
        parts.push(bench.call("read_result", json!({ "cursor": cursor })).await);
    }
    parts
}

/// Adds `part` to `whole`, in which the value at `unfinished` goes on.
fn join(whole: &mut Value, part: Value, unfinished: &str) {
    let step_end = unfinished
        .get(1..)
        .and_then(|rest| rest.find(['.', '[']))
        .map_or(unfinished.len(), |at| at + 1);
    let (step, deeper) = unfinished.split_at(step_end);

    match (whole, part) {
        (Value::String(whole), Value::String(part)) => *whole += &part,
        (Value::Array(whole), Value::Array(mut part)) => {
            if !step.is_empty() {
                assert_eq!(step, format!("[{}]", whole.len() - 1));
                join(whole.last_mut().unwrap(), part.remove(0), deeper);
            }
            whole.extend(part);
        }
        (Value::Object(whole), Value::Object(part)) => {
            for (name, member) in part {
                match whole.get_mut(&name) {
                    Some(begun) if step == format!(".{name}") => join(begun, member, deeper),
                    _ => assert_eq!(whole.insert(name, member), None),
                }
            }
        }
        other => panic!("{other:?}"),
    }
}

fn joined(parts: &[ToolReply]) -> Value {
    let mut whole = facts_of(&parts[0])["partial_result"].take();
    for pair in parts.windows(2) {
        join(
            &mut whole,
            facts_of(&pair[1])["partial_result"].take(),
            facts_of(&pair[0])["unfinished"].as_str().unwrap_or_default(),
        );
    }
    whole
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        "[a é😀\"\\\\\n,\\]]{0,900}".prop_map(Value::from)
    ];
    leaf.prop_recursive(4, 60, 8, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..8).prop_map(Value::from),
            prop::collection::btree_map("[a-z]{1,6}", inner, 0..8).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: prop::test_runner::RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_parts_of_any_json_fit_and_have_all_of_it_once(value in any_json(), max_bytes in 1024_usize..3000) {
        let value = json!([value, "x".repeat(3000)]);
        tokio::runtime::Runtime::new()?.block_on(async {
            let bench = Bench::with(|settings| settings.max_result_bytes = max_bytes).await;
            let parts = all_parts(&bench, bench.call("lab_echo", json!({ "value": value })).await).await;

            assert!(parts.iter().all(|part| part.result.text.len() <= max_bytes));
            assert_eq!(joined(&parts), value);
        });
    }
}

fn issues() -> Value {
    let issue = |number| json!({ "number": number, "labels": [{ "name": if number % 100 == 0 { "bug" } else { "idea" } }], "body": "word ".repeat(200) });
    json!({ "cursor": "THEIRS", "items": Value::from_iter((1..=300).map(issue)) })
}

#[tokio::test]
async fn the_first_part_shows_the_shape_and_only_the_last_has_the_providers_cursor() {
    let bench = Bench::new().await;
    let parts = all_parts(&bench, bench.call("lab_echo", json!({ "value": issues() })).await).await;

    assert_eq!(
        facts_of(&parts[0])["shape"],
        "{cursor:string,items:[300×{body:string,labels:[1×{name:string}],number:number}]}"
    );
    assert!(parts[0].result.text.len() < 14_000);
    assert_eq!(parts.iter().position(|part| said(part).contains("THEIRS")), Some(parts.len() - 1));
    assert_eq!(joined(&parts), issues());

    let key = bench.tools.public_key();
    let whole = parts[0].outcome.as_ref().unwrap().attestation.as_ref().unwrap();
    let other =
        bench.call("lab_echo", json!({ "value": 1 })).await.outcome.unwrap().attestation.unwrap();
    for reply in &parts {
        let mut part = reply.part.clone().unwrap();
        assert!(reply.result.text.contains(&part.result.as_ref().unwrap().plain_text));
        assert!(
            part.verify_part_of(whole, &key).is_ok() && part.verify_part_of(&other, &key).is_err()
        );

        part.result.as_mut().unwrap().plain_text.push(' ');
        assert!(part.verify_part_of(whole, &key).is_err());
    }
}

#[tokio::test]
async fn a_long_text_or_selection_comes_in_whole_lines() {
    let bench = Bench::with(|settings| settings.max_result_bytes = 2000).await;
    let text = String::from_iter((0..900).map(|number| format!("第{number}行\n")));

    let first = bench.call("lab_echo", json!({ "value": [text], "gcs_filter": ".[0]" })).await;
    let parts = all_parts(&bench, first).await;
    assert!(parts.len() > 4 && parts.iter().all(|part| part.result.text.ends_with('\n')));
    assert_eq!(String::from_iter(parts.iter().map(|part| &*part.result.text)), text);
}

#[tokio::test]
async fn a_filter_gives_only_what_it_selects_and_a_wrong_one_loses_nothing() {
    let bench = Bench::new().await;
    let bugs = r#"[.items[] | select(any(.labels[]; .name == "bug")) | .number]"#;
    let filtered = bench.call("lab_echo", json!({ "value": issues(), "gcs_filter": bugs })).await;
    assert_eq!(said(&filtered), "[100,200,300]\n");

    for (filter, why) in [
        (".items[", "malformed"),
        (".cursor.a", "failed"),
        (".nothing", "The result is {cursor"),
        ("nope", "there is no filter nope"),
    ] {
        let wrong =
            bench.call("lab_echo", json!({ "value": issues(), "gcs_filter": filter })).await;
        assert_says(said(&wrong), why);

        let again = bench
            .call("read_result", json!({ "cursor": advised_cursor(&wrong), "filter": bugs }))
            .await;
        assert_eq!(again.result.text, "[100,200,300]");
    }

    let exact = bench.call("lab_echo", json!({ "value": [u64::MAX], "gcs_filter": ".[]" })).await;
    assert_eq!(exact.result.text, u64::MAX.to_string());
}

#[tokio::test]
async fn a_filter_means_what_it_does_in_jq_or_fails() {
    let bench = Bench::new().await;

    for (filter, expected) in [
        (
            r#"[{name:"a",value:1},{Key:"b",Value:2},{key:3,value:false}] | from_entries"#,
            r#"{"a":1,"b":2,"3":false}"#,
        ),
        (r#"{a:1} | with_entries(.value += 1)"#, r#"{"a":2}"#),
        (r#""ÉCOLE" | test("école"; "i")"#, "true"),
        (r#""José Müller" | [scan("\\w+")]"#, r#"["José","Müller"]"#),
        (
            r#""éb éc" | [match("(a)?(?<=é)\\p{L}"; "g") | .offset, .captures[0].string]"#,
            "[1,null,4,null]",
        ),
        (
            r#""a-1, b-2" | [gsub("(?<n>\\d)"; "<\(.n)>"), capture("(?<n>\\d)").n, splits(", *")]"#,
            r#"["a-<1>, b-<2>","1","a-1","b-2"]"#,
        ),
        (r#"["a",null,1] | join(",")"#, "a,,1"),
        (r#"[("1 200", "12 apples", "007", " -1.5", 4) | tonumber?]"#, "[7,-1.5,4]"),
        (
            r#"["a\"b",1,null,"c\td"] | [@csv, @tsv]"#,
            r#"["\"a\"\"b\",1,,\"c\td\"","a\"b\t1\t\tc\\td"]"#,
        ),
        (
            r#"[{id:1},{id:2}] | [map(.id | IN(2, 3)), INDEX(.id)["2"], [leaf_paths][0]]"#,
            r#"[[false,true],{"id":2},[0,"id"]]"#,
        ),
        ("{(1): 2}", "must be a string"),
        ("null | .[0:2]", "give it a default"),
        ("{} | .a.b = 1", "give it a default"),
        ("[1,2] | .[length / 2]", "floor"),
    ] {
        let reply =
            bench.call("lab_echo", json!({ "value": [1], "gcs_filter": filter })).await.result;
        assert!(
            reply.text == expected || (reply.is_error && reply.text.contains(expected)),
            "{filter}: {}",
            reply.text
        );
    }
}

#[tokio::test]
async fn a_filter_reaches_nothing_and_ends_at_its_bounds() {
    let bench = Bench::limited(|limits| {
        (limits.filter_timeout_ms, limits.max_filter_bytes) = (1500, 64 << 20)
    })
    .await;

    for (filter, why) in [
        ("env", "there is no"),
        ("$ENV", "there is no"),
        ("now", "there is no"),
        ("input", "there is no"),
        ("import \"/etc/passwd\" as $a; $a", "cannot import"),
        ("halt", "halted"),
        ("last(repeat(1))", "limits.filter_timeout_ms"),
        ("\"x\" * 100000000000", "max_filter_bytes"),
        ("def f: [f]; f", "max_filter_bytes"),
    ] {
        let reply = bench.call("lab_echo", json!({ "value": [1], "gcs_filter": filter })).await;
        assert!(reply.result.is_error, "{filter}");
        assert_says(said(&reply), why);
    }
}

#[tokio::test]
async fn a_held_result_is_its_callers_alone_and_makes_way_for_newer_ones() {
    let bench = Bench::limited(|limits| limits.max_held_bytes_per_user = 800_000).await;
    let cursor = async |caller| {
        facts_of(&bench.call_as(caller, "lab_echo", json!({ "value": issues() })).await)["cursor"]
            .take()
    };
    let can_read = async |caller, cursor: &Value| {
        !bench.call_as(caller, "read_result", json!({ "cursor": cursor })).await.result.is_error
    };

    let (hers, his) = (cursor(ann()).await, cursor(Caller::new("bob")).await);
    assert!(can_read(ann(), &hers).await);
    assert!(
        !can_read(Caller::new("bob"), &hers).await
            && !can_read(ann().in_session("other"), &hers).await
    );

    cursor(ann()).await;
    cursor(ann()).await;
    assert_says(
        said(&bench.call("read_result", json!({ "cursor": hers })).await),
        "limits.max_held_bytes_per_user",
    );
    assert!(can_read(Caller::new("bob"), &his).await);
}
