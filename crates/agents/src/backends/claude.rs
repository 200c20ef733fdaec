//! Claude Code, through `claude -p`.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use async_trait::async_trait;
use serde_json::{Value, json};
use tribunal_core::Result;
use tribunal_core::backend::{Backend, Prices, Tokens};
use tribunal_core::budget::TurnUsage;
use tribunal_core::text::decode;
use tribunal_core::turn::{Access, McpServer, TurnError, TurnErrorKind};
use tribunal_process::{OutputState, Spool};

use crate::call::{Call, Invocation, LONGEST_OWN_WAIT_S, Parsed, Parser, text, tool_in_words};
use crate::driver::{Capabilities, Driver, Program};
use crate::json_lines::{Events, JsonLines};
use crate::own_files::{AWS, Cloud, GOOGLE, Needs, OwnFolder};
use crate::probe::{ask, is_set, key_instead_of_login, subscription};
use tribunal_process::sandbox::users_home;

const ALWAYS_DENIED: &[&str] = &["Bash(git push:*)", "Bash(gh:*)"];

const PROGRAM: Program = Program {
    name: "claude",
    preset: None,
    command: "claude",
    vendor: "anthropic",
    install_hint: "install it with `npm install -g @anthropic-ai/claude-code`",
    login_command: "claude auth login",
    key_variable: "ANTHROPIC_API_KEY",
};

const FOLDER: OwnFolder = OwnFolder {
    usual: ".claude",
    moved_by: Some((".claude", "CLAUDE_CONFIG_DIR")),
    login: ".credentials.json",
    settings: "*.md *.js *.py *.sh *settings*.json agents commands hooks local output-styles plugins rules scripts skills",
    sessions: "projects",
};
const CLOUDS: &[Cloud] =
    &[AWS.chosen_by("CLAUDE_CODE_USE_BEDROCK"), GOOGLE.chosen_by("CLAUDE_CODE_USE_VERTEX")];
const STATE: &str = ".claude.json";

pub struct Claude;

#[async_trait]
impl Driver for Claude {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            programs: &[PROGRAM],
            takes_max_turns: true,
            takes_mcp_servers: true,
            reports_login: true,
            ..Capabilities::DEFAULT
        }
    }

    async fn payer(&self, backend: &Backend) -> Option<String> {
        let answer = ask(backend, &["auth", "status"]).await.unwrap_or_default();
        let first = serde_json::Deserializer::from_str(&answer).into_iter().next();
        let status: Value = first.and_then(Result::ok).unwrap_or_default();
        let (provider, key_source) = (text(&status["apiProvider"]), text(&status["apiKeySource"]));
        if !matches!(provider, "" | "firstParty") {
            return Some(format!("your {provider} account"));
        }
        let mut keys = ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"].into_iter();
        if let Some(variable) = keys.find(|name| is_set(name) || *name == key_source) {
            return Some(key_instead_of_login(variable));
        }
        match (status["loggedIn"].as_bool(), status["subscriptionType"].as_str()) {
            (Some(false), _) => None,
            _ if !key_source.is_empty() => {
                Some(format!("an API key from {key_source}, billed by use"))
            }
            (_, Some(plan)) => Some(subscription(&format!("Claude {plan} "))),
            _ => Some("your Claude login".to_owned()),
        }
    }

    fn knows_server(&self, server: &McpServer) -> bool {
        server_entry(server).is_some()
    }

    fn needs(&self, call: &Call) -> Needs {
        // The rest of it is about the user's other projects.
        let mut state = state();
        state
            .as_object_mut()
            .iter_mut()
            .for_each(|it| it.retain(|key, _| key != "projects" && key != "mcpServers"));
        Needs {
            folders: &[FOLDER],
            clouds: CLOUDS,
            needs_read_only: false,
            variables: Some("ANTHROPIC_* CLAUDE_*".to_owned()),
            files: Vec::from_iter(state.is_object().then(|| (STATE, state.to_string()))),
            servers: Value::from_iter(call.agent.mcp_servers.iter().filter_map(server_entry))
                .to_string(),
        }
    }

    fn invocation(&self, call: &Call) -> Result<Invocation> {
        invocation(call)
    }

    fn parser(&self, _: Option<f64>) -> Box<dyn Parser> {
        Box::new(JsonLines::<Stream>::default())
    }

    /// A cost that has fallen is no sum.
    fn usage_since(&self, before: TurnUsage, now: TurnUsage) -> TurnUsage {
        let earlier = before.cost_usd.filter(|earlier| now.cost_usd >= Some(*earlier));
        TurnUsage { cost_usd: now.cost_usd.map(|sum| sum - earlier.unwrap_or(0.0)), ..now }
    }
}

