//! A mode of work: its keywords, its usual roles and its instructions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tribunal_core::Result;

use super::{About, Entries, Serves, text_over};
use crate::front_matter;
use crate::keys::{Names, Remarks, Source};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "UPPERCASE")]
pub enum ModeName {
    Plan,
    Act,
    Eval,
    Auto,
}

impl ModeName {
    pub const ALL: [Self; 4] = [Self::Plan, Self::Act, Self::Eval, Self::Auto];

    pub fn name(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::Act => "act",
            Self::Eval => "eval",
            Self::Auto => "auto",
        }
    }

    /// AUTO starts by planning.
    pub fn led_by(self) -> Serves {
        match self {
            Self::Plan | Self::Auto => Serves::Plan,
            Self::Act => Serves::Act,
            Self::Eval => Serves::Eval,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Mode {
    #[serde(flatten)]
    pub about: About,
    pub mode: ModeName,
    pub keywords: Names,
    /// Words that only start like a keyword, in scripts that put no space after one.
    pub not_keywords: Names,
    /// Who leads when nothing calls for another.
    pub agent: String,
    pub specialists: Names,
    pub instructions: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ModeFile {
    keywords: Option<Names>,
    not_keywords: Option<Names>,
    agent: Option<String>,
    specialists: Option<Names>,
}

impl Mode {
    pub(crate) fn read(
        stem: &str,
        source: &Source,
        modes: &Entries<Self>,
        remarks: &mut Remarks,
    ) -> Result<Self> {
        let (file, body): (ModeFile, _) = front_matter::read(source, remarks)?;
        let mode = ModeName::ALL.into_iter().find(|mode| mode.name().eq_ignore_ascii_case(stem));
        let mode = mode.ok_or_else(|| {
            source
                .fault_at(None, "there is no such mode")
                .hint("name the file plan.md, act.md, eval.md or auto.md")
        })?;
        let lower = modes.find(stem);
        let inherited = |own: Option<Names>, field: fn(&Self) -> &Names| {
            own.or(lower.map(|mode| field(mode).clone())).unwrap_or_default()
        };
        Ok(Self {
            about: About::over(lower.map(|mode| &mode.about), stem, None, &body, source)?,
            mode,
            keywords: inherited(file.keywords, |mode| &mode.keywords),
            not_keywords: inherited(file.not_keywords, |mode| &mode.not_keywords),
            agent: file.agent.or(lower.map(|mode| mode.agent.clone())).unwrap_or_default(),
            specialists: inherited(file.specialists, |mode| &mode.specialists),
            instructions: text_over(lower.map(|mode| &*mode.instructions), body, source)?,
        })
    }
}
