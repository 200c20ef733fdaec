//! One turn of the built-in agent: ask the model, use the tools that it calls, and ask again.

use std::io::Write;
use std::time::Duration;

use serde_json::Value;
use tribunal_core::backend::{Api, Tokens, WireFormat};
use tribunal_core::budget::{TurnUsage, backoff};
use tribunal_core::ids::{digest, digest_of};
use tribunal_core::text::{count, excerpt};
use tribunal_core::turn::{Conversation, TurnError, TurnErrorKind};
use tribunal_core::{Context, Error, Result, schema};
use tribunal_process::secrets::Secrets;
use tribunal_process::{ExitReason, Spool};

use super::client::ModelClient;
use super::files;
use super::formats::{self, Ending, Format, Request, Response, ToolCall};
use super::history::{BYTES_IN_A_TOKEN, History};
use super::tools::{self, REPLY, Tool, Toolbox};
use crate::call::{Answer, Call, LONGEST_OWN_WAIT_S};
use crate::{models, prose};

/// What the turn has come to. It is written after each model call, so that a kill loses no count.
pub const ANSWER: &str = "answer.json";
/// Model calls in a turn, unless the role has its own `max_turns`.
const MOST_CALLS: u32 = 500;
/// A model that does the same this often in a row is stuck.
const MOST_REPEATS: u32 = 5;
const MOST_RETRIES: u32 = 4;
const MOST_TOOLS_AT_ONCE: usize = 32;

const WITH_TOOLS: &str = "Paths start at the root of your checkout. Nobody can answer a question. When you have finished, or cannot go on, call the tool `reply`: only what you give it is read.";
const WITH_REPLY_ALONE: &str = "Answer by calling the tool `reply`: only what you give it is read.";
const CUT_OFF: &str = "the model ran out of tokens in mid-answer; raise max_output_tokens, or choose a stronger model";

pub struct Session<'a> {
    call: &'a Call<'a>,
    api: &'a Api,
    format: &'static dyn Format,
    model: &'a str,
    context_tokens: usize,
    toolbox: Toolbox<'a>,
    system: String,
    tools: Vec<Tool>,
    history: History,
    /// Its own, since two runs may go on from one conversation.
    id: String,
    is_saved: bool,
    refuses_schemas: bool,
    usage: TurnUsage,
}

impl<'a> Session<'a> {
    pub fn new(call: &'a Call<'a>, api: &'a Api) -> Self {
        let model = call.agent.model.as_ref().or(call.agent.backend.model.as_ref());
        let model = model.map_or("", String::as_str);
        // A server without a key is a local one, which sets the size itself.
        let usual = api.key_variable.as_ref().map_or(32_000, |_| {
            let listed = models::find(api.provider.as_deref(), model);
            listed.and_then(|it| it.usual_context()).unwrap_or(128_000)
        });
        let context_tokens = api.context_tokens.unwrap_or(usual) as usize;
        let earlier = call.ask.conversation.as_ref().map(|it| format!("{}.json", it.id));
        let history = earlier.and_then(|file| Spool::at(call.sessions.into()).read_json(&file));
        Self {
            call,
            api,
            format: formats::of(api.format),
            model,
            context_tokens,
            toolbox: Toolbox::new(call, context_tokens),
            system: String::new(),
            tools: Vec::new(),
            history: history.unwrap_or_default(),
            id: digest(call.spool.stdout().as_os_str().as_encoded_bytes()),
            is_saved: false,
            refuses_schemas: false,
            usage: TurnUsage::default(),
        }
    }

