//! Many contracts at once: finding them, and deciding on them in bulk.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use gcs_capability::host::reach_of;
use gcs_capability::host::{Attention, ReviewGroups, Verdict};
use gcs_capability::policy::RiskFlag;
use gcs_capability::{
    CatalogEntry, ConnectorId, Error, OperationClass, Pattern, Result, RouteId, Shown,
};
use maud::{Markup, html};

use super::fields::Fields;
use super::groups;
use super::pager::{PAGE, Pager};
use super::visit::Visit;
use super::web::Answered;
use super::widgets::{badge, choice, empty, facts, heading, hidden, no_connectors, table, text};
use crate::format::contract::{state, tally};
use crate::format::{count, headline};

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

pub(super) async fn list(console: Visit, query: Fields) -> Answered {
    let listing = console.admin().list(&Pattern::all()).await?;
    let connectors: Vec<_> =
        console.admin().connectors().list().await?.into_iter().map(|it| it.connector_id).collect();
    let grouped = grouped(&listing.entries, &query)?;
    let opened = grouped.named(query.get("group")).ok();
    let entries = shown_on_page(&listing.entries, &query)?;
    let mut waiting = BTreeMap::<_, Vec<_>>::new();
    for entry in entries.iter().filter(|it| it.needs_review) {
        waiting.entry(&entry.contract.provider.connector_id).or_default().push(*entry);
    }
    let is_filtered = query.link("", "", "").contains('?');
    let content = html! {
        (heading("Review", "Nothing runs until you approve its contract. In a list, the riskiest come first."))
        @for damaged in &listing.damaged {
            p.notice.bad { (text(&damaged.source)) " is damaged and does not run: " (text(&damaged.reason)) }
        }
        @if connectors.is_empty() { (no_connectors()) } @else {
            form.filters role="search" action="review" {
                label.grow { span { "Search" } input type="search" name="q" value=(query.get("q")) placeholder="Words, or a pattern such as github.issues.*"; }
                (choice("Connector", "connector", query.get("connector"), "any", &connectors))
                (choice("Class", "class", query.get("class"), "any", &CLASSES))
                (choice("Risk", "risk", query.get("risk"), "any", &RISKS))
                (choice("State", "state", query.get("state"), "to review", &STATES))
                button.button { "Filter" }
            }
            div.grid { @for (connector, entries) in &waiting { (summary(connector, entries, &query)?) } }
            @if let Some(group) = opened { (groups::opened(group, &query)) }
            @else if grouped.are_many() && !entries.is_empty() { (groups::tables(&grouped, &query)) }
            @if !entries.is_empty() { (rows(&entries, &query)?) }
            @else if is_filtered { (empty("No contract matches", html! { a href=(query.link("review", "state", "all")) { "Look in every state" } ", or " a href="review" { "clear the filters" } "." })) }
            @else { (empty("Nothing waits for review", html! {
                "New and changed contracts appear here once a server has noticed them, or you " a href="catalog" { "check for drift" } ". "
                a href="review?state=all" { "See all contracts" } "."
            })) }
        }
    };
    Ok(console.page("review", "Review", content))
}

pub(super) async fn decide(console: Visit, query: Fields, form: String) -> Answered {
    let form = Fields::parse(&form);
    let (verdict, verb) = match form.get("action") {
        "reads" | "group" | "approve" => (Verdict::Approve, "Approved"),
        "reject" => (Verdict::Reject, "Rejected"),
        _ => return Err(Error::invalid("the form has no decision").into()),
    };

    let shown = if form.get("action") == "reads" {
        // The form carries one hash for all the reads, which may be hundreds.
        let all = console.admin().list(&Pattern::all()).await?.entries;
        let mut reads = shown_on_page(&all, &query)?;
        reads.retain(|entry| {
            is_plain_read(entry) && entry.contract.provider.connector_id == form.get("connector")
        });

        Shown::contracts(reads.iter().copied())?
            .check(form.get("shown").parse().ok(), "a contract")?;
        reads.into_iter().map(Shown::contract).collect::<Result<Vec<_>>>()?
    } else if form.get("action") == "group" {
        let all = console.admin().list(&Pattern::all()).await?.entries;
        let grouped = grouped(&all, &query)?;

        let group = grouped.as_shown(form.get("group"), form.get("hash"))?;
        group.entries.iter().map(Shown::contract).collect::<Result<Vec<_>>>()?
    } else {
        form.all("chosen").map(str::parse).collect::<Result<Vec<_>>>()?
    };

    let chosen = console.forms().decide_together(&shown, verdict).await?;
    let classes = tally(chosen.iter().map(|it| &*it.contract));
    Ok(console
        .done(
            &query.link("review", "", ""),
            format!("{verb} {}: {classes}.", count(chosen.len(), "contract")),
        )
        .await)
}

