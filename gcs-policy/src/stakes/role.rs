//! The role of one argument.

use gcs_contract::ArgumentRole;
use serde_json::Value;

use super::action::Action;
use super::vocabulary::{
    ADDING, ADDRESSEES, AMOUNTS, CODE, ENCODINGS, ENDS, IDENTIFIERS, ITEMS, MEANS_OF_PAYMENT,
    MEASURES, ONE_TIME_VALUES, PATHS, PLACES, POWERS, PRESENTATION, RECIPIENTS, REMARKS,
    SECRET_DESCRIPTIONS, SECRET_PURPOSES, SECRETS, SIGNING_IN, TEXTS, TIMES, VERSIONS,
};
use super::words::Words;
use crate::argument_paths::Described;
use crate::bounds::number_in;

/// What is known of one argument.
pub(super) struct Argument<'a> {
    pub(super) name: Words,
    /// The names of the objects that it is in.
    pub(super) parents: Words,
    pub(super) schema: &'a Described<'a>,
    /// Its value in the call, or its first item.
    pub(super) value: Option<&'a Value>,
    pub(super) is_list: bool,
}

/// What is known of the operation.
pub(super) struct Operation {
    pub(super) action: Action,
    pub(super) name: Words,
    /// Whether some argument says where it acts, such as a repository.
    pub(super) has_place: bool,
    /// Whether some argument says who gets what it sends.
    pub(super) has_addressee: bool,
}

