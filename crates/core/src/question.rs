//! A bounded choice for the person, kept with its answer.

use serde::{Deserialize, Serialize};

use crate::text::{either, one_line};
use crate::{Error, Result};

/// The option that is answered with an edited document.
pub const EDIT: &str = "edit";
/// The option that lets tests be lost or weakened.
pub const ALLOW: &str = "allow";
/// In place of a person.
pub const BY_YES: &str = "--yes";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    pub text: String,
    pub options: Vec<String>,
    /// What `--yes` takes. It never waives evidence.
    pub recommended: String,
    /// What the question is about, in Markdown: a plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub document: Option<String>,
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
    /// Feedback, a hint, or with `edit` the whole document.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

impl Choice {
    pub fn new(text: String, options: &[impl AsRef<str>], recommended: &str) -> Self {
        let options = options.iter().map(|option| option.as_ref().to_owned()).collect();
        Self { text, options, recommended: recommended.to_owned(), document: None }
    }

    /// Only a person may give such an answer.
    pub fn waives_evidence(&self, option: &str) -> bool {
        self.options == [ALLOW, "reject"] && option == ALLOW
    }

    /// An option by its name or its number.
    pub fn pick(&self, given: &str) -> Result<String> {
        let given = given.trim();
        // An option may itself be a number.
        let named = self.options.iter().find(|option| option.eq_ignore_ascii_case(given));
        let numbered = (1..).zip(&self.options).find(|(number, _)| number.to_string() == given);
        named.or(numbered.map(|(_, option)| option)).cloned().ok_or_else(|| {
            Error::usage(format!("`{}` is not an option", one_line(given, 60)))
                .hint(format!("answer {}", either(&self.options)))
        })
    }
}
