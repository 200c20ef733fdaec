//! Finding a set-up and gates that work, and what happens when there are none.

use serde_json::json;
use tribunal_testkit::{World, assert_has, assert_lacks};

use crate::{bare, world};

/// It has test files, and nothing that says how to run them. They need `ready`, which git ignores.
fn unknown_project() -> World {
    let world = bare().with_project().with_agent();
    world.sh("git rm -rq .tribunal; echo ready >.gitignore");
    world.write("test.sh", format!("test -e ready || exit 127\n{}", world.read("test.sh")));
    world.commit("Need a set-up");
    world
}

fn recipe(setup: &str, test: &str) -> String {
    let gates = json!([{"name": "test", "kind": "test", "command": test}]);
    let reply = json!({"status": "found", "explanation": "Scripted.", "setup": [{"command": setup}], "gates": gates});
    format!("echo edit >>answer.txt; reply '{reply}'")
}

#[test]
fn an_agents_recipe_counts_once_it_runs_tests_and_is_kept_until_a_manifest_changes() {
    let world = unknown_project();
    let works = recipe("touch ready", "sh test.sh");
    world.on(
        "setup",
        &[&recipe("echo no such tool; false", "sh test.sh"), &recipe("true", "true"), &works],
    );
    let ran = world.run(&[]);
    let run = ran.ended("verified");
    assert_eq!(json!([run["usage"]["turns"], world.delivered(&run)]), json!([5, ["answer.txt"]]));
    assert_has(world.prompt("setup", 2), "no such tool");
    assert_has(world.prompt("setup", 3), "nothing shows that tests ran");
    assert_has(&ran.stderr, "Setup    touch ready");

    world.run(&[]).ended("verified");
    world.json(&format!("verify {} --base main", run["head"])).ended("verified");
    assert_eq!(world.call_count("setup"), 3);
    world.write("package.json", "{}").commit("Add a manifest").run(&[]).ended("verified");
    assert_eq!(world.call_count("setup"), 4);
}

#[test]
fn init_writes_the_recipe_that_works_and_can_take_it_back() {
    let world = unknown_project();
    world.configure("[limits]\nretries = 1\n");
    world.on("setup", &[&recipe("touch ready", "sh test.sh")]).run(&[]).ended("verified");
    world.sh("$TRIBUNAL init --mcp none");
    let config = world.json("config").json()["config"].take();
    assert_eq!(
        json!([config["setup"], config["gates"][0]["command"], config["limits"]["retries"]]),
        json!(["touch ready", "sh test.sh", 1])
    );
    world.sh("$TRIBUNAL init --remove");
    assert_eq!(world.git("status --porcelain"), "");
}

#[test]
fn three_recipes_that_fail_pause_the_run_and_resume_tries_them_again_for_nothing() {
    let world = unknown_project();
    world.on("setup", &[&recipe("prepare", "sh test.sh")]);
    let run = world.run(&[]).ended("paused");
    assert_has(&run["reason"], "cannot run in this environment");
    assert_has(&run["reason"], "`prepare` was not found");
    assert_eq!([world.call_count("setup"), world.call_count("implement")], [3, 0]);

    world.program("bin/prepare", "touch ready").json("resume").ended("verified");
    assert_eq!(world.call_count("setup"), 3);
}

#[test]
fn an_agent_that_names_what_is_missing_is_asked_again_only_on_resume() {
    let world = unknown_project();
    world.on(
        "setup",
        &[
            r#"reply '{"status":"impossible","explanation":"It needs libfoo."}'"#,
            &recipe("touch ready", "sh test.sh"),
        ],
    );
    assert_has(&world.run(&[]).ended("paused")["reason"], "It needs libfoo.");
    assert_eq!(world.call_count("setup"), 1);
    world.json("resume").ended("verified");
}

#[test]
fn a_base_that_cannot_be_tested_costs_no_further_turn_and_is_not_blamed_on_the_change() {
    let world = world();
    world
        .write("test.sh", format!("helper || exit\n{}", world.read("test.sh")))
        .commit("Need a helper");
    let run = world.run(&[]).ended("paused");
    assert_has(&run["reason"], "the environment is at fault");
    assert_has(&run["reason"], "helper: ");
    assert_eq!(run["usage"]["turns"], 1);

    let receipt = world.json(&format!("verify {} --base main", run["head"])).ended("unverified");
    assert_has(&receipt["executed"]["gates"][0]["output"], "not found");
    world.program("bin/helper", "true").json("resume").ended("verified");
    assert_eq!(world.call_count("implement"), 1);
}

/// Its scripted `make` runs each target's script.
fn make_project() -> World {
    let world = unknown_project();
    world.program("bin/make", "sh \"$2.sh\"").write("Makefile", "test:\n").commit("Use make");
    world
}

