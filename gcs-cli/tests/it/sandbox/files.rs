//! What a program can do with files, and that nothing only seems to be done.

use std::os::unix::fs::MetadataExt;

use serde_json::json;

use super::*;

#[tokio::test]
async fn the_default_profile_refuses_what_an_option_allows() {
    for machine in MACHINES {
        let gcs = bench(machine);
        let tcp = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let _sockets = ["inside", "outside"].map(|folder| {
            let path = gcs.path(folder).join("socket");
            let listener = std::os::unix::net::UnixListener::bind(&path).unwrap();
            std::os::unix::fs::chown(path, gcs.uid, gcs.uid).map(|()| listener).unwrap()
        });
        gcs.add_probe("plain", "").await;
        gcs.add_probe("reads", "--allow-read inside").await;
        gcs.add_probe("open", "--allow-write inside --allow-network").await;

        let ours = format!("/proc/{}/environ", std::process::id());
        for (action, target, allowed) in [
            ("read", "inside/file", [false, true, true]),
            ("write", "inside/new", [false, false, true]),
            ("chmod", "inside/file", [false, false, true]),
            ("fchmod", "inside/file", [false, false, true]),
            ("ftouch", "inside/file", [false, false, true]),
            ("tcp", &tcp.local_addr().unwrap().to_string(), [false, false, true]),
            ("unix", "inside/socket", [false, false, true]),
            ("scratch", "HOME", [true; 3]),
            ("scratch", "TMPDIR", [true; 3]),
            ("write", "/dev/shm/gcs-test", [true; 3]),
            ("read", "/proc/self/status", [true; 3]),
            ("read", "outside/file", [false; 3]),
            ("write", "outside/file", [false; 3]),
            ("write", "new", [false; 3]),
            ("chmod", "outside/file", [false; 3]),
            ("unix", "outside/socket", [false; 3]),
            ("read", "home/node.key", [false; 3]),
            ("read", &ours, [false; 3]),
        ] {
            for (name, allowed) in ["plain", "reads", "open"].into_iter().zip(allowed) {
                let ran = gcs.attempt(&format!("{name}.try"), action, target).await;
                assert_eq!(
                    ran.code,
                    i32::from(!allowed),
                    "{machine:?} {name} {action} {target}: {ran:?}"
                );
            }
        }

        assert_ne!(mode_of(&gcs.path("outside/file")), 0o777);
        assert!(!Path::new("/dev/shm/gcs-test").exists());
        gcs.attempt("open.look", "write", "inside/new").await.expect(1, "refused");
        assert!(!gcs.attempt("open.try", "env", "").await.stdout.contains("GCS_HOME"));
        for folder in [".", "home/sandbox"] {
            let adding =
                gcs.run(&format!("add process wide probe.json --allow-read {folder}")).await;
            adding.expect(1, "holds keys and approvals");
        }
    }
}

#[tokio::test]
async fn an_attestation_says_what_this_machine_enforced() {
    for machine in MACHINES {
        let gcs = bench(machine);
        gcs.add_probe("p", "").await;
        let confinement = gcs.confinement("p").await;

        let mechanism = confinement["mechanism"].as_str().unwrap();
        let should_have_them = machine != Machine::WithoutNamespaces && has_namespaces();
        assert_eq!(mechanism.ends_with("+supervisor+namespaces"), should_have_them, "{mechanism}");
        for what in ["files", "network", "protected_files"] {
            assert!(confinement["restricts"].as_array().unwrap().contains(&json!(what)));
        }
    }
}

