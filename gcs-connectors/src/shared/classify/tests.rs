use gcs_contract::OperationClass::{self, Read, Write};

use super::class;
use super::signals::Signals;

/// A tool as `name(arguments) description`. A `#` before the arguments says that all are numbers.
fn signals(tool: &str) -> Signals<'_> {
    let (name, rest) = tool.split_once('(').unwrap();
    let (arguments, description) = rest.split_once(')').unwrap();

    Signals {
        name,
        description: description.trim(),
        arguments: arguments.trim_start_matches('#').split_whitespace().collect(),
        takes_only_numbers: arguments.starts_with('#'),
        ..Signals::default()
    }
}

fn class_of(tool: &str) -> OperationClass {
    class::of(&signals(tool)).0
}

#[test]
fn what_plainly_reads_or_computes_is_a_read() {
    for tool in [
        "get_restart_history(unit) Lists the restart history of a unit.",
        "check_upgrade_status() Shows the progress of the upgrade.",
        "read_minutes(meeting) Read the complete minutes of a meeting.",
        "uniq(path) Prints each distinct line of a text once.",
        "whoami()",
        "boiler_faults(serial) Diagnoses why a boiler has no pressure.",
        "recipes(query) Performs a keyword search across the cookbook.",
        "tides(harbour) Provides tide information for a harbour.",
        "calc_add(#x y) Adds two integers together.",
        "product(#factors) Multiplies a list of numbers.",
        "c_to_f(#degrees) Converts degrees Celsius to Fahrenheit.",
        "to_yaml(source) Convert JSON to YAML.",
        "french(text) Translates a text to French.",
        "shortlist(offers most) Filters offers by their rent.",
    ] {
        assert_eq!(class_of(tool), Read, "{tool}");
    }
}

#[test]
fn the_same_words_about_something_that_is_kept_stay_a_change() {
    for tool in [
        "get_login_link(user) Get a login link.",
        "get_update_status(job) Get/update status of a job.",
        "get_restart_status(unit) Get the restart status. Restarts the unit if it is down.",
        "get_job(job) Get a job and update status.",
        "sort(sheet) Sorts the rows of a sheet.",
        "sort(path) Sorts the lines of a file in place.",
        "sort(path output) Sorts the lines of a file.",
        "tree(plot) Plants a tree.",
        "spam(folder) Detect and quarantine spam.",
        "spam(folder) Detects spam, which is then deleted.",
        "spam(folder) Detects spam and archives it.",
        "faults(serial repair) Diagnoses a boiler, and fixes it.",
        "tidy(query) Performs a search index compaction.",
        "answer(text) Provide details about the claim.",
        "add(#number) Add a number.",
        "boost(#level channel) Raise the power to a value.",
        "boost(#factor) Multiply the value by a number.",
        "add(#first second) Add two numbers to the blocklist.",
        "add(#first second) Add two numbers to the list.",
        "add(first second) Add two numbers.",
        "scale(#layer_id factor) Multiplies a value by a number.",
        "subtract(#amount) Subtracts one value from another.",
        "convert_lead(lead) Converts a lead to a customer.",
        "convert(amount from to) Converts pounds to another unit.",
        "convert(path) Converts Markdown to HTML.",
        "convert(source) Converts Markdown to HTML. The page is saved for later.",
        "convert() Converts text to uppercase.",
        "events(text) Parses a text into calendar events.",
        "unzip(archive) Extracts an archive.",
        "mute(senders) Filter these senders.",
        "verify_address(token) Verifies an address.",
    ] {
        assert_ne!(class_of(tool), Read, "{tool}");
    }
}

#[test]
fn sentences_about_the_server_are_skipped() {
    let preamble =
        "This tool is part of the Orchard server, which lets you plant and remove trees.";
    let class_after = |start: &str, own: &str| class_of(&format!("{start} {preamble} {own}"));

    assert_eq!(class_after("get_tree(plot)", "Shows a tree."), Read);
    assert_eq!(class_after("harvest(plot)", "Description: Returns last year's yield."), Read);
    assert_eq!(class_after("times(#x y)", "Multiplies two numbers."), Read);

    assert_ne!(class_after("get_tree(plot)", "Shows and deletes a tree."), Read);
    assert_ne!(class_after("get_tree(plot)", "Fells a tree."), Read);
    assert_ne!(class_after("fell(plot)", "Fells a tree. Returns its height."), Read);
    assert_ne!(class_of("fell(plot) Part of the API, and removes a tree. Returns its age."), Read);
    assert_ne!(
        class_of("fell(plot) This tool is part of Orchard. Returns its age, once saved."),
        Read
    );
}

#[test]
fn a_declared_change_gets_no_second_look() {
    let declared = Some((Write, String::new()));
    let signals = Signals { declared, ..signals("times(#x y) Multiplies two numbers.") };
    assert_eq!(class::of(&signals).0, Write);
}

#[test]
fn sentences_about_the_server_do_not_hide_a_change() {
    for own in ["Deletes a tree.", "Shows and removes a tree.", "Description: Updates a tree."] {
        let plain = class_of(&format!("get_tree(plot) {own}"));
        assert_ne!(plain, Read, "{own}");

        for preamble in ["This tool is part of Orchard.", "This server provides tools for trees."] {
            assert_eq!(class_of(&format!("get_tree(plot) {preamble} {own}")), plain, "{own}");
        }
    }
}
