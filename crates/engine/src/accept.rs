//! `accept`: tests that a repository does without, since they run on neither tree.

use tribunal_core::proof::Acceptance;
use tribunal_core::text::one_line;
use tribunal_core::time::Timestamp;
use tribunal_core::{Error, Result};
use tribunal_git::Repo;

use crate::Engine;

impl Engine {
    /// Gives all that stand for this repository afterwards.
    pub async fn accept(&self, names: &[String], undo: bool, by: &str) -> Result<Vec<Acceptance>> {
        let project = Repo::discover(&self.dir).await?.project();
        let known = self.journal.acceptances(&project)?;
        let is_wrong = |name: &&String| {
            name.trim().is_empty() || (undo && known.iter().all(|it| it.name != **name))
        };
        if let Some(name) = names.iter().find(is_wrong) {
            return Err(Error::usage(format!("`{}` is not accepted", one_line(name, 60)))
                .hint("`tribunal accept` lists what is"));
        }
        for name in names {
            let acceptance =
                Acceptance { name: name.clone(), by: by.to_owned(), at: Timestamp::now() };
            match undo {
                true => self.journal.remove_acceptance(&project, name)?,
                false => self.journal.add_acceptance(&project, &acceptance)?,
            }
        }
        self.journal.acceptances(&project)
    }
}
