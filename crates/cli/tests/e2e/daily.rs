//! Follow-ups, comments, attachments and servers, by what reaches the scripted model.

use serde_json::{Value, json};
use tribunal_testkit::model::Move;
use tribunal_testkit::{assert_has, assert_lacks, eventually};

use crate::{Cli, approve, done, sent, shell, solve, with_cli};

on_each_cli!(
    a_follow_up_goes_on_with_the_developers_conversation,
    a_conversation_that_the_cli_has_lost_is_started_afresh,
    an_urgent_comment_restarts_the_turn,
    an_image_and_a_log_reach_the_developer_and_the_reviewer,
    a_role_gets_its_server_and_no_other_role_does,
);

/// One pixel.
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";

fn follow_up(world: &tribunal_testkit::World, first: &Value) -> Value {
    world.json(&format!("run --continue {} 'also the empty case'", first["run"])).ended("verified")
}

fn a_follow_up_goes_on_with_the_developers_conversation(cli: Cli) {
    let (world, model) = with_cli(cli);
    model.play([shell("echo 42 >answer.txt # FIRST-THOUGHT"), done(), approve()]);
    let first = world.run(&[]).ended("verified");
    // The next turn then gets another folder.
    let held = std::fs::File::open(
        world
            .sh("ls ../state/projects/*/agents/1.lock")
            .replace("..", &world.path("").display().to_string()),
    )
    .unwrap();
    held.lock().unwrap();
    model.play([shell("echo more >more.md"), done(), approve()]);
    let second = follow_up(&world, &first);
    assert_eq!(world.delivered(&second), ["answer.txt", "more.md"]);
    let requests = model.requests();
    ["FIRST-THOUGHT", "also the empty case", "Your checkout has moved"]
        .iter()
        .for_each(|part| assert_has(&requests[3], part));
    assert_lacks(&requests[5], "FIRST-THOUGHT");
    let cost = |run: &Value| run["usage"]["cost_usd"].as_f64().map(|cost| (cost * 1e6).round());
    assert_eq!(
        (&second["usage"]["output_tokens"], cost(&second)),
        (&json!(150), cost(&first)),
        "each call is counted once"
    );
}

fn a_conversation_that_the_cli_has_lost_is_started_afresh(cli: Cli) {
    let (world, model) = with_cli(cli);
    model.play([solve(), done(), approve()]);
    let first = world.run(&[]).ended("verified");
    world.sh("rm -rf ../home/.claude/projects ../home/.codex/sessions ../home/.codex/*.sqlite*");
    model.play([shell("echo more >more.md"), done(), approve()]);
    assert_eq!(world.delivered(&follow_up(&world, &first)), ["answer.txt", "more.md"]);
}

fn an_urgent_comment_restarts_the_turn(cli: Cli) {
    let (world, model) = with_cli(cli);
    let nap = format!("sleep 8{}", model.url().rsplit(':').next().unwrap());
    model.play([shell(&format!("echo half >part.txt; {nap}"))]);
    let run = world.install("pgrep").start_run(&[]);
    eventually("the agent's shell runs", || {
        world.try_sh(&format!("pgrep -xf '{nap}'")).code == Some(0)
    });
    model.play([solve(), done(), approve()]);
    world
        .json(&format!(
            "tell {} --now 'take the other road'",
            world.json("status").json()[0]["run"]
        ))
        .expect(0);
    assert_eq!(world.delivered(&run.wait().ended("verified")), ["answer.txt", "part.txt"]);
    let requests = model.requests();
    requests[requests.len() - 3..]
        .iter()
        .for_each(|request| assert_has(request, "take the other road"));
}

fn an_image_and_a_log_reach_the_developer_and_the_reviewer(cli: Cli) {
    let (world, model) = with_cli(cli);
    world
        .install("base64")
        .sh(&format!("echo {PNG} | base64 -d >../shot.png; echo 'panic at line 7' >../crash.log"));
    model.play([solve(), done(), approve()]);
    world.run(&["--attach", "../shot.png", "--attach", "../crash.log"]).ended("verified");
    for request in model.requests() {
        ["image/png", "iVBORw0KGgo", "panic at line 7"]
            .iter()
            .for_each(|part| assert_has(&request, part));
    }
}

fn a_role_gets_its_server_and_no_other_role_does(cli: Cli) {
    let (world, model) = with_cli(cli);
    world.write("../server.cjs", include_str!("server.cjs"));
    world.configure_user("[agents.developer]\nmcp_servers = ['probe']");
    assert_has(world.run(&[]).expect(2).stderr, "knows no MCP server `probe`");
    world.configure_user(&format!(
        "[mcp_servers.probe]\ncommand = ['node', {:?}]",
        world.path("server.cjs")
    ));
    model.play([Move::Tool("mcp__probe__ping", json!({})), solve(), done(), approve()]);
    world.run(&[]).ended("verified");
    assert_has(sent(&model), "PONG-FROM-THE-SERVER");
    assert_lacks(model.requests().last().unwrap(), "mcp__probe");
}
