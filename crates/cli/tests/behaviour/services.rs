//! Gates that need a port, a database or the machine to themselves.

use tribunal_testkit::{World, assert_has};

use crate::world;

/// `$SHARED` stands for a resource outside the checkouts.
fn with_gate(settings: &str) -> World {
    let mut world = world();
    world
        .set_env("SHARED", world.path("agent/marks"))
        .configure(&format!("[[gates]]\nname = 'test'\n{settings}"));
    world
}

#[test]
fn a_service_lives_from_setup_to_teardown_even_if_the_gate_times_out() {
    let settings = "setup = 'sleep 600 & export SERVICE=$!'\nteardown = 'echo down >>$SHARED/log'\ntimeout = '5s'
        command = 'kill -0 $SERVICE && if grep -q 41 answer.txt; then sleep 600; fi && sh test.sh'";
    let world = with_gate(settings);
    assert_eq!(world.run(&[]).json()["gates"][0]["status"], "passed");
    // Twice on the base, which timed out, and once on the change.
    assert_has(world.mark("log"), "down\ndown\ndown");
}

#[test]
fn gates_that_run_together_have_different_slots() {
    let meet = "touch $SHARED/$DATABASE; until [ $(ls $SHARED | grep -c db_) -ge 2 ]; do sleep 0.02; done; sh test.sh";
    let world = with_gate(&format!(
        "env = {{ DATABASE = 'db_${{TRIBUNAL_SLOT}}' }}\ntimeout = '1m'\ncommand = '{meet}'"
    ));
    for run in [(); 2].map(|()| world.start_run(&[])) {
        assert_eq!(run.wait().ended("verified")["baseline"][0]["status"], "failed");
    }
}

#[test]
fn exclusive_gates_take_turns_across_runs() {
    let world = with_gate(
        "exclusive = true\ncommand = 'mkdir $SHARED/port || touch $SHARED/clash; sleep 0.2; rm -r $SHARED/port; sh test.sh'",
    );
    for run in [(); 3].map(|()| world.start_run(&[])) {
        run.wait().ended("verified");
    }
    assert!(!world.has_mark("clash"));
}

#[test]
fn an_unreachable_service_pauses_the_run_and_spends_no_fix_turn() {
    for settings in [
        "setup = 'test -e $SHARED/up'\ncommand = 'sh test.sh'",
        "command = 'test -e $SHARED/up || { echo connect: Connection refused; exit 1; }; sh test.sh'",
    ] {
        let world = with_gate(settings);
        assert_has(
            &world.run(&[]).ended("paused")["reason"],
            "service that the gates need is unreachable",
        );
        world.release("up");
        assert_eq!(world.tribunal(&["resume", "--json"]).ended("verified")["usage"]["turns"], 2);
    }
}

#[test]
fn a_service_that_comes_up_during_the_run_is_no_proof() {
    let world = with_gate(
        "command = 'test -e $SHARED/up || { touch $SHARED/tried; echo ECONNREFUSED; exit 1; }'",
    );
    world.on("implement", &["await tried; mark up; solve"]).run(&[]).ended("unverified");
}

#[test]
fn a_baseline_that_was_killed_is_no_proof() {
    let world =
        with_gate("command = 'test -e $SHARED/tried || { touch $SHARED/tried; kill -9 $$; }'");
    world.on("implement", &["await tried; solve"]).run(&[]).ended("unverified");
}

#[test]
fn a_setup_that_the_change_broke_goes_back_to_the_agent() {
    let world = with_gate("setup = '! grep 40 answer.txt'\ncommand = 'sh test.sh'");
    world.on("implement", &["echo 40 >answer.txt; finish", "solve"]).run(&[]).ended("verified");
}
