//! A submodule is a checkout inside a checkout. Its content comes from the user's copy where that
//! has the commit, so that the usual case needs no network.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tribunal_core::ids::digest;
use tribunal_core::{CommitId, Context, Error, Result};
use tribunal_process::lock::Lock;

use crate::checkout::Source;
use crate::command::Git;
use crate::path::{RepoPath, fields};
use crate::{Checkout, Repo};

pub(crate) struct Submodule {
    pub path: RepoPath,
    pub checkout: Checkout,
    commit: CommitId,
}

impl Checkout {
    pub(crate) async fn reset_submodules(&self) -> Result<()> {
        for submodule in self.submodules().await? {
            Box::pin(submodule.checkout.reset(&submodule.commit, &[])).await?;
        }
        Ok(())
    }

    pub(crate) async fn submodules(&self) -> Result<Vec<Submodule>> {
        if !self.dir.join(".gitmodules").exists()
            && !self.source.users_dir.join(".gitmodules").exists()
        {
            return Ok(Vec::new());
        }
        let mut submodules = Vec::new();
        for entry in fields(&self.git("ls-files -z --stage").bytes().await?) {
            let Some(entry) = entry.strip_prefix(b"160000 ") else { continue };
            let mut parts = entry.splitn(2, |&byte| byte == b'\t');
            let (Some(id), Some(path)) = (parts.next(), parts.next()) else { continue };
            let commit = CommitId::new(String::from_utf8_lossy(id).trim_end_matches(" 0"));
            let path = RepoPath::new(path);
            let Some(git_dir) = self.store_with(&commit, &path).await? else { continue };
            let users_dir = self.source.users_dir.join(&path);
            let dir = self.dir.join(&path);
            let Source { clones, artifacts, .. } = &*self.source;
            let source = Arc::new(Source::new(git_dir, users_dir, clones.clone(), *artifacts));
            let name = format!("index-{}", digest(dir.as_os_str().as_encoded_bytes()));
            let (index, lock) = (self.index.with_file_name(name), self.lock.clone());
            let checkout = Self { source, dir, index, lock, copied: Arc::default() };
            submodules.push(Submodule { path, checkout, commit });
        }
        Ok(submodules)
    }

    /// Records that the agent checked out another commit there, if others can get that commit too.
    pub(crate) async fn stage_move_of(&self, submodule: &Submodule) -> Result<()> {
        let head =
            std::fs::read_to_string(submodule.checkout.dir.join(".git/HEAD")).unwrap_or_default();
        let moved = CommitId::new(head.trim());
        let is_id = head.trim().len() == submodule.commit.as_str().len()
            && head.trim().bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_id
            && moved != submodule.commit
            && has_commit(&submodule.checkout.source.git_dir, &moved).await?
        {
            let entry = submodule.path.index_entry(&format!("160000 {moved}"));
            self.git("update-index -z --index-info").input(entry).run().await?;
            submodule.checkout.git("read-tree --reset").arg(&moved).run().await?;
        }
        Ok(())
    }

    /// A git directory that has the commit; nothing if the path is no registered submodule.
    async fn store_with(&self, commit: &CommitId, path: &RepoPath) -> Result<Option<PathBuf>> {
        let users_copy = self.source.users_dir.join(path);
        if users_copy.join(".git").exists() {
            let git_dir = Repo::discover(&users_copy).await?.common_dir;
            if has_commit(&git_dir, commit).await? {
                return Ok(Some(git_dir));
            }
        }
        let Some(url) = self.url_of(path).await? else { return Ok(None) };
        let clone = self.source.clones.join(digest(&url));
        let lock =
            Lock::within(&clone.with_extension("lock"), Duration::from_secs(30 * 60)).await?;
        let _lock = lock
            .ok_or("another run is still fetching it")
            .could_not(format_args!("fetch {path}"))?;
        if !has_commit(&clone, commit).await? {
            fetch(&url, &clone, commit).await.map_err(|error| {
                Error::failed(format!("could not fetch the submodule {path}: {}", error.message))
                    .hint("run `git submodule update --init --recursive` in your checkout")
            })?;
        }
        Ok(Some(clone))
    }

    async fn url_of(&self, path: &RepoPath) -> Result<Option<String>> {
        // The user's list comes first, so that a change cannot choose where Tribunal connects.
        let lists = [&self.source.users_dir, &self.dir].map(|dir| dir.join(".gitmodules"));
        let Some(list) = lists.iter().find(|list| list.is_file()) else { return Ok(None) };
        let listed =
            |words: &str| self.source.git("config --file").arg(list).args(words.split(' '));
        let paths =
            listed(r"-z --get-regexp ^submodule\..*\.path$").answer().await?.unwrap_or_default();
        let suffix = format!(".path\n{path}");
        let Some(name) = paths.split('\0').find_map(|entry| entry.strip_suffix(&suffix)) else {
            return Ok(None);
        };
        let key = format!("{name}.url");
        if let Some(url) = self.source.git("config --get").arg(&key).answer().await? {
            return Ok(Some(url));
        }
        let Some(url) = listed("--get").arg(&key).answer().await? else { return Ok(None) };
        let origin = self.source.git("config --get remote.origin.url").answer().await?;
        let origin = origin.unwrap_or_else(|| self.source.users_dir.display().to_string());
        Ok(Some(resolve_url(&url, &origin)))
    }
}

async fn has_commit(git_dir: &Path, commit: &CommitId) -> Result<bool> {
    let question = Git::new(Path::new("/"), &[], "cat-file -e").env("GIT_DIR", git_dir);
    question.arg(commit).succeeds().await
}

async fn fetch(url: &str, clone: &Path, commit: &CommitId) -> Result<()> {
    Git::new(Path::new("/"), &[], "init --quiet --bare").arg(clone).run().await?;
    let git = |words| Git::new(clone, &[], words).env("GIT_DIR", clone);
    git("config -- remote.origin.url").arg(url).run().await?;
    git("fetch --quiet --tags origin +refs/heads/*:refs/heads/*").run().await?;
    if !has_commit(clone, commit).await? {
        git("fetch --quiet origin").arg(format!("{commit}:refs/pinned/{commit}")).run().await?;
    }
    Ok(())
}

fn resolve_url(url: &str, parent: &str) -> String {
    if !url.starts_with("./") && !url.starts_with("../") {
        return url.to_owned();
    }
    let mut resolved = format!("{}/", parent.trim_end_matches('/'));
    let mut rest = url.trim_start_matches("./");
    while let Some(shorter) = rest.strip_prefix("../") {
        resolved.pop();
        resolved.truncate(resolved.rfind(['/', ':']).map_or(0, |at| at + 1));
        rest = shorter;
    }
    resolved + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relative_urls_start_from_the_parents_remote() {
        assert_eq!(
            resolve_url("../lib.git", "https://host.example/a/app.git/"),
            "https://host.example/a/lib.git"
        );
        assert_eq!(resolve_url("../../b/lib", "git@host.example:a/app"), "git@host.example:b/lib");
        assert_eq!(resolve_url("/srv/lib", "/srv/app"), "/srv/lib");
    }
}
