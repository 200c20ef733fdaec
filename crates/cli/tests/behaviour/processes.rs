//! No child outlives its step, whatever it does and whatever happens to Tribunal.

use tribunal_testkit::{Signal, assert_has, eventually, is_alive, signal};

use crate::world;

#[test]
fn an_agent_that_hangs_after_its_reply_is_ended_and_the_reply_counts() {
    let world = world();
    world
        .on("implement", &["mark agent; printf %s \"$(solve)\"; sleep 600"])
        .run(&[])
        .ended("verified");
    assert!(!is_alive(&world.mark("agent")));
}

#[test]
fn a_silent_agent_is_ended_at_the_idle_limit_and_its_edits_are_kept() {
    let world = world();
    world.on("implement", &["echo 42 >answer.txt; sleep 600 & mark child $!; wait"]);
    let run = world.run(&["--idle-timeout", "2s"]).ended("unverified");
    assert_has(&run["reason"], "was silent for 2s");
    assert_eq!(world.delivered(&run), ["answer.txt"]);
    assert!(!is_alive(&world.mark("child")));
}

#[test]
fn a_talkative_agent_is_ended_at_the_time_limit() {
    let world = world();
    world.on("implement", &["while true; do echo thinking >&2; sleep 0.05; done"]);
    assert_has(
        &world.run(&["--timeout", "3s", "--idle-timeout", "2s"]).ended("failed")["reason"],
        "limit of 3s",
    );
}

#[test]
fn grandchildren_get_sigterm_and_then_sigkill_wherever_they_went() {
    let world = world();
    // Job control gives each background job a process group of its own. All hold stdout open.
    world.install("bash").program(
        "agent/polite",
        "trap 'touch $0.termed; exit' TERM; touch $0.up; while :; do sleep 0.05; done",
    );
    world.program("agent/stubborn", "trap '' TERM; touch $0.up; while :; do sleep 0.05; done");
    let script = "for name in polite stubborn; do
            bash -c \"set -m; $here/$name & echo \\$! >$here/marks/$name\"
            until [ -e $here/$name.up ]; do sleep 0.02; done
        done; solve";
    world.on("implement", &[script]).run(&[]).ended("verified");
    assert!(world.path("agent/polite.termed").exists());
    assert!(!is_alive(&world.mark("polite")) && !is_alive(&world.mark("stubborn")));
}

#[cfg(target_os = "linux")]
#[test]
fn a_daemon_with_its_own_session_and_no_environment_does_not_survive() {
    let world = world();
    world.install("setsid").on(
        "implement",
        &["(env -i $(command -v setsid) $(command -v sleep) 600 & mark daemon $!); solve"],
    );
    world.run(&[]).ended("verified");
    assert!(!is_alive(&world.mark("daemon")));
}

#[test]
fn a_large_prompt_and_a_gigabyte_of_output_fit_in_little_memory_and_disk() {
    let world = world();
    std::fs::write(world.path("request.md"), "Fix the answer. ".repeat(32_000)).unwrap();
    let flood = "echo FIRST >&2; line=$(printf %01000d 0); yes $line | head -c 500000000 >&2; yes $line | head -n 500000; echo LAST >&2; solve";
    world.on("implement", &[flood]);
    world.try_sh("ulimit -d 200000; $TRIBUNAL run --json --file ../request.md").ended("verified");
    assert!(world.prompt("implement", 1).len() > 500_000);

    let step = world
        .tribunal(&["show", "--json", "--step", "task/main/attempt/1/implement"])
        .expect(0)
        .json();
    let stderr =
        std::fs::read_to_string(step["turns"][0]["logs"][1]["path"].as_str().unwrap()).unwrap();
    assert!(stderr.starts_with("FIRST") && stderr.ends_with("LAST\n") && stderr.len() < 20 << 20);
}

#[test]
fn a_killed_tribunal_takes_its_agent_along_and_resume_goes_on_from_the_edits() {
    let world = world();
    world.on("implement", &["echo half >part.txt; sleep 600 & mark child $!; wait", "solve"]);
    let run = world.start_run(&[]);
    let child = world.mark("child");
    run.kill();
    eventually("the agent's child is gone", || !is_alive(&child));
    let status = world.tribunal(&["status", "--json"]).json();
    assert_eq!(status[0]["outcome"], "paused");

    let run = world.tribunal(&["resume", "--json"]).ended("verified");
    assert_eq!(world.delivered(&run), ["answer.txt", "part.txt"]);
    assert_has(world.prompt("implement", 2), "cut short");
    assert_eq!(world.git(&format!("show refs/tribunal/{}/turn/1:part.txt", run["run"])), "half");
}

#[test]
fn resume_clears_a_lock_that_a_killed_git_left_on_the_runs_own_ref() {
    let world = world();
    let run = world.on("implement", &["mark started; sleep 600", "solve"]).start_run(&[]);
    world.mark("started");
    run.kill();
    let id = world.json("status").json()[0]["run"].take();
    let locks = [format!("tribunal/{}/base", id.as_str().unwrap()), "heads/main".to_owned()]
        .map(|name| world.repo.join(format!(".git/refs/{name}.lock")));
    locks.iter().for_each(|lock| std::fs::write(lock, "").unwrap());
    world.json("resume").ended("verified");
    assert_eq!(locks.map(|lock| lock.exists()), [false, true]);
}

