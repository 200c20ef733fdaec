//! The scripted agent. Its turns are shell scripts; `scripts/agent.sh` has their vocabulary.

use std::fs;

use serde_json::Value;

use crate::world::write;
use crate::{World, eventually};

impl World {
    /// With a backend `scripted` that solves the project at once and approves anything.
    pub fn with_agent(self) -> Self {
        let program = self.path("agent/agent.sh");
        write(&program, include_str!("../scripts/agent.sh"));
        ["agent/calls", "agent/marks"]
            .iter()
            .for_each(|dir| fs::create_dir(self.path(dir)).unwrap());
        self.configure_user(&format!(
            "[backends.scripted]\nkind = \"command\"\ncommand = [\"sh\", {program:?}]"
        ));
        self.allow_writes(&self.path("agent"));
        self.on("implement", &["solve"])
            .on("review", &["approve"])
            .on("validate", &["rule confirmed"]);
        let approvals = [
            ("plan", r#"plan small "$(task main answer.txt)""#),
            ("critique", r#"reply '{"problems":[]}'"#),
            ("plan_gate", "gate APPROVED"),
            ("drift", r#"reply '{"missed":[]}'"#),
            ("advise", "advise block"),
            ("speak", "say approve"),
            ("propose", "propose"),
            ("revise", "keep_text"),
            ("diagnose", "diagnose feature"),
            ("requirement", "assess met"),
        ];
        approvals.iter().for_each(|(kind, script)| _ = self.on(kind, &[script]));
        self
    }

    /// One script for each turn of a kind. The last one repeats.
    pub fn on(&self, kind: &str, scripts: &[&str]) -> &Self {
        for (at, script) in scripts.iter().enumerate() {
            let name =
                if at + 1 == scripts.len() { "last".to_owned() } else { (at + 1).to_string() };
            write(&self.path(&format!("agent/{kind}.{name}")), script);
        }
        self
    }

    pub fn call_count(&self, kind: &str) -> usize {
        (1..)
            .take_while(|number| self.path(&format!("agent/calls/{kind}.{number}")).exists())
            .count()
    }

    /// What the agent read on stdin, counting from 1.
    #[track_caller]
    pub fn call(&self, kind: &str, number: usize) -> Value {
        let file = self.path(&format!("agent/calls/{kind}.{number}/request.json"));
        serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
    }

    #[track_caller]
    pub fn prompt(&self, kind: &str, number: usize) -> String {
        self.call(kind, number)["prompt"].as_str().unwrap().to_owned()
    }

    /// Every call of a kind so far.
    pub fn calls(&self, kind: &str) -> Vec<Value> {
        (1..=self.call_count(kind)).map(|number| self.call(kind, number)).collect()
    }

    /// Waits for a script's `mark NAME`, and gives its text.
    #[track_caller]
    pub fn mark(&self, name: &str) -> String {
        eventually(&format!("the agent marks `{name}`"), || self.has_mark(name));
        fs::read_to_string(self.path("agent/marks").join(name)).unwrap().trim().to_owned()
    }

    pub fn has_mark(&self, name: &str) -> bool {
        self.path("agent/marks").join(name).exists()
    }

    /// Lets a script's `await NAME` go on.
    pub fn release(&self, name: &str) {
        write(&self.path("agent/marks").join(name), "");
    }
}
