//! A plan, and the rules that it must meet before anything is built.

mod markdown;
mod schedule;

use std::collections::HashSet;
use std::path::{Component, Path};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use schedule::Schedule;

use crate::text::{inert, list, one_line};

pub const MOST_TASKS: usize = 2000;
pub const MOST_MILESTONES: usize = 20;

// Also the reply to `plan`, so the comments on its fields reach the model.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    /// The approach, in a few sentences.
    pub summary: String,
    /// `small` if one developer can do it in one sitting.
    pub size: Size,
    /// The work, in parts that can each be built and tested alone.
    pub tasks: Vec<Task>,
    /// Only for large work, in their order.
    #[serde(default)]
    pub milestones: Vec<Milestone>,
    /// For the user, only if you were told that you may ask.
    #[serde(default)]
    pub questions: Vec<Clarification>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Size {
    Small,
    #[default]
    Medium,
    Large,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Task {
    /// A short name of letters, digits and hyphens.
    pub id: String,
    /// What it does, in one line.
    pub title: String,
    /// All that a worker needs who has not seen the other tasks.
    pub instructions: String,
    /// Those that it changes or adds, from the repository's root.
    pub files: Vec<String>,
    /// The ids of the tasks that must be merged before it starts.
    pub depends_on: Vec<String>,
    /// The role to do it, if not the usual developer.
    #[serde(default)]
    pub role: Option<String>,
    /// What can be checked to tell that it is done.
    #[serde(default)]
    pub acceptance: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Milestone {
    /// Its name, in a few words.
    pub title: String,
    /// What works once it is built.
    #[serde(default)]
    pub goal: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Clarification {
    /// One that the user can answer without reading the code.
    pub question: String,
    /// The one that you recommend comes first.
    pub options: Vec<String>,
}

impl Plan {
    /// The first fault, worded for its author.
    pub fn check(&self) -> Result<(), String> {
        let is_bounded = |asked: &Clarification| {
            (2..=5).contains(&asked.options.len())
                && asked.options.iter().all(|option| !option.trim().is_empty())
        };
        if self.questions.len() > 4 || !self.questions.iter().all(is_bounded) {
            Err("there may be at most 4 questions, each with 2 to 5 options".to_owned())
        } else if self.milestones.len() > MOST_MILESTONES {
            Err(format!("there may be at most {MOST_MILESTONES} milestones"))
        } else if self.questions.is_empty() {
            check_tasks(&self.tasks)
        } else {
            Ok(())
        }
    }
}

pub fn check_tasks(tasks: &[Task]) -> Result<(), String> {
    if tasks.is_empty() {
        return Err("the plan has no task".to_owned());
    } else if tasks.len() > MOST_TASKS {
        return Err("the plan is over the limit of 2,000 tasks".to_owned());
    }
    let mut ids = HashSet::new();
    for task in tasks {
        let id = one_line(&task.id, 70);
        if !task.id.starts_with(char::is_alphanumeric)
            || task.id.len() > 64
            || !task.id.chars().all(|c| c.is_alphanumeric() || "._-".contains(c))
        {
            return Err(format!(
                "`{id}` cannot be a task's id: use up to 64 letters, digits, dots and hyphens"
            ));
        } else if !ids.insert(task.id.as_str()) {
            return Err(format!("the id `{id}` is repeated"));
        } else if let Some(file) = task.files.iter().find(|file| inert(file) != **file) {
            let file = one_line(file, 200);
            return Err(format!("task `{id}` names `{file}`, a path with a control character"));
        } else if let Some(file) = task.files.iter().find(|file| !is_inside(file)) {
            let file = one_line(file, 200);
            return Err(format!("task `{id}` names `{file}`, a path outside the repository"));
        }
    }
    for task in tasks {
        if let Some(unknown) = task.depends_on.iter().find(|id| !ids.contains(id.as_str())) {
            let unknown = one_line(unknown, 70);
            return Err(format!("task `{}` has the unknown dependency `{unknown}`", task.id));
        }
    }
    let ordered: HashSet<usize> = schedule::in_order(tasks).into_iter().collect();
    if ordered.len() == tasks.len() {
        return Ok(());
    }
    let stuck = (0..tasks.len()).filter(|at| !ordered.contains(at)).map(|at| &tasks[at].id);
    Err(format!("a cycle of dependencies holds up {}", list(stuck)))
}

/// Whether a path from the repository's root stays among its files.
pub fn is_inside(file: &str) -> bool {
    let file = file.trim().replace('\\', "/");
    let is_plain = |part: Component| {
        matches!(part, Component::CurDir)
            || matches!(part, Component::Normal(name) if name != ".git")
    };
    !file.starts_with('~') && !file.contains(":/") && Path::new(&file).components().all(is_plain)
}
