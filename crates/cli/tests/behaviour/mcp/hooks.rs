//! `tribunal hook`, and the plugin that calls it.

use std::path::PathBuf;

use serde_json::{Value, json};
use tribunal_testkit::{World, assert_has};

use super::*;
use crate::{bare, world};

fn plugin() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../plugin")
}

fn through(world: &World, command: &str, name: &str, mut event: Value) -> Value {
    (event["hook_event_name"], event["cwd"]) = (json!(name), json!(world.repo));
    world.write("../event.json", event.to_string());
    serde_json::from_str(&world.sh(&format!("{{ {command}; }} <../event.json"))).unwrap_or_default()
}

fn hook(world: &World, name: &str, event: Value) -> Value {
    through(world, "$TRIBUNAL hook", name, event)
}

fn decision(world: &World, tool: &str, path: &str) -> Value {
    hook(world, "PreToolUse", json!({"tool_name": tool, "tool_input": {"file_path": path}}))["hookSpecificOutput"]["permissionDecision"].clone()
}

#[test]
fn a_session_starts_with_the_open_runs_in_under_2_kb() {
    let world = world();
    for _ in 0..10 {
        world.json(&format!("run '{}' --effort standard", "긴 요청 ".repeat(40))).ended("waiting");
    }
    let said = hook(&world, "SessionStart", json!({})).to_string();
    assert!(said.len() < 2048, "{said}");
    ["It asks q10", "more."].iter().for_each(|part| assert_has(&said, part));
}

#[test]
fn a_prompt_brings_its_mode_and_the_comments_that_nobody_has_heard() {
    let world = world();
    assert_eq!(
        hook(&world, "UserPromptSubmit", json!({"prompt": "planets are round"})),
        Value::Null
    );
    assert_has(hook(&world, "UserPromptSubmit", json!({"prompt": "EVAL my change"})), "`review`");
    world.json("run fix --effort standard").ended("waiting");
    world.json("tell 'Mind the tests'").expect(0);
    assert_has(hook(&world, "UserPromptSubmit", json!({"prompt": "hello"})), "Mind the tests");
}

#[test]
fn writes_are_denied_while_a_hosted_run_plans_and_allowed_in_a_writers_checkout() {
    let world = bare().with_project();
    let mut client = world.mcp();
    let turn = start_hosted(&mut client, "standard");
    let in_worktree = |turn: &Value, file: &str| format!("{}/{file}", text(&turn["worktree"]));
    assert_eq!(decision(&world, "Edit", "answer.txt"), "deny");
    assert_eq!(decision(&world, "Write", &in_worktree(&turn, "new.txt")), "deny");
    assert_eq!(decision(&world, "Read", text(&turn["brief"])), "allow");
    assert_eq!(decision(&world, "Write", "../home/plan.md"), Value::Null);
    let id = client.follow()["run"].take();
    client.call("cancel_run", json!({"run": id}));

    let turn = start_hosted(&mut client, "quick");
    assert_eq!(decision(&world, "Edit", "answer.txt"), Value::Null);
    assert_eq!(decision(&world, "Write", &in_worktree(&turn, "new/file.txt")), "allow");
    std::os::unix::fs::symlink(world.path("home"), in_worktree(&turn, "out")).unwrap();
    for way_out in ["out/.profile", "new/../../escape", ".git/config"] {
        assert_eq!(
            decision(&world, "Write", &in_worktree(&turn, way_out)),
            Value::Null,
            "{way_out}"
        );
    }
    let id = client.follow()["run"].take();
    client.call("cancel_run", json!({"run": id}));
}

#[test]
fn a_stop_reminds_once_and_advises_compacting_after_a_run() {
    let world = bare().with_project();
    let mut client = world.mcp();
    for (tokens, advises) in [(59_000, false), (61_000, true)] {
        world.write(
            "../transcript.jsonl",
            json!({"message": {"usage": {"input_tokens": 10, "cache_read_input_tokens": tokens}}})
                .to_string(),
        );
        let stop =
            || hook(&world, "Stop", json!({"transcript_path": world.path("transcript.jsonl")}));
        let turn = start_hosted(&mut client, "quick");
        assert_eq!((&stop()["decision"], stop()), (&json!("block"), Value::Null));
        finish(&mut client, &turn);
        assert_eq!((stop().to_string().contains("/compact"), stop()), (advises, Value::Null));
    }
}

#[test]
fn a_broken_hook_says_so_and_blocks_nothing() {
    let mut world = bare();
    assert_has(world.sh("echo '{' | $TRIBUNAL hook"), "hook failed");
    let hooks: Value =
        serde_json::from_str(&world.read(plugin().join("hooks/hooks.json"))).unwrap();
    let fire = |world: &World, name: &str| {
        through(world, text(&hooks["hooks"][name][0]["hooks"][0]["command"]), name, json!({}))
    };
    assert_has(fire(&world, "Stop"), "cannot find its own files");
    world.set_env("CLAUDE_PLUGIN_ROOT", plugin());
    assert_has(fire(&world, "SessionStart"), "needs the tribunal binary");
    assert_eq!(fire(&world, "PreToolUse"), Value::Null);
    world.program("bin/tribunal", "exit 2");
    assert_has(fire(&world, "PreToolUse"), "hook failed");
    world.link("tribunal", &world.binary);
    assert_has(fire(&world, "SessionStart"), "Tribunal is installed");
    world.write("../state/journal.db", "Not a database.".repeat(500));
    assert_has(fire(&world, "Stop"), "hook failed");
}

#[test]
fn the_plugins_agents_are_those_of_the_catalog() {
    let agents = tribunal_catalog::sync::plugin_agents().unwrap();
    assert_eq!(std::fs::read_dir(plugin().join("agents")).unwrap().count(), agents.len());
    for (name, text) in agents {
        assert_has(&text, "model: inherit");
        assert!(
            std::fs::read_to_string(plugin().join("agents").join(name)).unwrap() == text,
            "run `cargo xtask plugin`"
        );
    }
}
