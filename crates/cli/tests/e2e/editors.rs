//! The catalog in the real Claude Code: what `sync` renders, and a role's tools in a turn.

use serde_json::{Value, json};
use tribunal_testkit::model::Move;
use tribunal_testkit::{World, assert_has};

use crate::{Cli, approve, done, sent, shell, solve, with_cli};

/// The events of a session in which every tool is allowed, so that only an agent's file restricts.
fn session(world: &World, flags: &str) -> Vec<Value> {
    let command = "claude -p --verbose --output-format stream-json --permission-mode dontAsk --allowedTools Read,Write,Edit,Bash,Task";
    let stream = world.sh(&format!("echo hello | {command} {flags}"));
    stream.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn tools_offered(request: &Value) -> Vec<&str> {
    let mut names: Vec<&str> = request["tools"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|tool| tool["name"].as_str().unwrap())
        .collect();
    names.retain(|name| *name != "DeferredToolPlaceholder");
    names.sort_unstable();
    names
}

#[test]
fn claude_code_lists_every_rendered_agent_skill_and_command_and_loads_the_rules() {
    let (world, model) = with_cli(Cli::Claude);
    world.write(".tribunal/commands/tidy-up.md", "Tidy $ARGUMENTS.\n");
    world.write(
        ".tribunal/roles/odd.md",
        "---\ndescription: Use when: \"a\" # or b\n  and c\n---\nText.\n",
    );
    world.tribunal(&["sync"]).expect(0);
    model.play([Move::Prose("Hello.")]);
    let events = session(&world, "");
    let init = events.iter().find(|event| event["subtype"] == "init").unwrap();
    for (kind, field) in [("roles", "agents"), ("skills", "skills"), ("commands", "slash_commands")]
    {
        for entry in world.tribunal(&["catalog", kind, "--json"]).json().as_array().unwrap() {
            assert!(
                init[field].as_array().unwrap().contains(&entry["name"]),
                "{} is not in {}",
                entry["name"],
                init[field]
            );
        }
    }
    assert_has(sent(&model), "the user's request comes first");
}

#[test]
fn a_rendered_agent_writes_only_if_its_role_may() {
    for (role, may_write) in [
        ("developer", true),
        ("reviewer", false),
        ("verifier", false),
        ("architect", false),
        ("judge", false),
    ] {
        let (world, model) = with_cli(Cli::Claude);
        world.tribunal(&["sync"]).expect(0);
        let write =
            Move::Tool("Write", json!({"file_path": world.repo.join("by-tool"), "content": "x"}));
        let delegate = json!({"subagent_type": role, "description": "Try", "prompt": "Write.", "run_in_background": false});
        let as_subagent = vec![
            Move::Tool("Agent", delegate),
            write.clone(),
            shell("touch by-shell"),
            Move::Prose("Done."),
        ];
        let as_main = vec![write, shell("touch by-shell"), Move::Prose("Done.")];
        for (script, flags) in [(as_subagent, String::new()), (as_main, format!("--agent {role}"))]
        {
            let earlier = model.requests().len();
            model.play(script);
            session(&world, &flags);
            let is_its = |request: &&Value| {
                request["system"].to_string().contains(&format!("You are the {role}."))
            };
            assert!(
                model.requests()[earlier..].iter().filter(is_its).count() >= 3,
                "{role} {flags} did not get to try"
            );
            let written = ["by-tool", "by-shell"]
                .map(|file| std::fs::remove_file(world.repo.join(file)).is_ok());
            assert_eq!(written, [may_write; 2], "{role} {flags}");
        }
    }
}

#[test]
fn a_turn_has_its_roles_tools_and_stops_at_its_max_turns() {
    let (world, model) = with_cli(Cli::Claude);
    world.write(".tribunal/roles/reviewer.md", "---\naccess: none\n---\n");
    world
        .write(".tribunal/roles/developer.md", "---\ntools: Read, Bash, Task, WebFetch\n---\n")
        .commit("Roles");
    model.play([solve(), done(), approve()]);
    world.run(&[]).ended("verified");
    let requests = model.requests();
    assert_eq!(tools_offered(&requests[0]), ["Bash", "Read", "StructuredOutput", "WebFetch"]);
    assert_eq!(tools_offered(&requests[2]), ["StructuredOutput"]);

    model.play([shell("true")]);
    let run = world.configure_user("[agents.developer]\nmax_turns = 2").run(&[]).ended("failed");
    assert_has(&run["reason"], "maximum number of turns");
    assert_eq!(model.requests().len(), requests.len() + 2);
}

#[test]
fn codex_takes_a_role_with_no_access_and_a_prompt_too_long_for_an_argument() {
    let (world, model) = with_cli(Cli::Codex);
    world
        .write(
            ".tribunal/roles/reviewer.md",
            format!("---\naccess: none\n---\n{}The last line.\n", "A long rule.\n".repeat(12_000)),
        )
        .commit("Roles");
    model.play([solve(), done(), approve()]);
    world.run(&[]).ended("verified");
    assert_has(sent(&model), "The last line.");
}
