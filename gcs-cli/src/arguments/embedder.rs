//! The actions of `embedder`.

use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Embedder {
    /// Download the model (91 MB), check its hashes, and index the approved contracts
    Fetch {
        /// A mirror's address or a folder that has model.safetensors and vocab.txt [default: Hugging Face]
        #[arg(long, value_name = "URL_OR_DIR")]
        from: Option<String>,
    },
    /// Say whether the model is there and whole
    Status,
    /// Delete the model, so that a search goes by words alone
    Remove,
}
