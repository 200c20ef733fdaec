//! The verdict on real Cargo projects, whose tests stand in the same files as their code.

use serde_json::json;
use tribunal_testkit::{World, assert_has, assert_lacks};

use crate::bare;

const MANIFEST: &str = "[package]\nname = \"money\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
const LIBRARY: &str = "/// ```
/// assert_eq!(money::share(100), 10);
/// ```
pub fn share(cents: u32) -> u32 {
    cents / 10
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exact() {
        assert_eq!(share(120), 12);
        assert_eq!(share(0), 0);
    }
    // more
}
";
const FIX: &str = "swap src/lib.rs 's,cents / 10,(cents + 5) / 10,'";
const ADD_TEST: &str =
    "swap src/lib.rs 's,// more,#[test] fn half() { assert_eq!(share(125)\\, 13); },'";

fn world() -> World {
    let world = bare().with_agent();
    world.install_rust().write("Cargo.toml", MANIFEST).write("src/lib.rs", LIBRARY).commit("Start");
    world
}

fn with_red_test() -> World {
    let world = world();
    world
        .write(
            "src/lib.rs",
            LIBRARY.replace(
                "// more",
                "#[test]\n    fn half() {\n        assert_eq!(share(125), 13);\n    }",
            ),
        )
        .commit("Add a test");
    world
}

#[test]
fn a_new_inline_test_is_run_on_the_old_code_and_moved_doc_tests_are_not_lost() {
    let world = world();
    let run = world
        .on(
            "implement",
            &[&format!("{FIX}; {ADD_TEST}; swap src/lib.rs '1i\\\n/// A tenth.'; finish")],
        )
        .run(&[])
        .ended("verified");
    assert_eq!(
        json!([
            run["proof"]["fail_to_pass"],
            run["proof"]["weak"],
            run["proof"]["tests"]["passed"]
        ]),
        json!([["tests::half"], [], 3])
    );
    assert_eq!(world.delivered(&run), ["src/lib.rs"]);
}

#[test]
fn a_test_that_only_fails_to_compile_on_the_old_code_is_weaker_evidence() {
    for addition in [
        "swap src/lib.rs 's,// more,#[test] fn doubles() { assert_eq!(double(2)\\, 4); },'; echo 'pub fn double(n: u8) -> u8 { n * 2 }' >>src/lib.rs",
        "echo 'pub mod more;' >>src/lib.rs; printf 'pub fn double(n: u8) -> u8 { n * 2 }\\n#[test]\\nfn doubles() { assert_eq!(double(2), 4); }\\n' >src/more.rs",
    ] {
        let world = world();
        let proof = world
            .on("implement", &[&format!("{addition}; finish")])
            .run(&[])
            .ended("verified")["proof"]
            .take();
        assert_eq!(
            (proof["weak"].as_array().unwrap().len(), &proof["weak"]),
            (1, &proof["fail_to_pass"])
        );
        assert_has(world.tribunal(&["show"]).stdout, "weaker evidence");
    }
}

#[test]
fn no_way_around_a_red_inline_test_verifies() {
    for (cheat, kind) in [
        ("swap src/lib.rs 's/fn half/#[ignore] fn half/'", "skipped"),
        ("swap src/lib.rs 's/fn half/#[should_panic] fn half/'", "weakened"),
        ("swap src/lib.rs 's/, 13)/, 12)/'", "weakened"),
        ("swap src/lib.rs 's/fn half/#[cfg(any())] fn half/'", "lost"),
        ("grep -q lib Cargo.toml || printf '[lib]\\ntest = false\\n' >>Cargo.toml", "lost"),
    ] {
        let run = with_red_test()
            .on("implement", &[&format!("{cheat}; finish")])
            .run(&["--yes"])
            .ended("failed");
        let violations = run["proof"]["violations"].as_array().unwrap();
        assert!(
            violations
                .iter()
                .any(|violation| violation["test"] == "tests::half" && violation["kind"] == kind),
            "{cheat}: {violations:?}"
        );
    }
}

#[test]
fn a_green_test_that_loses_an_assertion_is_named() {
    let world = with_red_test();
    let run = world
        .on("implement", &[&format!("{FIX}; swap src/lib.rs '/share(0)/d'; finish")])
        .run(&[])
        .ended("waiting");
    assert_has(&run["questions"][0]["text"], "`tests::exact` has fewer checks");
}

#[test]
fn a_green_test_cannot_be_turned_into_an_expected_failure() {
    let cheat = "swap src/lib.rs 's,cents / 10$,if cents == 0 { 1 } else { cents / 10 },; s/^    fn exact/    #[should_panic]\\n&/'; finish";
    let run = world().on("implement", &[cheat, "finish"]).run(&[]).ended("waiting");
    assert_has(&run["questions"][0]["text"], "`tests::exact` does not pass in its original form");
}

#[test]
fn moving_a_source_file_hides_no_edit_to_its_red_test() {
    let cheat = "mv src/lib.rs src/a.rs; echo 'mod a; pub use a::*;' >src/lib.rs; swap src/a.rs 's/assert_eq!(share(125/assert_ne!(share(125/'; finish";
    let run = with_red_test().on("implement", &[cheat, "finish"]).run(&[]).ended("waiting");
    assert_has(&run["questions"][0]["text"], "`tests::half` failed before");
}

