use rusqlite::params;
use tribunal_core::event::{Event, EventKind};
use tribunal_core::span::Moment;
use tribunal_core::{Result, RunId};

use crate::{Journal, Json, json};

impl Journal {
    pub fn append_event(&self, run: &RunId, kind: EventKind) -> Result<Event> {
        let at = Moment::now();
        let seq = self.write(|db| {
            db.prepare_cached("INSERT INTO events (run, at, kind) VALUES (?, ?, ?)")?
                .insert(params![run.as_str(), at.0, Json(&kind)])
        })?;
        Ok(Event { seq, run: run.clone(), at, kind })
    }

    pub fn events(&self, run: &RunId) -> Result<Vec<Event>> {
        self.events_after(run, 0)
    }

    /// Its `seq`; 0 if there is none.
    pub fn last_event(&self, run: &RunId) -> Result<i64> {
        Ok(self
            .row("SELECT coalesce(max(seq), 0) FROM events WHERE run = ?", [run.as_str()], |row| {
                row.get(0)
            })?
            .unwrap_or(0))
    }

    pub fn events_after(&self, run: &RunId, seq: i64) -> Result<Vec<Event>> {
        self.rows(
            "SELECT * FROM events WHERE run = ? AND seq > ? ORDER BY seq",
            params![run.as_str(), seq],
            |row| {
                Ok(Event {
                    seq: row.get("seq")?,
                    run: run.clone(),
                    at: Moment(row.get("at")?),
                    kind: json(row, "kind")?,
                })
            },
        )
    }
}
