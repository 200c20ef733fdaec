use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tribunal_core::{Result, RunId};

use crate::{Journal, Json, json};

impl Journal {
    pub fn choice<T: DeserializeOwned>(&self, run: &RunId, key: &str) -> Result<Option<T>> {
        let sql = "SELECT value FROM choices WHERE run = ? AND key = ?";
        Ok(self.decoded(sql, [run.as_str(), key])?.pop())
    }

    /// Those of a project's runs whose key starts so, newest first.
    pub fn choices_in<T: DeserializeOwned>(
        &self,
        project: &str,
        start: &str,
    ) -> Result<Vec<(RunId, T)>> {
        let sql = "SELECT run, value FROM runs JOIN choices ON run = id \
                   WHERE project = ? AND key GLOB ? || '*' ORDER BY number DESC, choices.rowid DESC";
        self.rows(sql, [project, start], |row| {
            Ok((RunId::new(row.get::<_, String>("run")?), json(row, "value")?))
        })
    }

    /// A run's whose key starts so.
    pub fn choices_of<T: DeserializeOwned>(&self, run: &RunId, start: &str) -> Result<Vec<T>> {
        let sql = "SELECT value FROM choices WHERE run = ? AND key GLOB ? || '*'";
        self.decoded(sql, [run.as_str(), start])
    }

    pub fn set_choice(&self, run: &RunId, key: &str, value: &impl Serialize) -> Result<()> {
        let sql = "REPLACE INTO choices VALUES (?, ?, ?)";
        self.execute(sql, params![run.as_str(), key, Json(value)])
    }
}
