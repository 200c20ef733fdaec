//! An old failure hides nothing: each command has its result, however long the output is.

use serde_json::{Value, json};
use tribunal_testkit::{World, assert_has};

use crate::bare;

/// The receipt for a branch on which `edit` has run.
fn verified(world: &World, edit: &str) -> Value {
    world.commit("Start").sh(&format!("git switch -qc work; {edit}"));
    world.commit("Work").json("verify work --base main").json()
}

/// Each new failure as `suite|name`.
fn failures(receipt: &Value) -> Vec<String> {
    let failures = receipt["executed"]["proof"]["failures"].as_array().unwrap().iter();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    failures.map(|it| format!("{}|{}", text(&it["suite"]), text(&it["name"]))).collect()
}

fn with_an_old_failure() -> World {
    let world = bare();
    world.write("old.sh", "echo 'ok 1 - fine'; echo 'not ok 2 - old'; echo 1..2; exit 1\n");
    world.write("sub/name.txt", "Ada\n");
    world
}

const RENAME: &str = "echo Bob >sub/name.txt";

#[test]
fn a_command_after_a_failing_one_runs_in_the_same_shell() {
    let world = with_an_old_failure();
    world.gate("export NAME=Ada && sh old.sh && cd sub && grep $NAME name.txt && true");
    let receipt = verified(&world, RENAME);
    assert_eq!(receipt["outcome"], "failed");
    assert_eq!(failures(&receipt), ["grep $NAME name.txt|"]);
}

#[test]
fn nothing_runs_after_a_failed_change_of_folder() {
    let world = with_an_old_failure();
    world.gate("sh old.sh && cd sub && echo inside");
    let receipt = verified(&world, "git mv sub other");
    assert_eq!(failures(&receipt), ["cd sub|", "echo inside|"]);
    assert_eq!(receipt["executed"]["proof"]["failures"][1]["in_setup"], true);
}

#[test]
fn set_e_still_holds_in_the_last_command() {
    let world = with_an_old_failure();
    world.gate("set -e && sh old.sh && { grep Ada sub/name.txt; true; }");
    assert_eq!(failures(&verified(&world, RENAME)), ["{ grep Ada sub/name.txt; true; }|"]);
}

#[test]
fn a_lint_error_does_not_hide_the_next_check() {
    let world = with_an_old_failure();
    world.write("lint.sh", "echo 'a.c:1: old'; exit 1\n").configure(
        "[[gates]]\nname = 'lint'\ncommand = 'sh lint.sh && grep Ada sub/name.txt'\n\
         [[gates]]\nname = 'test'\ncommand = 'sh old.sh'\n",
    );
    assert_eq!(failures(&verified(&world, RENAME)), ["grep Ada sub/name.txt|"]);
}

#[test]
fn each_line_of_a_plain_make_target_runs() {
    let world = with_an_old_failure();
    world
        .install("make")
        .write("Makefile", "test: old\n\t@grep Ada sub/name.txt\nold:\n\tsh old.sh\n");
    world.gate("make test");
    assert_eq!(failures(&verified(&world, RENAME)), ["grep Ada sub/name.txt|"]);
}

#[test]
fn a_result_in_the_middle_of_long_output_is_read() {
    let world = bare();
    let noise = |megabytes: u32| format!("yes {} | head -n {megabytes}000", "x".repeat(999));
    let test = "grep -q Ada name.txt || printf 'not '; echo 'ok 1 - name'; echo tribunal-broke-7";
    world.write("name.txt", "Ada\n");
    world.write("test.sh", format!("{}\n{test}\n{}\necho 1..1\n", noise(3), noise(30)));
    world.gate("sh test.sh");
    let receipt = verified(&world, "echo Bob >name.txt");
    assert_eq!(json!([receipt["outcome"], failures(&receipt)]), json!(["failed", ["|name"]]));
    assert_has(&receipt["executed"]["gates"], "tribunal-broke-7");
}
