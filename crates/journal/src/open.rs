//! Opening the journal, and bringing an older one up to date.

use std::fs::File;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use rusqlite::Connection;
use rusqlite::config::DbConfig;
use rusqlite_migration::{M, Migrations};
use tribunal_core::{Error, Result};

use crate::Journal;

/// A released migration never changes; a new format is a new entry.
const MIGRATIONS: &[M] =
    &[M::up(include_str!("../migrations/01.sql")), M::up(include_str!("../migrations/02.sql"))];
const VERSION: u32 = MIGRATIONS.len() as u32;

impl Journal {
    pub fn open(path: &Path) -> Result<Self> {
        let unusable = |cause: &dyn std::fmt::Display| {
            Error::usage(format!("could not open the journal {}: {cause}", path.display()))
                .hint("move it aside, or set TRIBUNAL_HOME to another folder")
        };
        let (mut connection, version) = connect(path).map_err(|cause| unusable(&cause))?;
        if version > VERSION {
            // Closing would otherwise fold the newer version's log into the file.
            let _ = connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
            return Err(Error::usage(format!(
                "the journal {} is from a newer Tribunal (format {version}; this one reads up to {VERSION})",
                path.display()
            ))
            .hint("upgrade Tribunal, or set TRIBUNAL_HOME to another folder"));
        }
        if version < VERSION {
            migrate(&mut connection, path).map_err(|cause| unusable(&cause))?;
        }
        Ok(Self(Mutex::new(connection)))
    }
}

fn connect(path: &Path) -> rusqlite::Result<(Connection, u32)> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(60))?;
    let version = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    connection.pragma_update(None, "foreign_keys", true)?;
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    Ok((connection, version))
}

fn migrate(connection: &mut Connection, path: &Path) -> Result<(), Box<dyn std::error::Error>> {
    // SQLite does not wait for another process that is switching the same file to WAL.
    let one_at_a_time = File::create(path.with_extension("lock"))?;
    one_at_a_time.lock()?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    Ok(Migrations::from_slice(MIGRATIONS).to_latest(connection)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_forge_operation_of_format_1_becomes_a_workflow() {
        use serde_json::json;
        for (workflow, operation, now) in [
            (json!("errand"), json!({"new_issue": {"a": 1}}), json!({"new_issue": {"a": 1}})),
            (json!("errand"), json!({"stages": {"a": 1}}), json!({"issue": {"a": 1}})),
            (json!("errand"), json!({"publish": {"a": 1}}), json!({"pull_request": {"a": 1}})),
            (
                json!({"review": {"b": 2}}),
                json!({"review": {"a": 1}}),
                json!({"pull_review": [{"b": 2}, {"a": 1}]}),
            ),
        ] {
            let mut db = Connection::open_in_memory().unwrap();
            let migrations = Migrations::from_slice(MIGRATIONS);
            migrations.to_version(&mut db, 1).unwrap();
            let spec = json!({"workflow": workflow, "forge": {"home": "h", "errand": operation}});
            let insert = "INSERT INTO runs (id, project, root, created_at, updated_at, outcome, limits, progress, spec) VALUES ('a', '', x'', 0, 0, '', '', '', ?)";
            db.execute(insert, [spec.to_string()]).unwrap();
            migrations.to_latest(&mut db).unwrap();
            let spec: serde_json::Value =
                db.query_row("SELECT spec FROM runs", [], |row| crate::json(row, "spec")).unwrap();
            assert_eq!(spec, json!({"workflow": now, "forge": {"home": "h"}}));
        }
    }

    #[test]
    fn many_processes_can_create_the_journal_at_once() {
        for _ in 0..10 {
            let dir = tempfile::tempdir().unwrap();
            let path = dir.path().join("journal.db");
            std::thread::scope(|scope| {
                for _ in 0..8 {
                    scope.spawn(|| {
                        assert_eq!(Journal::open(&path).unwrap().runs(None, 1).unwrap().len(), 0)
                    });
                }
            });
            let mode: String = connect(&path)
                .unwrap()
                .0
                .pragma_query_value(None, "journal_mode", |row| row.get(0))
                .unwrap();
            assert_eq!(mode, "wal");
        }
    }
}