impl Argument<'_> {
    pub(super) fn role(&self, operation: &Operation) -> ArgumentRole {
        let action = operation.action;

        // In `delete_note(note)`, the note is no text: it is what goes.
        let could_be_stored = self.name.is_one_word() && self.name.has("secret credential");
        if action == Action::Deletes
            && (could_be_stored || self.name.ends_with_one_of(&operation.name))
        {
            return ArgumentRole::Target;
        }
        if self.is_secret(action) || self.name.has(ONE_TIME_VALUES) {
            return ArgumentRole::Free;
        }
        if self.is_path() {
            let is_harmless = matches!(action, Action::Changes | Action::Reads);
            return if is_harmless { ArgumentRole::Path } else { ArgumentRole::Target };
        }
        if self.is_text(operation) {
            return ArgumentRole::Free;
        }
        if self.is_amount(operation) {
            return ArgumentRole::Amount;
        }

        if self.is_detail(operation) { ArgumentRole::Detail } else { ArgumentRole::Target }
    }

    fn is_detail(&self, operation: &Operation) -> bool {
        let name = &self.name;

        // Whoever signs in is no recipient of anything.
        if operation.name.has(SIGNING_IN)
            && self.parents.is_empty()
            && !name.has("url uri host endpoint")
        {
            return true;
        }

        let is_time = name.ends_with(TIMES) || name.starts_with("date");
        if (self.is_recipient() && !is_time) || self.is_place() || name.ends_with(POWERS) {
            return false;
        }

        match operation.action {
            Action::Reads => true,
            Action::Changes => {
                self.is_presentation()
                    || name.ends_with(VERSIONS)
                    || is_time
                    || self.is_subject_of_change(operation)
            }
            // Those who read a comment are those who read its repository, whichever issue it is on.
            Action::Sends => {
                self.is_presentation() || is_time || (operation.has_place && name.ends_with(ITEMS))
            }
            Action::Pays => is_time || name.is("reference"),
            Action::Controls | Action::Deletes | Action::Runs => false,
        }
    }

    /// A label may also be given as an object, by its name or its id.
    pub(super) fn is_presentation(&self) -> bool {
        let names_its_parent = self.name.is("id") || self.name.is("name");
        self.name.has(PRESENTATION) || (names_its_parent && self.parents.ends_with(PRESENTATION))
    }

    /// Whether it says which one item a plain change is made to, or names what that makes.
    ///
    /// A switch, a choice or a field inside an object may turn the change into another.
    fn is_subject_of_change(&self, operation: &Operation) -> bool {
        let is_plain = self.parents.is_empty()
            && !self.is_list
            && !self.name.ends_with(CODE)
            && !self.name.has("state status")
            && self.schema.keyword("enum").is_none();
        let is_named_by_operation =
            operation.name.has(ADDING) || self.name.ends_with_one_of(&operation.name);

        is_plain && (self.name.ends_with(ITEMS) || (is_named_by_operation && self.is_string()))
    }

    pub(super) fn is_addressee(&self) -> bool {
        (self.name.has(ADDRESSEES) || self.parents.has(ADDRESSEES))
            && !self.name.has("reply date time")
    }

    fn description(&self) -> Words {
        Words::of(self.schema.keyword("description").and_then(Value::as_str).unwrap_or_default())
    }

    /// Whether a text is a whole message or document, which may say who gets it.
    fn has_envelope(&self) -> bool {
        let is_header = |line: &str| {
            let name = line.split_once(':').map(|(name, _)| name.to_ascii_lowercase());
            name.is_some_and(|name| {
                ["to", "from", "cc", "bcc", "subject", "mime-version"].contains(&&*name)
            })
        };
        let description =
            self.schema.keyword("description").and_then(Value::as_str).unwrap_or_default();
        let is_encoded = self.schema.keyword("contentMediaType").is_some()
            || self.description().has(ENCODINGS)
            || description.contains("message/");

        (self.name.is("body") && is_encoded)
            || self
                .value
                .and_then(Value::as_str)
                .and_then(|text| text.lines().next())
                .is_some_and(is_header)
    }

    fn is_recipient(&self) -> bool {
        self.name.has(ADDRESSEES)
            || self.parents.has(ADDRESSEES)
            || self.name.has(RECIPIENTS)
            || self.parents.has(RECIPIENTS)
            || self.has_format("email uri url idn-email iri")
    }

    pub(super) fn is_place(&self) -> bool {
        self.name.without_ending(IDENTIFIERS).ends_with(PLACES)
    }

    fn is_secret(&self, action: Action) -> bool {
        let name = &self.name;
        let is_described_so = || {
            let description = self.description();
            action != Action::Deletes && name.is_one_word() && description.has(SECRET_DESCRIPTIONS)
        };

        name.ends_with(SECRETS)
            || self.has_format("password")
            || (name.ends_with("token key") && (name.has(SECRET_PURPOSES) || is_described_so()))
            || (name.has(MEANS_OF_PAYMENT) && name.has("verification security"))
            // In a payment, a card's number may be the payee's.
            || (name.has(MEANS_OF_PAYMENT) && name.ends_with("number") && !self.is_recipient())
    }

    pub(super) fn is_path(&self) -> bool {
        if !self.is_string() {
            return false;
        }
        if self.name.without_ending("name").ends_with(PATHS) {
            // A mere `file` or `folder` may be a provider's id for one.
            return !(self.name.is_one_word()
                && self.name.has("file folder")
                && self.description().has("id"));
        }

        // A `destination` may as well be a city or an account.
        let is_rooted = |text: &str| ["/", "~/", "./"].iter().any(|root| text.starts_with(root));
        self.name.is_one_word()
            && self.name.has(ENDS)
            && (self.description().has(PATHS)
                || self.value.and_then(Value::as_str).is_some_and(is_rooted))
    }

    fn is_text(&self, operation: &Operation) -> bool {
        let action = operation.action;
        let texts = match action {
            Action::Runs => "reason explanation description",
            Action::Deletes => REMARKS,
            Action::Controls => "reason comment note message description title",
            _ => TEXTS,
        };

        // In `connection_string` or `query_text`, the last word is not the one that counts.
        self.is_string()
            && self.name.ends_with(texts)
            && !self.name.has("connection sql query command script")
            && self.schema.keyword("enum").is_none()
            && !self.has_format("email uri url uuid")
            && (action <= Action::Changes || operation.has_addressee || !self.has_envelope())
    }

    fn is_amount(&self, operation: &Operation) -> bool {
        let name = &self.name;
        let is_numeric = match self.value {
            Some(value) => value.is_number(),
            None => self.schema.has_type("number") || self.schema.has_type("integer"),
        };
        if name.ends_with(IDENTIFIERS) {
            return false;
        }

        // In a plain change, a number that nothing explains may well be how much.
        let is_plain_change = operation.action == Action::Changes;
        if is_plain_change
            && is_numeric
            && !self.is_recipient()
            && !self.is_place()
            && !self.is_detail(operation)
        {
            return true;
        }

        let is_named = name.has(AMOUNTS)
            || (name.ends_with(MEASURES) && (!is_plain_change || self.parents.has(AMOUNTS)));
        // Without a value, a text that is named like an amount may well be one.
        let is_text_of_number = match self.value {
            Some(value) => number_in(value).is_some(),
            None => name.ends_with(AMOUNTS),
        };
        is_named && (is_numeric || is_text_of_number)
    }

    fn is_string(&self) -> bool {
        match self.value {
            Some(value) if !value.is_null() => value.is_string(),
            _ => self.schema.has_type("string"),
        }
    }

    fn has_format(&self, formats: &str) -> bool {
        let format = self.schema.keyword("format").and_then(Value::as_str);
        format.is_some_and(|format| formats.split(' ').any(|listed| listed == format))
    }
}
