//! Running edited tests on the base apart from the new tests and imports beside them.

use std::collections::BTreeMap;

use tribunal_checks::sources::with_test_replaced;
use tribunal_core::gate::GateRun;
use tribunal_core::proof::Doubt;
use tribunal_runtime::{Flow, Trial, Wanted};

use super::subject::{Subject, focus_on};

impl Subject<'_> {
    /// The doubted tests that could be put into the base's files, and how they fare there.
    pub async fn try_apart(&self, mut doubts: Vec<Doubt>) -> Flow<Option<(Vec<Doubt>, GateRun)>> {
        if doubts.is_empty() {
            return Ok(None);
        }
        let edited = self.edited_files().await?;
        let file = |name: &str| edited.iter().find(|file| file.change.path.to_string() == name);
        let (mut files, mut placed) = (BTreeMap::new(), Vec::new());
        // The cases of one parametrised test share their source.
        doubts.retain(|Doubt { before, after, .. }| {
            let mut place = || {
                let (old, new) = (file(&before.file)?, file(&after.file)?);
                let text: &String = files.get(&old.change.path).unwrap_or(&old.before);
                let text = with_test_replaced((before, text), (after, &new.after))?;
                files.insert(old.change.path.clone(), text);
                Some(())
            };
            let is_placed = placed.contains(after) || place().is_some();
            placed.extend(is_placed.then(|| after.clone()));
            is_placed
        });
        if doubts.is_empty() {
            return Ok(None);
        }
        let tree = self.run.repo.rewrite(&self.base.tree, &Vec::from_iter(files)).await?;
        let revision = self.revision_of(tree).await?;
        let focus = focus_on(doubts.iter().map(|doubt| (&doubt.gate, &doubt.test)));
        let trial = Trial::focused(&revision, &self.checks, focus);
        let step = trial.step("edited-tests", "edited tests alone")?;
        Ok(Some((doubts, self.run.try_gates(&step, &trial, Wanted::Either).await?)))
    }
}
