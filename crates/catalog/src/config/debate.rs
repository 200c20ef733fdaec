//! `[meetings]` and `[tournament]`.

use std::num::NonZeroU32;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tribunal_core::{Error, Result};

use super::set;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MeetingSettings {
    /// Before the positions go to you. Default: 10.
    pub max_rounds: Option<NonZeroU32>,
    /// The folder for minutes. Default: `docs/tribunal`.
    pub minutes: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TournamentSettings {
    /// A multiple of 3, up to 30. Default: 3 for each vendor.
    pub judges: Option<Judges>,
    /// For `refine`. Default: 8.
    pub max_rounds: Option<NonZeroU32>,
    /// For a plan. Default: 3.
    pub plan_rounds: Option<u32>,
    /// For a task's code. Default: 2.
    pub code_rounds: Option<u32>,
}

/// A whole number of rotations.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "u32")]
pub struct Judges(pub(super) u32);

impl MeetingSettings {
    pub(super) fn overlay(&mut self, over: Self) {
        let Self { max_rounds, minutes } = over;
        set(&mut self.max_rounds, max_rounds);
        set(&mut self.minutes, minutes);
    }

    pub(super) fn check(&self) -> Result<()> {
        match &self.minutes {
            Some(folder) if !tribunal_core::plan::is_inside(folder) => {
                Err(Error::usage("meetings.minutes is not inside the repository")
                    .hint("give a folder from its root, such as docs/tribunal"))
            }
            _ => Ok(()),
        }
    }

    pub fn folder(&self) -> String {
        let parts = self.minutes.as_deref().unwrap_or("docs/tribunal").trim().split('/');
        parts.filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/")
    }
}

impl TournamentSettings {
    pub fn plan_rounds(&self) -> u32 {
        self.plan_rounds.unwrap_or(3)
    }

    pub fn code_rounds(&self) -> u32 {
        self.code_rounds.unwrap_or(2)
    }

    pub(super) fn overlay(&mut self, over: Self) {
        let Self { judges, max_rounds, plan_rounds, code_rounds } = over;
        set(&mut self.judges, judges);
        set(&mut self.max_rounds, max_rounds);
        set(&mut self.plan_rounds, plan_rounds);
        set(&mut self.code_rounds, code_rounds);
    }
}

impl TryFrom<u32> for Judges {
    type Error = &'static str;

    fn try_from(judges: u32) -> Result<Self, &'static str> {
        if (3..=30).contains(&judges) && judges.is_multiple_of(3) {
            Ok(Self(judges))
        } else {
            Err("judges come in rotations of three: give 3, 6, 9 and so on, up to 30")
        }
    }
}

impl FromStr for Judges {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, &'static str> {
        text.trim().parse::<u32>().unwrap_or(0).try_into()
    }
}
