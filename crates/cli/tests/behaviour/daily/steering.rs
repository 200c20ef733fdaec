//! `tell`, `--attach`, and a role's MCP servers.

use serde_json::json;
use tribunal_testkit::{World, assert_has, assert_lacks};

use super::id;
use crate::world;

fn tell(world: &World, words: &str) {
    world.json(&format!("tell {} {words}", id(&world.json("status").json()[0]))).expect(0);
}

#[test]
fn a_comment_reaches_the_next_turn_and_one_during_the_review_gets_another() {
    let world = world();
    world
        .on("implement", &["mark working; await told; solve"])
        .on("review", &["mark reading; await again; approve", "approve"]);
    let run = world.start_run(&["--max-iterations", "1"]);
    world.mark("working");
    tell(&world, "'use tabs'");
    world.release("told");
    world.mark("reading");
    world.json("tell 'and no globals'").expect(0);
    world.release("again");
    let run = run.wait().ended("verified");
    assert_has(world.prompt("review", 1), "use tabs");
    assert_eq!(
        (&world.call("review", 2)["input"]["told"], &run["notes"]),
        (&json!(["use tabs", "and no globals"]), &json!([]))
    );
    assert_eq!(world.call("review", 2)["input"]["files"], json!(["answer.txt"]));
    assert_has(world.json(&format!("tell {} late", id(&run))).expect(1).stderr, "run --continue");
}

#[test]
fn now_keeps_the_turns_edits_and_starts_it_again() {
    let world = world();
    world.on("implement", &["echo half >half.txt; mark working; await never", "solve"]);
    let run = world.start_run(&[]);
    world.mark("working");
    tell(&world, "'the other way' --now");
    let run = run.wait().ended("verified");
    assert_eq!(
        (world.delivered(&run), &run["usage"]["turns"]),
        (vec!["answer.txt".to_owned(), "half.txt".to_owned()], &json!(3))
    );
    assert_has(world.prompt("implement", 2), "the other way");
}

#[test]
fn attachments_reach_each_role_as_copies_without_secrets() {
    let (world, token) = (world(), format!("ghp_{}", "a1".repeat(18)));
    world
        .write("../crash.log", [b"boom \xff ", token.as_bytes()].concat())
        .write("../shot.png", b"\x89PNG....")
        .write("../core", b"\0\x01\xff");
    world.json("run fix --attach ../crash.log --attach ../shot.png --max-turns 1").ended("paused");
    world.sh("rm ../crash.log ../shot.png");
    world.json("resume --max-turns 3").ended("verified");
    for kind in ["plan", "implement", "review"] {
        assert_has(world.prompt(kind, 1), "boom");
        let image = world.call(kind, 1)["attachments"][1].take();
        assert_eq!(
            (&image["image_type"], std::fs::read(image["path"].as_str().unwrap()).unwrap().len()),
            (&json!("image/png"), 8)
        );
    }
    assert_lacks(world.stored(), &token);
    for (file, fault) in [("../core", "neither a text nor"), ("../none", "is not a file")] {
        assert_has(world.json(&format!("run fix --attach {file}")).expect(2).stderr, fault);
    }
}

#[test]
fn only_the_user_can_give_a_role_a_server() {
    let world = world();
    world.configure_user(
        "[mcp_servers.browser]\ncommand = ['serve']\n[agents.developer]\nmcp_servers = ['browser']",
    );
    world.configure("[[gates]]\nname = 'test'\ncommand = 'sh test.sh'\n[agents.reviewer]\nmcp_servers = ['browser']");
    assert_has(world.run(&[]).expect(0).stderr, "agents.reviewer.mcp_servers");
    assert_eq!(
        (
            &world.call("implement", 1)["mcp_servers"][0]["command"],
            &world.call("review", 1)["mcp_servers"]
        ),
        (&json!(["serve"]), &json!([]))
    );
}
