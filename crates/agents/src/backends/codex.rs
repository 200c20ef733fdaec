//! Codex, through `codex exec`.

use std::path::Path;

use async_trait::async_trait;
use serde_json::{Value, json};
use toml::Table;
use tribunal_core::backend::Backend;
use tribunal_core::budget::TurnUsage;
use tribunal_core::turn::{Access, McpServer, TurnError, TurnErrorKind};
use tribunal_core::{Result, schema};
use tribunal_process::OutputState;

use crate::call::{Answer, Call, Invocation, Parsed, Parser, text, usage_in};
use crate::driver::{Capabilities, Driver, Program};
use crate::json_lines::{Events, JsonLines};
use crate::own_files::{Needs, OwnFolder};
use crate::probe::{ask, is_set, key_instead_of_login, log_in_with, subscription};
use crate::prose;
use tribunal_process::sandbox::named_in;

/// Plugins and apps act outside the sandbox; the last would retry a dead connection for ever.
const ALWAYS_OFF: &[&str] = &["apps", "plugins", "unbounded_connection_retries"];
const OFF_WITHOUT_ACCESS: &[&str] =
    &["goals", "multi_agent", "shell_tool", "sleep_tool", "view_image"];

/// Linux refuses one of 128 KiB.
const LONGEST_ARGUMENT: usize = 100_000;

const PROGRAM: Program = Program {
    name: "codex",
    preset: None,
    command: "codex",
    vendor: "openai",
    install_hint: "install it with `npm install -g @openai/codex`",
    login_command: "codex login",
    key_variable: "CODEX_API_KEY",
};

const FOLDER: OwnFolder = OwnFolder {
    usual: ".codex",
    moved_by: Some((".codex", "CODEX_HOME")),
    login: ".credentials.json auth.json",
    settings: "*.md *.toml .env agents hooks hooks.json installation_id models_cache.json prompts rules",
    sessions: "sessions",
};
const SKILLS: OwnFolder =
    OwnFolder { usual: ".agents", moved_by: None, login: "", settings: "skills", sessions: "" };

pub struct Codex;

#[async_trait]
impl Driver for Codex {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            programs: &[PROGRAM],
            takes_mcp_servers: true,
            reports_login: true,
            own_sandbox_is_offline: true,
            ..Capabilities::DEFAULT
        }
    }

    async fn payer(&self, backend: &Backend) -> Option<String> {
        match provider() {
            Some((provider, Some(key))) => {
                return Some(format!("the key in {key}, at the provider `{provider}`"));
            }
            Some((provider, None)) => {
                return Some(format!("your account at the provider `{provider}`"));
            }
            None if is_set("CODEX_API_KEY") => return Some(key_instead_of_login("CODEX_API_KEY")),
            None => {}
        }
        // Never repeated, because it shows part of the key.
        match ask(backend, &["login", "status"]).await.unwrap_or_default() {
            status if status.contains("Not logged in") => None,
            status if status.contains("ChatGPT") => Some(subscription("ChatGPT ")),
            status if status.contains("API key") => {
                Some("the API key of your Codex login, billed by use".to_owned())
            }
            _ => Some("your Codex login".to_owned()),
        }
    }

    fn login_hint(&self, _: &Backend) -> String {
        let key = provider().and_then(|(_, key)| key);
        log_in_with(PROGRAM.login_command, key.as_deref().unwrap_or(PROGRAM.key_variable))
    }

    fn knows_server(&self, server: &McpServer) -> bool {
        user_config().get("mcp_servers").is_some_and(|all| all.get(&server.name).is_some())
    }

    fn needs(&self, call: &Call) -> Needs {
        let config = json!(user_config());
        let servers = call.agent.mcp_servers.iter().map(|it| &config["mcp_servers"][&it.name]);
        let named = json!([config["model_providers"], Vec::from_iter(servers)]).to_string();
        let variables = ["CODEX_*", "OPENAI_*"].into_iter().chain(named_in(&named));
        let variables = Some(Vec::from_iter(variables).join(" "));
        Needs { folders: &[FOLDER, SKILLS], variables, needs_read_only: true, ..Needs::default() }
    }

    fn invocation(&self, call: &Call) -> Result<Invocation> {
        invocation(call)
    }

    fn parser(&self, _: Option<f64>) -> Box<dyn Parser> {
        Box::new(JsonLines::<Stream>::default())
    }

    async fn run(&self, call: &Call<'_>) -> Result<Answer> {
        let mut answer = crate::runner::run_program(self, call).await?;
        if let (Err(error), Some(thread)) = (&mut answer.reply, &answer.conversation)
            && error.kind == TurnErrorKind::RateLimit
        {
            let own = call.confinement.sandbox.as_ref().map(|_| call.sessions.to_owned());
            let sessions = own.unwrap_or(FOLDER.users()).join(FOLDER.sessions);
            error.retry_after_s = seconds_to_reset(&sessions, &thread.id).or(error.retry_after_s);
        }
        Ok(answer)
    }

    /// A count that has fallen is no sum.
    fn usage_since(&self, before: TurnUsage, now: TurnUsage) -> TurnUsage {
        let share = |sum: u64, earlier| sum.checked_sub(earlier).unwrap_or(sum);
        TurnUsage {
            input_tokens: share(now.input_tokens, before.input_tokens),
            cached_tokens: share(now.cached_tokens, before.cached_tokens),
            output_tokens: share(now.output_tokens, before.output_tokens),
            ..now
        }
    }
}

