//! A mandate as a team writes it down.

use std::path::{Path, PathBuf};
use std::time::Duration;

use gcs_contract::{Allowance, Cost, Error, FlowAllowance, MandateTerms, Result};
use gcs_intermediary::files::read_text;
use serde::Deserialize;
use serde_json::Number;

use crate::toml::syntax_error;

/// A mandate's terms in TOML.
///
/// ```
/// use gcs_host::MandateFile;
///
/// let text = r#"
///     purpose = "Answer new issues"
///     lasts = "8h"
///
///     [[allow]]
///     capability = "github.issues.create_comment"
///     arguments = { owner = "acme", repo = ["notes", "site"], issue_number = { min = 1 } }
///     free = ["body"]
///     calls = 20
/// "#;
/// let terms = MandateFile::parse(text, ".".as_ref())?.terms(Some("ada"), 0);
///
/// assert_eq!(terms.expires_at_ms, Some(8 * 3_600_000));
/// assert!(terms.is_for_one_task());
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct MandateFile {
    terms: MandateTerms,
    is_for_everyone: bool,
    lasts: Option<Duration>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    purpose: String,
    user: Option<String>,
    #[serde(default)]
    everyone: bool,
    workspace: Option<String>,
    agent: Option<String>,
    session: Option<String>,
    lasts: Option<String>,
    destinations: Option<Vec<String>>,
    paths: Option<Vec<PathBuf>>,
    max_cost: Option<Cost>,
    min_reputation: Option<Number>,
    allow: Vec<Allowance>,
    flow: Option<Vec<FlowAllowance>>,
}

impl MandateFile {
    /// Reads the file at `path`. It blocks, and fails as [`parse`](Self::parse) does.
    pub fn load(path: &Path) -> Result<Self> {
        let base = path.parent().unwrap_or(Path::new(""));
        Self::parse(&read_text(path)?, base).map_err(|error| error.context(path.display()))
    }

    /// Reads `text`, whose relative `paths` start at `base`.
    ///
    /// Fails, and names the line or the term, if it is malformed or has an unknown key.
    pub fn parse(text: &str, base: &Path) -> Result<Self> {
        let written: Written = toml_edit::de::from_str(text)
            .map_err(|error| syntax_error(text, error.span(), error.message()))?;
        if written.everyone && written.user.is_some() {
            return Err(Error::invalid("give a user, or everyone, but not both"));
        }

        let mut terms = MandateTerms::new(written.purpose);
        terms.holder.user = written.user;
        terms.holder.workspace = written.workspace;
        terms.holder.agent = written.agent;
        terms.holder.session = written.session;
        terms.allowances = written.allow;
        terms.destinations = written.destinations;
        terms.flows = written.flow;
        terms.max_cost = written.max_cost;
        terms.min_reputation = written.min_reputation;
        if let Some(paths) = written.paths {
            terms.paths =
                Some(paths.iter().map(|path| absolute(path, base)).collect::<Result<_>>()?);
        }
        terms.check()?;

        let lasts = written.lasts.as_deref().map(parse_duration).transpose();
        let lasts = lasts.map_err(|error| error.context("lasts"))?;
        Ok(Self { terms, is_for_everyone: written.everyone, lasts })
    }

    /// The terms, if they begin at `now_ms`. Unless the file names a holder, `user` holds them.
    pub fn terms(&self, user: Option<&str>, now_ms: u64) -> MandateTerms {
        let mut terms = self.terms.clone();
        if terms.holder.user.is_none() && !self.is_for_everyone {
            terms.holder.user = user.map(Into::into);
        }

        let lasts_ms = self.lasts.map(|time| u64::try_from(time.as_millis()).unwrap_or(u64::MAX));
        terms.expires_at_ms = lasts_ms.map(|lasts_ms| now_ms.saturating_add(lasts_ms));
        terms
    }
}

/// Reads a length of time such as `30m`, `8h` or `7d`. Fails if it is none, or is not above zero.
pub fn parse_duration(text: &str) -> Result<Duration> {
    let span = text.parse::<jiff::Span>().ok();
    let signed =
        span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok());
    let time = signed.and_then(|signed| Duration::try_from(signed).ok());

    time.filter(|time| !time.is_zero())
        .ok_or_else(|| Error::invalid("write a time such as 30s, 15m, 8h or 7d"))
}

fn absolute(path: &Path, base: &Path) -> Result<String> {
    let joined = match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => base.join(path),
    };

    let absolute = std::path::absolute(joined).ok().filter(|_| !path.as_os_str().is_empty());
    absolute.and_then(|path| path.into_os_string().into_string().ok()).ok_or_else(|| {
        Error::invalid(format!("paths: {:?} cannot be used", path.display().to_string()))
    })
}
