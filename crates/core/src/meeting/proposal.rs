//! What the chair puts to the vote.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plan::{MOST_MILESTONES, Milestone, Plan, Size, Task, check_tasks};

/// Voters must see all of it, in a prompt that stays bounded.
const MOST_BYTES: usize = 24_000;

// The reply to `propose`, so the comments on its fields reach the model.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Proposal {
    pub decisions: Vec<String>,
    pub rationale: String,
    #[serde(default)]
    pub action_items: Vec<ActionItem>,
    #[serde(default)]
    pub open_questions: Vec<String>,
    #[serde(default)]
    pub milestones: Vec<Milestone>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ActionItem {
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
