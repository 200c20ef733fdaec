use rusqlite::params;
use tribunal_core::workers::{Dispatch, Worker};
use tribunal_core::{Error, Result, RunId};

use crate::{Journal, Json, json};

impl Journal {
    /// Tells this journal's steps from another's, where both use one queue or one remote.
    pub fn id(&self) -> Result<String> {
        self.values("SELECT id FROM identity", [])?
            .pop()
            .ok_or_else(|| Error::failed("the journal has lost its id"))
    }

    /// Returns its number.
    pub fn add_dispatch(&self, run: &RunId, step: &str, inputs: &str) -> Result<i64> {
        // A number that came twice would fetch the result of another step.
        self.durably(|| {
            self.write(|db| {
                let sql = "INSERT INTO dispatches (run, step, inputs) VALUES (?, ?, ?)";
                db.execute(sql, [run.as_str(), step, inputs]).map(|_| db.last_insert_rowid())
            })
        })
    }

    pub fn set_dispatch(&self, dispatch: &Dispatch) -> Result<()> {
        self.execute(
            "UPDATE dispatches SET worker = ?, has_ended = ? WHERE number = ?",
            params![dispatch.worker.as_ref().map(Json), dispatch.has_ended, dispatch.number],
        )
    }

    /// Oldest first; of one step or of the whole run.
    pub fn dispatches(&self, run: &RunId, step: Option<&str>) -> Result<Vec<Dispatch>> {
        let sql =
            "SELECT * FROM dispatches WHERE run = ?1 AND (?2 IS NULL OR step = ?2) ORDER BY number";
        self.rows(sql, params![run.as_str(), step], |row| {
            Ok(Dispatch {
                number: row.get("number")?,
                step: row.get("step")?,
                inputs: row.get("inputs")?,
                worker: json::<Option<Worker>>(row, "worker")?,
                has_ended: row.get("has_ended")?,
            })
        })
    }
}
