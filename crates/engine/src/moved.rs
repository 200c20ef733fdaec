//! A project is named by its repository's path. When that has changed, its runs follow it.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use tribunal_core::{Context, Result, RunId};
use tribunal_git::Repo;
use tribunal_journal::RunRecord;
use tribunal_process::lock::Lock;
use tribunal_steps::{Local, checkouts_folder, pools_folder, refs};

use crate::Engine;
use crate::opened_checkout::{self, Label};

impl Engine {
    /// Calls git only in a checkout where the journal has no run.
    pub(crate) fn follow_a_moved_repository(&self) -> Result<()> {
        let Some(root) = self.dir.ancestors().find(|dir| dir.join(".git").exists()) else {
            return Ok(());
        };
        if !self.journal.has_runs_only_elsewhere(root)? {
            return Ok(());
        }
        // The caller may or may not be in a runtime.
        let follow = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.could_not("start")?.block_on(self.take_over_runs())
        };
        std::thread::scope(|scope| scope.spawn(follow).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    async fn take_over_runs(&self) -> Result<()> {
        // The command itself says what is wrong with the repository, if it needs one.
        let Ok(repo) = Repo::discover(&self.dir).await else { return Ok(()) };
        let Ok(ids) = runs_with_refs(&repo).await else { return Ok(()) };
        let mut seen = HashSet::from([repo.project()]);
        for id in ids {
            let Some(run) = self.journal.run(&id)?.filter(|it| seen.insert(it.project.clone()))
            else {
                continue;
            };
            let _alone = self.hold_briefly(&RunId::new(&run.project)).await?;
            let runs = self.journal.runs(Some(&run.project), u32::MAX)?;
            if !runs.is_empty() && self.is_gone(&runs).await {
                self.move_checkouts(&run.project, &repo).await?;
                self.move_records(&run.project, runs, &repo)?;
            }
        }
        Ok(())
    }

    /// Otherwise this repository is a copy of theirs.
    async fn is_gone(&self, runs: &[RunRecord]) -> bool {
        for root in BTreeSet::from_iter(runs.iter().map(|run| &run.root)) {
            if let Ok(there) = Repo::discover(root).await
                && let Ok(ids) = runs_with_refs(&there).await
                && runs.iter().any(|run| run.project == there.project() && ids.contains(&run.id))
            {
                return false;
            }
        }
        !runs.iter().any(|run| Lock::is_held(&self.owner_lock(&run.id)))
    }

    async fn move_checkouts(&self, project: &str, repo: &Repo) -> Result<()> {
        for folder in [checkouts_folder(&self.places.state)?, pools_folder(&self.places.state)?] {
            move_into(&folder.join(project), &folder.join(repo.project()))
                .could_not("move the checkouts of a repository that has moved")?;
        }
        for (checkout, label) in opened_checkout::all_in(&self.open_folder(&repo.project())?) {
            repo.reconnect_worktree(&checkout.dir).await?;
            checkout.set_label(&Label { home: repo.root().into(), ready_for: None, ..label })?;
        }
        // What is installed in the pools knows its old path. This saves their work first.
        tribunal_steps::learn_secrets(repo).await?;
        Local::new(repo, &self.places.state)?.sweep().await.map(drop)
    }

    fn move_records(&self, project: &str, runs: Vec<RunRecord>, repo: &Repo) -> Result<()> {
        for RunRecord { id, root, mut spec, .. } in runs {
            if let Some(forge) = &mut spec.forge
                && let Ok(inner) = Path::new(&forge.home).strip_prefix(root)
            {
                forge.home = repo.root().join(inner).components().as_path().display().to_string();
                self.journal.set_spec(&id, &spec)?;
            }
        }
        self.journal.move_project(project, &repo.project(), repo.root())
    }
}

/// By their own refs, or after `clean` by the ends of their branches' names.
async fn runs_with_refs(repo: &Repo) -> Result<BTreeSet<RunId>> {
    let (pins, branches) = tokio::try_join!(repo.refs(refs::ALL), repo.refs("refs/heads"))?;
    let pinned = pins.iter().filter_map(|name| name.split('/').nth(2));
    let branches = branches.iter().filter(|name| name.starts_with("refs/heads/tribunal"));
    Ok(pinned.chain(branches.filter_map(|name| name.rsplit('-').next())).map(RunId::new).collect())
}

/// What is in the way stays, on both sides.
fn move_into(from: &Path, to: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(to)?;
    for entry in std::fs::read_dir(from).into_iter().flatten().flatten() {
        let target = to.join(entry.file_name());
        if !target.exists() {
            std::fs::rename(entry.path(), target)?;
        }
    }
    let _ = std::fs::remove_dir(from);
    Ok(())
}
