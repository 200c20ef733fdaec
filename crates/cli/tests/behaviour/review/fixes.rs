//! The fix loop, and each way in which it ends.

use serde_json::json;
use tribunal_testkit::{World, assert_has, assert_lacks};

use super::{edited, finds, review, stopped, strings};
use crate::world;

const NEXT_EDIT: &str = "swap app.txt \"${number}s/line/fixed/\"; finish";

fn calls(world: &World) -> [usize; 3] {
    ["review", "validate", "fix"].map(|kind| world.call_count(kind))
}

#[test]
fn a_bug_is_confirmed_fixed_with_a_test_and_reaches_only_the_working_files() {
    let world = edited();
    world
        .write("other.txt", "other\n")
        .on("review", &[&finds(3, "bug", "Three is wrong"), "approve"]);
    world.on(
        "fix",
        &[
            "swap app.txt 's/line 3$/three/'; finish",
            "echo 'grep three app.txt' >tests/three; finish",
        ],
    );
    let git_state =
        || world.sh("git rev-parse HEAD; git branch -a; git ls-files -s; git stash list");
    let before = git_state();
    let report = stopped(&review(&world, &["--fix"]), "clean", 0);

    assert_eq!(
        (&report["passes"], &report["issues"][0]["status"], &report["unresolved"]),
        (&json!(2), &json!("fixed"), &json!([]))
    );
    let fix = &report["fixes"][0];
    assert_eq!(
        (&fix["status"], &fix["fail_to_pass"], &report["gates"][0]["status"]),
        (&json!("applied"), &json!(["three"]), &json!("passed"))
    );
    assert_has(world.prompt("fix", 1), "first write a test");
    assert_has(world.prompt("fix", 2), "No test shows the change");
    assert_has(world.read("app.txt"), "line 2\nthree\n");
    assert_eq!(
        (git_state(), world.read("tests/three")),
        (before, "grep three app.txt\n".to_owned())
    );

    // The second pass reads only what changed, and the first one's coverage stands.
    assert_eq!(world.call("review", 2)["input"]["files"], json!(["app.txt", "tests/three"]));
    assert_has(world.prompt("review", 2), "Three is wrong");
    assert_eq!(report["meta"]["reviewed_files"], json!(["app.txt", "other.txt", "tests/three"]));
}

