//! Driving agents. There is one runner; each backend adds a command line and a parser.
//!
//! Internal to Tribunal: this crate offers no stable API.

mod acp;
mod api;
mod claude;
mod codex;
mod command;
mod cursor;
mod fence;
pub mod host;
pub mod instructions;
mod json_lines;
mod live;
mod paths;
mod probe;
mod prose;
mod runner;
mod servers;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tribunal_core::backend::{Backend, BackendKind};
use tribunal_core::budget::TurnUsage;
use tribunal_core::turn::{Agent, Ask, Conversation, TurnError, TurnLimits};
use tribunal_core::{Context, MIB, Result};
use tribunal_process::{Confinement, Flow, Spool};

pub use claude::deny_rules;
pub use fence::inside_a_turn;
pub use live::ping;
pub use probe::{Login, is_installed, login, login_hint, version};
pub use runner::{adopt, run};
pub use servers::require_known;

const REPLY_LIMIT: usize = 16 * MIB;
/// A longer wait is the engine's to make, where it is journalled and counts against no time limit.
const LONGEST_OWN_WAIT_S: f64 = 60.0;

/// One call of an agent.
pub struct Call<'a> {
    pub agent: &'a Agent,
    pub ask: &'a Ask,
    pub limits: TurnLimits,
    pub deny_rules: &'a [String],
    /// Those that the user has named as holding keys.
    pub key_variables: &'a [String],
    /// The checkout that it works in.
    pub dir: &'a Path,
    /// The checkout that this one stands in for.
    pub users_dir: &'a Path,
    pub spool: &'a Spool,
    pub confinement: &'a Confinement,
    pub env: &'a std::collections::BTreeMap<String, Option<OsString>>,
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
    env: Vec<(&'static str, String)>,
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
pub fn own_state(backend: &Backend) -> Vec<PathBuf> {
    match backend.kind {
        BackendKind::Claude => claude::state(),
        BackendKind::Cursor => cursor::state(),
        BackendKind::Acp => acp::presets::state(backend.preset),
        // Codex runs outside our sandbox, and confines its commands itself.
        BackendKind::Codex | BackendKind::Api | BackendKind::Command | BackendKind::Host => {
            Vec::new()
        }
    }
}

/// Each is a variable, its usual value below the home folder, and a name below that. They are
/// made, since a sandbox can open only what exists.
fn folders(places: &[(&str, &str, &str)]) -> Vec<PathBuf> {
    let folder = |(variable, usual, name): &(&str, &str, &str)| {
        let folder = std::env::var_os(variable)
            .map(PathBuf::from)
            .or(std::env::home_dir().map(|home| home.join(usual)))?
            .join(name);
        std::fs::create_dir_all(&folder).ok().map(|()| folder)
    };
    places.iter().filter_map(folder).collect()
}

fn invocation(call: &Call) -> Result<Invocation> {
    match call.agent.backend.kind {
        BackendKind::Claude => claude::invocation(call),
        BackendKind::Codex => codex::invocation(call),
        BackendKind::Cursor => Ok(cursor::invocation(call)),
        BackendKind::Acp => acp::presets::invocation(call),
        _ => Ok(command::invocation(call)),
    }
}

fn parser(kind: BackendKind, budget_usd: Option<f64>) -> Box<dyn Parser> {
    match kind {
        BackendKind::Claude => Box::new(json_lines::JsonLines::<claude::Stream>::default()),
        BackendKind::Codex => Box::new(json_lines::JsonLines::<codex::Stream>::default()),
        BackendKind::Cursor => Box::new(json_lines::JsonLines::<cursor::Stream>::default()),
        BackendKind::Acp => Box::new(json_lines::JsonLines::of(acp::Stream::within(budget_usd))),
        _ => Box::new(command::Output::default()),
    }
}

/// What a backend's parser makes of some output: the reply, if there is one, and the usage.
pub fn hear<'a>(
    kind: BackendKind,
    pieces: impl Iterator<Item = &'a [u8]>,
) -> (Option<Result<Value, TurnError>>, TurnUsage) {
    let mut parser = parser(kind, None);
    pieces.for_each(|piece| _ = parser.feed(piece, &mut drop));
    let heard = parser.finish();
    (heard.reply, heard.usage)
}

fn in_base64(path: &str) -> Result<String> {
    Ok(BASE64_STANDARD.encode(std::fs::read(path).could_not(format_args!("read {path}"))?))
}

fn out_of_budget() -> TurnError {
    TurnError::new(
        tribunal_core::turn::TurnErrorKind::Budget,
        "the agent has spent what the run had left",
    )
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