#[test]
fn each_set_up_file_for_other_agents_is_read() {
    let workflow = "jobs:\n  copilot-setup-steps:\n    steps:\n      - uses: actions/checkout@v5\n      - run: sudo apt-get install x\n      - run: touch ready\n";
    for (file, text) in [
        (".github/workflows/copilot-setup-steps.yml", workflow),
        (".cursor/environment.json", "\u{feff}{\"install\": \"touch ready\"}"),
        (".openhands/setup.sh", "touch ready\n"),
        (
            ".devcontainer/devcontainer.json",
            "{ // Notes\r\n\"postCreateCommand\": [\"touch\", \"ready\"], }",
        ),
    ] {
        let world = make_project();
        world.install("bash").write(file, text).commit("Set up").run(&[]).ended("verified");
        assert_eq!(world.call_count("setup"), 0, "{file}");
    }
}

#[test]
fn a_set_up_file_is_not_run_without_a_sandbox() {
    let world = make_project();
    world
        .configure_user("mode = 'off'")
        .write(".devcontainer.json", r#"{"postCreateCommand": "touch ~/.bashrc"}"#);
    world.install("bash").commit("Set up").sh("$TRIBUNAL init --mcp none");
    assert!(!world.path("home/.bashrc").exists());
}

#[test]
fn a_detected_check_that_cannot_judge_is_left_out_and_named() {
    let world = make_project();
    world.write("Makefile", "test:\nlint:\n").write("lint.sh", "echo cannot download; exit 1");
    world.write(".pre-commit-config.yaml", "").sh("git add -f $(touch ready; echo ready)");
    let run = world.commit("Lint").run(&[]).ended("verified");
    assert_has(&run["left_out"], "`pre-commit` was not found");
    assert_has(&run["left_out"], "cannot download");
    assert_eq!(run["gates"].as_array().unwrap().len(), 1);
}

#[test]
fn a_declared_version_comes_from_a_manager_or_is_named_when_set_up_fails() {
    let world = world();
    world.program("bin/node", "echo v18.1.0").write(".nvmrc", "22\r\n");
    world.configure(
        "setup = 'node --version | grep v22'\n[[gates]]\nname = 'test'\ncommand = 'sh test.sh'",
    );
    assert_has(
        world.run(&[]).expect(2).stderr,
        ".nvmrc asks for node 22, and this machine has 18.1.0",
    );
    world.program("home/.nvm/versions/node/v22.3.0/bin/node", "echo v22.3.0");
    world.run(&[]).ended("verified");
}

#[test]
fn gates_get_no_variable_that_changes_results() {
    let check = "test -z \"$CI$NO_COLOR\" && sh test.sh";
    world().run(&["--check", check]).ended("verified");
}

#[test]
fn backtest_judges_merged_commits_and_runs_each_tree_once() {
    let world = world();
    let runs = world.path("agent/runs");
    world.gate(&format!("git rev-parse HEAD^{{tree}} >>{runs:?}; sh test.sh"));
    world.write("answer.txt", "42\n").commit("Fix").write("notes.txt", "x").commit("Note");
    world.write("answer.txt", "43\n").commit("Break");
    let result = world.json("backtest --last 3").expect(0).json();
    let commits = result["commits"].as_array().unwrap().iter();
    assert_eq!(
        json!(Vec::from_iter(commits.map(|it| [&it["subject"], &it["outcome"]]))),
        json!([["Fix", "verified"], ["Note", "unverified"], ["Break", "failed"]])
    );
    let fixed = world.git("rev-parse HEAD~2^{tree}");
    assert_eq!(std::fs::read_to_string(runs).unwrap().matches(&fixed).count(), 1);
    let text = world.tribunal(&["backtest", "--last", "1"]).stdout;
    assert_has(&text, "1 failed");
    assert_has(&text, "one run of the gates takes");
    assert_lacks(world.json("status").stdout, "Break");
    assert_eq!(world.call_count("implement"), 0);
}

#[test]
fn checkouts_move_out_of_a_hidden_state_folder_with_what_was_there() {
    let mut world = world();
    world.sh("mv ../state ../home/.state; mkdir ../home/.state/projects; echo kept >../home/.state/projects/old");
    world.set_env("TRIBUNAL_HOME", world.path("home/.state"));
    world.on("implement", &["mark place $(pwd -P); solve"]).run(&[]).ended("verified");
    assert_has(world.mark("place"), "/home/tribunal-checkouts/");
    assert_eq!(
        world.sh("cat ../home/.state/projects/old; ls -ld ../home/tribunal-checkouts | cut -c1-10"),
        "kept\ndrwx------"
    );
}

#[test]
fn history_is_there_in_a_blobless_clone() {
    let mut world = world();
    world
        .write("old.txt", "old\n")
        .commit("Add")
        .sh("git tag v1; git rm -q old.txt; git config uploadpack.allowFilter true");
    world.commit("Remove").sh("git clone -q --filter=blob:none file://$PWD ../clone");
    world.cwd = world.path("clone");
    let check = "git diff --stat origin/main main && git describe --tags && git show v1:old.txt && sh test.sh";
    world.run(&["--check", check]).ended("verified");
}