#[test]
fn only_a_confirmed_finding_is_fixed() {
    for (verdict, code) in [("false_positive", 0), ("stale", 0), ("needs_decision", 1)] {
        let world = edited();
        world
            .on("review", &[&finds(1, "bug", "Odd")])
            .on("validate", &[&format!("rule {verdict}")]);
        let report = stopped(&review(&world, &["--fix"]), "nothing_actionable", code);
        assert_eq!(
            (&report["issues"][0]["status"], &report["issues"][0]["reason"]),
            (&json!(verdict), &json!("Scripted."))
        );
        assert_eq!(calls(&world), [1, 1, 0]);
    }
    let world = edited();
    world.on("review", &[&finds(1, "bug", "Odd")]).on("validate", &[r#"reply '{"verdicts":[]}'"#]);
    assert_has(
        &stopped(&review(&world, &["--fix", "--headless"]), "error", 1)["error"],
        "no verdict on f1",
    );
    assert_eq!(calls(&world), [1, 2, 0]);
}

#[test]
fn a_finding_that_comes_back_reworded_and_lower_keeps_its_id_and_stops_the_loop() {
    let world = edited();
    world.on(
        "review",
        &[
            &finds(2, "quality", "The retry counter is never reset after success"),
            &finds(
                32,
                "maintainability",
                "After a successful call, counter of retries should be reset",
            ),
        ],
    );
    let report = stopped(&review(world.on("fix", &[NEXT_EDIT]), &["--fix"]), "repeated", 1);
    assert_eq!(
        (strings(&report["issues"], "id"), &report["unresolved"]),
        (vec!["f1".to_owned()], &json!(["f1"]))
    );
    assert_eq!(
        (&report["issues"][0]["start_line"], &report["issues"][0]["passes"]),
        (&json!(32), &json!([1, 2]))
    );
    assert_eq!(calls(&world), [2, 2, 1]);
    assert_has(world.prompt("validate", 2), "never reset after success");
}

#[test]
fn the_validating_turn_can_overrule_a_match_either_way() {
    let world = edited();
    world.on(
        "review",
        &[
            &finds(2, "quality", "Magic number in the timeout"),
            &finds(30, "quality", "Magic number in the limit"),
            "approve",
        ],
    );
    world
        .on("validate", &["rule confirmed", r#"rule confirmed '"different_problem":true'"#])
        .on("fix", &[NEXT_EDIT]);
    let report = stopped(&review(&world, &["--fix"]), "clean", 0);
    assert_eq!(
        [strings(&report["issues"], "id"), strings(&report["issues"], "status")],
        [["f1", "f2"], ["fixed", "fixed"]]
    );

    let world = edited();
    world.on(
        "review",
        &[&finds(2, "quality", "Unclear naming"), &finds(2, "docs", "Readers will stumble here")],
    );
    world
        .on("validate", &["rule confirmed", r#"rule confirmed '"same_as":"f1"'"#])
        .on("fix", &[NEXT_EDIT]);
    assert_eq!(
        strings(&stopped(&review(&world, &["--fix"]), "repeated", 1)["issues"], "id"),
        ["f1"]
    );
}

#[test]
fn fresh_findings_stop_at_the_budget_with_no_fix_after_the_last_review() {
    let world = edited();
    world
        .on("review", &["report \"$(finding app.txt 1 high kind$number Fresh)\""])
        .on("fix", &[NEXT_EDIT]);
    let report = stopped(&review(&world, &["--fix"]), "pass_budget", 1);
    assert_eq!((calls(&world), &report["unresolved"]), ([5, 5, 4], &json!(["f5"])));
    assert_eq!(world.read("app.txt").matches("fixed").count(), 4);
    assert_eq!(
        stopped(&review(&world, &["--fix", "--max-passes", "1"]), "pass_budget", 1)["fixes"],
        json!([])
    );
}

#[test]
fn a_fixer_that_changes_nothing_or_goes_back_stops_the_loop_at_once() {
    for script in ["finish", "echo half >>app.txt; give_up 'It is right as it is.'"] {
        let world = edited();
        let before = world.checkout_state();
        world.on("review", &[&finds(1, "bug", "Odd")]).on("fix", &[script]);
        assert_eq!(
            stopped(&review(&world, &["--fix"]), "nothing_actionable", 1)["fixes"][0]["status"],
            "not_made"
        );
        assert_eq!((calls(&world), world.checkout_state()), ([1, 1, 1], before));
    }
    let world = edited();
    world.on("review", &[&finds(1, "quality", "Say more"), &finds(1, "docs", "Too wordy")]);
    world.on("fix", &["echo more >>app.txt; finish", "swap app.txt /more/d; finish"]);
    let report = stopped(&review(&world, &["--fix"]), "repeated", 1);
    assert_eq!(
        (calls(&world), strings(&report["fixes"], "status")),
        ([2, 2, 2], vec!["applied".to_owned(), "reverted".to_owned()])
    );
    assert_eq!(world.steps_named("gates/"), 1);
}

#[test]
fn a_fix_that_breaks_a_gate_or_weakens_a_test_is_corrected_or_taken_back() {
    let world = edited();
    world
        .on("review", &[&finds(1, "quality", "Odd"), "approve"])
        .on("fix", &["echo 7 >answer.txt; echo x >>app.txt; finish", "solve"]);
    stopped(&review(&world, &["--fix"]), "clean", 0);
    assert_has(world.prompt("fix", 2), "`answer`");
    assert_eq!(world.read("answer.txt"), "42\n");

    let excused = r#"rm -f tests/name; reply '{"status":"done","summary":"","why_fewer_tests":"In the way."}'"#;
    for (script, fault) in [("echo $number >answer.txt; finish", "answer fails"), (excused, "name")]
    {
        let world = edited();
        let before = world.checkout_state();
        world.on("review", &[&finds(1, "quality", "Odd")]).on("fix", &[script]);
        let report = stopped(&review(&world, &["--fix"]), "checks_failed", 1);
        assert_has(&report["fixes"][0]["faults"], fault);
        assert_eq!(
            (world.checkout_state(), world.call_count("review"), &report["unresolved"]),
            (before, 1, &json!(["f1"]))
        );
        world.git(&format!(
            "rev-parse refs/tribunal/{}/saved/fix-1",
            report["run"].as_str().unwrap()
        ));
        world.tribunal(&["apply", "--force"]).expect(1);
    }
}

#[test]
fn the_users_own_failing_test_is_no_fault_of_a_fix_and_an_unreviewed_fix_stays_out() {
    let world = edited();
    world
        .write("answer.txt", "0\n")
        .on("fix", &[NEXT_EDIT])
        .on("review", &[&finds(1, "quality", "Odd"), "exit 1"]);
    let before = world.checkout_state();
    let report = stopped(&review(&world, &["--fix"]), "error", 1);
    assert_eq!(
        (&report["fixes"][0]["status"], &report["issues"][0]["status"]),
        (&json!("unreviewed"), &json!("open"))
    );
    assert_eq!((world.checkout_state(), world.call_count("fix")), (before, 1));
}

#[test]
fn an_edit_that_the_user_makes_meanwhile_is_never_overwritten() {
    for (line, reason, code) in [(39, "clean", 0), (1, "incomplete", 1)] {
        let world = edited();
        world
            .on("review", &[&finds(1, "quality", "Odd"), "approve"])
            .on("fix", &[&format!("mark fixing; await edited; {NEXT_EDIT}")]);
        let (running, original) =
            (world.start(&["review", "--fix", "--json"]), world.read("app.txt"));
        world.mark("fixing");
        world
            .write("app.txt", original.replace(&format!("line {line}\n"), "mine\n"))
            .release("edited");
        let report = stopped(&running.wait(), reason, code);
        assert_has(world.read("app.txt"), "mine\n");
        assert_has(&report["notes"], "app.txt");
        assert_eq!(
            (world.read("app.txt").contains("fixed 1"), report["issues"][0]["status"] == "fixed"),
            (code == 0, code == 0)
        );

        world.write("app.txt", original).tribunal(&["apply"]).expect(0);
        assert_has(world.read("app.txt"), "fixed 1");
    }
}

#[test]
fn fixes_stay_in_a_staged_or_committed_scope_and_nothing_is_staged() {
    for (scope, put_away) in [("--staged", "add app.txt"), ("--last-commit", "commit -qam App")] {
        let world = edited();
        world.git(put_away);
        world
            .write("app.txt", world.read("app.txt") + "unstaged\n")
            .write("unrelated.txt", "draft\n");
        world.on("review", &[&finds(1, "quality", "Odd"), "approve"]).on("fix", &[NEXT_EDIT]);
        let index = world.git("ls-files -s");
        assert_eq!(
            stopped(&review(&world, &["--fix", scope]), "clean", 0)["meta"]["reviewed_files"],
            json!(["app.txt"])
        );
        assert_has(world.prompt("review", 2), "-old\n+fixed 1\n+line 2");
        assert_lacks(world.prompt("review", 2), "unrelated");
        assert!(
            world.read("app.txt").starts_with("fixed 1")
                && world.read("app.txt").ends_with("unstaged\n")
        );
        assert_eq!(world.git("ls-files -s"), index);
    }
}

#[test]
fn a_cancelled_review_makes_no_branch_and_changes_no_file() {
    let world = edited();
    world
        .on("review", &[&finds(1, "quality", "Odd")])
        .on("fix", &["echo half >>app.txt; mark fixing; await never"]);
    let (before, running) = (world.checkout_state(), world.start(&["review", "--fix", "--json"]));
    world.mark("fixing");
    world.tribunal(&["cancel"]).expect(0);
    let run = stopped(&running.wait(), "error", 1)["run"].take();
    world.tribunal(&["clean"]).expect(0);
    assert_has(
        world.git(&format!("show refs/tribunal/{}/saved/unchecked:app.txt", run.as_str().unwrap())),
        "half",
    );
    assert_eq!(
        (world.checkout_state(), world.git("branch --list 'tribunal*'")),
        (before, String::new())
    );
}

#[test]
fn in_a_run_a_false_positive_does_not_block_and_a_broken_fix_is_taken_back() {
    let world = world();
    world.on("review", &["find_fault high Imagined"]).on("validate", &["rule false_positive"]);
    assert_eq!(world.run(&[]).ended("verified")["findings"][0]["status"], "false_positive");

    let world = crate::world();
    world.on("review", &["find_fault high Real"]).on("fix", &["echo 5$number >answer.txt; finish"]);
    let run = world.run(&[]).ended("failed");
    assert_eq!(
        (&run["stop_reason"], &run["gates"][0]["status"]),
        (&json!("checks_failed"), &json!("passed"))
    );
    assert_eq!(world.git(&format!("show {}:answer.txt", run["branch"])), "42");

    let world = crate::world();
    world
        .on("review", &["find_fault high Real"])
        .on("validate", &["exit 1"])
        .run(&[])
        .ended("failed");
}

#[test]
fn milder_words_never_take_the_place_of_an_untouched_finding() {
    let world = world();
    let (grave, mild) = (
        "$(finding answer.txt 1 critical security 'The session token is sent away')",
        "$(finding answer.txt 1 low security 'Session token could be named better')",
    );
    world.on(
        "review",
        &[
            &format!("report \"{grave},$(finding answer.txt 1 high docs Terse)\""),
            &format!("report \"{mild}\""),
        ],
    );
    let rulings = r#"reply '{"verdicts":[{"id":"f1","verdict":"needs_decision","reason":""},{"id":"f2","verdict":"confirmed","reason":""}]}'"#;
    world.on("validate", &[rulings]).on("fix", &["echo why >note.txt; finish"]);
    assert_has(&world.run(&[]).ended("failed")["reason"], "The session token is sent away");
}

#[test]
fn a_fix_keeps_the_work_that_no_finding_is_about_and_can_be_undone() {
    let world = edited();
    world.write("notes.txt", "my only copy\n").write("draft.txt", "my words\n");
    world.write("name.txt", "Ada\nunstaged\n").write("caller.txt", "call line one\n");
    let harm = "rm notes.txt; echo other >draft.txt; echo Ada >name.txt; swap app.txt /.6$/d";
    let fix = format!("{harm}; swap caller.txt s/line/fixed/; {NEXT_EDIT}");
    world.on("review", &[&finds(1, "quality", "Odd"), "approve"]).on("fix", &[&fix]);
    let (before, app) = (world.checkout_state(), world.read("app.txt"));
    let report = stopped(&review(&world, &["--fix"]), "clean", 0);
    assert_eq!(report["fixes"][0]["files"], json!(["app.txt", "caller.txt"]));
    assert_eq!(world.read("app.txt"), app.replacen("line", "fixed", 1));
    assert_has(&report["notes"], "dropped: app.txt, draft.txt, name.txt, notes.txt");

    let undo = format!("apply --undo {}", report["run"].as_str().unwrap());
    assert_has(&report["notes"], &undo);
    world.sh(&format!("$TRIBUNAL clean && $TRIBUNAL {undo}"));
    assert_eq!(world.checkout_state(), before);
}

#[test]
fn one_finding_is_no_licence_to_delete_its_file_or_a_long_stretch_of_it() {
    for harm in ["rm app.txt", "swap app.txt 2,200d"] {
        let world = edited();
        let lines = String::from_iter((1..=200).map(|it| format!("line {it}\n")));
        world.write("app.txt", &lines);
        world.on("review", &[&finds(1, "quality", "Odd"), "approve"]);
        world.on("fix", &[&format!("{harm}; finish"), "finish"]);
        assert_has(&review(&world, &["--fix"]).json()["notes"], "dropped: app.txt");
        assert_eq!(world.read("app.txt"), lines);
    }
}

#[test]
fn a_fix_may_not_trade_a_finding_for_a_worse_one_but_may_revert_what_it_is_about() {
    let world = edited();
    world
        .on(
            "review",
            &[
                "report \"$(finding app.txt 1 low quality Naming)\"",
                &finds(1, "security", "Injection"),
            ],
        )
        .on("fix", &[NEXT_EDIT, "finish"]);
    let before = world.checkout_state();
    assert_has(
        &stopped(&review(&world, &["--fix", "--include", "."]), "incomplete", 1)["notes"],
        "worse than what they fix",
    );
    assert_eq!(world.checkout_state(), before);

    let world = edited();
    world
        .on("review", &[&finds(1, "quality", "Odd"), "approve"])
        .on("fix", &["echo old >app.txt; finish"]);
    stopped(&review(&world, &["--fix"]), "clean", 0);
    assert_has(world.prompt("review", 2), "-line 40\n+old");
}

#[test]
fn a_disputed_finding_goes_to_the_validator_and_the_other_fixes_stay() {
    let answer = |edit: &str, answers: &[(&str, &str)]| {
        let one = |(id, status): &_| {
            format!(r#"{{"id":"{id}","status":"{status}","reason":"It is meant."}}"#)
        };
        let answers = Vec::from_iter(answers.iter().map(one)).join(",");
        format!(
            r#"{edit}; reply '{{"status":"blocked","summary":"Scripted.","findings":[{answers}]}}'"#
        )
    };
    let (dispute, fix) = (answer("true", &[("f1", "disputed")]), "echo x >fix.txt");
    let one = r#"report "$(finding answer.txt 1 high quality Naming)""#;
    let two = r#"report "$(finding answer.txt 1 high quality Naming),$(finding answer.txt 1 high docs Unexplained)""#;
    let both = answer(fix, &[("f1", "disputed"), ("f2", "fixed")]);
    for (review, fixes, ruling, outcome, statuses) in [
        (two, [&both, &both], "false_positive", "verified", json!(["false_positive", "fixed"])),
        (one, [&dispute, &dispute], "false_positive", "verified", json!(["false_positive"])),
        (
            one,
            [&dispute, &answer(fix, &[("f1", "fixed")])],
            "confirmed",
            "verified",
            json!(["fixed"]),
        ),
        (one, [&dispute, &dispute], "confirmed", "failed", json!(["needs_decision"])),
    ] {
        let world = crate::world();
        world.on("review", &[review, "approve"]).on("fix", &fixes.map(String::as_str));
        world.on("validate", &["rule confirmed", &format!("rule {ruling}")]);
        let run = world.run(&[]).ended(outcome);
        let found = run["findings"].as_array().unwrap().iter().map(|it| it["status"].clone());
        assert_eq!(found.collect::<serde_json::Value>(), statuses);
        assert_has(world.prompt("validate", 2), "It is meant.");
        assert_eq!(world.call_count("validate"), 2);
        let has_a_fix = statuses.to_string().contains("fixed");
        assert_eq!(world.delivered(&run).contains(&"fix.txt".to_owned()), has_a_fix);
    }
}
