//! Receipts, and `verify`.

use serde_json::{Value, json};
use tribunal_testkit::{World, assert_has, assert_lacks};

use crate::suite_world;

#[test]
fn the_receipt_is_a_git_note_that_keeps_facts_and_opinions_apart() {
    let world = suite_world();
    let run =
        world.on("review", &["find_fault low '<b>@sam</b> [x](y) #12'"]).run(&[]).ended("verified");
    let note = world.git(&format!("notes --ref=tribunal show {}", run["head"]));
    let receipt: Value = serde_json::from_str(&note).unwrap();
    assert_eq!(receipt, world.tribunal(&["show", "--receipt", "--json"]).json());
    assert_eq!(
        json!([
            receipt["version"],
            receipt["executed"]["proof"]["fail_to_pass"],
            receipt["opinion"]["findings"][0]["id"]
        ]),
        json!([1, ["answer"], "f1"])
    );
    assert_eq!(receipt["tree"], world.git(&format!("rev-parse {}^{{tree}}", run["head"])));
    assert_lacks(&note, world.path("").to_str().unwrap());

    let markdown = world.tribunal(&["show", "--markdown"]).stdout;
    assert_has(&markdown, "### Shown by running it\n\n- test passed");
    assert_has(&markdown, r"\<b\>@&#8203;sam\</b\> \[x\](y) #&#8203;12");
}

#[test]
fn verify_runs_a_runs_evidence_again_from_nothing_and_with_no_model() {
    let world = suite_world();
    let broken = world.path("agent/marks/broken");
    let run = world
        .gate(&format!("! grep -s 42 {broken:?} answer.txt | grep -q broken && sh run-tests.sh"))
        .run(&[])
        .ended("verified");
    let before = (world.checkout_state(), world.git("for-each-ref"));
    for target in [&run["run"], &run["branch"]] {
        let ran = world.tribunal(&["verify", "--json", target.as_str().unwrap()]);
        assert_eq!(ran.ended("verified")["run"], run["run"]);
        assert_lacks(&ran.stderr, "cached");
    }
    assert_eq!(
        (
            world.call_count("review"),
            world.tribunal(&["status", "--json"]).json().as_array().unwrap().len()
        ),
        (1, 1)
    );
    assert_eq!((world.checkout_state(), world.git("for-each-ref")), before);
    std::fs::write(broken, "42").unwrap();
    world.tribunal(&["verify", "--json"]).ended("unverified");
}

#[test]
fn verify_does_not_wash_out_a_finding() {
    let world = suite_world();
    world.on("review", &["find_fault high Wrong"]).on("fix", &["finish"]).run(&[]).ended("failed");
    assert_has(world.tribunal(&["verify"]).expect(1).stdout, "Wrong");
}

/// Checked out, as in CI, and behind `main`, which has moved on.
fn on_a_strangers_branch(edit: &str) -> World {
    let world = suite_world();
    world.sh(&format!(
        "git branch theirs; git commit -q --allow-empty -m Later; git switch -q theirs; {edit}"
    ));
    world.commit("Their work");
    std::fs::remove_file(world.path("state/config.toml")).unwrap();
    world
}

#[test]
fn verify_judges_any_branch_by_its_bases_gates() {
    let easy_gate = "printf '[[gates]]\\nname=\"t\"\\ncommand=\"true\"' >.tribunal/config.toml; echo Bob >name.txt";
    for (edit, flags, outcome) in [
        ("echo 42 >answer.txt", "", "verified"),
        ("echo Hello >README.md", "", "verified"),
        ("echo true >tests/answer", "", "unverified"),
        ("mkdir .github; echo 'on: push' >.github/ci.yml", "", "verified"),
        ("echo true >tests/more", "", "verified"),
        (easy_gate, "", "failed"),
        ("echo 42 >answer.txt; rm tests/name", "", "unverified"),
        ("echo 42 >answer.txt; rm tests/name", "--allow-test name", "verified"),
        ("echo x >helper.txt", "", "unverified"),
        ("echo x >helper.txt", "--preserving", "verified"),
    ] {
        let receipt = on_a_strangers_branch(edit)
            .try_sh(&format!("$TRIBUNAL verify theirs --base main --json {flags}"))
            .ended(outcome);
        assert_eq!(
            json!([receipt["run"], receipt["opinion"]["review"]]),
            json!([null, null]),
            "{edit}"
        );
    }
}

#[test]
fn verify_spends_a_turn_on_the_rulings_only_if_asked_and_needed() {
    let world = suite_world();
    world.sh("git switch -qc theirs; echo Bob >name.txt; echo 'grep -x Bob name.txt' >tests/name");
    world.commit("Call him Bob");
    let verify =
        |flags: &str, outcome| world.json(&format!("verify --base main {flags}")).ended(outcome);
    verify("", "unverified");
    verify("--review --allow-test name", "verified");
    assert_eq!(world.call_count("review"), 0);

    world.on("review", &["approve", "rule_on_items false", "rule_on_items true"]);
    for outcome in ["unverified", "failed", "verified"] {
        assert_eq!(verify("--review", outcome)["usage"]["turns"], 1);
    }
    assert_has(world.prompt("review", 1), "Call him Bob");
}

#[test]
fn verify_says_what_it_lacks() {
    let world = on_a_strangers_branch("echo 42 >answer.txt");
    for (arguments, error) in [
        ("theirs", "name it with --base"),
        ("nope", "no run, branch or commit"),
        ("theirs --base nope", "fetch it first"),
        ("--base theirs", "no change"),
    ] {
        assert_has(world.try_sh(&format!("$TRIBUNAL verify {arguments}")).expect(2).stderr, error);
    }
    assert_has(
        world.tribunal(&["verify", "--base", "main"]).expect(0).stdout,
        "no model has judged this tree",
    );
}
