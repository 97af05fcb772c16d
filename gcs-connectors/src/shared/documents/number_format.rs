//! What a spreadsheet's number format adds to a number's meaning: a unit, a label or leading zeros.

/// `number` in full, with what `format` writes before and after it.
pub(super) fn formatted(number: f64, format: &str) -> String {
    let sections = sections_of(format);
    let Some(first) =
        sections.first().filter(|_| !sections.iter().any(|section| section.has_condition))
    else {
        return plain(number);
    };

    // The second section is for negative numbers, and the third for zero.
    let own = sections.get(if number < 0.0 { 1 } else { 2 }).filter(|_| number <= 0.0);
    let section = own.filter(|own| own.has_digits() || own.has_word()).unwrap_or(first);
    if !section.has_digits() && section.has_word() {
        return section.before.trim().into();
    }

    // A word of its own, such as "Cr" or "down", takes the place of the minus.
    let is_said_in_words =
        section.has_word() && section.unit() != first.unit() && !section.before.contains('-');
    let sign = if number < 0.0 && !is_said_in_words { "-" } else { "" };
    let (before, after) = section.unit();
    format!("{sign}{before}{}{after}", section.digits(number.abs()))
}

pub(super) fn is_date_format(format: &str) -> bool {
    sections_of(format)
        .first()
        .is_some_and(|section| section.codes.contains(['y', 'd', 'h', 'Y', 'D', 'H']))
}

/// With the 15 digits that spreadsheets show, so that 0.1 + 0.2 is 0.3.
pub(super) fn plain(number: f64) -> String {
    let rounded = format!("{number:.14e}").parse().unwrap_or(number);
    let is_exact = number.fract() == 0.0 && number.abs() < 9e15;

    match rounded {
        _ if is_exact => number.to_string(),
        rounded if (1e-9..1e21).contains(&rounded.abs()) => rounded.to_string(),
        rounded => format!("{rounded:e}"),
    }
}

/// How one range of numbers is written.
#[derive(Default)]
struct Section {
    before: String,
    /// The codes for its digits, as in `#,##0.00`.
    codes: String,
    after: String,
    /// Whether it holds for a range of its own, as with `[>100]`.
    has_condition: bool,
}

impl Section {
    fn has_digits(&self) -> bool {
        self.codes.contains(['0', '#']) || self.codes.eq_ignore_ascii_case("general")
    }

    fn has_word(&self) -> bool {
        self.before.chars().chain(self.after.chars()).any(char::is_alphabetic)
    }

    /// What stands on either side, without the signs that only mark a negative number or make room.
    fn unit(&self) -> (&str, &str) {
        let is_padding = |sign: char| " -()".contains(sign);
        let before = self.before.trim_start_matches(is_padding).trim_end_matches('(');
        let after = self.after.trim_end_matches(is_padding).trim_start_matches(')');

        // With a comma at their end the digits show thousands, and what follows is the unit of those.
        (before, if self.codes.ends_with(',') { "" } else { after })
    }

    fn digits(&self, number: f64) -> String {
        if self.codes.contains('%') {
            return format!("{}%", plain(number * 100.0));
        }

        let is_padded = number.fract() == 0.0 && self.codes.bytes().all(|code| code == b'0');
        format!("{:0>1$}", plain(number), if is_padded { self.codes.len() } else { 0 })
    }

    fn push_literal(&mut self, text: &str) {
        if self.codes.is_empty() { self.before += text } else { self.after += text }
    }
}

fn sections_of(format: &str) -> Vec<Section> {
    let mut sections = Vec::new();
    let mut section = Section::default();

    let mut signs = format.chars();
    while let Some(sign) = signs.next() {
        match sign {
            ';' => sections.push(std::mem::take(&mut section)),
            '"' => section
                .push_literal(&String::from_iter(signs.by_ref().take_while(|sign| *sign != '"'))),
            '\\' => section.push_literal(&String::from_iter(signs.next())),
            // These only make room.
            '_' | '*' => drop(signs.next()),
            // A colour, a condition, or a currency and its country, as in `[$€-407]`.
            '[' => {
                let within: String = signs.by_ref().take_while(|sign| *sign != ']').collect();
                section.has_condition |= within.starts_with(['<', '>', '=']);
                let currency = within.strip_prefix('$').and_then(|rest| rest.split('-').next());
                section.push_literal(currency.unwrap_or_default());
            }
            '$' | '£' | '€' | '¥' | '₹' | '₩' | ' ' | '(' | ')' | '-' => {
                section.push_literal(&sign.to_string())
            }
            _ => {
                // What stood between digits, as in a phone number, is no unit.
                section.after.clear();
                section.codes.push(sign);
            }
        }
    }

    sections.push(section);
    sections
}

#[cfg(test)]
mod tests {
    use super::formatted;

    #[test]
    fn a_number_keeps_all_its_digits_and_gains_what_its_format_means() {
        const ACCOUNTING: &str = r#"_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)"#;

        for (number, format, text) in [
            (1234.567, "#,##0.00", "1234.567"),
            (-0.125, "0.0%", "-12.5%"),
            (12.0, r#"General" kg""#, "12 kg"),
            (-5.5, r"#,##0.00\ [$€-407];[Red]\-#,##0.00\ [$€-407]", "-5.5 €"),
            (-5.0, ACCOUNTING, "-$5"),
            (0.0, ACCOUNTING, "$0"),
            (-50.0, r#"0.00 "Dr";0.00 "Cr""#, "50 Cr"),
            (-50.0, r#"0 "kg";(0 "kg")"#, "-50 kg"),
            (0.0, r#""Yes";;"No""#, "No"),
            (42.0, r#""INV-"0000"#, "INV-0042"),
            (2_500_000.0, r#"$#,##0.0,," M""#, "$2500000"),
            (10_670_123.0, "00000-0000", "010670123"),
            (7.0, r#"[>5]0" big";0" small""#, "7"),
        ] {
            assert_eq!(formatted(number, format), text, "{format}");
        }
    }
}