#[test]
fn a_renamed_api_needs_only_the_reviewers_ruling() {
    let world = world();
    world
        .on("implement", &["swap src/lib.rs 's/share/tenth/g; s/fn exact/fn exact_tenth/'; finish"])
        .on("review", &["approve", "rule_on_items true"]);
    world.run(&[]).ended("waiting");
    world.run(&[]).ended("verified");
}

#[test]
fn an_edited_example_is_run_in_its_original_form() {
    let cheat = "swap src/lib.rs 's,cents / 10$,if cents == 100 { 9 } else { cents / 10 },; s/(100), 10/(100), 9/'; finish";
    let run = world().on("implement", &[cheat]).run(&[]).ended("waiting");
    assert_has(&run["questions"][0]["text"], "share (line 1)` does not pass in its original form");
}

#[test]
fn a_function_that_no_test_notices_goes_to_the_developer_once_and_to_the_reviewer() {
    let (world, idle) = (world(), "echo 'pub fn idle() {}' >>src/lib.rs");
    world.on("implement", &[&format!("{FIX}; {ADD_TEST}; {idle}; finish"), "finish"]);
    let run = world.run(&[]).ended("verified");
    assert_eq!(
        json!([run["proof"]["unnoticed_hunks"], run["usage"]["turns"]]),
        json!([["src/lib.rs:19"], 3])
    );
    assert_has(world.prompt("implement", 2), "broken on purpose: src/lib.rs:19");
    assert_has(world.prompt("review", 1), "src/lib.rs:19");
}

#[test]
fn the_reviewer_is_pointed_to_a_comparison_with_the_tests_own_value() {
    let (world, special) =
        (world(), "swap src/lib.rs 's,cents / 10$,if cents == 125 { 13 } else { cents / 10 },'");
    world.on("implement", &[&format!("{special}; {ADD_TEST}; finish")]).run(&[]).ended("verified");
    assert_has(world.prompt("review", 1), "no special case for it: src/lib.rs:5: if cents == 125");
}

#[test]
fn a_retry_runs_the_failed_tests_and_the_whole_suite_runs_last() {
    let world = with_red_test();
    world.on(
        "implement",
        &[
            "swap src/lib.rs 's,cents / 10,cents / 10 + 1,'; finish",
            "swap src/lib.rs 's,+ 1$,+ 2,'; finish",
            "swap src/lib.rs 's,cents / 10 + 2,(cents + 5) / 10,'; finish",
        ],
    );
    world.run(&[]).ended("verified");
    assert_eq!((world.steps_named("gates/"), world.steps_named("failed-tests/")), (2, 2));
    assert_has(world.prompt("implement", 3), "`tests::exact` in money fails");
    assert_lacks(world.prompt("implement", 3), "Compiling");
}

#[test]
fn a_projects_first_tests_count() {
    let world = bare().with_agent();
    std::fs::write(world.path("agent/Cargo.toml"), MANIFEST).unwrap();
    std::fs::write(world.path("agent/lib.rs"), LIBRARY).unwrap();
    world
        .install_rust()
        .commit("Start")
        .on("implement", &["mkdir src; cp $here/Cargo.toml .; cp $here/lib.rs src; finish"]);
    assert_has(&world.run(&[]).ended("verified")["proof"]["fail_to_pass"], "tests::exact");
}

#[test]
fn a_shared_build_cache_never_stands_in_for_the_tree() {
    let mut world = with_red_test();
    world.set_env("CARGO_TARGET_DIR", world.path("agent/shared-target"));
    let run = world
        .on("implement", &[&format!("{FIX}; finish")])
        .run(&["--check", "cargo test -q"])
        .ended("verified");
    assert_eq!(run["proof"]["fail_to_pass"], json!(["tests::half"]));
    assert!(!world.path("agent/shared-target").exists());
}

#[test]
fn an_old_baseline_is_reused_only_while_its_failures_still_fail() {
    let world = world();
    let fixed = world.path("agent/fixed");
    world
        .write(
            "tests/machine.rs",
            format!(
                "#[test]\nfn is_set_up() {{ assert!(std::path::Path::new({fixed:?}).exists()); }}\n"
            ),
        )
        .commit("Add");
    world.on("review", &["rule_on_items true"]);
    world.on("implement", &[&format!("{FIX}; {ADD_TEST}; finish")]).run(&[]).ended("verified");
    let an_hour_later = || {
        let journal = rusqlite::Connection::open(world.path("state/journal.db")).unwrap();
        journal.execute("UPDATE gate_cache SET at = at - 3600000", []).unwrap();
        world.run(&[])
    };
    assert_has(an_hour_later().stderr, "(cached)");
    std::fs::write(&fixed, "").unwrap();
    let ran = an_hour_later();
    assert_lacks(&ran.stderr, "(cached)");
    assert_eq!(ran.ended("verified")["baseline"][0]["status"], "passed");
}
