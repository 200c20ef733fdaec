//! What the tasks of one plan share.

use tribunal_core::plan::Task;
use tribunal_core::text::one_line;
use tribunal_core::turn::Access;
use tribunal_journal::keys::GRAPH;
use tribunal_runtime::{Run, Step};

use crate::context::BuildContext;

pub struct TaskContext<'a> {
    pub build: &'a BuildContext<'a>,
    /// Comes before each task's id in its key.
    pub key: String,
    pub approach: &'a str,
}

impl TaskContext<'_> {
    pub fn step(&self, key: &str, task: &Task) -> Step {
        let title = format!(
            "{}: {}",
            key.rsplit('/').next().unwrap_or_default(),
            one_line(&task.title, 60)
        );
        Step::new(key, title).by(&role_for(self.build.run, task))
    }

    pub fn steps(&self, tasks: &[Task]) -> Vec<Step> {
        tasks.iter().map(|task| self.step(&format!("{}/{}", self.key, task.id), task)).collect()
    }

    /// A task's step is `prefix` and its id.
    pub fn announce(
        &self,
        prefix: &str,
        tasks: &[Task],
        steps: &[Step],
    ) -> tribunal_core::Result<()> {
        self.build.run.remember(&format!("{GRAPH}{prefix}"), &(prefix, tasks))?;
        self.build.run.announce(steps)
    }
}

/// The one that the plan names, if that can write; else the run's own.
fn role_for(run: &Run, task: &Task) -> String {
    let named = task.role.as_deref().and_then(|name| run.catalog.roles.find(name));
    let named = named
        .filter(|role| role.access == Access::Write && run.spec.assignment(role.name()).is_some());
    named.map_or(run.spec.worker.clone(), |role| role.name().to_owned())
}
