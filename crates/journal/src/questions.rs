use rusqlite::{Row, params};
use tribunal_core::question::{Answer, Choice, Question};
use tribunal_core::{Context, Result, RunId};

use crate::{Journal, Json, json};

impl Journal {
    /// The question with this key and wording, which is put only once.
    pub fn pose(&self, run: &RunId, key: &str, choice: &Choice) -> Result<Question> {
        let sql = "SELECT * FROM questions WHERE run = ? AND key = ? AND choice = ?";
        let known = || self.row(sql, params![run.as_str(), key, Json(choice)], read);
        if known()?.is_none() {
            let sql = "INSERT INTO questions (run, key, choice) VALUES (?, ?, ?)";
            self.execute(sql, params![run.as_str(), key, Json(choice)])?;
        }
        known()?.map(|(_, question)| question).ok_or("it is gone").could_not("record a question")
    }

    pub fn question(&self, id: &str) -> Result<Option<(RunId, Question)>> {
        self.row("SELECT * FROM questions WHERE 'q' || number = ?", [id], read)
    }

    pub fn is_answered(&self, run: &RunId, key: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM questions WHERE run = ? AND key = ? AND answer IS NOT NULL";
        Ok(self.row(sql, [run.as_str(), key], |_| Ok(()))?.is_some())
    }

    pub fn questions(&self, run: &RunId) -> Result<Vec<Question>> {
        self.questions_under(run, "")
    }

    /// Those whose key starts so.
    pub fn questions_under(&self, run: &RunId, start: &str) -> Result<Vec<Question>> {
        let sql = "SELECT * FROM questions WHERE run = ? AND key GLOB ? || '*' ORDER BY number";
        self.rows(sql, [run.as_str(), start], |row| Ok(read(row)?.1))
    }

    /// The first answer stands. False if there was one already.
    pub fn answer(&self, id: &str, answer: &Answer) -> Result<bool> {
        let sql = "UPDATE questions SET answer = ? WHERE 'q' || number = ? AND answer IS NULL";
        self.write(|db| db.execute(sql, params![Json(answer), id])).map(|changed| changed == 1)
    }
}

fn read(row: &Row) -> rusqlite::Result<(RunId, Question)> {
    let id = format!("q{}", row.get::<_, i64>("number")?);
    Ok((
        RunId::new(row.get::<_, String>("run")?),
        Question { id, choice: json(row, "choice")?, answer: json(row, "answer")? },
    ))
}
