//! A role: a prompt, an access level, tools and a model tier.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tribunal_core::text::name_of;
use tribunal_core::turn::Access;
use tribunal_core::{Error, Result};

use super::{About, BUILT_IN, Entries, Kind, checked_name, same_name, text_over};
use crate::config::AgentSettings;
use crate::input::suggest;
use crate::keys::{Names, Source};
use crate::triggers::Triggers;

const READING: &[&str] = &["Read", "Glob", "Grep"];
const SEARCHING: &[&str] = &["WebSearch", "WebFetch"];
const EDITING: &[&str] = &["Edit", "Write", "MultiEdit", "NotebookEdit"];
const OTHERS: &[&str] = &["Bash", "Task", "Agent", "Skill", "TodoWrite", "LS"];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Role {
    #[serde(flatten)]
    pub about: About,
    pub access: Access,
    pub tools: Names,
    pub tier: Tier,
    pub department: String,
    pub icon: String,
    pub serves: Serves,
    /// It takes no turn until the configuration enables it.
    pub opt_in: bool,
    /// The role whose prompt comes first, and whose settings apply where it has none.
    pub extends: Option<String>,
    pub checklist: Option<String>,
    pub triggers: Triggers,
    pub settings: AgentSettings,
    pub prompt: String,
}

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    Fast,
    #[default]
    Standard,
    Deep,
}

impl Tier {
    pub fn name(self) -> &'static str {
        name_of(&self)
    }
}

/// What routing may pick a role for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Serves {
    Plan,
    Act,
    Eval,
    Specialist,
    None,
}

/// The front matter. What it leaves out comes from the role that it replaces or extends.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RoleFile {
    pub name: Option<String>,
    pub description: Option<String>,
    pub aliases: Names,
    pub access: Option<Access>,
    pub tools: Option<Names>,
    #[serde(rename = "disallowedTools")]
    pub disallowed_tools: Names,
    pub tier: Option<Tier>,
    pub department: Option<String>,
    pub icon: Option<String>,
    pub serves: Option<Serves>,
    pub opt_in: Option<bool>,
    pub extends: Option<String>,
    pub checklist: Option<String>,
    pub triggers: Option<Triggers>,
    /// As in Claude Code's agent files, and for that backend only.
    pub model: Option<String>,
    #[serde(alias = "maxTurns")]
    pub max_turns: Option<NonZeroU32>,
    /// From a format that has no tools to tell by.
    #[serde(skip)]
    pub implied_access: Option<Access>,
}

impl RoleFile {
    pub fn into_role(
        mut self,
        stem: &str,
        body: String,
        source: &Source,
        roles: &Entries<Role>,
    ) -> Result<Role> {
        let name = self.name.as_deref().filter(|name| checked_name(name).is_ok()).unwrap_or(stem);
        // Somebody's own `worker` agent is not meant to be our developer.
        let means =
            |role: &&Role| !source.is_foreign || name.contains('-') || same_name(role.name(), name);
        let lower = roles.find(name).filter(means);
        if source.is_foreign {
            (self.serves, self.checklist) = (None, None);
            self.access = self.access.filter(|_| lower.is_none());
        }
        self.tools =
            self.tools.filter(|tools| !["*", "all", "all tools"].iter().any(|all| tools.has(all)));
        let parent =
            self.extends.as_deref().map(|parent| roles.get(Kind::Role, parent)).transpose();
        let parent = parent.map_err(|error| Error {
            hint: error.hint,
            ..source.fault("extends", error.message)
        })?;
        let base = lower.or(parent);
        let lower_about = lower.map(|role| &role.about);
        let mut about = About::over(lower_about, name, self.description.clone(), &body, source)?;
        for alias in self.aliases.iter() {
            match roles.find(alias).map(|role| &role.about.name) {
                Some(other) if *other != about.name => {
                    return Err(source
                        .fault("aliases", format_args!("`{alias}` is taken by `{other}`"))
                        .hint("remove that alias"));
                }
                Some(_) => {}
                None => about.aliases.0.push(alias.to_owned()),
            }
        }
        let (access, tools) = self.access_and_tools(base, source)?;
        let triggers =
            self.triggers.or(lower.map(|role| role.triggers.clone())).unwrap_or_default();
        let usual_service = match access {
            _ if triggers.is_empty() && (lower.is_some() || source.name == BUILT_IN) => {
                Serves::None
            }
            Access::Write => Serves::Act,
            Access::Read | Access::None => Serves::Specialist,
        };
        let mut settings = lower.map(|role| role.settings.clone()).unwrap_or_default();
        if let Some(model) = self.model {
            settings.foreign_model = (model != "inherit")
                .then_some((tribunal_core::backend::BackendKind::Claude, model));
        }
        settings.max_turns = self.max_turns.or(settings.max_turns);
        let inherited = |own: Option<String>, field: fn(&Role) -> &String, usual: &str| {
            own.or(base.map(|role| field(role).clone())).unwrap_or(usual.to_owned())
        };
        Ok(Role {
            prompt: text_over(lower.map(|role| &*role.prompt), body, source)?,
            tier: self.tier.or(base.map(|role| role.tier)).unwrap_or_default(),
            department: inherited(self.department, |role| &role.department, "engineering"),
            icon: inherited(self.icon, |role| &role.icon, "👤"),
            serves: self
                .serves
                .or(lower.map(|role| role.serves).filter(|serves| *serves != Serves::None))
                .unwrap_or(usual_service),
            opt_in: self.opt_in.or(lower.map(|role| role.opt_in)).unwrap_or(false),
            extends: parent
                .map(|role| role.about.name.clone())
                .or(lower.and_then(|role| role.extends.clone())),
            checklist: self.checklist.or(lower.and_then(|role| role.checklist.clone())),
            about,
            access,
            tools,
            triggers,
            settings,
        })
    }

