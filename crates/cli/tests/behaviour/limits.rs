//! Each stated limit holds just under and refuses just over, in bounded memory.

use serde_json::json;
use tribunal_testkit::{Ran, World, assert_has};

const MIB: usize = 1 << 20;

/// Every process may have 512 MiB of data.
fn capped() -> World {
    let mut world = crate::world();
    let script = format!("ulimit -d 524288 && exec {:?} \"$@\"", world.binary);
    world.binary = world.program("capped", &script).path("capped");
    world
}

/// `start`, and then lines of words up to the size.
fn of_size(start: &str, line: &str, bytes: usize) -> String {
    (start.to_owned() + &line.repeat(bytes / line.len() + 1))[..bytes].to_owned()
}

fn holds_at(limit: usize, refusal: &str, try_with: impl Fn(&World, usize) -> Ran) {
    try_with(&capped(), limit).expect(0);
    let over = try_with(&capped(), limit + 1);
    assert!(matches!(over.code, Some(1 | 2)), "{}", over.stderr);
    assert_has(over.stdout + &over.stderr, refusal);
}

#[test]
fn a_request() {
    holds_at(MIB, "limit of 1 MiB", |world, bytes| {
        world.write("../request.md", of_size("fix the answer\n", "and so on\n", bytes));
        world.json("run --file ../request.md --effort quick")
    });
}

#[test]
fn an_issue() {
    holds_at(MIB, "limit of 1 MiB", |world, bytes| {
        world.write(
            ".claude/.idd/issues/1.md",
            of_size("---\ntitle: Fix\n---\n", "and so on\n", bytes),
        );
        world.json("issue show 1 -R local")
    });
}

#[test]
fn a_config_a_role_and_a_skill() {
    let entry = "---\nname: large\ndescription: A large one.\n---\n";
    for (path, start, command) in [
        (".tribunal/config.toml", "", "config"),
        (".tribunal/roles/large.md", entry, "roles large"),
        (".tribunal/skills/large/SKILL.md", entry, "skills large"),
    ] {
        holds_at(MIB, "limit of 1 MiB", |world, bytes| {
            world.write(path, of_size(start, "# and so on\n", bytes)).json(command)
        });
    }
}

#[test]
fn a_reply() {
    holds_at(16 * MIB, "limit of 16 MiB", |world, bytes| {
        let start = r#"{"reply":{"status":"reviewed","findings":[],"more":""#;
        world.write("../agent/reply.json", of_size(start, "and so on ", bytes - 3) + "\"}}");
        world.on("review", &["cat $here/reply.json"]).run(&[])
    });
}

#[test]
fn the_tasks_of_a_plan() {
    holds_at(2000, "limit of 2,000 tasks", |world, tasks| {
        let task = |at: usize| {
            let before = Vec::from_iter(at.checked_sub(1).map(|at| format!("t{at}")));
            json!({"id": format!("t{at}"), "title": "Add", "instructions": "", "files": [format!("{at}.txt")], "depends_on": before})
        };
        let plan =
            json!({"summary": "", "size": "medium", "tasks": Vec::from_iter((0..tasks).map(task))});
        world.write("../agent/plan.json", json!({"reply": plan}).to_string());
        world
            .on("plan", &["cat $here/plan.json"])
            .json("plan it --effort standard --max-turns 9000")
    });
}

#[test]
fn a_batch() {
    let start =
        |world: &World| world.json("batch ../batch.txt --effort quick --max-turns 2 --jobs 1");
    holds_at(16 * MIB, "limit of 16 MiB", |world, bytes| {
        start(world.write("../batch.txt", of_size("fix the answer\n# ", "and so on ", bytes)))
    });
    let world = capped();
    let lines = |count| String::from_iter((0..count).map(|n| format!("fix item {n}\n")));
    let batch = start(world.write("../batch.txt", lines(10_000))).ended("paused");
    assert_eq!(batch["items"][9999]["outcome"], "not_started");
    assert_has(
        start(world.write("../batch.txt", lines(10_001))).expect(2).stderr,
        "limit of 10000",
    );
}

#[test]
fn an_mcp_message() {
    let world = capped();
    let mut client = world.mcp();
    let of = |bytes: usize| json!({"name": "x".repeat(bytes - r#"{"name":""}"#.len())});
    assert!(!client.refusal("get_skill", of(16 * MIB)).contains("16 MiB"));
    assert_has(client.refusal("get_skill", of(16 * MIB + 1)), "limit of 16 MiB");
    assert!(client.request("ping", json!({}))["result"].is_object());
}
