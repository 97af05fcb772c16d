//! A model that tells how alike two texts are in meaning.

use async_trait::async_trait;
use gcs_contract::Result;

/// Turns texts into vectors, so that a search finds a tool by other words than its own.
///
/// It is given the descriptions of approved contracts, and each query. A model that has read private
/// data may put some into a query, so it should run where that data may go.
#[async_trait]
pub trait Embedder: Send + Sync {
    /// Names the model and its version. Vectors that were kept under another name are not used.
    fn name(&self) -> String;

    /// One vector for each text, all of one length. If it fails, a search goes by words alone.
    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>>;
}