#[test]
fn resume_ends_an_agent_whose_supervisor_was_killed_too() {
    let world = world();
    let orphan = "(trap '' TERM; env -i $(command -v sleep) 600 & mark orphan $!)";
    world.on(
        "implement",
        &[&format!("{orphan}; mark supervisor $PPID; sleep 600 & mark child $!; wait"), "solve"],
    );
    let run = world.start_run(&[]);
    let (child, supervisor) = (world.mark("child"), world.mark("supervisor"));
    signal(&supervisor, Signal::STOP);
    run.kill();
    signal(&supervisor, Signal::KILL);
    assert!(is_alive(&child));
    world.tribunal(&["resume", "--json"]).ended("verified");
    assert!(!is_alive(&child) && !is_alive(&world.mark("orphan")));
}

#[test]
fn a_reply_that_tribunal_did_not_live_to_read_is_adopted() {
    let world = world();
    let run =
        world.on("implement", &["mark started; await go; solve; mark replied"]).start_run(&[]);
    world.mark("started");
    run.signal(Signal::STOP);
    world.release("go");
    world.mark("replied");
    run.kill();
    assert_eq!(world.tribunal(&["resume", "--json"]).ended("verified")["usage"]["cost_usd"], 0.02);
    assert_eq!(world.call_count("implement"), 1);
}

#[test]
fn a_reply_that_its_supervisor_stored_but_did_not_live_to_pass_on_is_adopted() {
    let world = world();
    let run = world
        .on("implement", &["echo 42 >answer.txt; mark supervisor $PPID; sleep 600"])
        .start_run(&[]);
    let supervisor = world.mark("supervisor");
    world.install("find").sh(r#"echo '{"reply":{"status":"done","summary":""}}' >>"$(find ../state -path '*/turn-1/stdout')""#);
    signal(&supervisor, Signal::KILL);
    run.wait().ended("verified");
    assert_eq!(world.call_count("implement"), 1);
}

#[test]
fn a_reply_in_the_pipe_of_a_killed_supervisor_is_adopted() {
    let world = world();
    let reply = "mark supervisor $PPID; await go; solve; mark replied";
    let run = world.on("implement", &[reply]).start_run(&[]);
    let supervisor = world.mark("supervisor");
    signal(&supervisor, Signal::STOP);
    world.release("go");
    world.mark("replied");
    signal(&supervisor, Signal::KILL);
    run.wait().ended("verified");
    assert_eq!(world.call_count("implement"), 1);
}

#[test]
fn another_run_saves_a_dead_runs_edits_before_it_reuses_the_checkout() {
    let world = world();
    world.on("implement", &["echo half >part.txt; mark edited; sleep 600", "solve"]);
    let first = world.start_run(&[]);
    world.mark("edited");
    first.kill();
    assert_eq!(world.delivered(&world.run(&[]).ended("verified")), ["answer.txt"]);
    let first = world.tribunal(&["status", "--json"]).json()[1]["run"].clone();
    let resumed = world.tribunal(&["resume", first.as_str().unwrap(), "--json"]).ended("verified");
    assert_eq!(world.delivered(&resumed), ["answer.txt", "part.txt"]);
}

#[test]
fn ctrl_c_pauses_with_the_edits_saved() {
    let world = world();
    let run = world
        .on("implement", &["echo half >part.txt; mark agent; sleep 600", "solve"])
        .start_run(&[]);
    let agent = world.mark("agent");
    run.signal(Signal::INT);
    assert_eq!(run.wait().expect(130).json()["outcome"], "paused");
    assert!(!is_alive(&agent));
    assert_has(world.tribunal(&["diff"]).stdout, "+half");
    world.tribunal(&["resume", "--json"]).ended("verified");
}

#[test]
fn of_two_processes_one_owns_the_run_and_the_other_says_so() {
    let world = world();
    world.on("review", &["await go; approve"]).run(&["--max-turns", "1"]).ended("paused");
    let resumes = [(); 2].map(|()| world.start(&["resume", "--max-turns", "9"]));
    eventually("one has given up", || resumes.iter().any(|resume| !is_alive(&resume.pid())));
    assert_eq!(world.tribunal(&["status", "--json"]).json()[0]["outcome"], "running");
    world.release("go");
    let mut ends = resumes.map(|resume| resume.wait());
    ends.sort_by_key(|end| end.code);
    assert_eq!((ends[0].code, ends[1].code), (Some(0), Some(2)));
    assert_has(&ends[1].stderr, "already running in another process");
    assert_eq!(world.call_count("review"), 1);
}

#[test]
fn cancel_ends_a_run_and_keeps_its_work_whether_or_not_its_owner_lives() {
    for owner_lives in [true, false] {
        let world = world();
        let run =
            world.on("implement", &["echo half >part.txt; mark agent; sleep 600"]).start_run(&[]);
        let agent = world.mark("agent");
        if !owner_lives {
            run.signal(Signal::KILL);
        }
        let cancelled = world.tribunal(&["cancel", "--json"]).expect(0).json();
        assert_eq!(run.wait().code, owner_lives.then_some(1));
        assert_eq!(world.delivered(&cancelled), ["part.txt"]);
        assert!(!is_alive(&agent));
        world.tribunal(&["resume", "--json"]).ended("cancelled");
        assert_eq!(world.call_count("implement"), 1);
    }
}
