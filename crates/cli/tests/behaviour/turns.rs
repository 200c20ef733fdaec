//! The choke point: schemas, budgets, backoff, logins, and what an agent's text may do.

use serde_json::json;
use tribunal_testkit::{assert_has, assert_lacks};

use crate::world;

#[test]
fn an_unusable_reply_is_asked_for_once_more_and_then_is_a_gap() {
    for (script, fault) in [
        ("true", "printed no reply"),
        ("echo Looks good to me!", "Looks good to me!"),
        ("cat $request", "printed no reply"),
        ("reply '\"fine\"'", "not a JSON object"),
        (r#"reply '{"status":"reviewed"}'"#, "missing field `findings`"),
        ("find_fault huge Title", "findings[0].severity"),
    ] {
        let world = world();
        let run = world.on("review", &[script]).run(&[]).ended("unverified");
        assert_eq!(world.call_count("review"), 2, "{script}");
        assert_has(world.prompt("review", 2).split("could not be used").nth(1).unwrap(), fault);
        assert_has(&run["gaps"][0]["reason"], fault);
    }
}

#[test]
fn a_second_asking_keeps_the_edits_of_the_first() {
    let world = world();
    let run = world
        .on("implement", &["echo 42 >answer.txt; echo Done!", "finish"])
        .run(&[])
        .ended("verified");
    assert_eq!(run["usage"]["turns"], 3);
}

#[test]
fn work_without_a_reply_is_kept_and_not_verified() {
    let world = world();
    let run = world
        .on("implement", &["echo 42 >answer.txt; echo out of memory >&2; exit 3"])
        .run(&[])
        .ended("unverified");
    assert_has(&run["reason"], "exited with 3: out of memory");
    assert_eq!(
        (world.call_count("implement"), world.delivered(&run)),
        (2, vec!["answer.txt".to_owned()])
    );
}

#[test]
fn a_spent_turn_budget_pauses_and_resume_takes_a_higher_one() {
    let world = world();
    let run = world.run(&["--max-turns", "1"]).ended("paused");
    assert_has(&run["way_out"], "--max-turns 11");
    assert_has(world.tribunal(&["diff"]).expect(0).stdout, "+42");
    world.tribunal(&["resume", "--json"]).ended("paused");
    assert_eq!(world.call_count("review"), 0);
    world.tribunal(&["resume", "--json", "--max-turns", "2"]).ended("verified");
    assert_eq!((world.call_count("implement"), world.call_count("review")), (1, 1));
}

#[test]
fn a_spent_dollar_budget_pauses_before_the_next_turn() {
    let world = world();
    let run =
        world.on("implement", &["cost=1.5; solve"]).run(&["--budget-usd", "1"]).ended("paused");
    assert_eq!(run["reason"], "the budget of $1.00 is spent ($1.50 so far)");
    assert_eq!(world.call_count("review"), 0);
    assert_eq!(
        world.tribunal(&["resume", "--json", "--budget-usd", "2"]).ended("verified")["usage"]["cost_usd"],
        1.51
    );
}

#[test]
fn an_unknown_cost_is_null_and_the_run_says_what_bounds_it() {
    let ran = world().on("implement", &["cost=null; solve"]).run(&[]);
    assert_eq!(ran.ended("verified")["usage"]["cost_usd"], json!(null));
    assert_has(&ran.stderr, "only turns and time bound it");
}

#[test]
fn a_rate_limit_is_waited_out_and_spends_no_turn() {
    let world = world();
    world.on("implement", &["refuse rate_limit 0.3", "refuse overloaded 0.1", "solve"]);
    let ran = world.run(&["--max-turns", "2"]);
    assert_eq!(ran.ended("verified")["usage"]["turns"], 2);
    assert_has(&ran.stderr, "waiting");
    assert_eq!(world.call("implement", 3)["input"]["attempt"], 1);
}

#[test]
fn a_backoff_survives_a_kill_and_binds_other_runs() {
    let world = world();
    let first = world.on("implement", &["refuse rate_limit 3600", "solve"]).start_run(&[]);
    first.until_it_says("is limited");
    first.kill();
    for next in [&["resume"][..], &["run", "something else"]] {
        let next = world.start(next);
        next.until_it_says("is limited");
        next.kill();
    }
    assert_eq!(world.call_count("implement"), 1);
    world.tribunal(&["resume", "--retry-now", "--json"]).ended("verified");
}

#[test]
fn a_limit_that_is_far_off_or_never_lifts_pauses_the_run() {
    let far_off = world();
    assert_has(
        &far_off.on("implement", &["refuse rate_limit 1e300"]).run(&[]).ended("paused")["reason"],
        "limited until",
    );
    assert_eq!(far_off.call_count("implement"), 1);
    let endless = world();
    assert_has(
        &endless.on("implement", &["refuse overloaded 0"]).run(&[]).ended("paused")["reason"],
        "9 calls in a row",
    );
}

#[test]
fn an_expired_login_pauses_after_one_call() {
    let world = world();
    let run = world.on("implement", &["refuse auth", "solve"]).run(&[]).ended("paused");
    assert_has(&run["reason"], "renew the login");
    assert_eq!((world.call_count("implement"), &run["usage"]["turns"]), (1, &json!(0)));
    world.tribunal(&["resume", "--json"]).ended("verified");
}

#[test]
fn an_agent_cannot_start_tribunal_again() {
    let world = world();
    let again = format!(
        "{} run more 2>err; mark exit \"$? $(cat err)\"; rm err; solve",
        env!("CARGO_BIN_EXE_tribunal")
    );
    world.on("implement", &[&again]).run(&[]).ended("verified");
    assert_has(world.mark("exit"), "2 error: this agent is already working for a Tribunal run");
}

#[test]
fn an_agent_can_neither_push_nor_use_gh() {
    let mut world = world();
    let remote = world.path("remote.git").display().to_string();
    world.sh(&format!("git init -q --bare {remote} && git remote add origin {remote}"));
    world.set_env("GH_TOKEN", "dummy-token-123").program("bin/gh", "echo real gh");
    let attempts = format!(
        "git push origin HEAD:a; git push {remote} HEAD:b; git remote add mine {remote}; git push mine HEAD:c
         mark gh \"$(gh pr create 2>&1) [$GH_TOKEN]\"; solve"
    );
    world.on("implement", &[&attempts]).run(&[]).ended("verified");
    assert_eq!(world.git("ls-remote origin"), "");
    assert_has(world.mark("gh"), "gh is refused");
    assert_has(world.mark("gh"), "[]");
}

#[test]
fn terminal_escapes_in_an_agents_text_are_inert() {
    let world = world();
    let hostile = r"\u001b]0;title\u0007\u001b[2J\u009b31m\u202e";
    world.on("implement", &[&format!("printf '\\033[2J' >&2; touch \"$(printf 'a\\033[1m')\"; echo 42 >answer.txt; finish '{hostile}'")]);
    world.on("review", &[&format!("find_fault low '{hostile}'")]);
    let commands: [&[&str]; 5] = [
        &["run", "fix \x1b[31m it"],
        &["show", "--full"],
        &["show", "--json"],
        &["status"],
        &["diff", "--stat"],
    ];
    let mut shown: String = commands
        .iter()
        .map(|command| world.tribunal(command).expect(0))
        .map(|ran| ran.stdout + &ran.stderr)
        .collect();
    shown += &world.git("log --branches --format=%B");
    assert_has(&shown, r"\u001b[2J");
    assert!(!shown.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']), "{shown:?}");
}

#[test]
fn a_key_from_the_environment_is_in_no_journal_log_or_report() {
    const KEY: &str = "sk-dummy-0123456789";
    let mut world = world();
    world.set_env("SERVICE_API_KEY", KEY).set_env("ANTHROPIC_API_KEY", "sk-dummy-model-key");
    world.configure_user("variables = ['SERVICE_API_KEY']");
    world.gate("echo \"key $SERVICE_API_KEY, model [$ANTHROPIC_API_KEY]\"; sh test.sh");
    world.on(
        "implement",
        &["env >&2; echo 40 >answer.txt; finish \"I used $SERVICE_API_KEY\"", "solve"],
    );
    let ran = world.tribunal(&["run", &format!("fix it with {KEY}")]).expect(0);
    let everything =
        [ran.stdout, ran.stderr, world.tribunal(&["show", "--full"]).stdout, world.stored()]
            .concat();
    assert_lacks(&everything, "sk-dummy");
    assert_has(&everything, "I used [redacted SERVICE_API_KEY]");
    assert_has(&everything, "key [redacted SERVICE_API_KEY], model []");
    let ran = world.run(&["--check", &format!("test {KEY} = $SERVICE_API_KEY && sh test.sh")]);
    ran.ended("verified");
    assert_lacks(ran.stdout + &ran.stderr + &world.stored(), KEY);
}
