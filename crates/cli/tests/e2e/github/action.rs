//! The action's scripts, run as its steps would be.

use tribunal_testkit::{assert_has, assert_lacks};

use crate::{bare, tool};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

#[test]
fn the_documented_workflows_pass_actionlint() {
    let (world, manual) = (bare(), include_str!("../../../../../docs/ci.md"));
    world.link("actionlint", &tool("bin/actionlint")).sh(&format!("cp {ROOT}/action.yml ."));
    let blocks = manual.split("```yaml\n").skip(1).map(|it| it.split("```").next().unwrap());
    let workflows = Vec::from_iter(blocks.filter(|it| it.contains("runs-on")));
    assert_eq!(workflows.len(), 2);
    for workflow in workflows {
        // As a local action, it has its inputs checked too.
        let workflow = workflow.replace("OWNER/tribunal@v0.1.0", "./");
        world.write(".github/workflows/tribunal.yml", &workflow).sh("actionlint");
        world.write(".github/workflows/tribunal.yml", workflow.replace("runs-on", "run-on"));
        world.try_sh("actionlint").expect(1);
    }
}

#[test]
fn it_annotates_what_needs_a_look_and_takes_only_a_writers_label() {
    let (mut world, _github) = super::world();
    world.write("run-tests.sh", include_str!("../../behaviour/run-tests.sh"));
    world.write("tests/answer", "grep -x 41 answer.txt\n").gate("sh run-tests.sh");
    world
        .write("answer.txt", "42\n")
        .write("tests/answer", "grep -x 42 answer.txt\n")
        .commit("Change it");
    world
        .install("gzip mktemp tar")
        .program("release/tribunal", &format!("exec {:?} \"$@\"", world.binary));
    world.sh("cd .. && tar -czf release.tar.gz release");
    for (name, file) in [
        ("RUNNER_TEMP", "tmp"),
        ("ARCHIVE", "release.tar.gz"),
        ("GITHUB_PATH", "path"),
        ("GITHUB_OUTPUT", "output"),
        ("GITHUB_STEP_SUMMARY", "summary"),
    ] {
        let path = world.path(file);
        world.set_env(name, path);
    }
    world.set_env("GITHUB_REPOSITORY", "acme/shop").sh(&format!("{ROOT}/action/install.sh"));
    let labelled_by = |sender: &str| {
        world
            .write("../summary", "")
            .write("../output", "")
            .sh(&format!("SENDER={sender} {ROOT}/action/rulings.sh"));
        let inputs = "HEAD=$(git rev-parse HEAD) BASE=$(git rev-parse HEAD^) ALLOWED_BY=$(cut -c4- ../output)";
        world.try_sh(&format!("PATH=$(cat ../path):$PATH {inputs} {ROOT}/action/verify.sh"))
    };
    assert_has(
        labelled_by("stranger").expect(1).stderr,
        "\n::warning file=tests/answer,title=Needs a look::",
    );
    assert_has(world.read("../summary"), "## Tribunal receipt: unverified");
    assert_lacks(labelled_by("teammate").expect(0).stderr, "::warning");
    assert_has(world.read("../summary"), "teammate has allowed");
}
