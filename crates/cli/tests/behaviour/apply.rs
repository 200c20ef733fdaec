//! `apply` merges cleanly or changes nothing.

use tribunal_testkit::{World, assert_has, assert_lacks};

/// After a verified run that changes `answer.txt`, adds `new.txt` and deletes `old.txt`.
fn world() -> World {
    let world = crate::world();
    world.write("other.txt", "other\n").write("old.txt", "old\n").commit("Add files");
    world.on("implement", &["echo new >new.txt; rm old.txt; solve"]).run(&[]).ended("verified");
    world
}

#[track_caller]
fn assert_refused(world: &World, reason: &str) {
    let before = world.checkout_state();
    assert_has(world.tribunal(&["apply"]).expect(1).stderr, reason);
    assert_eq!(world.checkout_state(), before);
}

#[test]
fn an_unmoved_checkout_gets_the_verified_commit_once() {
    let world = world();
    assert_lacks(world.tribunal(&["apply"]).expect(0).stdout, "no longer");
    assert_eq!(world.tribunal(&["show", "--json"]).json()["head"], world.git("rev-parse HEAD"));
    assert_eq!(
        (world.read("answer.txt"), world.git("status --short")),
        ("42\n".into(), String::new())
    );
    assert_has(world.tribunal(&["apply"]).expect(0).stdout, "already has");
}

#[test]
fn a_moved_and_dirty_checkout_gets_a_merge_and_a_warning() {
    let world = world();
    world
        .write("later.txt", "later\n")
        .commit("Later")
        .sh("echo staged >other.txt; git add other.txt; echo draft >later.txt");
    assert_has(world.tribunal(&["apply"]).expect(0).stdout, "no longer the verified tree");
    assert_eq!(world.git("show --name-status --format="), "M\tanswer.txt\nA\tnew.txt\nD\told.txt");
    assert_eq!(world.git("status --short"), " M later.txt\nM  other.txt");
    assert_has(world.tribunal(&["apply"]).expect(0).stdout, "already has");
}

#[test]
fn a_conflict_changes_nothing() {
    let world = world();
    world.write("answer.txt", "43\n").commit("Guess");
    assert_refused(&world, "conflicts with yours in answer.txt");
}

#[test]
fn edits_in_the_way_are_kept_even_if_git_ignores_them() {
    for (edit, file) in [
        ("echo draft >answer.txt", "answer.txt"),
        ("echo draft >old.txt; git add old.txt", "old.txt"),
        ("echo mine >new.txt; echo new.txt >.git/info/exclude", "new.txt"),
    ] {
        let world = world();
        world.sh(&format!("mkdir -p .git/info; {edit}"));
        assert_refused(&world, &format!("would overwrite your edits to {file}"));
    }
}

#[test]
fn a_merge_under_way_is_left_alone() {
    let world = world();
    world.sh("git switch -qc side; touch side; git add side; git commit -qm Side; git switch -q main; git merge --no-ff --no-commit side");
    assert_refused(&world, "under way");
}

#[test]
fn a_failed_run_needs_force() {
    let world = crate::world();
    world.on("implement", &["echo 40 >answer.txt; finish"]).run(&[]).ended("failed");
    assert_refused(&world, "--force");
    assert_has(world.tribunal(&["apply", "--force"]).expect(0).stdout, "not verified");
}

#[test]
fn hooks_that_rewrite_are_honoured_and_reported() {
    let world = world();
    world
        .program("repo/.git/my-hooks/pre-commit", "echo tidied >new.txt; git add new.txt")
        .git("config core.hooksPath .git/my-hooks");
    assert_has(world.tribunal(&["apply"]).expect(0).stdout, "no longer the verified tree");
    assert_eq!(
        (world.git("show HEAD:new.txt"), world.git("status --short")),
        ("tidied".into(), String::new())
    );
}

#[test]
fn signing_is_honoured() {
    let world = world();
    let signer = "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\\nscripted\\n-----END PGP SIGNATURE-----\\n'";
    world.program("bin/gpg", signer).git("config commit.gpgSign true");
    assert_eq!(world.tribunal(&["apply", "--json"]).expect(0).json()["same_tree"], true);
    assert_has(world.git("cat-file commit HEAD"), "gpgsig");
}

#[test]
fn a_hook_that_fails_or_a_signer_that_hangs_changes_nothing() {
    for (program, body, said) in [
        (
            "repo/.git/hooks/pre-commit",
            "echo x >>answer.txt; echo lint says no; exit 1",
            "lint says no",
        ),
        ("bin/gpg", "sleep 600", "ran past its limit of 2s"),
    ] {
        let world = world();
        world
            .program(program, body)
            .sh("git config commit.gpgSign true; echo staged >other.txt; git add other.txt");
        let head = world.git("rev-parse HEAD");
        assert_has(world.tribunal(&["apply", "--timeout", "2s"]).expect(1).stderr, said);
        assert_eq!(
            (world.git("rev-parse HEAD"), world.git("status --short")),
            (head, "M  other.txt".into())
        );
        assert_eq!(world.sh("ls .git | grep -c lock; true"), "0");
    }
}

#[test]
fn a_hook_that_fixes_files_and_fails_gets_its_fix_committed() {
    for other in ["true", "echo staged >other.txt; git add other.txt"] {
        let world = world();
        let fixer = "grep -q tidy new.txt && exit; echo tidy >new.txt; exit 1";
        let before = world
            .program("repo/.git/hooks/pre-commit", fixer)
            .sh(&format!("{other}; git status -s"));
        assert_has(world.tribunal(&["apply"]).expect(0).stdout, "no longer the verified tree");
        assert_eq!(
            (world.git("show HEAD:new.txt"), world.git("status -s")),
            ("tidy".into(), before)
        );
    }
}

#[test]
fn a_branch_that_has_moved_on_is_refused_with_both_ways_to_go_on() {
    let world = world();
    let first = world.json("show").json();
    world.on("implement", &["echo 1 >untested.c; finish"]);
    world.json("run --continue 'add more'").ended("unverified");
    let (before, apply) =
        (world.checkout_state(), format!("apply {}", first["run"].as_str().unwrap()));
    let refusal = world.json(&apply).expect(1).stdout;
    for part in ["came after it, and is unverified", &format!("{apply} --exact"), "--latest"] {
        assert_has(&refusal, part);
    }
    assert_eq!(world.checkout_state(), before);
    assert_eq!(world.json(&format!("{apply} --exact")).expect(0).json()["commit"], first["head"]);
    let latest = world.json(&format!("{apply} --latest")).expect(0).json();
    assert_eq!((&latest["outcome"], &*world.read("untested.c")), (&"unverified".into(), "1\n"));
}
