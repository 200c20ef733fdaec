//! What each scope covers, and that nothing is left out unsaid.

use serde_json::json;
use tribunal_testkit::{World, assert_has, assert_lacks};

use super::{edited, review, stopped, strings};
use crate::bare;

#[track_caller]
fn covered(world: &World, flags: &str) -> String {
    let flags: Vec<&str> = flags.split_whitespace().chain(["--effort", "quick"]).collect();
    let before = world.checkout_state();
    let report = review(world, &flags).expect(0).json();
    assert_eq!(world.checkout_state(), before);
    assert_eq!(report["noFiles"], report["meta"]["reviewed_files"] == json!([]));
    strings(&report["meta"]["reviewed_files"], "").join(" ")
}

fn commit_file(world: &World, name: &str) {
    world.write(name, format!("{name}\n")).commit(name);
}

#[test]
fn each_scope_covers_its_part_of_a_branch_with_an_upstream() {
    let world = bare().with_agent();
    commit_file(&world, "root");
    world.git("checkout -qb topic");
    commit_file(&world, "pushed");
    world.sh("git init -q --bare ../remote && git remote add far ../remote && git push -qu far topic && git checkout -q main");
    commit_file(&world, "later-on-main");
    world.git("checkout -q topic");
    ["one", "two"].iter().for_each(|name| commit_file(&world, name));
    world
        .write("staged", "s\n")
        .write("untracked", "u\n")
        .write("root", "edited\n")
        .git("add staged");
    let table = [
        ("", "root staged untracked"),
        ("--uncommitted", "root staged untracked"),
        ("--staged", "staged"),
        ("--committed", "one two"),
        ("--last-commit", "two"),
        ("--last-n-commits 3", "one pushed two"),
        ("--base main", "one pushed root staged two untracked"),
        ("--base-commit HEAD~1", "root staged two untracked"),
        ("--all", "one root staged two untracked"),
    ];
    for (flags, files) in table {
        assert_eq!(covered(&world, flags), files, "{flags}");
    }
    assert_has(
        review(&world, &["--base", "mian"]).expect(2).stderr,
        "`mian` is no branch or commit",
    );
    assert_has(review(&world, &["--base=--output=x"]).expect(2).stderr, "is no branch or commit");
    assert_has(review(&world, &["--staged", "--all"]).expect(2).stderr, "two scopes");
}

#[test]
fn no_commit_a_single_commit_and_no_upstream() {
    let world = bare().with_agent();
    world.write("first", "1\n");
    assert_eq!(
        [covered(&world, ""), covered(&world, "--staged"), covered(&world, "--last-commit")],
        ["first", "", ""]
    );
    world.commit("First");
    for flags in ["--last-commit", "--last-n-commits 9", "--committed", "--all"] {
        assert_eq!(covered(&world, flags), "first", "{flags}");
    }
    assert_has(review(&world, &["--committed"]).stderr, "no upstream");
    let calls = world.call_count("review");
    assert_eq!(stopped(&review(&world, &["--fix"]), "no_files", 0)["passes"], 0);
    assert_eq!(world.call_count("review"), calls);

    world.git("checkout -qb topic");
    commit_file(&world, "second");
    assert_eq!(covered(&world, "--committed"), "second");
    world.git("checkout -q --detach");
    assert_eq!(covered(&world, "--all"), "second");
}

#[test]
fn a_merge_commit_shows_what_it_brought_in_and_a_shallow_clone_says_so() {
    let mut world = bare().with_agent();
    commit_file(&world, "root");
    world.git("checkout -qb side");
    ["a", "b"].iter().for_each(|name| commit_file(&world, name));
    world.git("checkout -q main");
    commit_file(&world, "own");
    world.git("merge -q --no-ff side -m Merge");
    assert_eq!(
        [covered(&world, "--last-commit"), covered(&world, "--last-n-commits 2")],
        ["a b", "a b own"]
    );

    world.sh("git clone -q --depth 1 file://$PWD ../shallow");
    world.cwd = world.path("shallow");
    assert_has(review(&world, &["--last-commit"]).expect(2).stderr, "git fetch --deepen 1");
}

#[test]
fn a_partly_staged_file_is_reviewed_as_it_is_staged() {
    let world = edited();
    world.git("add app.txt");
    world
        .write("app.txt", "unstaged\n")
        .on("review", &["mark saw $(head -1 app.txt | tr -d ' '); approve"]);
    assert_eq!(covered(&world, "--staged"), "app.txt");
    assert_lacks(world.prompt("review", 1), "unstaged");
    assert_eq!(world.mark("saw"), "line1");
}

