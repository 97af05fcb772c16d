//! all-MiniLM-L6-v2 on this machine's processor, for a search that goes by meaning.

mod bert;
#[cfg(feature = "http")]
mod download;
mod files;
mod word_pieces;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use gcs_contract::Result;
use gcs_intermediary::{Embedder, blocking};

use bert::Bert;
use files::{FILES, VOCABULARY, WEIGHTS};
use word_pieces::WordPieces;

/// The model `sentence-transformers/all-MiniLM-L6-v2`, from a folder that has its `model.safetensors` and
/// `vocab.txt`. It knows English.
///
/// The files are read at the first search, and only if they have the hashes that this release pins.
#[derive(Clone)]
pub struct LocalEmbedder {
    folder: PathBuf,
    loaded: Arc<OnceLock<Result<(WordPieces, Bert)>>>,
}

impl LocalEmbedder {
    /// Where [`fetch`](Self::fetch) gets the files by default.
    pub const SOURCE: &str =
        "https://huggingface.co/sentence-transformers/all-MiniLM-L6-v2/resolve/main";

    /// The model in `folder`, which need not be there yet.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), loaded: Arc::default() }
    }

    /// Its folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether the folder has the files. It does not read them.
    pub fn is_present(&self) -> bool {
        FILES.iter().all(|file| self.folder.join(file.name).exists())
    }

    /// Fails unless the files are there, and are the pinned ones.
    pub async fn verify(&self) -> Result<()> {
        let folder = self.folder.clone();
        blocking(move || FILES.iter().try_for_each(|file| file.read_in(&folder).map(drop))).await
    }

    /// Copies the files from the folder `source`. Fails, and changes nothing, if one is not the pinned one.
    pub async fn copy_from(&self, source: &Path) -> Result<()> {
        let (source, folder) = (source.to_owned(), self.folder.clone());
        blocking(move || {
            FILES.iter().try_for_each(|file| file.write_in(&folder, &file.read_in(&source)?))
        })
        .await
    }

    /// Downloads the files, 91 MB, from under the address `source`. Fails if one is not the pinned one.
    #[cfg(feature = "http")]
    pub async fn fetch(
        &self,
        source: &str,
        network: &gcs_intermediary::NetworkSettings,
    ) -> Result<()> {
        for file in &FILES {
            let bytes = download::get(
                &format!("{}/{}", source.trim_end_matches('/'), file.name),
                file.bytes,
                network,
            )
            .await?;
            let folder = self.folder.clone();
            blocking(move || file.write_in(&folder, &bytes)).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl Embedder for LocalEmbedder {
    fn name(&self) -> String {
        format!("all-MiniLM-L6-v2 {}", WEIGHTS.sha256)
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let (Self { folder, loaded }, texts) = (self.clone(), texts.to_vec());

        blocking(move || {
            let load = || {
                Ok((
                    WordPieces::new(&VOCABULARY.read_in(&folder)?),
                    Bert::new(&WEIGHTS.read_in(&folder)?)?,
                ))
            };
            let (pieces, bert) = loaded.get_or_init(load).as_ref().map_err(Clone::clone)?;
            Ok(bert.embed(&Vec::from_iter(texts.iter().map(|text| pieces.tokens_of(text)))))
        })
        .await
    }
}

impl std::fmt::Debug for LocalEmbedder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("LocalEmbedder").field(&self.folder).finish()
    }
}
