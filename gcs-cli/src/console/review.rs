//! Many contracts at once: finding them, and deciding on them in bulk.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use axum::extract::State;
use gcs_capability::{
    CatalogEntry, ConnectorId, Digest, Error, OperationClass, Pattern, Result, RiskFlag, Severity,
};
use maud::{Markup, html};

use super::AtDesk;
use super::fields::Fields;
use super::web::{Answered, changed};
use super::widgets::{badge, choice, empty, facts, heading, hidden, no_connectors, table, text};
use crate::words::contract::{fingerprint, reach, state, tally};
use crate::words::{count, headline};

const PAGE: usize = 50;
const CLASSES: [OperationClass; 4] =
    [OperationClass::Read, OperationClass::Write, OperationClass::Delete, OperationClass::Execute];
const STATES: [&str; 8] = [
    "all",
    "proposed",
    "approved",
    "suspended",
    "rejected",
    "deprecated",
    "revoked",
    "unavailable",
];
const RISKS: [&str; 8] = [
    "flagged",
    "changed",
    "destructive",
    "financial",
    "communication",
    "executes_code",
    "unconfined",
    "plain_http",
];

pub(super) async fn list(State(desk): AtDesk, query: Fields) -> Answered {
    let listing = desk.admin.list(&Pattern::all()).await?;
    let connectors: Vec<_> =
        desk.admin.connectors().await?.into_iter().map(|it| it.connector_id).collect();
    let entries = matching(&listing.entries, &query);
    let mut waiting = BTreeMap::<_, Vec<_>>::new();
    for entry in entries.iter().filter(|it| it.needs_review) {
        waiting.entry(&entry.contract.provider.connector_id).or_default().push(*entry);
    }
    let is_filtered = query.link("", "", "").contains('?');
    let content = html! {
        (heading("Review", "Nothing runs until you approve its contract. The riskiest come first."))
        @for damaged in &listing.damaged {
            p.notice.bad { (text(&damaged.source)) " is damaged and does not run: " (text(&damaged.reason)) }
        }
        @if connectors.is_empty() { (no_connectors()) } @else {
            form.filters role="search" action="review" {
                label.grow { span { "Search" } input type="search" name="q" value=(query.get("q")) placeholder="Id or description"; }
                (choice("Connector", "connector", query.get("connector"), "any", &connectors))
                (choice("Class", "class", query.get("class"), "any", &CLASSES))
                (choice("Risk", "risk", query.get("risk"), "any", &RISKS))
                (choice("State", "state", query.get("state"), "to review", &STATES))
                button.button { "Filter" }
            }
            div.grid { @for (connector, entries) in &waiting { (summary(connector, entries, &query)?) } }
            @if !entries.is_empty() { (rows(&entries, &query)?) }
            @else if is_filtered { (empty("No contract matches", html! { a href=(query.link("review", "state", "all")) { "Look in every state" } ", or " a href="review" { "clear the filters" } "." })) }
            @else { (empty("Nothing waits for review", html! { "New and changed contracts appear here. " a href="review?state=all" { "See all contracts" } "." })) }
        }
    };
    Ok(desk.page("review", "Review", &query, content))
}

pub(super) async fn decide(State(desk): AtDesk, query: Fields, form: String) -> Answered {
    let (form, all) = (Fields::parse(&form), desk.admin.list(&Pattern::all()).await?.entries);
    let chosen = match form.get("action") {
        "reads" => {
            let mut reads = matching(&all, &query);
            reads.retain(|it| {
                is_plain_read(it) && it.contract.provider.connector_id == form.get("connector")
            });
            (fingerprint_of_all(&reads)?.to_string() == form.get("shown")).then_some(reads)
        }
        _ => {
            let open = all.iter().filter(|it| is_selectable(it));
            let open = open
                .map(|it| Ok((fingerprint(it)?.to_string(), it)))
                .collect::<Result<BTreeMap<_, _>>>()?;
            form.all("chosen").map(|shown| open.get(shown).copied()).collect()
        }
    };
    let chosen: Vec<_> =
        chosen.ok_or_else(|| changed("a contract"))?.into_iter().cloned().collect();
    let verb = match form.get("action") {
        _ if chosen.is_empty() => return Err(Error::invalid("no contract was selected").into()),
        "reads" | "approve" => {
            desk.admin.approve(&chosen, &desk.reviewer()).await.map(|()| "Approved")
        }
        "reject" => desk.admin.reject(&chosen, &desk.reviewer()).await.map(|()| "Rejected"),
        _ => Err(Error::invalid("the form has no decision")),
    }?;
    let classes = tally(chosen.iter().map(|it| &*it.contract));
    Ok(desk.done(
        &query.link("review", "", ""),
        format!("{verb} {}: {classes}.", count(chosen.len(), "contract")),
    ))
}

