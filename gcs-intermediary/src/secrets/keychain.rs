//! The operating system's keychain. These functions block.

use std::io;

use secrecy::zeroize::Zeroizing;

#[cfg(feature = "keychain")]
fn entry(account: &str) -> io::Result<keyring_core::Entry> {
    #[cfg(target_os = "macos")]
    use apple_native_keyring_store::keychain::Store;
    use keyring_core::api::CredentialStoreApi;
    #[cfg(windows)]
    use windows_native_keyring_store::Store;
    #[cfg(all(unix, not(target_os = "macos")))]
    use zbus_secret_service_keyring_store::Store;

    let store = Store::new()
        .map_err(|_| io::Error::new(io::ErrorKind::Unsupported, "no keychain is running"))?;
    store.build("gcs", account, None).map_err(failed)
}

/// Some errors hold the secret, so none is passed on as it is.
#[cfg(feature = "keychain")]
fn failed(error: keyring_core::Error) -> io::Error {
    io::Error::other(match error {
        keyring_core::Error::NoEntry => "there is no such entry",
        keyring_core::Error::TooLong(..) => "it is too long for this keychain",
        _ => "the keychain is locked, or refuses",
    })
}

#[cfg(feature = "keychain")]
pub(super) fn read(account: &str) -> io::Result<Zeroizing<String>> {
    entry(account)?.get_password().map(Zeroizing::new).map_err(failed)
}

#[cfg(feature = "keychain")]
pub(super) fn write(account: &str, secret: Option<&str>) -> io::Result<()> {
    let entry = entry(account)?;
    match secret.map_or_else(|| entry.delete_credential(), |it| entry.set_password(it)) {
        Err(keyring_core::Error::NoEntry) if secret.is_none() => Ok(()),
        done => done.map_err(failed),
    }
}

#[cfg(not(feature = "keychain"))]
pub(super) fn read(_: &str) -> io::Result<Zeroizing<String>> {
    Err(io::Error::other("this build has no keychain"))
}

#[cfg(not(feature = "keychain"))]
pub(super) fn write(account: &str, _: Option<&str>) -> io::Result<()> {
    read(account).map(drop)
}
