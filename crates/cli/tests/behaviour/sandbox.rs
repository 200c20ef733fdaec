//! Where agents and gates may write.

use tribunal_testkit::{World, assert_has};

use crate::world;

/// An agent and a gate that both write to the user's checkout by its absolute path.
fn trespassing_world() -> World {
    let world = world();
    world.gate(&format!("echo x >{:?}/by-gate; sh test.sh", world.repo));
    world.on("implement", &[&format!("echo x >{:?}/by-agent; solve", world.repo)]);
    world
}

#[test]
fn the_sandbox_denies_writes_to_the_users_checkout() {
    let world = trespassing_world();
    let before = world.checkout_state();
    world.configure_user("mode = 'required'").run(&[]).ended("verified");
    assert_eq!(world.checkout_state(), before);
}

#[test]
fn without_a_sandbox_such_writes_are_reported() {
    let ran = trespassing_world().configure_user("mode = 'off'").run(&[]);
    assert_has(&ran.ended("verified")["notes"], "look at: by-agent, by-gate");
    assert_has(&ran.stderr, "Sandbox  none");
}

#[test]
fn only_the_checkout_a_private_temp_folder_caches_and_named_folders_keep_what_is_written() {
    let world = world();
    let places = "~/.cache $here ~ $here/../tmp $TRIBUNAL_HOME .. ../../../gates/1/tree";
    let script =
        format!("for place in {places}; do touch $place/probe; done; touch $TMPDIR/x && solve");
    world.on("implement", &[&script]).install("find").run(&[]).ended("verified");
    assert_eq!(
        world.sh("cd ..; find . -type f -name probe | sort"),
        "./agent/probe\n./home/.cache/probe"
    );
    assert_eq!(world.sh("ls $TMPDIR"), "", "the private folder is removed");
}

#[test]
fn a_gate_writes_to_tmp_and_its_home_folder_and_reaches_no_file_of_the_users() {
    let world = world();
    let users = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    world.write("../home/.pgpass", "named").configure_user("readable = ['~/.pgpass']");
    let check = format!(
        "test ! -e ~/mine && touch ~/mine && git config --global a.b c && grep named ~/.pgpass \
         && echo x >{0:?} && grep x {0:?} && sh test.sh",
        users.path()
    );
    world.run(&["--check", &check]).ended("verified");
    assert_eq!(std::fs::read_to_string(users.path()).unwrap(), "");
    assert_eq!(world.sh("git config a.b; ls ~"), "");
}

#[test]
fn a_repository_cannot_turn_the_sandbox_off() {
    let world = trespassing_world();
    let ran = world.configure("[sandbox]\nmode = 'off'").run(&["--check", "sh test.sh"]);
    assert_has(&ran.stderr, "[sandbox] in");
    assert!(!world.repo.join("by-agent").exists());
}
