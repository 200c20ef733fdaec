//! Where gates come from, and how they run.

use serde_json::json;
use tribunal_testkit::{World, assert_has, is_alive};

use crate::{bare, world};

#[test]
fn check_replaces_the_gates_and_all_of_them_must_pass() {
    let run = world().run(&["--check", "true", "--check", "test -e other.txt"]).ended("failed");
    let results: Vec<_> = run["gates"]
        .as_array()
        .unwrap()
        .iter()
        .map(|gate| json!([gate["name"], gate["status"]]))
        .collect();
    assert_eq!(results, [json!(["check", "passed"]), json!(["check 2", "failed"])]);
}

#[test]
fn the_briefing_comes_before_the_first_turn() {
    let world = world();
    let stderr = world.run(&[]).stderr;
    let briefing = stderr.split("> implement").next().unwrap();
    for part in [
        &format!("main at {}", &world.git("rev-parse HEAD")[..10]),
        "scripted (developer, reviewer)",
        "Payer",
        "test: sh test.sh",
        "1 gate can start",
    ] {
        assert_has(briefing, part);
    }
}

#[test]
fn a_gate_that_cannot_start_is_refused_before_anything_is_paid_for() {
    let world = world();
    world.write("local.sh", "true");
    for (command, fault) in [
        ("FOO=1 no-such-runner --all", "`no-such-runner` was not found"),
        ("sh local.sh", "local.sh is not committed"),
        ("if true; then", "correct its command"),
        ("sh tset.sh", "there is no tset.sh"),
        ("cd . && no-such-tool", "`no-such-tool` was not found"),
    ] {
        assert_has(world.run(&["--check", command]).expect(2).stderr, fault);
    }
    assert_has(
        world
            .configure("setup = 'echo no registry; false'\n[[gates]]\nname='t'\ncommand='true'")
            .run(&[])
            .expect(2)
            .stderr,
        "no registry",
    );
    assert_eq!(
        (world.call_count("implement"), world.tribunal(&["status", "--json"]).json()),
        (0, json!([]))
    );
}

#[test]
fn a_gate_that_hangs_is_ended_and_fails() {
    let world = world();
    world.configure("[limits]\nretries = 0\n[[gates]]\nname = 'test'\ncommand = 'sleep 600 & echo $!; wait'\ntimeout = '1s'");
    let run = world.run(&[]).ended("failed");
    assert_eq!(run["gates"][0]["status"], "timed_out");
    assert!(!is_alive(run["gates"][0]["output"].as_str().unwrap().lines().next().unwrap()));
}

#[test]
fn what_a_gate_rewrites_is_neither_delivered_nor_seen_by_the_next_gate() {
    let world = world();
    world.write("notes.txt", "untidy\n").configure(
        "[[gates]]\nname = 'format'\ncommand = 'echo tidy >notes.txt; echo built >app'
         [[gates]]\nname = 'test'\ncommand = 'grep -q untidy notes.txt && test -e app && sh test.sh'",
    );
    let run = world.run(&[]).ended("verified");
    assert_eq!(world.delivered(&run), ["answer.txt"]);
    assert_has(&run["notes"], "notes.txt");
}

/// A project whose scripted `yarn` copies its lock file into `node_modules`.
fn yarn_world(package: &str) -> World {
    let world = world();
    world.program("bin/yarn", "echo installing; mkdir -p node_modules; cat yarn.lock web/package.json answer.txt >node_modules/seen");
    world
        .write("yarn.lock", "one\n")
        .write("package.json", package)
        .write("web/package.json", "{}\n")
        .gate("sh test.sh");
    world
}

#[test]
fn dependencies_are_installed_again_only_when_a_manifest_or_they_themselves_change() {
    let world = yarn_world(r#"{"dependencies": {}}"#);
    let installs_so_far = || world.stored().matches("installing\n").count();
    world.on("implement", &["test -e node_modules/seen && solve"]);
    assert_eq!(world.delivered(&world.run(&[]).ended("verified")), ["answer.txt"]);
    world.run(&[]).ended("verified");
    assert_eq!(installs_so_far(), 2, "one for agents and one for gates");
    world.on("implement", &["echo '{ }' >web/package.json; solve"]).run(&[]).ended("verified");
    assert_eq!(installs_so_far(), 3);

    let patches_dependencies =
        "! grep -q patched node_modules/seen && echo patched >>node_modules/seen && sh test.sh";
    world.on("implement", &["solve"]).run(&["--check", patches_dependencies]).ended("verified");
}

#[test]
fn an_install_with_scripts_is_made_again_for_every_tree() {
    let world = yarn_world(r#"{"dependencies": {}, "scripts": {"postinstall": "generate"}}"#);
    world.run(&["--check", "grep -q 42 node_modules/seen"]).ended("verified");
}

#[test]
fn a_gate_that_passes_by_rewriting_the_change_has_not_tested_it() {
    let world = world();
    world.on("implement", &["echo 40 >answer.txt; finish"]);
    let run = world
        .run(&["--check", "sed s/40/42/ answer.txt >x; mv x answer.txt; sh test.sh"])
        .ended("failed");
    assert_has(&run["reason"], "had to rewrite it: answer.txt");
}

#[test]
fn what_setup_builds_from_the_source_is_built_again_for_every_tree() {
    let world = world();
    world.configure("setup = 'mkdir -p node_modules dist; cp answer.txt test.sh dist'\n[[gates]]\nname = 'test'\ncommand = 'cd dist && sh test.sh'");
    assert_eq!(world.delivered(&world.run(&[]).ended("verified")), ["answer.txt"]);
}

#[test]
fn cargo_is_detected_and_a_stale_lock_file_goes_back_to_the_agent() {
    let world = bare().with_agent();
    world.install_rust().write(
        "Cargo.toml",
        "[package]\nname = \"sum\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
    );
    world.write(
        "src/lib.rs",
        "pub fn sum() -> u8 { 41 }\n#[test]\nfn is_42() { assert_eq!(sum(), 42); }\n",
    );
    world.sh("cargo generate-lockfile --offline");
    let first = "sed '1s/41/42/' src/lib.rs >x; mv x src/lib.rs; sed 's/0.1.0/0.2.0/' Cargo.toml >x; mv x Cargo.toml; finish";
    let run = world
        .commit("Start")
        .on("implement", &[first, "cargo build --offline; finish"])
        .run(&[])
        .ended("verified");
    assert_has(world.prompt("implement", 2), "had to rewrite it: Cargo.lock");
    assert_eq!(world.delivered(&run), ["Cargo.lock", "Cargo.toml", "src/lib.rs"]);
    assert_eq!(run["baseline"][0]["status"], "failed");
}
