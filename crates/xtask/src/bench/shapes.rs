//! Deep plans, wide plans and large repositories.

use std::path::Path;

use serde_json::{Value, json};
use tribunal_testkit::World;

use super::goals::met;
use super::measure::timed;
use crate::Result;

const TURN_MS: f64 = 2000.0;
const TASKS_IN_A_LARGE_REPOSITORY: usize = 8;

pub struct Call {
    start: f64,
    end: f64,
    pub bytes: f64,
}

pub fn run(binary: &Path) -> Result {
    let world = |tasks: &[Value], turn_seconds: &str| {
        let mut world = World::bare(binary).with_project().with_agent();
        script_the_agent(&mut world, "medium", tasks, turn_seconds);
        world
    };
    let build = |world: &World, jobs: usize| {
        timed(|| {
            world.json(&format!("run it --yes --max-turns 5000 --jobs {jobs}")).ended("verified")
        })
    };
    let in_a_row = |depth: usize| Vec::from_iter((0..depth).map(|at| task(at, at.checked_sub(1))));
    // The turns before and after the tasks, which no schedule can overlap with them.
    let single = world(&in_a_row(1), "0.3");
    build(&single, 16);
    let around = longest_chain(calls(&single)) - 1;
    for (shape, size, goal) in
        [("deep", 8, 1.15), ("deep", 80, 1.15), ("wide", 16, 1.5), ("wide", 160, 1.5)]
    {
        let (tasks, depth) = match shape {
            "deep" => (in_a_row(size), size),
            _ => (wide(size), 1),
        };
        let (time, path) =
            (build(&world(&tasks, "2"), size.max(16)), (around + depth) as f64 * TURN_MS);
        println!(
            "| A plan {size} tasks {shape}, 2-second turns | {:.1} s | critical path: {:.0} s | {:.2}× | {goal}× | {} |",
            time / 1000.0,
            path / 1000.0,
            time / path,
            met(time / path <= goal)
        );
    }
    for files in [50_000, 500_000] {
        let mut world = world(&in_a_row(1), "0");
        add_files(&world, files);
        let mut with_tasks = |count| {
            script_the_agent(&mut world, "medium", &in_a_row(count), "0");
            build(&world, 4)
        };
        // These warm the pool.
        with_tasks(2);
        with_tasks(2);
        let each = (with_tasks(1 + TASKS_IN_A_LARGE_REPOSITORY) - with_tasks(1))
            / TASKS_IN_A_LARGE_REPOSITORY as f64;
        println!(
            "| Overhead for a task, {files} files, warm pool | {:.2} s | | | 1.5 s | {} |",
            each / 1000.0,
            met(each < 1500.0)
        );
    }
    Ok(())
}

pub fn wide(tasks: usize) -> Vec<Value> {
    (0..tasks).map(|at| task(at, None)).collect()
}

fn task(number: usize, after: Option<usize>) -> Value {
    let after = Vec::from_iter(after.map(|it| format!("t{it}")));
    json!({"id": format!("t{number}"), "title": "Add a file", "instructions": "", "files": [format!("t{number}.txt")], "depends_on": after})
}

/// Leaner than the test kit's agent. It logs each call as the peer's stand-in does.
pub fn script_the_agent(world: &mut World, size: &str, tasks: &[Value], turn_seconds: &str) {
    log_calls(world, turn_seconds);
    let plan = json!({"reply": {"summary": "", "size": size, "tasks": tasks}});
    let plan = world.write("../agent/plan.json", plan.to_string()).path("agent/plan.json");
    let done = json!({"reply": {"status": "done", "summary": ""}});
    let others = json!({"reply": {"status": "reviewed", "findings": [], "problems": [], "verdict": "APPROVED", "reasons": [], "missed": []}});
    let work = r#"id=$(sed 's/.*"task":{"id":"\([^"]*\)".*/\1/'); echo x >$id.txt; [ $id != t0 ] || echo 42 >answer.txt"#;
    world.program(
        "agent/agent.sh",
        &format!(
            "start=$(date +%s%N); sleep $TURN_SECONDS; echo $start $(date +%s%N) 0 >>$CALL_LOG
            case $TRIBUNAL_TURN in plan) cat {plan:?};; implement) {work}; echo '{done}';; *) echo '{others}';; esac"
        ),
    );
}

pub fn log_calls(world: &mut World, turn_seconds: &str) {
    let log = world.install("date").path("agent/calls.log");
    world.set_env("CALL_LOG", log).set_env("TURN_SECONDS", turn_seconds);
}

pub fn calls(world: &World) -> Vec<Call> {
    let call = |line: &str| {
        let mut numbers = line.split(' ').map(|word| word.parse().ok());
        Some(Call { start: numbers.next()??, end: numbers.next()??, bytes: numbers.next()?? })
    };
    world.read("../agent/calls.log").lines().filter_map(call).collect()
}

/// The most calls of which each began after the last had ended.
pub fn longest_chain(mut calls: Vec<Call>) -> usize {
    calls.sort_by(|a, b| a.end.total_cmp(&b.end));
    let chain = |(length, free_at): (usize, f64), call: &Call| {
        if call.start >= free_at { (length + 1, call.end) } else { (length, free_at) }
    };
    calls.iter().fold((0, 0.0), chain).0
}

/// In folders of 100.
fn add_files(world: &World, count: usize) {
    let file = |at: usize| {
        format!(
            "M 644 inline src/{}/{}/{at}.txt\ndata <<END\nvalue {at}\nEND\n",
            at / 10_000,
            at / 100
        )
    };
    let head = "commit refs/heads/main\ncommitter Test User <user@example.invalid> 0 +0000\ndata 3\nAdd\nfrom refs/heads/main^0\n";
    world.write("../files", head.to_owned() + &String::from_iter((0..count).map(file)));
    world
        .sh("git fast-import --quiet <../files && git reset -q --hard && sleep 1 && git status -s");
}
