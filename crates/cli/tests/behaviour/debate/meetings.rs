use serde_json::{Value, json};
use tribunal_testkit::{Ran, World, assert_has, assert_lacks, eventually, is_alive};

use super::{NOTED, inputs, survives_kills};
use crate::plans::planning;
use crate::world;

fn meet(world: &World, flags: &[&str]) -> Ran {
    world.tribunal(&[&["meet", "how to store orders", "--json"], flags].concat())
}

fn prompts(world: &World, phase: &str, round: u32) -> Vec<String> {
    let is_it = |call: &Value| call["input"]["phase"] == phase && call["input"]["round"] == round;
    world.calls("speak").into_iter().filter(is_it).map(|call| call["prompt"].to_string()).collect()
}

fn answer(world: &World, waiting: &Value, words: &[&str]) -> Ran {
    let id = waiting["questions"][0]["id"].as_str().unwrap();
    world.tribunal(&[&["answer", id], words].concat()).expect(0);
    world.tribunal(&["resume", "--json"])
}

#[test]
fn openings_are_blind_and_parallel_and_all_vote_on_the_chairs_exact_proposal() {
    let world = world();
    let together = "mark open$number; await open1; await open2; await open3";
    world.on("speak", &[&format!(
        "if given phase opening; then {together}; say reject Opening$number; elif playing verifier; then say concern Slow; else say approve; fi"
    )]);
    world.on(
        "propose",
        &[r#"propose "$(item 'Add a table' orders.sql)" '"open_questions":["Retention?"]'"#],
    );
    let before = world.checkout_state();
    let run = meet(&world, &["--agenda", "backups"]).ended("planned");

    assert_eq!(
        (&run["consensus"], &run["rounds"], &run["usage"]["turns"]),
        (&json!(true), &json!(1), &json!(10))
    );
    prompts(&world, "opening", 1).iter().for_each(|prompt| assert_lacks(prompt, "(reject)"));
    for prompt in prompts(&world, "review", 1) {
        ["Opening1", "Opening2", "Opening3", "backups"]
            .iter()
            .for_each(|said| assert_has(&prompt, said));
    }
    prompts(&world, "vote", 1).iter().for_each(|prompt| assert_has(prompt, "Scripted decision 1."));
    assert!(
        world
            .calls("speak")
            .iter()
            .all(|call| call["role"] != "planner" && call["access"] == "read")
    );
    assert_eq!(world.call("propose", 1)["role"], "planner");
    for part in [
        "## Decisions",
        "**verifier** (concern): Slow",
        "**developer**: Add a table",
        "Acceptance: orders.sql exists",
        "Retention?",
    ] {
        assert_has(&run["minutes"], part);
    }
    assert_eq!(world.checkout_state(), before);
    assert_eq!(world.tribunal(&["cost", "--json"]).json()["by_meeting"][0]["turns"], 10);

    let built = world.tribunal(&["act", run["run"].as_str().unwrap(), "--json"]).ended("verified");
    assert_eq!(inputs(&world, "implement")[0]["task"]["acceptance"], json!(["orders.sql exists"]));
    assert_has(world.delivered(&built).join(" "), "docs/tribunal/INDEX.md");
}

#[test]
fn an_objection_leads_the_next_round() {
    let world = world();
    world.on("speak", &["if playing architect && given phase vote && given round 1; then say reject 'No index'; else say approve; fi"]);
    let run = meet(&world, &[]).ended("planned");
    assert_eq!((&run["consensus"], &run["rounds"]), (&json!(true), &json!(2)));
    assert_has(&run["minutes"], "Scripted decision 2.");
    for prompt in prompts(&world, "review", 2).into_iter().chain([world.prompt("propose", 2)]) {
        assert_has(prompt.split("Earlier rounds").next().unwrap(), "architect (reject): No index");
    }
}

#[test]
fn a_standing_objection_is_no_consensus_and_goes_to_the_person() {
    let objecting = |words: &str| {
        let world = world();
        world.on(
            "speak",
            &[&format!("if playing verifier; then say reject \"{words}\"; else say approve; fi")],
        );
        world
    };
    let world = objecting("Untestable $number");
    let waiting = meet(&world, &["--max-rounds", "4", "--save"]).ended("waiting");
    assert_eq!((&waiting["consensus"], &waiting["rounds"]), (&json!(false), &json!(4)));
    assert_has(&waiting["questions"][0]["text"], "verifier (reject): Untestable");
    assert!(!world.repo.join("docs").exists());
    let adopted = answer(&world, &waiting, &["adopt"]).ended("planned");
    assert_eq!(adopted["consensus"], false);
    ["No consensus; adopted by", "(reject): Untestable"]
        .iter()
        .for_each(|it| assert_has(&adopted["minutes"], it));

    let world = objecting("Untestable");
    let waiting = meet(&world, &[]).ended("waiting");
    assert_eq!(waiting["rounds"], 3);
    assert_has(&waiting["questions"][0]["text"], "nothing moves");
    world.on("speak", &["say approve"]);
    let agreed = answer(&world, &waiting, &["continue", "Fake the clock"]).ended("planned");
    assert_eq!((&agreed["consensus"], &agreed["rounds"]), (&json!(true), &json!(4)));
    assert_has(&prompts(&world, "review", 4)[0], "Fake the clock");

    let world = objecting("Untestable");
    world.on("propose", &[r#"propose "$(item Build a.txt)""#]);
    let closed = meet(&world, &["--yes", "--max-rounds", "1"]).ended("planned");
    assert_eq!((&closed["consensus"], &closed["plan"]), (&json!(false), &Value::Null));
    ["## Decisions", "## Action Items"].iter().for_each(|it| assert_lacks(&closed["minutes"], it));
}

#[test]
fn silence_is_no_consent_and_a_silent_chair_fails_the_meeting() {
    let world = world();
    world.on("speak", &["if playing architect; then say maybe; else say approve; fi"]);
    let run = meet(&world, &["--yes"]).ended("planned");
    assert_eq!((&run["consensus"], run["gaps"].as_array().unwrap().len()), (&json!(false), 1));
    ["No consensus", "**architect** (no answer)"]
        .iter()
        .for_each(|it| assert_has(&run["minutes"], it));

    world.on("propose", &[r#"propose "$(item Escape ../x)""#]);
    assert_has(&meet(&world, &["--yes"]).ended("failed")["reason"], "outside the repository");
}

#[test]
fn a_comment_during_the_last_vote_still_gets_a_round() {
    let world = world();
    world.on("speak", &["if given phase vote; then mark voting; await told; fi; say approve"]);
    let running = world.start(&["meet", "orders", "--json", "--max-rounds", "1"]);
    world.mark("voting");
    let id = world.tribunal(&["meetings", "--json"]).json()[0]["id"].take();
    world.tribunal(&["tell", id.as_str().unwrap(), "Use", "SQLite"]).expect(0);
    world.release("told");
    let run = running.wait().ended("planned");
    assert_eq!(run["rounds"], 2);
    assert_has(&prompts(&world, "vote", 2)[0], "Use SQLite");
    assert_has(&run["minutes"], "## User Comments\\n\\n- Use SQLite");
    assert_has(
        world.tribunal(&["tell", id.as_str().unwrap(), "late"]).expect(1).stderr,
        "has ended",
    );
}

#[test]
fn cancelling_ends_the_speakers() {
    let world = world();
    world.on("speak", &["mark speaker$number; sleep 600"]);
    let running = world.start(&["meet", "orders", "--json", "--save"]);
    let speakers = ["speaker1", "speaker2", "speaker3"].map(|name| world.mark(name));
    world.tribunal(&["cancel"]).expect(0);
    running.wait().ended("cancelled");
    eventually("the speakers end", || !speakers.iter().any(|pid| is_alive(pid)));
    let listed = world.tribunal(&["meetings", "--json"]).json();
    assert_eq!(listed[0]["status"], "cancelled");
    assert_has(
        meet(&world, &["--after", listed[0]["id"].as_str().unwrap()]).expect(2).stderr,
        "is cancelled",
    );
    assert_eq!(world.git("status --short"), "");
}

#[test]
fn attendees_and_minutes_follow_the_topic_in_five_languages() {
    let world = world();
    for (topic, called, heading) in [
        ("the security of the login", "security-specialist", "## Decisions"),
        ("로그인 보안을 어떻게 할까", "security-specialist", "## 결정 사항"),
        ("ライブラリの比較について", "researcher", "## 決定事項"),
        ("提高列表的性能", "performance-specialist", "## 决定"),
        ("los precios para el cliente", "product-manager", "## Decisiones"),
        ("rework src/Cart.tsx", "accessibility-specialist", "## Decisions"),
    ] {
        let minutes = world.tribunal(&["meet", topic, "--json"]).ended("planned")["minutes"].take();
        [called, heading].iter().for_each(|part| assert_has(&minutes, part));
    }
    let plain = meet(&world, &["--with", "docs", "--with", "engineer"]).ended("planned");
    assert_has(&plain["minutes"], "planner, architect, developer, verifier, docs\\n");
    assert_has(meet(&world, &["--with", "architekt"]).expect(2).stderr, "did you mean `architect`");
}

#[test]
fn act_builds_the_open_action_items_of_minutes_that_are_only_a_file() {
    let path = "docs/open-coleslaw/2026-01-05_001_orders.md";
    let minutes = "# Meeting Minutes — Orders\r\n\r\n## Decisions\r\n- Use CSV\r\n\r\n## Action Items\r\n\
        - [x] **engineer**: Pick a format\r\n\
        - [ ] **engineer**: Add a table\r\n  - Acceptance: orders.sql exists\r\n\
        - [ ] [backend-team] Load it\r\n\r\n## Open Questions\r\n- Retention?\r\n";
    for named in [&["2026-01-05"][..], &[path], &["--plan", path]] {
        let world = planning("unasked");
        world.write(path, minutes);
        world.tribunal(&[&["act", "--json"], named].concat()).ended("verified");
        let tasks = Vec::from_iter(inputs(&world, "implement").iter().map(|it| it["task"].clone()));
        assert_eq!(Vec::from_iter(tasks.iter().map(|it| &it["title"])), ["Add a table", "Load it"]);
        assert_eq!(tasks[0]["acceptance"], json!(["orders.sql exists"]));
        assert_has(world.prompt("implement", 1), "Use CSV");
    }
    let world = world();
    world.write(path, minutes.replace("[ ]", "[x]"));
    assert_has(world.tribunal(&["act", path]).expect(2).stderr, "no open action item");
}

#[test]
fn saved_minutes_can_be_built_where_their_run_is_unknown() {
    let (there, here) = (world(), world());
    there.on("propose", &[r#"propose "$(item 'Add a <table> [now]' orders.sql)""#]);
    let held = there.tribunal(&["meet", "주문을 어떻게 저장할까요", "--json"]).ended("planned");
    here.write("minutes.md", held["minutes"].as_str().unwrap());
    here.tribunal(&["act", "minutes.md", "--json"]).ended("verified");
    let task = &inputs(&here, "implement")[0]["task"];
    assert_eq!(
        (&task["title"], &task["acceptance"]),
        (&json!("Add a <table> [now]"), &json!(["orders.sql exists"]))
    );
}

#[test]
fn minutes_are_saved_on_request_and_chained_from_the_journal_or_from_files() {
    let world = world();
    let old = "docs/open-coleslaw/2026-01-05_001_orders.md";
    world.write(old, "\u{feff}# Meeting Minutes — Old orders\r\n\r\n## Decisions\r\n- Use CSV\r\n");
    world.write("docs/open-coleslaw/INDEX.md", "x").write("docs/tribunal/INDEX.md", "My notes");
    let first = meet(&world, &["--after", "2026-01-05", "--save"]).ended("planned");
    assert_has(world.prompt("speak", 1), "Use CSV");
    let second = meet(&world, &["--after", first["run"].as_str().unwrap()]).ended("planned");
    assert_has(world.prompt("speak", 10), "Scripted decision 1.");

    let listed = world.tribunal(&["meetings", "--json"]).json();
    let ids: Vec<&Value> = listed.as_array().unwrap().iter().map(|it| &it["id"]).collect();
    assert_eq!(ids, [&second["run"], &first["run"], &json!("2026-01-05_001_orders")]);
    assert_eq!((&listed[0]["file"], &listed[2]["topic"]), (&Value::Null, &json!("Old orders")));
    assert_eq!(world.read(listed[1]["file"].as_str().unwrap()), first["minutes"]);
    for _ in 0..2 {
        world.tribunal(&["meetings", second["run"].as_str().unwrap(), "--save"]).expect(0);
    }
    let index = world.read("docs/tribunal/INDEX.md");
    assert_eq!((index.lines().next(), index.lines().count()), (Some("My notes"), 3));
    assert_has(meet(&world, &["--after", "nothing"]).expect(2).stderr, "`tribunal meetings` lists");

    world.configure("[meetings]\nminutes = \"../out\"");
    assert_has(meet(&world, &["--save"]).expect(2).stderr, "not inside the repository");
}

#[test]
fn a_kill_in_a_meeting_repeats_no_turn() {
    let world = || {
        let world = world();
        let stance = "stance=approve; if playing verifier && given round 1; then stance=reject; fi";
        world.on("speak", &[&format!("{stance}; {NOTED}; say $stance")]);
        world.on("propose", &[&format!("number=; {NOTED}; propose")]);
        world
    };
    survives_kills(world, "meet orders --type verify-retry --save", |world, run| {
        assert_eq!((&run["consensus"], &run["rounds"]), (&json!(true), &json!(2)));
        assert_eq!(world.read("../agent/finished").lines().count(), 7 + 5);
        assert_eq!(world.read("docs/tribunal/INDEX.md").matches("orders]").count(), 1);
    });
}
