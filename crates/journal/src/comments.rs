use rusqlite::params;
use tribunal_core::{Result, RunId};

use crate::{Journal, keys};

impl Journal {
    pub fn add_comment(&self, run: &RunId, text: &str) -> Result<()> {
        self.execute("INSERT INTO comments (run, text) VALUES (?, ?)", [run.as_str(), text])
    }

    /// Gives the comments that nobody has heard to `listener`, which hears the same ones whenever
    /// it asks again.
    pub fn hear_comments(&self, run: &RunId, listener: &str) -> Result<Vec<String>> {
        self.write(|db| {
            let first_time = "INSERT OR IGNORE INTO choices VALUES (?, 'heard:' || ?, 'true')";
            if db.execute(first_time, [run.as_str(), listener])? == 1 {
                let take = "UPDATE comments SET heard_by = ?2 WHERE run = ?1 AND heard_by IS NULL";
                db.execute(take, [run.as_str(), listener])?;
            }
            Ok(())
        })?;
        self.comments(run, Some(listener))
    }

    pub fn all_comments(&self, run: &RunId) -> Result<Vec<String>> {
        self.values("SELECT text FROM comments WHERE run = ? ORDER BY number", [run.as_str()])
    }

    /// Those that neither a turn nor a meeting has had.
    pub fn untold_comments(&self, run: &RunId) -> Result<Vec<String>> {
        let (told, unheard) =
            (self.choice(run, keys::TOLD)?.unwrap_or(0), self.comments(run, None)?);
        let later = self.all_comments(run)?.into_iter().skip(told);
        Ok(later.filter(|text| unheard.contains(text)).collect())
    }

    /// With no listener, those that nobody has heard.
    pub fn comments(&self, run: &RunId, listener: Option<&str>) -> Result<Vec<String>> {
        let sql = "SELECT text FROM comments WHERE run = ? AND heard_by IS ? ORDER BY number";
        self.values(sql, params![run.as_str(), listener])
    }
}
