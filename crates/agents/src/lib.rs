//! Driving agents. There is one runner; each backend adds a command line and a parser.
//!
//! Internal to Tribunal: this crate offers no stable API.

mod claude;
mod codex;
mod command;
mod fence;
pub mod host;
pub mod instructions;
mod json_lines;
mod probe;
mod runner;
mod servers;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tribunal_core::budget::TurnUsage;
use tribunal_core::turn::{Agent, Ask, BackendKind, Conversation, TurnError, TurnLimits};
use tribunal_core::{MIB, Result};
use tribunal_process::{Confinement, Flow, Spool};

pub use claude::deny_rules;
pub use fence::inside_a_turn;
pub use probe::{Login, is_installed, login, login_hint, version};
pub use runner::{adopt, run};
pub use servers::require_known;

const REPLY_LIMIT: usize = 16 * MIB;

/// One call of an agent.
pub struct Call<'a> {
    pub agent: &'a Agent,
    pub ask: &'a Ask,
    pub limits: TurnLimits,
    pub deny_rules: &'a [String],
    /// The checkout that it works in.
    pub dir: &'a Path,
    /// The checkout that this one stands in for.
    pub users_dir: &'a Path,
    pub spool: &'a Spool,
    pub confinement: &'a Confinement,
    pub env: &'a [(&'static str, OsString)],
}

impl Call<'_> {
    /// A conversation remembers paths, and its last checkout may be another turn's by now.
    fn prompt(&self) -> String {
        match self.ask.conversation.as_ref().filter(|earlier| Path::new(&earlier.dir) != self.dir) {
            Some(_) => format!(
                "Your checkout has moved to `{}`. Work only there.\n\n{}",
                self.dir.display(),
                self.ask.prompt
            ),
            None => self.ask.prompt.clone(),
        }
    }

    fn images(&self) -> impl Iterator<Item = (&String, &String)> {
        self.ask.attachments.iter().filter_map(|file| Some((&file.path, file.image_type.as_ref()?)))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// Not yet checked against the schema.
    pub reply: Result<Value, TurnError>,
    pub usage: TurnUsage,
    pub conversation: Option<Conversation>,
}

/// What a backend adds to its program's command line.
struct Invocation {
    args: Vec<String>,
    stdin: String,
}

trait Parser: Send {
    /// Takes the next piece of stdout, and reports each tool call in a few words.
    fn feed(&mut self, piece: &[u8], activity: &mut dyn FnMut(String)) -> Flow;

    /// The answer, if the stream has given one.
    fn finish(self: Box<Self>) -> Heard;
}

#[derive(Default)]
struct Heard {
    reply: Option<Result<Value, TurnError>>,
    usage: TurnUsage,
    /// Its id.
    conversation: Option<String>,
}

/// What a backend must be able to write outside its checkout.
pub fn own_state(kind: BackendKind) -> Vec<PathBuf> {
    match kind {
        BackendKind::Claude => claude::state(),
        // Codex runs outside our sandbox, and confines its commands itself.
        BackendKind::Codex | BackendKind::Command | BackendKind::Host => Vec::new(),
    }
}

fn invocation(call: &Call) -> Result<Invocation> {
    match call.agent.backend.kind {
        BackendKind::Claude => claude::invocation(call),
        BackendKind::Codex => codex::invocation(call),
        BackendKind::Command | BackendKind::Host => Ok(command::invocation(call)),
    }
}

fn parser(kind: BackendKind) -> Box<dyn Parser> {
    match kind {
        BackendKind::Claude => Box::new(json_lines::JsonLines::<claude::Stream>::default()),
        BackendKind::Codex => Box::new(json_lines::JsonLines::<codex::Stream>::default()),
        BackendKind::Command | BackendKind::Host => Box::new(command::Output::default()),
    }
}

fn over_the_limit() -> TurnError {
    TurnError::new(
        tribunal_core::turn::TurnErrorKind::NoReply,
        "the reply is over the limit of 16 MiB",
    )
}

/// A field's text; empty if it is absent or no string.
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