#[test]
fn deletions_and_renames_are_reviewed_and_every_other_file_has_its_reason() {
    let mut world = edited();
    world
        .commit("App")
        .sh("git mv app.txt moved.txt; rm name.txt; head -c 500 /dev/zero >logo.png");
    for file in ["yarn.lock", "src/a.js", "src/a.test.js", "src/[id],x.js", "vendor/v.js"] {
        world.write(file, "x\n");
    }
    world.cwd = world.repo.join("src");
    let meta = review(&world, &["--exclude", "*.test.js,vendor/"]).expect(0).json()["meta"].take();
    assert_eq!(
        meta["reviewed_files"],
        json!(["moved.txt", "name.txt", "src/[id],x.js", "src/a.js"])
    );
    assert_eq!(
        strings(&meta["skipped"], "reason"),
        ["binary/generated", "excluded by pattern", "excluded by pattern", "binary/generated"]
    );
    assert_eq!(meta["total_changed"], 8);
    ["rename from app.txt", "-Ada"]
        .iter()
        .for_each(|part| assert_has(world.prompt("review", 1), part));
    assert_eq!(
        covered(&world, "--include src/[id],x.js --include name.txt"),
        "name.txt src/[id],x.js"
    );
    assert_eq!(
        covered(&world, "--include **/*.{js,txt} --exclude src/**"),
        "moved.txt name.txt vendor/v.js"
    );
    assert_eq!(covered(&world, "--include *.png"), "");
}

#[test]
fn more_files_than_the_limit_are_named_and_never_called_clean() {
    let mut world = edited();
    ["b", "c", "d", "e"].iter().for_each(|name| _ = world.write(name, "x\n"));
    let report = stopped(&review(&world, &["--max-files", "3"]), "incomplete", 1);
    let reason = "exceeded 3-file limit";
    assert_eq!(
        report["meta"]["skipped"],
        json!([{"file": "d", "reason": reason}, {"file": "e", "reason": reason}])
    );
    assert_eq!((&report["meta"]["capped"], &report["error"]), (&json!(true), &json!(null)));
    stopped(&review(&world, &["--max-files", "3", "--fix", "--headless"]), "incomplete", 0);

    let limit = |world: &World| review(world, &[]).json()["meta"]["max_files"].take();
    assert_eq!(limit(&world), 100);
    world.configure_user("# Mine.\n[review]\nmax_files = 9 # too\n");
    world.tribunal(&["set-review-max-files", "150"]).expect(0);
    assert_has(world.read("../state/config.toml"), "# Mine.\n[review]\nmax_files = 150 # too\n");
    assert_eq!(limit(&world), 150);
    assert_eq!(limit(world.set_env("CODEANT_REVIEW_MAX_FILES", "7")), 7);
    assert_eq!(limit(world.set_env("TRIBUNAL_REVIEW_MAX_FILES", "6")), 6);
    world.tribunal(&["set-review-max-files", "0"]).expect(2);
}

#[test]
fn every_line_of_a_20_000_line_diff_reaches_a_reviewer() {
    let world = edited();
    let lines = |file: usize, count: usize| {
        (0..count)
            .map(|line| format!("value_{file}_{line} = compute({line})\n"))
            .collect::<String>()
    };
    (0..20).for_each(|file| _ = world.write(format!("m{file:02}.txt"), lines(file, 500)));
    world.write("z.txt", lines(99, 10_000) + "the_bug()\n");
    world.on("review", &["if grep -q '+the_bug' $request; then report \"$(finding z.txt 10001 high bug Found)\"; else approve; fi"]);
    let report = stopped(&review(&world, &["--effort", "quick"]), "reviewed", 1);
    assert_eq!(report["issues"][0]["excerpt"][2], json!([10_001, "the_bug()"]));
    let diffs: Vec<String> = world
        .calls("review")
        .iter()
        .map(|call| call["input"]["diff"].as_str().unwrap().to_owned())
        .collect();
    assert!(diffs.len() > 4 && diffs.iter().all(|diff| diff.len() < 130_000));
    let seen: std::collections::HashSet<&str> = diffs
        .iter()
        .flat_map(|diff| diff.lines())
        .filter(|line| line.starts_with("+value_"))
        .collect();
    assert_eq!(seen.len(), 20_000);
}
