//! Programs in other languages, built outside the checkout against what a user would install.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use gcs_capability::Signer;
use gcs_capability::runtime::ExecutionPlan;
use serde_json::json;

use crate::host::key;

static CHECKOUT: LazyLock<PathBuf> =
    LazyLock::new(|| Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap());

/// Where `install` has put the libraries that this test was linked with.
static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join("prefix");
    let built = std::env::current_exe().unwrap().with_file_name("");
    let install = Command::new(CHECKOUT.join("bindings/c/install"))
        .arg(&prefix)
        .env("GCS_CAP_BUILT", built)
        .status();
    assert!(install.unwrap().success());
    prefix
});

/// Runs `script` in a new folder that has the block of `page` in `language` as `manual.LANGUAGE`.
fn run(page: &str, language: &str, script: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let manual = std::fs::read_to_string(CHECKOUT.join("docs").join(page)).unwrap();
    let blocks = manual.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    for (name, text) in blocks.filter(|(name, _)| [language, "cmake"].contains(name)) {
        let mut file = std::fs::File::options()
            .create(true)
            .append(true)
            .open(folder.path().join(format!("manual.{name}")))
            .unwrap();
        std::io::Write::write_all(&mut file, text.as_bytes()).unwrap();
    }

    assert!(std::env::var_os("GCS_INTEROP").is_some(), "run scripts/interop");
    let mut shell = Command::new("bash");
    shell
        .args(["-euo", "pipefail", "-c", script])
        .current_dir(&folder)
        .env("CHECKOUT", &*CHECKOUT)
        .env("PREFIX", &*PREFIX);
    let output = shell.output().unwrap();

    let said = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success(), "{said}\n{}", String::from_utf8_lossy(&output.stderr));
    said
}

#[test]
#[ignore = "needs CMake, Boost, OpenSSL and SQLite"]
fn a_cpp_host_links_it_both_ways_beside_another_rust_library_and_is_clean_under_the_sanitizer() {
    let said = run(
        "c.md",
        "c",
        r#"
        cp -r "$CHECKOUT/bindings/c/tests/host" host && cp -r "$PREFIX" moved
        (cd "$CHECKOUT" && rustc --edition 2024 --crate-type staticlib -o "$OLDPWD/host/libneighbour.a" "$OLDPWD/host/neighbour.rs")
        cmake -S host -B build -DCMAKE_PREFIX_PATH="$PWD/moved" >&2 && cmake --build build >&2
        build/host_static "$PWD/first" && build/host_shared "$PWD/second"
    "#,
    );
    assert_eq!(said, "all holds\nall holds\n");
}

#[test]
#[ignore = "needs CMake and pkg-config"]
fn the_manuals_c_program_builds_with_either_tool_and_only_our_names_are_exported() {
    let said = run(
        "c.md",
        "c",
        r#"
        cp manual.c lamp.c && cp manual.cmake CMakeLists.txt
        cmake -B build -DCMAKE_PREFIX_PATH="$PREFIX" >&2 && cmake --build build >&2 && build/lamp
        cc -std=c99 -Wall -Wextra -Werror lamp.c $(PKG_CONFIG_PATH="$PREFIX/lib/pkgconfig" pkg-config --cflags --libs gcs_cap)
        LD_LIBRARY_PATH="$PREFIX/lib" ./a.out
    "#,
    );
    assert_eq!(said.matches(r#""status":"completed""#).count(), 2, "{said}");

    for library in ["-g \"$PREFIX/lib/libgcs_cap.a\"", "-D \"$PREFIX/lib/libgcs_cap.so\""] {
        let names = run("c.md", "c", &format!("nm --defined-only --format=just-symbols {library}"));
        let (ours, others): (Vec<_>, Vec<_>) =
            names.lines().partition(|name| name.starts_with("gcs_cap_"));
        assert_eq!((ours.len(), others), (12, Vec::new()), "{library}");
    }
}

#[test]
#[ignore = "needs Python's agent frameworks"]
fn python_runs_the_story_its_frameworks_and_the_manual_from_the_wheel() {
    let said = run(
        "python.md",
        "python",
        r#"
        agents="$GCS_INTEROP/agents/bin/python"
        GCS_CAP_LIBRARY="$PREFIX/lib/libgcs_cap.so" "$agents" -m pip wheel --quiet --no-deps --no-build-isolation "$CHECKOUT/bindings/python"
        python3 -m venv fresh && fresh/bin/pip install --quiet --disable-pip-version-check ./*.whl
        cp -r "$CHECKOUT/bindings/python/tests" .

        # First alone, and with no Rust in reach. The test tools and the frameworks are then lent to it.
        PATH=/usr/bin:/bin fresh/bin/python -c 'import gcs_capability; gcs_capability.Gateway().close()'
        "$agents" -c 'import site; print(site.getsitepackages()[0])' >"$(echo fresh/lib/*/site-packages)/agents.pth"
        fresh/bin/python -m pytest -q tests >&2
        cp manual.python manual.py && echo y | fresh/bin/python manual.py
        fresh/bin/python -m mypy --strict --cache-dir "$GCS_INTEROP/agents/mypy" manual.py \
            "$CHECKOUT/bindings/python/gcs_capability" "$CHECKOUT/bindings/python/hatch_build.py" >&2
    "#,
    );
    assert!(said.contains("wants to") && said.contains("The lamp is on."), "{said}");
}

#[test]
#[ignore = "needs Dart"]
fn dart_runs_the_story_and_the_manual() {
    let plan = json!({
        "request_id": "3a0f6f5e-71c8-4b6e-b0a4-9d2e5c7f1b38",
        "constraints": { "max_wall_ms": 600_000 },
        "privacy_mode": "plaintext",
        "tool_policy": { "human_approval": true, "capability_whitelist": ["tool:note.read", "tool:note.write"] },
    });
    let (planner, plan) = (key().public_key(), ExecutionPlan::sign(&plan, &key()).unwrap());

    let said = run(
        "dart.md",
        "dart",
        &format!(
            r#"
        export PATH="$GCS_INTEROP/dart/bin:$PATH" HOME="$PWD" LD_LIBRARY_PATH="$PREFIX/lib" DART_SUPPRESS_ANALYTICS=true
        cp -r "$CHECKOUT/bindings/dart" package && cd package && dart pub get --offline >&2
        dart format --output=none --set-exit-if-changed . >&2
        cp ../manual.dart test
        dart run test/story.dart "$PREFIX/lib/libgcs_cap.so" {planner} '{plan}' && dart run test/manual.dart
    "#
        ),
    );
    assert!(said.starts_with("all holds\n") && said.ends_with("completed\n"), "{said}");
}
