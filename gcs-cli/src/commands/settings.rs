//! From the options of `add` to a connector's configuration.

use std::path::{Path, absolute};

use gcs_capability::{
    ConnectorConfig, ConnectorId, CredentialReference, FilesSettings, McpSettings, OpenApiSettings,
    SecretLocation, is_url,
};

use crate::arguments::{Add, Api, Mcp, Remote};
use crate::failure::{Failure, Outcome};
use crate::terminal::Ui;

pub(super) fn configuration(ui: &Ui, add: Add) -> Outcome<(ConnectorId, ConnectorConfig)> {
    Ok(match add {
        Add::Mcp(mcp) => (mcp.name.clone(), ConnectorConfig::new("mcp", &mcp_settings(ui, mcp)?)?),
        Add::Openapi { name, source, api } => {
            (name, ConnectorConfig::new("openapi", &api_settings(ui, &source, api)?)?)
        }
        Add::Files { name, path, show_hidden, provider } => {
            let mut settings = FilesSettings::new(absolute_text(&path)?);
            (settings.show_hidden, settings.provider) = (show_hidden, provider);
            (name, ConnectorConfig::new("files", &settings)?)
        }
    })
}

/// Copies the options that all remote kinds share into the fields of the same names.
macro_rules! set_remote {
    ($settings:ident, $ui:expr, $remote:expr) => {
        let remote: Remote = $remote;
        let variable = remote.bearer_env.map(|name| secret_variable($ui, "--bearer-env", name));
        $settings.credential = variable.transpose()?.map(CredentialReference::bearer_env);
        $settings.provider = remote.provider;
        $settings.include = remote.include;
        $settings.trust = remote.trust;
        $settings.allow_plain_http = remote.allow_plain_http;
        $settings.allow_private_network = remote.allow_private_network;
    };
}

pub(super) fn api_settings(ui: &Ui, source: &str, api: Api) -> Outcome<OpenApiSettings> {
    let source = if is_url(source) { source.to_owned() } else { absolute_text(Path::new(source))? };
    let mut settings = OpenApiSettings::new(source);
    settings.base_url = api.base_url;
    set_remote!(settings, ui, api.remote);
    Ok(settings)
}

fn mcp_settings(ui: &Ui, mcp: Mcp) -> Outcome<McpSettings> {
    let mut settings = McpSettings::command(mcp.command);
    match mcp.url {
        Some(url) if !is_url(&url) => {
            return Err(Failure::usage("that is no URL; a command goes after --"));
        }
        Some(url) => settings.url = Some(url),
        // The command's relative paths mean what they meant when it was typed.
        None => settings.directory = Some(absolute_text(Path::new("."))?.into()),
    }
    for pair in mcp.env {
        let (name, value) = pair.split_once('=').ok_or_else(|| {
            Failure::usage("--env takes NAME=VALUE; for a secret, use --secret-env NAME")
        })?;
        let words = ["TOKEN", "SECRET", "PASSWORD", "KEY"];
        if name
            .to_ascii_uppercase()
            .rsplit('_')
            .next()
            .is_some_and(|last| words.iter().any(|word| last.ends_with(word)))
        {
            return Err(Failure::usage(format!(
                "{name} looks like a secret, which --env would store; use --secret-env {name}"
            )));
        }
        settings.env.insert(name.into(), value.into());
    }
    for given in mcp.secret_env {
        let (name, from) = given.split_once('=').unwrap_or((&given, &given));
        settings.secret_env.insert(
            name.into(),
            SecretLocation::Env(secret_variable(ui, "--secret-env", from.into())?),
        );
    }
    (settings.no_sandbox, settings.shared, settings.keep_names) =
        (mcp.no_sandbox, mcp.shared, mcp.keep_names);
    set_remote!(settings, ui, mcp.remote);
    Ok(settings)
}

fn absolute_text(path: &Path) -> Outcome<String> {
    let absolute = absolute(path).map_err(|error| Failure::io(path.display(), &error))?;
    absolute
        .into_os_string()
        .into_string()
        .map_err(|_| Failure::usage(format!("{} is not Unicode", path.display())))
}

/// `--bearer-env $TOKEN` is an easy slip, and would store the secret as if it were a name.
fn secret_variable(ui: &Ui, option: &str, variable: String) -> Outcome<String> {
    let is_set = std::env::var_os(&variable).is_some();
    let is_name = !variable.is_empty()
        && variable.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let is_value = std::env::vars_os().any(|(_, value)| value == variable.as_str());
    let is_upper_case = !variable.bytes().any(|byte| byte.is_ascii_lowercase());
    if !is_name || (!is_set && (is_value || !is_upper_case)) {
        return Err(Failure::usage(format!(
            "{option} takes the name of an environment variable, not its value"
        )));
    }
    if !is_set {
        ui.warn(&format!("the variable named by {option} is not set now; calls will need it"));
    }
    Ok(variable)
}
