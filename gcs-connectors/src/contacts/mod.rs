//! Address books in vCard 2.1, 3 and 4.

use async_trait::async_trait;
use calcard::vcard::{
    VCard, VCardEntry, VCardParameterName, VCardProperty as Property, VCardValue,
};
use calcard::{Entry, Parser};
use gcs_contract::{ConnectorRecord, Digest, Error, FolderReference, Plan, Result};
use gcs_intermediary::{Connector, Discovery, FolderEntry, Grant, Output, Permit, PlanRequest};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::shared::local::{
    Giving, LocalCall, LocalSettings, LocalSource, Query, Walk, compact, has_extension,
    normalise_path, not_found,
};

const SEARCH: &str = "contact.search";
const READ: &str = "contact.read";

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// Words or digits that must all occur in a contact. Leave it out to list everybody.
    #[schemars(length(max = 1000))]
    query: Option<String>,
    /// How many contacts to return at most. The default is 20.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<usize>,
    /// The `next_cursor` of the previous page.
    cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Read {
    /// The contact's `id`, from a search.
    id: String,
}

/// Offers `contact.search` and `contact.read` over a vCard file, or a folder of them.
#[derive(Clone, Debug)]
pub struct ContactsConnector(LocalSource);

impl ContactsConnector {
    /// Fails if `name` is no connector name. The path is checked when the connector is added.
    pub fn new(name: &str, settings: LocalSettings) -> Result<Self> {
        let folder = FolderReference::new(settings.path);
        LocalSource::new(name, "contacts", settings.provider.as_ref(), folder, &["contacts"])
            .map(Self)
    }
}

#[async_trait]
impl Connector for ContactsConnector {
    fn record(&self) -> ConnectorRecord {
        self.0.record.clone()
    }

    async fn discover(&self, _: Grant) -> Result<Discovery> {
        Ok(Discovery::from_iter([
            self.0.read::<Search>(
                SEARCH,
                "Finds people in the address book, with their phones, emails and addresses.",
            )?.giving_items("id name given_name family_name nickname organization title emails phones addresses birthday urls categories")?,
            self.0.read::<Read>(READ, "Reads all that the address book has on one contact.")?.giving("id name given_name family_name nickname organization title emails phones addresses birthday urls categories")?,
        ]))
    }

    fn plan(&self, _: &PlanRequest<'_>) -> Result<Plan> {
        Ok(self.0.plan_to_read_all())
    }

    async fn execute(&self, permit: Permit) -> Result<Output> {
        let work = |call: &LocalCall<'_>| match call.operation() {
            SEARCH => search(call, &call.arguments()?),
            _ => read(call, &call.arguments()?),
        };
        self.0.run(permit, work).await
    }
}

fn search(call: &LocalCall<'_>, search: &Search) -> Result<Output> {
    let (query, is_alone) =
        (Query::new(search.query.as_deref()), !call.folder.entry("")?.is_folder);
    let number = search
        .query
        .as_deref()
        .filter(|it| !it.contains(char::is_alphabetic))
        .map(digits)
        .filter(|it| it.len() > 2);
    let walk = Walk {
        start: "",
        recursive: true,
        cursor: search.cursor.as_deref(),
        limit: search.limit.unwrap_or(20),
    };
    walk.page(call, |entry: &FolderEntry| {
        if entry.is_folder || !(is_alone || has_extension(&entry.path, &["vcf", "vcard"])) {
            return Ok(Vec::new());
        }
        let mut contacts = contacts_in(call, &entry.path)?;
        contacts.retain(|contact| {
            query.matches(searched(contact))
                || number
                    .as_ref()
                    .is_some_and(|it| searched(contact).iter().any(|own| own.contains(it)))
        });
        for contact in contacts.iter_mut().filter_map(Value::as_object_mut) {
            contact.retain(|name, _| !["note", "urls", "categories"].contains(&&**name));
        }
        Ok(contacts)
    })
}

fn digits(text: &str) -> String {
    text.chars().filter(char::is_ascii_digit).collect()
}

