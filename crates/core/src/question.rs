//! A bounded choice for the person, kept with its answer.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::text::{either, one_line};
use crate::{Error, Result};

/// The option that is answered with an edited document.
pub const EDIT: &str = "edit";
/// The option that lets tests be lost or weakened.
pub const ALLOW: &str = "allow";
/// The option that has the developer restore them.
pub const PUT_BACK: &str = "put-back";
/// The option that turns one question into one for each item.
pub const EACH: &str = "each";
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
    /// For a ruling: each item with its evidence.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<Exhibit>,
    /// What an option does, by its name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub effects: BTreeMap<String, String>,
}

/// One item that needs a ruling. A text that there is none of is empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exhibit {
    pub test: String,
    pub file: String,
    pub before: String,
    pub after: String,
    pub failure: String,
    pub developer: String,
    pub reviewer: String,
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
        let (items, effects) = Default::default();
        Self { text, options, recommended: recommended.to_owned(), document: None, items, effects }
    }

    /// From each option and what it does.
    pub fn explained(text: String, options: &[(&str, &str)], recommended: &str) -> Self {
        let effects =
            options.iter().map(|(name, effect)| ((*name).to_owned(), (*effect).to_owned()));
        let names = Vec::from_iter(options.iter().map(|(name, _)| name));
        Self { effects: effects.collect(), ..Self::new(text, &names, recommended) }
    }

    /// With its evidence and its effects, for a front end that shows plain text.
    pub fn in_full(&self) -> String {
        let mut text = self.text.clone();
        for item in &self.items {
            text += &format!(
                "\n\n{}{}",
                item.test,
                if item.file.is_empty() || item.file == item.test {
                    String::new()
                } else {
                    format!(", in {}", item.file)
                }
            );
            let after = if item.after.is_empty() && !item.before.is_empty() {
                "(it is gone)"
            } else {
                &item.after
            };
            for (title, part) in
                [("Before", &*item.before), ("After", after), ("Its failure", &item.failure)]
            {
                let lines = String::from_iter(part.lines().map(|line| format!("\n  | {line}")));
                text.extend((!part.is_empty()).then(|| format!("\n  {title}:{lines}")));
            }
            for (who, words) in [("developer", &item.developer), ("reviewer", &item.reviewer)] {
                text.extend((!words.is_empty()).then(|| format!("\n  The {who} says: {words}")));
            }
        }
        let effects =
            self.options.iter().filter_map(|it| Some(format!("\n{it}: {}", self.effects.get(it)?)));
        text + if self.effects.is_empty() { "" } else { "\n" } + &String::from_iter(effects)
    }

    /// Such options are chosen by their numbers.
    pub fn has_wordy_options(&self) -> bool {
        !self.options.iter().all(|option| option.chars().all(|c| c.is_alphanumeric() || c == '-'))
    }

    /// Only a person may give such an answer.
    pub fn waives_evidence(&self, option: &str) -> bool {
        self.options.iter().take(2).eq([ALLOW, "reject"]) && option == ALLOW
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
