//! Tribunal's own small agent, over a model's API. It runs in this process, so no child needs the
//! key. Only shell commands are children.

mod client;
mod files;
mod history;
pub mod providers;
mod shell;
mod tools;

use std::io::Write;
use std::time::Duration;

use async_trait::async_trait;
use genai::chat::{ContentPart, Tool, ToolCall};
use serde_json::Value;
use tribunal_core::backend::{Api, Backend, Prices, WireFormat};
use tribunal_core::budget::{TurnUsage, backoff};
use tribunal_core::text::{count, excerpt};
use tribunal_core::turn::{Agent, Ask, TurnError, TurnErrorKind};
use tribunal_core::{Context, Error, Result};
use tribunal_process::secrets::Secrets;
use tribunal_process::{ExitReason, Spool};

use crate::call::{Answer, Call, LONGEST_OWN_WAIT_S};
use crate::driver::{Capabilities, Driver, OtherVendors};
use crate::{BackendSettings, probe, prose};
use client::{ModelClient, ModelResponse};
use history::History;
use tools::{REPLY, Toolbox};

/// What the turn has come to. It is written after each model call, so that a kill loses no count.
const ANSWER: &str = "answer.json";
/// Model calls in a turn, unless the role has its own `max_turns`.
const MOST_CALLS: u32 = 100;
/// A model that does the same this often in a row is stuck.
const MOST_REPEATS: u32 = 5;
const MOST_RETRIES: u32 = 4;
const MOST_TOOLS_AT_ONCE: usize = 32;

const CONFIG_KEYS: &[&str] =
    &["base_url", "format", "api_key_env", "context_tokens", "max_output_tokens", "prices"];

const WITH_TOOLS: &str = "Paths start at the root of your checkout. Nobody can answer a question. When you have finished, or cannot go on, call the tool `reply`: only what you give it is read.";
const WITH_REPLY_ALONE: &str = "Answer by calling the tool `reply`: only what you give it is read.";
const CUT_OFF: &str = "the model ran out of tokens in mid-answer; raise max_output_tokens, or choose a stronger model";

struct Session<'a> {
    call: &'a Call<'a>,
    api: &'a Api,
    toolbox: Toolbox<'a>,
    usage: TurnUsage,
}

pub struct ModelApi;

#[async_trait]
impl Driver for ModelApi {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            config_keys: CONFIG_KEYS,
            takes_max_turns: true,
            limits_each_model: true,
            other_vendors: OtherVendors::OnRequest,
            ..Capabilities::DEFAULT
        }
    }

    fn vendor(&self, backend: &Backend) -> Option<&'static str> {
        providers::owner_of_key(key_variable(backend)?)
    }

    fn configure(&self, backend: &mut Backend, settings: &BackendSettings) -> Result<()> {
        providers::configure(backend, settings)
    }

    fn is_installed(&self, backend: &Backend) -> Result<()> {
        let Some(key) = key_variable(backend).filter(|key| !probe::is_set(key)) else {
            return Ok(());
        };
        Err(Error::usage(format!("the backend `{}` has no key", backend.name))
            .hint(format!("set {key}")))
    }

    async fn payer(&self, backend: &Backend) -> Option<String> {
        let base_url = &backend.api.as_ref()?.base_url;
        let payer = match key_variable(backend) {
            Some(key) => format!("the API key in {key}, billed by use, at {base_url}"),
            None => format!("whoever runs {base_url}"),
        };
        probe::subscription_or(backend, &payer)
    }

    fn login_hint(&self, backend: &Backend) -> String {
        match key_variable(backend) {
            Some(key) => format!("correct {key}"),
            None => {
                format!("name its key's variable in api_key_env under [backends.{}]", backend.name)
            }
        }
    }

    async fn run(&self, call: &Call<'_>) -> Result<Answer> {
        let api =
            call.agent.backend.api.as_ref().ok_or("it has no address").could_not("call a model")?;
        call.spool.write("stdout", "")?;
        // A child, so that the time limit ends a command as a stop does: with its whole tree, and awaited.
        let (stop, halt) = (call.stop, call.stop.child());
        let call = &Call { stop: &halt, ..*call };
        let toolbox = Toolbox::new(call, api);
        let mut session = Session { call, api, toolbox, usage: TurnUsage::default() };
        let time_is_up = async {
            tokio::time::sleep(call.limits.timeout.duration()).await;
            halt.request();
            std::future::pending().await
        };
        let reply = tokio::select! { reply = session.until_replied() => reply, never = time_is_up => never };
        if reply.is_err() && halt.is_requested() && !stop.is_requested() {
            let message = format!("the agent {}", ExitReason::TimedOut(call.limits.timeout));
            return session.keep(Err(TurnError::new(TurnErrorKind::TimedOut, message)));
        }
        session.keep(reply)
    }

    fn adopt(&self, _: &Agent, _: &Ask, spool: &Spool) -> Answer {
        spool.read_json(ANSWER).unwrap_or(Answer::of(Err(interrupted())))
    }
}

