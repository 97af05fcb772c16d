//! What a server probably needs of its sandbox, for a person to confirm.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use gcs_connectors::{McpSettings, SandboxSettings};
use gcs_contract::{Destination, RefusedAction, SandboxRefusal};
use url::Url;

use super::secrets::is_secret_name;

const SCRIPT_EXTENSIONS: [&str; 7] = ["cjs", "jar", "js", "mjs", "py", "sh", "ts"];
/// These keep a journal beside them.
const DATABASE_EXTENSIONS: [&str; 4] = ["db", "duckdb", "sqlite", "sqlite3"];
/// A variable with one of these in its name says where the program keeps its data.
const DATA_WORDS: [&str; 8] =
    ["CACHE", "DATA", "DB", "LOG", "MEMORY", "OUTPUT", "STORAGE", "VAULT"];
/// An option or a variable with one of these in its name is for the package manager.
const FETCH_WORDS: [&str; 4] = ["--from", "index", "proxy", "registry"];
/// Every program can read these already.
const SYSTEM_FOLDERS: [&str; 5] = ["/bin", "/etc", "/opt/google/chrome", "/snap", "/usr"];
const USUAL_PORTS: [(&str, u16); 9] = [
    ("amqp", 5672),
    ("bolt", 7687),
    ("mariadb", 3306),
    ("mongodb", 27017),
    ("mysql", 3306),
    ("postgres", 5432),
    ("postgresql", 5432),
    ("redis", 6379),
    ("rediss", 6379),
];

/// What the server of `settings` seems to need beyond what they allow: the folders and hosts that its
/// arguments and variables name, and the hosts among its `refusals`.
///
/// The program or its author chose these, so ask a person before you
/// [widen](SandboxSettings::widen) anything.
///
/// ```
/// use gcs_connectors::McpSettings;
///
/// let mut settings = McpSettings::command(["server", "--database", "postgres://db.example.com/shop"]);
/// let proposed = gcs_host::propose_sandbox(&settings, &[]);
/// assert_eq!(proposed.hosts, ["db.example.com:5432"]);
///
/// settings.sandbox.widen(&proposed);
/// assert_eq!(gcs_host::propose_sandbox(&settings, &[]), Default::default());
/// ```
pub fn propose_sandbox(settings: &McpSettings, refusals: &[SandboxRefusal]) -> SandboxSettings {
    let mut proposed = SandboxSettings::default();
    if settings.no_sandbox {
        return proposed;
    }

    propose_folders(settings, &mut proposed);
    if !settings.sandbox.network {
        propose_hosts(settings, refusals, &mut proposed);
    }
    proposed
}

fn propose_folders(settings: &McpSettings, proposed: &mut SandboxSettings) {
    let directory = settings.directory.as_deref().unwrap_or(Path::new("."));
    let mut readable = BTreeSet::new();
    let mut writable = BTreeSet::new();

    for word in settings.command.iter().skip(1) {
        let text = word.rsplit('=').next().unwrap_or(word);
        let Some(path) = path_in(text, directory) else { continue };

        if path.is_dir() {
            writable.insert(path);
        } else if has_extension(&path, &DATABASE_EXTENSIONS) {
            writable.extend(folder_of(&path));
        } else if path.is_file() && !has_extension(&path, &SCRIPT_EXTENSIONS) {
            readable.insert(path);
        }
    }

    for (name, value) in &settings.env {
        if ["HOME", "PATH"].contains(&name.as_str()) || !Path::new(value).is_absolute() {
            continue;
        }
        let Some(path) = path_in(value, directory) else { continue };

        let is_data = DATA_WORDS.iter().any(|word| name.contains(word)) && !is_secret_name(name);
        if is_data && path.is_dir() {
            writable.insert(path);
        } else if is_data {
            // The program will make or replace the file, so it needs the folder.
            writable.extend(folder_of(&path));
        } else if path.exists() {
            readable.insert(path);
        }
    }

    let given = &settings.sandbox;
    proposed.write = writable.into_iter().filter(|path| !is_within(path, &given.write)).collect();
    // A person who allowed only reading meant that.
    proposed.write.retain(|path| !is_within(path, &given.read));

    let system = SYSTEM_FOLDERS.map(PathBuf::from);
    let allowed = [&given.read[..], &given.write, &proposed.write, &system].concat();
    proposed.read = readable.into_iter().filter(|path| !is_within(path, &allowed)).collect();
}

