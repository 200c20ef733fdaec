//! Where the output of a run's children is kept.

use std::path::{Path, PathBuf};

use tribunal_core::RunId;
use tribunal_process::Spool;

pub struct Logs(PathBuf);

impl Logs {
    pub fn under(state_dir: &Path) -> Self {
        Self(state_dir.join("logs"))
    }

    pub fn of_run(&self, run: &RunId) -> PathBuf {
        self.0.join(run.as_str())
    }

    pub fn of_turn(&self, run: &RunId, number: i64) -> Spool {
        Spool::at(self.of_run(run).join(format!("turn-{number}")))
    }

    /// Holds a folder for each command that the step ran.
    pub fn of_step(&self, run: &RunId, step: &str) -> PathBuf {
        self.of_run(run).join(step.replace('/', "-"))
    }
}