#[tokio::test]
async fn where_less_can_be_enforced_less_is_attested_and_nothing_is_pretended() {
    for (call, has_supervisor) in [("pidfd_getfd", true), ("process_vm_readv", false)] {
        let mut gcs = bench(Machine::AsItIs);
        let [probe, built] = ["probe", "gcs"].map(|name| gcs.text_of_path(name));
        gcs.write("launcher", format!("#!/bin/sh\nexec {probe} forbid {call} {built} \"$@\""));
        set_mode(&gcs.path("launcher"), 0o755);
        gcs.launcher = Some(gcs.path("launcher"));

        let mock = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let address = mock.local_addr().unwrap().to_string();
        gcs.add_probe("p", "--allow-write inside --allow-read outside").await;
        let confinement = gcs.confinement("p").await;
        let mechanism = confinement["mechanism"].as_str().unwrap();
        assert!(
            mechanism.ends_with(if has_supervisor { "+supervisor" } else { "+seccomp" }),
            "{mechanism}"
        );
        assert_eq!(
            confinement["restricts"].as_array().unwrap().contains(&json!("protected_files")),
            has_supervisor
        );

        gcs.attempt("p.try", "write", "inside/new").await.expect(0, "done");
        gcs.attempt("p.try", "chmod", "inside/file").await.expect(i32::from(!has_supervisor), "");
        assert_eq!(mode_of(&gcs.path("inside/file")) == 0o777, has_supervisor);
        gcs.attempt("p.try", "fchmod", "outside/file").await.expect(1, "refused");
        gcs.attempt("p.try", "tcp", &address).await.expect(1, "refused");

        gcs.add_probe("named", &format!("--allow-host {address}")).await;
        assert!(
            gcs.attempt("named.try", "tcp", &address)
                .await
                .stdout
                .contains("does not let a program be held to named hosts")
        );
    }
}

#[tokio::test]
async fn modes_times_and_links_come_out_as_they_do_without_a_sandbox() {
    let script = "
        umask 027; mkdir -p made/deep; cd made
        echo a > plain; echo b > run; chmod 751 run; chown $(id -u):$(id -g) run
        sed -i s/b/c/ run
        touch -d 2001-02-03T04:05:06Z plain; cp -p plain copy; ln plain twin; ln -s plain link
        umask 0; echo d > wide; mkdir wide.d; mkfifo pipe; (echo through > pipe &); cat pipe
        tar cf $TMPDIR/all.tar plain run link; mkdir $TMPDIR/out; tar xf $TMPDIR/all.tar -C $TMPDIR/out
        mv $TMPDIR/out deep/moved; truncate -s 1 wide
        find . -printf '%p %y %m %n %l\\n' | sort; stat -c %Y copy deep/moved/plain; cat run wide
    ";

    for machine in MACHINES {
        let mut gcs = bench(machine);
        gcs.variables.push(("TMPDIR", gcs.text_of_path("outside")));
        gcs.add_shell("free", "--no-sandbox").await;
        let free = gcs.shell("free", script).await;
        free.expect(0, "./run f 751").expect(0, "981173106");
        std::fs::remove_dir_all(gcs.path("inside/made")).unwrap();

        gcs.add_shell("held", "--allow-write inside").await;
        assert_eq!(gcs.shell("held", script).await.expect(0, "").stdout, free.stdout);
        let owner = gcs.path("inside/made/run").metadata().unwrap().uid();
        assert_eq!(owner, gcs.path("inside").metadata().unwrap().uid());
    }
}

#[tokio::test]
async fn no_link_makes_a_readable_file_changeable() {
    for machine in MACHINES {
        let gcs = bench(machine);
        gcs.add_shell("p", "--allow-write inside --allow-read outside").await;
        let before = gcs.path("outside/file").metadata().unwrap();

        gcs.shell("p", "ln -s ../outside/file link; ln -s ../outside folder; cat link")
            .await
            .expect(0, "content");
        for change in [
            "echo x > link",
            "echo x > folder/new",
            "chmod 777 link",
            "touch folder/file",
            "truncate -s 0 link",
            "rm folder/file",
            "mv folder/file taken",
            "ln ../outside/file twin",
            "exec 3< link; chmod 777 /proc/self/fd/3",
            "exec 3< link; echo x > /dev/fd/3",
            "chmod u+s file",
        ] {
            assert_eq!(gcs.shell("p", change).await.code, 1, "{machine:?}: {change}");
        }

        let after = gcs.path("outside/file").metadata().unwrap();
        assert_eq!((after.ctime(), after.ctime_nsec()), (before.ctime(), before.ctime_nsec()));
    }
}

#[tokio::test]
async fn a_program_that_asks_what_it_may_do_is_told_the_truth() {
    for machine in MACHINES {
        let gcs = bench(machine);
        gcs.put("inside/.git/config", "");
        gcs.add_shell("p", "--allow-write inside --allow-read outside").await;

        let asking = "for path in . file .git/config ../outside/file ../user/file /dev/null; do
            test -r $path && printf r; test -w $path && printf w; printf ,
        done";
        assert_eq!(gcs.shell("p", asking).await.stdout.trim(), "rw,rw,r,r,,rw,", "{machine:?}");
    }
}

