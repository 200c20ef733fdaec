use std::time::Duration;

use rusqlite::params;
use tribunal_core::Result;
use tribunal_core::gate::GateRun;
use tribunal_core::time::Timestamp;

use crate::{Journal, Json, json};

/// Tools and services change without the tree changing, so no result is kept for long.
const KEPT_FOR_MS: i64 = 24 * 3600 * 1000;

impl Journal {
    /// With its age.
    pub fn cached_gates(&self, key: &str) -> Result<Option<(GateRun, Duration)>> {
        self.row(
            "SELECT at, result FROM gate_cache WHERE key = ? AND at > ?",
            params![key, Timestamp::now().0 - KEPT_FOR_MS],
            |row| Ok((json(row, "result")?, Timestamp::now().since(Timestamp(row.get("at")?)))),
        )
    }

    pub fn cache_gates(&self, key: &str, gates: &GateRun) -> Result<()> {
        self.write(|db| {
            db.execute("DELETE FROM gate_cache WHERE at <= ?", [Timestamp::now().0 - KEPT_FOR_MS])?;
            let sql = "REPLACE INTO gate_cache VALUES (?, ?, ?)";
            db.execute(sql, params![key, Timestamp::now().0, Json(gates)]).map(drop)
        })
    }
}
