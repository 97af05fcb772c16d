//! Which server an operation's requests go to.

use gcs_contract::Destination;
use serde_json::Value;
use url::Url;

use super::settings::OpenApiSettings;

/// The first usable server of the first of `owners` that names any, innermost owner first.
///
/// A configured base URL comes before them all.
pub(super) fn choose(owners: &[&Value], settings: &OpenApiSettings) -> Option<Destination> {
    if let Some(url) = &settings.base_url {
        return Some(settings.widen(Destination::parse(url).ok()?));
    }
    let mut urls: Vec<_> = listed(owners).collect();
    if first_list(owners).is_none() {
        urls.push("/".into());
    }
    let mut usable: Vec<_> = urls.iter().filter_map(|url| resolve(url, settings)).collect();
    // Many documents list one server twice, the unencrypted form first.
    let secure = usable.first().map(|first| first.as_str().replacen("http:", "https:", 1));
    let at =
        usable.iter().position(|server| Some(server.as_str()) == secure.as_deref()).unwrap_or(0);
    (!usable.is_empty()).then(|| settings.widen(usable.swap_remove(at)))
}

/// The URLs that the first of `owners` with any servers names.
pub(super) fn listed<'a>(owners: &[&'a Value]) -> impl Iterator<Item = String> + use<'a> {
    first_list(owners).into_iter().flatten().filter_map(fill)
}

fn first_list<'a>(owners: &[&'a Value]) -> Option<&'a Vec<Value>> {
    owners
        .iter()
        .find_map(|owner| owner["servers"].as_array().filter(|servers| !servers.is_empty()))
}

/// The URL with each variable's default, or `None` if one has no default.
fn fill(server: &Value) -> Option<String> {
    let mut url = server["url"].as_str()?.trim().to_owned();
    for (name, variable) in server["variables"].as_object().into_iter().flatten() {
        let value = match &variable["default"] {
            Value::String(text) => text.clone(),
            Value::Number(number) => number.to_string(),
            _ => continue,
        };
        url = url.replace(&format!("{{{name}}}"), &value);
    }
    (!url.contains('{')).then_some(url)
}

fn resolve(url: &str, settings: &OpenApiSettings) -> Option<Destination> {
    if crate::shared::settings::is_url(&settings.source) {
        let mut joined = Url::parse(&settings.source).ok()?.join(url).ok()?;
        joined.set_query(None);
        return Destination::parse(joined.as_str()).ok();
    }
    Destination::parse(
        &url.strip_prefix("//").map_or_else(|| url.to_owned(), |rest| format!("https://{rest}")),
    )
    .ok()
}
