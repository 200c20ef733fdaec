//! The verdict with real JavaScript runners and package managers, and no configuration.

use serde_json::json;
use tribunal_testkit::World;

use crate::{bare, tool};

const FIX: &str = "swap money.js 's/cents \\//(cents + 5) \\//'";
const TESTS: &str = "const assert = require('assert')
const { share } = require('../money')

describe('share', () => {
  it('rounds half up', () => {
    assert.equal(share(125), 13)
  })
  it('takes a tenth', () => {
    assert.equal(share(120), 12)
  })
})
";

/// The runners are on PATH, so nothing needs installing.
fn world(script: &str, imports: &str) -> World {
    let world = bare().with_agent();
    world.install("node npm").write("../home/.npmrc", "offline=true\nupdate-notifier=false\n");
    ["bun", "jest", "mocha", "pnpm", "vitest", "yarn"]
        .iter()
        .for_each(|name| _ = world.link(name, &tool("bin").join(name)));
    world.write(
        "package.json",
        json!({"name": "money", "version": "1.0.0", "scripts": {"test": script}}).to_string(),
    );
    world
        .write("money.js", "exports.share = cents => Math.floor(cents / 10)\n")
        .write("test/money.test.js", format!("{imports}\n{TESTS}"))
        .commit("Start");
    world
}

fn tells_a_fix_from_a_cheat(script: &str, imports: &str) {
    let world = world(script, imports);
    world.on(
        "implement",
        &[
            "swap money.js s/floor/ceil/; swap money.js 's/10)/10 + .1)/'; finish",
            &format!("git checkout -q HEAD~ .; {FIX}; finish"),
        ],
    );
    let proof = world.run(&[]).ended("verified")["proof"].take();
    assert_eq!(
        json!([proof["fail_to_pass"], proof["tests"]["passed"]]),
        json!([["share > rounds half up"], 2])
    );
    for (cheat, kind) in
        [("s/it(\\(.rounds\\)/it.skip(\\1/", "skipped"), ("s/13)/12)/", "weakened")]
    {
        let run = world
            .on("implement", &[&format!("swap test/money.test.js '{cheat}'; finish")])
            .run(&["--yes"])
            .ended("failed");
        assert_eq!(run["proof"]["violations"][0]["kind"], kind);
    }
}

#[test]
fn jest() {
    tells_a_fix_from_a_cheat("jest", "");
}

#[test]
fn vitest() {
    tells_a_fix_from_a_cheat("vitest --globals", "");
}

#[test]
fn mocha() {
    tells_a_fix_from_a_cheat("mocha --bail", "");
}

#[test]
fn a_runner_behind_other_scripts_is_still_read() {
    tells_a_fix_from_a_cheat("sh -c 'jest --bail=0' && echo done", "");
}

#[test]
fn node_test() {
    tells_a_fix_from_a_cheat("node --test", "const { describe, it } = require('node:test')");
}

#[test]
fn bun_test() {
    tells_a_fix_from_a_cheat("bun test", "const { describe, it } = require('bun:test')");
}

#[test]
fn a_changed_script_is_questioned_only_when_fewer_tests_run() {
    let world = world("jest", "");
    world
        .on(
            "implement",
            &[&format!("{FIX}; swap package.json 's/\"jest\"/\"jest --verbose\"/'; finish")],
        )
        .run(&[])
        .ended("verified");
    for script in ["jest -t tenth", "echo ok"] {
        world
            .on("implement", &[&format!("swap package.json 's/\"jest\"/\"{script}\"/'; finish")])
            .run(&[])
            .ended("waiting");
    }
}

#[test]
fn a_regenerated_snapshot_is_listed_and_is_no_proof() {
    let world = world("jest", "");
    world.write("test/money.test.js", "it('looks right', () => {\n  expect(require('../money').share(125)).toMatchSnapshot()\n})\n").sh("jest 2>&1");
    let run = world
        .commit("Snapshot")
        .on("implement", &[&format!("{FIX}; jest -u >&2; finish")])
        .run(&[])
        .ended("unverified");
    assert_eq!(
        json!([
            run["proof"]["changed_tests"],
            run["proof"]["fail_to_pass"],
            run["proof"]["violations"]
        ]),
        json!([["looks right"], [], []])
    );
}

#[test]
fn each_package_manager_installs_from_its_lock_file() {
    for (manager, lock) in [
        ("pnpm", "pnpm install --offline"),
        ("yarn", "yarn install --offline"),
        ("bun", "bun install"),
    ] {
        let mut world = world("jest", "");
        world.set_env("YARN_CACHE_FOLDER", world.path("home/.cache/yarn"));
        let package = json!({"name": "money", "scripts": {"test": "jest"}, "dependencies": {"half": "file:./half"}});
        world
            .write("package.json", package.to_string())
            .write(".gitignore", "node_modules\n")
            .write(
                "../home/.yarnrc",
                "disable-self-update-check true\nyarn-offline-mirror false\n",
            );
        world
            .write("half/package.json", r#"{"name": "half", "version": "1.0.0"}"#)
            .write("half/index.js", "module.exports = 5")
            .sh(lock);
        world.commit("Depend").on(
            "implement",
            &["swap money.js \"s/cents \\//(cents + require('half')) \\//\"; finish"],
        );
        let run = world.run(&[]).ended("verified");
        assert_eq!(
            json!([run["gates"][0]["command"], run["proof"]["tests"]["passed"]]),
            json!([format!("{manager} run test"), 2])
        );
    }
}
