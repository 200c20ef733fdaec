//! Meetings that the host holds itself.

use serde_json::{Value, json};
use tribunal_testkit::assert_has;
use tribunal_testkit::mcp::Client;

use super::text;
use crate::world;

const PROPOSAL: &str = "Store 42.\n- [ ] developer: Fix the answer. Acceptance: the test passes";

fn open(client: &mut Client) -> Value {
    client.call("start-meeting", json!({"topic": "The answer", "agenda": ["Which number"], "departments": ["architecture", "engineering"]}))["meetingId"].take()
}

fn entry(id: &Value, speaker: &str, round: i64, stance: &str, content: &str) -> Value {
    json!({"meetingId": id, "speakerRole": speaker, "agendaItemIndex": 0, "roundNumber": round, "stance": stance, "content": content})
}

fn round(client: &mut Client, id: &Value, number: i64, architect: &str) {
    client.call("add-transcript", entry(id, "planner", number, "speaking", PROPOSAL));
    client.call("add-transcript", entry(id, "architect", number, architect, "My view."));
    client.call("add-transcript", entry(id, "engineer", number, "agree", "Fine."));
}

#[test]
fn a_standing_objection_or_a_missing_vote_is_no_consensus() {
    let world = world();
    let mut client = world.mcp();
    let id = open(&mut client);
    let which = json!({"meetingId": id});
    for (number, architect, consensus) in
        [(1, "disagree", false), (2, "speaking", false), (3, "agree", true)]
    {
        round(&mut client, &id, number, architect);
        assert_eq!(
            client.call("generate-minutes", which.clone())["consensus"],
            consensus,
            "{number}"
        );
        assert_eq!(client.call("execute-tasks", which.clone())["totalTasks"], u64::from(consensus));
    }
}

#[test]
fn strangers_and_impossible_rounds_are_refused_and_repeats_change_nothing() {
    let world = world();
    let (mut client, mut twin) = (world.mcp(), world.mcp());
    let id = open(&mut client);
    assert_eq!(open(&mut twin), id);
    assert_has(client.refusal("add-transcript", entry(&id, "intern", 1, "agree", "Hi.")), "intern");
    for number in [-1, 3, 999] {
        assert_has(
            client.refusal("add-transcript", entry(&id, "architect", number, "agree", "Yes.")),
            "round",
        );
    }
    let said = entry(&id, "planner", 1, "speaking", PROPOSAL);
    assert_eq!(client.call("add-transcript", said.clone()), twin.call("add-transcript", said));
    world.tribunal(&["tell", text(&id), "Mind the tests"]).expect(0);
    assert_eq!(
        twin.call("add-transcript", entry(&id, "architect", 1, "agree", "Yes."))["userComments"],
        json!(["Mind the tests"])
    );

    client.call("cancel-meeting", json!({"meetingId": id}));
    assert_eq!(twin.call("list-meetings", json!({"status": "cancelled"}))["meetings"][0]["id"], id);
    assert_has(
        twin.refusal("add-transcript", entry(&id, "engineer", 1, "agree", "Yes.")),
        "cancelled",
    );
}

#[test]
fn action_items_are_built_by_a_real_run_whose_workers_and_costs_are_reported() {
    let world = world();
    let mut client = world.mcp();
    let id = open(&mut client);
    let which = json!({"meetingId": id});
    round(&mut client, &id, 1, "agree");
    client.call(
        "add-transcript",
        entry(&id, "planner", 1, "speaking", "- [ ] developer: Nobody voted on this"),
    );
    client.call("generate-minutes", which.clone());
    assert_eq!(
        client.call("get-minutes", which.clone())["actionItems"][0]["acceptanceCriteria"],
        json!(["the test passes"])
    );
    client.call("start_run", json!({"workflow": "act", "target": id, "yes": true}));
    let run = client.follow();
    assert_eq!(run["outcome"], "verified", "{run}");

    assert_eq!(
        client.call("get-task-report", which)["summary"],
        json!({"totalWorkers": 1, "completed": 1, "failed": 0, "pending": 0, "totalCost": 0.01})
    );
    assert_eq!(
        client.call("get-cost-summary", json!({}))["totalUsd"],
        world.json("show").json()["usage"]["cost_usd"]
    );
    assert_has(client.call("get-agent-tree", json!({})), "developer");
    let next = client.call(
        "chain-meeting",
        json!({"previousMeetingId": id, "topic": "Next", "agenda": ["More"]}),
    );
    assert_has(&next["previousMinutes"], "Store 42.");
}

#[test]
fn minutes_that_are_only_a_file_give_their_open_tasks() {
    let world = world();
    world.write(
        "docs/open-coleslaw/2026-01-05_001_orders.md",
        "# Meeting Minutes — Orders\n\n## Action Items\n- [x] Pick\n- [ ] engineer: Add a table\n",
    );
    let tasks = world.mcp().call("execute-tasks", json!({"meetingId": "2026-01-05_001_orders"}));
    assert_eq!(
        (&tasks["totalTasks"], &tasks["departments"][0]["tasks"][0]["title"]),
        (&json!(1), &json!("Add a table"))
    );
}
