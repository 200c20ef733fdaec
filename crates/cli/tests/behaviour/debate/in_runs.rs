use serde_json::{Value, json};
use tribunal_testkit::{Ran, World, assert_has, assert_lacks};

use super::inputs;
use crate::plans::{WORK, planning};
use crate::suite_world;

fn thorough(tasks: &str) -> World {
    let world = planning(tasks);
    ["explore", "research"]
        .iter()
        .for_each(|kind| _ = world.on(kind, &[r#"reply '{"notes":"N"}'"#]));
    world.on("write_tests", &["finish"]).on("document", &["finish"]);
    world
}

fn run(world: &World, flags: &[&str]) -> Ran {
    world.tribunal(&[&["run", "build the parts", "--json"], flags].concat())
}

fn on_branch(world: &World, run: &Value, file: &str) -> String {
    world.git(&format!("show {}:{file}", run["branch"]))
}

#[test]
fn thorough_work_goes_from_kickoff_over_two_milestones_and_a_retry_to_a_verified_branch() {
    let world = thorough("draft");
    world.on("propose", &[
        r#"propose '' '"milestones":[{"title":"Core","goal":"G1"},{"title":"Extras","goal":"G2"}]'"#,
        r#"propose "$(item core core.txt)""#,
        r#"propose "$(item extras extras.txt)""#,
        r#"propose "$(item repair repair.txt)""#,
    ]);
    let id = r#"id=$(sed 's/.*"task":{"id":"[^"]*","title":"\([a-z]*\)".*/\1/' $request)"#;
    world
        .on("implement", &[&format!("{}; finish", WORK.replace("id=$(task_id)", id))])
        .on("fix", &["finish"]);
    world.on(
        "review",
        &[r#"if [ -f extras.txt ] && ! [ -f repair.txt ] && ! grep -q 'one task of' $request
        then report "$(finding extras.txt 1 critical bug Unsafe)"; else approve; fi"#],
    );
    let done = run(&world, &["--effort", "thorough", "--yes"]).ended("verified");

    let meetings = inputs(&world, "propose");
    let kinds: Vec<&Value> = meetings.iter().map(|input| &input["type"]).collect();
    assert_eq!(kinds, ["kickoff", "design", "design", "verify-retry"]);
    assert_has(&meetings[2]["topic"], "milestone 2 of 2, Extras");
    assert_has(&meetings[3]["background"], "Unsafe");
    let files = world.delivered(&done);
    let parts: Vec<&str> = files.iter().filter_map(|file| file.strip_suffix(".txt")).collect();
    assert_eq!((parts, &done["iterations"]), (vec!["core", "extras", "repair"], &json!(2)));
    assert_eq!(on_branch(&world, &done, "docs/tribunal/INDEX.md").matches("Consensus").count(), 4);
    assert_eq!(files.iter().filter(|file| file.starts_with("docs/tribunal/")).count(), 5);
    // Three plans, and three tasks.
    assert_eq!(done["tournaments"].as_array().unwrap().len(), 6);
    assert_eq!(world.tribunal(&["meetings", "--json"]).json().as_array().unwrap().len(), 4);
}

#[test]
fn minutes_need_an_approval_and_are_never_the_work_itself() {
    let world = thorough("a");
    let waiting = run(&world, &["--effort", "thorough"]).ended("waiting");
    assert_eq!(waiting["head"], waiting["base"]);
    world.tribunal(&["answer", "q1", "reject", "Smaller, please"]).expect(0);
    world.tribunal(&["resume", "--json"]).ended("waiting");
    assert_eq!(inputs(&world, "propose")[2]["comments"], json!(["Smaller, please"]));
    world.tribunal(&["answer", "q2", "reject"]).expect(0);
    assert_eq!(world.tribunal(&["resume", "--json"]).ended("failed")["branch"], Value::Null);

    world.on("review", &["if [ -f a.txt ] && ! grep -q 'one task of' $request; then find_fault high Needless; else report '' '\"change\":\"docs\"'; fi"]);
    world.on("fix", &["rm a.txt tests/a; finish"]);
    let undone =
        run(&world, &["--effort", "thorough", "--yes", "--max-iterations", "2"]).ended("failed");
    assert_eq!(undone["branch"], Value::Null);
}

#[test]
fn a_silent_voter_or_panel_is_a_gap_of_the_run() {
    let world = thorough("a");
    world.on("speak", &["if playing verifier; then exit 1; else say approve; fi"]);
    let done = run(&world, &["--effort", "thorough", "--yes"]).ended("unverified");
    assert_has(&done["reason"], "the verifier gave no reply");

    let world = planning("a");
    world
        .on("revise", &["give_text '## Task b: other'"])
        .on("synthesize", &["give_text ''"])
        .on("judge", &["exit 1"]);
    assert_has(&run(&world, &["--tournament", "--yes"]).ended("unverified")["reason"], "no quorum");
}

#[test]
fn a_plans_challenger_is_built_if_it_wins_and_is_a_plan() {
    let world = planning("a");
    world.configure_user("[tournament]\ncode_rounds = 0");
    world
        .on("revise", &["give_text '## Task b: better'"])
        .on("judge", &["prefer 'cycle\\|better'"]);
    world.on("synthesize", &[r"give_text '## Task c: cycle\n- Depends on: c'"]);
    let done = run(&world, &["--tournament", "--yes"]).ended("verified");
    assert_eq!(world.delivered(&done), ["b.txt", "tests/b"]);
    assert_has(&done["tournaments"][0]["rounds"][0]["ruled_out"], "AB: a cycle");
}

#[test]
fn autodevs_file_can_turn_a_tournament_off_or_shorten_it_but_never_lengthen_it() {
    for (most, held) in [(1, 1), (15, 3)] {
        let world = planning("a");
        let tournaments = json!({"plan": {"max_rounds": most}, "impl": {"enabled": false}});
        world.write(".autodev/config.json", json!({"tournaments": tournaments}).to_string());
        world.on("revise", &["give_text \"## Task b$number: better\""]);
        world.on("synthesize", &["give_text \"## Task c$number: other\""]);
        world.on("judge", &["prefer \"b$(((number + 2) / 3))\""]);
        let done = run(&world, &["--tournament", "--yes"]).ended("verified");
        let tournaments = done["tournaments"].as_array().unwrap().iter();
        let rounds = Vec::from_iter(tournaments.map(|it| it["rounds"].as_array().unwrap().len()));
        assert_eq!(rounds, [held]);
    }
}

/// The first version, the revision and the synthesis are built by these scripts.
fn contest(first: &str, revision: &str, synthesis: &str, judge: &str) -> World {
    let world = suite_world();
    world.configure_user("[tournament]\ncode_rounds = 1");
    world
        .on("revise", &["give_text REVISE"])
        .on("synthesize", &["give_text MERGE"])
        .on("judge", &[judge]);
    world.on("implement", &[&format!(
        "if given directions REVISE; then {revision}; elif given directions MERGE; then {synthesis}; else {first}; fi; finish"
    )]);
    world
}

#[test]
fn red_code_cannot_beat_green_code_and_the_judges_see_the_evidence() {
    let solve = "echo 42 >answer.txt";
    for fancy in ["echo Bo >name.txt", "echo 41 >answer.txt", "rm tests/name"] {
        let world = contest(
            solve,
            &format!("echo fancy >b.txt; {fancy}"),
            "echo plain >c.txt",
            "prefer 'fancy\\|plain'",
        );
        let done = world.run(&["--tournament"]).ended("verified");
        assert_eq!(world.delivered(&done), ["answer.txt", "c.txt"], "{fancy}");
        ["Faults: ", "Red before it and green now: answer"]
            .iter()
            .for_each(|it| assert_has(world.prompt("judge", 1), it));
    }
    let world = contest(solve, "echo Bo >name.txt", "echo Cy >name.txt", "exit 1");
    assert_eq!(world.delivered(&world.run(&["--tournament"]).ended("verified")), ["answer.txt"]);
    assert_lacks(world.run(&[]).ended("verified")["tournaments"].to_string(), "round");
}

#[test]
fn a_tournament_recovers_a_task_that_keeps_failing() {
    let world = contest(
        "echo $number >name.txt",
        "echo Ada >name.txt; echo 42 >answer.txt",
        "echo x >name.txt",
        "exit 1",
    );
    world.on("advise", &["advise replan"]);
    let done = run(&world, &["--effort", "standard", "--yes"]).ended("verified");
    assert_eq!(world.delivered(&done), ["answer.txt"]);
    assert_eq!(done["tournaments"][0]["key"], "task/main/recovery");
    assert_has(world.prompt("revise", 1), "name fails");
}

#[test]
fn to_fix_an_old_failure_neither_excuses_a_new_one_nor_beats_the_work() {
    let work = "echo sum >sum.txt; echo 'test -f sum.txt' >tests/sum";
    for (challenger, judge) in
        [("echo Bo >name.txt", "prefer Bo"), ("rm sum.txt tests/sum", "prefer '+sum'")]
    {
        let challenger = format!("echo 42 >answer.txt; {challenger}");
        let world = contest(work, &challenger, &challenger, judge);
        world.on("review", &["rule_on_items true"]);
        assert_eq!(
            world.delivered(&world.run(&["--tournament"]).ended("verified")),
            ["sum.txt", "tests/sum"]
        );
    }
}

#[test]
fn minutes_that_fail_the_gates_do_not_fail_the_work() {
    let world = thorough("a");
    world.write("tests/tidy", "! test -e docs\n").commit("Forbid docs");
    let done = run(&world, &["--effort", "thorough", "--yes"]).ended("verified");
    assert_eq!(world.delivered(&done), ["a.txt", "tests/a"]);
    assert_has(&done["notes"], "the minutes do not pass the gates");
}

#[test]
fn saved_minutes_are_not_in_the_way_of_their_work() {
    let world = planning("a");
    world.on(
        "propose",
        &[r#"reply '{"decisions":[],"rationale":""}'"#, r#"propose "$(item a a.txt)""#],
    );
    world.json("meet parts --save").ended("planned");
    assert_has(world.prompt("propose", 2), "it decides nothing");
    world.json("act").ended("verified");
    world.json("apply").expect(0);
}

#[test]
fn an_objection_outlives_its_speaker() {
    let world = planning("a");
    world.on("speak", &["if ! playing verifier; then say approve; elif given round 1; then say reject DATALOSS; else exit 1; fi"]);
    assert_has(&world.json("meet storage").ended("waiting")["questions"][0]["text"], "DATALOSS");
    assert_has(
        world.tribunal(&["answer", "q1", "continue", &"x".repeat(9000)]).expect(2).stderr,
        "8,000",
    );
    world.json("answer q1 adopt").expect(0);
    assert_has(&world.json("resume").ended("planned")["minutes"], "DATALOSS");
}

#[test]
fn a_text_that_is_to_be_shortened_is_read_whole() {
    let world = planning("a");
    world
        .write("long.md", "word ".repeat(2000))
        .on("revise", &["give_text short"])
        .on("synthesize", &["give_text short"])
        .on("judge", &["prefer short"]);
    world.json("refine long.md --max-length 50 --max-rounds 1").ended("planned");
    assert_eq!(inputs(&world, "revise")[0]["text"], world.read("long.md"));
}
