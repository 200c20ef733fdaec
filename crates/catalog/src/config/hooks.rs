//! Commands that the user has run on a run's events.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tribunal_core::event::EventKind;
use tribunal_core::{Error, HumanDuration, Result};

use crate::input::suggest;
use crate::keys::Names;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hook {
    /// For messages. Hooks are for the user's file only.
    pub name: String,
    /// Of `started`, `step`, `question`, `limited`, `paused` and `finished`.
    pub on: Names,
    /// Gets the event as JSON on stdin.
    pub command: String,
    /// Default: `30s`.
    pub timeout: Option<HumanDuration>,
}

impl Hook {
    pub const EVENTS: &[&str] = &["started", "step", "question", "limited", "paused", "finished"];

    /// The name by which a hook asks for an event.
    pub fn event(kind: &EventKind) -> Option<&'static str> {
        match kind {
            EventKind::Opened(_) => Some("started"),
            EventKind::StepEnded { .. } => Some("step"),
            EventKind::Limited { .. } => Some("limited"),
            EventKind::Asked(_) => Some("question"),
            EventKind::Closed { outcome, .. } => {
                Some(if outcome.is_final() { "finished" } else { "paused" })
            }
            _ => None,
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let fault = |what: &str| Error::usage(format!("the hook `{}` {what}", self.name));
        if self.command.trim().is_empty() {
            return Err(fault("has no command").hint("fill it in"));
        }
        match self.on.iter().find(|event| !Self::EVENTS.contains(event)) {
            Some(event) => Err(fault(&format!("waits for the unknown event `{event}`"))
                .hint(suggest(event, Self::EVENTS))),
            None if self.on.is_empty() => {
                Err(fault("waits for no event").hint(suggest("", Self::EVENTS)))
            }
            None => Ok(()),
        }
    }
}