fn invocation(call: &Call) -> Result<Invocation> {
    // `dontAsk` alone still honours the user's allow rules, so the list of tools is what restricts.
    let agent = call.agent;
    let mut tools: Vec<&str> =
        agent.tools.iter().filter_map(|tool| tool.split('(').next()).collect();
    tools.sort_unstable();
    tools.dedup();
    // Reading the checkout needs no permission, and one would extend to the whole disk.
    let needs_permission =
        |tool: &&str| agent.access == Access::Write || !["Read", "Grep", "Glob"].contains(tool);
    let servers: Vec<String> =
        agent.mcp_servers.iter().map(|server| format!("mcp__{}", server.name)).collect();
    let allowed: Vec<&str> =
        agent.tools.iter().chain(&servers).map(String::as_str).filter(needs_permission).collect();
    let system_flag = if agent.access == Access::None {
        "--system-prompt-file"
    } else {
        "--append-system-prompt-file"
    };
    let deny: Vec<&str> =
        ALWAYS_DENIED.iter().copied().chain(call.deny_rules.iter().map(String::as_str)).collect();
    let mut settings =
        json!({"permissions": {"deny": deny}, "enabledPlugins": {"tribunal@tribunal": false}});
    if call.confinement.sandbox.is_some() {
        // Its own cannot start inside Tribunal's, and every command would fail.
        settings["sandbox"] = json!({"enabled": false});
    }
    if call.is_untrusted {
        // The user's own rules may allow reading anywhere, its login included.
        let closed =
            ["~/.claude/**", "~/.claude.json", "//proc/**"].map(|it| format!("Read({it})"));
        let login = format!("Read(/{}/**)", FOLDER.users().display());
        settings["permissions"]["deny"] =
            deny.iter().copied().chain(closed.iter().chain([&login]).map(String::as_str)).collect();
    }
    let system = call.spool.write("system", &call.agent.system)?;
    let mut args = vec!["-p".to_owned(), "--verbose".to_owned(), "--strict-mcp-config".to_owned()];
    let mut option = |name: &str, value: &dyn std::fmt::Display| {
        args.extend([name.to_owned(), value.to_string()])
    };
    option("--output-format", &"stream-json");
    option("--permission-mode", &"dontAsk");
    option("--tools", &tools.join(","));
    if !allowed.is_empty() {
        option("--allowedTools", &allowed.join(","));
    }
    if let Some(most) = agent.max_turns {
        option("--max-turns", &most);
    }
    option("--settings", &settings);
    option(system_flag, &system.display());
    option("--json-schema", &call.ask.schema);
    let earlier = call.ask.conversation.as_ref();
    if let Some(dollars) = call.limits.budget_usd {
        // It holds the budget against the whole conversation.
        let spent = earlier.and_then(|earlier| earlier.usage.cost_usd).unwrap_or(0.0);
        option("--max-budget-usd", &(dollars + spent));
    }
    if let Some(model) = &call.agent.model {
        option("--model", model);
    }
    if !servers.is_empty() {
        let entry = |server: &McpServer| Some((server.name.clone(), server_entry(server)?));
        let entries = Value::Object(agent.mcp_servers.iter().filter_map(entry).collect());
        // Claude's own entries may hold keys, so this stays out of the logs.
        let home = call.confinement.home().map(|home| home.dir());
        let private = Spool::at(home.unwrap_or(call.confinement.temp()).to_owned());
        let file = private.write_json("servers.json", &json!({"mcpServers": entries}))?;
        option("--mcp-config", &file.display());
    }
    for text in call.ask.attachments.iter().filter(|file| file.image_type.is_none()) {
        option("--add-dir", &Path::new(&text.path).with_file_name("").display());
    }
    let mut stdin = call.prompt();
    if call.images().next().is_some() {
        option("--input-format", &"stream-json");
        let mut content = vec![json!({"type": "text", "text": stdin})];
        for (path, media_type) in call.images() {
            let data = crate::call::in_base64(path)?;
            content.push(json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}));
        }
        let message = json!({"type": "user", "message": {"role": "user", "content": content}});
        stdin = format!("{message}\n");
    }
    // A fork, since two runs may go on from one conversation.
    if let Some(earlier) = earlier {
        args.extend(["--resume", &earlier.id, "--fork-session"].map(str::to_owned));
    }
    let env = vec![("CLAUDE_CODE_TMPDIR", call.confinement.temp().display().to_string())];
    Ok(Invocation { args, stdin, env })
}

