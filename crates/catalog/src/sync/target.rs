//! The editors for which `sync` writes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const AGENTS_MD: &str = "AGENTS.md";
pub const CLAUDE_PROJECT: &str = ".tribunal/claude-project.md";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Target {
    Claude,
    Cursor,
    AgentsMd,
    ClaudeAi,
}

impl Target {
    pub const ALL: [Self; 4] = [Self::Claude, Self::Cursor, Self::AgentsMd, Self::ClaudeAi];

    /// Where files that it made earlier may be.
    pub(super) fn places(self) -> &'static [&'static str] {
        match self {
            Self::Claude => {
                &[".claude/agents", ".claude/skills", ".claude/rules", ".claude/commands"]
            }
            Self::Cursor => &[".cursor/rules"],
            Self::ClaudeAi => &[CLAUDE_PROJECT],
            Self::AgentsMd => &[],
        }
    }
}
