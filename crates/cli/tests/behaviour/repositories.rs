//! Repositories as people have them. Whatever they hold, the user's checkout is theirs.

use std::collections::BTreeSet;

use tribunal_testkit::{World, assert_has, assert_lacks};

use crate::{bare, world};

fn dirty_world() -> World {
    let world = world();
    world.write("a.txt", "a\n").write("b.txt", "b\n").commit("Add files");
    world.sh("echo stashed >a.txt; git stash -q; echo staged >a.txt; git add a.txt; echo unstaged >b.txt; echo untracked >c.txt");
    world.on("implement", &["mark saw \"$(cat a.txt b.txt c.txt)\"; solve"]);
    world
}

#[test]
fn uncommitted_edits_are_untouched_and_said_to_be_left_out() {
    let world = dirty_world();
    let before = world.checkout_state();
    let ran = world.run(&[]);
    ran.ended("verified");
    assert_has(
        &ran.stderr,
        "left out: 3 uncommitted changes (a.txt, b.txt, c.txt); --include-dirty",
    );
    assert_eq!(world.mark("saw"), "a\nb");
    assert_eq!(world.checkout_state(), before);
}

#[test]
fn include_dirty_takes_uncommitted_edits_in_and_apply_leaves_them_uncommitted() {
    let world = dirty_world();
    let before = world.checkout_state();
    let run = world.run(&["--include-dirty"]).ended("verified");
    assert_eq!(world.mark("saw"), "staged\nunstaged\nuntracked");
    assert_eq!(world.delivered(&run), ["answer.txt"]);
    assert_eq!(world.checkout_state(), before);

    assert_eq!(world.tribunal(&["apply", "--json"]).expect(0).json()["same_tree"], true);
    assert_eq!(world.git("status --short"), "M  a.txt\n M answer.txt\n M b.txt\n?? c.txt");
}

#[test]
fn odd_paths_work_from_the_repositorys_own_to_apply() {
    use std::os::unix::ffi::OsStrExt;
    // Only some file systems take bytes that are not UTF-8.
    let (raw, escaped): (&[u8], _) =
        if cfg!(target_os = "linux") { (b"\xff", "\\377") } else { (b"y", "y") };
    let mut world = world();
    let moved = world
        .path("tmp")
        .join(std::ffi::OsStr::from_bytes(&["my \"repo\" 日本 ".as_bytes(), raw].concat()));
    std::fs::rename(&world.repo, &moved).unwrap();
    (world.cwd, world.repo) = (moved.clone(), moved);
    world.write("old \"name\" 旧.txt", "one\ntwo\n").commit("Add");
    let edits = format!(
        "mv old* '新 it'\\''s.txt'; for f in ./-rf ':(top)*' 'new\nline' \"$(printf 'raw{escaped}')\"; do echo x >\"$f\"; done; solve"
    );
    let run = world.on("implement", &[&edits]).run(&[]).ended("verified");
    assert_eq!(run["review"]["reviewed"].as_array().unwrap().len(), 6);
    assert_has(&run["files"], "新 it's.txt");
    world.sh("$TRIBUNAL diff | git apply --check");
    world.commit("Move on").tribunal(&["apply"]).expect(0);
    assert_eq!(world.git(&format!("diff HEAD {}; git status --short", run["branch"])), "");
}

#[test]
fn outside_a_repository_or_before_a_commit_the_fix_is_named() {
    let mut world = bare().with_agent();
    assert_has(world.run(&[]).expect(2).stderr, "no commit yet\nhint: make one with `git add");
    world.cwd = world.path("tmp");
    assert_has(
        world.run(&[]).expect(2).stderr,
        "not in a git repository\nhint: go to your project",
    );
    assert_eq!(world.tribunal(&["status", "--json"]).json(), serde_json::json!([]));
}

#[test]
fn a_user_without_an_identity_still_gets_a_branch() {
    let world = world();
    std::fs::write(world.path("home/.gitconfig"), "[user]\nuseConfigOnly = true\n").unwrap();
    let run = world.run(&[]).ended("verified");
    assert_eq!(world.git(&format!("log -1 --format=%an {}", run["head"])), "Tribunal");
}