/// Claude's own entry for a name that Tribunal's configuration does not define.
fn server_entry(server: &McpServer) -> Option<Value> {
    match (&server.command[..], &server.url) {
        ([program, args @ ..], _) => Some(json!({"command": program, "args": args})),
        (_, Some(url)) => Some(json!({"type": "http", "url": url})),
        _ => state()["mcpServers"].get(&server.name).cloned(),
    }
}

fn state() -> Value {
    let folder = std::env::var_os("CLAUDE_CONFIG_DIR").map_or_else(users_home, Into::into);
    serde_json::from_slice(&std::fs::read(folder.join(STATE)).unwrap_or_default())
        .unwrap_or_default()
}

/// What a checkout's settings forbid, or allow only after asking. Taken once, at the start of a
/// run, so that an agent cannot lift a rule by editing its own copy of the file.
pub fn deny_rules(checkout: &Path) -> Vec<String> {
    let mut rules = Vec::new();
    for file in [".claude/settings.json", ".claude/settings.local.json"] {
        let content = std::fs::read(checkout.join(file)).unwrap_or_default();
        let settings: Value = serde_json::from_str(&decode(&content).text).unwrap_or_default();
        let lists =
            ["deny", "ask"].into_iter().filter_map(|list| settings["permissions"][list].as_array());
        rules.extend(lists.flatten().filter_map(Value::as_str).map(str::to_owned));
    }
    rules
}

#[derive(Default)]
pub struct Stream {
    parsed: Parsed,
    /// From the last assistant message: Claude's name for an API error.
    error_name: String,
    /// From the last model call, whose usage each of its content blocks repeats.
    message_id: String,
    refused_logins: u32,
    resets_at: Option<f64>,
}

impl Events for Stream {
    fn on_event(&mut self, event: &Value, activity: &mut dyn FnMut(String)) -> OutputState {
        match (text(&event["type"]), text(&event["subtype"])) {
            ("system", "init") => {
                self.parsed.conversation = event["session_id"].as_str().map(str::to_owned)
            }
            ("assistant", _) => self.assistant(event, activity),
            ("system", "api_retry") => return self.retry(event, activity),
            ("rate_limit_event", _) => {
                let limit = &event["rate_limit_info"];
                self.resets_at =
                    limit["resetsAt"].as_f64().filter(|_| limit["status"] == "rejected");
            }
            ("result", _) => {
                // After a stop at the budget, the result leaves out the last call.
                let (counted, early) = (tokens(&event["usage"]), self.parsed.usage);
                let usage = TurnUsage {
                    input_tokens: counted.input_tokens.max(early.input_tokens),
                    cost_usd: event["total_cost_usd"].as_f64(),
                    ..counted
                };
                (self.parsed.reply, self.parsed.usage) = (Some(self.result(event)), usage);
                return OutputState::Finished;
            }
            _ => {}
        }
        OutputState::Continue
    }

    fn finish(self) -> Parsed {
        self.parsed
    }
}

impl Stream {
    fn assistant(&mut self, event: &Value, activity: &mut dyn FnMut(String)) {
        let message = &event["message"];
        self.error_name = text(&event["error"]).to_owned();
        self.refused_logins = 0;
        // Early counts, which stand only if no result comes.
        if self.message_id != text(&message["id"]) {
            self.message_id = text(&message["id"]).to_owned();
            let (sum, call) = (&mut self.parsed.usage, tokens(&message["usage"]));
            sum.input_tokens = sum.input_tokens.saturating_add(call.input_tokens);
            sum.output_tokens = sum.output_tokens.saturating_add(call.output_tokens);
            sum.estimated_usd += call.estimated_usd;
        }
        let blocks = message["content"].as_array().into_iter().flatten();
        let calls = blocks.filter(|block| block["type"] == "tool_use");
        for call in calls.filter(|call| call["name"] != "StructuredOutput") {
            let keys = ["command", "file_path", "pattern"];
            activity(tool_in_words(text(&call["name"]), &call["input"], keys));
        }
    }

    fn retry(&mut self, event: &Value, activity: &mut dyn FnMut(String)) -> OutputState {
        let (name, status) = (text(&event["error"]), event["error_status"].as_u64());
        let (kind, wait) =
            (classify(name, status), event["retry_delay_ms"].as_f64().unwrap_or(0.0) / 1000.0);
        activity(format!("retrying in {wait:.0}s: {name}"));
        // One refusal can be a token that is about to be refreshed; Claude would try ten times.
        self.refused_logins += u32::from(kind == TurnErrorKind::Auth);
        if self.refused_logins < 2 && wait <= LONGEST_OWN_WAIT_S {
            return OutputState::Continue;
        }
        let message = status.map_or(name.to_owned(), |status| format!("{name} (HTTP {status})"));
        self.parsed.reply =
            Some(Err(TurnError { retry_after_s: Some(wait), ..TurnError::new(kind, message) }));
        OutputState::Abort
    }

