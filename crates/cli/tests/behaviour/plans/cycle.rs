//! Milestones, drift, thorough work, and going back to planning.

use serde_json::json;
use tribunal_testkit::{World, assert_has, assert_lacks};

use super::{WORK, answer, parts, plan_of, planning, run, task_list, tasks_tried};

fn with_two_milestones(first: &str, second: &str) -> World {
    let (world, milestones) = (
        planning(""),
        r#"'"milestones":[{"title":"Core","goal":"G1"},{"title":"Extras","goal":"G2"}]'"#,
    );
    world.on(
        "plan",
        &[
            &format!("{} {milestones}", plan_of(first)),
            &format!("mark saw \"$(ls)\"; {}", plan_of(second)),
        ],
    );
    world
}

#[test]
fn each_milestone_is_planned_in_its_turn_and_needs_its_own_approval() {
    let world = with_two_milestones("a", "b");
    let second = answer(&world, &run(&world, &[]).ended("waiting"), &["approve"]).ended("waiting");
    assert_has(world.mark("saw"), "a.txt");
    assert_has(world.prompt("review", 1), "not due yet: Extras");
    assert_eq!(tasks_tried(&world), ["a"]);
    let done = answer(&world, &second, &["approve"]).ended("verified");
    assert_eq!(
        (parts(&world, &done), &world.call("review", 2)["input"]["files"]),
        ("a b".to_owned(), &json!(["b.txt", "tests/b"]))
    );

    let world = with_two_milestones("a", "b");
    let second = answer(&world, &run(&world, &[]).ended("waiting"), &["approve"]).ended("waiting");
    assert_eq!(parts(&world, &answer(&world, &second, &["reject"]).ended("failed")), "a");
}

#[test]
fn two_projects_with_the_same_ids_see_nothing_of_each_other() {
    let mut world = with_two_milestones("a", "a");
    world.on(
        "implement",
        &["id=$(ls tests | wc -l); echo $id >$id.txt; echo \"test -f $id.txt\" >tests/$id; finish"],
    );
    world.on(
        "plan",
        &[&format!(
            "{} '\"milestones\":[{{\"title\":\"Core\"}},{{\"title\":\"Extras\"}}]'",
            plan_of("a")
        )],
    );
    world.sh("git clone -q . ../other");
    let first = world.start(&["run", "first project", "--yes", "--json"]);
    world.cwd = world.path("other");
    let second = world.tribunal(&["run", "second project", "--yes", "--json"]).ended("verified");
    let first = first.wait().ended("verified");
    assert_eq!(parts(&world, &second), "2 3");
    assert_eq!(world.tribunal(&["status", "--json"]).json().as_array().unwrap().len(), 1);
    assert_lacks(world.git("for-each-ref"), first["run"].as_str().unwrap());
}

