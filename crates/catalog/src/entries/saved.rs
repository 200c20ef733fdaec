//! A saved request: a command, or with a check and a cap, a loop.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use tribunal_core::Result;

use super::{About, Kind, text_over};
use crate::front_matter;
use crate::keys::{Remarks, Source};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Saved {
    #[serde(flatten)]
    pub about: About,
    pub request: String,
    /// Of a loop: the command that must pass.
    pub check: Option<String>,
    /// Of a loop: how many tries it gets.
    pub max_iterations: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct CommandFile {
    description: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct LoopFile {
    description: Option<String>,
    check: String,
    max_iterations: Option<NonZeroU32>,
}

impl Saved {
    pub(crate) fn read(
        kind: Kind,
        stem: &str,
        source: &Source,
        remarks: &mut Remarks,
    ) -> Result<Self> {
        let (description, body, check, max_iterations) = if kind == Kind::Loop {
            let (file, body): (LoopFile, _) = front_matter::read(source, remarks)?;
            if file.check.trim().is_empty() {
                return Err(source
                    .fault("check", "a loop needs a check")
                    .hint("give the command that must pass, as `check`"));
            }
            let tries = file.max_iterations.map_or(5, NonZeroU32::get);
            (file.description, body, Some(file.check), Some(tries))
        } else {
            let (file, body): (CommandFile, _) = front_matter::read(source, remarks)?;
            (file.description, body, None, None)
        };
        Ok(Self {
            about: About::over(None, stem, description, &body, source)?,
            request: text_over(None, body, source)?,
            check,
            max_iterations,
        })
    }

    /// The words after its name take the place of `$ARGUMENTS`, or go at the end.
    pub fn with(&self, arguments: &str) -> String {
        if self.request.contains("$ARGUMENTS") {
            self.request.replace("$ARGUMENTS", arguments)
        } else {
            format!("{}\n\n{arguments}", self.request).trim_end().to_owned()
        }
    }
}
