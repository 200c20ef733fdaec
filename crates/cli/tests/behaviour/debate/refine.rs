use serde_json::{Value, json};
use tribunal_testkit::{Ran, World, assert_has};

use super::{NOTED, inputs, survives_kills};

/// The reviser always writes `revised`, and the synthesizer `merged`.
fn drafting(judge: &str) -> World {
    let world = crate::world();
    world.write("draft.md", "first draft\n").on("judge", &[judge]);
    world.on("critique", &[r#"reply '{"problems":["Vague"]}'"#]);
    world.on("revise", &["give_text revised"]).on("synthesize", &["give_text merged"]);
    world
}

fn refine(world: &World, flags: &[&str]) -> Ran {
    world.tribunal(&[&["refine", "draft.md", "--json"], flags].concat())
}

fn winners(run: &Value) -> Value {
    run["rounds"].as_array().unwrap().iter().map(|round| round["winner"].clone()).collect()
}

#[test]
fn the_best_text_wins_and_stays_after_two_wins_running() {
    let world = drafting("mark saw \"[$(ls -A)]\"; prefer merged");
    world.configure_user("[agents.judge]\nmax_turns = 3");
    world.write(".tribunal/roles/judge.md", "---\naccess: write\n---\nJudge.");
    let run = refine(&world, &["--task", "a release note"]).ended("planned");
    assert_eq!((&run["text"], &run["stop_reason"]), (&json!("merged"), &json!("converged")));
    assert_eq!(winners(&run), json!(["AB", "A", "A"]));
    assert_eq!(run["rounds"][0]["scores"]["AB"], 9);
    assert_eq!(world.read("draft.md"), "first draft\n");
    assert_has(world.prompt("revise", 1), "Vague");
    for kind in ["critique", "revise", "synthesize", "judge"] {
        assert_eq!(world.call(kind, 1)["access"], "none");
        assert_has(world.prompt(kind, 1), "a release note");
    }
    assert_eq!(world.mark("saw"), "[]");
    assert_eq!(world.tribunal(&["refine", "draft.md"]).expect(0).stdout, "merged\n");
}

#[test]
fn judges_who_always_pick_the_first_give_nobody_an_edge() {
    let world = drafting("rank 1 2 3");
    let run = refine(&world, &["--judges", "6"]).ended("planned");
    assert_eq!((&run["text"], winners(&run)), (&json!("first draft\n"), json!(["A", "A"])));
    assert_eq!(run["rounds"][0]["scores"], json!({"A": 12, "B": 12, "AB": 12}));
    let firsts =
        inputs(&world, "judge").into_iter().filter(|it| it["candidates"][0]["text"] == "merged");
    assert_eq!(firsts.count(), 4);
    assert_has(refine(&world, &["--judges", "4"]).expect(2).stderr, "rotations of three");
}

#[test]
fn a_ballot_that_is_no_permutation_is_asked_for_again_and_then_voids_its_rotation() {
    let world = drafting("");
    world.on("judge", &["rank 1 1 1", "prefer revised"]);
    let run = refine(&world, &["--max-rounds", "1", "--jobs", "1"]).ended("planned");
    assert_eq!(
        (&run["stop_reason"], &run["rounds"][0]["scores"]["B"]),
        (&json!("max_rounds"), &json!(9))
    );
    assert!(
        world.calls("judge").iter().any(|call| call["prompt"].to_string().contains("exactly once"))
    );

    // The first judge to be called keeps omitting a label.
    let world = drafting(
        r#"sed 's/.*"candidates"://' $request >shown; [ $number != 1 ] || cp shown $here/marks/shown
        if grep -qFf shown $here/marks/shown; then reply '{"ranking":["1","2"]}'; else prefer revised; fi"#,
    );
    let run =
        refine(&world, &["--max-rounds", "1", "--jobs", "1", "--judges", "6"]).ended("planned");
    let counted =
        run["rounds"][0]["ballots"].as_array().unwrap().iter().filter(|it| it["counted"] == true);
    assert_eq!((counted.count(), &run["rounds"][0]["scores"]["B"]), (3, &json!(9)));
}

#[test]
fn with_no_quorum_there_is_no_winner_and_nothing_is_written() {
    let world = drafting("exit 1");
    let run = refine(&world, &["--write"]).ended("failed");
    assert_eq!((&run["stop_reason"], winners(&run)), (&json!("no_quorum"), json!([null])));
    assert_has(&run["gaps"][0]["reason"], "no quorum");
    world.on("synthesize", &["exit 1"]);
    assert_eq!(refine(&world, &["--write"]).ended("failed")["stop_reason"], "gap");
    assert_eq!(world.read("draft.md"), "first draft\n");
}

#[test]
fn a_revision_that_differs_only_in_white_space_is_the_incumbent() {
    let world = drafting("prefer '  '");
    world.on("synthesize", &["give_text 'first   draft'"]);
    let run = refine(&world, &[]).ended("planned");
    assert_eq!((&run["text"], winners(&run)), (&json!("first draft\n"), json!(["A", "A"])));
    let judged = world.call_count("judge");
    world.on("revise", &["give_text ' first draft '"]);
    assert_eq!(refine(&world, &[]).ended("planned")["stop_reason"], "converged");
    assert_eq!(world.call_count("judge"), judged);
}

#[test]
fn a_text_cannot_grow_without_end() {
    let world = drafting("prefer long");
    world.on(
        "revise",
        &[r#"give_text "$(yes long$number | head -$((number * 50)) | tr '\n' ' ')""#],
    );
    let run = refine(&world, &["--max-rounds", "2"]).ended("planned");
    assert!(run["text"].as_str().unwrap().len() <= 518);
    assert_has(&run["rounds"][1]["ruled_out"], "B: it has 600 characters, over the limit of 518");
}

#[test]
fn each_vendor_gets_a_whole_rotation() {
    let world = drafting("rank 1 2 3");
    let agent = world.path("agent/agent.sh");
    world.configure_user(&format!(
        "[backends.second]\nkind = \"command\"\ncommand = [\"sh\", {agent:?}]"
    ));
    let judges = |flags: &[&str]| -> Vec<Value> {
        let ballots = refine(&world, flags).ended("planned")["rounds"][0]["ballots"].take();
        ballots.as_array().unwrap().iter().map(|ballot| ballot["backend"].clone()).collect()
    };
    assert_eq!(judges(&[]), [["scripted"; 3], ["second"; 3]].concat());
    assert_eq!(judges(&["--backend", "second"]), ["second"; 3]);
}

#[test]
fn write_keeps_the_files_form_and_never_overwrites_an_edit() {
    let mut world = drafting("prefer merged");
    world.cwd = world.path("home");
    world.write("../home/draft.md", "\u{feff}first\r\ndraft\r\n");
    refine(&world, &["--write"]).ended("planned");
    assert_eq!(world.read("../home/draft.md"), "\u{feff}merged\r\n");

    world
        .write("../home/draft.md", "again\n")
        .on("judge", &["mark judging; await edited; prefer merged"]);
    let running = world.start(&["refine", "draft.md", "--write", "--json"]);
    world.mark("judging");
    world.write("../home/draft.md", "mine\n").release("edited");
    let run = running.wait().ended("failed");
    assert_eq!(world.read("../home/draft.md"), "mine\n");
    assert_eq!(
        world.tribunal(&["show", run["run"].as_str().unwrap(), "--text"]).stdout,
        "merged\n"
    );
}

#[test]
fn a_kill_in_a_tournament_repeats_no_turn_and_no_shuffle_changes() {
    let world = || {
        let world = drafting(&format!("{NOTED}; prefer merged"));
        world.on("critique", &[&format!(r#"{NOTED}; reply '{{"problems":[]}}'"#)]);
        ["revise", "synthesize"].iter().zip(["revised", "merged"]).for_each(|(kind, text)| {
            world.on(kind, &[&format!("{NOTED}; give_text {text}")]);
        });
        world
    };
    survives_kills(world, "refine draft.md --write --max-rounds 2", |world, run| {
        assert_eq!(winners(&run), json!(["AB", "A"]));
        assert_eq!(world.read("../agent/finished").lines().count(), 12);
        assert_eq!(world.read("draft.md"), "merged\n");
    });
}
