//! Adding text to a person's file.

use tribunal_core::Result;

use super::record::{Record, Written};
use crate::output::TextFile;

/// Text that goes into a file, whose other bytes stay.
pub struct Addition {
    pub(super) file: TextFile,
    pub path: String,
    pub text: String,
    pub(super) at: usize,
}

impl Addition {
    pub(super) fn at_the_end(file: TextFile, path: String, paragraph: &str) -> Self {
        let at = file.text.as_ref().map_or(0, String::len);
        Self { text: file.with_added(paragraph).split_off(at), file, path, at }
    }

    pub fn write(&self, record: &Record) -> Result<()> {
        // Read again, since another addition may have gone to its end.
        let file = TextFile::open(self.file.path())?;
        let text = file.text.as_deref().unwrap_or_default();
        let (before, after) = text.split_at_checked(self.at).unwrap_or((text, ""));
        record.add(Written::of(file.path(), self.text.clone()))?;
        file.write(&[before, &self.text, after].concat())
    }
}
