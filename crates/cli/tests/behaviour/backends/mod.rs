//! The backends that need no outside program to be tested, and chains of them. All models are scripted.

mod acp;
mod api;
mod fallbacks;

use serde_json::json;
use tribunal_testkit::World;
use tribunal_testkit::model::{Model, Move};

/// No agent is installed, and a local server is all that is configured.
fn with_server(more: &str) -> (World, Model) {
    let (world, model) = (crate::bare().with_project(), Model::start().calling_the_shell("shell"));
    world.configure_user(&format!(
        "[backends.local]\nbase_url = '{}'\nmodel = 'small'\n{more}",
        model.url()
    ));
    (world, model)
}

fn shell(command: &str) -> Move {
    Move::Shell(command.to_owned())
}

fn solve() -> Move {
    Move::Tool("edit", json!({"path": "answer.txt", "old": "41", "new": "42"}))
}

fn done() -> Move {
    Move::Reply(json!({"status": "done", "summary": "Scripted work."}))
}

fn approve() -> Move {
    Move::Reply(json!({"status": "reviewed", "findings": []}))
}
