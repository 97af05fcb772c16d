//! Operations that compute a result from their arguments, and touch nothing else.

use super::super::verbs::is_listed;
use super::doubts;
use super::words::Words;

/// Words that name nothing.
const GRAMMAR: &str = "a an and another any between both by different each first for from given in \
    into its list nearest of one or other provided second specified the to together two up \
    various versa vice with";

const ARITHMETIC_VERBS: &str = "add adds average averages divide divides multiplies multiply negate \
    negates raise raises round rounds square squares subtract subtracts sum sums";

const NUMBERS: &str = "array base decimal decimals digits down exponent float floats integer \
    integers matrices matrix number numbers places power precision value values vector vectors whole";

/// What can be converted without anything being changed. Money is not among them.
const MEASURES: &str = "acre angle area ascii base64 binary byte case celsius centimeter centimetre \
    color colour coordinate csv date datetime day decimal degree distance duration energy epoch \
    fahrenheit feet foot format gallon geographic gram hex hexadecimal hour hsl html imperial inch \
    inches integer iso json kelvin kg kilogram kilometer kilometre km length liter litre lowercase \
    markdown mass measurement meter metre metric mile minute number numeral octal ounce plain pound \
    pressure quantity radian rgb roman second si speed string system temperature text time \
    timestamp timezone toml unit unix uppercase utc value volume weight xml yaml yard zone";

/// Verbs that leave a text as it is, if they are handed the text itself.
const TEXT_VERBS: &str = "convert converts decode decodes encode encodes extract extracts parse \
    parses tokenize tokenizes translate translates";

/// Arguments that hold such a text.
const TEXTS: &str = "base64 content csv html json markdown string text xml yaml";

/// "Multiplies two numbers": it takes numbers, and its summary speaks of nothing else.
pub(super) fn arithmetic(words: &Words<'_>) -> Option<String> {
    let verb = words.verb();
    if !is_listed(ARITHMETIC_VERBS, verb) || !words.signals.takes_only_numbers {
        return None;
    }

    let is_sure = speaks_only_of(words, NUMBERS)
        && is_given_every_operand(words)
        && !doubts::refers_to_something_kept(words.signals)
        && !doubts::speaks_of_change_beyond(words, "add added adds power");
    is_sure.then(|| format!("it takes only numbers, and its description says \"{verb}\" of them"))
}

/// Whether the arguments are all that the arithmetic is done on, and not a setting that is kept.
fn is_given_every_operand(words: &Words<'_>) -> bool {
    let says = |wanted: &str| words.summary.iter().any(|word| is_listed(wanted, word));

    // "Multiply the value by a number", with one argument, leaves open whose value that is.
    if words.signals.arguments.len() == 1 && says("by the") && !says("numbers") {
        return false;
    }

    match words.verb().trim_end_matches('s') {
        // "Add a number" may well add it to something that the summary does not name.
        "add" | "subtract" => says("another together two"),
        // "Raise the power to a value" turns something up.
        "raise" => {
            let mut after_to = words.summary.iter().skip_while(|word| *word != "to");
            after_to.any(|word| word == "power")
        }
        _ => true,
    }
}

/// "Converts miles to kilometres": its summary speaks only of units and formats.
pub(super) fn conversion(words: &Words<'_>) -> Option<String> {
    let is_sure = is_listed("convert converts", words.verb())
        && speaks_only_of(words, MEASURES)
        && works_only_on_arguments(words);
    is_sure.then(|| "it converts a value that it is given".to_owned())
}

/// "Parses a feed from its text", or "Filters offers by price": the object is an argument.
pub(super) fn work_on_an_argument(words: &Words<'_>) -> Option<String> {
    let verb = words.verb();
    let is_argument = |word: &&String| words.signals.arguments.contains(&word.as_str());

    let argument = if is_listed(TEXT_VERBS, verb) {
        words.summary.iter().filter(|word| is_listed(TEXTS, word)).find(is_argument)?
    } else if is_listed("filter filters", verb) {
        // Without a criterion, "Filter these senders" may set up a lasting filter.
        let criterion = words.summary.iter().position(|word| word == "by" || word == "based")?;
        words.summary[..criterion].last().filter(is_argument)?
    } else {
        return None;
    };

    // "Parses the text and files it" does more, whether or not we know the second verb.
    let does_more = words.summary.iter().any(|word| is_listed("and into then", word));

    let is_sure = !does_more && works_only_on_arguments(words);
    is_sure.then(|| format!("its description says \"{verb}\" of its argument \"{argument}\""))
}

fn works_only_on_arguments(words: &Words<'_>) -> bool {
    // With no argument, it can only work on something that is kept elsewhere.
    !words.signals.arguments.is_empty()
        && !doubts::refers_to_something_kept(words.signals)
        && !doubts::speaks_of_change(words)
}

/// Whether all that follows the verb is among `nouns`, in the singular or the plural.
fn speaks_only_of(words: &Words<'_>, nouns: &str) -> bool {
    let is_noun = |word: &str| {
        is_listed(nouns, word) || word.strip_suffix('s').is_some_and(|one| is_listed(nouns, one))
    };

    let object = words.summary.get(1..).unwrap_or_default();
    let names_a_list = object.last().is_some_and(|word| word == "list" || word == "array");
    object.iter().any(|word| is_noun(word))
        && object.iter().all(|word| is_noun(word) || is_listed(GRAMMAR, word))
        && !names_a_list
}
