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
    // It stands for a server.
    world.configure_user(&format!("readable = [{:?}]", world.repo));
    let check = "git diff --stat origin/main main && git describe --tags && git show v1:old.txt && sh test.sh";
    world.run(&["--check", check]).ended("verified");
}

/// Its scripted `npm` installs nothing. Its scripted `jest` runs the shell scripts `*.test.js` in the
/// folder that it is given. One that exits with 2 or 3 does not load, the first for want of a package.
fn node_project(script: &str) -> World {
    let world = bare();
    let npm = r#"test $1 != run || eval "$(sed -n 's/.*"test":"\([^"]*\)".*/\1/p' package.json)""#;
    let jest = r#"for file in ${1:-test}/*.test.js; do
        test -e $file || continue
        sh $file; code=$?; said=
        case $code in 0) status=passed;; *) status=failed; failed=1;; esac
        tests="{\"title\":\"$file\",\"status\":\"$status\"}"
        case $code in 2) tests= said="Cannot find module 'pad'";; 3) tests= said="x is not a function";; esac
        all="$all,{\"name\":\"$file\",\"status\":\"$status\",\"message\":\"$said\",\"assertionResults\":[$tests]}"
    done
    echo "{\"testResults\":[${all#,}]}" >$TRIBUNAL_REPORTS/$$.tests.json; exit ${failed:-0}"#;
    world.program("bin/npm", npm).program("bin/jest", jest).write("package.json", package(script));
    world.write("answer.txt", "41\n").write("test/answer.test.js", "grep 42 answer.txt");
    world.write("name.txt", "Ada\n").write("test/true.test.js", "true");
    world
}

fn package(script: &str) -> String {
    json!({"scripts": {"test": script}}).to_string()
}

/// The receipt of a change that fixes the answer, and breaks the name.
fn verify_a_regression(world: &World, outcome: &str) -> serde_json::Value {
    world.commit("Start").write("answer.txt", "42\n").write("name.txt", "Bob\n").commit("Change");
    world.json("verify HEAD --base HEAD~").ended(outcome)
}

#[test]
fn a_nested_project_gets_a_gate_unless_the_outer_one_runs_its_tests() {
    for (script, gates) in [("jest", 2), ("jest; jest web/test", 1)] {
        let world = node_project(script);
        world.write("web/package.json", package("jest"));
        world.write("web/test/name.test.js", "grep Ada $(git rev-parse --show-toplevel)/name.txt");
        let receipt = verify_a_regression(&world, "failed");
        assert_has(&receipt["reason"], "name.test.js");
        assert_eq!(receipt["executed"]["gates"].as_array().unwrap().len(), gates);
    }
}

#[test]
fn tests_that_no_gate_runs_are_named() {
    let world = node_project("jest");
    world.write("web/package.json", package("exit 1")).write("web/test/a.test.js", "");
    world.write("more/b.test.js", "").write("examples/c.test.js", "");
    world.write("tap-snapshots/d.test.cjs", "");
    let not_run = verify_a_regression(&world, "verified")["executed"]["left_out"].take();
    assert_has(&not_run[0], "the project in web");
    assert_has(&not_run[1], "more/b.test.js, since");
}

#[test]
fn an_old_failure_in_a_chain_of_runners_hides_no_later_one() {
    let world = node_project("jest && jest more");
    world.write("test/old.test.js", "false").write("more/name.test.js", "grep Ada name.txt");
    assert_has(&verify_a_regression(&world, "failed")["reason"], "more/name.test.js");
}

#[test]
fn a_gate_that_finds_none_of_its_tests_is_no_pass_beside_one_that_does() {
    let world = node_project("jest nowhere");
    world.program("bin/go", "sh test.sh").write("go.mod", "").write("a.go", "");
    world.write("test.sh", "grep -q 42 answer.txt || printf 'not '; echo ok 1 - answer; echo 1..1");
    assert_has(&verify_a_regression(&world, "unverified")["reason"], "no tests ran in `node test`");
}

#[test]
fn a_fallback_test_command_that_runs_fewer_tests_is_refused() {
    let world = node_project("sh first.sh && jest more");
    world.write("first.sh", "jest").write("test/pad.test.js", "exit 2");
    world.write("more/answer.test.js", "grep 42 answer.txt");
    let receipt = verify_a_regression(&world, "unverified");
    assert_eq!(receipt["executed"]["gates"][0]["command"], "npm run test");
    assert_has(&receipt["reason"], "cannot load test/pad.test.js");
}

#[test]
fn a_file_that_loads_on_neither_tree_ends_unverified() {
    let world = node_project("jest");
    world.write("test/name.test.js", "exit 3");
    let receipt = verify_a_regression(&world, "unverified");
    assert_has(&receipt["reason"], "`test/name.test.js` does not load, here or on the base");
}

#[test]
fn a_command_that_names_no_test_gives_way_to_one_that_does() {
    for rake in ["exit 1", "exit 0"] {
        let world = bare().with_project();
        world
            .program("bin/rake", rake)
            .program("bin/ruby", "sh test.sh")
            .sh("git rm -rq .tribunal");
        world.write("Rakefile", "Rake::TestTask.new").write("test/a_test.rb", "");
        let receipt = verify_a_regression(&world, "verified");
        assert_has(&receipt["executed"]["gates"][0]["command"], "ruby -Ilib");
    }
}

