//! What the person says to a run while it goes on.

use tribunal_core::Result;
use tribunal_core::text::one_line;

use super::Run;

impl Run {
    /// The comments that nobody has heard. On a replay, the same ones as the first time.
    pub fn hear_comments(&self, listener: &str) -> Result<Vec<String>> {
        self.journal.hear_comments(&self.id, listener)
    }

    pub fn note_unheard_comments(&self) -> Result<()> {
        for text in self.journal.comments(&self.id, None)? {
            self.note(format!(
                "this comment came too late for a meeting: {}",
                one_line(&text, 200)
            ));
        }
        Ok(())
    }
}
