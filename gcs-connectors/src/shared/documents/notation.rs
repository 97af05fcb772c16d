//! Equations on one line, as people type them: `(a+b)/2`, `10^3`, `x_i`, `√2`.

/// A piece of an equation.
pub(super) enum Term {
    /// Signs as they stand.
    Plain(String),
    /// A power or a root, which would take in a letter or digit that came straight after it.
    Open(String),
    /// It would take in what stood on either side.
    Fraction(String),
}

pub(super) fn fraction(numerator: &str, denominator: &str) -> Term {
    Term::Fraction(format!("{}/{}", grouped(numerator), grouped(denominator)))
}

/// Either script may be empty.
pub(super) fn scripted(base: &str, below: &str, above: &str) -> Term {
    let mut text = grouped(base);
    for (mark, script) in [('_', below), ('^', above)] {
        if !script.is_empty() {
            text.push(mark);
            text += &grouped(script);
        }
    }
    Term::Open(text)
}

/// The degree of a square root is empty.
pub(super) fn root(degree: &str, radicand: &str) -> Term {
    match degree {
        "" => Term::Open(format!("√{}", grouped(radicand))),
        _ => Term::Open(format!("{}^(1/{})", grouped(radicand), grouped(degree))),
    }
}

pub(super) fn matrix(rows: impl Iterator<Item = Vec<String>>) -> Term {
    let rows: Vec<_> = rows.map(|cells| cells.join(", ")).collect();
    Term::Plain(format!("[{}]", rows.join("; ")))
}

/// Terms that stand side by side.
pub(super) fn row(terms: &[Term]) -> String {
    // These bind more loosely than a fraction does.
    let is_loose = |sign: char| "=+-−±<>≤≥≈≠,; ".contains(sign);
    let mut text = String::new();

    for (at, term) in terms.iter().enumerate() {
        let next = terms.get(at + 1).and_then(|next| next.text().chars().next());
        match term {
            Term::Plain(plain) => text += plain,
            Term::Open(open) => {
                // Otherwise 2 and 10^3 would become 210^3.
                if text.ends_with(|last: char| last.is_ascii_digit())
                    && open.starts_with(|first: char| first.is_ascii_digit())
                {
                    text.push(' ');
                }
                text += open;
                if next.is_some_and(|next| next.is_alphanumeric() || next == '(') {
                    text.push(' ');
                }
            }
            Term::Fraction(fraction) => {
                let is_alone =
                    text.chars().last().is_none_or(is_loose) && next.is_none_or(is_loose);
                let gap = if text.ends_with(char::is_alphanumeric) { " " } else { "" };
                text += &if is_alone { fraction.clone() } else { format!("{gap}({fraction})") };
            }
        }
    }
    text
}

impl Term {
    fn text(&self) -> &str {
        let (Self::Plain(text) | Self::Open(text) | Self::Fraction(text)) = self;
        text
    }
}

/// In parentheses, unless it is one number, word or sign, or has them already.
fn grouped(text: &str) -> String {
    let text = text.trim();
    let is_number = text.chars().all(|sign| sign.is_ascii_digit() || sign == '.');
    let is_single = text.chars().count() == 1
        || matches!(text, "sin" | "cos" | "tan" | "log" | "lim" | "max" | "min");

    if is_number || is_single || is_parenthesised(text) { text.into() } else { format!("({text})") }
}

/// Whether its first parenthesis is closed by its last, as in `(a+b)` but not in `(a)+(b)`.
fn is_parenthesised(text: &str) -> bool {
    let Some(inner) = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) else {
        return false;
    };
    let depth = inner.chars().try_fold(0_usize, |depth, sign| match sign {
        '(' => Some(depth + 1),
        ')' => depth.checked_sub(1),
        _ => Some(depth),
    });
    depth == Some(0)
}
