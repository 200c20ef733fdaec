//! Runs with nobody watching.

use tribunal_testkit::{Signal, World, assert_has, eventually, signal};

use crate::world;

fn notified(world: &World) -> String {
    std::fs::read_to_string(world.path("notified")).unwrap_or_default()
}

#[test]
fn a_detached_run_outlives_its_session_and_can_be_watched() {
    let world = world();
    world.on("implement", &["echo Thinking; mark working; await go; solve"]);
    let started = world
        .install("setsid")
        .try_sh("setsid -w sh -c '$TRIBUNAL run fix --effort quick --detach --json; kill -HUP 0'");
    assert_eq!(started.json()["outcome"], "running");
    world.mark("working");

    let leaving = world.start(&["status", "--watch"]);
    leaving.until_it_says("> implement");
    leaving.signal(Signal::INT);
    assert_has(leaving.wait().expect(130).stdout, "running");
    let watching = world.start(&["status", "--watch", "--json"]);
    watching.until_it_says("> implement");
    world.release("go");
    let ran = watching.wait();
    ran.ended("verified");
    assert_eq!(
        (ran.stderr.matches("✓ implement").count(), ran.stderr.contains("Resuming")),
        (1, false),
        "{}",
        ran.stderr
    );
    assert_has(world.json("run '' --detach").expect(2).stderr, "the request is empty");
}

#[test]
fn asking_and_ending_notify_and_an_answer_sets_a_detached_run_going() {
    let world = world();
    let config = world.read("../state/config.toml");
    world.write(
        "../state/config.toml",
        format!("notify = 'echo \"own $TRIBUNAL_TITLE\" >>../notified'\n{config}"),
    );
    world.program("bin/notify-send", r#"echo "desktop $3 / $4" >>../notified"#);
    world.json("run '$(touch hacked) <b>' --effort standard --detach").expect(0);
    eventually("it asks", || notified(&world).matches("has a question").count() == 2);
    world.json("status --watch").ended("waiting");
    assert_eq!(world.json("answer q1 approve").expect(0).json()["needs_resume"], false);
    world.json("status --watch").ended("verified");
    eventually("it has ended", || notified(&world).matches(": verified").count() == 2);
    assert_has(notified(&world), "/ $(touch hacked) b\nBuild this plan");
    assert_eq!(notified(&world).matches("Tribunal").count(), 4);

    world.json("run fix --effort standard --yes --max-turns 5").ended("paused");
    assert_eq!(
        (
            notified(&world).matches(": paused").count(),
            notified(&world).matches("Tribunal").count()
        ),
        (2, 6)
    );
}

#[test]
fn time_in_which_the_machine_stands_still_counts_against_no_limit() {
    let world = world();
    world.on("implement", &["mark supervisor $PPID; await go; solve"]);
    let run = world.start_run(&["--timeout", "5s", "--idle-timeout", "5s"]);
    let supervisor = world.mark("supervisor");
    signal(&supervisor, Signal::STOP);
    std::thread::sleep(std::time::Duration::from_secs(6));
    signal(&supervisor, Signal::CONT);
    world.release("go");
    run.wait().ended("verified");
}
