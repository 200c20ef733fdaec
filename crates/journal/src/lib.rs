//! The journal: runs, steps, turns and events in one SQLite file that every process shares.
//!
//! Internal to Tribunal: this crate offers no stable API.

mod acceptances;
mod batches;
mod boards;
mod catalogs;
mod choices;
mod comments;
mod crash_points;
mod dismissals;
mod dispatches;
mod events;
mod gate_cache;
pub mod keys;
mod open;
mod questions;
mod runs;
mod steps;
mod turns;

use std::sync::{Mutex, MutexGuard, PoisonError};

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSqlOutput, ValueRef};
use rusqlite::{Connection, Params, Row, ToSql, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tribunal_core::{Context, Result};

pub use batches::{BatchRecord, ItemRecord};
pub use runs::{NewRun, RunRecord};
pub use steps::{NewStep, StepRecord};
pub use turns::{NewTurn, TurnCost, TurnRecord};

pub struct Journal(Mutex<Connection>);

impl Journal {
    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let connection = self.connection();
        let rows = connection
            .prepare_cached(sql)
            .and_then(|mut query| query.query_map(params, read)?.collect());
        rows.could_not("read the journal")
    }

    fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.rows(sql, params, read)?.pop())
    }

    /// For a query of one column.
    fn values<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.rows(sql, params, |row| row.get(0))
    }

    /// For a query of one column that holds JSON.
    fn decoded<T: DeserializeOwned>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.rows(sql, params, |row| row.get(0).map(|Json(value)| value))
    }

    fn write<T>(&self, change: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        crash_points::pass();
        let mut connection = self.connection();
        // Taking the write lock first lets SQLite wait for it instead of failing midway.
        let written = connection
            .transaction_with_behavior(TransactionBehavior::Immediate)
            .and_then(|transaction| {
                let value = change(&transaction)?;
                transaction.commit().map(|()| value)
            });
        crash_points::pass();
        written.could_not("write to the journal")
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        self.write(|db| db.prepare_cached(sql)?.execute(params).map(drop))
    }
}

/// A column that holds JSON.
struct Json<T>(T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        let text = serde_json::to_string(&self.0);
        text.map(ToSqlOutput::from)
            .map_err(|cause| rusqlite::Error::ToSqlConversionFailure(cause.into()))
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str_or_null()?.unwrap_or("null"))
            .map(Self)
            .map_err(FromSqlError::other)
    }
}

fn json<T: DeserializeOwned>(row: &Row, column: &str) -> rusqlite::Result<T> {
    row.get(column).map(|Json(value)| value)
}
