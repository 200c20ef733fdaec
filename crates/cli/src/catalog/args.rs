//! The command line of the catalog's commands.

use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand, ValueEnum};
use serde_json::from_value;
use tribunal_catalog::entries::Kind;
use tribunal_core::turn::Access;

use crate::common_args::BackendArg;

#[derive(Subcommand)]
pub enum Command {
    /// Show what is detected here, and write the project's configuration file
    Init(InitArgs),
    /// Write the roles, skills and rules into the files that editors read
    Sync(SyncArgs),
    /// List the roles, or show one
    Roles(Named),
    /// List the skills, show one, or recommend some for a prompt
    Skills {
        #[command(flatten)]
        named: Named,
        /// Recommend skills for this prompt
        #[arg(long = "for", value_name = "PROMPT", conflicts_with = "name")]
        prompt: Option<String>,
    },
    /// List rules, checklists, commands and all else, or show one
    Catalog {
        #[arg(value_parser = any_kind())]
        kind: Option<Kind>,
        name: Option<String>,
    },
    /// Add a role, skill, rule, command, loop, asset or hook
    New(Box<NewArgs>),
    /// Show the mode, roles and skills that a prompt calls for; uses no model
    Route {
        /// The prompt; `-` reads it from stdin
        #[arg(required = true)]
        prompt: Vec<String>,
        /// The role that a plan recommended for ACT
        #[arg(long, value_name = "ROLE")]
        recommended_agent: Option<String>,
        /// A file that the work concerns; may be repeated
        #[arg(long = "file", value_name = "FILE")]
        files: Vec<String>,
    },
}

#[derive(Args)]
pub struct Named {
    /// The one to show; `list` and `show NAME` work too
    #[arg(num_args = 0..=2)]
    pub name: Vec<String>,
}

#[derive(Args)]
pub struct InitArgs {
    /// Have Claude use opus for the architect, haiku for the explorer and sonnet for the rest
    #[arg(long)]
    pub tiered: bool,
    /// The editors to register the MCP server with [default: those that are installed]
    #[arg(long, value_enum, value_delimiter = ',', value_name = "LIST")]
    pub mcp: Vec<McpHost>,
    /// Take back what `init` has written, and nothing else
    #[arg(long, conflicts_with = "tiered")]
    pub remove: bool,
    /// Only show what would be written
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask before writing
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(Args)]
pub struct SyncArgs {
    /// Write nothing, and exit 1 if anything is out of date
    #[arg(long)]
    pub check: bool,
    /// Only for these hosts [default: `targets` under [sync], or all]
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    pub only: Vec<Host>,
    /// Take out what was generated, for every host unless --only names some
    #[arg(long, conflicts_with = "check")]
    pub remove: bool,
    /// Replace or remove generated text that was edited by hand
    #[arg(long)]
    pub force: bool,
    /// Include your own roles, packs and settings, which teammates and CI do not have
    #[arg(long)]
    pub user: bool,
}

#[derive(Args)]
pub struct NewArgs {
    pub kind: NewKind,
    /// Lower-case letters, digits and hyphens
    pub name: String,
    /// Its text, with or without front matter; for a hook, its command
    #[arg(
        long,
        visible_alias = "command",
        value_name = "TEXT",
        group = "text",
        allow_hyphen_values = true
    )]
    pub content: Option<String>,
    /// Read the text from a file; `-` is stdin
    #[arg(long, short, visible_alias = "file", value_name = "FILE", group = "text")]
    pub from: Option<PathBuf>,
    /// Have an agent write a role or a skill from this description; costs one turn
    #[arg(long, value_name = "DESCRIPTION", group = "text")]
    pub draft: Option<String>,
    /// One line for listings [default: the first line of its text]
    #[arg(long, value_name = "TEXT")]
    pub description: Option<String>,
    /// A word of a request that calls for this role, skill or asset; may be repeated
    #[arg(long = "trigger", value_name = "WORD")]
    pub triggers: Vec<String>,
    /// What a role may do [default: read]
    #[arg(long, value_parser = access())]
    pub access: Option<Access>,
    /// The command that must pass for a loop to end
    #[arg(long, value_name = "CMD")]
    pub check: Option<String>,
    /// How many tries a loop gets [default: 5]
    #[arg(long, value_name = "N")]
    pub max_iterations: Option<NonZeroU32>,
    /// When a hook runs: started, step, question, paused or finished
    #[arg(long, value_name = "EVENT", value_delimiter = ',')]
    pub on: Vec<String>,
    /// For all your projects, not only this one
    #[arg(long)]
    pub user: bool,
    /// Replace a file of that name
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub backend: BackendArg,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum NewKind {
    Role,
    Skill,
    Rule,
    Command,
    Loop,
    Asset,
    Hook,
}

/// By the name of its folder, or by its own.
fn any_kind() -> impl TypedValueParser<Value = Kind> {
    let names = Kind::ALL.map(|kind| PossibleValue::new(kind.folder()).alias(kind.name()));
    PossibleValuesParser::new(names).try_map(|name| from_value(name.trim_end_matches('s').into()))
}

fn access() -> impl TypedValueParser<Value = Access> {
    PossibleValuesParser::new(["none", "read", "write"]).try_map(|name| from_value(name.into()))
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Host {
    Claude,
    Cursor,
    AgentsMd,
    ClaudeAi,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum McpHost {
    Claude,
    ClaudeDesktop,
    Codex,
    Cursor,
    None,
}
