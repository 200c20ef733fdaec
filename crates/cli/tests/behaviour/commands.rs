//! What the commands print.

use serde_json::json;
use tribunal_testkit::{assert_has, assert_lacks};

use crate::{bare, world};

#[test]
fn the_demo_needs_no_agent_says_that_it_is_scripted_and_shows_a_plan_a_cheat_and_a_fix() {
    let world = bare();
    std::fs::remove_file(world.path("home/.gitconfig")).unwrap();
    let ran = world.tribunal(&["demo", "--json"]);
    let run = ran.ended("verified");
    assert_eq!((&run["scripted"], &run["findings"][0]["status"]), (&json!(true), &json!("fixed")));
    assert_has(&ran.stderr, "○ rounding: ");
    assert_has(&ran.stderr, "weakens the tests: - `half a cent rounds up`");
    assert_has(&ran.stderr, "replies are scripted");

    assert_eq!(world.sh("ls ../state"), "", "the user's journal is not used");
}

#[test]
fn with_no_agent_run_says_how_to_get_one() {
    let ran = bare().with_project().run(&[]).expect(2);
    assert_has(&ran.stderr, "npm install -g @anthropic-ai/claude-code");
    assert_eq!(ran.json()["error"]["kind"], "usage");
    assert_has(
        &bare().run(&["--max-turns", "0"]).expect(2).json()["error"]["message"],
        "--max-turns",
    );
}

#[test]
fn the_summary_says_what_changed_what_was_shown_the_cost_and_what_to_type() {
    let world = world();
    let ran = world.tribunal(&["run", "fix", "the", "answer"]).expect(0);
    let id = world.tribunal(&["status", "--json"]).json()[0]["run"].as_str().unwrap().to_owned();
    for part in [
        "verified",
        "answer.txt  +1 -1",
        "test passed",
        "3 turns, $0.03",
        &format!("tribunal apply {id}"),
    ] {
        assert_has(&ran.stdout, part);
    }
    assert_lacks(ran.stdout + &ran.stderr, "\x1b");
}

#[test]
fn a_request_comes_from_stdin_or_a_file_within_its_limit() {
    let world = world();
    world.sh("echo from stdin | $TRIBUNAL run -");
    assert_has(world.prompt("implement", 1), "from stdin");
    std::fs::write(world.path("tmp/big"), "x".repeat(1 << 20)).unwrap();
    world.tribunal(&["run", "--file", "../tmp/big"]).expect(0);
    std::fs::write(world.path("tmp/big"), "x".repeat((1 << 20) + 1)).unwrap();
    assert_has(world.tribunal(&["run", "--file", "../tmp/big"]).expect(2).stderr, "1 MiB");
    assert_has(world.tribunal(&["run", " "]).expect(2).stderr, "the request is empty");
}

#[test]
fn runs_are_listed_newest_first_and_named_by_a_prefix() {
    let mut world = world();
    assert_has(world.tribunal(&["show"]).expect(2).stderr, "no run yet");
    let ids =
        [(); 2].map(|()| world.run(&[]).ended("verified")["run"].as_str().unwrap().to_owned());
    let listed = world.tribunal(&["status", "--json"]).json();
    assert_eq!(json!([listed[0]["run"], listed[1]["run"]]), json!([ids[1], ids[0]]));
    let prefix =
        (1..=4).map(|length| &ids[0][..length]).find(|prefix| !ids[1].starts_with(prefix)).unwrap();
    assert_eq!(world.tribunal(&["show", prefix, "--json"]).json()["run"], ids[0]);
    assert_has(world.tribunal(&["show", "%"]).expect(2).stderr, "there is no run `%`");

    world.sh("git init -q ../other");
    world.cwd = world.path("other");
    assert_eq!(world.tribunal(&["status", "--json"]).json(), json!([]));
    assert_has(world.tribunal(&["status", "--all"]).stdout, &ids[0]);
    assert_has(world.tribunal(&["apply", &ids[0]]).expect(2).stderr, "another repository");
}

#[test]
fn show_lists_the_steps_and_opens_each_turn() {
    let world = world();
    world.on("implement", &["echo thinking aloud >&2; solve"]).run(&[]).ended("verified");
    let steps = world.tribunal(&["show"]).expect(0).stdout;
    ["implement", "gates", "review", "deliver"]
        .iter()
        .for_each(|step| assert_has(&steps, &format!("✓  {step}")));
    let turn = world.tribunal(&["show", "--step", "2"]).expect(0).stdout;
    ["Carry out this request", "\"status\": \"done\"", "thinking aloud"]
        .iter()
        .for_each(|part| assert_has(&turn, part));
    assert_has(world.tribunal(&["show", "--step", "baseline"]).stdout, "# it is 41");
    assert_has(world.tribunal(&["show", "--step", "99"]).expect(2).stderr, "no step `99`");

    let events = world.tribunal(&["show", "--events"]).stdout;
    let kinds: Vec<_> = events
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["type"].clone())
        .collect();
    assert_eq!((&kinds[0], &kinds[kinds.len() - 1]), (&json!("opened"), &json!("closed")));
}

#[test]
fn cost_splits_by_role_and_sums_over_runs() {
    let world = world();
    world.on("implement", &["cost=0.25; solve"]).on("review", &["cost=0.5; approve"]);
    for _ in 0..2 {
        world.run(&[]).ended("verified");
    }
    let cost = world.tribunal(&["cost", "--json"]).json();
    assert_eq!(
        json!([
            cost["usage"]["cost_usd"],
            cost["by_role"][0]["name"],
            cost["by_role"][0]["cost_usd"]
        ]),
        json!([0.75, "developer", 0.25])
    );
    assert_has(world.tribunal(&["cost", "--all"]).stdout, "$1.50");
}

#[test]
fn doctor_gives_each_problem_with_its_fix() {
    assert_has(world().tribunal(&["doctor"]).expect(0).stdout, "developer: scripted");
    let world = bare().with_project();
    let report = world.gate("no-such-runner").tribunal(&["doctor", "--json"]).expect(1).json();
    let problems = report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| check["health"] == "problem" && check["fix"].is_string());
    assert_eq!(problems.map(|check| &check["subject"]).collect::<Vec<_>>(), ["roles", "gates"]);
    world.program("bin/git", "echo git version 2.30.0");
    assert_has(world.tribunal(&["doctor"]).expect(1).stdout, "install git 2.38 or newer");
}

#[test]
fn a_mode_keyword_counts_in_capitals_and_act_alone_builds_the_newest_plan() {
    let world = crate::world();
    world.json("run 'Eval crashes on empty input' --effort quick").ended("verified");
    world.json("run 'PLAN add refunds'").ended("planned");
    assert_eq!(world.json("run ACT").ended("verified")["title"], "add refunds");
    let by_hand = world.json("show --plan >../plan.md; $TRIBUNAL act --plan ../plan.md");
    assert_eq!(by_hand.ended("verified")["title"], "add refunds");
    assert_has(world.json("run 'EVAL: review PR #42 for issue #40'").expect(2).stderr, "#42");
}
