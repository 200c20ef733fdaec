//! Keeping secrets and huge files out of the user's repository. Each gives way to a placeholder in
//! the checkout, before git stores anything.

use std::collections::{BTreeMap, HashSet};
use std::fs;

use tribunal_core::placeholder::placeholder;
use tribunal_core::{Context, Result, TreeId};
use tribunal_process::secrets::replace;

use crate::path::RepoPath;
use crate::{Checkout, Repo};

const MB: u64 = 1_000_000;

/// Each secret's value with its kind.
pub type Found = BTreeMap<String, String>;

pub struct Screen<'a> {
    pub max_file_mb: u64,
    /// Takes a file's path and text.
    pub secrets_in: &'a (dyn Fn(&str, &str) -> Found + Sync),
}

impl Screen<'_> {
    pub(crate) fn is_too_large(&self, bytes: u64) -> bool {
        bytes > self.max_file_mb.saturating_mul(MB)
    }

    /// Those that `start` does not hold already.
    async fn new_secrets(
        &self,
        repo: &Repo,
        start: &TreeId,
        path: &str,
        content: &[u8],
    ) -> Result<Found> {
        let mut found = (self.secrets_in)(path, &String::from_utf8_lossy(content));
        let lines = Vec::from_iter(found.keys().map(|value| telling_line(value)));
        let held = repo.held_by(start, &lines).await?;
        found.retain(|value, _| !held.contains(telling_line(value)));
        Ok(found)
    }
}

/// Git searches line by line, and all keys have the same first and last one.
fn telling_line(value: &str) -> &str {
    let lines = value.lines().map(str::trim);
    lines.max_by_key(|line| (!line.contains("-----"), line.len())).unwrap_or(value)
}

impl Repo {
    /// Those of the texts, each of one line, that some file of the tree holds.
    pub async fn held_by(&self, tree: &TreeId, texts: &[&str]) -> Result<HashSet<String>> {
        if texts.is_empty() {
            return Ok(HashSet::new());
        }
        let search = self.git("grep --fixed-strings --text --only-matching -h -f -").arg(tree);
        let matches = search.arg("--").input(texts.join("\n")).answer().await?.unwrap_or_default();
        Ok(texts.iter().filter(|it| matches.contains(**it)).map(|it| (*it).to_owned()).collect())
    }

    /// The text files of the tree that hold one of the words.
    pub async fn files_with_words(&self, tree: &TreeId, words: &[&str]) -> Result<Vec<String>> {
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let search = self.git("grep --fixed-strings --word-regexp -I -l -z -f -").arg(tree);
        let found = search.arg("--").input(words.join("\n")).answer().await?.unwrap_or_default();
        Ok(found.split('\0').filter_map(|it| Some(it.split_once(':')?.1.to_owned())).collect())
    }
}

impl Checkout {
    pub(crate) async fn screen_files(
        &self,
        repo: &Repo,
        start: &TreeId,
        screen: &Screen<'_>,
        paths: &[RepoPath],
    ) -> Result<()> {
        for path in paths {
            let place = self.dir.join(path);
            let Some(file) = place.symlink_metadata().ok().filter(fs::Metadata::is_file) else {
                continue;
            };
            let content = if screen.is_too_large(file.len())
                && screen.is_too_large(self.added_bytes(start, path, file.len()).await?)
            {
                let (size, most) = (file.len().div_ceil(MB), screen.max_file_mb);
                whole_file(&format!("a file of {size} MB (limits.max_file_mb is {most})"))
            } else {
                let content = fs::read(&place).could_not(format_args!("read {path}"))?;
                let found = screen.new_secrets(repo, start, &path.to_string(), &content).await?;
                match found.values().next() {
                    None => continue,
                    // A placeholder inside a binary file would go unseen.
                    Some(kind) if content.contains(&0) => {
                        whole_file(&format!("a file with {kind}"))
                    }
                    Some(_) => without(found, content),
                }
            };
            // The file itself may be a hard link to one of the user's.
            let draft = self.index.with_file_name("screened");
            fs::write(&draft, content)
                .and_then(|()| fs::rename(&draft, &place))
                .and_then(|()| fs::set_permissions(&place, file.permissions()))
                .could_not(format_args!("rewrite {path}"))?;
        }
        Ok(())
    }

    /// What storing a file would add to the repository, if git packs it well.
    async fn added_bytes(&self, start: &TreeId, path: &RepoPath, size: u64) -> Result<u64> {
        let listing = self.git("ls-tree -r --format=%(objectname):%(objectsize)").arg(start);
        let listing = listing.text().await?;
        let own = self.git("ls-tree --format=%(objectsize)").arg(start).arg("--");
        let before = own.arg(path.as_path()).text().await?.parse().unwrap_or(0);
        // Only a file of the same size can be this one, moved.
        let is_moved = listing.lines().any(|line| line.ends_with(&format!(":{size}")))
            && listing.contains(&self.git("hash-object --").arg(path.as_path()).text().await?);
        Ok(if is_moved { 0 } else { size.saturating_sub(before) })
    }

    /// Whether a commit in the agent's own repository may be copied, with its history.
    pub(crate) async fn passes(
        &self,
        repo: &Repo,
        start: &TreeId,
        screen: &Screen<'_>,
        commit: &str,
    ) -> Result<bool> {
        let git = |words| self.git(words).env("GIT_ALTERNATE_OBJECT_DIRECTORIES", ".git/objects");
        let new = git("rev-list --objects").args([commit, "--not", "--all", "--"]);
        let Some(new) = new.answer().await?.filter(|it| !it.is_empty()) else { return Ok(true) };
        let format = "--batch-check=%(objecttype) %(objectsize) %(objectname) %(rest)";
        let listing = git("cat-file").arg(format).input(new + "\n").text().await?;
        let mut objects = Vec::new();
        for line in listing.lines().filter(|line| !line.starts_with("tree ")) {
            let mut fields = line.splitn(4, ' ').skip(1);
            let size: usize = fields.next().and_then(|it| it.parse().ok()).unwrap_or(usize::MAX);
            if screen.is_too_large(size as u64) {
                return Ok(false);
            }
            let mut next = || fields.next().unwrap_or_default();
            objects.push((size, next(), next()));
        }
        for some in objects.chunks(100) {
            let ids = String::from_iter(some.iter().flat_map(|(_, id, _)| [id, "\n"]));
            let contents = git("cat-file --batch=-").input(ids).bytes().await?;
            let mut at = 0;
            for (size, _, path) in some {
                // Each stands between "-\n" and "\n".
                let content = contents.get(at + 2..at + 2 + size).unwrap_or_default();
                at += size + 3;
                if !screen.new_secrets(repo, start, path, content).await?.is_empty() {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

fn whole_file(what: &str) -> Vec<u8> {
    (placeholder(what) + "\n").into_bytes()
}

fn without(found: Found, content: Vec<u8>) -> Vec<u8> {
    let mut found = Vec::from_iter(found);
    // One may be a part of another.
    found.sort_by_key(|(value, _)| std::cmp::Reverse(value.len()));
    let take_out = |content, (value, kind): &(String, String)| {
        replace(content, value.as_bytes(), placeholder(kind).as_bytes())
    };
    found.iter().fold(content, take_out)
}
