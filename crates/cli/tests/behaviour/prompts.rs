//! What the developer is told, and what becomes of its words.

use tribunal_testkit::{World, assert_has, assert_lacks};

use crate::{suite_world, world};

fn run(world: &World, request: &str) -> serde_json::Value {
    world.tribunal(&["run", request, "--effort", "quick", "--json"]).ended("verified")
}

#[test]
fn a_one_line_fix_takes_three_turns_and_under_12_kb_of_prompts() {
    let world = world();
    assert_eq!(world.json("run 'fix the answer'").ended("verified")["usage"]["turns"], 3);
    let calls = ["plan", "implement", "review"].map(|kind| world.call(kind, 1));
    let texts = calls.iter().flat_map(|call| [&call["system"], &call["prompt"]]);
    let bytes: usize = texts.map(|text| text.as_str().unwrap().len()).sum();
    assert!(bytes < 12_000, "{bytes}");
    assert_has(world.prompt("plan", 1), "must pass these checks:\n- `sh test.sh");
    assert_has(&calls[1]["system"], "the user's request comes first");
}

#[test]
fn the_developer_learns_what_already_fails_and_can_read_a_failures_whole_log() {
    let world = suite_world();
    let noisy = "grep -qx Ada name.txt || { echo first error; yes more | head -3000; echo the middle; yes more | head -3000; exit 1; }";
    world.write("tests/name", noisy).commit("Say more");
    let read_the_log =
        r#"mark log "$(grep -c 'the middle' "$(sed 's/.*"path":"\([^"]*\)".*/\1/' "$request")")""#;
    let second = format!("{read_the_log}; echo Ada >name.txt; solve");
    world.on("implement", &["echo Bob >name.txt; finish", &second]);
    world.run(&[]).ended("verified");
    let prompt = world.prompt("implement", 2);
    for part in
        ["before any change: answer", "Run them yourself", "may use the network", "first error"]
    {
        assert_has(&prompt, part);
    }
    assert_lacks(&prompt, "the middle");
    assert_has(&prompt, "The whole output of the failing check `test`");
    assert_eq!(world.mark("log"), "1");
}

#[test]
fn a_stray_word_brings_no_skill_and_a_name_is_no_file() {
    let world = world();
    world.write(".editorconfig", "[*]\nindent_style = tab\n").commit("Set the style");
    run(
        &world,
        "Let Route.Methods return an error, and bump actions/checkout\n\nFix the test too.",
    );
    ["Skill `", "Route.Methods:", "actions/checkout:", ".Methods`"]
        .iter()
        .for_each(|part| assert_lacks(world.prompt("implement", 1), part));
    run(&world, "Fix the crash in answer.txt");
    assert_has(world.prompt("implement", 2), "Skill `systematic-debugging`");
}

#[test]
fn a_risk_that_the_developer_names_reaches_the_reviewer_and_the_user() {
    let world = crate::world();
    world.on("implement", &[r#"echo 42 >answer.txt; reply '{"status":"done","summary":"Done.","risk":"Old shells."}'"#]);
    assert_has(&world.run(&[]).ended("verified")["notes"], "the developer warns: Old shells.");
    assert_has(world.prompt("review", 1), "Old shells.");
}

#[test]
fn a_retry_keeps_the_commit_message_unless_it_gives_a_new_one() {
    let message = |retry: &str| {
        let world = suite_world();
        let first = r#"echo Bob >name.txt; echo 42 >answer.txt; reply '{"status":"done","summary":"I tried.","subject":"fix: the answer","body":"It was one too low. Fixes #7."}'"#;
        let second = format!(
            r#"echo Ada >name.txt; reply '{{"status":"done","summary":"I undid my edit."{retry}}}'"#
        );
        world.on("implement", &[first, &second]);
        let run = run(&world, "Correct the answer, closes #816");
        assert_has(world.prompt("implement", 2), "It was one too low.");
        world.git(&format!("log -1 --format=%B {}", run["branch"]))
    };
    assert_eq!(message(""), "fix: the answer\n\nIt was one too low. refs #7.\n\ncloses #816");
    assert_eq!(message(r#","body":"It is 42.""#), "fix: the answer\n\nIt is 42.\n\ncloses #816");
}

#[test]
fn only_the_reviewer_of_a_follow_up_is_told_how_to_class_it() {
    let world = world();
    world.run(&[]).ended("verified");
    world.on("implement", &["echo tidy >>README.md; finish"]);
    world.json("run --effort quick --continue 'tidy up'");
    assert_lacks(world.prompt("implement", 2), "preserving");
    assert_has(world.prompt("review", 2), "if the follow-up keeps");
}

#[test]
fn a_meeting_asks_for_a_stance_only_in_its_vote_and_lets_nobody_build() {
    let world = world();
    world.json("meet 'Which answer?' --with developer").ended("planned");
    for call in world.calls("speak") {
        let has_stance = call["schema"]["properties"]["stance"].is_object();
        assert_eq!(has_stance, call["input"]["phase"] == "vote");
        let only_advises = call["system"].as_str().unwrap().contains("only give advice");
        assert_eq!(only_advises, call["role"] == "developer");
    }
}
