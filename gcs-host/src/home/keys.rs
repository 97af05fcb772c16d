//! A node's own key, and the keys of the nodes that it trusts.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use gcs_contract::{Ed25519Signer, Error, ErrorKind, PublicKey, Result, Signer};
use gcs_intermediary::files::{NOT_UTF_8, Readers, decode_text, replace_file};
use secrecy::zeroize::Zeroizing;
use secrecy::{ExposeSecret, ExposeSecretMut, SecretBox};

use super::private::{create_file, unusable};

pub(super) const KEY_FILE: &str = "node.key";
pub(super) const TRUSTED_FILE: &str = "trusted.keys";

/// The key in `node.key`, which is made if it is missing. Fails if the file is damaged.
pub(super) fn load_or_create(home: &Path) -> Result<Ed25519Signer> {
    let path = create_file(home, KEY_FILE, encode(&Ed25519Signer::generate()?).as_bytes())?;
    let digits = Zeroizing::new(std::fs::read(&path).map_err(|error| unusable(&path, &error))?);

    let mut seed = SecretBox::new(Box::new([0; 32]));
    if hex::decode_to_slice(digits.trim_ascii(), seed.expose_secret_mut()).is_err() {
        let message =
            format!("{} is not a key of 64 hex digits; restore it from a backup", path.display());
        return Err(Error::new(ErrorKind::Integrity, message));
    }
    Ok(Ed25519Signer::from_seed(&seed))
}

/// Puts a new key in place of `old`, and returns its public half.
pub(super) fn rotate(home: &Path, old: PublicKey) -> Result<PublicKey> {
    let new = Ed25519Signer::generate()?;

    // Both are trusted first, so that a crash at any point leaves every signature valid.
    trust(home, old)?;
    trust(home, new.public_key())?;

    let path = home.join(KEY_FILE);
    replace_file(&path, encode(&new).as_bytes(), Readers::Owner)
        .map_err(|error| unusable(&path, &error))?;
    Ok(new.public_key())
}

/// The keys in `trusted.keys`, where `#` starts a comment. Fails if one is malformed.
pub(super) fn trusted(home: &Path) -> Result<Vec<PublicKey>> {
    parse_keys(&read_trusted(home)?, home)
}

/// Adds `key` to `trusted.keys`, unless it is there.
pub(super) fn trust(home: &Path, key: PublicKey) -> Result<()> {
    let text = read_trusted(home)?;
    if parse_keys(&text, home)?.contains(&key) {
        return Ok(());
    }

    let path = create_file(home, TRUSTED_FILE, b"")?;
    append_line(&path, &text, &key.to_string()).map_err(|error| unusable(&path, &error))
}

/// Appending loses no key that another process adds at the same time.
fn append_line(path: &Path, text: &str, line: &str) -> io::Result<()> {
    // UTF-8 cannot be appended to UTF-16, so such a file is converted first.
    if std::str::from_utf8(&std::fs::read(path)?).is_err() {
        replace_file(path, text.as_bytes(), Readers::Owner)?;
    }

    let mut file = File::options().append(true).open(path)?;
    file.write_all(format!("\n{line}\n").as_bytes())?;
    file.sync_all()
}

fn read_trusted(home: &Path) -> Result<String> {
    let path = home.join(TRUSTED_FILE);
    let bytes = match std::fs::read(&path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        Err(error) => return Err(unusable(&path, &error)),
    };

    let text = decode_text(&bytes).ok_or_else(|| unusable(&path, &NOT_UTF_8))?;
    Ok(text.into_owned())
}

fn parse_keys(text: &str, home: &Path) -> Result<Vec<PublicKey>> {
    let words =
        text.lines().filter_map(|line| line.split('#').next()).flat_map(str::split_whitespace);

    let keys: Result<Vec<PublicKey>> = words.map(str::parse).collect();
    keys.map_err(|error| error.context(home.join(TRUSTED_FILE).display()))
}

fn encode(key: &Ed25519Signer) -> Zeroizing<String> {
    Zeroizing::new(hex::encode(key.seed().expose_secret()))
}
