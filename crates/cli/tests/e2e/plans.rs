//! A plan through the real CLIs.

use serde_json::json;
use tribunal_testkit::assert_has;
use tribunal_testkit::model::{Model, Move};

use crate::{Cli, approve, configure_codex, done, sent, shell, solve, tool, with_cli};

#[test]
fn claude_code_plans_and_builds_three_tasks_and_codex_judges_them() {
    let ((mut world, claude), codex) = (with_cli(Cli::Claude), Model::start());
    world.link("codex", &tool("bin/codex"));
    configure_codex(world.set_env("SCRIPTED_KEY", "dummy-key-0001"), &codex, "");
    let task = |id: &str, needs: &[&str]| json!({"id": id, "title": format!("Add {id}"), "instructions": "Scripted.", "files": [id], "depends_on": needs});
    let plan = json!({"summary": "Scripted plan.", "size": "medium", "tasks": [task("a", &[]), task("b", &[]), task("c", &["a", "b"])]});
    let write = Move::Tool("Write", json!({"file_path": "sneaked", "content": "x"}));
    claude.play([
        write,
        Move::Reply(plan),
        shell("echo 1 >a"),
        done(),
        shell("echo 2 >b"),
        done(),
        shell("cat a b >c"),
        solve(),
        done(),
    ]);
    let replies = [
        json!({"problems": []}),
        json!({"problems": []}),
        json!({"verdict": "APPROVED", "reasons": []}),
        json!({"missed": [], "scope_creep": []}),
    ];
    codex.play([replies.map(Move::Reply).to_vec(), vec![approve()]].concat());

    // One at a time, since the script is a list.
    let run = world
        .tribunal(&["run", "add three files", "--yes", "--jobs", "1", "--json"])
        .ended("verified");
    assert_eq!(world.delivered(&run), ["a", "answer.txt", "b", "c"]);
    assert_eq!(
        [
            world.git(&format!("show {}:c", run["branch"])),
            world.git(&format!("rev-list --count main..{}", run["branch"]))
        ],
        ["1\n2", "3"]
    );
    assert_has(sent(&codex), "You are the reviewer");
}

#[test]
fn codex_takes_the_plans_schema_in_strict_form() {
    let (world, model) = with_cli(Cli::Codex);
    let task = json!({"id": "a", "title": "T", "instructions": "", "files": [], "depends_on": [], "role": null, "acceptance": []});
    model.play([Move::Reply(json!({"summary": "S", "size": "small", "tasks": [task], "milestones": [], "questions": []})), solve(), done(), approve()]);
    world.tribunal(&["run", "fix it", "--json"]).ended("verified");
    let schema = &model.requests()[0]["text"]["format"]["schema"];
    assert_eq!(
        schema["properties"]["tasks"]["items"]["required"].as_array().unwrap().len(),
        7,
        "{schema}"
    );
}