fn matching<'a>(entries: &'a [CatalogEntry], query: &Fields) -> Vec<&'a CatalogEntry> {
    let words = query.get("q").to_lowercase();
    let is = |name, value: &str| ["", value].contains(&query.get(name));
    let matches = |entry: &&CatalogEntry| {
        let contract = &entry.contract;
        let is_in_state = match query.get("state") {
            "" => entry.needs_review,
            wanted => ["all", state(entry)].contains(&wanted),
        };
        let about = format!(
            "{} {} {} {}",
            contract.route(),
            entry.tool_name,
            contract.source.name,
            contract.description
        )
        .to_lowercase();
        is_in_state
            && is("connector", contract.provider.connector_id.as_str())
            && is("class", contract.operation.class.as_str())
            && (is("risk", "") || risks(entry).any(|risk| is("risk", risk)))
            && words.split_whitespace().all(|word| about.contains(word))
    };
    let mut found: Vec<_> = entries.iter().filter(matches).collect();
    found.sort_by_cached_key(|it| {
        Reverse((needs_a_look(it), it.contract.operation.class, risks(it).count()))
    });
    found
}

/// Those of [`RISKS`] that apply.
fn risks(entry: &CatalogEntry) -> impl Iterator<Item = &'static str> {
    let is_flagged =
        !entry.lowered.is_empty() || entry.findings.iter().any(|it| it.severity > Severity::Info);
    let is_changed = entry.needs_review && entry.review.is_some();
    let own = [is_flagged.then_some("flagged"), is_changed.then_some("changed")];
    let flags = RiskFlag::of(&entry.contract).into_iter().map(RiskFlag::as_str);
    own.into_iter().flatten().chain(flags.filter(|it| RISKS.contains(it)))
}

/// A finding or a change shows only on a contract's own page, so it is never approved in bulk.
fn needs_a_look(entry: &CatalogEntry) -> bool {
    risks(entry).any(|risk| matches!(risk, "flagged" | "changed"))
}

fn is_selectable(entry: &CatalogEntry) -> bool {
    entry.needs_review && !needs_a_look(entry)
}

fn is_plain_read(entry: &CatalogEntry) -> bool {
    is_selectable(entry) && entry.contract.is_read()
}

fn fingerprint_of_all(entries: &[&CatalogEntry]) -> Result<Digest> {
    Digest::sha256_of(&entries.iter().map(|it| fingerprint(it)).collect::<Result<Vec<_>>>()?)
}

fn summary(connector: &ConnectorId, entries: &[&CatalogEntry], query: &Fields) -> Result<Markup> {
    let reads: Vec<_> = entries.iter().copied().filter(|it| is_plain_read(it)).collect();
    let (own, singly) = (
        query.link("review", "connector", connector.as_str()),
        entries.iter().filter(|it| needs_a_look(it)).count(),
    );
    let own_query = Fields::parse(own.trim_start_matches("review?"));
    Ok(html! {
        section.card.proposals aria-label=(connector) {
            header { h2 { a href=(own) { (connector) } } span.quiet { (count(entries.len(), "contract")) " to review" } }
            div.figures {
                @for class in CLASSES {
                    @let number = entries.iter().filter(|it| it.contract.operation.class == class).count();
                    @if number > 0 { a href=(own_query.link("review", "class", class.as_str())) { strong { (number) } (badge(class)) } }
                }
            }
            (facts(reach(entries).iter().map(|(label, line)| (*label, text(line)))))
            form.actions method="post" action=(query.link("review", "", "")) {
                (hidden("connector", connector)) (hidden("shown", fingerprint_of_all(&reads)?))
                @if !reads.is_empty() { button.button.primary name="action" value="reads" { "Approve " (count(reads.len(), "read")) } }
                @if singly > 0 { span.quiet title="Flagged and changed contracts are never approved in bulk" { (singly) " to open singly" } }
            }
        }
    })
}

fn rows(entries: &[&CatalogEntry], query: &Fields) -> Result<Markup> {
    let pages = entries.len().div_ceil(PAGE);
    let page = query.get("page").parse().unwrap_or(1).clamp(1, pages);
    let shown = &entries[(page - 1) * PAGE..entries.len().min(page * PAGE)];
    let row = |entry: &&CatalogEntry| {
        let (contract, route) = (&entry.contract, entry.contract.route());
        Ok([
            html! { @if is_selectable(entry) { input type="checkbox" name="chosen" value=(fingerprint(entry)?) aria-label={ "Select " (route) }; } },
            html! {
                a.id href={ "contracts/" (route) } { (contract.capability_id) span.quiet { "@" (contract.provider.connector_id) } }
                p.quiet { (text(headline(&contract.description))) }
            },
            badge(contract.operation.class),
            html! { @for risk in risks(entry) { (badge(risk)) } },
            badge(state(entry)),
        ])
    };
    let to = |page: usize| query.link("review", "page", &page.to_string());
    Ok(html! {
        form.card.flush.contracts method="post" action=(query.link("review", "", "")) {
            @if shown.iter().any(|it| is_selectable(it)) {
                div.actions {
                    label.check { input #select-all type="checkbox"; "Select this page" }
                    button.button.apart name="action" value="approve" { "Approve selected" }
                    button.button.danger name="action" value="reject" { "Reject selected" }
                }
            }
            (table(["", "Capability", "Class", "Risks", "State"], shown.iter().map(row).collect::<Result<Vec<_>>>()?))
            nav.actions aria-label="Pages" {
                span.quiet { ((page - 1) * PAGE + 1) "–" ((page - 1) * PAGE + shown.len()) " of " (entries.len()) }
                span.apart {}
                @if page > 1 { a.button rel="prev" href=(to(page - 1)) { "Previous" } }
                @if page < pages { a.button rel="next" href=(to(page + 1)) { "Next" } }
            }
        }
    })
}
