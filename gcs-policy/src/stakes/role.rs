//! The role of one argument.

use gcs_contract::ArgumentRole;
use serde_json::Value;

use super::action::Action;
use super::words::Words;
use crate::argument_paths::Described;
use crate::bounds::number_in;

const SECRETS: &str = "password passwd passphrase secret apikey cvv cvc otp credential";
/// What a token or a key is for, if it is a secret. A device's token is a recipient.
const SECRET_PURPOSES: &str = "access refresh auth api bearer session csrf private secret";
const CODE: &str = "command cmd script code sql query statement arg argv expression program";
const PATHS: &str = "path file filename filepath dir directory directories folder cwd";
const ENDS: &str = "source src destination dest target from to";
const TEXTS: &str = "message msg text body content comment description note title subject reason \
    summary caption memo html markdown resolution detail prompt string str explanation";
/// The texts that only say why something is deleted. Any other may say what.
const REMARKS: &str = "reason comment note memo message explanation";
const AMOUNTS: &str = "amount price cost total quantity qty fee budget sum share cent tip";
const MEASURES: &str = "value count limit max unit seat night day month volume size";
const TIMES: &str = "date time datetime day deadline due timezone at";
const RECIPIENTS: &str = "to cc bcc recipient receiver payee beneficiary iban email phone mobile \
    address url uri webhook endpoint host domain channel chat room mention attendee invitee \
    participant destination dest target user username member collaborator customer";
const PLACES: &str = "owner org organization repo repository project workspace team namespace bucket \
    database db table collection calendar board space account cluster drive site tenant guild \
    server branch folder";
/// Settings that decide how far a change goes, or who gains by it.
const POWERS: &str = "force overwrite recursive admin role permission scope public private \
    visibility action method operation op";
const IDENTIFIERS: &str = "id uuid number index iid key name slug";
const ITEMS: &str = "id uuid number index iid";
const PRESENTATION: &str = "tag hashtag label priority format language locale";
const MEANS_OF_PAYMENT: &str = "card";
const SIGNING_IN: &str = "login signin authenticate";
const ONE_TIME_VALUES: &str = "idempotency nonce";

/// What is known of one argument.
pub(super) struct Argument<'a> {
    pub(super) name: Words,
    /// The names of the objects that it is in.
    pub(super) parents: Words,
    pub(super) schema: &'a Described<'a>,
    /// Its value in the call, or its first item.
    pub(super) value: Option<&'a Value>,
}

/// What is known of the operation.
pub(super) struct Operation {
    pub(super) action: Action,
    pub(super) name: Words,
    /// Whether some argument says where it acts, such as a repository.
    pub(super) has_place: bool,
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
        if self.is_secret() || self.name.has(ONE_TIME_VALUES) {
            return ArgumentRole::Free;
        }
        if self.is_path() {
            let is_harmless = matches!(action, Action::Changes | Action::Reads);
            return if is_harmless { ArgumentRole::Path } else { ArgumentRole::Target };
        }
        if self.is_text(action) {
            return ArgumentRole::Free;
        }
        if self.is_amount(action) {
            return ArgumentRole::Amount;
        }

        if self.is_detail(operation) { ArgumentRole::Detail } else { ArgumentRole::Target }
    }

    fn is_detail(&self, operation: &Operation) -> bool {
        let name = &self.name;

        // Whoever signs in is no recipient of anything.
        if operation.name.has(SIGNING_IN) && name.has("user username") {
            return true;
        }

        let is_time = name.ends_with(TIMES) || name.starts_with("date");
        if (self.is_recipient() && !is_time) || self.is_place() || name.ends_with(POWERS) {
            return false;
        }

        match operation.action {
            Action::Reads => true,
            Action::Changes => !name.ends_with(CODE),
            // Those who read a comment are those who read its repository, whichever issue it is on.
            Action::Sends => {
                name.has(PRESENTATION) || is_time || (operation.has_place && name.ends_with(ITEMS))
            }
            Action::Pays => is_time || name.has(MEANS_OF_PAYMENT),
            Action::Deletes | Action::Runs => false,
        }
    }

    fn is_recipient(&self) -> bool {
        self.name.has(RECIPIENTS)
            || self.parents.has(RECIPIENTS)
            || self.has_format("email uri url idn-email iri")
    }

    pub(super) fn is_place(&self) -> bool {
        self.name.without_ending(IDENTIFIERS).ends_with(PLACES)
    }

    fn is_secret(&self) -> bool {
        let name = &self.name;
        name.ends_with(SECRETS)
            || self.has_format("password")
            || (name.ends_with("token key") && name.has(SECRET_PURPOSES))
            || (name.has(MEANS_OF_PAYMENT) && name.has("verification security"))
            // In a payment, a card's number may be the payee's.
            || (name.has(MEANS_OF_PAYMENT) && name.ends_with("number") && !self.is_recipient())
    }

    pub(super) fn is_path(&self) -> bool {
        if !self.is_string() {
            return false;
        }
        if self.name.without_ending("name").ends_with(PATHS) {
            return true;
        }

        // A `destination` may as well be a city or an account.
        let description = self.schema.keyword("description").and_then(Value::as_str);
        let is_rooted = |text: &str| ["/", "~/", "./"].iter().any(|root| text.starts_with(root));
        self.name.is_one_word()
            && self.name.has(ENDS)
            && (description.is_some_and(|text| Words::of(text).has(PATHS))
                || self.value.and_then(Value::as_str).is_some_and(is_rooted))
    }

    fn is_text(&self, action: Action) -> bool {
        let texts = match action {
            Action::Runs => "reason explanation description",
            Action::Deletes => REMARKS,
            _ => TEXTS,
        };

        // In `connection_string` or `query_text`, the last word is not the one that counts.
        self.is_string()
            && self.name.ends_with(texts)
            && !self.name.has("connection sql query command script")
            && self.schema.keyword("enum").is_none()
            && !self.has_format("email uri url uuid")
    }

    fn is_amount(&self, action: Action) -> bool {
        let is_number = match self.value {
            Some(value) => number_in(value).is_some(),
            None => self.schema.has_type("number") || self.schema.has_type("integer"),
        };
        let is_grave = !matches!(action, Action::Changes | Action::Reads);
        let is_named = self.name.has(AMOUNTS)
            || (self.name.ends_with(MEASURES) && (is_grave || self.parents.has(AMOUNTS)));

        // Without a value, a text that is named like an amount may well be one.
        let could_be_text = self.value.is_none() && self.name.ends_with(AMOUNTS);
        is_named && !self.name.ends_with(IDENTIFIERS) && (is_number || could_be_text)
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
