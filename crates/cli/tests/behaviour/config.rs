//! Configuration: its layers, its errors, and files as people save them.

use serde_json::json;
use tribunal_testkit::assert_has;

use crate::{bare, world};

#[test]
fn flags_lie_over_the_environment_over_the_project_over_the_user() {
    let mut world = world();
    world.configure_user("[limits]\nmax_turns = 1\njobs = 1\nbudget_usd = 1\nretries = 1");
    world.configure("[limits]\nmax_turns = 2\njobs = 2\nbudget_usd = 2.5");
    world.set_env("TRIBUNAL_MAX_TURNS", "3").set_env("TRIBUNAL_JOBS", "3");
    let limits =
        world.tribunal(&["config", "--json", "--max-turns", "4"]).expect(0).json()["limits"]
            .clone();
    assert_eq!(
        json!([
            limits["max_turns"],
            limits["jobs"],
            limits["budget_usd"],
            limits["retries"],
            limits["timeout"]
        ]),
        json!([4, 3, 2.5, 1, "30m"])
    );
    assert_has(world.run(&[]).stderr, "raises your budget from $1 to $2.5");
}

#[test]
fn a_repository_cannot_define_a_backend() {
    let world = world();
    let ran = world
        .configure("[backends.scripted]\nkind = 'command'\ncommand = ['false']")
        .run(&["--check", "sh test.sh"]);
    ran.ended("verified");
    assert_has(&ran.stderr, "[backends] in");
}

#[test]
fn a_role_can_have_its_own_backend() {
    let world = world();
    world.program("state/second.sh", r#"echo '{"reply": {"status": "reviewed", "findings": []}}'"#);
    world.configure_user("[backends.second]\nkind = 'command'\ncommand = ['./second.sh']\n[agents.reviewer]\nbackend = 'second'");
    world.run(&["--backend", "scripted"]).ended("verified");
    assert_eq!(world.call_count("review"), 0);
}

#[test]
fn a_mistake_is_named_with_its_place_and_its_fix() {
    let world = world();
    for (toml, error) in [
        (
            "\n[limits]\nmax_turn = 3",
            "config.toml:3: unknown key `max_turn`\nhint: did you mean `max_turns`?",
        ),
        ("[limits]\njobs = 'four'", "config.toml:2: invalid type"),
        ("[limits]\ntimeout = 'soon'", "config.toml:2: `soon` is not a time limit"),
        ("[limits]\nbudget_usd = nan", "config.toml:2: a budget is a number of dollars above 0"),
        ("[agents.reviwer]", "there is no role `reviwer`\nhint: did you mean `reviewer`?"),
        ("backend = 'cluade'", "there is no backend `cluade`\nhint: did you mean `claude`?"),
        ("[[gates]]\nname = 'test'", "missing field `command`"),
        (&"#".repeat((1 << 20) + 1), "over the limit of 1 MiB"),
    ] {
        assert_has(world.write(".tribunal/config.toml", toml).run(&[]).expect(2).stderr, error);
    }
}

#[test]
fn a_file_from_windows_reads_the_same() {
    let world = world();
    let text = "\u{feff}[limits]  \r\nmax_turns = 7";
    for bytes in
        [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        world.write(".tribunal/config.toml", bytes);
        assert_eq!(
            world.tribunal(&["config", "--json"]).expect(0).json()["limits"]["max_turns"],
            7
        );
    }
}

#[test]
fn without_tribunal_home_the_state_is_private_and_outside_the_repository() {
    use std::os::unix::fs::PermissionsExt;
    let mut world = bare();
    world.env.remove("TRIBUNAL_HOME");
    world.tribunal(&["status"]).expect(0);
    let state = world.path("home/.local/state/tribunal");
    assert!(state.join("journal.db").exists());
    assert_eq!(state.metadata().unwrap().permissions().mode() & 0o777, 0o700);
}
