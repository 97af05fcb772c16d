//! The frame around every page.

use axum::Extension;
use axum::response::{Html, IntoResponse, Response};
use gcs_capability::TenantId;
use maud::{DOCTYPE, Markup, html};

use super::visit::Visit;
use super::widgets::text;

impl Visit {
    /// Links in `content` are relative to the console's path.
    pub(super) fn page(&self, section: &str, title: &str, content: Markup) -> Response {
        let tenant = self.admin().tenant();
        let is_member = self.identity().is_some();

        let body = html! {
            button.skip #skip type="button" { "Skip to the content" }
            header.bar {
                a.brand href="calls" { img src={ (self.assets) "/icon.svg" } alt="" width="22" height="22"; "gcs" span { " console" } }
                nav aria-label="Sections" {
                    @for (link, name) in self.sections() {
                        a href=(link) aria-current=[(link == section).then_some("page")] {
                            (name)
                            @if link == "calls" { span.count #waiting-count hidden {} }
                        }
                    }
                }
                span.who { (text(self.user())) @if *tenant != TenantId::default() { " · " (tenant) } }
                @if is_member { form method="post" action="sign-out" { button.plain { "Sign out" } } }
            }
            main #main tabindex="-1" {
                p.notice.bad #offline role="alert" hidden {
                    "The console does not answer."
                    @if !is_member { " If it was started again, open the new link that it printed." }
                }
                p.notice.bad #ended role="alert" hidden {
                    @if is_member { "Your sign-in has ended. Load this page again." }
                    @else { "The console was restarted. Open the new link that it printed." }
                }
                @if let Some(notice) = &self.notice { p.notice #done role="status" { (text(notice)) } }
                (content)
            }
        };
        document(title, &self.assets, Some(&self.base), body).into_response()
    }

    /// What the pages about the log are called. A user's have only their own records.
    pub(super) fn name_of_log(&self) -> &'static str {
        if self.is_admin() { "Audit" } else { "History" }
    }

    fn sections(&self) -> Vec<(&'static str, &'static str)> {
        let mut sections = vec![("calls", "Calls"), ("mandates", "Mandates")];
        if self.identity().is_some() {
            sections.push(("accounts", "Accounts"));
        }
        if self.is_admin() {
            sections.extend([("review", "Review"), ("catalog", "Catalog")]);
        }
        sections.push(("audit", self.name_of_log()));
        sections
    }
}

/// A page that tells nothing of the secret path. Only a gate knows where its style sheet is, and so
/// [draws](Self::draw) it.
#[derive(Clone)]
pub(super) struct Bare {
    title: String,
    content: Markup,
    has_ways_back: bool,
}

impl Bare {
    pub(super) fn new(title: &str, content: Markup) -> Self {
        Self { title: title.into(), content, has_ways_back: false }
    }

    pub(super) fn with_ways_back(title: &str, content: Markup) -> Self {
        Self { has_ways_back: true, ..Self::new(title, content) }
    }

    /// A page with one link, which the script follows at once.
    pub(super) fn leading_on(title: &str, address: &str, label: &str) -> Self {
        Self::new(title, html! { p { a.button.primary #enter href=(address) { (label) } } })
    }

    /// `response`, with its body if it stands for such a page.
    pub(super) fn draw(mut response: Response, root: &str) -> Response {
        let Some(Self { title, content, has_ways_back }) = response.extensions_mut().remove()
        else {
            return response;
        };

        let body = html! { main.alone {
            img src={ (root) "/icon.svg" } alt="" width="44" height="44";
            h1 { (title) }
            (content)
            @if has_ways_back { p { button.button #back type="button" { "Go back" } " " a.button href={ (root) "/" } { "Waiting calls" } } }
        } };
        (response.into_parts().0, document(&title, root, None, body)).into_response()
    }
}

impl IntoResponse for Bare {
    fn into_response(self) -> Response {
        Extension(self).into_response()
    }
}

fn document(title: &str, root: &str, base: Option<&str>, body: Markup) -> Html<String> {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · gcs" }
                @if let Some(base) = base { base href={ (base) "/" }; }
                link rel="icon" href={ (root) "/icon.svg" };
                link rel="stylesheet" href={ (root) "/console.css" };
                script src={ (root) "/console.js" } defer {}
            }
            body { (body) }
        }
    };
    Html(document.into_string())
}
