//! What a run fixes ahead of its steps: the list of those to come, and choices that timing made.

use serde::Serialize;
use serde::de::DeserializeOwned;
use tribunal_core::Result;
use tribunal_core::event::{EventKind, StepStatus};
use tribunal_journal::NewStep;

use crate::{Remark, Run, Step};

impl Run {
    pub fn recall<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.journal.choice(&self.id, key)
    }

    /// What the newest run of the project that has this key remembers under it.
    pub fn recall_in_project<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        Ok(self.journal.choices_in(&self.repo.project(), key)?.into_iter().next().map(|(_, it)| it))
    }

    /// Before it takes effect, so that a replay can take the same.
    pub fn remember(&self, key: &str, choice: &impl Serialize) -> Result<()> {
        self.journal.set_choice(&self.id, key, choice)
    }

    /// Puts steps on the list before they start.
    pub fn announce(&self, steps: &[Step]) -> Result<()> {
        let keys = Vec::from_iter(steps.iter().map(|step| self.key(&step.key)));
        let rows: Vec<NewStep> = steps
            .iter()
            .zip(&keys)
            .map(|(step, key)| NewStep {
                key,
                inputs: "",
                title: &step.title,
                role: step.role.as_deref(),
            })
            .collect();
        if self.journal.announce_steps(&self.id, &rows)? {
            self.emit(EventKind::Outlined {
                titles: steps.iter().map(|step| step.title.clone()).collect(),
            })?;
        }
        Ok(())
    }

    pub fn withdraw(&self, key: &str) -> Result<()> {
        self.journal.withdraw_step(&self.id, &self.key(key))
    }

    pub fn withdraw_all(&self, prefix: &str) -> Result<()> {
        self.journal.withdraw_steps(&self.id, &self.key(prefix))
    }

    /// Starts a step that is made of others, unless an earlier process has ended it.
    pub fn open(&self, step: &Step) -> Result<()> {
        if self.has_closed(step)? { Ok(()) } else { self.begin(step, "") }
    }

    pub fn close(&self, step: &Step, remark: Remark) -> Result<()> {
        if self.has_closed(step)? {
            return Ok(());
        }
        self.end(&step.key, remark.status, remark.detail, Some(&true))
    }

    /// Lists something that has taken no time.
    pub fn mark(&self, step: &Step, remark: Remark) -> Result<()> {
        self.open(step).and_then(|()| self.close(step, remark))
    }

    /// It starts again on `resume`.
    pub fn suspend(&self, step: &Step) -> Result<()> {
        self.end(&step.key, StepStatus::Stopped, String::new(), None::<&bool>)
    }

    fn has_closed(&self, step: &Step) -> Result<bool> {
        Ok(self.journal.step_result::<bool>(&self.id, &self.key(&step.key), "")?.is_some())
    }
}
