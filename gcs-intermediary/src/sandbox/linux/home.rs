//! What a program finds in its private home of the user's own: enough to do its work as it would
//! outside, and no more.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use cap_std::fs::Dir;
use toml_edit::{DocumentMut, Item};

use super::git;
use super::profile::Profile;
use super::variables::set_default;
use crate::sandbox::Launch;

const FONTS: [&str; 2] = [".fonts", ".local/share/fonts"];
/// Where tools keep the browsers that they download. Their profiles lie there too, and stay hidden.
const BROWSER_CACHES: [&str; 2] = [".cache/ms-playwright", ".cache/puppeteer"];
const BROWSERS: [&str; 5] = ["chrome", "chromium", "ffmpeg", "firefox", "webkit"];

/// What cannot be put there is left out. The program owns the folder, and may have changed anything.
pub(super) fn furnish(
    home: &Path,
    launch: &Launch<'_>,
    profile: &mut Profile,
    command: &mut Command,
) {
    profile.own.push(home.to_owned());
    profile.home = Some(home.to_owned());
    if !launch.program.environment.contains_key("HOME") {
        command.env("HOME", home);
    }
    // The host's own is not the program's to write.
    if !launch.program.environment.contains_key("TMPDIR") {
        command.env_remove("TMPDIR");
    }

    let Ok(own) = Dir::open_ambient_dir(home, cap_std::ambient_authority()) else { return };
    let Some(users) = launch.host_environment.get("HOME").map(Path::new) else { return };
    let mut furniture = Furniture { own, users, profile };

    for folder in FONTS {
        furniture.link(Path::new(folder), &users.join(folder));
    }
    furniture.link_browsers();

    // A browser's own sandbox needs namespaces, which no program in this one can make.
    if launch.program.command.iter().any(|word| word.contains("playwright")) {
        set_default(command, "PLAYWRIGHT_MCP_SANDBOX", "false");
    }

    if furniture.profile.changes_a_project() {
        // There is no terminal, so an editor would wait for ever.
        set_default(command, "EDITOR", "false");

        let _ = furniture.write(Path::new(".config/git/ignore"), &git::ignored(launch));
        for (name, text) in git::identity_files(launch) {
            let _ = furniture.write(&Path::new(".config/git").join(name), &text);
        }
        for name in git::IDENTITY_VARIABLES {
            if let Some(value) = launch.user_variable(name) {
                set_default(command, name, value);
            }
        }
    }

    // Python finds what `pip install --user` put there through the home.
    let local = users.join(".local");
    if furniture.profile.needed.contains(&local.join("lib")) {
        set_default(command, "PYTHONUSERBASE", local);
    }
    furniture.add_rust(launch, command);
}

struct Furniture<'a> {
    own: Dir,
    /// The user's real home.
    users: &'a Path,
    profile: &'a mut Profile,
}

impl Furniture<'_> {
    /// Lets the program read `target`, and find it as `name` in its home.
    fn link(&mut self, name: &Path, target: &Path) {
        if !target.is_dir() {
            return;
        }
        self.profile.needed.push(target.to_owned());

        let _ = self.own.create_dir_all(name.parent().unwrap_or(name));
        let _ = self.own.symlink_contents(target, name);
    }

    fn link_browsers(&mut self) {
        for cache in BROWSER_CACHES {
            for entry in self.users.join(cache).read_dir().into_iter().flatten().flatten() {
                let name = entry.file_name();
                if BROWSERS
                    .iter()
                    .any(|browser| name.as_encoded_bytes().starts_with(browser.as_bytes()))
                {
                    self.link(&Path::new(cache).join(name), &entry.path());
                }
            }
        }
    }

    /// Another run of the program may be reading the file.
    fn write(&self, name: &Path, text: &str) -> io::Result<()> {
        self.own.create_dir_all(name.parent().unwrap_or(name))?;

        let unique = getrandom::u64().map_err(io::Error::other)?;
        let draft = name.with_added_extension(format!("{unique:x}"));
        self.own.write(&draft, text)?;
        self.own.rename(&draft, &self.own, name)
    }

    /// What rustup's programs need: its toolchains, and the crates that the user has fetched.
    fn add_rust(&mut self, launch: &Launch<'_>, command: &mut Command) {
        let folder = |variable, usual| {
            launch.user_variable(variable).map_or_else(|| self.users.join(usual), PathBuf::from)
        };
        let cargo = folder("CARGO_HOME", ".cargo");
        let rustup = folder("RUSTUP_HOME", ".rustup");
        let is_cargo = launch.executable.ends_with("cargo");
        if !is_cargo && !self.profile.needed.contains(&cargo.join("bin")) {
            return;
        }

        if rustup.is_dir() {
            set_default(command, "RUSTUP_HOME", &rustup);
            self.profile.needed.push(rustup);
        }
        if let Some(settings) = cargo_sources(&cargo) {
            let _ = self.write(Path::new(".cargo/config.toml"), &settings);
        }

        // A cargo that can fetch needs a store that it can write.
        let is_online = self.profile.has_network || self.profile.needs_proxy;
        for store in ["git", "registry"] {
            let name = Path::new(".cargo").join(store);
            if is_online {
                let _ = self.own.remove_file(name);
            } else {
                self.link(&name, &cargo.join(store));
            }
        }
    }
}

/// Where the user's cargo gets its crates, by which it names the folders that hold them. The rest of
/// its settings may hold tokens.
fn cargo_sources(cargo: &Path) -> Option<String> {
    let settings: DocumentMut =
        std::fs::read_to_string(cargo.join("config.toml")).ok()?.parse().ok()?;

    let mut kept = DocumentMut::new();
    for (table, fields) in
        [("source", &["registry", "replace-with"][..]), ("registries", &["index"])]
    {
        let entries = settings.get(table).and_then(Item::as_table_like);
        for (name, entry) in entries.into_iter().flat_map(|entries| entries.iter()) {
            for field in fields {
                let value = entry.get(field).and_then(Item::as_str);
                if let Some(value) = value.filter(|value| !value.contains('@')) {
                    kept[table][name][field] = toml_edit::value(value);
                }
            }
        }
    }
    Some(kept.to_string())
}
