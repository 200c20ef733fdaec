//! What the person says to a run while it goes on. Meetings hear a comment once; every other turn
//! is told all of them.

use tribunal_core::Result;
use tribunal_core::text::one_line;
use tribunal_journal::keys::{HEARD, TOLD, URGENT};

use crate::Run;

/// How many comments the last turn that builds was told.
const BUILT_WITH: &str = "built-with";

impl Run {
    /// The comments that no meeting has heard. On a replay, the same ones as the first time.
    pub fn hear_comments(&self, listener: &str) -> Result<Vec<String>> {
        self.journal.hear_comments(&self.id, listener)
    }

    /// For a call that is about to start.
    pub(crate) fn tell_comments(&self, role: &str, kind: &str) -> Result<Vec<String>> {
        let comments = self.journal.all_comments(&self.id)?;
        if let count @ 1.. = comments.len() {
            self.remember(TOLD, &count)?;
            self.remember(&format!("{HEARD}{role}"), &(role, count))?;
            if matches!(kind, "implement" | "fix") {
                self.remember(BUILT_WITH, &count)?;
            }
        }
        Ok(comments)
    }

    /// In the person's name. Safe to repeat.
    pub fn add_comment(&self, text: &str) -> Result<()> {
        if !self.journal.all_comments(&self.id)?.iter().any(|it| it == text) {
            self.journal.add_comment(&self.id, text)?;
        }
        Ok(())
    }

    /// Whether the developer had yet to be told one when the workflow first came to `point`.
    pub fn has_comments_for_the_developer(&self, point: &str) -> Result<bool> {
        let key = format!("for-the-developer/{}", self.key(point));
        if let Some(has) = self.recall(&key)? {
            return Ok(has);
        }
        // An earlier release may have been here, and gone on.
        let is_past = self.recall::<usize>(&format!("comments/{}", self.key(point)))?.is_some();
        let has = !is_past
            && self.journal.all_comments(&self.id)?.len() > self.recall(BUILT_WITH)?.unwrap_or(0);
        self.remember(&key, &has).map(|()| has)
    }

    /// How many there were when the workflow first came to `point`.
    pub fn comments_at(&self, point: &str) -> Result<usize> {
        let key = format!("comments/{}", self.key(point));
        if let Some(count) = self.recall(&key)? {
            return Ok(count);
        }
        let count = self.journal.all_comments(&self.id)?.len();
        self.remember(&key, &count).map(|()| count)
    }

    /// Restarts the calls that have not been told an urgent comment.
    pub fn look_for_urgent_comments(&self) {
        if let Ok(Some(count)) = self.recall(URGENT) {
            self.urgent.send_replace(count);
        }
    }

    pub fn untold_comments(&self) -> Result<Vec<String>> {
        self.journal.untold_comments(&self.id)
    }

    pub fn note_unheard_comments(&self) -> Result<()> {
        for text in self.untold_comments()? {
            self.note(format!("this comment came too late: {}", one_line(&text, 200)));
        }
        Ok(())
    }
}