    fn access_and_tools(&self, base: Option<&Role>, source: &Source) -> Result<(Access, Names)> {
        let mut tools =
            self.tools.as_ref().map(|tools| canonical_tools(tools, source)).transpose()?;
        let implied = match &tools {
            Some(tools) if tools.is_empty() => Access::None,
            Some(tools) if tools.iter().any(|tool| is_among(EDITING, tool)) => Access::Write,
            // In Claude Code, an agent that lists no tools has them all.
            None if source.is_foreign => Access::Write,
            _ => Access::Read,
        };
        let mut access =
            self.access.or(base.map(|role| role.access)).or(self.implied_access).unwrap_or(implied);
        if !source.is_foreign
            && let Some(tool) = tools.iter().flat_map(Names::iter).find(|tool| {
                access == Access::None || (access == Access::Read && is_among(EDITING, tool))
            })
        {
            return Err(source
                .fault("tools", format_args!("`{tool}` needs more access than this role has"))
                .hint("remove the tool, or raise `access`"));
        }
        tools = tools.or(base.filter(|role| role.access == access).map(|role| role.tools.clone()));
        let mut tools = tools.unwrap_or_else(|| match access {
            Access::None => Names::default(),
            Access::Read => READING.iter().copied().collect(),
            Access::Write => READING.iter().copied().chain(["Edit", "Write", "Bash"]).collect(),
        });
        tools.0.retain(|tool| !self.disallowed_tools.has(tool));
        if base.is_none()
            && self.access.is_none()
            && !tools.iter().any(|tool| is_among(EDITING, tool))
        {
            access = access.min(Access::Read);
        }
        Ok((access, tools))
    }
}

/// `Bash(git log:*)` is a narrowed `Bash`.
fn is_among(names: &[&str], tool: &str) -> bool {
    names.contains(&tool.split('(').next().unwrap_or(tool))
}

fn canonical_tools(tools: &Names, source: &Source) -> Result<Names> {
    let known = [READING, SEARCHING, EDITING, OTHERS].concat();
    let words = tools.iter().flat_map(|tool| {
        if tool.contains('(') { vec![tool] } else { tool.split_whitespace().collect() }
    });
    let spelt = words.map(|tool| match known.iter().find(|name| name.eq_ignore_ascii_case(tool)) {
        Some(name) => Ok(*name),
        None if source.is_foreign || tool.starts_with("mcp__") || is_among(&known, tool) => {
            Ok(tool)
        }
        None => Err(source
            .fault("tools", format_args!("unknown tool `{tool}`"))
            .hint(suggest(tool, &known))),
    });
    spelt.collect()
}

impl Role {
    pub fn name(&self) -> &str {
        &self.about.name
    }

    pub fn is_enabled(&self) -> bool {
        !self.settings.disabled.unwrap_or(self.opt_in)
    }

    /// `Security Specialist`.
    pub fn display_name(&self) -> String {
        let capital = |word: &str| {
            let mut letters = word.chars();
            let first = letters.next().into_iter().flat_map(char::to_uppercase);
            first.chain(letters).collect::<String>()
        };
        self.name().split(['-', '_']).map(capital).collect::<Vec<_>>().join(" ")
    }

    /// In a turn with this much access. A reading role may keep its shell, since its checkout is
    /// thrown away. No turn starts subagents: no budget would count them.
    pub fn tools_in_turn(&self, access: Access) -> Vec<String> {
        let is_given = |tool: &&str| match access {
            Access::None => false,
            _ if is_among(READING, tool) || is_among(SEARCHING, tool) => true,
            _ if is_among(&["Bash"], tool) => access == self.access,
            _ => access == Access::Write && is_among(EDITING, tool),
        };
        self.tools.iter().filter(is_given).map(str::to_owned).collect()
    }

    /// In an editor, where a shell or a subagent would let a reading role write to real files.
    pub fn tools_in_editor(&self) -> Vec<&str> {
        let is_given = |tool: &&str| match self.access {
            Access::None => false,
            Access::Read => is_among(READING, tool) || is_among(SEARCHING, tool),
            Access::Write => true,
        };
        self.tools.iter().filter(is_given).collect()
    }
}