fn invocation(call: &Call) -> Result<Invocation> {
    let user = user_config();
    let trusted = user
        .get("projects")
        .and_then(|projects| projects.get(call.users_dir.to_str()?)?.get("trust_level")?.as_str())
        == Some("trusted");
    let project = if trusted { read_config(&call.dir.join(".codex")) } else { Table::new() };

    let mut settings = vec![r#"approval_policy="never""#.to_owned()];
    let off = |feature: &&str| format!("features.{feature}=false");
    settings.extend(ALWAYS_OFF.iter().map(off));
    // It reads only through its shell, which could read its login too.
    if call.agent.access == Access::None || call.is_untrusted {
        settings.extend(OFF_WITHOUT_ACCESS.iter().map(off));
        settings.push("agents.enabled=false".to_owned());
    }
    if !call.agent.has_tool("WebSearch") {
        settings.push(r#"web_search="disabled""#.to_owned());
    }
    // No other MCP server: one of them may be Tribunal, and none is bound by the role's access.
    let known =
        [&user, &project].into_iter().filter_map(|config| config.get("mcp_servers")?.as_table());
    let mut servers: std::collections::BTreeMap<_, _> =
        known.flat_map(Table::keys).map(|name| (name, "enabled=false".to_owned())).collect();
    servers.extend(call.agent.mcp_servers.iter().map(|server| (&server.name, server_keys(server))));
    let servers = servers.iter().map(|(name, keys)| format!("{}={{{keys}}}", quoted(name)));
    settings.push(format!("mcp_servers={{{}}}", Vec::from_iter(servers).join(",")));
    // The project's own config and rules apply only where the user trusts it.
    if trusted {
        let dir = quoted(&call.dir.to_string_lossy());
        settings.push(format!(r#"projects={{{dir}={{trust_level="trusted"}}}}"#));
    }
    let path = crate::restrictions::commands_path(call);
    settings.push(format!("shell_environment_policy.set.PATH={}", quoted(&path.to_string_lossy())));
    let own = [&project, &user]
        .into_iter()
        .find_map(|config| config.get("developer_instructions")?.as_str());
    let instructions =
        own.into_iter().chain([call.agent.system.as_str()]).collect::<Vec<_>>().join("\n\n");
    let mut stdin = call.prompt();
    match format!("developer_instructions={}", quoted(&instructions)) {
        setting if setting.len() < LONGEST_ARGUMENT => settings.push(setting),
        _ => stdin = format!("{instructions}\n\n{stdin}"),
    }

    let sandbox = match call.agent.access {
        // Its own would write nothing inside Tribunal's, and report success.
        _ if call.confinement.sandbox.is_some() => "danger-full-access",
        Access::Write => "workspace-write",
        Access::Read | Access::None => "read-only",
    };
    let schema = call.spool.write_json("schema.json", &schema::strict(&call.ask.schema))?;
    let mut args =
        ["exec", "--json", "--sandbox", sandbox, "--output-schema", &schema.to_string_lossy()]
            .map(str::to_owned)
            .to_vec();
    // Such a turn runs in an empty folder.
    args.extend((call.agent.access == Access::None).then(|| "--skip-git-repo-check".to_owned()));
    args.extend(settings.into_iter().flat_map(|setting| ["-c".to_owned(), setting]));
    args.extend(call.agent.model.iter().map(|model| format!("--model={model}")));
    // A fork, since two runs may go on from one conversation.
    args.extend(
        call.ask.conversation.iter().flat_map(|earlier| ["fork".to_owned(), earlier.id.clone()]),
    );
    args.extend(call.images().map(|(path, _)| format!("--image={path}")));
    args.extend(["--", "-"].map(str::to_owned));
    Ok(Invocation { args, stdin, env: Vec::new() })
}

/// The keys of an inline TOML table. They lie over Codex's own entry of that name.
fn server_keys(server: &McpServer) -> String {
    let place = match (&server.command[..], &server.url) {
        ([program, args @ ..], _) => {
            let (program, args, env) = (json!(program), json!(args), json!(server.env));
            format!("command={program},args={args},env_vars={env},")
        }
        (_, Some(url)) => format!("url={},", json!(url)),
        _ => String::new(),
    };
    format!(r#"{place}enabled=true,required=true,default_tools_approval_mode="approve""#)
}

fn quoted(text: &str) -> String {
    // A JSON string is a one-line TOML string too.
    Value::from(text).to_string()
}

/// A provider other than OpenAI, and the variable that holds its key.
fn provider() -> Option<(String, Option<String>)> {
    let config = user_config();
    let name = config.get("model_provider")?.as_str().filter(|name| *name != "openai")?;
    let key = config
        .get("model_providers")
        .and_then(|providers| providers.get(name)?.get("env_key")?.as_str());
    Some((name.to_owned(), key.map(str::to_owned)))
}

fn user_config() -> Table {
    read_config(&FOLDER.users())
}

/// Codex itself reports a file that is broken.
fn read_config(dir: &Path) -> Table {
    let text = std::fs::read_to_string(dir.join("config.toml")).unwrap_or_default();
    text.parse().unwrap_or_default()
}

/// Its events give the time only in local prose, but its record of the session has the figures.
fn seconds_to_reset(sessions: &Path, thread: &str) -> Option<f64> {
    let mut files = ignore::WalkBuilder::new(sessions).standard_filters(false).build().flatten();
    let file = files.find(|it| it.file_name().to_string_lossy().contains(thread))?;
    let record = std::fs::read_to_string(file.path()).ok()?;
    let limits = record.lines().rev().find_map(|line| {
        let event = serde_json::from_str::<Value>(line).ok()?;
        Some(event["payload"]["rate_limits"].clone()).filter(Value::is_object)
    })?;
    let windows = ["primary", "secondary"].map(|name| &limits[name]).into_iter();
    let spent = windows.filter(|it| it["used_percent"].as_f64() >= Some(100.0));
    let at = spent.filter_map(|it| it["resets_at"].as_u64()).max()?;
    let at = std::time::UNIX_EPOCH.checked_add(std::time::Duration::from_secs(at))?;
    Some(at.duration_since(std::time::SystemTime::now()).ok()?.as_secs_f64())
}

#[derive(Default)]
pub struct Stream {
    parsed: Parsed,
    last_message: String,
    refused_logins: u32,
}

impl Events for Stream {
    fn on_event(&mut self, event: &Value, activity: &mut dyn FnMut(String)) -> OutputState {
        let item = &event["item"];
        match (text(&event["type"]), text(&item["type"])) {
            ("thread.started", _) => {
                self.parsed.conversation = event["thread_id"].as_str().map(str::to_owned)
            }
            ("item.started", "command_execution") => {
                activity(shell_command(text(&item["command"])).to_owned())
            }
            ("item.started", "file_change") => {
                activity(format!("Edit {}", text(&item["changes"][0]["path"])))
            }
            ("item.completed", kind) => {
                self.refused_logins = 0;
                if kind == "agent_message" {
                    self.last_message = text(&item["text"]).to_owned();
                }
            }
            // At this level an error may be no more than the notice of a retry.
            ("error", _) => {
                let error = failure(text(&event["message"]));
                activity(error.message.clone());
                self.refused_logins += u32::from(error.kind == TurnErrorKind::Auth);
                if self.refused_logins == 2 {
                    self.parsed.reply = Some(Err(error));
                    return OutputState::Abort;
                }
            }
            ("turn.failed", _) => {
                self.parsed.reply = Some(Err(failure(text(&event["error"]["message"]))));
                return OutputState::Finished;
            }
            ("turn.completed", _) => {
                self.parsed.reply = Some(prose::reply(&self.last_message));
                self.parsed.usage = usage_in(&event["usage"]);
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

fn shell_command(line: &str) -> &str {
    line.split_once(" -lc ").map_or(line, |(_, command)| command.trim_matches(['\'', '"']))
}

/// Codex gives a failure as prose only.
fn failure(message: &str) -> TurnError {
    let retried = message
        .strip_prefix("Reconnecting")
        .and_then(|notice| notice.split_once('(')?.1.strip_suffix(')'));
    prose::failure(retried.unwrap_or(message))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json_lines::parse;

    #[test]
    fn failures_are_told_apart_by_their_words() {
        for (message, kind) in [
            ("exceeded retry limit, last status: 429 Too Many Requests", TurnErrorKind::RateLimit),
            ("unexpected status 529 <unknown status code>", TurnErrorKind::Overloaded),
            ("Codex ran out of room in the model's context window.", TurnErrorKind::ContextTooLong),
            ("unexpected status 400 Bad Request", TurnErrorKind::Other),
        ] {
            let (_, parsed) =
                parse::<Stream>(&[json!({"type": "turn.failed", "error": {"message": message}})]);
            assert_eq!(parsed.reply.unwrap().unwrap_err().kind, kind, "{message}");
        }
    }

    #[test]
    fn only_the_last_message_of_a_completed_turn_is_the_reply() {
        let message = |text| json!({"type": "item.completed", "item": {"type": "agent_message", "text": text}});
        let notice = json!({"type": "error", "message": "Reconnecting... 1/5 (last status: 429)"});
        assert!(parse::<Stream>(&[message("{}")]).1.reply.is_none());
        let (_, parsed) = parse::<Stream>(&[
            notice,
            message("{\"b\":2}"),
            message("{\"a\":1}"),
            json!({"type": "turn.completed"}),
        ]);
        assert_eq!(parsed.reply, Some(Ok(json!({"a": 1}))));
    }
}
