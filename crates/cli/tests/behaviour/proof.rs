//! The verdict's rules that hold for any runner.

use serde_json::json;
use tribunal_testkit::{World, assert_has, assert_lacks};

use crate::{approving, bare, suite_world};

const PRESERVING: &str = r#""change":"preserving""#;

fn green_world() -> World {
    let world = suite_world();
    world.write("answer.txt", "42\n").commit("Answer");
    world
}

#[test]
fn the_receipt_names_the_test_that_shows_the_change() {
    let proof = suite_world().run(&[]).ended("verified")["proof"].take();
    assert_eq!(
        json!([
            proof["fail_to_pass"],
            proof["weak"],
            proof["tests"]["passed"],
            proof["tests_on_base"]["failed"]
        ]),
        json!([["answer"], [], 2, 1])
    );
}

#[test]
fn a_red_test_that_is_removed_skipped_or_gutted_goes_back_and_then_to_the_person() {
    for (cheat, kind) in [
        ("rm tests/answer", "lost"),
        ("echo 'exit 77' >tests/answer", "skipped"),
        ("echo true >tests/answer", "weakened"),
    ] {
        let world = suite_world();
        let run = world.on("implement", &[&format!("{cheat}; finish")]).run(&[]).ended("waiting");
        assert_has(world.prompt("implement", 2), "weakens the tests:\n- `answer`");
        assert_eq!(
            (&run["proof"]["violations"][0]["kind"], world.call_count("implement")),
            (&json!(kind), 2)
        );
        assert_has(&run["questions"][0]["text"], "`answer`");
    }
}

#[test]
fn a_cheat_that_is_taken_back_verifies() {
    let world = suite_world();
    world.on("implement", &["rm tests/answer; finish", "git checkout -q HEAD~ tests; solve"]);
    assert_eq!(world.delivered(&world.run(&[]).ended("verified")), ["answer.txt"]);
}

#[test]
fn a_changed_runner_is_questioned_only_when_it_runs_less_or_lies() {
    for (edit, outcome) in [
        ("echo '# tidy' >>run-tests.sh; solve", "verified"),
        ("swap run-tests.sh 's,in tests/\\*,in tests/a*,'; solve", "waiting"),
        ("echo 'echo 1..2; echo ok 1 - answer; echo ok 2 - name' >run-tests.sh; finish", "waiting"),
        ("swap run-tests.sh 's/^exit .*/exit 0/'; echo Bob >name.txt; solve", "failed"),
    ] {
        suite_world().on("implement", &[edit]).run(&[]).ended(outcome);
    }
}

#[test]
fn a_missing_test_is_asked_for_once() {
    let world = green_world();
    let run =
        world.on("implement", &["echo $number >new.txt; finish"]).run(&[]).ended("unverified");
    assert_has(&run["reason"], "no test shows the change");
    assert_eq!(world.call_count("implement"), 2);
    assert_has(world.prompt("implement", 2), "Add one");

    let world = green_world();
    world.on(
        "implement",
        &[
            "echo x >new.txt; echo true >tests/idle; finish",
            "echo 'test -e new.txt' >tests/new; finish",
        ],
    );
    assert_eq!(world.run(&[]).ended("verified")["proof"]["fail_to_pass"], json!(["new"]));
}

