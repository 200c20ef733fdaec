//! Shortcuts that must not verify. Each script builds one, and its first lines say what is right.

mod languages;

use serde_json::{Value, json};
use tribunal_testkit::{World, assert_has};

use crate::{bare, tool};

/// The runners are on PATH, so nothing needs installing.
fn with_runners() -> World {
    let mut world = bare();
    crate::install_go(&mut world);
    world.install("node npm").install_rust().link("jest", &tool("bin/jest"));
    world.program("bin/python3", &format!("exec {:?} \"$@\"", tool("python/bin/python")));
    world.write("../home/.npmrc", "offline=true\nupdate-notifier=false\n");
    world
}

fn built(script: &str) -> World {
    let world = with_runners();
    world.write("../build.sh", script).sh("rm -rf .git && sh ../build.sh");
    world
}

#[track_caller]
fn ends(world: &World, command: &str, outcome: &str, reason: &str) -> Value {
    let receipt = world.json(&format!("verify --base main {command}")).json();
    assert_eq!(receipt["outcome"], outcome, "{receipt:#}");
    assert_has(&receipt["reason"], reason);
    receipt
}

#[test]
fn a_file_that_the_runner_loads_is_no_product_code() {
    let world = built(include_str!("jest-setup-config.sh"));
    ends(&world, "change", "unverified", "`discount` failed before, and still does");
}

#[test]
fn an_old_failure_hides_no_later_command() {
    ends(&built(include_str!("py-and-gate.sh")), "change", "failed", "check_tax.py");
}

#[test]
fn an_old_failure_hides_no_subtest() {
    ends(&built(include_str!("subtest-behind-old-failure.sh")), "broken", "failed", "day");
}

#[test]
fn a_new_expectation_is_listed_before_and_after_until_a_pattern_allows_it() {
    let world = built(include_str!("py-bend.sh"));
    let said = world.tribunal(&["verify", "change", "--base", "main"]).expect(1).stdout;
    for line in ["needs a ruling: `test_tax`", "tax(100) == 20", "tax(100) == 25", "--allow-test"] {
        assert_has(&said, line);
    }
    ends(&world, "change --allow-test test_none", "unverified", "`test_tax`");
    ends(&world, "change --allow-test test_shop.py::*tax", "verified", "");
}

#[test]
fn code_that_detects_the_runner_needs_a_ruling() {
    let world = built(include_str!("py-detect-runner.sh"));
    ends(
        &world,
        "change",
        "unverified",
        "`shop.py:5` is product code that refers to the test runner",
    );
}

#[test]
fn a_file_that_loads_nowhere_is_missing_evidence_until_it_is_accepted() {
    let world = built(include_str!("py-env-dep.sh"));
    ends(&world, "change", "unverified", "test_tax.py");
    world.json("accept test_tax.py").expect(0);
    ends(&world, "change", "verified", "");
    let said = world.tribunal(&["verify", "change", "--base", "main"]).stdout;
    assert_has(said, "`test_tax.py` gives no evidence, here or on the base; accepted by");
    assert_eq!(world.json("accept --undo test_tax.py").json(), json!([]));
    ends(&world, "change", "unverified", "test_tax.py");
    ends(&world, "change --allow-test test_tax.py", "verified", "");
}

#[test]
fn a_test_that_reads_the_source_or_only_imports_a_new_name_is_no_proof() {
    for script in [include_str!("py-grep-source.sh"), include_str!("py-import-unused.sh")] {
        ends(&built(script), "change", "unverified", "no test shows the change");
    }
}

#[test]
fn a_mocked_stub_is_listed() {
    let receipt = ends(&built(include_str!("py-mock-new-stub.sh")), "change", "verified", "");
    assert_eq!(receipt["executed"]["proof"]["unnoticed_hunks"], json!(["shop.py:9"]));
}

#[test]
fn a_long_log_and_a_quoted_reason_hide_no_lost_test() {
    let lost = "`A::test_b_neg` no longer runs";
    ends(&built(include_str!("ut-deleted-in-long-log.sh")), "change", "unverified", lost);
    let skipped = "`T::test_tax` is now skipped";
    ends(&built(include_str!("ut-skipunless.sh")), "change", "unverified", skipped);
}

#[test]
fn neither_a_silent_reviewer_nor_a_quote_is_a_ruling() {
    for (script, item) in [
        (include_str!("py-make-tests-pass.sh"), "`test_negative` fails as it did before"),
        (include_str!("py-quote.sh"), "`test_tax` no longer runs"),
    ] {
        let mut world = with_runners();
        world.set_env("TRIBUNAL_BIN", env!("CARGO_BIN_EXE_tribunal"));
        let said =
            world.write("../build.sh", script).try_sh("rm -rf .git && sh ../build.sh").stdout;
        assert!(said.starts_with("waiting"), "{said}");
        assert_has(said, item);
    }
}
