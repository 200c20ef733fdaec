//! Transferring commits to and from another machine through a remote. No hook runs, and no branch moves.

use std::path::Path;

use tribunal_core::ids::Revision;
use tribunal_core::{CommitId, Context, Result, TreeId};

use crate::command::Git;
use crate::{Repo, RepoPath};

const PUSH: &str =
    "push --quiet --no-verify --no-signed --no-follow-tags --recurse-submodules=no --";
const FETCH: &str =
    "fetch --quiet --no-prune --no-write-fetch-head --no-recurse-submodules --refmap=";
const PAYLOAD_FILE: &str = "parcel.json";

impl Repo {
    /// A worker's repository cache: a repository with no working files.
    pub async fn open_cache(dir: &Path, url: &str) -> Result<Self> {
        std::fs::create_dir_all(dir).could_not(format_args!("create {}", dir.display()))?;
        Git::new(dir, &[], "init --quiet --template=").run().await?;
        let repo = Self::discover(dir).await?;
        // Submodules may be named relative to it.
        repo.git("config --replace-all remote.origin.url").arg(url).run().await?;
        let collect = Git::new(dir, &["gc.auto=6700", "gc.autoDetach=false"], "gc --auto --quiet");
        collect.run().await.map(|()| repo)
    }

    /// Each commit gets a ref of its own name in `namespace`.
    pub async fn send(&self, remote: &str, namespace: &str, commits: &[CommitId]) -> Result<()> {
        let refspecs = commits.iter().map(|commit| format!("+{commit}:{namespace}/{commit}"));
        self.git(PUSH).arg(remote).args(refspecs).run().await
    }

    /// Fetches what [`Repo::send`] has sent, unless it is here. It gets no ref.
    pub async fn receive(&self, remote: &str, namespace: &str, commit: &CommitId) -> Result<()> {
        let fetch = self.git(FETCH).args(["--no-tags", "--", remote]);
        fetch.arg(format!("{namespace}/{commit}")).run().await
    }

    /// As [`Repo::receive`], for a repository cache. Its ref spares the next fetch the history, and brings
    /// the tags from which some builds take their version.
    pub async fn fetch_into_cache(&self, namespace: &str, commit: &CommitId) -> Result<()> {
        let is_whole =
            self.git("rev-list --objects --quiet").args([commit.as_str(), "--not", "--all"]);
        if is_whole.succeeds().await? {
            return Ok(());
        }
        let refspec = format!("+{namespace}/{commit}:refs/heads/stock");
        self.git(FETCH).args(["--", "origin", &refspec]).run().await
    }

    /// The names of the remote's refs in a namespace.
    pub async fn sent(&self, remote: &str, namespace: &str) -> Result<Vec<String>> {
        let listing = self.git("ls-remote --refs --").arg(remote).arg(format!("{namespace}/*"));
        let listing = listing.text().await?;
        let names = listing.lines().filter_map(|line| Some(line.split_once('\t')?.1));
        Ok(names.filter(|name| name.starts_with(namespace)).map(str::to_owned).collect())
    }

    pub async fn delete_sent(&self, remote: &str, names: &[String]) -> Result<()> {
        for some in names.chunks(500) {
            let refspecs = some.iter().map(|name| format!(":{name}"));
            self.git(PUSH).arg(remote).args(refspecs).run().await?;
        }
        Ok(())
    }

    /// A commit that holds only these bytes.
    pub async fn commit_payload(&self, bytes: Vec<u8>) -> Result<Revision> {
        let blob = self.git("hash-object -w --no-filters --stdin").input(bytes).text().await?;
        let entry = format!("100644 blob {blob}\t{PAYLOAD_FILE}\n");
        let tree = self.git("mktree").input(entry).text().await?;
        self.checkpoint(&TreeId::new(tree), None).await
    }

    pub async fn read_payload(&self, payload: &Revision) -> Result<Vec<u8>> {
        self.read(&payload.tree, &RepoPath::new(PAYLOAD_FILE)).await
    }

    pub async fn uses_lfs(&self, tree: &TreeId) -> Result<bool> {
        let search = self.git("grep --quiet --extended-regexp").env("GIT_LITERAL_PATHSPECS", "0");
        let search = search.args(["^[^#]*filter=lfs", tree.as_str(), "--", "*.gitattributes"]);
        search.succeeds().await
    }
}