/// The groups of the contracts that pass the filters.
fn grouped(entries: &[CatalogEntry], query: &Fields) -> Result<ReviewGroups> {
    let wanted = routes(matching(entries, query));
    ReviewGroups::among(entries, |entry| wanted.contains(&entry.contract.route()))
}

/// The contracts that pass the filters, and are in the group that the query names, if it names one.
fn shown_on_page<'a>(entries: &'a [CatalogEntry], query: &Fields) -> Result<Vec<&'a CatalogEntry>> {
    let mut found = matching(entries, query);
    if query.get("group").is_empty() {
        return Ok(found);
    }

    // A group that has been approved meanwhile has no members left.
    let grouped = grouped(entries, query)?;
    let group = grouped.named(query.get("group")).ok();
    let members = routes(group.into_iter().flat_map(|group| &group.entries));

    found.retain(|entry| members.contains(&entry.contract.route()));
    Ok(found)
}

fn routes<'a>(entries: impl IntoIterator<Item = &'a CatalogEntry>) -> BTreeSet<RouteId> {
    entries.into_iter().map(|entry| entry.contract.route()).collect()
}

fn matching<'a>(entries: &'a [CatalogEntry], query: &Fields) -> Vec<&'a CatalogEntry> {
    let words = query.get("q").to_lowercase();
    let pattern = words.parse::<Pattern>().ok().filter(|_| words.contains(['*', '?']));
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
        let is_named = match &pattern {
            Some(pattern) => {
                pattern.matches(&contract.capability_id, &contract.provider.connector_id)
            }
            None => words.split_whitespace().all(|word| about.contains(word)),
        };
        is_in_state
            && is("connector", contract.provider.connector_id.as_str())
            && is("class", contract.operation.class.as_str())
            && (is("risk", "") || risks(entry).any(|risk| is("risk", risk)))
            && is_named
    };
    let mut found: Vec<_> = entries.iter().filter(matches).collect();
    found.sort_by_cached_key(|it| {
        Reverse((needs_a_look(it), it.contract.operation.class, risks(it).count()))
    });
    found
}

/// Those of [`RISKS`] that apply.
fn risks(entry: &CatalogEntry) -> impl Iterator<Item = &'static str> {
    let Attention { is_flagged, is_changed, .. } = Attention::of(entry);
    let own = [is_flagged.then_some("flagged"), is_changed.then_some("changed")];
    let flags = RiskFlag::of(&entry.contract).into_iter().map(RiskFlag::as_str);
    own.into_iter().flatten().chain(flags.filter(|it| RISKS.contains(it)))
}

/// A finding or a change shows only on a contract's own page, so it is never approved in bulk.
fn needs_a_look(entry: &CatalogEntry) -> bool {
    Attention::of(entry).is_needed()
}

fn is_selectable(entry: &CatalogEntry) -> bool {
    entry.needs_review && !needs_a_look(entry)
}

fn is_plain_read(entry: &CatalogEntry) -> bool {
    is_selectable(entry) && entry.contract.is_read()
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
            (facts(reach_of(entries).iter().map(|(label, line)| (*label, text(line)))))
            form.actions method="post" action=(query.link("review", "", "")) {
                (hidden("connector", connector)) (hidden("shown", Shown::contracts(reads.iter().copied())?))
                @if !reads.is_empty() { button.button.primary name="action" value="reads" { "Approve " (count(reads.len(), "read")) } }
                @if singly > 0 { span.quiet title="Flagged and changed contracts are never approved in bulk" { (singly) " to open singly" } }
            }
        }
    })
}

fn rows(entries: &[&CatalogEntry], query: &Fields) -> Result<Markup> {
    let pager = Pager::new(query).within(entries.len());
    let shown = &entries[pager.skipped()..entries.len().min(pager.skipped() + PAGE)];
    let row = |entry: &&CatalogEntry| {
        let (contract, route) = (&entry.contract, entry.contract.route());
        Ok([
            html! { @if is_selectable(entry) { input type="checkbox" name="chosen" value=(Shown::contract(entry)?) aria-label={ "Select " (route) }; } },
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
            (pager.count_and_links(entries.len(), to))
        }
    })
}