    pub async fn until_replied(&mut self) -> Result<Value, TurnError> {
        let (call, client) = (self.call, ModelClient::new(self.api, self.call)?);
        let is_one_request = self.begin()?;
        let (most, mut is_last, mut repeats) =
            (call.agent.max_turns.unwrap_or(MOST_CALLS), is_one_request, (String::new(), 0));
        for _ in 0..most {
            let response = self.ask(&client).await?;
            let was_cut_off = response.ending == Some(Ending::OutOfTokens);
            let (outputs, reply) = match (&response.calls[..], &response.ending) {
                (_, Some(Ending::Refused(why))) => {
                    return Err(no_reply(&format!("the server ended the answer: {why}")));
                }
                ([only], _) if only.name == REPLY && !was_cut_off => {
                    (vec!["Received.".to_owned()], Some(tools::reply_in(&only.arguments)))
                }
                // What came before the cut may look like an answer, or be forced into one.
                ([], _) if was_cut_off => return Err(no_reply(CUT_OFF)),
                ([], _) => (
                    Vec::new(),
                    Some(prose::reply(&response.text)).filter(|it| it.is_ok() || is_last),
                ),
                _ if is_one_request || self.tools.is_empty() => {
                    return Err(no_reply("the model called a tool that it does not have"));
                }
                (calls, _) => {
                    refuse_repeats(calls, &mut repeats)?;
                    (self.use_tools(calls).await?, None)
                }
            };
            self.history.answer(self.format, response, &outputs);
            self.save().map_err(fault)?;
            if let Some(reply) = reply {
                return reply;
            } else if outputs.is_empty() {
                is_last = true;
                let how = prose::asking_for(&call.ask.schema);
                self.history.remind(self.format, format!("{}\n\n{how}", prose::REMINDER));
                if self.can_be_held() {
                    self.tools.clear();
                }
            }
        }
        let calls = count(most as usize, "model call");
        let message = format!("the agent had not finished after {calls}");
        Err(TurnError::new(TurnErrorKind::TimedOut, message))
    }

    /// Such servers hold a model to a schema, but only in a request with no tools.
    fn can_be_held(&self) -> bool {
        self.api.format != WireFormat::Anthropic
    }

    /// Says whether the role has no tools, so that one request is all.
    fn begin(&mut self) -> Result<bool, TurnError> {
        let (call, schema) = (self.call, &self.call.ask.schema);
        self.tools = self.toolbox.offered();
        let is_one_request = self.tools.is_empty();
        let how = match (is_one_request, self.can_be_held()) {
            (true, true) => prose::asking_for(schema),
            (true, false) => WITH_REPLY_ALONE.to_owned(),
            (false, _) => WITH_TOOLS.to_owned(),
        };
        if !is_one_request || !self.can_be_held() {
            self.tools.push(tools::reply(schema));
        }
        let instructions = ["AGENTS.md", "CLAUDE.md"].into_iter().find_map(|name| {
            let path = crate::paths::within(call.dir, name.as_ref()).ok()?;
            let text = excerpt(&files::text_of(&path).ok()?, self.toolbox.most_bytes);
            Some(format!("\n\nThe project's own instructions, from {name}:\n\n{text}"))
        });
        let system = format!("{}\n\n{how}{}", call.agent.system, instructions.unwrap_or_default());
        self.system = Secrets::of_this_process().redact(&system);
        // Some servers would cut it short without a word. Prose holds more bytes in a token than code.
        let prompt = call.prompt();
        if self.system.len() + prompt.len() > self.context_tokens * BYTES_IN_A_TOKEN * 3 / 2 {
            let message = format!(
                "the prompt does not fit into {} tokens; raise context_tokens if the model takes more",
                self.context_tokens
            );
            return Err(TurnError::new(TurnErrorKind::ContextTooLong, message));
        }
        let images = call.images().map(|(path, media_type)| {
            crate::call::in_base64(path).map(|data| (media_type.clone(), data))
        });
        self.history.ask(self.format, prompt, images.collect::<Result<_>>().map_err(fault)?);
        Ok(is_one_request)
    }

