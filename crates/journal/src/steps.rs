use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tribunal_core::event::StepStatus;
use tribunal_core::time::Timestamp;
use tribunal_core::{Result, RunId};

use crate::{Journal, Json, json};

/// In the place of a status. The row stays, or later steps would change their numbers.
const WITHDRAWN: &str = "\"withdrawn\"";

pub struct NewStep<'a> {
    pub key: &'a str,
    /// The digest of what the result depends on.
    pub inputs: &'a str,
    pub title: &'a str,
    pub role: Option<&'a str>,
}

#[derive(Debug, Clone)]
pub struct StepRecord {
    /// From 1, and it never changes. 0 for one that only stands for steps to come.
    pub number: usize,
    pub key: String,
    pub title: String,
    pub role: Option<String>,
    pub status: StepStatus,
    pub detail: String,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
}

impl Journal {
    /// The stored result, if the step finished with these very inputs.
    pub fn step_result<T: DeserializeOwned>(
        &self,
        run: &RunId,
        key: &str,
        inputs: &str,
    ) -> Result<Option<T>> {
        let sql = "SELECT result FROM steps WHERE run = ? AND key = ? AND inputs = ? AND result IS NOT NULL";
        Ok(self.decoded(sql, [run.as_str(), key, inputs])?.pop())
    }

    pub fn start_step(&self, run: &RunId, step: &NewStep) -> Result<()> {
        self.execute(
            "INSERT INTO steps (run, key, inputs, title, role, status, started_at) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
             ON CONFLICT DO UPDATE SET inputs = ?3, title = ?4, status = ?6, started_at = ?7,
                 detail = '', ended_at = NULL, result = NULL",
            params![run.as_str(), step.key, step.inputs, step.title, step.role, Json(StepStatus::Running), Timestamp::now().0],
        )
    }

    /// False if all of them were listed already.
    pub fn announce_steps(&self, run: &RunId, steps: &[NewStep]) -> Result<bool> {
        self.write(|db| {
        let mut insert = db.prepare_cached("INSERT OR IGNORE INTO steps (run, key, inputs, title, role, status, started_at) VALUES (?, ?, ?, ?, ?, ?, ?)")?;
        let mut add = |step: &NewStep| insert.execute(params![run.as_str(), step.key, step.inputs, step.title, step.role, Json(StepStatus::Pending), Timestamp::now().0]);
        steps.iter().try_fold(false, |any, step| Ok(add(step)? > 0 || any))
    })
    }

    /// For a planned step that others will stand in for.
    pub fn withdraw_step(&self, run: &RunId, key: &str) -> Result<()> {
        let sql = "UPDATE steps SET status = ? WHERE run = ? AND key = ? AND status = ?";
        self.execute(sql, params![WITHDRAWN, run.as_str(), key, Json(StepStatus::Pending)])
    }

    pub fn withdraw_steps(&self, run: &RunId, prefix: &str) -> Result<()> {
        let sql = "UPDATE steps SET status = ? WHERE run = ? AND instr(key, ?) = 1 AND status = ?";
        self.execute(sql, params![WITHDRAWN, run.as_str(), prefix, Json(StepStatus::Pending)])
    }

    /// With no result, the step runs again on resume.
    pub fn end_step(
        &self,
        run: &RunId,
        key: &str,
        status: StepStatus,
        detail: &str,
        result: Option<&impl Serialize>,
    ) -> Result<()> {
        self.execute(
            "UPDATE steps SET status = ?, detail = ?, ended_at = ?, result = ? WHERE run = ? AND key = ?",
            params![Json(status), detail, Timestamp::now().0, result.map(Json), run.as_str(), key],
        )
    }

    /// Makes a finished step run again.
    pub fn forget_step(&self, run: &RunId, key: &str) -> Result<()> {
        let sql = "UPDATE steps SET result = NULL WHERE run = ? AND key = ?";
        self.execute(sql, [run.as_str(), key])
    }

    /// How many have finished, and how many are known.
    pub fn step_counts(&self, run: &RunId) -> Result<(u32, u32)> {
        let sql = "SELECT count(*) FILTER (WHERE status NOT IN (?, ?, ?)), count(*) FROM steps WHERE run = ? AND status != ?";
        let [a, b, c] = [StepStatus::Pending, StepStatus::Running, StepStatus::Stopped].map(Json);
        Ok(self
            .row(sql, params![a, b, c, run.as_str(), WITHDRAWN], |row| {
                Ok((row.get(0)?, row.get(1)?))
            })?
            .unwrap_or_default())
    }

    /// In the order in which they first started.
    pub fn steps(&self, run: &RunId) -> Result<Vec<StepRecord>> {
        let sql = "SELECT * FROM (
            SELECT (instr(key, ?3) != 1) * sum(instr(key, ?3) != 1) OVER (ORDER BY number) AS place,
                number, key, title, role, status, detail, started_at, ended_at
            FROM steps WHERE run = ?1
        ) WHERE status != ?2 ORDER BY number";
        self.rows(sql, [run.as_str(), WITHDRAWN, crate::keys::OUTLINE], |row| {
            Ok(StepRecord {
                number: row.get::<_, u32>("place")? as usize,
                key: row.get("key")?,
                title: row.get("title")?,
                role: row.get("role")?,
                status: json(row, "status")?,
                detail: row.get("detail")?,
                started_at: Timestamp(row.get("started_at")?),
                ended_at: row.get::<_, Option<i64>>("ended_at")?.map(Timestamp),
            })
        })
    }
}