/// A phone number is found with or without its punctuation.
fn searched(contact: &Value) -> Vec<String> {
    let members = contact.as_object().into_iter().flatten().filter(|(name, _)| *name != "id");
    let values =
        members.flat_map(|(_, it)| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
    let texts = values.filter_map(|it| it.get("value").unwrap_or(it).as_str());
    let phones =
        contact["phones"].as_array().into_iter().flatten().filter_map(|it| it["value"].as_str());
    texts.map(Into::into).chain(phones.map(digits)).collect()
}

fn read(call: &LocalCall<'_>, Read { id }: &Read) -> Result<Output> {
    let (path, mark) = id.rsplit_once('#').ok_or_else(|| not_found("contact"))?;
    let is_it = |contact: &Value| {
        contact["id"].as_str().is_some_and(|own| own.ends_with(&format!("#{mark}")))
    };
    let found = contacts_in(call, &normalise_path(path)?)?.into_iter().find(is_it);
    found.map(Output::json).ok_or_else(|| not_found("contact"))
}

fn contacts_in(call: &LocalCall<'_>, path: &str) -> Result<Vec<Value>> {
    // Files that were joined may lack a line end between them.
    let text = call.folded_text(path)?.replace("END:VCARDBEGIN", "END:VCARD\nBEGIN");
    // A card that was cut short must not swallow the next. Only an agent's card stands within another.
    let text = text
        .replace("\nBEGIN:VCARD", "\nEND:VCARD\nBEGIN:VCARD")
        .replace("AGENT:\nEND:VCARD", "AGENT:");
    let (mut parser, mut contacts) = (Parser::new(&text), Vec::new());
    loop {
        match parser.entry() {
            Entry::VCard(card) => {
                let mut contact = describe(&card);
                let identity = card.uid().map_or_else(|| contact.to_string(), Into::into);
                contact["id"] =
                    format!("{path}#{}", Digest::sha256(identity.as_bytes()).short()).into();
                contacts.push(contact);
            }
            Entry::Eof if contacts.is_empty() && !text.trim().is_empty() => {
                return Err(Error::invalid("it holds no vCard"));
            }
            Entry::Eof => return Ok(contacts),
            _ => {}
        }
    }
}

fn describe(card: &VCard) -> Value {
    let all = |property| card.entries.iter().filter(move |entry| entry.name == property);
    let first = |property, separator| {
        all(property).map(|it| joined(it, separator)).find(|it| !it.is_empty())
    };
    let name = all(Property::N).next().map(parts).unwrap_or_default();
    let composed =
        [3, 1, 2, 0, 4].iter().filter_map(|at| name.get(*at)).filter(|it| !it.is_empty());
    let composed =
        Some(composed.cloned().collect::<Vec<_>>().join(" ")).filter(|it| !it.is_empty());
    let labelled = |property| {
        let describe = |entry: &VCardEntry| {
            let text = Some(joined(entry, ", ")).filter(|it| !it.is_empty());
            let stated =
                || Some(entry.parameters(&VCardParameterName::Label).next()?.as_text()?.to_owned());
            let text = text.or_else(stated)?;
            Some(compact(
                json!({ "value": text.strip_prefix("tel:").unwrap_or(&text), "label": label(card, entry) }),
            ))
        };
        all(property).filter_map(describe).collect::<Vec<_>>()
    };
    compact(json!({
        "name": first(Property::Fn, ", ").or(composed),
        "given_name": name.get(1),
        "family_name": name.first(),
        "nickname": first(Property::Nickname, ", "),
        "organization": first(Property::Org, ", "),
        "title": first(Property::Title, ", "),
        "emails": labelled(Property::Email),
        "phones": labelled(Property::Tel),
        "addresses": labelled(Property::Adr),
        "birthday": first(Property::Bday, ""),
        "urls": labelled(Property::Url),
        "categories": first(Property::Categories, ", "),
        "note": first(Property::Note, "\n"),
    }))
}

/// Its types, or the name that Apple and Google keep in another line of its group.
fn label(card: &VCard, entry: &VCardEntry) -> String {
    let is_label = |it: &&VCardEntry| {
        it.group.is_some()
            && it.group == entry.group
            && it.name.as_str().eq_ignore_ascii_case("X-ABLabel")
    };
    if let Some(own) = card.entries.iter().find(is_label) {
        return joined(own, " ").trim_start_matches("_$!<").trim_end_matches(">!$_").into();
    }
    let types = entry
        .parameters(&VCardParameterName::Type)
        .filter_map(|it| it.as_text())
        .map(str::to_lowercase);
    types.filter(|it| !["internet", "pref", "voice"].contains(&&**it)).collect::<Vec<_>>().join(" ")
}

fn joined(entry: &VCardEntry, separator: &str) -> String {
    parts(entry).into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join(separator)
}

fn parts(entry: &VCardEntry) -> Vec<String> {
    let text = |value: &VCardValue| match value {
        VCardValue::Component(items) => {
            items.iter().filter(|it| !it.is_empty()).cloned().collect::<Vec<_>>().join(", ")
        }
        VCardValue::PartialDateTime(date) => {
            let year = date.year.map_or("-".into(), |year| format!("{year:04}"));
            [date.month, date.day]
                .iter()
                .flatten()
                .fold(year, |all, part| format!("{all}-{part:02}"))
        }
        other => other.as_text().unwrap_or_default().into(),
    };
    entry.values.iter().map(|it| text(it).trim().replace("\r\n", "\n")).collect()
}
