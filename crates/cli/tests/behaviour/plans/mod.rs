//! Planning, approval, parallel tasks, and the cycle around them.

mod building;
mod cycle;
mod planning;

use serde_json::Value;
use tribunal_testkit::{Ran, World};

use crate::suite_world;

/// A task writes a file of its name, and a test for it.
pub const WORK: &str = "id=$(task_id); echo $id >$id.txt; echo \"test -f $id.txt\" >tests/$id";

/// Green tests, and a plan of these tasks: `ID` or `ID:DEPENDENCY`.
pub fn planning(tasks: &str) -> World {
    let world = suite_world();
    world.write("answer.txt", "42\n").commit("Answer");
    world.on("plan", &[&plan_of(tasks)]).on("implement", &[&format!("{WORK}; finish")]);
    world
}

fn plan_of(tasks: &str) -> String {
    format!("plan medium \"{}\"", task_list(tasks))
}

fn task_list(tasks: &str) -> String {
    let task = |task: &str| {
        let (id, needs) = task.split_once(':').unwrap_or((task, ""));
        format!("$(task {id} {id}.txt {needs})")
    };
    tasks.split_whitespace().map(task).collect::<Vec<_>>().join(",")
}

fn run(world: &World, flags: &[&str]) -> Ran {
    world.tribunal(&[&["run", "build the parts", "--json"], flags].concat())
}

/// Answers the one open question, and goes on.
#[track_caller]
fn answer(world: &World, waiting: &Value, words: &[&str]) -> Ran {
    world
        .tribunal(&[&["answer", waiting["questions"][0]["id"].as_str().unwrap()], words].concat())
        .expect(0);
    world.tribunal(&["resume", "--json"])
}

/// The files of the branch that tasks made, without their ending.
fn parts(world: &World, run: &Value) -> String {
    let files = if run["branch"].is_null() { Vec::new() } else { world.delivered(run) };
    files.iter().filter_map(|file| file.strip_suffix(".txt")).collect::<Vec<_>>().join(" ")
}

fn tasks_tried(world: &World) -> Vec<String> {
    world
        .calls("implement")
        .iter()
        .map(|call| call["input"]["task"]["id"].as_str().unwrap().to_owned())
        .collect()
}
