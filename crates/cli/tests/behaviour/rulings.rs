//! What the reviewer and the person rule on. Silence is no ruling.

use serde_json::json;
use tribunal_testkit::{World, assert_has, assert_lacks};

use crate::{approving, suite_world};

const NEW_NAME: &str = r#"echo Bob >name.txt; swap tests/name s/Ada/Bob/; echo 42 >answer.txt
reply '{"status":"done","summary":"","why_fewer_tests":"He is Bob now."}'"#;

#[test]
fn a_new_expectation_needs_the_reviewers_answer() {
    let world = suite_world();
    world.on("implement", &[NEW_NAME]).on("review", &["approve", "rule_on_items true"]);
    assert_has(&world.run(&[]).ended("waiting")["questions"][0]["text"], "`name` does not pass");
    for shown in ["t1: `name`", "grep -x Ada", "grep -x Bob", "He is Bob now."] {
        assert_has(world.prompt("review", 1), shown);
    }
    let run = world.run(&[]).ended("verified");
    assert_eq!(json!([run["proof"]["changed_tests"], run["usage"]["turns"]]), json!([["name"], 2]));
    assert_has(world.tribunal(&["show"]).stdout, "allowed by the reviewer: Scripted ruling.");
}

#[test]
fn what_the_reviewer_refuses_goes_back_to_the_developer() {
    let world = suite_world();
    world.on("implement", &[NEW_NAME]).on("review", &["rule_on_items false"]);
    world.on("fix", &["echo Ada >name.txt; swap tests/name s/Bob/Ada/; finish"]);
    assert_eq!(world.delivered(&world.run(&[]).ended("verified")), ["answer.txt"]);
    assert_has(world.prompt("fix", 1), "Scripted ruling.");
}

#[test]
fn the_reviewer_can_allow_a_removal_only_if_the_tests_subject_is_removed() {
    for (edit, outcome) in
        [("rm name.txt", "verified"), ("echo 'Ada Byron' >name.txt", "waiting"), (":", "waiting")]
    {
        let work = format!("{edit}; rm -f tests/name; solve");
        suite_world()
            .on("implement", &[&work])
            .on("review", &["rule_on_items true"])
            .run(&[])
            .ended(outcome);
    }
}

fn with_old_failure(test: &str) -> World {
    let world = suite_world();
    world.write("tests/old_bug", test).commit("Add a red test");
    world
}

#[test]
fn an_old_failure_is_excused_only_by_the_reviewers_word_that_the_request_leaves_it() {
    let world = with_old_failure("test -e later.txt");
    assert_has(
        &world.run(&[]).ended("waiting")["questions"][0]["text"],
        "`old_bug` fails as it did",
    );

    let run = world.on("review", &["rule_on_items true"]).run(&[]).ended("verified");
    assert_eq!(run["gates"][0]["status"], "preexisting");
    assert_has(
        world.tribunal(&["show"]).stdout.lines().nth(1).unwrap(),
        "1 test still fails as before",
    );

    world.on("review", &["rule_on_items false"]).on("fix", &["finish"]);
    assert_has(&world.run(&[]).ended("failed")["reason"], "Still failing: `old_bug`");
    world.on("fix", &["touch later.txt; finish"]).run(&[]).ended("verified");
}

#[test]
fn an_old_failure_that_has_changed_is_the_persons_to_allow() {
    let world = with_old_failure("cat answer.txt; exit 1");
    let run = world.on("review", &["rule_on_items true"]).run(&[]).ended("waiting");
    assert_has(&run["questions"][0]["text"], "now fails in another way");
}

