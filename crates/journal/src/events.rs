use rusqlite::{Row, params};
use tribunal_core::event::{Event, EventKind};
use tribunal_core::time::Timestamp;
use tribunal_core::{Result, RunId};

use crate::{Journal, Json, json};

impl Journal {
    pub fn append_event(&self, run: &RunId, kind: EventKind) -> Result<Event> {
        let at = Timestamp::now();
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
        let sql = "SELECT coalesce(max(seq), 0) FROM events WHERE run = ?";
        Ok(self.values(sql, [run.as_str()])?.pop().unwrap_or(0))
    }

    pub fn events_after(&self, run: &RunId, seq: i64) -> Result<Vec<Event>> {
        self.next_events(Some(run), seq, u32::MAX)
    }

    /// The first few after `seq`, of one run or of all.
    pub fn next_events(&self, run: Option<&RunId>, seq: i64, most: u32) -> Result<Vec<Event>> {
        let Some(run) = run else {
            let sql = "SELECT * FROM events WHERE seq > ? ORDER BY seq LIMIT ?";
            return self.rows(sql, params![seq, most], read);
        };
        let sql = "SELECT * FROM events WHERE run = ? AND seq > ? ORDER BY seq LIMIT ?";
        self.rows(sql, params![run.as_str(), seq, most], read)
    }

    /// The last few before `seq`, newest first; of the run or of one step.
    pub fn events_before(
        &self,
        run: &RunId,
        step: Option<&str>,
        seq: i64,
        most: u32,
    ) -> Result<Vec<Event>> {
        let sql = "SELECT * FROM events WHERE run = ?1 AND seq < ?2 AND (?3 IS NULL OR kind ->> 'key' = ?3) ORDER BY seq DESC LIMIT ?4";
        self.rows(sql, params![run.as_str(), seq, step, most], read)
    }

    /// Of the whole journal; 0 if there is none.
    pub fn newest_event(&self) -> Result<i64> {
        Ok(self.values("SELECT coalesce(max(seq), 0) FROM events", [])?.pop().unwrap_or(0))
    }
}

fn read(row: &Row) -> rusqlite::Result<Event> {
    Ok(Event {
        seq: row.get("seq")?,
        run: RunId::new(row.get::<_, String>("run")?),
        at: Timestamp(row.get("at")?),
        kind: json(row, "kind")?,
    })
}
