//! Keeping a finding from blocking later runs.

use tribunal_core::finding::Dismissal;
use tribunal_core::text::one_line;
use tribunal_core::time::Timestamp;
use tribunal_core::{Error, Result};
use tribunal_git::Repo;
use tribunal_process::secrets::Secrets;

use crate::Engine;
use crate::engine::refuse_recursion;

impl Engine {
    /// `finding` is `f1`, of the newest run, or `RUN/f1`.
    pub async fn dismiss(&self, finding: &str, reason: &str, by: String) -> Result<Dismissal> {
        refuse_recursion()?;
        let (run, id) =
            finding.rsplit_once('/').map_or((None, finding), |(run, id)| (Some(run), id));
        let record = self.find(run).await?;
        let unknown = || {
            Error::usage(format!("run {} has no finding `{}`", record.id, one_line(id, 20)))
                .hint("`tribunal show RUN` lists them; name one as RUN/f1")
        };
        let found = record
            .progress
            .evidence
            .findings
            .all()
            .iter()
            .find(|it| it.id == id)
            .ok_or_else(unknown)?;
        if reason.trim().is_empty() {
            return Err(Error::usage("the reason is empty")
                .hint("say why it need not be fixed; later receipts will show that"));
        }
        let reason = one_line(&Secrets::of_this_process().redact(reason), 1000);
        let dismissal = Dismissal {
            id: format!("{}/{id}", record.id),
            finding: found.reported.clone(),
            reason,
            by,
            at: Timestamp::now().to_string(),
        };
        self.journal.add_dismissal(&record.project, &dismissal).map(|()| dismissal)
    }

    /// This repository's, once the one named `undone` is taken back.
    pub async fn dismissals(&self, undone: Option<&str>) -> Result<Vec<Dismissal>> {
        let project = Repo::discover(&self.dir).await?.project();
        if let Some(id) = undone {
            if self.journal.dismissals(&project)?.iter().all(|it| it.id != id) {
                return Err(Error::usage(format!("`{}` is not dismissed", one_line(id, 60)))
                    .hint("`tribunal dismiss` lists those that are"));
            }
            self.journal.remove_dismissal(&project, id)?;
        }
        self.journal.dismissals(&project)
    }
}
