//! A program that a connector may start.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::id::Name;

/// This machine's command for a program that contracts name. An approval covers all of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Program {
    /// The executable and its arguments. No shell reads them.
    pub command: Vec<String>,
    /// The folder in which it starts.
    pub directory: Option<PathBuf>,
    /// The variables that it gets besides the baseline.
    pub environment: BTreeMap<String, String>,
    /// The variables that hold secrets, each with the name of its credential.
    pub credentials: BTreeMap<String, Name>,
    /// Whether it runs in the sandbox. If not, it can do whatever the host's user can.
    pub sandboxed: bool,
}

impl Program {
    /// `command`, sandboxed and with nothing else.
    pub fn new(command: Vec<String>) -> Self {
        Self {
            command,
            directory: None,
            environment: BTreeMap::new(),
            credentials: BTreeMap::new(),
            sandboxed: true,
        }
    }
}