    /// The first refusal goes to the engine, whose waits are journalled and shared. Later ones are
    /// waited out here if they are short.
    async fn ask(&mut self, client: &ModelClient<'_>) -> Result<Response, TurnError> {
        let setting = digest_of(&(&self.api.base_url, self.model, &self.system, &self.tools));
        let setting = setting.map_err(fault)?;
        // A quarter is left for the answer.
        let is_too_long =
            self.history.has_begun && self.history.tokens > self.context_tokens / 4 * 3;
        if self.history.setting != setting || is_too_long {
            self.history.setting = setting;
            self.history.start_again(self.format, self.context_tokens / 4);
        }
        let has_worked = self.usage.input_tokens > 0;
        for retries in 1.. {
            let spent = self.usage.cost_usd.unwrap_or(self.usage.estimated_usd);
            if self.call.limits.budget_usd.is_some_and(|most| spent >= most) {
                return Err(crate::call::out_of_budget());
            }
            let error = match self.send(client).await {
                Ok(response) => return Ok(response),
                Err(error) => error,
            };
            let wait = error.retry_after_s.unwrap_or(backoff(retries).as_secs_f64());
            let names = |words: &[&str]| words.iter().any(|word| error.message.contains(word));
            match error.kind {
                TurnErrorKind::ContextTooLong if self.history.has_begun => {
                    self.history.start_again(self.format, self.history.tokens / 3)
                }
                // The server no longer accepts its own signatures, as after a change of provider.
                TurnErrorKind::Other if self.history.has_begun && names(&["signature"]) => {
                    self.history.start_again(self.format, self.context_tokens / 4)
                }
                TurnErrorKind::Other if self.is_held() && names(&["response_format", "schema"]) => {
                    self.refuses_schemas = true
                }
                TurnErrorKind::RateLimit | TurnErrorKind::Overloaded
                    if has_worked && retries <= MOST_RETRIES && wait <= LONGEST_OWN_WAIT_S =>
                {
                    (self.call.activity)(format!("retrying in {wait:.0}s: {}", error.message));
                    let wait = Duration::from_secs_f64(wait);
                    let _ = tokio::time::timeout(wait, self.call.stop.requested()).await;
                }
                _ => return Err(error),
            }
        }
        Err(interrupted())
    }

    fn is_held(&self) -> bool {
        self.tools.is_empty() && !self.refuses_schemas
    }

    /// Counts what it costs, also if it breaks off.
    async fn send(&mut self, client: &ModelClient<'_>) -> Result<Response, TurnError> {
        let (call, messages) = (self.call, &self.history.messages);
        let body = self.format.body(&Request {
            api: self.api,
            model: self.model,
            context_tokens: self.context_tokens,
            system: &self.system,
            tools: &self.tools,
            messages,
            cache_key: &digest_of(&(&self.history.setting, messages.first())).map_err(fault)?,
            schema: self.is_held().then(|| schema::strict(&call.ask.schema)),
        });
        let mut written = 0;
        let response = tokio::select! {
            biased;
            () = call.stop.requested() => Err(interrupted()),
            response = client.ask(&body, &mut written, |text| log(call.spool, text)) => response,
        };
        // For an answer that has broken off, and a server that counts nothing.
        let input = (self.history.tokens + self.system.len() / BYTES_IN_A_TOKEN) as u64;
        let cached_share = self.usage.cached_tokens as f64 / self.usage.input_tokens.max(1) as f64;
        let cache_read = (input as f64 * cached_share) as u64;
        let guess = Tokens {
            input: input - cache_read,
            cache_read,
            output: written.div_ceil(BYTES_IN_A_TOKEN) as u64,
            ..Tokens::default()
        };
        match &response {
            Ok(response) => self.charge(response.tokens.unwrap_or(guess), response.cost_usd),
            Err(_) if written > 0 => self.charge(guess, None),
            Err(_) => {}
        }
        self.keep(Err(interrupted())).map_err(fault)?;
        response
    }

