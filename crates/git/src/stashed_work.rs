//! Work that an agent put away with git: stashed, or committed and then switched away from.

use std::collections::HashSet;
use std::fs;

use tribunal_core::ids::Revision;
use tribunal_core::run::LeftOut;
use tribunal_core::{Result, TreeId};

use crate::path::{RepoPath, names};
use crate::{Checkout, Repo, Screen};

impl Checkout {
    /// Copies the agent's own refs to the user's repository, and names those with work, newest first.
    /// Also gives those that do not pass the screen.
    pub(crate) async fn save_stashed_work(
        &self,
        repo: &Repo,
        start: &Revision,
        screen: &Screen<'_>,
        namespace: &str,
    ) -> Result<(Vec<String>, Vec<RepoPath>)> {
        let objects = fs::read_dir(self.dir.join(".git/objects")).into_iter().flatten().flatten();
        if objects.map(|entry| entry.file_name()).all(|name| name == "info") {
            return Ok(Default::default());
        }
        self.name_unnamed_work();
        // An agent can break its own repository; the working files are saved all the same.
        let heads =
            repo.git("ls-remote --heads").arg(&self.dir).answer().await?.unwrap_or_default();
        let given = self.given_refs();
        let own = heads.lines().filter(|head| !given.contains(&head.replace('\t', " ")));
        let (mut refspecs, mut refused) = (String::new(), Vec::new());
        for (commit, name) in own.filter_map(|head| head.split_once("\trefs/heads/")) {
            match self.passes(repo, &start.tree, screen, commit).await? {
                true => refspecs += &format!("+refs/heads/{name}:{namespace}/git/{name}\n"),
                false => refused.push(RepoPath::new(format!(".git/refs/heads/{name}"))),
            }
        }
        let fetch = repo.git(
            "fetch --quiet --no-tags --no-write-fetch-head --no-recurse-submodules --no-prune --stdin",
        );
        // With no refspec, it would fetch HEAD.
        if !refspecs.is_empty() {
            fetch.arg(&self.dir).input(refspecs).output().await?;
        }
        let mut stashed_work = Vec::new();
        for name in repo.refs(&format!("{namespace}/git")).await? {
            let differs = repo.resolve(&name).await?.is_some_and(|saved| saved.tree != start.tree);
            if (differs || untracked_part(repo, &name).await?.is_some())
                && repo.is_ancestor(&start.commit, &name).await?
            {
                stashed_work.push(name);
            }
        }
        Ok((stashed_work, refused))
    }

    /// The user's refs as the repository was given them, each as `ID NAME`.
    fn given_refs(&self) -> HashSet<String> {
        let refs = fs::read(self.record_of_given_refs()).unwrap_or_default();
        String::from_utf8_lossy(&refs).lines().map(str::to_owned).collect()
    }

    /// Stashes, and commits left on a detached HEAD, are known to the reflogs alone.
    fn name_unnamed_work(&self) {
        let own = self.dir.join(".git");
        let log = |name: &str| fs::read_to_string(own.join("logs").join(name)).unwrap_or_default();
        let (head, stash) = (log("HEAD"), log("refs/stash"));
        let was_detached = |entry: &&str| {
            let from = entry.split("moving from ").nth(1);
            from.is_some_and(|from| from.split(' ').next() == entry.split(' ').next())
        };
        let left = head.lines().filter(was_detached);
        let left = left.filter_map(|entry| Some(("detached", entry.split(' ').next()?)));
        let stashed = stash.lines().filter_map(|entry| Some(("stash", entry.split(' ').nth(1)?)));
        for (at, (kind, id)) in left.chain(stashed).enumerate() {
            let name = own.join(format!("refs/heads/{kind}-{at}"));
            // Never through a link: Tribunal is not in the sandbox that the agent was in.
            if name.parent().and_then(|heads| heads.canonicalize().ok())
                == self.dir.canonicalize().ok().map(|dir| dir.join(".git/refs/heads"))
            {
                let _ = fs::File::create_new(name).and_then(|mut file| {
                    std::io::Write::write_all(&mut file, format!("{id}\n").as_bytes())
                });
            }
        }
    }

    pub(crate) async fn restore_stashed_work(&self, repo: &Repo, name: &str) -> Result<()> {
        self.git("restore --worktree --source").args([name, "."]).run().await?;
        if let Some(untracked) = untracked_part(repo, name).await? {
            let restore = self.git("restore --worktree --overlay --source");
            restore.arg(&untracked.commit).arg(".").output().await?;
        }
        Ok(())
    }

    /// The files that each of these refs changes and the result does not.
    pub(crate) async fn left_in_stashed_work(
        &self,
        repo: &Repo,
        stashed_work: &[String],
        start: &TreeId,
        result: &TreeId,
    ) -> Result<Vec<LeftOut>> {
        let mut left_out = Vec::new();
        let head = fs::read_to_string(self.dir.join(".git/HEAD")).unwrap_or_default();
        // What the agent undid on the branch that it stands on, it meant to undo.
        let is_current = |name: &&String| {
            head.trim()
                .strip_prefix("ref: refs/heads/")
                .is_some_and(|branch| name.ends_with(&format!("/git/{branch}")))
        };
        for name in stashed_work.iter().filter(|name| !is_current(name)) {
            let Some(stashed) = repo.resolve(name).await? else { continue };
            let mut paths = repo.changed_files(start, &stashed.tree).await?;
            if let Some(untracked) = untracked_part(repo, name).await? {
                paths.extend(repo.files(&untracked.tree).await?);
            }
            let delivered = HashSet::<_>::from_iter(repo.changed_files(start, result).await?);
            paths.retain(|path| !delivered.contains(path));
            if !paths.is_empty() {
                let (paths, reference) = (names(&paths), name.clone());
                left_out.push(LeftOut { paths, commit: stashed.commit, reference });
            }
        }
        Ok(left_out)
    }
}

/// A stash keeps untracked files in its third parent.
async fn untracked_part(repo: &Repo, name: &str) -> Result<Option<Revision>> {
    if name.contains("/git/stash-") { repo.resolve(&format!("{name}^3")).await } else { Ok(None) }
}
