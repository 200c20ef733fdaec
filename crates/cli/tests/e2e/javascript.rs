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
    ["ava", "bun", "jest", "mocha", "pnpm", "tap", "tsx", "turbo", "vitest", "yarn"]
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

/// The counts and the tests that show the fix.
fn proof_of_the_fix(world: &World) -> serde_json::Value {
    let run = world
        .commit("Use it")
        .on("implement", &[&format!("{FIX}; finish")])
        .run(&[])
        .ended("verified");
    json!([run["proof"]["tests"]["passed"], run["proof"]["fail_to_pass"]])
}

#[test]
fn results_survive_the_projects_own_loaders_and_reporters() {
    let node_test = "const { describe, it } = require('node:test')";
    for (script, imports) in [
        ("vitest run --globals --reporter=junit --outputFile=junit.xml && test -s junit.xml", ""),
        ("jest --json --outputFile own.json && test -s own.json", ""),
        ("NODE_OPTIONS=--no-warnings mocha --reporter dot", ""),
        ("node -r assert --test --test-reporter=dot", node_test),
        ("jest -i", "if (process.argv.length > 3) throw Error('arguments were added')"),
        ("tsx --test", node_test),
    ] {
        assert_eq!(
            proof_of_the_fix(&world(script, imports)),
            json!([2, ["share > rounds half up"]]),
            "{script}"
        );
    }
}

#[test]
fn ava_and_tap() {
    for (runner, test, name) in [
        ("ava", "require('ava')('half', t => t.is(share(125), 13))", "half"),
        (
            "tap --no-coverage",
            "require('tap').test('half', async t => t.equal(share(125), 13, 'up'))",
            "half > up",
        ),
    ] {
        let mut world = world(runner, "");
        world.set_env("NODE_PATH", tool("runners/node_modules"));
        world.write(
            "test/money.test.js",
            format!("const {{ share }} = require('../money')\n{test}\n"),
        );
        assert_eq!(proof_of_the_fix(&world), json!([1, [name]]), "{runner}");
    }
}

#[test]
fn turbo_hides_no_result_and_never_answers_from_its_cache() {
    let mut world = world("jest", "");
    // A cache that outlives the checkout, and that no edit of the code would miss.
    world
        .set_env("TURBO_CACHE_DIR", world.path("agent/turbo"))
        .set_env("TURBO_TELEMETRY_DISABLED", "1");
    world.sh("mkdir money; git mv test package.json money; echo \"module.exports = require('../money.js')\" >money/money.js");
    let root = json!({"name": "all", "packageManager": "npm@10.0.0", "workspaces": ["money"], "scripts": {"test": "turbo run test"}});
    world.write("package.json", root.to_string()).write("turbo.json", r#"{"tasks": {"test": {}}}"#);
    world.write(".gitignore", "node_modules\n.turbo\n").sh("npm install");
    assert_eq!(proof_of_the_fix(&world), json!([2, ["share > rounds half up"]]));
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
fn a_regenerated_snapshot_needs_a_ruling() {
    let world = world("jest", "");
    world.write("test/money.test.js", "it('looks right', () => {\n  expect(require('../money').share(125)).toMatchSnapshot()\n})\n").sh("jest 2>&1");
    let run = world
        .commit("Snapshot")
        .on("implement", &[&format!("{FIX}; jest -u >&2; finish")])
        .run(&[])
        .ended("waiting");
    assert_eq!(run["proof"]["changed_tests"], json!(["looks right"]));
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

#[test]
fn a_runner_that_picks_changed_files_or_stops_early_or_is_wrapped_runs_everything() {
    for script in ["jest --onlyChanged --bail 1", "vitest --globals --changed HEAD", "nyc mocha"] {
        let world = world(script, "");
        world.link("nyc", &tool("runners/node_modules/.bin/nyc"));
        assert_eq!(proof_of_the_fix(&world), json!([2, ["share > rounds half up"]]), "{script}");
    }
}

#[test]
fn pnpm_goes_on_after_a_package_fails_and_no_member_runs_twice() {
    let world = world("pnpm -r --workspace-concurrency=1 test", "");
    world.write("pnpm-workspace.yaml", "packages: [a, b]\n").sh("git rm -rq test");
    for (name, check) in [("a", "false"), ("b", "require('../money').share(120) == 12")] {
        let package = json!({"name": name, "scripts": {"test": "node --test"}});
        world.write(format!("{name}/package.json"), package.to_string());
        let test = format!("require('node:test')('{name}', () => require('assert')({check}))");
        world.write(format!("{name}/own.test.js"), test);
    }
    world.commit("Split").write("money.js", "exports.share = () => 0").commit("Break");
    let receipt = world.json("verify HEAD --base HEAD~").ended("failed");
    let gates = receipt["executed"]["gates"].as_array().unwrap();
    assert_eq!(json!([receipt["reason"], gates.len()]), json!(["failing: b", 1]));
}

#[test]
fn nx_is_asked_for_every_project_and_not_the_affected_ones() {
    let world = world("node nx.js affected -t test --base main", "");
    let nx = "if (process.argv.slice(2).join(' ') == 'run-many -t test') require('child_process').execSync('mocha')";
    world.write("nx.js", nx);
    assert_eq!(proof_of_the_fix(&world), json!([2, ["share > rounds half up"]]));
}
