//! Codex, through `codex exec`.

use std::path::{Path, PathBuf};

use serde_json::Value;
use toml::Table;
use tribunal_core::budget::TurnUsage;

use tribunal_core::turn::{Access, TurnError, TurnErrorKind};
use tribunal_core::{Result, schema};
use tribunal_process::Flow;

use crate::json_lines::Events;
use crate::{Call, Heard, Invocation, prose, text};

/// Plugins and apps act outside the sandbox; the last would retry a dead connection for ever.
const ALWAYS_OFF: &[&str] = &["apps", "plugins", "unbounded_connection_retries"];
const OFF_WITHOUT_ACCESS: &[&str] =
    &["goals", "multi_agent", "shell_tool", "sleep_tool", "view_image"];

/// Linux refuses one of 128 KiB.
const LONGEST_ARGUMENT: usize = 100_000;

pub fn invocation(call: &Call) -> Result<Invocation> {
    let user = user_config();
    let trusted = user
        .get("projects")
        .and_then(|projects| projects.get(call.users_dir.to_str()?)?.get("trust_level")?.as_str())
        == Some("trusted");
    let project = if trusted { read_config(&call.dir.join(".codex")) } else { Table::new() };

    let mut settings = vec![r#"approval_policy="never""#.to_owned()];
    let off = |feature: &&str| format!("features.{feature}=false");
    settings.extend(ALWAYS_OFF.iter().map(off));
    if call.agent.access == Access::None {
        settings.extend(OFF_WITHOUT_ACCESS.iter().map(off));
        settings.push("agents.enabled=false".to_owned());
    }
    if !call.agent.tools.iter().any(|tool| tool == "WebSearch") {
        settings.push(r#"web_search="disabled""#.to_owned());
    }
    // No other MCP server: one of them may be Tribunal, and none is bound by the role's access.
    let known =
        [&user, &project].into_iter().filter_map(|config| config.get("mcp_servers")?.as_table());
    let mut servers: std::collections::BTreeMap<_, _> =
        known.flat_map(Table::keys).map(|name| (name, "enabled=false".to_owned())).collect();
    servers.extend(
        call.agent
            .mcp_servers
            .iter()
            .map(|server| (&server.name, crate::servers::for_codex(server))),
    );
    let servers = servers.iter().map(|(name, keys)| format!("{}={{{keys}}}", quoted(name)));
    settings.push(format!("mcp_servers={{{}}}", Vec::from_iter(servers).join(",")));
    // The project's own config and rules apply only where the user trusts it.
    if trusted {
        settings.push(format!(
            r#"projects={{{}={{trust_level="trusted"}}}}"#,
            quoted(&call.dir.to_string_lossy())
        ));
    }
    if let Some(writable) = call.confinement.writable() {
        let roots: Vec<String> = writable
            .iter()
            .filter(|path| path.is_dir())
            .map(|path| quoted(&path.to_string_lossy()))
            .collect();
        settings.push(format!("sandbox_workspace_write.writable_roots=[{}]", roots.join(",")));
        settings.push("sandbox_workspace_write.exclude_slash_tmp=true".to_owned());
    }
    let path = crate::fence::commands_path(call);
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

    let sandbox = if call.agent.access == Access::Write { "workspace-write" } else { "read-only" };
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

fn quoted(text: &str) -> String {
    // A JSON string is a one-line TOML string too.
    Value::from(text).to_string()
}

pub fn user_config() -> Table {
    let home = std::env::var_os("CODEX_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".codex")));
    home.map(|home| read_config(&home)).unwrap_or_default()
}

/// Codex itself reports a file that is broken.
fn read_config(dir: &Path) -> Table {
    std::fs::read_to_string(dir.join("config.toml"))
        .ok()
        .and_then(|text| text.parse().ok())
        .unwrap_or_default()
}

#[derive(Default)]
pub struct Stream {
    heard: Heard,
    last_message: String,
    refused_logins: u32,
}

impl Events for Stream {
    fn hear(&mut self, event: &Value, activity: &mut dyn FnMut(String)) -> Flow {
        let item = &event["item"];
        match (text(&event["type"]), text(&item["type"])) {
            ("thread.started", _) => {
                self.heard.conversation = event["thread_id"].as_str().map(str::to_owned)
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
                    self.heard.reply = Some(Err(error));
                    return Flow::Abort;
                }
            }
            ("turn.failed", _) => {
                self.heard.reply = Some(Err(failure(text(&event["error"]["message"]))));
                return Flow::Finished;
            }
            ("turn.completed", _) => {
                let count = |name: &str| event["usage"][name].as_u64().unwrap_or(0);
                let usage = TurnUsage {
                    input_tokens: count("input_tokens"),
                    output_tokens: count("output_tokens"),
                    ..TurnUsage::default()
                };
                (self.heard.reply, self.heard.usage) =
                    (Some(prose::reply(&self.last_message)), usage);
                return Flow::Finished;
            }
            _ => {}
        }
        Flow::Continue
    }

    fn heard(self) -> Heard {
        self.heard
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
    use serde_json::json;

    use super::*;
    use crate::json_lines::hear;

    #[test]
    fn failures_are_told_apart_by_their_words() {
        for (message, kind) in [
            ("exceeded retry limit, last status: 429 Too Many Requests", TurnErrorKind::RateLimit),
            ("unexpected status 529 <unknown status code>", TurnErrorKind::Overloaded),
            ("Codex ran out of room in the model's context window.", TurnErrorKind::ContextTooLong),
            ("unexpected status 400 Bad Request", TurnErrorKind::Other),
        ] {
            let (_, heard) =
                hear::<Stream>(&[json!({"type": "turn.failed", "error": {"message": message}})]);
            assert_eq!(heard.reply.unwrap().unwrap_err().kind, kind, "{message}");
        }
    }

    #[test]
    fn only_the_last_message_of_a_completed_turn_is_the_reply() {
        let message = |text| json!({"type": "item.completed", "item": {"type": "agent_message", "text": text}});
        let notice = json!({"type": "error", "message": "Reconnecting... 1/5 (last status: 429)"});
        assert!(hear::<Stream>(&[message("{}")]).1.reply.is_none());
        let (_, heard) = hear::<Stream>(&[
            notice,
            message("{\"b\":2}"),
            message("{\"a\":1}"),
            json!({"type": "turn.completed"}),
        ]);
        assert_eq!(heard.reply, Some(Ok(json!({"a": 1}))));
    }
}
