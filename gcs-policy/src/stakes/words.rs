//! The words of a name.

use heck::ToSnakeCase;

/// The words of a name in lower case, such as `send` and `messages` for `sendMessages`.
#[derive(Clone, Default)]
pub(super) struct Words(Vec<String>);

impl Words {
    pub(super) fn of(name: &str) -> Self {
        Self(
            name.to_snake_case()
                .split('_')
                .filter(|word| !word.is_empty())
                .map(str::to_owned)
                .collect(),
        )
    }

    /// Whether any word is in `list`.
    pub(super) fn has(&self, list: &str) -> bool {
        self.0.iter().any(|word| is_in(word, list))
    }

    pub(super) fn starts_with(&self, list: &str) -> bool {
        self.0.first().is_some_and(|word| is_in(word, list))
    }

    pub(super) fn ends_with(&self, list: &str) -> bool {
        self.0.last().is_some_and(|word| is_in(word, list))
    }

    /// The same without a last word that is in `list`, unless that is the only one.
    pub(super) fn without_ending(&self, list: &str) -> Self {
        let mut words = self.clone();
        if words.0.len() > 1 && words.ends_with(list) {
            words.0.pop();
        }
        words
    }

    /// Whether its last word is one of `other`'s.
    pub(super) fn ends_with_one_of(&self, other: &Self) -> bool {
        self.0.last().is_some_and(|last| other.has(last) || self.ends_with(&other.0.join(" ")))
    }

    pub(super) fn is(&self, word: &str) -> bool {
        self.0 == [word]
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn is_one_word(&self) -> bool {
        self.0.len() == 1
    }
}

/// Whether `word`, or the word of which it is the plural or third person, is in `list`.
fn is_in(word: &str, list: &str) -> bool {
    let forms = [Some(word), word.strip_suffix('s'), word.strip_suffix("es")];
    list.split_whitespace().any(|listed| forms.contains(&Some(listed)))
}
