//! What contracts mean, as vectors, and a ranking that goes by both words and meaning.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use gcs_contract::{CapabilityContract, Digest, Error, Result};
use parking_lot::Mutex;
use tokio::sync::{OnceCell, watch};

use super::embedder::Embedder;
use super::vector_file;
use crate::base::{blocking, contained};

const MAX_TEXT_CHARS: usize = 500;
const TEXTS_AT_ONCE: usize = 16;
/// How long a search waits for vectors that are still being made, and for that of its query.
const PATIENCE: Duration = Duration::from_secs(3);
/// What the best match of words adds to a likeness, which is at most 1.
const WORDS_WEIGHT: f32 = 0.2;
/// A short query is mostly a tool's own words, so they add this much, divided by their number, if that is more.
const KEYWORDS_WEIGHT: f32 = 1.2;
/// Texts that have nothing in common are about this alike.
const LEAST_LIKENESS: f32 = 0.1;

type Vector = Arc<[f32]>;

/// The host's embedder, with all that it has made.
pub(crate) struct Vectors {
    embedder: Arc<dyn Embedder>,
    file: Option<PathBuf>,
    /// By the hashes of their texts.
    known: OnceCell<Mutex<HashMap<u64, Vector>>>,
}

/// The vectors of one list of contracts. They are made in the background, for as long as this is kept.
pub(crate) struct Meanings {
    vectors: Arc<Vectors>,
    of_contracts: Arc<[OnceLock<Vector>]>,
    /// Says whether all were made, once that is over.
    is_whole: watch::Receiver<Option<Result<()>>>,
}

impl Vectors {
    pub(crate) fn new(embedder: Arc<dyn Embedder>, cache_folder: Option<&Path>) -> Arc<Self> {
        // No tenant's folder has such a name.
        let name = format!("_vectors-{}", Digest::blake3(embedder.name().as_bytes()).short());
        Arc::new(Self {
            embedder,
            file: cache_folder.map(|folder| folder.join(name)),
            known: OnceCell::new(),
        })
    }

    pub(crate) fn of<'a>(
        self: &Arc<Self>,
        contracts: impl Iterator<Item = &'a CapabilityContract>,
    ) -> Meanings {
        let texts: Vec<_> = contracts.map(text_of).collect();
        let of_contracts: Arc<[_]> = texts.iter().map(|_| OnceLock::new()).collect();
        let (finish, is_whole) = watch::channel(None);

        let (vectors, places) = (Arc::clone(self), Arc::downgrade(&of_contracts));
        tokio::spawn(async move { finish.send(Some(vectors.fill(texts, places).await)) });
        Meanings { vectors: Arc::clone(self), of_contracts, is_whole }
    }

    async fn fill(&self, texts: Vec<String>, places: Weak<[OnceLock<Vector>]>) -> Result<()> {
        let known = self.known.get_or_init(|| self.read_file()).await;
        let put = |at: usize, vector| places.upgrade().map(|places| drop(places[at].set(vector)));

        let mut missing = Vec::new();
        for (at, text) in texts.into_iter().enumerate() {
            let key = Digest::blake3(text.as_bytes()).to_u64();
            let vector = known.lock().get(&key).cloned();
            match vector {
                Some(vector) => drop(put(at, vector)),
                None => missing.push((at, key, text)),
            }
            tokio::task::consume_budget().await;
        }

        for some in missing.chunks(TEXTS_AT_ONCE).take_while(|_| places.strong_count() > 0) {
            let made =
                self.embed(&Vec::from_iter(some.iter().map(|(.., text)| text.clone()))).await?;

            let mut records = Vec::new();
            for ((at, key, _), vector) in some.iter().zip(made) {
                let shared = Vector::from(&vector[..]);
                known.lock().insert(*key, Arc::clone(&shared));
                put(*at, shared);
                records.push((*key, vector));
            }
            if let Some(path) = self.file.clone() {
                blocking(move || Ok(vector_file::append(&path, &records).is_ok())).await?;
            }
        }
        Ok(())
    }

    async fn read_file(&self) -> Mutex<HashMap<u64, Vector>> {
        let path = self.file.clone();
        let reading = blocking(move || {
            let records = path.as_deref().map(vector_file::read).unwrap_or_default();
            Ok(records.into_iter().map(|(key, vector)| (key, vector.into())).collect())
        });
        Mutex::new(reading.await.unwrap_or_default())
    }

    /// Each has the length 1.
    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let mut vectors =
            contained("the embedder", async { self.embedder.embed(texts).await }).await?;
        if vectors.len() != texts.len()
            || vectors.iter().flatten().any(|number| !number.is_finite())
        {
            return Err(Error::invalid("the embedder did not give a vector for each text"));
        }

        for vector in &mut vectors {
            let length = dot(vector, vector).sqrt().max(f32::MIN_POSITIVE);
            vector.iter_mut().for_each(|number| *number /= length);
        }
        Ok(vectors)
    }
}

impl Meanings {
    /// Waits until all are made. Fails if the embedder does.
    pub(crate) async fn made(&self) -> Result<()> {
        let mut is_whole = self.is_whole.clone();
        let ended = is_whole.wait_for(Option::is_some).await;
        ended.ok().and_then(|outcome| outcome.clone()).unwrap_or(Ok(()))
    }

    pub(crate) fn has_failed(&self) -> bool {
        matches!(*self.is_whole.borrow(), Some(Err(_)))
    }

    /// The vector of `query`, unless the embedder fails or is slow, or the contracts have none yet.
    pub(crate) async fn of_query(&self, query: &str) -> Option<Vec<f32>> {
        tokio::time::timeout(PATIENCE, self.made()).await.ok().transpose().ok()?;

        let texts = [query.chars().take(MAX_TEXT_CHARS).collect()];
        tokio::time::timeout(PATIENCE, self.vectors.embed(&texts)).await.ok()?.ok()?.pop()
    }

    /// Turns each contract's score by words into one that also goes by its likeness to `query`.
    pub(crate) fn fuse(&self, query: &[f32], word_count: usize, scores: &mut [f32]) {
        let words_weight = WORDS_WEIGHT.max(KEYWORDS_WEIGHT / word_count.max(1) as f32);
        let best_by_words = scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        let likenesses: Vec<_> =
            self.of_contracts.iter().map(|vector| Some(dot(vector.get()?, query))).collect();
        let best_likeness = likenesses.iter().flatten().copied().fold(0.0, f32::max);

        for (score, likeness) in scores.iter_mut().zip(likenesses) {
            let by_words = *score / best_by_words;
            // One that has no vector yet is taken to be as alike as its words are.
            let likeness = likeness.unwrap_or(by_words * best_likeness);
            let is_related = by_words > 0.0 || likeness > LEAST_LIKENESS;
            *score = if is_related { 1.0 + likeness + words_weight * by_words } else { 0.0 };
        }
    }
}

fn text_of(contract: &CapabilityContract) -> String {
    let name = contract.capability_id.as_str().replace(['.', '_'], " ");
    format!("{name}: {}", contract.description).chars().take(MAX_TEXT_CHARS).collect()
}

/// Eight sums side by side, which the compiler can keep in one register.
fn dot(one: &[f32], other: &[f32]) -> f32 {
    let ((one, one_rest), (other, other_rest)) = (one.as_chunks::<8>(), other.as_chunks::<8>());

    let mut sums = [0.0; 8];
    for (one, other) in one.iter().zip(other) {
        for lane in 0..8 {
            sums[lane] += one[lane] * other[lane];
        }
    }
    sums.into_iter().chain(one_rest.iter().zip(other_rest).map(|(one, other)| one * other)).sum()
}
