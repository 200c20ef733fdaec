//! A bare MCP client on the server's standard streams.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::World;

pub struct Client {
    server: Child,
    output: BufReader<ChildStdout>,
    last_id: u64,
    /// What each request carries, in the versions that have no handshake.
    pub meta: Option<Value>,
    /// The person's answer to every form.
    pub fills_in: Value,
    pub forms: Vec<Value>,
}

impl World {
    /// A server that has been greeted by a client with no forms.
    pub fn mcp(&self) -> Client {
        let mut client = self.serve(&[]);
        client.greet("2025-11-25", json!({}));
        client
    }

    pub fn serve(&self, flags: &[&str]) -> Client {
        Client::of(self.command(&self.binary).arg("mcp").args(flags))
    }
}

impl Client {
    pub fn of(command: &mut std::process::Command) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(server.stdout.take().unwrap());
        let fills_in = json!({"action": "cancel"});
        Client { server, output, last_id: 0, meta: None, fills_in, forms: Vec::new() }
    }

    pub fn greet(&mut self, version: &str, capabilities: Value) -> Value {
        let client = json!({"name": "test", "version": "1"});
        if version >= "2026" {
            self.meta = Some(
                json!({"io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": capabilities, "io.modelcontextprotocol/clientInfo": client}),
            );
            return self.request("server/discover", json!({}))["result"].take();
        }
        let mut reply = self.request(
            "initialize",
            json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": client}),
        );
        self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        reply["result"].take()
    }

    pub fn send(&mut self, line: impl ToString) {
        let mut stdin = self.server.stdin.as_ref().unwrap();
        stdin.write_all((line.to_string() + "\n").as_bytes()).unwrap();
    }

    /// The whole response.
    pub fn request(&mut self, method: &str, mut params: Value) -> Value {
        self.last_id += 1;
        self.meta.iter().for_each(|meta| params["_meta"] = meta.clone());
        self.send(
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        );
        loop {
            let mut line = String::new();
            assert_ne!(self.output.read_line(&mut line).unwrap(), 0, "the server has left");
            let message: Value = serde_json::from_str(&line).unwrap();
            if message["method"] == "elicitation/create" {
                self.forms.push(message["params"].clone());
                self.send(json!({"jsonrpc": "2.0", "id": message["id"], "result": self.fills_in}));
            } else if message["id"] == self.last_id {
                return message;
            }
        }
    }

    #[track_caller]
    fn result_of(&mut self, tool: &str, arguments: Value, is_error: bool) -> Value {
        let mut response =
            self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        assert_eq!(response["result"]["isError"], is_error, "{tool}: {response}");
        response["result"]["structuredContent"].take()
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.result_of(tool, arguments, false)
    }

    /// The error of a call that must fail.
    #[track_caller]
    pub fn refusal(&mut self, tool: &str, arguments: Value) -> String {
        self.result_of(tool, arguments, true).to_string()
    }

    /// The newest run, once it needs the host or has stopped.
    #[track_caller]
    pub fn follow(&mut self) -> Value {
        loop {
            let run = self.call("get_run", json!({}));
            if run["outcome"] != "running"
                || run["turns"] != json!([])
                || run["questions"] != json!([])
            {
                return run;
            }
        }
    }

    pub fn pid(&self) -> u32 {
        self.server.id()
    }

    /// Closes stdin, and gives the exit code.
    pub fn leave(mut self) -> Option<i32> {
        self.server.wait().unwrap().code()
    }
}

/// Kills the server.
impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
