//! One call of an agent, its answer, and what backends share to read one.

use std::ffi::OsString;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tribunal_core::budget::TurnUsage;
use tribunal_core::turn::{Agent, Ask, Conversation, TurnError, TurnErrorKind, TurnLimits};
use tribunal_core::{Context, MIB, Result};
use tribunal_process::{Confinement, LivenessLock, OutputState, Spool, Stop};

pub const REPLY_LIMIT: usize = 16 * MIB;
/// A longer wait is the engine's to make, where it is journalled and counts against no time limit.
pub const LONGEST_OWN_WAIT_S: f64 = 60.0;

/// Is told what an agent is doing now.
pub type Activity<'a> = &'a (dyn Fn(String) + Sync);

/// One call of an agent.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub agent: &'a Agent,
    pub ask: &'a Ask,
    pub limits: TurnLimits,
    pub deny_rules: &'a [String],
    /// The code in the checkout is a stranger's.
    pub is_untrusted: bool,
    /// A folder of this backend and role that lasts from turn to turn.
    pub sessions: &'a Path,
    /// The checkout that it works in.
    pub dir: &'a Path,
    /// The checkout that this one stands in for.
    pub users_dir: &'a Path,
    pub spool: &'a Spool,
    pub confinement: &'a Confinement,
    pub env: &'a std::collections::BTreeMap<String, Option<OsString>>,
    pub liveness_lock: &'a LivenessLock,
    pub stop: &'a Stop,
    pub activity: Activity<'a>,
}

impl Call<'_> {
    /// A conversation remembers paths, and its last checkout may be another turn's by now.
    pub(crate) fn prompt(&self) -> String {
        match self.ask.conversation.as_ref().filter(|earlier| Path::new(&earlier.dir) != self.dir) {
            Some(_) => format!(
                "Your checkout has moved to `{}`. Work only there.\n\n{}",
                self.dir.display(),
                self.ask.prompt
            ),
            None => self.ask.prompt.clone(),
        }
    }

    pub(crate) fn images(&self) -> impl Iterator<Item = (&String, &String)> {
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

impl Answer {
    /// With no usage and no conversation.
    pub fn of(reply: Result<Value, TurnError>) -> Self {
        Self { reply, usage: TurnUsage::default(), conversation: None }
    }
}

/// What a backend adds to its program's command line.
pub struct Invocation {
    pub args: Vec<String>,
    pub stdin: String,
    pub env: Vec<(&'static str, String)>,
}

pub trait Parser: Send {
    /// Takes the next piece of stdout, and reports each tool call in a few words.
    fn feed(&mut self, piece: &[u8], activity: &mut dyn FnMut(String)) -> OutputState;

    /// The answer, if the stream has given one.
    fn finish(self: Box<Self>) -> Parsed;
}

#[derive(Default)]
pub struct Parsed {
    pub reply: Option<Result<Value, TurnError>>,
    pub usage: TurnUsage,
    /// Its id.
    pub conversation: Option<String>,
}

pub fn in_base64(path: &str) -> Result<String> {
    Ok(BASE64_STANDARD.encode(std::fs::read(path).could_not(format_args!("read {path}"))?))
}

pub fn out_of_budget() -> TurnError {
    TurnError::new(TurnErrorKind::Budget, "the agent has spent what the run had left")
}

pub fn over_the_limit() -> TurnError {
    TurnError::new(TurnErrorKind::NoReply, "the reply is over the limit of 16 MiB")
}

pub fn usage_in(usage: &Value) -> TurnUsage {
    let [input_tokens, cached_tokens, output_tokens] =
        counts(usage, ["input_tokens", "cached_input_tokens", "output_tokens"]);
    TurnUsage { input_tokens, cached_tokens, output_tokens, ..TurnUsage::default() }
}

/// Each is 0 if it is absent.
pub fn counts<const N: usize>(usage: &Value, names: [&str; N]) -> [u64; N] {
    names.map(|name| usage[name].as_u64().unwrap_or(0))
}

/// A tool's name, and the first of these arguments that it was given.
pub fn tool_in_words(name: &str, arguments: &Value, keys: [&str; 3]) -> String {
    format!("{name} {}", keys.iter().find_map(|key| arguments[key].as_str()).unwrap_or_default())
}

/// A field's text; empty if it is absent or no string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
