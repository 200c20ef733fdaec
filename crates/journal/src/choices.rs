use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tribunal_core::{Result, RunId};

use crate::{Journal, Json, json};

impl Journal {
    pub fn choice<T: DeserializeOwned>(&self, run: &RunId, key: &str) -> Result<Option<T>> {
        self.row(
            "SELECT value FROM choices WHERE run = ? AND key = ?",
            [run.as_str(), key],
            |row| json(row, "value"),
        )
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
        self.rows(
            "SELECT value FROM choices WHERE run = ? AND key GLOB ? || '*'",
            [run.as_str(), start],
            |row| json(row, "value"),
        )
    }

    pub fn set_choice(&self, run: &RunId, key: &str, value: &impl Serialize) -> Result<()> {
        self.execute(
            "REPLACE INTO choices VALUES (?, ?, ?)",
            params![run.as_str(), key, Json(value)],
        )
    }
}
