//! Reading a connector's description, and the files and URLs to which it may refer.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use gcs_contract::{DocumentSource, Error, ErrorKind, Name, Result};

use super::grant::Grant;
use super::lender::Lender;
use super::stamps::stamp;
use crate::task::blocking;

/// How many entries are looked at when a folder of descriptions is listed.
const MAX_LISTED: usize = 100_000;

impl Grant {
    /// The bytes of the configured description `name`.
    ///
    /// Fails if there is none, if it cannot be read, or if it passes `max_description_bytes`.
    pub async fn read_document(&self, name: &Name) -> Result<Vec<u8>> {
        self.loan.check_open()?;
        let (lender, limit) = (self.loan.lender.clone(), self.limits().max_description_bytes);
        match self.record().authority.documents.get(name) {
            Some(DocumentSource::File(path)) => {
                let path = path.clone();
                blocking(move || lender.read(&path, || std::fs::File::open(&path))).await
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
        let (lender, path) = (self.loan.lender.clone(), path.to_owned());
        blocking(move || {
            let (root, inner) = lender.locate(&path)?;
            lender.read(&path, || {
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
        blocking(move || {
            let is_visible = |it: &walkdir::DirEntry| {
                it.depth() == 0
                    || !(it.file_name().as_encoded_bytes().starts_with(b".")
                        || it.file_name() == "node_modules")
            };
            let mut found = Vec::new();
            for (seen, entry) in
                walkdir::WalkDir::new(&path).into_iter().filter_entry(is_visible).enumerate()
            {
                let entry = entry.map_err(|error| unreadable(&path, &error))?;
                if seen == MAX_LISTED {
                    return Err(unreadable(
                        &path,
                        &format!("it has more than {MAX_LISTED} entries"),
                    ));
                } else if entry.file_type().is_dir() {
                    lender.note_read(entry.path());
                } else if has_extension(entry.path(), &extensions) {
                    found.push((entry.depth(), entry.into_path()));
                }
            }
            found.sort();
            Ok(found.into_iter().map(|(_, path)| path).collect())
        })
        .await
    }
}

impl Lender {
    /// The first stamp stands, so that a change during a discovery is noticed after it.
    fn note_read(&self, path: &Path) {
        let stamp = stamp(path);
        self.documents_read.lock().entry(path.display().to_string()).or_insert(stamp);
    }

    /// The configured folder that `path` really lies in, and its place there.
    fn locate(&self, path: &Path) -> Result<(PathBuf, PathBuf)> {
        let folders = self.record.authority.documents.values().filter_map(|source| match source {
            DocumentSource::Folder { path: root, extensions }
                if path.starts_with(root) && has_extension(path, extensions) =>
            {
                Some(root)
            }
            _ => None,
        });
        let roots: Vec<_> = folders.filter_map(|root| root.canonicalize().ok()).collect();
        if roots.is_empty() {
            return Err(outside("files"));
        }
        self.note_read(path);
        let real = path.canonicalize().map_err(|error| unreadable(path, &error))?;
        let is_kept = self.services.protected.iter().any(|kept| real.starts_with(kept));
        let inside = |root: PathBuf| Some((real.strip_prefix(&root).ok()?.to_owned(), root));
        let (inner, root) = roots
            .into_iter()
            .find_map(inside)
            .filter(|_| !is_kept)
            .ok_or_else(|| outside("files"))?;
        Ok((root, inner))
    }

    fn read(
        &self,
        path: &Path,
        open: impl FnOnce() -> io::Result<std::fs::File>,
    ) -> Result<Vec<u8>> {
        self.note_read(path);
        let (limit, failed) =
            (self.services.limits.max_description_bytes, |error| unreadable(path, &error));
        let (file, mut bytes) = (open().map_err(failed)?, Vec::new());
        if file.metadata().map_err(failed)?.len() > limit as u64 {
            return Err(too_large(limit));
        }
        file.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes).map_err(failed)?;
        if bytes.len() > limit { Err(too_large(limit)) } else { Ok(bytes) }
    }
}

fn has_extension(path: &Path, extensions: &[String]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|it| own.eq_ignore_ascii_case(it)))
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