#[test]
fn tox_s_command_gets_its_variables_and_what_it_does_not_select_gets_a_gate() {
    let world = bare();
    let python = r#"case $* in
        gen.py) touch made; exit;;
        *--ignore=unit*) file=more/test_name.py;;
        *pytest\ unit*) file=unit/test_answer.py; test -e $ROOT/made -a $ROOT = $PWD || exit;;
        *) exit 0;;
    esac
    sh $file || failure='<failure/>'
    echo "<testsuite><testcase file='$file' classname='c' name='$file'>$failure</testcase></testsuite>" >$TRIBUNAL_REPORTS/pytest.xml"#;
    let tox = "[testenv]\nsetenv = ROOT={toxinidir}\ncommands_pre = python3 gen.py\ncommands = pytest unit";
    world.program("bin/python3", python).write("tox.ini", tox).write("gen.py", "");
    world.write("unit/test_answer.py", "grep 42 answer.txt").write("answer.txt", "41\n");
    world.write("more/test_name.py", "grep Ada name.txt").write("name.txt", "Ada\n");
    let receipt = verify_a_regression(&world, "failed");
    assert_eq!(receipt["executed"]["gates"][0]["status"], "passed");
    assert_has(&receipt["reason"], "test_name.py");
}

#[test]
fn a_class_that_a_fallback_install_lacks_is_the_environments_fault() {
    let phpunit = r#"grep -q 42 answer.txt || failure='<failure/>'
        echo "<testsuite><testcase file='tests/ATest.php' name='answer'>$failure</testcase>
        <testcase file='tests/ATest.php' name='name'><error>Error: Class 'Mock' not found</error></testcase>
        </testsuite>" >$TRIBUNAL_REPORTS/phpunit-results.xml"#;
    let world = bare();
    let composer =
        "test $1 != install || { printf 'Loading\nerror: no registry here\n----\nBye\n'; exit 1; }";
    world.program("bin/phpunit", phpunit).program("bin/composer", composer);
    world.write("composer.json", "{}").write("tests/ATest.php", "").write("answer.txt", "41\n");
    let receipt = verify_a_regression(&world, "unverified");
    assert_has(&receipt["reason"], "lacks a package for tests/ATest.php");
    let note =
        "the set-up `composer install --no-interaction`, since it fails: error: no registry here";
    assert_eq!(receipt["executed"]["left_out"], json!([note]));
}

#[test]
fn a_missing_fixture_is_not_called_a_file_that_does_not_load() {
    let python = r#"test $1 = -c || echo "<testsuite><testcase file='test_a.py' classname='a' name='b'>
        <error>E fixture 'mocker' not found</error></testcase></testsuite>" >$TRIBUNAL_REPORTS/pytest.xml"#;
    let world = bare();
    world.program("bin/python3", python).write("test_a.py", "");
    let receipt = verify_a_regression(&world, "unverified");
    assert_has(&receipt["reason"], "`test` lacks a package for tests in test_a.py");
}

#[test]
fn a_kill_during_the_set_up_turn_resumes_without_paying_twice() {
    let world = unknown_project();
    let (fails, works) = (recipe("false", "sh test.sh"), recipe("touch ready", "sh test.sh"));
    world.on("setup", &[&fails, "mark waiting; await never", &works]);
    let running = world.start_run(&[]);
    world.mark("waiting");
    running.kill();
    world.json("resume").ended("verified");
    assert_eq!(world.call_count("setup"), 3);
    assert_eq!(world.call("setup", 3)["input"]["attempt"], 2);
}

#[test]
fn backtest_calls_a_commit_with_no_test_command_untestable() {
    let world = bare();
    world.write("a.txt", "1").commit("Start").write("a.txt", "2").commit("Change");
    assert_eq!(world.json("backtest").expect(1).json()["commits"][0]["outcome"], "untestable");
    assert_lacks(world.tribunal(&["backtest"]).stdout, "tribunal init");
}

#[test]
fn init_leaves_a_declared_set_up_to_follow_the_projects_files() {
    let world = make_project();
    world.install("bash").write(".openhands/setup.sh", "touch ready\n").commit("Set up");
    world.sh("$TRIBUNAL init --mcp none");
    assert_has(world.read(".tribunal/config.toml"), "# setup = ");
    assert_eq!(world.json("config").json()["config"]["setup"], json!(null));
    world.commit("Keep the recipe").run(&[]).ended("verified");
}

#[test]
fn a_path_dependency_is_linked_and_never_takes_the_place_of_tribunals_own_files() {
    let world = world();
    world.write("../lib/ready", "").write("../installed.json", "mine");
    world.write("requirements.txt", "../lib\n../installed.json\n");
    world.configure(
        "setup = 'true'\n[[gates]]\nname = 'test'\ncommand = 'test -e ../lib/ready && sh test.sh'",
    );
    world.run(&[]).ended("verified");
    assert_eq!(world.read("../installed.json"), "mine");
}

#[test]
fn a_manifest_that_cannot_be_read_is_named() {
    let world = make_project();
    world.write("pyproject.toml", "[project\n").sh("git add -f $(touch ready; echo ready)");
    let run = world.commit("Add a broken manifest").run(&[]).ended("verified");
    assert_has(
        &run["left_out"],
        "pyproject.toml declares, since it cannot be read: TOML parse error at line 1",
    );
}
