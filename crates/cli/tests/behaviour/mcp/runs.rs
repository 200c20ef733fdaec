//! Runs in the background, and runs whose turns the host takes.

use serde_json::{Value, json};
use tribunal_testkit::{Signal, World, assert_has, eventually, is_alive, signal};

use super::*;
use crate::{bare, suite_world, world};

#[test]
fn a_host_with_no_agent_cli_carries_a_run_to_verified_and_the_receipt_says_whose_word_it_is() {
    let world = bare().with_project();
    let (before, mut client) = (world.checkout_state(), world.mcp());
    let turn = start_hosted(&mut client, "quick");
    assert_eq!((text(&turn["kind"]), text(&turn["access"])), ("implement", "write"));
    assert_has(&turn["dispatch"]["prompt"], text(&turn["brief"]));
    assert_has(world.read(text(&turn["brief"])), "fix the answer");
    assert_has(&turn["schema"], "blocked");

    let run = finish(&mut client, &turn);
    assert_eq!((text(&run["outcome"]), &run["host_attested"]), ("verified", &json!(2)), "{run}");
    let shown = world.json("show").ended("verified");
    assert_eq!(
        (shown["host_attested"].as_array().unwrap().len(), &shown["usage"]["cost_usd"]),
        (2, &Value::Null)
    );
    assert_has(&world.json("show --receipt").json()["host_attested"], "review/1");
    assert_eq!(world.checkout_state(), before);

    submit(&mut client, &turn, done());
    assert_has(
        client.refusal("submit_turn", json!({"token": turn["token"], "reply": {}})),
        "another reply",
    );
    let forged = format!("{}0", text(&turn["token"]));
    assert_has(
        client.refusal("submit_turn", json!({"token": forged, "reply": {}})),
        "no turn's token",
    );
}

#[test]
fn a_host_that_lies_about_the_tests_fails() {
    let world = bare().with_project();
    let mut client = world.mcp();
    let mut run = json!({"turns": [start_hosted(&mut client, "quick")]});
    while let Some(turn) = run["turns"].get(0) {
        let reply = match text(&turn["kind"]) {
            "review" => approval(),
            _ => done(),
        };
        if turn["access"] == "write" {
            edit(turn, "answer.txt", "43\n");
        }
        submit(&mut client, turn, reply);
        run = client.follow();
    }
    assert!(matches!(text(&run["outcome"]), "failed" | "unverified"), "{run}");
    assert_eq!(run["gates"][0]["name"], "test");
    assert_ne!(run["gates"][0]["status"], "passed");
}

#[test]
fn a_turn_that_is_left_unanswered_is_a_gap_and_its_late_reply_is_refused() {
    let world = bare().with_project();
    world.configure_user("[limits]\ntimeout = '6s'");
    let mut client = world.mcp();
    let turn = start_hosted(&mut client, "quick");
    edit(&turn, "answer.txt", "42\n");
    submit(&mut client, &turn, done());
    let review = next_turn(&mut client);
    let run = world.json("status --watch").ended("unverified");
    assert_has(&run["gaps"], "unanswered");
    assert_has(
        client.refusal("submit_turn", json!({"token": review["token"], "reply": approval()})),
        "deadline",
    );
}

