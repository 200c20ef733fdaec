//! From a request to an approved plan.

use serde_json::json;
use tribunal_testkit::{assert_has, assert_lacks};

use super::{answer, parts, plan_of, planning, run};
use crate::world;

#[test]
fn a_small_fix_takes_three_turns_and_no_approval() {
    let world = world();
    let run = run(&world, &[]).ended("verified");
    assert_eq!(
        (&run["usage"]["turns"], &run["effort"], &run["answered"]),
        (&json!(3), &json!("quick"), &json!([]))
    );
    assert_eq!(world.call("plan", 1)["access"], "read");
    assert_eq!(
        world.tribunal(&["run", "ACT: fix it", "--json"]).ended("verified")["usage"]["turns"],
        2
    );
}

#[test]
fn a_plan_that_breaks_a_rule_is_sent_back_with_the_cause() {
    let cases = [
        (plan_of("a:b b:a"), "a cycle of dependencies holds up a, b"),
        (plan_of("a:a"), "a cycle"),
        (plan_of("a:z"), "unknown dependency `z`"),
        (plan_of("a a"), "the id `a` is repeated"),
        (plan_of(""), "no task"),
        ("plan medium \"$(task a ../up)\"".to_owned(), "outside the repository"),
        ("plan medium \"$(task a /etc/x)\"".to_owned(), "outside the repository"),
        (
            r#"plan medium '' '"questions":[{"question":"Q","options":["one"]}]'"#.to_owned(),
            "2 to 5 options",
        ),
    ];
    for (script, cause) in cases {
        let world = planning("a");
        world.on("plan", &[&script, &plan_of("a")]).tribunal(&["plan", "parts"]).expect(0);
        assert_has(world.prompt("plan", 2).split("could not be used").nth(1).unwrap(), cause);
    }
    let world = planning("a:a");
    assert_has(&run(&world, &["--yes"]).ended("failed")["reason"], "a cycle");
    assert_eq!((world.call_count("plan"), world.call_count("implement")), (2, 0));
}

#[test]
fn nothing_is_built_before_approval_and_a_planner_cannot_write() {
    let world = planning("a");
    world.on("plan", &[&format!("echo x >sneaked.txt; {}", plan_of("a b:a"))]);
    let ran = run(&world, &[]);
    let waiting = ran.ended("waiting");
    assert_has(&ran.stderr, "## Task b: Do b");
    assert_eq!(
        (&waiting["questions"][0]["options"], world.call_count("implement")),
        (&json!(["approve", "edit", "reject"]), 0)
    );
    let checkers: Vec<_> =
        world.calls("critique").iter().map(|call| call["role"].to_string()).collect();
    ["architecture-specialist", "test-strategy-specialist"]
        .iter()
        .for_each(|role| assert_has(checkers.concat(), role));
    let run = answer(&world, &waiting, &["approve"]).ended("verified");
    assert_eq!((parts(&world, &run), world.call_count("plan")), ("a b".to_owned(), 1));
}

#[test]
fn the_person_can_reject_with_feedback_edit_or_end_it() {
    let mut world = planning("a");
    world.on("plan", &[&plan_of("a"), &plan_of("b c")]);
    let waiting = run(&world, &[]).ended("waiting");
    let waiting = answer(&world, &waiting, &["reject", "use", "two", "parts"]).ended("waiting");
    assert_has(world.prompt("plan", 2), "use two parts");

    let id = waiting["questions"][0]["id"].as_str().unwrap();
    world
        .program("bin/spoil", "echo '- Depends on: z' >>\"$1\"")
        .program("bin/fix", "sed 's/Task c/Task d/' \"$1\" >\"$1.new\"; mv \"$1.new\" \"$1\"");
    assert_has(
        world.set_env("EDITOR", "spoil").tribunal(&["answer", id, "edit"]).expect(2).stderr,
        "edit --file",
    );
    let done = answer(world.set_env("EDITOR", "fix"), &waiting, &["edit"]).ended("verified");
    assert_eq!(parts(&world, &done), "b d");
    assert_has(world.prompt("review", 1), "use two parts");

    let waiting = run(&world, &[]).ended("waiting");
    assert_eq!(
        answer(&world, &waiting, &["reject"]).ended("failed")["reason"],
        "the plan was rejected"
    );
}

