//! The project's conventions as the base has them, so that a change cannot set its own.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tokio::sync::MutexGuard;
use tribunal_catalog::input::{read_file, read_text};
use tribunal_conventions::Files;
use tribunal_core::plan::is_inside;
use tribunal_core::{Result, TreeId};

use crate::run::{BaseFiles, Run};

/// Answers from what has been fetched from git, and notes what has not.
struct View<'a> {
    root: &'a Path,
    files: &'a BaseFiles,
    wanted: RefCell<BTreeSet<PathBuf>>,
}

impl Files for View<'_> {
    fn read(&self, path: &Path) -> Result<Option<String>> {
        let Ok(inner) = path.strip_prefix(self.root) else { return Ok(None) };
        if self.files.tracked.contains(inner) {
            let fetched = self.files.fetched.get(inner).cloned();
            self.wanted.borrow_mut().extend(fetched.is_none().then(|| inner.to_owned()));
            return fetched.transpose();
        }
        // Shared configurations are installed, not tracked.
        let is_installed = inner.iter().any(|part| part == "node_modules") && path.is_file();
        is_installed.then(|| read_file(path)).transpose()
    }
}

impl Run {
    async fn base_files(&self) -> Result<(MutexGuard<'_, BaseFiles>, &TreeId)> {
        // A pull request supplies no settings.
        let base =
            if self.spec.forge.is_some() { self.spec.review_base() } else { &self.spec.base };
        let (mut files, tree) = (self.base_files.lock().await, &base.tree);
        if files.tracked.is_empty() {
            files.tracked =
                self.repo.files(tree).await?.iter().map(|file| file.as_path().to_owned()).collect();
        }
        Ok((files, tree))
    }

    /// Of the words that look like paths, those that name a file or folder of the project, or a
    /// new file of a kind that it has. `Route.Methods` and `actions/checkout` are neither.
    pub async fn real_paths(&self, mut words: Vec<String>) -> Result<Vec<String>> {
        let (files, _) = self.base_files().await?;
        words.retain(|word| {
            let (path, kind) = (Path::new(word), Path::new(word).extension());
            let is_like = |file: &PathBuf| kind.is_some() && file.extension() == kind;
            is_inside(word) && files.tracked.iter().any(|it| it.starts_with(path) || is_like(it))
        });
        Ok(words)
    }

    /// Lines for a prompt about these files; with none, about a folder among them, or
    /// else the one where the user stood.
    pub async fn conventions(&self, paths: &[String]) -> Result<Vec<String>> {
        let (mut files, tree) = self.base_files().await?;
        let is_folder = |path: &&String| {
            !files.tracked.contains(Path::new(path))
                && files.tracked.iter().any(|file| file.starts_with(path))
        };
        let (folders, paths): (Vec<&String>, Vec<&String>) =
            paths.iter().partition(|path| Path::new(path).extension().is_none() && is_folder(path));
        let (folder, paths) = (
            folders.first().copied().unwrap_or(&self.spec.subfolder),
            Vec::from_iter(paths.into_iter().cloned()),
        );
        loop {
            let (lines, wanted) = {
                let view =
                    View { root: self.repo.root(), files: &files, wanted: RefCell::default() };
                (tribunal_conventions::brief(&view, view.root, folder, &paths), view.wanted.take())
            };
            if wanted.is_empty() {
                return Ok(lines);
            }
            for path in wanted {
                let content = self.repo.read(tree, &path.as_path().into()).await;
                let text = content.and_then(|bytes| read_text(&bytes[..], &path.to_string_lossy()));
                files.fetched.insert(path, text);
            }
        }
    }
}
