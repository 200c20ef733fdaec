//! Large batches here, and batches on workers.

use std::path::Path;

use tribunal_testkit::World;
use tribunal_testkit::cluster::Cluster;

use super::measure::{print_row, resources, timed};
use crate::{Result, tools};

/// The small batch shows the cost of starting cold, and the large one the pace after that.
const RUNS_ON_WORKERS: [usize; 2] = [24, 96];

fn with_batch(binary: &Path, items: usize, seconds: u32) -> World {
    let world = World::bare(binary).with_project().with_agent();
    world.write("../batch.txt", String::from_iter((1..=items).map(|n| format!("fix item {n}\n"))));
    world.on("implement", &[&format!("sleep {seconds}; solve")]);
    world.on("review", &[&format!("sleep {seconds}; approve")]);
    world
}

pub fn batch(binary: &Path) -> Result {
    println!("\n| `batch --jobs 32`, 2-second turns | Wall time | Peak memory |\n|---|---|---|");
    for items in [200, 2000] {
        let world = with_batch(binary, items, 2);
        let arguments =
            ["batch", "../batch.txt", "--effort", "quick", "--jobs", "32", "--budget-usd", "100"];
        let used = resources(&world, binary, &arguments)?;
        world.json("batch --status").ended("done");
        println!(
            "| {items} runs, all verified | {:.0} s | {:.1} MiB |",
            used.wall_ms / 1000.0,
            used.peak_mib
        );
    }
    Ok(())
}

pub fn workers(binary: &Path) -> Result {
    let temporal = tools::conda()?.join("temporal");
    println!(
        "\n| 2-second turns, `worker --jobs 1` | One worker | Four workers | Throughput |\n|---|---|---|---|"
    );
    for runs in RUNS_ON_WORKERS {
        let [one, four] = [1, 4].map(|count| {
            let world = with_batch(binary, runs, 2);
            let cluster = Cluster::start(&temporal, &world, "");
            let _workers: Vec<_> =
                (0..count).map(|n| cluster.worker(&world, &format!("w{n}"), 1)).collect();
            timed(|| world.json("batch ../batch.txt --effort quick --jobs 8").ended("done"))
                / 1000.0
        });
        println!("| {runs} runs | {one:.1} s | {four:.1} s | {:.2}× |", one / four);
    }

    println!("\n| One step, 2-second turns | Median of 11 | Worst |\n|---|---|---|");
    let world = with_batch(binary, 0, 2);
    let cluster = Cluster::start(&temporal, &world, "");
    let worker = cluster.worker(&world, "w", 4);
    let kinds = ["implement", "gates", "review"];
    for (place, flags) in [("here", &["--local"][..]), ("on a worker", &[])] {
        world.run(flags).ended("verified");
        let mut samples = kinds.map(|_| Vec::new());
        for _ in 0..11 {
            world.run(flags).ended("verified");
            let steps = world.json("show").json()["steps"].take();
            for (kind, samples) in kinds.iter().zip(&mut samples) {
                let mut steps = steps.as_array().into_iter().flatten();
                let step =
                    steps.find(|it| it["key"].as_str().is_some_and(|key| key.contains(kind)));
                samples.push(
                    step.and_then(|it| it["duration_ms"].as_f64()).ok_or("a step is missing")?,
                );
            }
        }
        for (kind, all) in kinds.iter().zip(samples) {
            print_row(&format!("{kind}, {place}"), "ms", all);
        }
    }

    println!("\n| CPU time for each remote step, instant turns | Mean |\n|---|---|");
    world.on("implement", &["solve"]).on("review", &["approve"]);
    world.write("../batch.txt", String::from_iter((1..=100).map(|n| format!("fix item {n}\n"))));
    let steps = || cluster.ask("workflow list").matches("TribunalStep").count() as f64;
    let (pids, before) = ([cluster.server_pid(), worker.process.pid()], steps());
    let spent_before = [cpu_ms(&pids[0])?, cpu_ms(&pids[1])?];
    let coordinator = world.start(&["batch", "../batch.txt", "--effort", "quick", "--jobs", "8"]);
    // Until it is waited for, its times can be read.
    while tribunal_testkit::is_alive(&coordinator.pid()) {
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    let spent = [cpu_ms(&coordinator.pid())?, cpu_ms(&pids[0])?, cpu_ms(&pids[1])?];
    coordinator.wait().expect(0);
    std::thread::sleep(std::time::Duration::from_secs(3));
    let steps = steps() - before;
    for (what, time) in [
        ("The coordinator's own thread", spent[0].0),
        ("The coordinator's git commands, with the remote's side of them", spent[0].1),
        ("The Temporal server", spent[1].0 - spent_before[0].0),
        (
            "The worker and its children",
            spent[2].0 + spent[2].1 - spent_before[1].0 - spent_before[1].1,
        ),
    ] {
        println!("| {what} | {:.0} ms |", time / steps);
    }
    println!("| Steps of a one-line fix | {:.1} |", steps / 100.0);
    Ok(())
}

/// A process's own, and that of the children that it has waited for.
fn cpu_ms(pid: &str) -> Result<(f64, f64)> {
    const TICK_MS: f64 = 10.0;
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let fields = stat.rsplit(") ").next().unwrap_or_default().split(' ').skip(11).take(4);
    match fields.map(str::parse).collect::<std::result::Result<Vec<f64>, _>>()?[..] {
        [user, system, of_children, their_system] => {
            Ok(((user + system) * TICK_MS, (of_children + their_system) * TICK_MS))
        }
        _ => Err("this needs Linux".into()),
    }
}