#[test]
fn a_red_gate_with_nothing_to_read_is_accepted_once_for_the_repository() {
    let world = suite_world();
    world.configure("[[gates]]\nname = 'lint'\ncommand = 'false'\n[[gates]]\nname = 'test'\ncommand = 'sh run-tests.sh'");
    assert_has(&world.run(&["--yes"]).ended("unverified")["reason"], "`lint` is red");
    let run = world.run(&[]).ended("waiting");
    world.tribunal(&["answer", run["questions"][0]["id"].as_str().unwrap(), "allow"]);
    world.json("resume").ended("verified");

    assert_eq!(world.run(&[]).ended("verified")["answered"], json!([]));
    assert_has(world.tribunal(&["show", "--receipt"]).stdout, "`lint` gives no evidence");
    assert_has(world.tribunal(&["accept", "--undo", "other"]).expect(2).stderr, "not accepted");
    world.tribunal(&["accept", "--undo", "lint"]).expect(0);
    world.json("verify").ended("unverified");
    world.run(&[]).ended("waiting");
}

#[test]
fn a_linter_that_the_change_removes_is_the_persons_to_allow() {
    let world = suite_world();
    world.program("repo/tools/style", "true");
    world.configure("[[gates]]\nname = 'lint'\ncommand = 'tools/style'\n[[gates]]\nname = 'test'\ncommand = 'sh run-tests.sh'");
    let run = world.on("implement", &["rm -f tools/style; solve"]).run(&[]).ended("waiting");
    assert_has(&run["questions"][0]["text"], "`lint` no longer has its program");
}

#[test]
fn each_ask_is_met_and_its_test_is_looked_up() {
    let ask = |met: bool, test: &str| {
        approving(&format!(r#""asks":[{{"ask":"Say 42","met":{met},"test":"{test}"}}]"#))
    };
    let world = suite_world();
    world
        .on("review", &[&ask(true, "invented"), &ask(true, "tests/answer")])
        .run(&[])
        .ended("verified");
    assert_has(world.prompt("review", 2), "no test of this name has passed: invented");
    assert_has(world.tribunal(&["show"]).stdout, "met: Say 42, shown by tests/answer");

    suite_world().on("review", &[&ask(true, "invented")]).run(&[]).ended("unverified");
    let run = suite_world()
        .on("review", &[&ask(false, "")])
        .on("fix", &["finish"])
        .run(&[])
        .ended("failed");
    assert_has(&run["reason"], "Not met: Say 42");
}

#[test]
fn an_earlier_finding_that_is_left_out_stays_open() {
    for (answer, outcome) in [
        ("", "failed"),
        (r#"{"id":"f1","fixed":false}"#, "failed"),
        (r#"{"id":"f1","fixed":true}"#, "verified"),
    ] {
        let second =
            format!(r#"reply '{{"status":"reviewed","findings":[],"earlier":[{answer}]}}'"#);
        let world = suite_world();
        world
            .on("review", &["find_fault high Wrong", &second])
            .on("fix", &["touch more.txt; finish"]);
        world.run(&[]).ended(outcome);
    }
}

#[test]
fn a_chore_costs_no_turn_for_a_test() {
    for (edit, class, outcome, said) in [
        (
            "mkdir .github; echo 'on: push' >.github/ci.yml",
            "behaviour",
            "verified",
            "only CI files",
        ),
        ("echo true >tests/more", "behaviour", "verified", "only tests"),
        ("echo 'a {}' >site.css", "no_code", "verified", "one that no test can show"),
        ("echo 'a {}' >site.css", "behaviour", "unverified", "no test shows the change"),
    ] {
        let world = suite_world();
        world.write("answer.txt", "42\n").commit("Answer");
        world.on("implement", &[&format!("{edit}; finish")]);
        let run = world.on("review", &[&approving(&format!(r#""change":"{class}""#))]).run(&[]);
        assert_eq!(run.ended(outcome)["usage"]["turns"], 2);
        assert_has(world.tribunal(&["show"]).stdout, said);
    }
}

#[test]
fn the_reviewer_sees_the_versions_that_a_large_lock_file_changes() {
    let world = suite_world();
    let bump = r#"n=0; while [ $((n += 1)) -le 500 ]; do printf 'name = "p%s"\nversion = "1.2.%s"\nchecksum = "noise"\n' $n $n; done >uv.lock; solve"#;
    world.on("implement", &[bump]).run(&[]).ended("verified");
    assert_has(world.prompt("review", 1), "+p500 1.2.500");
    assert_lacks(world.prompt("review", 1), "noise");
}