fn key_variable(backend: &Backend) -> Option<&str> {
    backend.api.as_ref()?.key_variable.as_deref()
}

fn interrupted() -> TurnError {
    TurnError::new(TurnErrorKind::Interrupted, format!("the agent {}", ExitReason::Stopped))
}

fn fault(error: Error) -> TurnError {
    TurnError::new(TurnErrorKind::Other, error.message)
}

impl Session<'_> {
    async fn until_replied(&mut self) -> Result<Value, TurnError> {
        let (call, client) = (self.call, ModelClient::new(self.api, self.call)?);
        let (mut tools, schema) = (self.toolbox.offered(), &call.ask.schema);
        let is_one_request = tools.is_empty();
        // Such servers hold a model to a schema, but only in a request with no tools.
        let can_be_held = self.api.format != WireFormat::Anthropic;
        let how = match (is_one_request, can_be_held) {
            (true, true) => prose::asking_for(schema),
            (true, false) => WITH_REPLY_ALONE.to_owned(),
            (false, _) => WITH_TOOLS.to_owned(),
        };
        tools.extend((!is_one_request || !can_be_held).then(|| tools::reply(schema)));
        let mut history =
            History::new(self.system(&how), self.prompt().map_err(fault)?, self.api.context_tokens);
        // Some servers would cut it short without a word.
        if history.cannot_fit() {
            let message = format!(
                "the prompt does not fit into {} tokens; raise context_tokens if the model takes more",
                self.api.context_tokens
            );
            return Err(TurnError::new(TurnErrorKind::ContextTooLong, message));
        }
        let (most, mut is_last, mut repeats) =
            (call.agent.max_turns.unwrap_or(MOST_CALLS), is_one_request, (String::new(), 0));
        for _ in 0..most {
            let response = self.ask(&client, &mut history, &tools).await?;
            let calls: Vec<ToolCall> = response.content.tool_calls().into_iter().cloned().collect();
            match &calls[..] {
                [only] if only.fn_name == REPLY && !response.was_cut_off => {
                    return tools::reply_in(&only.fn_arguments);
                }
                [] => match prose::reply(&response.content.texts().concat()) {
                    // What came before the cut may look like an answer, or be forced into one.
                    _ if response.was_cut_off => {
                        return Err(TurnError::new(TurnErrorKind::NoReply, CUT_OFF));
                    }
                    Err(_) if !is_last => {
                        is_last = true;
                        let reminder =
                            format!("{}\n\n{}", prose::REMINDER, prose::asking_for(schema));
                        history.remind(response.content, reminder);
                        tools.retain(|_| !can_be_held);
                    }
                    reply => return reply,
                },
                _ if is_one_request || tools.is_empty() => {
                    let message = "the model called a tool that it does not have";
                    return Err(TurnError::new(TurnErrorKind::NoReply, message));
                }
                _ => {
                    let in_full = |it: &ToolCall| format!("{} {}", it.fn_name, it.fn_arguments);
                    let wanted: String = calls.iter().map(in_full).collect();
                    repeats = (wanted.clone(), if repeats.0 == wanted { repeats.1 + 1 } else { 1 });
                    if repeats.1 >= MOST_REPEATS {
                        let message = format!(
                            "the model made the same tool call {MOST_REPEATS} times in a row"
                        );
                        return Err(TurnError::new(TurnErrorKind::TimedOut, message));
                    }
                    history.add(response.content, self.use_tools(&calls).await?);
                }
            }
        }
        let calls = count(most as usize, "model call");
        let message = format!("the agent had not finished after {calls}");
        Err(TurnError::new(TurnErrorKind::TimedOut, message))
    }

    fn system(&self, how: &str) -> String {
        let instructions = ["AGENTS.md", "CLAUDE.md"].into_iter().find_map(|name| {
            let path = crate::paths::within(self.call.dir, name.as_ref()).ok()?;
            let text = excerpt(&files::text_of(&path).ok()?, self.toolbox.most_bytes);
            Some(format!("\n\nThe project's own instructions, from {name}:\n\n{text}"))
        });
        let (system, instructions) = (&self.call.agent.system, instructions.unwrap_or_default());
        Secrets::of_this_process().redact(&format!("{system}\n\n{how}{instructions}"))
    }

    fn prompt(&self) -> Result<Vec<ContentPart>> {
        let images = self.call.images().map(|(path, media_type)| {
            Ok(ContentPart::from_binary_base64(media_type, crate::call::in_base64(path)?, None))
        });
        [Ok(ContentPart::from_text(self.call.prompt()))].into_iter().chain(images).collect()
    }

    /// The first refusal goes to the engine, whose waits are journalled and shared. Later ones are
    /// waited out here if they are short, since the conversation would be lost.
    async fn ask(
        &mut self,
        client: &ModelClient<'_>,
        history: &mut History,
        tools: &[Tool],
    ) -> Result<ModelResponse, TurnError> {
        for retries in 1.. {
            let spent = self.usage.cost_usd.unwrap_or(self.usage.estimated_usd);
            if self.call.limits.budget_usd.is_some_and(|most| spent >= most) {
                return Err(crate::call::out_of_budget());
            }
            let request = history.request(tools, client.cache_mark());
            let response = tokio::select! {
                biased;
                () = self.call.stop.requested() => Err(interrupted()),
                response = client.ask(request, &mut self.usage, |text| log(self.call.spool, text)) => response,
            };
            self.keep(Err(interrupted())).map_err(fault)?;
            let error = match response {
                Ok(response) => return Ok(response),
                Err(error) => error,
            };
            let wait = error.retry_after_s.unwrap_or(backoff(retries).as_secs_f64());
            match error.kind {
                TurnErrorKind::ContextTooLong if history.shrink() => {}
                TurnErrorKind::RateLimit | TurnErrorKind::Overloaded
                    if history.has_begun()
                        && retries <= MOST_RETRIES
                        && wait <= LONGEST_OWN_WAIT_S =>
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

    async fn use_tools(&self, calls: &[ToolCall]) -> Result<Vec<(ToolCall, String)>, TurnError> {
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
            results.push((call.clone(), output));
        }
        Ok(results)
    }

    fn keep(&self, reply: Result<Value, TurnError>) -> Result<Answer> {
        let mut answer = serde_json::json!(Answer { reply, usage: self.usage, conversation: None });
        Secrets::of_this_process().redact_json(&mut answer);
        self.call.spool.write_json(ANSWER, &answer)?;
        serde_json::from_value(answer).could_not("keep the answer")
    }
}

/// The prices that the user has given, else a guess for a server that takes a key.
fn charge(api: &Api, model: &str, tokens: tribunal_core::backend::Tokens, usage: &mut TurnUsage) {
    usage.input_tokens += tokens.all_input();
    usage.output_tokens += tokens.output;
    match api.prices.get(model) {
        Some(prices) => *usage.cost_usd.get_or_insert(0.0) += prices.of(tokens),
        None if api.key_variable.is_some() => usage.estimated_usd += Prices::HIGH_GUESS.of(tokens),
        None => {}
    }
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
