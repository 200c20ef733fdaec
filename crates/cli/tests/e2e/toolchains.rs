//! Projects with no configuration, on their real toolchains. The agent is scripted.

use tribunal_testkit::{World, assert_has};

use crate::{bare, tool};

fn python_world() -> World {
    let world = bare().with_agent();
    world.write("src/money/__init__.py", "def share(cents):\n    return cents // 10\n");
    world.write(
        "tests/test_money.py",
        "from money import share\n\ndef test_half_rounds_up():\n    assert share(125) == 13\n",
    );
    world.commit("Start").on("implement", &["printf 'def share(cents):\\n    return (cents + 5) // 10\\n' >src/money/__init__.py; finish"]);
    world
}

#[test]
fn pytest_is_detected_and_runs_in_the_users_virtual_environment() {
    let world = python_world();
    std::os::unix::fs::symlink(tool("python"), world.repo.join(".venv")).unwrap();
    let run = world.run(&[]).ended("verified");
    assert_eq!(world.delivered(&run), ["src/money/__init__.py"]);
    assert_has(&run["baseline"][0]["output"], "test_half_rounds_up");
}

#[test]
fn a_missing_pytest_is_named_before_anything_is_paid_for() {
    let world = python_world();
    world.sh(&format!("{:?} -m venv --without-pip .venv", tool("python/bin/python")));
    assert_has(world.run(&[]).expect(2).stderr, "`pytest` was not found");
}

#[test]
fn npm_is_detected_and_dependencies_come_from_the_lock_file() {
    let world = bare().with_agent();
    world.install("node npm").write("../home/.npmrc", "offline=true\nupdate-notifier=false\n");
    world
        .write("half/package.json", r#"{"name": "half", "version": "1.0.0"}"#)
        .write("half/index.js", "module.exports = 5");
    world.write(
        "package.json",
        r#"{"scripts": {"test": "node --test"}, "dependencies": {"half": "file:half"}}"#,
    );
    world.write("money.js", "exports.share = cents => Math.floor(cents / 10)");
    world.write("money.test.js", "require('node:test')('half', () => require('assert').equal(require('./money').share(125), 13))");
    world.sh("npm install --package-lock-only");
    let fix = "echo \"exports.share = cents => Math.floor((cents + require('half')) / 10)\" >money.js; npm test >&2 && finish";
    let ran = world.commit("Start").on("implement", &[fix]).run(&[]);
    assert_eq!(world.delivered(&ran.ended("verified")), ["money.js"]);
    assert_has(&ran.stderr, "npm ci");
}

#[test]
fn lfs_files_are_real_in_every_checkout_and_pointers_in_the_commit() {
    let world = bare().with_project().with_agent();
    world.link("git-lfs", &tool("bin/git-lfs")).sh("git lfs install && git lfs track '*.bin'");
    world.write("old.bin", "payload\n").gate("grep -q payload old.bin && sh test.sh");
    let before = world.git("config --list --local");
    let run = world
        .on("implement", &["(cat old.bin; echo more) >new.bin; git status >&2 && solve"])
        .run(&[])
        .ended("verified");
    assert_has(world.git(&format!("show {}:new.bin", run["head"])), "oid sha256:");
    assert_eq!(world.git("config --list --local"), before);
    world.tribunal(&["apply"]).expect(0);
    assert_eq!(world.read("new.bin"), "payload\nmore\n");
}
