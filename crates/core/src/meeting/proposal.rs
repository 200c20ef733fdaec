//! What the chair puts to the vote.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Word;
use crate::plan::{MOST_MILESTONES, Milestone, Plan, Size, Task, check_tasks};

/// Voters must see all of it, in a prompt that stays bounded.
const MOST_BYTES: usize = 24_000;

// The reply to `propose`, so the comments on its fields reach the model.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Proposal {
    /// Each specific enough to be rejected.
    pub decisions: Vec<String>,
    /// Why these, and the answer to the strongest objection.
    pub rationale: String,
    /// The work that follows from the decisions.
    #[serde(default)]
    pub action_items: Vec<ActionItem>,
    /// What the meeting leaves unsettled.
    #[serde(default)]
    pub open_questions: Vec<String>,
    /// Only in a kickoff, in their order.
    #[serde(default)]
    pub milestones: Vec<Milestone>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ActionItem {
    /// What is to be done, in one line.
    pub title: String,
    /// A role.
    pub owner: String,
    /// How to tell that it is done.
    pub acceptance: String,
    /// For a worker who was not at the meeting.
    #[serde(default)]
    pub instructions: String,
    /// Those that it changes or adds, from the repository's root.
    #[serde(default)]
    pub files: Vec<String>,
    /// The items that it builds on, by their place in this list, from 1.
    #[serde(default)]
    pub after: Vec<u32>,
}

impl ActionItem {
    /// `ROLE: title. Acceptance: …`, of which only the title is needed. `[ROLE] title` does too.
    pub fn from_words(words: &str) -> Option<Self> {
        let words = words.replace("**", "");
        let (words, acceptance) = split_acceptance(&words).unwrap_or((&words, ""));
        let words = words.trim();
        let bracketed = words.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let (owner, title) = bracketed
            .filter(|(_, title)| title.starts_with([' ', ':']))
            .or(words.split_once(": "))
            .filter(|(owner, _)| !owner.is_empty() && !owner.contains(' '))
            .unwrap_or(("developer", words));
        let title = title
            .trim_start_matches([' ', ':'])
            .trim_end_matches([' ', '.', ';', ',', '(', '—', '-']);
        let acceptance = Some(acceptance.trim()).filter(|it| !it.is_empty()).unwrap_or(title);
        (!title.is_empty()).then(|| Self {
            title: title.to_owned(),
            owner: owner.to_owned(),
            acceptance: acceptance.to_owned(),
            ..Self::default()
        })
    }

    pub fn acceptance_in(words: &str) -> Option<String> {
        let words = words.replace("**", "");
        let acceptance = split_acceptance(&words)?.1.trim();
        (!acceptance.is_empty()).then(|| acceptance.to_owned())
    }
}

fn split_acceptance(words: &str) -> Option<(&str, &str)> {
    let labels = Word::Acceptance.in_every_language().into_iter().chain(["Acceptance criteria"]);
    labels
        .flat_map(|label| [label.to_owned(), label.to_lowercase()])
        .find_map(|label| words.split_once(&format!("{label}:")))
}

impl Proposal {
    /// The first fault, worded for the chair.
    pub fn check(&self) -> Result<(), String> {
        let is_vague = |item: &ActionItem| {
            [&item.title, &item.owner, &item.acceptance].iter().any(|text| text.trim().is_empty())
        };
        if serde_json::json!(self).to_string().len() > MOST_BYTES {
            Err(format!("a proposal may have at most {MOST_BYTES} bytes"))
        } else if self.action_items.is_empty()
            && self.decisions.iter().all(|it| it.trim().is_empty())
        {
            Err("it decides nothing".to_owned())
        } else if self.milestones.len() > MOST_MILESTONES {
            Err(format!("there may be at most {MOST_MILESTONES} milestones"))
        } else if self.action_items.iter().any(is_vague) {
            Err("each action item needs a title, an owner and its acceptance".to_owned())
        } else {
            self.plan().map_or(Ok(()), |plan| check_tasks(&plan.tasks))
        }
    }

    /// Its action items as tasks, if it has any.
    pub fn plan(&self) -> Option<Plan> {
        let id = |number: u32| format!("item-{number}");
        let task = |(number, item): (u32, &ActionItem)| Task {
            id: id(number),
            title: item.title.clone(),
            instructions: item.instructions.clone(),
            files: item.files.clone(),
            depends_on: item.after.iter().copied().map(id).collect(),
            role: Some(item.owner.clone()),
            acceptance: vec![item.acceptance.clone()],
        };
        (!self.action_items.is_empty()).then(|| Plan {
            summary: self.decisions.join("\n"),
            size: Size::Large,
            tasks: (1..).zip(&self.action_items).map(task).collect(),
            ..Plan::default()
        })
    }
}
