//! Ordinary projects whose tests must behave in Tribunal's checkout as in the user's own. Each
//! script builds one, and its first lines say what is right.

use serde_json::{Value, json};
use tribunal_testkit::{World, assert_has};

use crate::{online, tool};

fn built(script: &str, prepare: impl FnOnce(&mut World)) -> World {
    let mut world = online();
    world.install("node npm");
    world.program("bin/python3", &format!("exec {:?} \"$@\"", tool("python/bin/python")));
    prepare(&mut world);
    world.write("../build.sh", script).sh("rm -rf .git && sh ../build.sh");
    world
}

fn with_uv(world: &mut World) {
    world.link("uv", &tool("python/bin/uv"));
    // uv passes over a Python that is in a virtual environment.
    world.link("python3", &tool("python/bin/python").canonicalize().unwrap());
    world.set_env("UV_PYTHON_DOWNLOADS", "never");
}

fn verify(world: &World, branch: &str) -> Value {
    world.json(&format!("verify {branch} --base main")).json()
}

#[track_caller]
fn verified(world: &World) -> Value {
    let receipt = verify(world, "fix");
    assert_eq!(receipt["outcome"], "verified", "{receipt:#}");
    receipt
}

#[track_caller]
fn fails(world: &World, branch: &str, reason: &str) -> Value {
    let receipt = verify(world, branch);
    assert_eq!(receipt["outcome"], "failed", "{receipt:#}");
    assert_has(&receipt["reason"], reason);
    receipt
}

#[test]
fn django_runs_in_a_private_environment_made_with_pip() {
    let world = built(include_str!("django-manage-test.sh"), |_| ());
    let before = world.checkout_state();
    let proof = &verified(&world)["executed"]["proof"];
    assert_eq!(proof["fail_to_pass"], json!(["ItemTests::test_many"]));
    assert_eq!(world.checkout_state(), before, "the user's .venv is never written to");
}

#[test]
fn no_folder_above_a_checkout_is_hidden() {
    let world = built(include_str!("dot-folder-sendfile.sh"), |world| {
        _ = world.env.remove("TRIBUNAL_HOME")
    });
    fails(&world, "broken", "serves the home page");
}

#[test]
fn results_survive_a_scripts_own_node_options() {
    let world = built(include_str!("jest-own-node-options.sh"), |_| ());
    for (branch, test) in [("skipped", "doubles"), ("only", "zero")] {
        assert_has(&verify(&world, branch)["reason"], &format!("`{test}` is now skipped"));
    }
}

#[test]
fn origin_main_is_there_and_a_failed_gates_output_is_shown() {
    let world = built(include_str!("origin-main-in-script.sh"), |_| ());
    let receipt = fails(&world, "broken", "trailing whitespace");
    assert_has(&receipt["executed"]["gates"][0]["output"], "calc.py:1: trailing whitespace");
    let text = world.tribunal(&["verify", "broken", "--base", "main"]).expect(1).stdout;
    assert_has(text, "+def add(a, b):");
}

#[test]
fn a_path_dependency_beside_the_repository_resolves() {
    let mut world =
        built(include_str!("sibling-path-dependency.sh"), |world| _ = world.install_rust());
    world.cwd.push("app");
    verified(&world);
}

#[test]
fn a_package_named_src_hides_no_standard_module() {
    verified(&built(include_str!("src-package-shadows-stdlib.sh"), |_| ()));
}

#[test]
fn a_test_can_write_under_its_home_folder_and_the_users_stays_as_it_was() {
    let world = built(include_str!("test-writes-home.sh"), |_| ());
    world.write("../home/.local/share/notes-demo/last", "the user's");
    fails(&world, "broken", "test_remember");
    assert_eq!(world.read("../home/.local/share/notes-demo/last"), "the user's");
}

#[test]
fn a_dev_extra_is_installed_with_uv_and_without_it() {
    let world = built(include_str!("uv-dev-extra.sh"), with_uv);
    world.sh("rm -r .venv");
    verified(&world);
    world.sh("rm ../bin/uv");
    verified(&world);
}

#[test]
fn a_generated_version_file_is_there_for_every_tree() {
    verified(&built(include_str!("version-file-uv.sh"), with_uv));
}

#[test]
fn a_change_can_add_a_dependency_to_toxs_list() {
    let mut world = online().with_agent();
    with_uv(&mut world);
    world.write("tox.ini", "[tox]\nenvlist = py3\n[testenv]\ndeps =\n    pytest\n    docs: no-such-package\ncommands = pytest\n");
    world.write("calc.py", "def text(): return 1\n");
    world.write("test_calc.py", "import calc\ndef test_text():\n    assert calc.text() == '1'\n");
    let work = "swap tox.ini 's/    pytest/&\\n    six/'; printf 'import six\\ndef text(): return six.text_type(1)\\n' >calc.py; mark pytest $(command -v pytest); finish";
    let run = world.commit("Start").on("implement", &[work]).run(&[]).ended("verified");
    assert_eq!(world.delivered(&run), ["calc.py", "tox.ini"]);
    assert_has(world.mark("pytest"), "/tree/.venv/bin/pytest");
}

#[test]
fn the_jvm_can_write_to_tmp_and_to_its_home_folder() {
    let world = online();
    let source = r#"import java.nio.file.*;
        class Check { public static void main(String[] a) throws Exception {
            Files.createTempFile("check", "");
            Files.writeString(Path.of(System.getProperty("user.home"), "by-a-test"), "");
            System.exit(Files.readString(Path.of("answer.txt")).equals("42") ? 0 : 1);
        } }"#;
    world
        .install("java")
        .write("Check.java", source)
        .write("answer.txt", "41")
        .gate("java Check.java");
    world.git("switch -qc fix");
    verified(world.write("answer.txt", "42").commit("Fix"));
    assert!(!world.path("home/by-a-test").exists());
}
