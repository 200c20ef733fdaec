//! `clean`: giving back disk space without losing work.

use serde::Serialize;
use tribunal_core::{Result, RunId};
use tribunal_git::Repo;
use tribunal_steps::{Local, Logs, Swept, refs};

use super::Engine;

#[derive(Debug, Serialize)]
pub struct CleanReport {
    #[serde(flatten)]
    pub swept: Swept,
    pub refs_removed: usize,
    /// Running or paused, and so left alone.
    pub runs_kept: Vec<RunId>,
}

impl Engine {
    /// Branches, the journal and work that is on no branch always stay.
    pub async fn clean(&self, logs_too: bool) -> Result<CleanReport> {
        let repo = Repo::discover(&self.dir).await?;
        let swept = Local::new(&repo, &self.places.state).sweep().await?;
        let (all_refs, branches) =
            tokio::try_join!(repo.refs("refs/tribunal"), repo.refs("refs/heads"))?;
        let (mut pins, mut runs_kept) = (Vec::new(), Vec::new());
        for record in self.journal.runs(Some(&repo.project()), u32::MAX)? {
            let id = record.id;
            if !record.outcome.is_final() {
                runs_kept.push(id);
                continue;
            }
            let has_branch = record
                .progress
                .branch
                .is_some_and(|branch| branches.contains(&format!("refs/heads/{branch}")));
            let is_only_copy = |name: &String| {
                name.starts_with(&refs::saved(&id))
                    || (*name == refs::delivered(&id) && !has_branch)
            };
            let namespace = format!("{}/", refs::of_run(&id));
            pins.extend(
                all_refs
                    .iter()
                    .filter(|name| name.starts_with(&namespace) && !is_only_copy(name))
                    .cloned(),
            );
            if logs_too {
                tribunal_git::remove(&Logs::under(&self.places.state).of_run(&id))?;
            }
        }
        repo.delete_refs(&pins).await?;
        Ok(CleanReport { swept, refs_removed: pins.len(), runs_kept })
    }
}
