//! The tools that a model is offered, by its role's.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tribunal_core::text::{excerpt, one_line};
use tribunal_core::turn::{Access, TurnError};
use tribunal_core::{Context, Result, schema};

use super::files::{self, Files};
use super::formats::ToolCall;
use super::history::BYTES_IN_A_TOKEN;
use super::shell;
use crate::call::{Call, tool_in_words};
use crate::prose;

pub const REPLY: &str = "reply";
const LONGEST_OUTPUT: usize = 30_000;

#[derive(serde::Serialize)]
pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub schema: Value,
}

struct Entry {
    name: &'static str,
    /// The role's tool that grants it.
    granted_by: &'static str,
    least_access: Access,
    description: &'static str,
    schema: fn() -> Value,
}

const TOOLS: [Entry; 6] = [
    Entry {
        name: "read",
        granted_by: "Read",
        least_access: Access::Read,
        description: "Read a text file, with line numbers.",
        schema: schema::of::<files::Read>,
    },
    Entry {
        name: "list",
        granted_by: "Glob",
        least_access: Access::Read,
        description: "List the files that git does not ignore.",
        schema: schema::of::<files::List>,
    },
    Entry {
        name: "search",
        granted_by: "Grep",
        least_access: Access::Read,
        description: "Find the lines that match a regular expression.",
        schema: schema::of::<files::Search>,
    },
    Entry {
        name: "edit",
        granted_by: "Edit",
        least_access: Access::Write,
        description: "Replace a text that occurs once in a file.",
        schema: schema::of::<files::Edit>,
    },
    Entry {
        name: "write",
        granted_by: "Write",
        least_access: Access::Write,
        description: "Create a file, or replace all of it.",
        schema: schema::of::<files::Write>,
    },
    Entry {
        name: "shell",
        granted_by: "Bash",
        least_access: Access::Read,
        description: "Run a command at the root of the checkout. Nothing that it starts outlives it.",
        schema: schema::of::<shell::Command>,
    },
];

pub struct Toolbox<'a> {
    call: &'a Call<'a>,
    /// Of one output.
    pub most_bytes: usize,
}

pub fn reply(schema: &Value) -> Tool {
    let description = "Give your answer, and end your turn. Call it alone.";
    Tool { name: REPLY, description, schema: schema.clone() }
}

/// Some servers hand arguments over as text.
pub fn reply_in(arguments: &Value) -> Result<Value, TurnError> {
    arguments.as_str().map_or(Ok(arguments.clone()), prose::reply)
}

pub fn in_words(call: &ToolCall) -> String {
    let keys = ["command", "pattern", "path"];
    one_line(&tool_in_words(&call.name, &call.arguments, keys), 200)
}

impl<'a> Toolbox<'a> {
    pub fn new(call: &'a Call<'a>, context_tokens: usize) -> Self {
        let share = context_tokens * BYTES_IN_A_TOKEN / 8;
        Self { call, most_bytes: share.clamp(1000, LONGEST_OUTPUT) }
    }

    fn granted(&self) -> impl Iterator<Item = &'static Entry> {
        let agent = self.call.agent;
        TOOLS
            .iter()
            .filter(|tool| agent.access >= tool.least_access && agent.has_tool(tool.granted_by))
    }

    pub fn offered(&self) -> Vec<Tool> {
        let tool =
            |it: &Entry| Tool { name: it.name, description: it.description, schema: (it.schema)() };
        self.granted().map(tool).collect()
    }

    /// What the model is told. A mistake of its own is no error of the turn.
    pub async fn apply(&self, wanted: &ToolCall) -> Result<String> {
        let (name, arguments) = (&*wanted.name, &wanted.arguments);
        let output = match name {
            REPLY => {
                Err("call it alone and whole, once you have read the other results".to_owned())
            }
            _ if self.granted().all(|tool| tool.name != name) => Err(format!(
                "you have no such tool; yours are {}, {REPLY}",
                Vec::from_iter(self.granted().map(|tool| tool.name)).join(", ")
            )),
            "read" => self.on_files(arguments, Files::read).await?,
            "list" => self.on_files(arguments, Files::list).await?,
            "search" => self.on_files(arguments, Files::search).await?,
            "edit" => self.on_files(arguments, Files::edit).await?,
            "write" => self.on_files(arguments, Files::write).await?,
            _ => match schema::read(arguments) {
                Ok(command) => Ok(shell::run(self.call, command, self.most_bytes).await?),
                Err(fault) => Err(fault),
            },
        };
        let output = output.unwrap_or_else(|fault| format!("Error: {fault}."));
        Ok(excerpt(&output, self.most_bytes + 200))
    }

    /// On another thread, since a search of a large tree would hold up every other step.
    async fn on_files<T: DeserializeOwned + JsonSchema + 'static>(
        &self,
        arguments: &Value,
        tool: fn(&Files, T) -> Result<String, String>,
    ) -> Result<Result<String, String>> {
        let attachments = self.call.ask.attachments.iter().map(|file| file.path.clone()).collect();
        let files = Files {
            checkout: self.call.dir.to_owned(),
            attachments,
            most_bytes: self.most_bytes,
            stop: self.call.stop.clone(),
        };
        let arguments = arguments.clone();
        tokio::task::spawn_blocking(move || tool(&files, schema::read(&arguments)?))
            .await
            .could_not("use a tool")
    }
}