#[tokio::test]
async fn a_folder_that_another_thread_is_making_is_never_refused() {
    let gcs = bench(Machine::AsItIs);
    gcs.add_probe("p", "--allow-write inside").await;
    gcs.attempt("p.try", "race", "inside").await.expect(0, "done");
}

#[tokio::test]
async fn what_other_programs_run_stays_read_only_until_it_is_named() {
    for machine in MACHINES {
        let gcs = bench(machine);
        for file in
            [".git/config", ".git/hooks/sample", ".git/HEAD", ".vscode/tasks.json", "dots/mcp"]
        {
            gcs.put(&format!("inside/{file}"), "kept");
        }
        std::os::unix::fs::symlink("dots/mcp", gcs.path("inside/.mcp.json")).unwrap();
        gcs.add_shell("p", "--allow-write inside").await;

        for change in [
            "echo x > .git/config",
            "echo x > .git/config.lock",
            "echo x > .git/hooks/pre-commit",
            "echo x > .git/commondir",
            "chmod +x .git/hooks/sample",
            "echo x > new; mv new .git/config",
            "ln .git/config twin",
            "mv .git old",
            "rm -r .git/hooks",
            "mkdir -p made/hooks; mv made sub.git; mv sub.git .GIT",
            "echo 'gitdir: ../made' > dots/.git",
            "echo x > .vscode/tasks.json",
            "mkdir dots/.cursor",
            "ln -s dots .claude",
            "echo x > dots/mcp",
            "mv dots moved",
            "mkdir -p $TMPDIR/a/.vscode; echo x > $TMPDIR/a/.vscode/tasks.json; mv $TMPDIR/a .",
        ] {
            assert_eq!(gcs.shell("p", change).await.code, 1, "{machine:?}: {change}");
        }
        for file in [".git/config", ".git/hooks/sample", ".vscode/tasks.json", ".mcp.json"] {
            assert_eq!(gcs.read(&format!("inside/{file}")), "kept");
        }
        assert!(!gcs.path("inside/a/.vscode").exists());
        gcs.shell(
            "p",
            "echo x > .git/index; mkdir -p .git/refs/heads; echo x > .git/refs/heads/config",
        )
        .await
        .expect(0, "");

        let ignored = gcs.shell("p", "exec 2> /dev/null; rm .vscode/tasks.json || true").await;
        ignored.expect(0, "half done").expect(0, ".vscode");

        // The advice is all that a person needs, also for a file that is replaced or is not there yet.
        for change in ["echo x > .git/config.lock; mv .git/config.lock .git/config", "mkdir .zed"] {
            let [option] = &advised_options(&gcs.shell("p", change).await.stderr)[..] else {
                panic!("{change}")
            };
            gcs.ok(&format!("allow p {option}")).await;
            gcs.run("call p.run --yes").await.expect(3, "");
            gcs.ok("approve *").await;
            gcs.shell("p", change).await.expect(0, "");
        }
        gcs.shell("p", "echo x > .git/hooks/pre-commit").await.expect(1, "take what they run");
    }
}

#[tokio::test]
async fn a_programs_tmp_is_its_own_and_goes_with_it() {
    let gcs = bench(Machine::Ordinary);
    gcs.add_shell("p", "").await;
    let place = if has_namespaces() { "/tmp" } else { "$TMPDIR" };

    let script = format!("ls -A {place} | wc -l; echo x > {place}/gcs-test");
    for _ in 0..2 {
        assert_eq!(gcs.shell("p", &script).await.expect(0, "").stdout.trim(), "0");
    }
    assert!(!Path::new("/tmp/gcs-test").exists());

    gcs.shell("p", "echo x > ~/notes; echo 'Saved ~/notes.'")
        .await
        .expect(0, "~/notes is in the sandbox's own");
    assert!(!gcs.shell("p", "echo x > ~/notes").await.stderr.contains("own folder"));
    if has_namespaces() {
        gcs.shell("p", "echo x > /tmp/a; echo Saved /tmp/a")
            .await
            .expect(0, "goes when the program ends");
    }
}
