//! Reading a connector's description, and the files and URLs to which it may refer.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use gcs_contract::{DocumentSource, Error, ErrorKind, Name, Result};

use super::grant::Grant;
use super::lender::Lender;
use super::stamps::stamp;
use crate::base::blocking;

/// How many entries are looked at when a folder of descriptions is listed.
const MAX_LISTED: usize = 100_000;

impl Grant {
    /// The bytes of the configured description `name`.
    ///
    /// Fails if there is none, if it cannot be read, or if it passes `max_description_bytes`.
    pub async fn read_document(&self, name: &Name) -> Result<Vec<u8>> {
        self.loan.check_open()?;
        let lender = self.loan.lender.clone();
        let limit = self.limits().max_description_bytes;

        match self.record().authority.documents.get(name) {
            Some(DocumentSource::File(path)) => {
                let path = path.clone();
                blocking(move || read(&lender, &path, || std::fs::File::open(&path))).await
            }
            Some(DocumentSource::Url { url, origin }) => {
                self.http().fetch_document(url, origin, limit, too_large(limit)).await
            }
            _ => {
                Err(Error::new(ErrorKind::OutOfBounds, format!("no document {name} is configured")))
            }
        }
    }

    /// The bytes at `url`. Fails outside the configured sites, or as `read_document` does.
    pub async fn fetch_reference(&self, url: &str) -> Result<Vec<u8>> {
        self.loan.check_open()?;
        let site = self.record().authority.documents.values().find_map(|source| match source {
            DocumentSource::Site(site) if site.contains(url) => Some(site),
            _ => None,
        });
        let site = site.ok_or_else(|| outside("addresses"))?;

        let limit = self.limits().max_description_bytes;
        self.http().fetch_document(url, site, limit, too_large(limit)).await
    }

    /// The bytes at `path`. Fails outside the configured folders, or as `read_document` does.
    pub async fn read_reference(&self, path: &Path) -> Result<Vec<u8>> {
        self.loan.check_open()?;
        let lender = self.loan.lender.clone();
        let path = path.to_owned();

        blocking(move || {
            let (root, inner) = locate(&lender, &path)?;
            read(&lender, &path, || {
                let root = cap_std::fs::Dir::open_ambient_dir(root, cap_std::ambient_authority())?;
                if !root.metadata(&inner)?.is_file() {
                    return Err(io::Error::other("it is not a file"));
                }
                Ok(root.open(inner)?.into_std())
            })
        })
        .await
    }

    /// The files in the configured folder `name`, the shallowest first, without hidden ones.
    pub async fn list_documents(&self, name: &Name) -> Result<Vec<PathBuf>> {
        self.loan.check_open()?;
        let Some(DocumentSource::Folder { path, extensions }) =
            self.record().authority.documents.get(name).cloned()
        else {
            return Err(Error::new(
                ErrorKind::OutOfBounds,
                format!("no folder {name} is configured"),
            ));
        };

        let lender = self.loan.lender.clone();
        blocking(move || list(&lender, &path, &extensions)).await
    }
}

fn list(lender: &Lender, folder: &Path, extensions: &[String]) -> Result<Vec<PathBuf>> {
    let is_visible = |entry: &walkdir::DirEntry| {
        let name = entry.file_name();
        let is_hidden = name.as_encoded_bytes().starts_with(b".") || name == "node_modules";
        entry.depth() == 0 || !is_hidden
    };

    let mut found = Vec::new();
    for (seen, entry) in
        walkdir::WalkDir::new(folder).into_iter().filter_entry(is_visible).enumerate()
    {
        let entry = entry.map_err(|error| unreadable(folder, &error))?;
        if seen == MAX_LISTED {
            return Err(unreadable(folder, &format!("it has more than {MAX_LISTED} entries")));
        }

        if entry.file_type().is_dir() {
            // A folder's time changes when a file is added to it.
            note_read(lender, entry.path());
        } else if has_extension(entry.path(), extensions) {
            found.push((entry.depth(), entry.into_path()));
        }
    }

    found.sort();
    Ok(found.into_iter().map(|(_, path)| path).collect())
}

/// Notes how `path` looks now. The first stamp stays, so that a change during a discovery is
/// noticed after it.
fn note_read(lender: &Lender, path: &Path) {
    let stamp = stamp(path);
    lender.documents_read.lock().entry(path.display().to_string()).or_insert(stamp);
}

/// The configured folder that `path` really lies in, and its place there.
fn locate(lender: &Lender, path: &Path) -> Result<(PathBuf, PathBuf)> {
    let mut roots = Vec::new();
    for source in lender.record.authority.documents.values() {
        if let DocumentSource::Folder { path: root, extensions } = source
            && path.starts_with(root)
            && has_extension(path, extensions)
            && let Ok(root) = root.canonicalize()
        {
            roots.push(root);
        }
    }
    if roots.is_empty() {
        return Err(outside("files"));
    }

    // As it is written it lies inside, but `..` or a link may lead out.
    note_read(lender, path);
    let real = path.canonicalize().map_err(|error| unreadable(path, &error))?;
    if lender.services.protected.iter().any(|protected| real.starts_with(protected)) {
        return Err(outside("files"));
    }
    for root in roots {
        if let Ok(inner) = real.strip_prefix(&root) {
            return Ok((root, inner.to_owned()));
        }
    }
    Err(outside("files"))
}

fn read(
    lender: &Lender,
    path: &Path,
    open: impl FnOnce() -> io::Result<std::fs::File>,
) -> Result<Vec<u8>> {
    let limit = lender.limits().max_description_bytes;
    let failed = |error| unreadable(path, &error);
    note_read(lender, path);

    let file = open().map_err(failed)?;
    if file.metadata().map_err(failed)?.len() > limit as u64 {
        return Err(too_large(limit));
    }

    // A pipe has no size, and a file may grow.
    let mut bytes = Vec::new();
    file.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes).map_err(failed)?;
    if bytes.len() > limit {
        return Err(too_large(limit));
    }
    Ok(bytes)
}

fn has_extension(path: &Path, extensions: &[String]) -> bool {
    path.extension()
        .is_some_and(|own| extensions.iter().any(|wanted| own.eq_ignore_ascii_case(wanted)))
}

fn too_large(limit: usize) -> Error {
    Error::limit("the description is too large", "max_description_bytes", limit)
}

fn outside(what: &str) -> Error {
    let message = format!(
        "it is not among the {what} that the description may refer to (allow_references adds to them)"
    );
    Error::new(ErrorKind::OutOfBounds, message)
}

fn unreadable(path: &Path, why: &dyn std::fmt::Display) -> Error {
    Error::new(ErrorKind::NotFound, format!("cannot read {}: {why}", path.display()))
}