#[test]
fn a_missed_requirement_becomes_a_task_and_scope_creep_is_reported() {
    let world = planning("a");
    world.on(
        "drift",
        &[
            r#"reply '{"missed":["No export"],"scope_creep":["A new logo"]}'"#,
            r#"reply '{"missed":[]}'"#,
        ],
    );
    let done = run(&world, &["--yes"]).ended("verified");
    assert_eq!(parts(&world, &done), "a missed-1");
    assert_has(&done["notes"], "beyond the plan: A new logo");

    let world = planning("a");
    world.on("drift", &[r#"reply '{"missed":["No export"]}'"#]);
    assert_has(
        &run(&world, &["--yes", "--max-iterations", "1"]).ended("failed")["reason"],
        "a requirement is missed: No export",
    );
    run(planning("a").on("drift", &["exit 1"]), &["--yes"]).ended("unverified");
}

#[test]
fn the_merged_whole_is_held_to_the_test_guard() {
    let world = planning("a");
    world.on(
        "implement",
        &[
            &format!("{WORK}; rm tests/name; finish"),
            "echo 'grep -x Ada name.txt' >tests/name; finish",
        ],
    );
    run(&world, &["--yes"]).ended("verified");
    assert_has(world.prompt("implement", 2), "weakens the tests");
    run(planning("a").on("implement", &[&format!("{WORK}; rm -f tests/name; finish")]), &["--yes"])
        .ended("failed");
}

#[test]
fn findings_that_remain_go_back_to_planning_up_to_the_cap() {
    let world = planning("");
    world.on("plan", &["plan medium \"$(task t$number t$number.txt)\""]).on("fix", &["finish"]);
    world.on("review", &["if [ -f t2.txt ] && ! [ -e $here/marks/strict ]; then approve; else find_fault critical Unsafe; fi"]);
    let again =
        answer(&world, &run(&world, &["--effort", "standard"]).ended("waiting"), &["approve"])
            .ended("waiting");
    assert_has(world.prompt("plan", 2), "Unsafe");
    let done = answer(&world, &again, &["approve"]).ended("verified");
    assert_eq!((&done["iterations"], &done["findings"][0]["status"]), (&json!(2), &json!("fixed")));

    world.release("strict");
    let failed = run(&world, &["--effort", "standard", "--yes"]).ended("failed");
    assert_eq!((&failed["iterations"], world.call_count("plan")), (&json!(3), 5));
    assert_has(&failed["reason"], "1 blocking finding open (1 critical, 0 high): Unsafe");
}

#[test]
fn at_auto_a_small_fix_that_fails_gets_a_real_plan() {
    let world = planning("");
    world.on("plan", &[&format!("plan small \"{}\"", task_list("a")), &plan_of("b")]);
    world.on(
        "implement",
        &[&format!(
            "{WORK}; if [ $id = a ]; then echo 7 >answer.txt; else echo 42 >answer.txt; fi; finish"
        )],
    );
    let waiting = run(&world, &[]).ended("waiting");
    assert_eq!(waiting["effort"], "standard");
    assert_has(world.prompt("plan", 2), "answer fails");
    assert_eq!(parts(&world, &answer(&world, &waiting, &["approve"]).ended("verified")), "a b");
}

#[test]
fn large_work_is_explored_tested_apart_read_task_by_task_and_documented() {
    let world = planning("");
    world
        .configure_user("[agents.designer]\ndisabled = false")
        .on("plan", &[&format!("plan large \"{}\"", task_list("a"))]);
    ["explore", "research"].iter().for_each(|kind| {
        _ = world.on(kind, &[&format!(r#"reply '{{"notes":"Notes of {kind}."}}'"#)])
    });
    world
        .on("write_tests", &["echo 'test -f a.txt' >tests/a; finish"])
        .on("document", &["echo A >README.md; finish"]);
    world.on(
        "implement",
        &["mark saw \"$(ls tests)\"; echo $number >a.txt; echo '<p>' >a.html; finish"],
    );
    world.on("review", &["if playing code-quality-specialist && grep -qx 1 a.txt; then find_fault high Sloppy; else approve; fi"]);
    let done = run(&world, &["--yes"]).ended("verified");

    assert_eq!(
        (
            &done["effort"],
            world
                .delivered(&done)
                .into_iter()
                .filter(|file| !file.starts_with("docs/"))
                .collect::<Vec<_>>()
                .join(" ")
        ),
        (&json!("thorough"), "README.md a.html a.txt tests/a".to_owned())
    );
    ["Notes of explore.", "Notes of research."]
        .iter()
        .for_each(|notes| assert_has(world.prompt("plan", 2), notes));
    assert_eq!(
        (&world.call("write_tests", 1)["role"], world.mark("saw").lines().next()),
        (&json!("test_engineer"), Some("a"))
    );
    assert_has(world.prompt("implement", 2), "Sloppy");
    let reviewers: String =
        world.calls("review").iter().map(|call| call["role"].to_string()).collect();
    ["test-strategy-specialist", "designer"].iter().for_each(|role| assert_has(&reviewers, role));

    world.on("review", &["if playing test-strategy-specialist; then exit 1; else approve; fi"]);
    assert_has(
        &run(&world, &["--yes"]).ended("unverified")["gaps"][0]["step"],
        "task/a/attempt/1/by/test-strategy-specialist",
    );
}

#[test]
fn a_second_plan_may_repair_in_steps_and_still_owes_what_the_first_missed() {
    let world = planning("");
    world.on("plan", &[&plan_of("a"), &plan_of("b")]);
    let missed = r#"reply '{"missed":["No export"]}'"#;
    world.on("drift", &[missed, missed, r#"reply '{"missed":[]}'"#]);
    run(&world, &["--yes", "--effort", "standard"]).ended("verified");
    assert_has(world.prompt("drift", 3), "No export");

    let world = planning("");
    world.on("plan", &[&format!("plan small \"{}\"", task_list("a")), &plan_of("b c:b")]);
    let steps = "case $id in a) echo 7 >answer.txt; echo Bo >name.txt;; b) echo 42 >answer.txt;; c) echo Ada >name.txt;; esac";
    run(world.on("implement", &[&format!("{WORK}; {steps}; finish")]), &["--yes"])
        .ended("verified");
}

#[test]
fn the_developer_cannot_remove_the_test_engineers_tests() {
    let world = planning("a");
    ["explore", "research"]
        .iter()
        .for_each(|kind| _ = world.on(kind, &[r#"reply '{"notes":""}'"#]));
    world
        .on("write_tests", &["echo false >tests/hard; finish"])
        .on("implement", &[&format!("{WORK}; rm -f tests/hard; finish")]);
    run(&world, &["--yes", "--effort", "thorough"]).ended("failed");
    assert_has(world.prompt("implement", 2), "tests/hard are gone");
}
