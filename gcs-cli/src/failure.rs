//! How a command ends when it cannot do what was asked.

use std::process::ExitCode;

use gcs_capability::{ConnectorId, Error, ErrorKind};
use serde_json::json;

use crate::advice;
use crate::terminal::Ui;

/// An exit code, or why there is none.
pub(crate) type Outcome<T = ExitCode> = Result<T, Failure>;

pub(crate) struct Failure {
    error: Error,
    code: u8,
    /// What to try if the error itself does not show that.
    advice: Option<&'static str>,
    /// The connector that failed, if it is one that was added.
    connector: Option<ConnectorId>,
}

impl Failure {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Error::new(kind, message).into()
    }

    /// The command line itself is wrong.
    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self { error: Error::invalid(message), code: 2, advice: None, connector: None }
    }

    pub(crate) fn io(doing: impl std::fmt::Display, error: &std::io::Error) -> Self {
        let kind = if error.kind() == std::io::ErrorKind::NotFound {
            ErrorKind::NotFound
        } else {
            ErrorKind::Internal
        };
        Self::new(kind, format!("{doing}: {error}"))
    }

    /// Says what to try, unless the error itself shows that.
    pub(crate) fn or_advise(mut self, advice: &'static str) -> Self {
        self.advice = Some(advice);
        self
    }

    pub(crate) fn about(mut self, connector: &ConnectorId) -> Self {
        self.connector = Some(connector.clone());
        self
    }

    pub(crate) fn report(self, ui: &Ui) -> ExitCode {
        ui.error(self.error.message());
        if self.error.kind() == ErrorKind::StoreDamaged {
            ui.note(&format!("To go on, {}.", advice::RESTORE));
        }
        if let Some(advice) =
            advice::on(&self.error, self.connector.as_ref()).or(self.advice.map(Into::into))
        {
            ui.note(&advice);
        }

        if ui.json {
            ui.print_json(&json!({ "status": "failed", "error": self.error }));
        }
        ExitCode::from(self.code)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, code: 1, advice: None, connector: None }
    }
}
