//! What the real runners are made to report, and how few tests a narrowed run takes.

use serde_json::{Value, json};
use tribunal_testkit::World;

use crate::{bare, tool};

/// The receipt for a branch on which `edit` has run.
fn verified(world: &World, edit: &str) -> Value {
    world.commit("Start").sh(&format!("git switch -qc work; {edit}"));
    world.commit("Work").json("verify work --base main").json()
}

/// Each new failure as `suite|name`, and `|setup` if its body never ran.
fn failures(receipt: &Value) -> Vec<String> {
    let brief = |it: &Value| {
        let [suite, name] = ["suite", "name"].map(|key| it[key].as_str().unwrap());
        format!("{suite}|{name}{}", if it["in_setup"] == true { "|setup" } else { "" })
    };
    let failures = receipt["executed"]["proof"]["failures"].as_array();
    let mut all = Vec::from_iter(failures.expect("a proof").iter().map(brief));
    all.sort();
    all
}

const BREAK: &str = "echo bad >state.txt";

/// Its tests read `state.txt`, which holds `good`.
fn project() -> World {
    let world = bare();
    world.write("state.txt", "good\n");
    world
}

fn node(scripts: Value) -> World {
    let world = project();
    world.install("node npm").write("../home/.npmrc", "offline=true\nupdate-notifier=false\n");
    for name in ["jest", "mocha", "tap", "vitest"] {
        world.link(name, &tool("bin").join(name));
    }
    world.write("package.json", json!({"name": "shop", "scripts": scripts}).to_string());
    world
}

#[test]
fn the_scripts_around_a_red_test_script_run() {
    let world = node(json!({
        "pretest": "cd test",
        "test": "mocha && npm run name -- state.txt",
        "name": "test $npm_package_name = shop && grep good",
        "posttest": "! grep bad state.txt",
    }));
    world.write("test/a.js", "it('old', () => { throw Error('old') }); it('fine', () => {})");
    world.gate("npm test");
    let receipt = verified(&world, BREAK);
    assert_eq!(failures(&receipt), ["! grep bad state.txt|", "grep good state.txt|"]);
    assert_eq!(receipt["executed"]["proof"]["tests"]["passed"], 1);
}
