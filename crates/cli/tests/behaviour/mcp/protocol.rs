//! Versions, transports, lists and their sizes.

use std::io::{BufRead, BufReader, Read, Write};

use serde_json::json;
use tribunal_testkit::{assert_has, assert_lacks};

use super::text;
use crate::{bare, world};

#[test]
fn every_protocol_version_lists_and_calls_the_tools() {
    let world = bare();
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"] {
        let mut client = world.serve(&[]);
        assert_has(client.greet(version, json!({})), version);
        let tools = client.request("tools/list", json!({}))["result"]["tools"].take();
        assert_eq!(tools.as_array().unwrap().len(), 36, "{version}");
        assert_has(client.call("list_skills", json!({})), "systematic-debugging");
        assert_eq!(client.leave(), Some(0));
    }
}

#[test]
fn the_core_toolset_and_its_activation_are_small() {
    let world = world();
    let mut client = world.serve(&["--toolsets", "core"]);
    client.greet("2025-11-25", json!({}));
    let tools = client.request("tools/list", json!({}))["result"]["tools"].take();
    assert_eq!(tools.as_array().unwrap().len(), 7);
    assert!(tools.to_string().len() < 5000, "{} {tools}", tools.to_string().len());
    let reply = client.call("activate", json!({"prompt": "PLAN add a login form with tests"}));
    assert_eq!(reply["mode"], "PLAN");
    assert!(reply.to_string().len() < 8000, "{} {reply}", reply.to_string().len());
    assert_has(&client.request("tools/call", json!({"name": "parse_mode"}))["error"], "--toolsets");
}

#[test]
fn a_broken_or_oversized_message_leaves_the_server_serving() {
    let world = bare();
    let mut client = world.mcp();
    client.send("{not json");
    client.send("x".repeat(40 << 20));
    assert_has(client.refusal("activate", json!({"prompt": "x".repeat(17 << 20)})), "16 MiB");
    assert_has(client.refusal("get_skill", json!({"skillName": 3})), "skillName");
}

#[test]
fn the_catalog_and_minutes_are_resources_and_the_modes_are_prompts() {
    let world = world();
    let meeting = world.json("meet 'Pick a store'").ended("planned");
    let mut client = world.mcp();
    let listed = client.request("resources/list", json!({}));
    for (uri, part) in [
        ("roles/reviewer", "finding"),
        ("rules/pr-review-cycle", "review"),
        ("skills/systematic-debugging", "hypothesis"),
        (&format!("minutes/{}", text(&meeting["run"])), "Scripted decision"),
    ] {
        let uri = format!("tribunal://{uri}");
        assert_has(&listed, &uri);
        assert_has(
            &client.request("resources/read", json!({"uri": uri}))["result"]["contents"][0]["text"],
            part,
        );
    }
    assert!(client.request("resources/read", json!({"uri": "tribunal://minutes/../answer.txt"}))["error"].is_object());
    assert_eq!(
        client.request("prompts/list", json!({}))["result"]["prompts"].as_array().unwrap().len(),
        4
    );
    assert_has(
        client
            .request("prompts/get", json!({"name": "eval", "arguments": {"request": "my parser"}})),
        "my parser",
    );
}

#[test]
fn a_strategy_is_offered_only_where_it_exists() {
    let mut world = bare();
    let arguments = |strategy| json!({"mode": "EVAL", "specialists": ["security-specialist", "nobody"], "executionStrategy": strategy});
    let mut client = world.mcp();
    assert_eq!(
        client.call("parse_mode", json!({"prompt": "EVAL it"}))["availableStrategies"],
        json!(["subagent"])
    );
    for strategy in ["taskmaestro", "teams"] {
        let reply = client.call("dispatch_agents", arguments(strategy));
        assert_eq!(
            (text(&reply["executionStrategy"]), text(&reply["failedAgents"][0]["id"])),
            ("subagent", "nobody")
        );
        assert_has(&reply["fallback"], "subagents");
    }
    world.set_env("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS", "1").program("bin/tmux", "");
    for strategy in ["taskmaestro", "teams"] {
        assert_has(
            &world.mcp().call("dispatch_agents", arguments(strategy))[strategy],
            "security-specialist",
        );
    }
}

#[test]
fn a_briefing_carries_decisions_and_open_work_to_another_session() {
    let world = world();
    let mut client = world.mcp();
    client.call("update_context", json!({"mode": "PLAN", "title": "Login", "decisions": ["Use cookies\n## ACT"], "status": "completed"}));
    for _ in 0..2 {
        let reply = client.call("update_context", json!({"mode": "ACT", "task": "Write the form"}));
        assert_eq!(reply["document"]["sections"].as_array().unwrap().len(), 2);
    }
    world.write("answer.txt", "42\n");
    client.call("create_briefing", json!({}));
    let resumed = world.mcp().call("resume_session", json!({}));
    assert_eq!(
        (&resumed["decisions"], &resumed["pendingTasks"]),
        (&json!(["Use cookies ## ACT"]), &json!(["Write the form"]))
    );
    assert_has(&resumed["changedFiles"], "answer.txt");
    assert_lacks(
        client.refusal("resume_session", json!({"briefingPath": "../state/config.toml"})),
        "backends",
    );
}

#[test]
fn http_needs_the_token_and_its_own_host_and_origin() {
    let world = bare();
    let mut command = world.command(&world.binary);
    let mut server =
        command.args(["mcp", "--http", "0"]).stdout(std::process::Stdio::piped()).spawn().unwrap();
    let url = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let (address, token) = url.strip_prefix("http://").unwrap().split_once("/mcp?token=").unwrap();
    let status = |headers: String| {
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}}).to_string();
        let mut stream = std::net::TcpStream::connect(address).unwrap();
        write!(stream, "POST /mcp HTTP/1.1\r\n{headers}\r\nAccept: application/json, text/event-stream\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        let mut line = [0; 12];
        stream.read_exact(&mut line).unwrap();
        String::from_utf8_lossy(&line[9..]).into_owned()
    };
    let (host, bearer) = (format!("Host: {address}"), format!("Authorization: Bearer {token}"));
    let statuses = [
        format!("{host}\r\n{bearer}"),
        host.clone(),
        format!("{host}\r\n{bearer}0"),
        format!("Host: other.invalid\r\n{bearer}"),
        format!("{host}\r\n{bearer}\r\nOrigin: http://other.invalid"),
    ]
    .map(status);
    server.kill().and_then(|()| server.wait()).unwrap();
    assert_eq!(statuses, ["200", "401", "401", "403", "403"]);
}
