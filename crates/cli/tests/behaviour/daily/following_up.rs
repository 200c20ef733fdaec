//! `run --continue`, `open`, `update`, `apply --uncommitted` and `dismiss`.

use serde_json::{Value, json};
use tribunal_testkit::{World, assert_has, assert_lacks};

use super::id;
use crate::{suite_world, world};

fn preserving() -> String {
    crate::approving(r#""change":"preserving""#)
}

fn on_branch(world: &World, run: &Value, file: &str) -> String {
    world.git(&format!("show {}:{file}", run["branch"]))
}

#[test]
fn a_follow_up_has_the_branch_its_hand_edits_and_all_that_was_said() {
    let world = world();
    world
        .on(
            "implement",
            &[
                "echo 40 >answer.txt; finish",
                "solve",
                "cat mine.txt uncommitted.txt >more.txt; finish",
            ],
        )
        .on("review", &["find_fault low Untidy", &preserving()]);
    let first = world.run(&[]).ended("verified");
    world.sh(&format!("git switch -q {} && echo mine >mine.txt && git add . && git commit -qm Mine && git switch -q main", first["branch"]));
    world.sh("cd $($TRIBUNAL open) && echo loose >uncommitted.txt");

    let second = world
        .json(&format!("run --continue {} 'also the empty case'", id(&first)))
        .ended("verified");
    assert_eq!(
        (&second["branch"], &second["follows"], &second["title"]),
        (&first["branch"], &first["run"], &json!("also the empty case"))
    );
    assert_eq!(on_branch(&world, &second, "more.txt"), "mine\nloose");
    for prompt in [world.prompt("implement", 3), world.prompt("review", 2)] {
        ["also the empty case", "fix the answer", "Untidy"]
            .iter()
            .for_each(|part| assert_has(&prompt, part));
    }
    let conversations = |kind| {
        world.calls(kind).into_iter().map(|mut call| call["conversation"].take()).collect::<Value>()
    };
    assert_eq!(
        (conversations("implement"), conversations("review")),
        (json!([null, "implement-1", "implement-2", "implement-3"]), json!([null, null]))
    );
    assert_eq!(world.sh("cat $($TRIBUNAL open)/more.txt"), "mine\nloose");
}

#[test]
fn a_conversation_that_is_gone_is_started_afresh() {
    let world = world();
    let first = world.run(&[]).ended("verified");
    world.on("review", &[&preserving()]);
    world.on("implement", &["given conversation null || exit 1; echo more >more.txt; finish"]);
    let second = world.json(&format!("run --continue {} more", id(&first))).ended("verified");
    assert_eq!(world.delivered(&second), ["answer.txt", "more.txt"]);
}

#[test]
fn a_follow_up_on_merged_work_starts_from_the_checkout_and_one_on_an_open_run_is_refused() {
    let world = suite_world();
    let first = world.run(&[]).ended("verified");
    world.json("apply").expect(0);
    world.on("implement", &["touch more; echo 'test -f more' >tests/more; finish"]);
    let paused =
        world.json(&format!("run --continue {} more --max-turns 1", id(&first))).ended("paused");
    assert_has(
        world.json(&format!("run --continue {} again", id(&paused))).expect(2).stderr,
        "is paused",
    );
    let second = world.json("resume --max-turns 2").ended("verified");
    assert_eq!(
        (&second["base"], world.delivered(&second)),
        (&first["head"], vec!["more".to_owned(), "tests/more".to_owned()])
    );
}

#[test]
fn a_test_that_was_allowed_to_go_is_not_asked_about_again() {
    let world = suite_world();
    world.on("implement", &["rm -f tests/name; echo x >x$number.md; solve"]);
    world.run(&[]).ended("waiting");
    world.json("answer q1 allow").expect(0);
    let first = world.json("resume").ended("verified");
    assert_eq!(world.json("run --continue 'and more'").ended("verified")["follows"], first["run"]);
}

#[test]
fn an_opened_checkout_is_set_up_and_goes_once_it_is_merged() {
    let world = world();
    world.write(".worktreeinclude", ".env\n").write(".gitignore", ".env\n").write(".env", "A=b\n");
    world.configure("setup = 'mkdir -p node_modules && echo ready >node_modules/state'\n[[gates]]\nname = 'test'\ncommand = 'sh test.sh'");
    world.run(&[]).ended("verified");
    let path = world.sh("$TRIBUNAL open");
    assert_eq!(
        world.sh(&format!("cd {path} && cat answer.txt node_modules/state .env")),
        "42\nready\nA=b"
    );
    world
        .sh(&format!("cd {path} && echo mine >mine.txt && $TRIBUNAL apply --latest --uncommitted"));
    assert_eq!(world.git("status --porcelain"), " M answer.txt\n?? mine.txt");
    assert!(std::path::Path::new(&path).exists());
    world.commit("Take it");
    world.run(&[]).ended("failed");
    assert!(!std::path::Path::new(&path).exists());
    assert_eq!(world.git("worktree list").lines().count(), 1);
}

#[test]
fn an_update_moves_each_commit_and_gathers_the_evidence_again() {
    let world = suite_world();
    let first = world.run(&[]).ended("verified");
    assert_has(&world.json("update").ended("verified")["notes"], "up to date");
    world.sh("echo mine >$($TRIBUNAL open)/mine.txt");
    world.write("other.txt", "other\n").commit("Move on");
    let (before, updated) =
        (world.git("status --porcelain --branch"), world.json("update").ended("verified"));
    assert_eq!(
        (&updated["branch"], &updated["base"]),
        (&first["branch"], &json!(world.git("rev-parse main")))
    );
    assert_eq!(world.git(&format!("log --format=%s main..{}", first["branch"])).lines().count(), 2);
    assert_eq!(
        (
            world.call_count("implement"),
            world.call_count("review"),
            world.git("status --porcelain --branch")
        ),
        (1, 2, before)
    );

    world.write("tests/new", "grep -x 41 answer.txt\n").commit("Expect the old answer");
    world.on("implement", &["give_up 'the two contradict each other'"]);
    assert_eq!(
        world.json(&format!("update {}", id(&first))).ended("failed")["proof"]["failures"][0]["name"],
        "new"
    );
}

#[test]
fn a_conflict_goes_to_the_developer_and_never_onto_the_branch() {
    let world = world();
    let first = world.run(&[]).ended("verified");
    world.write("answer.txt", "40\n").commit("Move on");
    world.on("implement", &["finish"]);
    assert_has(
        &world.json(&format!("update {}", id(&first))).ended("failed")["reason"],
        "conflicts are left in answer.txt",
    );
    assert_eq!(world.git(&format!("rev-parse {}", first["branch"])), first["head"]);
    world.on("implement", &["grep -q '<<<<' answer.txt && solve"]);
    let updated = world.json(&format!("update {}", id(&first))).ended("verified");
    assert_eq!(
        (&updated["branch"], on_branch(&world, &updated, "answer.txt")),
        (&first["branch"], "42".to_owned())
    );
}

#[test]
fn a_dismissed_finding_blocks_no_later_run_and_hides_no_other() {
    let world = world();
    let fault = |severity, title| {
        format!(
            r#"report "$(finding answer.txt 1 {severity} bug '{title}' 'It is read with no lock.')""#
        )
    };
    world
        .on("review", &[&fault("high", "The answer can race")])
        .on("fix", &["give_up 'it is meant'"]);
    let first = world.run(&[]).ended("failed");
    assert_has(world.json("dismiss f9 --reason R").expect(2).stderr, "no finding `f9`");
    world.json("dismiss f1 --reason 'one thread only'").expect(0);
    let again = world.json("update").ended("verified");
    assert_eq!(
        (&again["findings"][0]["status"], world.call_count("validate")),
        (&json!("dismissed"), 1)
    );
    assert_has(world.tribunal(&["show", "--receipt"]).stdout, "one thread only");

    for other in [
        fault("critical", "The answer can race"),
        "find_fault high 'The answer overflows'".to_owned(),
    ] {
        world.on("review", &[&other]);
        assert_lacks(&world.run(&[]).ended("failed")["findings"], "dismissed");
    }
    assert_eq!(
        world.json(&format!("dismiss --undo {}/f1", id(&first))).expect(0).json(),
        json!([])
    );
    world.on("review", &[&fault("high", "The answer can race")]).run(&[]).ended("failed");
}

#[test]
fn a_follow_up_can_neither_drop_the_branchs_tests_nor_pass_on_their_showing() {
    let world = suite_world();
    let add =
        |name: &str| format!("echo 1 >{name}.c; echo 'grep -x 1 {name}.c' >tests/{name}; solve");
    world.on("implement", &[&add("one")]).run(&[]).ended("verified");
    world.on("implement", &[&add("two")]);
    assert_eq!(
        world.json("run --continue 'add two'").ended("verified")["proof"]["fail_to_pass"],
        json!(["two"])
    );
    world.on("implement", &["echo 1 >untested.c; finish"]);
    assert_has(
        &world.json("run --continue 'add untested'").ended("unverified")["reason"],
        "no test",
    );
    world.on("implement", &[&format!("rm -f tests/one; echo 99 >one.c; {}", add("three"))]);
    assert_has(&world.json("run --continue 'add three'").ended("waiting")["questions"], "one");
}

#[test]
fn an_open_finding_blocks_an_update_until_it_is_ruled_on() {
    let world = world();
    world.on("review", &["find_fault high 'It can race'", "approve"]).on("fix", &["give_up no"]);
    world.run(&[]).ended("failed");
    assert_has(&world.json("update").ended("failed")["findings"], "It can race");
    world.on("validate", &["rule stale"]).json("update").ended("verified");
}

#[test]
fn a_dismissal_does_not_cover_the_same_words_about_another_function() {
    let world = world();
    let fault = |name: &str| {
        format!("find_fault high 'SQL injection through an unescaped query parameter in {name}'")
    };
    world
        .on("review", &[&fault("list_reports")])
        .on("fix", &["give_up no"])
        .run(&[])
        .ended("failed");
    world.json("dismiss f1 --reason constant").expect(0);
    world.on("review", &[&fault("list_accounts")]).run(&[]).ended("failed");
}

#[test]
fn an_opened_checkout_keeps_commits_and_ignored_files_and_must_stay_on_the_work() {
    let world = world();
    world.write(".gitignore", "*.local\n").commit("Ignore");
    world.run(&[]).ended("verified");
    let path = world.sh("$TRIBUNAL open");
    world.git(&format!("-C {path} checkout -q --detach main"));
    assert_has(world.json("apply --latest").expect(2).stderr, "no longer on the work");
    world.sh(&format!("cd {path} && git checkout -q - && echo a >mine.txt && git add . && git commit -qm 'My own' && echo b >notes.local"));
    assert_has(world.json("apply").expect(1).stderr, "you have made edits in");
    let applied = world.json("apply --latest").expect(0).json();
    assert_eq!((&applied["outcome"], &applied["hand_edits"]), (&json!("unverified"), &json!(true)));
    assert_has(world.git("log --format=%s --branches"), "My own");
    assert_eq!(world.read(format!("{path}/notes.local")), "b\n");
}

#[test]
fn a_follow_up_applies_over_its_own_earlier_part() {
    let world = world();
    world
        .on("implement", &["echo one >log.md; solve", "echo two >>log.md; finish"])
        .run(&[])
        .ended("verified");
    world.json("apply --uncommitted").expect(0);
    world.json("run --continue 'add more'").ended("verified");
    world.json("apply --uncommitted").expect(0);
    assert_eq!(world.read("log.md"), "one\ntwo\n");
}

#[test]
fn a_comment_that_comes_while_a_question_is_open_is_reviewed() {
    let world = suite_world();
    world.on("implement", &["rm -f tests/name; solve"]).run(&[]).ended("waiting");
    world.json("tell 'Keep the name'").expect(0);
    world.json("answer q1 allow").expect(0);
    world.json("resume").ended("verified");
    assert_has(world.prompt("review", 2), "Keep the name");
}

#[test]
fn a_follow_up_that_changes_nothing_is_not_verified() {
    let world = world();
    world.run(&[]).ended("verified");
    world.on("review", &[&preserving()]);
    let run = world.json("run --continue 'add more'").ended("unverified");
    assert_has(&run["gaps"], "changed nothing");
}
