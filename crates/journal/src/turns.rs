use rusqlite::{Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tribunal_core::budget::TurnUsage;
use tribunal_core::time::Timestamp;
use tribunal_core::{CommitId, Context, Result, RunId};

use crate::{Journal, Json, json};

pub struct NewTurn<'a, Request> {
    pub step: &'a str,
    pub inputs: &'a str,
    pub role: &'a str,
    pub backend: &'a str,
    pub request: &'a Request,
}

pub struct TurnRecord<Request, Outcome> {
    /// Unique in the journal.
    pub number: i64,
    pub step: String,
    pub inputs: String,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub request: Request,
    /// Nothing while the turn runs, or if its owner died.
    pub outcome: Option<Outcome>,
}

/// A turn that counts against the budget. One that has not ended has no price yet.
pub struct TurnCost {
    pub number: i64,
    pub step: String,
    pub role: String,
    pub backend: String,
    pub usage: TurnUsage,
}

impl Journal {
    /// The digest under which an earlier release took this step's turn from `start`.
    pub fn inputs_before_upgrade(
        &self,
        run: &RunId,
        step: &str,
        start: &CommitId,
    ) -> Result<Option<String>> {
        let sql = "SELECT inputs FROM turns WHERE run = ? AND step = ? AND start_before_upgrade = ? ORDER BY number";
        self.row(sql, [run.as_str(), step, start.as_str()], |row| row.get(0))
    }

    /// Records the intent, and returns the turn's number.
    pub fn start_turn(&self, run: &RunId, turn: &NewTurn<impl Serialize>) -> Result<i64> {
        self.durably(|| {
            self.write(|db| {
                db.execute(
                    "INSERT INTO turns (run, step, inputs, role, backend, started_at, usage, request)
                     VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    params![
                        run.as_str(),
                        turn.step,
                        turn.inputs,
                        turn.role,
                        turn.backend,
                        Timestamp::now().0,
                        Json(TurnUsage::default()),
                        Json(turn.request)
                    ],
                )?;
                Ok(db.last_insert_rowid())
            })
        })
    }

    /// With no usage the turn does not count. `backoff` holds every run off the limit of that name.
    pub fn end_turn(
        &self,
        number: i64,
        outcome: &impl Serialize,
        usage: Option<TurnUsage>,
        backoff: Option<(&str, Timestamp)>,
    ) -> Result<()> {
        self.durably(|| {
            self.write(|db| {
                db.execute(
                    "UPDATE turns SET ended_at = ?, usage = ?, outcome = ? WHERE number = ?",
                    params![Timestamp::now().0, usage.map(Json), Json(outcome), number],
                )?;
                if let Some((limit, Timestamp(until))) = backoff {
                    db.execute(
                        "INSERT INTO backoffs VALUES (?2, ?1)
                         ON CONFLICT DO UPDATE SET until = max(until, ?1)",
                        params![until, limit],
                    )?;
                }
                Ok(())
            })
        })
    }

    /// Oldest first; of one step or of the whole run.
    pub fn turns<Request: DeserializeOwned, Outcome: DeserializeOwned>(
        &self,
        run: &RunId,
        step: Option<&str>,
    ) -> Result<Vec<TurnRecord<Request, Outcome>>> {
        let sql =
            "SELECT * FROM turns WHERE run = ?1 AND (?2 IS NULL OR step = ?2) ORDER BY number";
        self.rows(sql, params![run.as_str(), step], read)
    }

    /// Those with no outcome yet.
    pub fn open_turns<Request: DeserializeOwned, Outcome: DeserializeOwned>(
        &self,
        run: &RunId,
    ) -> Result<Vec<TurnRecord<Request, Outcome>>> {
        let sql = "SELECT * FROM turns WHERE run = ? AND ended_at IS NULL ORDER BY number";
        self.rows(sql, [run.as_str()], read)
    }

    pub fn costs(&self, run: &RunId) -> Result<Vec<TurnCost>> {
        let sql = "SELECT step, role, backend, usage, number FROM turns WHERE run = ? AND usage IS NOT NULL ORDER BY number";
        self.rows(sql, [run.as_str()], |row| {
            Ok(TurnCost {
                number: row.get("number")?,
                step: row.get(0)?,
                role: row.get(1)?,
                backend: row.get(2)?,
                usage: json(row, "usage")?,
            })
        })
    }

    /// When a backend may be called again, if that is still to come.
    pub fn backoff(&self, backend: &str) -> Result<Option<Timestamp>> {
        let sql = "SELECT until FROM backoffs WHERE backend = ? AND until > ?";
        self.row(sql, params![backend, Timestamp::now().0], |row| row.get(0).map(Timestamp))
    }

    pub fn clear_backoff(&self, backend: &str) -> Result<()> {
        self.execute("DELETE FROM backoffs WHERE backend = ?", [backend])
    }

    /// Every write survives a kill; what was paid for must survive a power cut too.
    pub(crate) fn durably<T>(&self, write: impl FnOnce() -> Result<T>) -> Result<T> {
        let set = |mode| {
            self.connection()
                .pragma_update(None, "synchronous", mode)
                .could_not("write to the journal")
        };
        set("FULL")?;
        let written = write();
        set("NORMAL").and(written)
    }
}

fn read<Request: DeserializeOwned, Outcome: DeserializeOwned>(
    row: &Row,
) -> rusqlite::Result<TurnRecord<Request, Outcome>> {
    Ok(TurnRecord {
        number: row.get("number")?,
        step: row.get("step")?,
        inputs: row.get("inputs")?,
        started_at: Timestamp(row.get("started_at")?),
        ended_at: row.get::<_, Option<i64>>("ended_at")?.map(Timestamp),
        request: json(row, "request")?,
        outcome: json(row, "outcome")?,
    })
}
