//! Users' secrets in the store, encrypted with a key that only the nodes have.

use std::sync::Arc;

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use aws_lc_rs::hkdf::{HKDF_SHA256, Salt};
use gcs_contract::{Error, ErrorKind, Result, SecretLocation};
use gcs_intermediary::{Batch, Expect, SecretRequest, SecretSource, Store, SystemSecrets};
use secrecy::zeroize::Zeroizing;
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::OnceCell;

/// A key is not stretched, so a password would not do.
const MIN_KEY_CHARS: usize = 32;

pub(super) struct Vault {
    store: Arc<dyn Store>,
    location: SecretLocation,
    key: OnceCell<RandomizedNonceKey>,
}

impl Vault {
    pub(super) fn new(store: Arc<dyn Store>, location: SecretLocation) -> Self {
        Self { store, location, key: OnceCell::new() }
    }

    pub(super) async fn read(&self, name: &str) -> Result<SecretString> {
        let Some(record) = self.store.get(&key_of(name)).await? else {
            return Err(Error::new(
                ErrorKind::Credential,
                format!("the store has no secret {name}"),
            ));
        };
        self.decrypt(name, record.value).await
    }

    /// Keeps `secret` under `name`, or without one forgets what is there.
    pub(super) async fn write(&self, name: &str, secret: Option<&SecretString>) -> Result<()> {
        let mut batch = Batch::synced();
        match secret {
            Some(secret) => batch.put(key_of(name), Expect::Any, self.encrypt(name, secret).await?),
            None => batch.delete(key_of(name), Expect::Any),
        }
        self.store.commit(batch).await.map(drop)
    }

    /// The nonce, and then the ciphertext. It decrypts only under the same `name`, so the store cannot
    /// give one user's secret to another.
    pub(super) async fn encrypt(&self, name: &str, secret: &SecretString) -> Result<Vec<u8>> {
        let key = self.key().await?;
        let mut bytes = secret.expose_secret().as_bytes().to_vec();

        let sealing = key.seal_in_place_append_tag(Aad::from(name), &mut bytes);
        let nonce = sealing
            .map_err(|_| Error::new(ErrorKind::Internal, "a secret could not be encrypted"))?;
        Ok([&nonce.as_ref()[..], &bytes].concat())
    }

    pub(super) async fn decrypt(&self, name: &str, stored: Vec<u8>) -> Result<SecretString> {
        let key = self.key().await?;
        let mut stored = Zeroizing::new(stored);

        let opened = stored.split_first_chunk_mut::<NONCE_LEN>().and_then(|(nonce, bytes)| {
            let plain = key
                .open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(name), bytes)
                .ok()?;
            str::from_utf8(plain).ok().map(SecretString::from)
        });
        opened.ok_or_else(|| {
            Error::new(
                ErrorKind::Credential,
                "a stored secret does not decrypt; every node needs the same team.key",
            )
        })
    }

    pub(super) async fn key(&self) -> Result<&RandomizedNonceKey> {
        self.key
            .get_or_try_init(|| load_key(&self.location))
            .await
            .map_err(|error| error.context("team.key"))
    }
}

async fn load_key(location: &SecretLocation) -> Result<RandomizedNonceKey> {
    let text = SystemSecrets.resolve(&SecretRequest::new(location)).await?;
    if text.expose_secret().len() < MIN_KEY_CHARS {
        let message = format!("{location} must hold at least {MIN_KEY_CHARS} random characters");
        return Err(Error::new(ErrorKind::Credential, message));
    }

    let mut bytes = Zeroizing::new([0; 32]);
    let material = Salt::new(HKDF_SHA256, b"gcs/vault/v1").extract(text.expose_secret().as_bytes());
    let derived = material.expand(&[], HKDF_SHA256).and_then(|derived| derived.fill(&mut *bytes));

    let key = derived.and_then(|()| RandomizedNonceKey::new(&AES_256_GCM, &*bytes));
    key.map_err(|_| Error::new(ErrorKind::Internal, "no key could be derived"))
}

fn key_of(name: &str) -> String {
    format!("vault/{name}")
}