    /// At the user's prices, the server's own figure, or the provider's list price. For any other
    /// server that takes a key, the table gives only an estimate.
    fn charge(&mut self, tokens: Tokens, said_usd: Option<f64>) {
        let (usage, provider) = (&mut self.usage, self.api.provider.as_deref());
        let is_all_known = usage.cost_usd.is_some() || usage.input_tokens == 0;
        usage.input_tokens = usage.input_tokens.saturating_add(tokens.all_input());
        usage.cached_tokens = usage.cached_tokens.saturating_add(tokens.cache_read);
        usage.output_tokens = usage.output_tokens.saturating_add(tokens.output);
        let listed = models::find(provider, self.model).filter(|it| Some(it.provider) == provider);
        let own = self.api.prices.get(self.model).map(|prices| prices.of(tokens));
        let cost = own.or(said_usd.filter(|it| *it >= 0.0)).or(listed.map(|it| it.cost_of(tokens)));
        let has_key = self.api.key_variable.is_some();
        let estimate =
            || if has_key { models::estimate(provider, self.model, tokens) } else { 0.0 };
        let sum = usage.cost_usd.unwrap_or(usage.estimated_usd) + cost.unwrap_or_else(estimate);
        (usage.cost_usd, usage.estimated_usd) =
            if is_all_known && cost.is_some() { (Some(sum), 0.0) } else { (None, sum) };
    }

    async fn use_tools(&self, calls: &[ToolCall]) -> Result<Vec<String>, TurnError> {
        let mut results = Vec::new();
        for (at, call) in calls.iter().enumerate() {
            if self.call.stop.is_requested() {
                return Err(interrupted());
            }
            let doing = tools::in_words(call);
            (self.call.activity)(doing.clone());
            let output = match at {
                MOST_TOOLS_AT_ONCE.. => format!(
                    "Error: not run, since only {MOST_TOOLS_AT_ONCE} calls are taken at once."
                ),
                _ => Secrets::of_this_process()
                    .redact(&self.toolbox.apply(call).await.map_err(fault)?),
            };
            log(self.call.spool, &format!("\n> {doing}\n{}\n", excerpt(&output, 2000)));
            results.push(output);
        }
        Ok(results)
    }

    fn save(&mut self) -> Result<()> {
        let file = format!("{}.json", self.id);
        Spool::at(self.call.sessions.into()).write_json(&file, &self.history)?;
        self.is_saved = true;
        Ok(())
    }

    pub fn keep(&self, reply: Result<Value, TurnError>) -> Result<Answer> {
        let Call { agent, dir, spool, .. } = self.call;
        let conversation = self.is_saved.then(|| Conversation {
            id: self.id.clone(),
            backend: agent.backend.name.clone(),
            role: agent.role.clone(),
            dir: dir.display().to_string(),
            ..Conversation::default()
        });
        let mut answer = serde_json::json!(Answer { reply, usage: self.usage, conversation });
        Secrets::of_this_process().redact_json(&mut answer);
        spool.write_json(ANSWER, &answer)?;
        serde_json::from_value(answer).could_not("keep the answer")
    }
}

/// `repeats` holds the last calls, and how often in a row they were made.
fn refuse_repeats(calls: &[ToolCall], repeats: &mut (String, u32)) -> Result<(), TurnError> {
    let wanted = String::from_iter(calls.iter().map(|it| format!("{} {}", it.name, it.arguments)));
    *repeats = (wanted.clone(), if repeats.0 == wanted { repeats.1 + 1 } else { 1 });
    if repeats.1 < MOST_REPEATS {
        return Ok(());
    }
    let message = format!("the model made the same tool call {MOST_REPEATS} times in a row");
    Err(TurnError::new(TurnErrorKind::TimedOut, message))
}

fn no_reply(why: &str) -> TurnError {
    TurnError::new(TurnErrorKind::NoReply, why)
}

pub fn interrupted() -> TurnError {
    TurnError::new(TurnErrorKind::Interrupted, format!("the agent {}", ExitReason::Stopped))
}

fn fault(error: Error) -> TurnError {
    TurnError::new(TurnErrorKind::Other, error.message)
}

/// For whoever watches. A log that cannot be written stops no turn.
fn log(spool: &Spool, text: &str) {
    const MOST_BYTES: u64 = 8 << 20;
    let file = std::fs::File::options().append(true).open(spool.stdout());
    let has_room = |file: &std::fs::File| file.metadata().is_ok_and(|it| it.len() < MOST_BYTES);
    if let Some(mut file) = file.ok().filter(has_room) {
        let _ = file.write_all(Secrets::of_this_process().redact(text).as_bytes());
    }
}
