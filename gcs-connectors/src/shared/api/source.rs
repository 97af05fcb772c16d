//! Where a description's parts are, and reading them within one limit.

use std::path::{Component, Path, PathBuf};

use gcs_contract::{Authority, Destination, DocumentSource, Error, ErrorKind, Result};
use gcs_intermediary::Grant;
use url::Url;

use crate::shared::settings::{self, is_url};

/// The name of a connector's description, among the documents that it may read.
const DOCUMENT: &str = "description";
/// The name of the place where the description lies, among the documents that a connector may read.
pub(crate) const FOLDER: &str = "folder";

const MAX_FILES: usize = 20_000;

/// A URL, or an absolute path without `.` and `..`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Location {
    File(PathBuf),
    Url(Url),
}

impl Location {
    /// The location of `source`, a URL or a path as a person gave it.
    pub(crate) fn of(source: &str) -> Result<Self> {
        let malformed = |error: &dyn std::fmt::Display| {
            Error::invalid(format!("the source is malformed: {error}"))
        };
        if is_url(source) {
            return Url::parse(source).map(Self::Url).map_err(|error| malformed(&error));
        }

        let path = std::path::absolute(source).map_err(|error| malformed(&error))?;
        Ok(Self::file(&path))
    }

    fn file(path: &Path) -> Self {
        let mut plain = PathBuf::new();
        for component in path.components() {
            if component == Component::ParentDir {
                plain.pop();
            } else {
                plain.push(component);
            }
        }
        Self::File(plain)
    }

    /// What `reference`, which has no fragment, means in a document at this location.
    pub(crate) fn join(&self, reference: &str) -> Option<Self> {
        match self {
            Self::Url(url) => url.join(reference).ok().map(Self::Url),
            Self::File(_) if is_url(reference) => Self::of(reference).ok(),
            Self::File(path) => {
                let relative = percent_encoding::percent_decode_str(reference).decode_utf8_lossy();
                Some(Self::file(&path.parent()?.join(relative.replace('\\', "/"))))
            }
        }
    }

    /// Its name as seen from `root`, which is the same on every machine.
    pub(crate) fn relative_to(&self, root: &Self) -> String {
        let (Some(own), Some(root)) = (self.as_url(), root.as_url()) else { return String::new() };
        root.make_relative(&own).unwrap_or_else(|| own.to_string())
    }

    fn as_url(&self) -> Option<Url> {
        match self {
            Self::File(path) => Url::from_file_path(path).ok(),
            Self::Url(url) => Some(url.clone()),
        }
    }
}

/// Lets a connector read `source`, what lies beside or below it, and what lies in the `further`
/// places. In a folder, it may read the files that have one of the `extensions`.
pub(crate) fn allow_documents(
    authority: &mut Authority,
    source: &str,
    further: &[String],
    extensions: &[&str],
    private_network: bool,
) -> Result<()> {
    let all_under = |location: Location| -> Result<DocumentSource> {
        match location {
            Location::Url(url) => {
                let site = Destination::parse(url.as_str())?;
                Ok(DocumentSource::Site(settings::with_private_network(site, private_network)))
            }
            Location::File(path) => {
                let extensions = extensions.iter().map(ToString::to_string).collect();
                Ok(DocumentSource::Folder { path, extensions })
            }
        }
    };
    let documents = &mut authority.documents;

    let location = Location::of(source)?;
    if matches!(&location, Location::File(path) if path.is_dir()) {
        documents.insert(FOLDER.parse()?, all_under(location)?);
    } else {
        documents.insert(DOCUMENT.parse()?, settings::document(source, private_network)?);
        if let Some(folder) = location.join(".") {
            documents.insert(FOLDER.parse()?, all_under(folder)?);
        }
    }

    for (index, place) in further.iter().enumerate() {
        documents.insert(format!("references.{index}").parse()?, all_under(Location::of(place)?)?);
    }
    Ok(())
}

/// Reads a description's parts, which together must stay within `max_description_bytes`.
pub(crate) struct Reader<'a> {
    pub(crate) grant: &'a Grant,
    bytes_read: usize,
    files_read: usize,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(grant: &'a Grant) -> Self {
        Self { grant, bytes_read: 0, files_read: 0 }
    }

    /// The description, or `None` if the source is a folder.
    pub(crate) async fn main(&mut self) -> Result<Option<Vec<u8>>> {
        if !self.grant.record().authority.documents.contains_key(DOCUMENT) {
            return Ok(None);
        }

        let bytes = self.grant.read_document(&DOCUMENT.parse()?).await?;
        self.bytes_read += bytes.len();
        Ok(Some(bytes))
    }

    /// Every file in the folder `name`, the shallowest first.
    pub(crate) async fn all(&mut self, name: &str) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        let mut files = Vec::new();
        for path in self.grant.list_documents(&name.parse()?).await? {
            match self.read(&Location::File(path.clone())).await {
                Ok(bytes) => files.push((path, bytes)),
                // A link that leads elsewhere is no part of the folder.
                Err(error) if error.kind() == ErrorKind::OutOfBounds => {}
                Err(error) => return Err(error),
            }
        }
        Ok(files)
    }

    /// One part that the description refers to.
    pub(crate) async fn read(&mut self, location: &Location) -> Result<Vec<u8>> {
        let bytes = match location {
            Location::File(path) => self.grant.read_reference(path).await?,
            Location::Url(url) => self.grant.fetch_reference(url.as_str()).await?,
        };
        self.bytes_read += bytes.len();
        self.files_read += 1;

        let limit = self.grant.limits().max_description_bytes;
        if self.bytes_read > limit {
            let what = "the description's files are too large";
            return Err(Error::limit(what, "max_description_bytes", limit));
        }
        if self.files_read > MAX_FILES {
            let message = format!("the description has more than {MAX_FILES} files");
            return Err(Error::new(ErrorKind::LimitExceeded, message));
        }
        Ok(bytes)
    }
}
