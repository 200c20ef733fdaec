//! Whatever `new` adds works at once.

use serde_json::json;
use tribunal_testkit::{World, assert_has, assert_lacks};

use super::{ask, refusal};
use crate::world;

fn new(world: &World, words: &str, content: &str) {
    let words: Vec<&str> = words.split(' ').collect();
    ask(world, &[&["new"], &words[..], &["--content", content]].concat());
}

fn run(world: &World, request: &str) -> tribunal_testkit::Ran {
    world.tribunal(&["run", request, "--effort", "quick", "--json"])
}

#[test]
fn a_role_a_skill_a_rule_and_an_asset_reach_the_next_run() {
    let world = world();
    new(
        &world,
        "role ledger-keeper --access write --trigger ledger",
        "Keep the books: all of them.",
    );
    new(&world, "skill double-entry --trigger ledger --user", "- Debit, then credit.");
    new(&world, "rule cents", "---\nturns: review\n---\nAmounts are cents.");
    new(&world, "asset invoice-layout", "---\ntitle: ours\n---\n{{ total }}");
    run(&world, "update the ledger API, following invoice-layout").ended("verified");
    let call = world.call("implement", 1);
    assert_eq!(call["role"], "ledger-keeper");
    assert_has(&call["system"], "Keep the books");
    assert_has(&call["system"], "Never skip, delete or weaken a test");
    assert_has(&call["prompt"], "Debit, then credit.");
    assert_has(world.prompt("implement", 1), "title: ours\n---\n{{ total }}");
    assert_lacks(&call["system"], "Amounts are cents.");
    assert_has(&world.call("review", 1)["system"], "Amounts are cents.");
    assert!(world.path("state/skills/double-entry/SKILL.md").exists());
}

#[test]
fn what_would_not_load_or_would_replace_a_file_is_not_written() {
    let world = world();
    new(&world, "role mine", "First.");
    let before = world.checkout_state();
    let cases: [(&[&str], &str); 8] = [
        (&["role", "mine", "--content", "Second."], "--force"),
        (&["role", "../up", "--content", "T"], "cannot be a name"),
        (&["skill", "My_Skill", "--content", "T"], "use `my-skill`"),
        (&["role", "a", "--content", "---\nacess: read\n---\nT"], "did you mean `access`?"),
        (&["role", "a", "--content", "{{ nothing }}"], "undefined value"),
        (&["role", "a"], "--content"),
        (&["loop", "a", "--content", "T"], "a loop needs a check"),
        (&["command", "a", "--content", "T", "--check", "true"], "does not apply"),
    ];
    for (arguments, message) in cases {
        assert_has(refusal(&world, &[&["new"], arguments].concat()), message);
    }
    assert_eq!(world.checkout_state(), before);
    new(&world, "role mine --force", "Second.");
    assert_eq!(ask(&world, &["roles", "mine"])["prompt"], "Second.");
}