fn propose_hosts(
    settings: &McpSettings,
    refusals: &[SandboxRefusal],
    proposed: &mut SandboxSettings,
) {
    let arguments = settings.command.windows(2).map(|pair| match pair[1].split_once('=') {
        Some((option, value)) if option.starts_with('-') => (option, value),
        _ => (pair[0].as_str(), pair[1].as_str()),
    });
    let variables = settings.env.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    let is_for_fetching =
        |name: &str| FETCH_WORDS.iter().any(|word| name.to_lowercase().contains(word));
    let values = arguments.chain(variables).filter(|(name, _)| !is_for_fetching(name));
    let named = values.filter_map(|(_, value)| host_in(value));

    let refused = refusals.iter().filter(|refusal| refusal.action == RefusedAction::Connect);
    let refused = refused.filter_map(|refusal| Destination::host(&refusal.subject).ok());

    let given = &settings.sandbox;
    let hosts = given.hosts.iter().chain(given.secret_hosts.values().flatten());
    let mut allowed: Vec<_> = hosts.filter_map(|host| Destination::host(host).ok()).collect();
    for host in named.chain(refused) {
        let Some((name, port)) = host.name_and_port() else { continue };
        if !allowed.iter().any(|other| other.admits_host(&name, port)) {
            proposed.hosts.push(host.as_host());
            allowed.push(host);
        }
    }

    // With one web host, there is no doubt whom a token is for.
    let is_web = |host: &Destination| host.host_and_port().is_none();
    if let ([only], [_]) = (&allowed[..], &proposed.hosts[..])
        && is_web(only)
    {
        for variable in settings.secret_env.keys().filter(|variable| is_sent_as_it_is(variable)) {
            proposed.secret_hosts.insert(variable.clone(), vec![only.as_host()]);
        }
    }
}

/// A password may be hashed, and a secret key signs, so a placeholder cannot stand for those.
fn is_sent_as_it_is(variable: &str) -> bool {
    let name = variable.to_uppercase();
    let is_token = ["TOKEN", "API_KEY", "APIKEY"].iter().any(|ending| name.ends_with(ending));
    is_token && !["REFRESH", "SECRET", "SESSION"].iter().any(|word| name.contains(word))
}

fn host_in(text: &str) -> Option<Destination> {
    let url = Url::parse(text).ok()?;
    let name = url.host_str()?;
    let scheme = url.scheme().split('+').next()?;

    let usual = USUAL_PORTS.iter().find(|(known, _)| *known == scheme).map(|(_, port)| *port);
    let address = format!("{name}:{}", url.port_or_known_default().or(usual)?);
    let host =
        if matches!(scheme, "http" | "https") { format!("{scheme}://{address}") } else { address };
    Destination::host(&host).ok()
}

/// The path that `text` would be for a program in `directory`, unless it is empty or a URL.
fn path_in(text: &str, directory: &Path) -> Option<PathBuf> {
    if text.is_empty() || text.contains("://") {
        return None;
    }
    Some(directory.join(text).components().collect())
}

fn folder_of(file: &Path) -> Option<PathBuf> {
    file.parent().filter(|folder| folder.is_dir()).map(Path::to_owned)
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|extension| extensions.iter().any(|known| extension == *known))
}

fn is_within(path: &Path, folders: &[PathBuf]) -> bool {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    folders.iter().any(|folder| real(path).starts_with(real(folder)))
}