#[test]
fn a_run_starts_in_a_subfolder_of_a_linked_worktree_on_a_detached_head() {
    let mut world = world();
    world.sh("git worktree add -q --detach ../linked; cd ../linked; mkdir sub; touch sub/file; git add .; git commit -qm Sub");
    world.cwd = world.path("linked/sub");
    let run = world.run(&[]).ended("verified");
    assert_eq!(run["base"], world.git("rev-parse HEAD"));
    assert_has(world.prompt("implement", 1), "the folder `sub`");
    world.tribunal(&["apply"]).expect(0);
    assert_eq!(
        (world.read("../linked/answer.txt"), world.read("answer.txt")),
        ("42\n".into(), "41\n".into())
    );
    world.cwd = world.repo.clone();
    world.git("worktree remove ../linked");
    assert_has(world.tribunal(&["diff"]).expect(0).stdout, "+42");
}

#[test]
fn shallow_sparse_and_sha256_repositories_work() {
    let mut clone = world();
    clone.write("deep/file", "x").commit("Two").sh("git clone -q --depth 1 --sparse file://$PWD ../clone; cd ../clone; git sparse-checkout add .tribunal");
    clone.cwd = clone.path("clone");
    let run = clone
        .on("implement", &["git log >/dev/null && test -e deep/file && solve"])
        .run(&[])
        .ended("verified");
    assert_eq!(clone.delivered(&run), ["answer.txt"]);

    let sha256 = bare();
    sha256.sh("rm -rf .git; git init -q --object-format=sha256");
    sha256
        .with_project()
        .with_agent()
        .on("implement", &["git status >/dev/null && solve"])
        .run(&[])
        .ended("verified");
}

#[test]
fn display_settings_and_inherited_git_variables_change_nothing() {
    let mut world = world();
    let settings = "color.ui=always diff.noprefix=true diff.external=false diff.context=0 log.showSignature=true \
        status.showUntrackedFiles=no status.short=true core.abbrev=4 core.splitIndex=true format.pretty=oneline";
    settings.split(' ').for_each(|setting| {
        _ = world.git(&format!("config --global {}", setting.replace('=', " ")))
    });
    world.write("new.txt", "").sh("git init -q ../other");
    let (other, before) = (world.path("other/.git"), world.checkout_state());
    world
        .set_env("GIT_DIR", &other)
        .set_env("GIT_INDEX_FILE", other.join("index"))
        .set_env("GIT_DIFF_OPTS", "-u0");
    let ran = world.on("implement", &["git add -A; solve"]).run(&[]);
    ran.ended("verified");
    assert_has(&ran.stderr, "new.txt");
    assert_has(world.prompt("review", 1), "--- a/answer.txt\n+++ b/answer.txt");
    assert!(!other.join("index").exists());
    assert_eq!(world.checkout_state(), before);
}

#[test]
fn a_run_uses_neither_hooks_nor_signing() {
    let world = world();
    let ran = world.path("tmp/ran");
    for hook in [
        "pre-commit",
        "commit-msg",
        "post-checkout",
        "post-index-change",
        "reference-transaction",
        "signer",
    ] {
        world
            .program(&format!("repo/.git/hooks/{hook}"), &format!("echo {hook} >>{ran:?}; exit 1"));
    }
    world.sh("git config --global commit.gpgSign true; git config --global gpg.program $PWD/.git/hooks/signer");
    world
        .on("implement", &["echo 42 >answer.txt; git commit -qam mine && finish"])
        .run(&[])
        .ended("verified");
    assert!(!ran.exists());
}

#[test]
fn eight_runs_at_once_do_not_collide() {
    let world = world();
    // All eight are inside their turns together, or none would get past the `await`.
    world.on("implement", &["echo $number >own$number.txt; mark $number; await 8; solve"]);
    let runs = [(); 8].map(|()| world.start_run(&[])).map(|run| run.wait().ended("verified"));
    let changes: BTreeSet<Vec<String>> = runs.iter().map(|run| world.delivered(run)).collect();
    assert_eq!(
        changes,
        (1..=8).map(|number| vec!["answer.txt".to_owned(), format!("own{number}.txt")]).collect()
    );
    assert_eq!(world.git("notes --ref=tribunal list").lines().count(), 8);
    assert_lacks(world.git("fsck --no-dangling 2>&1"), "error");
}

#[test]
fn a_branch_named_tribunal_is_not_in_the_way() {
    let world = world();
    world.git("branch tribunal");
    assert_has(&world.run(&[]).ended("verified")["branch"], "tribunal-fix-answer-");
}
