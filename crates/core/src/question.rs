//! A bounded choice for the person, kept with its answer.

use serde::{Deserialize, Serialize};

use crate::text::one_line;
use crate::{Error, Result};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    pub text: String,
    pub options: Vec<String>,
    /// What `--yes` takes. It never waives evidence.
    pub recommended: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    /// Unique in the journal.
    pub id: String,
    #[serde(flatten)]
    pub choice: Choice,
    pub answer: Option<Answer>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    pub choice: String,
    /// A person and where they answered, or `--yes`.
    pub by: String,
    pub at: String,
}

impl Choice {
    /// An option by its name or its number.
    pub fn pick(&self, given: &str) -> Result<String> {
        let given = given.trim();
        let is_given = |(at, option): &(usize, &String)| {
            option.eq_ignore_ascii_case(given) || (at + 1).to_string() == given
        };
        self.options.iter().enumerate().find(is_given).map(|(_, option)| option.clone()).ok_or_else(
            || {
                Error::usage(format!("`{}` is not an option", one_line(given, 60)))
                    .hint(format!("answer {}", self.options.join(" or ")))
            },
        )
    }
}
