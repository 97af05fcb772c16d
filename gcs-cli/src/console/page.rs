//! The frame around every page.

use axum::response::{Html, IntoResponse, Response};
use gcs_capability::TenantId;
use maud::{DOCTYPE, Markup, html};

use super::fields::Fields;
use super::state::ConsoleState;
use super::widgets::text;

const SECTIONS: [(&str, &str); 5] = [
    ("calls", "Calls"),
    ("mandates", "Mandates"),
    ("review", "Review"),
    ("catalog", "Catalog"),
    ("audit", "Audit"),
];

impl ConsoleState {
    /// Links in `content` are relative to the secret path.
    pub(super) fn page(
        &self,
        section: &str,
        title: &str,
        query: &Fields,
        content: Markup,
    ) -> Response {
        let notice =
            query.get("notice").parse().ok().and_then(|it| self.notices.lock().remove(&it));
        let tenant = self.host.admin().tenant();

        let body = html! {
            button.skip #skip type="button" { "Skip to the content" }
            header.bar {
                a.brand href="calls" { img src="/icon.svg" alt="" width="22" height="22"; "gcs" span { " console" } }
                nav aria-label="Sections" {
                    @for (link, name) in SECTIONS {
                        a href=(link) aria-current=[(link == section).then_some("page")] {
                            (name)
                            @if link == "calls" { span.count #waiting-count hidden {} }
                        }
                    }
                }
                span.who { (text(self.host.user())) @if *tenant != TenantId::default() { " · " (tenant) } }
            }
            main #main tabindex="-1" {
                p.notice.bad #offline role="alert" hidden { "The console does not answer. Has it been stopped?" }
                @if let Some(notice) = notice { p.notice role="status" { (text(notice)) } }
                (content)
            }
        };
        document(title, Some(&self.access.path), body).into_response()
    }
}

/// A page that tells nothing of the secret path.
pub(super) fn bare(title: &str, content: Markup) -> Html<String> {
    let body = html! {
        main.alone { img src="/icon.svg" alt="" width="44" height="44"; h1 { (title) } (content) }
    };
    document(title, None, body)
}

fn document(title: &str, path: Option<&str>, body: Markup) -> Html<String> {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · gcs" }
                @if let Some(path) = path { base href={ (path) "/" }; }
                link rel="icon" href="/icon.svg";
                link rel="stylesheet" href="/console.css";
                script src="/console.js" defer {}
            }
            body { (body) }
        }
    };
    Html(document.into_string())
}