#[test]
fn a_reply_that_breaks_its_schema_is_asked_for_again_and_a_reviewers_edits_are_not_delivered() {
    let world = bare().with_project();
    let mut client = world.mcp();
    let turn = start_hosted(&mut client, "quick");
    edit(&turn, "answer.txt", "42\n");
    submit(&mut client, &turn, json!(format!("With d = {{}}, here it is: {} Bye.", done())));
    let review = next_turn(&mut client);
    submit(
        &mut client,
        &review,
        json!(format!(r#"Not {}, but {{"status": "could_not_review"}}"#, approval())),
    );
    let again = next_turn(&mut client);
    assert_eq!((text(&again["kind"]), again["token"] == review["token"]), ("review", false));
    edit(&again, "stray.txt", "x");
    submit(&mut client, &again, approval());
    assert_eq!(client.follow()["files"], json!(["answer.txt"]));
}

fn owner(world: &World) -> String {
    let pattern = format!("TRIBUNAL_HOME={}", world.path("state").display());
    let has = |pid: &str, file: &str, part: &str| {
        std::fs::read(format!("/proc/{pid}/{file}"))
            .is_ok_and(|it| String::from_utf8_lossy(&it).contains(part))
    };
    let mut pids = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .map(|it| it.file_name().display().to_string());
    pids.find(|pid| has(pid, "cmdline", "__detached") && has(pid, "environ", &pattern)).unwrap()
}

#[test]
fn a_token_and_its_edits_outlast_the_server_and_the_runs_own_process() {
    let world = bare().with_project();
    let (mut first, mut twin) = (world.mcp(), world.mcp());
    let turn = start_hosted(&mut first, "quick");
    edit(&turn, "notes.txt", "Half done.\n");
    drop(first);
    let pid = owner(&world);
    signal(&pid, Signal::KILL);
    eventually("the owner is gone", || !is_alive(&pid));

    assert_eq!(next_turn(&mut twin), turn);
    let run = finish(&mut world.mcp(), &turn);
    assert_eq!((text(&run["outcome"]), &run["usage"]["turns"]), ("verified", &json!(2)), "{run}");
    assert_eq!(twin.follow()["files"], json!(["answer.txt", "notes.txt"]));
}

#[test]
fn a_background_run_says_who_works_and_outlives_the_editor() {
    let world = world();
    world.configure_user("[agents.developer]\nmodel = 'large-1'");
    world.on("implement", &["mark working; await go; solve"]);
    let mut client = world.mcp();
    let started = client.call("start_run", json!({"request": "fix", "effort": "quick"}));
    assert_has(&started["agents"], "large-1");
    world.mark("working");
    assert_eq!(client.call("get_run", json!({"wait": 0.2}))["outcome"], "running");
    client.send(json!({"jsonrpc": "2.0", "id": "poll", "method": "tools/call", "params": {"name": "get_run"}}));
    assert_eq!(client.leave(), Some(0));
    world.release("go");
    assert_eq!(world.mcp().follow()["outcome"], "verified");
}

#[test]
fn cancelling_keeps_the_hosts_edits_and_voids_its_token() {
    let world = bare().with_project();
    let mut client = world.mcp();
    let turn = start_hosted(&mut client, "quick");
    edit(&turn, "notes.txt", "Half done.\n");
    let id = client.follow()["run"].take();
    let run = client.call("cancel_run", json!({"run": id}));
    assert_eq!((text(&run["outcome"]), &run["turns"]), ("cancelled", &json!([])));
    assert_eq!(world.git(&format!("show {}:notes.txt", run["branch"])), "Half done.");
    assert_has(
        client.refusal("submit_turn", json!({"token": turn["token"], "reply": done()})),
        "called off",
    );
    assert_ne!(start_hosted(&mut client, "quick")["worktree"], turn["worktree"]);
    world.json("cancel").expect(0);
}

#[test]
fn a_question_is_answered_through_the_model_unless_it_waives_evidence() {
    let world = suite_world();
    world.on("implement", &["rm -f tests/name; solve"]);
    let mut client = world.mcp();
    client.call("start_run", json!({"request": "fix", "effort": "standard"}));
    let plan = client.follow()["questions"][0].take();
    assert_has(&plan["document"], "Scripted plan.");
    client.call("answer_question", json!({"question": plan["id"], "choice": "approve"}));
    let waiver = client.follow()["questions"][0].take();
    assert_has(&waiver["options"], "allow");
    assert_has(
        client.refusal("answer_question", json!({"question": waiver["id"], "choice": "allow"})),
        "only the user",
    );
    assert_has(
        client
            .refusal("respond-to-mention", json!({"mentionId": waiver["id"], "decision": "allow"})),
        "only the user",
    );
    assert_eq!(client.call("get-mentions", json!({}))["mentions"][0]["id"], waiver["id"]);
    assert_eq!(
        client.call("get-mentions", json!({"status": "resolved"}))["mentions"][0]["userDecision"],
        "approve"
    );
}

#[test]
fn a_client_with_forms_puts_the_question_to_the_person_once() {
    for (fills_in, outcome) in [
        (json!({"action": "accept", "content": {"choice": "approve"}}), "verified"),
        (json!({"action": "cancel"}), "waiting"),
    ] {
        let world = world();
        let mut client = world.serve(&[]);
        client.greet("2025-11-25", json!({"elicitation": {"form": {}}}));
        client.fills_in = fills_in;
        client.call("start_run", json!({"request": "fix", "effort": "standard"}));
        eventually("it stops", || client.follow()["outcome"] == outcome);
        assert_eq!(client.forms.len(), 1);
        assert_has(&client.forms[0]["message"], "Scripted plan.");
    }
}

#[test]
fn a_client_with_no_handshake_repeats_its_call_with_the_answer() {
    let world = world();
    world.json("run fix --effort standard --detach").expect(0);
    world.json("status --watch").ended("waiting");
    let mut client = world.serve(&[]);
    client.greet("2026-07-28", json!({"elicitation": {"form": {}}}));
    let asked = client.request("tools/call", json!({"name": "get_run"}));
    assert_has(&asked["result"]["inputRequests"]["q1"]["params"]["message"], "Scripted plan.");
    let answers = json!({"q1": {"action": "accept", "content": {"choice": "approve"}}});
    client.request("tools/call", json!({"name": "get_run", "inputResponses": answers}));
    assert_eq!(client.follow()["outcome"], "verified");
}

#[test]
fn every_kind_of_workflow_starts() {
    let world = world();
    world.write("notes.md", "A note.\n").commit("Add a note");
    let mut client = world.mcp();
    let mut carry = |arguments: Value, outcome: &str| {
        client.call("start_run", arguments);
        let run = client.follow();
        assert_eq!(run["outcome"], outcome, "{run}");
        run
    };
    let plan = carry(json!({"workflow": "plan", "request": "fix", "yes": true}), "planned");
    assert_has(&plan["document"], "Scripted plan.");
    carry(json!({"workflow": "act", "target": plan["run"]}), "verified");
    assert_has(
        &carry(json!({"workflow": "meet", "request": "Pick a store"}), "planned")["document"],
        "Scripted decision",
    );
    assert_has(
        &carry(json!({"workflow": "refine", "target": "notes.md"}), "planned")["document"],
        "A note.",
    );
    carry(json!({"workflow": "issue_new", "request": "Wrong answer\nIt must be 42."}), "done");
    carry(json!({"workflow": "issue", "target": "1", "stage": "diagnose"}), "planned");
    world.write("answer.txt", "42\n");
    carry(json!({"workflow": "review"}), "reviewed");
    assert_has(client.refusal("start_run", json!({"workflow": "act", "pr": true})), "`pr`");
    assert_has(
        client.refusal("start_run", json!({"workflow": "issue", "target": "1", "post": false})),
        "`post`",
    );
    assert_has(
        client
            .refusal("start_run", json!({"workflow": "refine", "target": "../state/config.toml"})),
        "config.toml",
    );
    assert_has(
        client.refusal("start_run", json!({"request": "fix", "checks": ["true"]})),
        "checks",
    );
}

#[test]
fn cancelling_parallel_tasks_says_where_their_work_is() {
    let world = bare().with_project();
    let mut client = world.mcp();
    client.call(
        "start_run",
        json!({"request": "fix", "agents": "host", "effort": "standard", "yes": true}),
    );
    let task =
        |id| json!({"id": id, "title": id, "instructions": "", "files": [id], "depends_on": []});
    let mut turn = next_turn(&mut client);
    while turn["kind"] != "implement" {
        let plan = json!({"summary": "Two.", "size": "medium", "tasks": [task("a"), task("b")], "problems": [], "verdict": "APPROVED", "reasons": []});
        submit(&mut client, &turn, plan);
        turn = next_turn(&mut client);
    }
    edit(&turn, "notes.txt", "Half done.\n");
    let id = client.follow()["run"].take();
    assert_has(&client.call("cancel_run", json!({"run": id}))["notes"], "/saved/task-");
}
