//! Projects with no configuration, on their real toolchains. The agent is scripted.

use tribunal_testkit::assert_has;

use crate::{bare, tool};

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

#[test]
fn make_is_the_last_resort_and_a_trimmed_target_is_caught() {
    let world = bare().with_project().with_agent();
    world.link("make", &tool("bin/make")).sh("git rm -rq .tribunal");
    world.write("Makefile", "test:\n\tsh test.sh\n").commit("Use make");
    assert_eq!(world.run(&[]).ended("verified")["gates"][0]["command"], "make --keep-going test");
    world.on("implement", &["swap Makefile 's/sh test.sh/exit 0/'; finish"]);
    assert_eq!(world.run(&[]).ended("waiting")["proof"]["violations"][0]["kind"], "lost");
}