    /// Neither `subtype` nor the exit code tells success from failure; `is_error` does.
    fn result(&self, event: &Value) -> Result<Value, TurnError> {
        if event["is_error"] == false {
            return match &event["structured_output"] {
                Value::Null => Err(TurnError::new(
                    TurnErrorKind::NoReply,
                    "the StructuredOutput tool was not called",
                )),
                reply => Ok(reply.clone()),
            };
        }
        let reason = text(&event["terminal_reason"]);
        let kind = match reason {
            "api_error" => classify(&self.error_name, event["api_error_status"].as_u64()),
            "budget_exhausted" => TurnErrorKind::Budget,
            "max_turns" => TurnErrorKind::TimedOut,
            "prompt_too_long" => TurnErrorKind::ContextTooLong,
            "structured_output_retry_exhausted" => TurnErrorKind::NoReply,
            _ if self.error_name.is_empty() => TurnErrorKind::Other,
            _ => classify(&self.error_name, None),
        };
        let message = event["result"].as_str().or(event["errors"][0].as_str()).unwrap_or(reason);
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        let retry_after_s = self.resets_at.map(|at| at - now);
        Err(TurnError { retry_after_s, ..TurnError::new(kind, message) })
    }
}

fn classify(name: &str, status: Option<u64>) -> TurnErrorKind {
    match (name, status) {
        ("billing_error", _) | (_, Some(402)) => TurnErrorKind::Quota,
        ("authentication_failed", _) | (_, Some(401 | 403)) => TurnErrorKind::Auth,
        ("rate_limit", _) | (_, Some(429)) => TurnErrorKind::RateLimit,
        ("invalid_request", _) | (_, Some(400..=499)) => TurnErrorKind::Other,
        _ => TurnErrorKind::Overloaded,
    }
}

fn tokens(usage: &Value) -> TurnUsage {
    let count = |name: &str| usage[name].as_u64().unwrap_or(0);
    let tokens = Tokens {
        input: count("input_tokens"),
        cache_read: count("cache_read_input_tokens"),
        cache_write: count("cache_creation_input_tokens"),
        output: count("output_tokens"),
    };
    // Only a turn that is cut short is priced so.
    TurnUsage { estimated_usd: Prices::HIGH_GUESS.of(tokens), ..tokens.into() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json_lines::parse;

    fn failure(events: &[Value]) -> (OutputState, TurnError) {
        let (state, parsed) = parse::<Stream>(events);
        (state, parsed.reply.unwrap().unwrap_err())
    }

    #[test]
    fn a_result_marked_success_can_still_be_an_error() {
        for (reason, status, kind) in [
            ("api_error", json!(429), TurnErrorKind::RateLimit),
            ("api_error", json!(529), TurnErrorKind::Overloaded),
            ("api_error", json!(null), TurnErrorKind::Overloaded),
            ("api_error", json!(404), TurnErrorKind::Other),
            ("prompt_too_long", json!(400), TurnErrorKind::ContextTooLong),
            ("aborted_tools", json!(null), TurnErrorKind::Other),
        ] {
            let result = json!({"type": "result", "subtype": "success", "is_error": true,
                "terminal_reason": reason, "api_error_status": status, "structured_output": {}});
            assert_eq!(failure(&[result]).1.kind, kind, "{reason} {status}");
        }
    }

    #[test]
    fn a_subscriptions_limit_carries_its_reset_time() {
        let in_an_hour = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() + 3600;
        let (_, error) = failure(&[
            json!({"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": in_an_hour}}),
            json!({"type": "assistant", "error": "rate_limit"}),
            json!({"type": "result", "is_error": true, "terminal_reason": "api_error"}),
        ]);
        assert_eq!(error.kind, TurnErrorKind::RateLimit);
        assert!((3000.0..=3600.0).contains(&error.retry_after_s.unwrap()));
    }

    #[test]
    fn short_waits_are_left_to_claude_and_long_ones_are_not() {
        let retry = |ms| json!({"type": "system", "subtype": "api_retry", "error": "rate_limit", "retry_delay_ms": ms});
        assert_eq!(parse::<Stream>(&[retry(500), retry(900)]).0, OutputState::Continue);
        let (state, error) = failure(&[retry(90_000)]);
        assert_eq!((state, error.retry_after_s), (OutputState::Abort, Some(90.0)));
    }
}
