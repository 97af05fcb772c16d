//! A program's processes: their bounds, their sessions and their end.

use gcs_testing::mcp_fixture;

use super::*;
use crate::mcp::eventually;

/// How many processes have their working folder in `gcs`'s.
fn running(gcs: &Gcs, name: &str) -> usize {
    let is_ours = |process: &std::fs::DirEntry| {
        let is_there = process
            .path()
            .join("cwd")
            .read_link()
            .is_ok_and(|cwd| cwd.starts_with(gcs.folder.path()));
        is_there
            && std::fs::read_to_string(process.path().join("comm"))
                .is_ok_and(|own| own.trim() == name)
    };
    std::fs::read_dir("/proc").unwrap().flatten().filter(is_ours).count()
}

#[tokio::test]
async fn a_loop_a_hog_a_flood_a_brood_and_a_hoard_each_end_in_a_clear_error() {
    for machine in [Machine::AsItIs, Machine::WithoutNamespaces] {
        let gcs = bench(machine);
        gcs.add_probe("p", "--max-memory 64 --max-processes 5 --max-disk 8").await;

        for (action, target, why) in [
            ("loop", "", "timeout_ms is 4000"),
            ("hog", "", "64 MiB of memory"),
            ("flood", "", "max_response_bytes"),
            ("breed", "", "more than 5 processes"),
            ("hoard", "TMPDIR", "beyond 8 MiB"),
            ("hoard", "HOME", "beyond 8 MiB"),
        ] {
            let outcome = gcs.attempt("p.try", action, target).await.expect(1, why).json();
            assert_eq!(outcome["error"]["delivery"], "unknown");
        }
        eventually("nothing is left running", async || running(&gcs, "probe") == 0).await;
        gcs.attempt("p.try", "env", "").await.expect(0, "done");
    }
}

#[tokio::test]
async fn sessions_work_and_still_end_with_the_call_or_with_gcs() {
    for machine in MACHINES {
        let gcs = bench(machine);
        gcs.add_shell("p", "").await;

        // The sixth field is the session, which is the process's own id if it has begun one.
        let own_session =
            "setsid -w sh -c 'set -- $(cat /proc/self/stat); test $6 = $$ && echo leads'";
        gcs.shell("p", own_session).await.expect(0, "leads");
        gcs.shell("p", "setsid sleep 60 & (setsid sleep 60 &); sleep 0.3").await.expect(0, "");
        assert_eq!(running(&gcs, "sleep"), 0, "{machine:?}");

        gcs.put("scripts/script.sh", "setsid sleep 60 & (setsid sleep 60 &); sleep 60");
        let mut calling = gcs.command("call p.run --yes").spawn().unwrap();
        eventually("they run", async || running(&gcs, "sleep") == 3).await;
        calling.kill().await.unwrap();
        eventually("they have ended", async || running(&gcs, "sleep") == 0).await;
    }
}

#[tokio::test]
async fn a_programs_exit_code_and_signal_are_reported_as_its_own() {
    for machine in MACHINES {
        let gcs = bench(machine);
        gcs.add_shell("p", "").await;
        gcs.shell("p", "exit 7").await.expect(1, "exit status: 7");
        gcs.shell("p", "kill -TERM $$").await.expect(1, "SIGTERM");
    }
}

#[tokio::test]
async fn a_server_is_sandboxed_by_default_and_its_profile_is_reviewed_and_attested() {
    let gcs = bench(Machine::AsItIs);
    for (name, options, mechanism) in
        [("held", "--allow-read inside", "landlock"), ("free", "--no-sandbox", "none")]
    {
        gcs.ok(&format!("add mcp {name} {options} -- {}", mcp_fixture())).await;
        gcs.run("review")
            .await
            .expect(0, if name == "held" { "inside (read-only" } else { "NO SANDBOX" });
        gcs.ok("approve *").await;
        let outcome = gcs.ok(&format!("call {name}.get_pid")).await;
        assert!(
            outcome["attestation"]["confinement"]["mechanism"]
                .as_str()
                .unwrap()
                .starts_with(mechanism)
        );
    }
    gcs.write("home/gcs.toml", gcs.read("home/gcs.toml").replace("inside", "outside"));
    gcs.run("call held.get_pid").await.expect(3, "changed after it was approved");
}
