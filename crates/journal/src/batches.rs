use rusqlite::{Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tribunal_core::budget::{Limits, Usage};
use tribunal_core::ids::BatchId;
use tribunal_core::time::Timestamp;
use tribunal_core::{Error, Result, RunId};

use crate::{Journal, Json, json};

pub struct BatchRecord<Spec> {
    pub id: BatchId,
    pub project: String,
    /// The same file or labels give the same one.
    pub source: String,
    pub limits: Limits,
    pub spec: Spec,
}

#[derive(Clone)]
pub struct ItemRecord<Item> {
    /// Unique in the journal; 0 until it is stored.
    pub number: i64,
    pub item: Item,
    pub run: Option<RunId>,
    /// Why it has no run.
    pub error: Option<Error>,
}

impl Journal {
    /// It has no items yet.
    pub fn create_batch(
        &self,
        project: &str,
        source: &str,
        limits: &Limits,
        spec: &impl Serialize,
    ) -> Result<BatchId> {
        self.write(|db| {
            db.query_row(
                "INSERT INTO batches (id, project, source, created_at, limits, spec)
                 SELECT 'b' || (count(*) + 1), ?, ?, ?, ?, ? FROM batches RETURNING id",
                params![project, source, Timestamp::now().0, Json(limits), Json(spec)],
                |row| row.get::<_, String>(0).map(BatchId::new),
            )
        })
    }

    pub fn update_batch(&self, batch: &BatchRecord<impl Serialize>) -> Result<()> {
        self.execute(
            "UPDATE batches SET limits = ?, spec = ? WHERE id = ?",
            params![Json(&batch.limits), Json(&batch.spec), batch.id.as_str()],
        )
    }

    /// Newest first.
    pub fn batches<Spec: DeserializeOwned>(&self, project: &str) -> Result<Vec<BatchRecord<Spec>>> {
        self.rows("SELECT * FROM batches WHERE project = ? ORDER BY rowid DESC", [project], read)
    }

    /// Puts `items` in place of those that have no run.
    pub fn set_unstarted_items(&self, batch: &BatchId, items: &[impl Serialize]) -> Result<()> {
        self.write(|db| {
            let delete = "DELETE FROM batch_items WHERE batch = ? AND run IS NULL";
            db.execute(delete, [batch.as_str()])?;
            let mut insert = db.prepare("INSERT INTO batch_items (batch, item) VALUES (?, ?)")?;
            items
                .iter()
                .try_for_each(|it| insert.execute(params![batch.as_str(), Json(it)]).map(drop))
        })
    }

    pub fn batch_items<Item: DeserializeOwned>(
        &self,
        batch: &BatchId,
    ) -> Result<Vec<ItemRecord<Item>>> {
        let sql = "SELECT * FROM batch_items WHERE batch = ? ORDER BY number";
        self.rows(sql, [batch.as_str()], |row| {
            Ok(ItemRecord {
                number: row.get("number")?,
                item: json(row, "item")?,
                run: row.get::<_, Option<String>>("run")?.map(RunId::new),
                error: json(row, "error")?,
            })
        })
    }

    pub fn refuse_item(&self, number: i64, error: &Error) -> Result<()> {
        let sql = "UPDATE batch_items SET error = ? WHERE number = ?";
        self.execute(sql, params![Json(error), number])
    }

    /// With the limits that all of its runs share.
    pub fn batch_of(&self, run: &RunId) -> Result<Option<(BatchId, Limits)>> {
        let sql = "SELECT id, limits FROM batches JOIN batch_items ON batch = id WHERE run = ?";
        self.row(sql, [run.as_str()], |row| {
            Ok((BatchId::new(row.get::<_, String>("id")?), json(row, "limits")?))
        })
    }

    pub fn batch_usage(&self, batch: &BatchId) -> Result<Usage> {
        let sql = "SELECT usage FROM batch_items JOIN turns USING (run) WHERE batch = ? AND usage IS NOT NULL";
        Ok(self.rows(sql, [batch.as_str()], |row| json(row, "usage"))?.into_iter().collect())
    }
}

fn read<Spec: DeserializeOwned>(row: &Row) -> rusqlite::Result<BatchRecord<Spec>> {
    Ok(BatchRecord {
        id: BatchId::new(row.get::<_, String>("id")?),
        project: row.get("project")?,
        source: row.get("source")?,
        limits: json(row, "limits")?,
        spec: json(row, "spec")?,
    })
}