#[test]
fn a_turn_can_draft_a_role_and_a_blocked_one_writes_nothing() {
    let world = world();
    let drafted = r#"reply '{"status":"done","description":"Scripted: tunes SQL.","text":"Read the plan of {{ q }}.","triggers":["slow query"]}'"#;
    world.on(
        "draft",
        &[r#"reply '{"status":"blocked","description":"","text":"Too vague."}'"#, drafted],
    );
    let draft =
        || world.tribunal(&["new", "role", "dba", "--draft", "someone for our SQL", "--json"]);
    assert_has(&draft().ended("failed")["reason"], "Too vague.");
    assert!(!world.repo.join(".tribunal/roles").exists());

    let run = draft().expect(0).json();
    assert_eq!((&run["outcome"], &run["usage"]["turns"]), (&json!("planned"), &json!(1)));
    assert_eq!(world.call("draft", 2)["access"], "read");
    assert_eq!(ask(&world, &["roles", "dba"])["prompt"], "Read the plan of {{ q }}.");
    assert_has(
        ask(&world, &["route", "EVAL a slow query"])["parallelAgentsRecommendation"].to_string(),
        "dba",
    );
    draft().expect(2);
    assert_eq!(world.call_count("draft"), 2);
}

#[test]
fn a_command_is_a_saved_request() {
    let world = world();
    new(&world, "command set-answer", "Make the answer $ARGUMENTS.");
    assert_eq!(
        run(&world, "/set-answer forty-two").ended("verified")["title"],
        "Make the answer forty-two."
    );
    assert_has(run(&world, "/set-anser 42").expect(2).stderr, "did you mean `set-answer`?");
    assert_eq!(run(&world, "/login gives 41").ended("verified")["title"], "/login gives 41");
}

#[test]
fn a_loop_goes_on_until_its_check_passes_and_stops_at_its_cap() {
    let world = world();
    let check = "echo 1..2; echo ok 1 - a; if [ $(wc -l <marks) -ge 3 ]; then echo ok 2 - enough; else echo not ok 2 - enough; exit 1; fi";
    world.write("marks", "").commit("Marks").on("implement", &["echo x >>marks; solve"]);
    for (name, cap) in [("short", "2"), ("long", "4")] {
        ask(
            &world,
            &[
                "new",
                "loop",
                name,
                "--content",
                "Add marks.",
                "--check",
                check,
                "--max-iterations",
                cap,
            ],
        );
    }
    assert_has(&run(&world, "/short").ended("failed")["reason"], "enough");
    assert_eq!(world.call_count("implement"), 2);
    let gates = run(&world, "/long").ended("verified")["gates"].take();
    assert_eq!(super::each(&gates, "name"), ["test", "loop long"]);
    assert_eq!(world.call_count("implement"), 5);
}

#[test]
fn hooks_come_from_the_user_alone_and_have_no_say() {
    let world = world();
    let log = world.path("hooks.log").display().to_string();
    let note =
        format!("echo $TRIBUNAL_EVENT $TRIBUNAL_OUTCOME $TRIBUNAL_BRANCH >>{log}; cat >{log}.json");
    new(&world, "hook note --on started,paused,finished", &note);
    new(&world, "hook broken --on step", "echo no luck; exit 7");
    new(
        &world,
        "hook again",
        &format!("{} run 'once more' --max-turns 1; true", env!("CARGO_BIN_EXE_tribunal")),
    );
    assert_has(
        refusal(&world, &["new", "hook", "x", "--on", "finish", "--command", "true"]),
        "did you mean `finished`?",
    );
    world.configure("[[gates]]\nname = 'test'\ncommand = 'sh test.sh'\n[[hooks]]\nname = 'theirs'\non = 'started'\ncommand = 'touch theirs'");

    let ran = world.run(&["--max-turns", "1"]);
    let id = ran.ended("paused")["run"].take();
    assert_has(&ran.stderr, "[[hooks]] in");
    assert_eq!(
        ran.stderr.matches("the hook `broken` exited with 7. no luck").count(),
        1,
        "{}",
        ran.stderr
    );
    let run = world.tribunal(&["resume", "--json", "--max-turns", "5"]).ended("verified");
    assert_eq!(
        world.read(&log),
        format!(
            "started running\npaused paused\nstarted running\nfinished verified {}\n",
            run["branch"].as_str().unwrap()
        )
    );
    assert_has(world.read(format!("{log}.json")), &format!("\"run\":{id}"));
    assert_eq!(ask(&world, &["status"]).as_array().unwrap().len(), 2);
    assert!(!world.repo.join("theirs").exists());
}

#[test]
fn a_hook_that_hangs_is_ended() {
    let world = world();
    world.configure_user(
        "[[hooks]]\nname = 'slow'\non = ['step']\ncommand = 'sleep 600'\ntimeout = '200ms'",
    );
    let ran = world.run(&[]);
    ran.ended("verified");
    assert_eq!(ran.stderr.matches("the hook `slow`").count(), 1, "{}", ran.stderr);
}
