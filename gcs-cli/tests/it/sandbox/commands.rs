//! How a manifest's command becomes a program's words, and what a script finds beside it.

use serde_json::{Value, json};

use super::{Machine, bench};

#[tokio::test]
async fn a_value_is_one_word_and_never_an_option_or_code() {
    let gcs = bench(Machine::AsItIs);
    let arguments = json!({ "a": { "type": "string" }, "b": { "optional": true }, "all": { "flag": "--all" }, "rest": { "default": [1, "x y"] } });
    let command =
        |argv: Value| json!({ "description": "Echoes.", "argv": argv, "arguments": arguments });
    let commands = json!({
        "echo": command(json!(["./probe", "argv", "{a}", ["-b", "{b}"], "--to={a}", "{all}", "{{{rest}}}"])),
        "shell": command(json!(["sh", "-c", "echo {a}"])),
        "strict": command(json!(["bash", "-eo", "pipefail", "-c", "echo {a}"])),
        "wrapped": command(json!(["env", "A=1", "perl", "-e", "1", "-e", "{a}"])),
        "any": command(json!(["{a}"])),
        "short": command(json!(["./probe", "argv", "node", "-n{a}", "--", "{b}"])),
    });
    gcs.write("m.json", json!({ "commands": commands }).to_string());
    gcs.run("add process m m.json")
        .await
        .expect(0, "would be run as code")
        .expect(0, "fixed executable");
    gcs.run("approve *").await.expect(0, "2 contracts");
    gcs.run(r#"call m.short --yes --args {"a":"","b":1}"#).await.expect(1, "cannot be empty");
    gcs.run(r#"call m.short --yes --args {"a":"1","b":-1}"#).await.expect(0, r#""--", "-1"]"#);
    gcs.run(r#"call m.echo --dry-run --args {"a":"$(x);*"}"#)
        .await
        .expect(0, r#"run ["./probe","argv","$(x);*","--to=$(x);*","{1}","{x y}"]"#);
    gcs.run(r#"call m.echo --yes --args {"a":"é","b":2,"all":true,"rest":[]}"#)
        .await
        .expect(0, r#"["é", "-b", "2", "--to=é", "--all"]"#);
    gcs.run(r#"call m.echo --yes --args {"a":"--help"}"#)
        .await
        .expect(1, "cannot start with a hyphen");
}

#[tokio::test]
#[ignore = "needs Python and Node.js"]
async fn a_script_runs_with_its_modules_and_nothing_else_beside_it() {
    let mut gcs = bench(Machine::AsItIs);
    // A version manager finds its interpreters through the real home.
    gcs.variables.clear();
    gcs.write("inside/main.py", "import sys, helper\nprint(helper.word)\nopen(sys.argv[1])");
    gcs.write("inside/helper.py", "word = 'imported'");
    gcs.write("inside/main.mjs", "import { word } from './helper.mjs'; console.log(word); (await import('fs')).readFileSync(process.argv[2]);");
    gcs.write("inside/helper.mjs", "export const word = 'imported';");
    let command = |argv: [&str; 3]| json!({ "description": "Tries.", "argv": argv });
    let commands = json!({ "python": command(["python3", "inside/main.py", "inside/file"]), "node": command(["node", "inside/main.mjs", "inside/file"]) });
    gcs.write("m.json", json!({ "commands": commands }).to_string());
    gcs.ok("add process m m.json").await;
    gcs.ok("approve *").await;
    for name in ["python", "node"] {
        gcs.run(&format!("call m.{name} --yes"))
            .await
            .expect(1, "imported\n")
            .expect(1, "--allow-read");
    }
}