#[test]
fn the_gate_gets_two_revisions_and_yes_never_builds_what_it_refuses() {
    let world = planning("a");
    world
        .on("critique", &[r#"reply '{"problems":["No rollback."]}'"#])
        .on("plan_gate", &["gate NEEDS_REVISION", "gate APPROVED"]);
    run(&world, &["--yes"]).ended("verified");
    assert_has(world.prompt("plan_gate", 1), "No rollback.");
    assert_has(world.prompt("plan", 2), "Scripted reason.");

    for (verdict, drafts) in [("NEEDS_REVISION", 3), ("REJECTED", 1)] {
        let world = planning("a");
        run(world.on("plan_gate", &[&format!("gate {verdict}")]), &["--yes"]).ended("failed");
        assert_eq!((world.call_count("plan"), world.call_count("implement")), (drafts, 0));
        let waiting = run(&world, &[]).ended("waiting");
        assert_has(&waiting["questions"][0]["text"], "Scripted reason.");
        answer(&world, &waiting, &["approve"]).ended("verified");
    }
}

#[test]
fn a_specialist_that_does_not_answer_is_a_gap() {
    let world = planning("a");
    assert_has(
        &run(world.on("critique", &["exit 1"]), &["--yes"]).ended("unverified")["gaps"][0]["step"],
        "plan/1/by/",
    );
}

#[test]
fn the_planners_questions_are_put_together_and_their_answers_reach_everyone() {
    let world = planning("a");
    let questions = r#"plan medium '' '"questions":[{"question":"Which store?","options":["In a file","SQLite"]},{"question":"How many?","options":["2","1"]}]'"#;
    world.on("plan", &[questions, &plan_of("a")]);
    let asked = run(&world, &[]).ended("waiting")["questions"].take();
    for (question, choice) in [(&asked[0], "2"), (&asked[1], "1")] {
        world.tribunal(&["answer", question["id"].as_str().unwrap(), choice]).expect(0);
    }
    world.tribunal(&["resume", "--json", "--yes"]).ended("verified");
    for (kind, number) in [("plan", 2), ("implement", 1), ("review", 1)] {
        ["Which store? SQLite", "How many? 1"]
            .iter()
            .for_each(|decision| assert_has(world.prompt(kind, number), decision));
    }
    assert_lacks(world.prompt("plan", 2), "ask up to 4");
}

#[test]
fn plan_stops_and_act_builds_its_plan_or_a_persons() {
    let world = planning("a b:a");
    assert_has(world.tribunal(&["act"]).expect(2).stderr, "no plan yet");
    let before = world.checkout_state();
    let text = world.tribunal(&["plan", "build the parts"]).expect(0).stdout;
    ["- Depends on: a", "tribunal act "].iter().for_each(|part| assert_has(&text, part));
    assert_eq!((world.call_count("implement"), world.checkout_state()), (0, before));

    let markdown = world.tribunal(&["show", "--plan"]).expect(0).stdout;
    let built = world.tribunal(&["act", "--json"]).ended("verified");
    assert_eq!(
        (parts(&world, &built), &built["title"]),
        ("a b".to_owned(), &json!("build the parts"))
    );
    world.tribunal(&["act", built["run"].as_str().unwrap()]).expect(2);

    let by_hand = "\u{feff}# Two parts  \r\n\r\n1. The first\r\n2. The second";
    for (plan, expected) in [(&*markdown, "a b"), (by_hand, "1 2")] {
        let built = world
            .write("../plan.md", plan)
            .tribunal(&["act", "--plan", "../plan.md", "--json"])
            .ended("verified");
        assert_eq!(parts(&world, &built), expected);
    }
    assert_eq!(world.call_count("plan"), 1);
    assert_has(
        world
            .write("../plan.md", "## Task a: A\nDepends: a")
            .tribunal(&["act", "--plan", "../plan.md"])
            .expect(2)
            .stderr,
        "a cycle",
    );
}

#[test]
fn tasks_that_keep_to_their_shares_cannot_overdraw_the_budget() {
    let world = super::planning("a b c d e f g h");
    // Three turns stay open while the fourth job spends all that it is given.
    let spend = r#"cost=$(sed 's/.*"budget_usd":\([0-9.e-]*\).*/\1/' $request); [ $number -gt 3 ] || await go"#;
    world.on("implement", &[&format!("{spend}; {}; finish", super::WORK)]);
    let running = world.start(&["run", "build the parts", "--yes", "--budget-usd", "1", "--json"]);
    tribunal_testkit::eventually("the fourth turn is paid", || {
        world.json("cost --all").json()["usage"]["known_cost_usd"].as_f64() > Some(0.1)
    });
    world.release("go");
    let cost = running.wait().ended("paused")["usage"]["cost_usd"].as_f64().unwrap();
    assert!((cost - 1.0).abs() < 0.001, "{cost}");
}
