//! Where a description's parts are, and reading them within one limit.

use std::path::{Component, Path, PathBuf};

use gcs_contract::{Authority, Destination, DocumentSource, Error, ErrorKind, Result};
use gcs_intermediary::Grant;
use url::Url;

use crate::settings::{self, is_url};

/// The names, among a connector's documents, of its description and of the place where that lies.
const DOCUMENT: &str = "description";
pub(crate) const FOLDER: &str = "folder";

const MAX_FILES: usize = 20_000;

/// A URL, or an absolute path without `.` and `..`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Location {
    File(PathBuf),
    Url(Url),
}

impl Location {
    pub(crate) fn of(source: &str) -> Result<Self> {
        let malformed = |error: &dyn std::fmt::Display| {
            Error::invalid(format!("the source is malformed: {error}"))
        };
        if is_url(source) {
            return Url::parse(source).map(Self::Url).map_err(|error| malformed(&error));
        }
        std::path::absolute(source).map(|path| Self::file(&path)).map_err(|error| malformed(&error))
    }

    fn file(path: &Path) -> Self {
        let mut plain = PathBuf::new();
        for component in path.components() {
            match component {
                Component::ParentDir => drop(plain.pop()),
                _ => plain.push(component),
            }
        }
        Self::File(plain)
    }

    /// What `reference`, which has no fragment, means when it is written here.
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
        let relative =
            |own: &Url, root: &Url| root.make_relative(own).unwrap_or_else(|| own.to_string());
        match (self.as_url(), root.as_url()) {
            (Some(own), Some(root)) => relative(&own, &root),
            _ => String::new(),
        }
    }

    fn as_url(&self) -> Option<Url> {
        match self {
            Self::File(path) => Url::from_file_path(path).ok(),
            Self::Url(url) => Some(url.clone()),
        }
    }
}

/// Lets a connector read `source`, what lies beside or below it, and what lies in the `further` places.
pub(crate) fn allow_documents(
    authority: &mut Authority,
    source: &str,
    further: &[String],
    extensions: &[&str],
    private_network: bool,
) -> Result<()> {
    let place = |location| {
        Ok::<_, Error>(match location {
            Location::Url(url) => DocumentSource::Site(settings::widen(
                Destination::parse(url.as_str())?,
                private_network,
            )),
            Location::File(path) => DocumentSource::Folder {
                path,
                extensions: extensions.iter().map(ToString::to_string).collect(),
            },
        })
    };
    let (documents, location) = (&mut authority.documents, Location::of(source)?);
    if matches!(&location, Location::File(path) if path.is_dir()) {
        documents.insert(FOLDER.parse()?, place(location)?);
    } else {
        documents.insert(DOCUMENT.parse()?, settings::document(source, private_network)?);
        if let Some(beside) = location.join(".") {
            documents.insert(FOLDER.parse()?, place(beside)?);
        }
    }
    for (index, source) in further.iter().enumerate() {
        documents.insert(format!("references.{index}").parse()?, place(Location::of(source)?)?);
    }
    Ok(())
}

/// Reads a description's parts, which together must stay within `max_description_bytes`.
pub(crate) struct Reader<'a> {
    pub(crate) grant: &'a Grant,
    bytes: usize,
    files: usize,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(grant: &'a Grant) -> Self {
        Self { grant, bytes: 0, files: 0 }
    }

    /// The description, unless the source is a folder.
    pub(crate) async fn main(&mut self) -> Result<Option<Vec<u8>>> {
        if !self.grant.record().authority.documents.contains_key(DOCUMENT) {
            return Ok(None);
        }
        let bytes = self.grant.read_document(&DOCUMENT.parse()?).await?;
        self.bytes += bytes.len();
        Ok(Some(bytes))
    }

    /// Every file in the folder `name`, the shallowest first.
    pub(crate) async fn all(&mut self, name: &str) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        let mut files = Vec::new();
        for path in self.grant.list_documents(&name.parse()?).await? {
            match self.read(&Location::File(path.clone())).await {
                // A link that leads elsewhere is no part of the folder.
                Err(error) if error.kind() == ErrorKind::OutOfBounds => {}
                read => files.push((path, read?)),
            }
        }
        Ok(files)
    }

    pub(crate) async fn read(&mut self, location: &Location) -> Result<Vec<u8>> {
        let bytes = match location {
            Location::File(path) => self.grant.read_reference(path).await?,
            Location::Url(url) => self.grant.fetch_reference(url.as_str()).await?,
        };
        (self.bytes, self.files) = (self.bytes + bytes.len(), self.files + 1);
        let limit = self.grant.limits().max_description_bytes;
        if self.bytes > limit {
            return Err(Error::limit(
                "the description's files are too large",
                "max_description_bytes",
                limit,
            ));
        } else if self.files > MAX_FILES {
            let message = format!("the description has more than {MAX_FILES} files");
            return Err(Error::new(ErrorKind::LimitExceeded, message));
        }
        Ok(bytes)
    }
}