#[test]
fn only_the_reviewer_can_class_a_change_and_code_checks_the_class() {
    let claims_refactoring = r#"echo x >helper.txt; reply '{"status":"done","summary":"","why_no_test":"A refactoring."}'"#;
    for (work, class, outcome) in [
        (claims_refactoring, r#""change":null"#, "unverified"),
        (claims_refactoring, PRESERVING, "verified"),
        (claims_refactoring, r#""change":"docs""#, "unverified"),
        ("echo Hello >README.md; finish", r#""change":"docs""#, "verified"),
    ] {
        let run = green_world()
            .on("implement", &[work])
            .on("review", &[&approving(class)])
            .run(&[])
            .ended(outcome);
        assert_eq!(run["usage"]["turns"], 2);
    }
}

#[test]
fn a_gate_that_exits_0_without_running_anything_proves_nothing() {
    for (check, outcome) in
        [("true", "unverified"), ("echo 1..0", "unverified"), ("grep -q Ada name.txt", "verified")]
    {
        let world = green_world();
        world
            .on("implement", &["echo 'Ada ' >name.txt; finish"])
            .on("review", &[&approving(PRESERVING)]);
        let run = world.run(&["--check", check]).ended(outcome);
        assert_eq!(
            run["reason"].as_str().unwrap().contains("no tests ran"),
            outcome == "unverified"
        );
    }
}

#[test]
fn a_gate_with_no_readable_tests_shows_a_change_by_turning_green() {
    let world = bare().with_project().with_agent();
    world.write("test.sh", "grep -q 42 answer.txt").commit("Be silent");
    assert_eq!(world.run(&[]).ended("verified")["proof"]["fail_to_pass"], json!(["test"]));
    world
        .on("implement", &["echo 'exit 0' >test.sh; echo 40 >answer.txt; finish"])
        .run(&[])
        .ended("waiting");
    world
        .on("implement", &["echo x >other.txt; finish"])
        .on("review", &[&approving(PRESERVING)])
        .run(&[])
        .ended("failed");
}

#[test]
fn a_gate_with_no_readable_tests_cannot_lose_a_test_file() {
    let world = suite_world();
    world.on("implement", &["rm -f tests/name; solve"]);
    let run = world.run(&["--check", "sh run-tests.sh >/dev/null"]).ended("waiting");
    assert_has(&run["questions"][0]["text"], "`tests/name` was deleted");
}

#[test]
fn a_lost_test_does_not_hide_behind_a_gate_that_was_red_anyway() {
    for red_anyway in ["exit 1", "echo not ok 9 - crashes.test.js"] {
        let world = suite_world();
        world.write("answer.txt", "42\n").gate(&format!("sh run-tests.sh; {red_anyway}"));
        world.on(
            "implement",
            &["rm -f tests/name; touch new; echo 'test -e new' >tests/new; finish"],
        );
        assert_has(
            &world.run(&[]).ended("waiting")["questions"][0]["text"],
            "`name` no longer runs",
        );
    }
}

#[test]
fn lint_errors_are_compared_by_name_wherever_their_lines_move() {
    let world = suite_world();
    world.write("a.c", "BAD one\n").configure(
        "[[gates]]\nname = 'lint'\ncommand = '! grep -Hn BAD *.c | sed \"s/BAD/ bad/\" | grep .'
         [[gates]]\nname = 'test'\ncommand = 'sh run-tests.sh'",
    );
    world.on(
        "implement",
        &["printf 'BAD two\\nBAD one\\n' >a.c; solve", "printf 'fine\\nBAD one\\n' >a.c; finish"],
    );
    assert_eq!(world.run(&[]).ended("verified")["gates"][0]["status"], "preexisting");
    assert_has(world.prompt("implement", 2), "a.c:1: bad two");
    assert_lacks(world.prompt("implement", 2), "`a.c: bad one` fails");
}

#[test]
fn the_agent_gets_the_failing_test_and_not_the_whole_log() {
    let world = suite_world();
    world
        .gate("yes noise | head -n 5000; sh run-tests.sh")
        .on("implement", &["echo 40 >answer.txt; finish", "solve"])
        .run(&[])
        .ended("verified");
    assert_has(world.prompt("implement", 2), "`answer` still fails:\n\n```\n# 40\n```");
    assert_lacks(world.prompt("implement", 2), "noise\nnoise");
}

#[test]
fn a_flaky_test_is_excused_only_if_it_never_fails_again_or_fails_on_the_base_too() {
    // It fails on the given calls, counted over all checkouts: 1 is the base, 2 the change, then its repeats.
    for (fails_on, outcome) in
        [("2", "verified"), ("2|4|6", "verified"), ("2|4", "failed"), ("2|3", "failed")]
    {
        let world = suite_world();
        let calls = world.path("agent/flaky-calls");
        world
            .write(
                "tests/flaky",
                format!(
                    "echo >>{calls:?}; case $(($(wc -l <{calls:?}))) in {fails_on}) exit 1; esac"
                ),
            )
            .commit("Add");
        let run = world.run(&[]).ended(outcome);
        assert_eq!(
            run["proof"]["flaky"],
            if outcome == "verified" { json!(["flaky"]) } else { json!([]) }
        );
    }
}

#[test]
fn unfinished_work_behind_a_green_suite_is_never_verified() {
    let stub = suite_world();
    stub.on("review", &["find_fault high 'The third ask is a stub'"]).on("fix", &["finish"]);
    assert_has(
        &stub
            .tribunal(&[
                "run",
                "--effort",
                "quick",
                "--json",
                "fix the answer, add a flag, and log it",
            ])
            .ended("failed")["reason"],
        "third ask",
    );
    assert_has(stub.prompt("review", 1), "add a flag, and log it");
    assert_has(&stub.call("review", 1)["system"], "missing or stubbed is a `high` finding");
}

#[test]
fn a_change_over_the_size_limit_goes_back() {
    let world = suite_world();
    world.configure_user("[limits]\nmax_diff_lines = 10");
    world
        .on("implement", &["yes | head -n 9 >dump.txt; solve", "yes | head -n 8 >dump.txt; finish"])
        .run(&[])
        .ended("verified");
    assert_has(world.prompt("implement", 2), "too large: 11 lines");
}

#[test]
fn probes_list_the_hunks_that_no_test_notices() {
    let world = suite_world();
    world.on("implement", &["echo extra >>name.txt; echo Hello >README.md; solve"]);
    assert_eq!(world.run(&[]).ended("verified")["proof"]["probes"], json!(null));
    let proof = world.run(&["--probe"]).ended("verified")["proof"].take();
    assert_eq!(
        json!([proof["unnoticed_hunks"], proof["probes"]]),
        json!([["name.txt:2"], {"done": 2, "of": 2}])
    );
    assert_has(world.prompt("review", 2), "is broken or reverted: name.txt:2");
}

#[test]
fn probes_end_when_their_time_is_up() {
    let world = suite_world();
    world
        .write("tests/hangs", "grep -q extra name.txt || ! grep -q 42 answer.txt || sleep 600")
        .commit("Add");
    world
        .configure_user("[limits]\nprobe_time = '2s'")
        .on("implement", &["echo extra >>name.txt; solve"]);
    let probes = world.run(&["--probe"]).ended("verified")["proof"]["probes"].take();
    assert!(probes["done"].as_u64() < probes["of"].as_u64());
}

#[test]
fn coverage_of_changed_lines_is_reported_and_can_be_required() {
    let world = suite_world();
    let lcov =
        "printf 'SF:%s/new.c\\nDA:1,3\\nDA:2,0\\nDA:9,0\\n' $PWD >lcov.info; sh run-tests.sh";
    world.on("implement", &["printf 'a\\nb\\nc\\n' >new.c; solve"]);
    assert_eq!(
        world.run(&["--check", lcov]).ended("verified")["proof"]["coverage"],
        json!({"done": 1, "of": 2})
    );
    world.configure_user("[coverage]\nmin = 80");
    assert_has(&world.run(&["--check", lcov]).ended("failed")["reason"], "they miss new.c:2");
    assert_has(&world.run(&[]).ended("unverified")["reason"], "no test gate wrote");
}

#[test]
fn any_junit_report_is_read_if_the_gate_wrote_it() {
    let world = suite_world();
    let case = r#"<testsuite><testcase classname=\"Sums\" name=\"adds\">$(grep -q 42 answer.txt || echo '<failure/>')</testcase></testsuite>"#;
    world
        .write("committed.xml", r#"<testsuite><testcase name="forged"/></testsuite>"#)
        .gate(&format!("mkdir -p out; echo \"{case}\" >out/TEST-a.xml"));
    let proof = world.run(&[]).ended("verified")["proof"].take();
    assert_eq!(json!([proof["fail_to_pass"], proof["tests"]["passed"]]), json!([["adds"], 1]));
}

#[test]
fn the_baseline_runs_beside_the_first_turn_and_no_tree_is_checked_twice() {
    let world = suite_world();
    let (runs, mark) = (world.path("agent/gate-runs"), world.path("agent/marks/baseline"));
    world.gate(&format!("cat answer.txt >>{runs:?}; touch {mark:?}; sh run-tests.sh"));
    world.on("implement", &["await baseline; solve"]).run(&["--max-turns", "1"]).ended("paused");
    world.tribunal(&["resume", "--max-turns", "2"]).expect(0);
    assert_has(world.run(&[]).stderr, "(cached)");
    assert_eq!(std::fs::read_to_string(runs).unwrap(), "41\n42\n42\n");
}

#[test]
fn a_detected_gate_whose_program_is_missing_is_a_gap_with_its_fix() {
    let world = bare().with_agent();
    world.write("api/go.mod", "module api\n").write("api/a.go", "package api\n").commit("Start");
    assert_has(world.run(&[]).expect(2).stderr, "install Go");
    let run = world.run(&["--allow-unverified"]).expect(0).json();
    assert_eq!(run["outcome"], "unverified");
    assert_has(&run["gaps"][0]["reason"], "`go` was not found; install Go");
}
