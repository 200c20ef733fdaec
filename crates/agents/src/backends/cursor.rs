//! Cursor, through `cursor-agent -p`. Written from its documentation; the real one has not been run.

use async_trait::async_trait;
use serde_json::Value;
use tribunal_core::Result;
use tribunal_core::backend::{Backend, Tokens};
use tribunal_core::turn::Access;
use tribunal_process::OutputState;

use crate::call::{Call, Invocation, Parsed, Parser, counts, text, tool_in_words};
use crate::driver::{Capabilities, Driver, Program};
use crate::json_lines::{Events, JsonLines};
use crate::own_files::{Needs, OwnFolder};
use crate::{probe, prose};

const PROGRAM: Program = Program {
    name: "cursor",
    preset: None,
    command: "cursor-agent",
    vendor: "cursor",
    install_hint: "install the Cursor CLI; if it is named `agent`, set `command` under [backends.cursor]",
    login_command: "cursor-agent login",
    key_variable: "CURSOR_API_KEY",
};

pub struct Cursor;

#[async_trait]
impl Driver for Cursor {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            programs: &[PROGRAM],
            limits_each_model: true,
            // The models that it picks itself have an allowance of their own.
            fallback_model: Some("auto"),
            fails_on_stderr: true,
            ..Capabilities::DEFAULT
        }
    }

    async fn payer(&self, backend: &Backend) -> Option<String> {
        probe::subscription_or(backend, "your Cursor account")
    }

    fn needs(&self, _: &Call) -> Needs {
        const FOLDER: OwnFolder = OwnFolder {
            usual: ".cursor",
            moved_by: None,
            login: "auth.json",
            settings: "*.json agents commands hooks rules skills",
            sessions: "",
        };
        let folders = &[FOLDER, OwnFolder { usual: ".config/cursor", ..FOLDER }];
        Needs { folders, variables: Some("CURSOR_*".to_owned()), ..Needs::default() }
    }

    fn invocation(&self, call: &Call) -> Result<Invocation> {
        let (agent, dir) = (call.agent, call.dir.to_string_lossy());
        let mut args = vec!["-p", "--output-format", "stream-json", "--trust", "--workspace", &dir];
        match agent.access {
            // Without it, edits go through and commands do not.
            Access::Write if agent.has_tool("Bash") => args.push("--force"),
            Access::Write => {}
            Access::Read | Access::None => args.extend(["--mode", "ask"]),
        }
        // A sandbox within another may fail without saying so.
        if call.confinement.sandbox.is_some() {
            args.extend(["--sandbox", "disabled"]);
        }
        args.extend(agent.model.iter().flat_map(|model| ["--model", model]));
        let images: String =
            call.images().map(|(path, _)| format!("An attached image is in `{path}`.\n")).collect();
        Ok(Invocation {
            args: args.into_iter().map(str::to_owned).collect(),
            stdin: images + &prose::whole_prompt(call),
            env: Vec::new(),
        })
    }

    fn parser(&self, _: Option<f64>) -> Box<dyn Parser> {
        Box::new(JsonLines::<Stream>::default())
    }
}

#[derive(Default)]
pub struct Stream {
    parsed: Parsed,
    /// Since the last tool call. The result's own text has all that was said before it too.
    last_message: String,
}

impl Events for Stream {
    fn on_event(&mut self, event: &Value, activity: &mut dyn FnMut(String)) -> OutputState {
        match (text(&event["type"]), text(&event["subtype"])) {
            ("assistant", _) => {
                let blocks = event["message"]["content"].as_array().into_iter().flatten();
                self.last_message.extend(blocks.map(|block| text(&block["text"])));
            }
            ("tool_call", "started") => {
                self.last_message.clear();
                for (name, call) in event["tool_call"].as_object().into_iter().flatten().take(1) {
                    let name = call["name"].as_str().unwrap_or(name.trim_end_matches("ToolCall"));
                    activity(tool_in_words(name, &call["args"], ["command", "path", "pattern"]));
                }
            }
            ("result", _) => {
                let names = ["inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens"];
                let [input, cache_read, cache_write, output] = counts(&event["usage"], names);
                self.parsed.usage = Tokens { input, cache_read, cache_write, output }.into();
                let whole = text(&event["result"]);
                self.parsed.reply = Some(match &*self.last_message {
                    _ if event["is_error"] == true => Err(prose::failure(whole)),
                    "" => prose::reply(whole),
                    last => prose::reply(last),
                });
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
