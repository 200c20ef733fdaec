//! The dashboard in Chromium, over a journal of 10,000 runs and a million events.

use std::path::Path;

use serde_json::Value;
use tribunal_testkit::World;

use super::measure::{print_row, row, timed};
use super::shapes;
use crate::{Result, tools, workspace};

const RUNS: u32 = 10_000;
const PROJECTS: u32 = 20;

pub fn run(binary: &Path) -> Result {
    let (tools, mut world) = (tools::install()?, World::bare(binary).with_project().with_agent());
    shapes::script_the_agent(&mut world, "medium", &shapes::wide(8), "0");
    let id = |run: Value| run["run"].as_str().map(str::to_owned).ok_or("no run");
    let model = id(world.json("run 'build it' --yes").ended("verified"))?;
    let (runs, events) = multiply(&world.path("state/journal.db"), &model)?;
    let waiting = id(world.json("run 'build it'").ended("waiting"))?;

    world.link("node", &tools.join("conda/env/bin/node"));
    world
        .set_env("NODE_PATH", tools.join("browser/node_modules"))
        .set_env("CHROMIUM", tools.join("bin/chromium"));
    let (page, result) = (format!("/runs/{model}"), format!("/runs/{model}/result"));
    let script = workspace().join("crates/cli/tests/e2e/browser.cjs");
    world.sh(&format!("node {script:?} measuring {waiting} / {page} {result}"));
    let mut figures: Value = serde_json::from_str(&world.read("../figures.json"))?;
    println!("\n| Dashboard, {runs} runs and {events} events | Median | Worst |\n|---|---|---|");
    for (what, key) in [
        ("Home, loaded and painted", "/"),
        ("A run's overview", &page),
        ("Its result", &result),
        ("From an event's writing to its row on the page", "delays"),
    ] {
        print_row(what, "ms", serde_json::from_value(figures[key].take())?);
    }
    let dashboard = world.dashboard();
    row("Home, the server's part", "ms", &|| timed(|| dashboard.get("/").expect(200)));
    row("A run's overview, the server's part", "ms", &|| {
        timed(|| dashboard.get(&page).expect(200))
    });
    Ok(())
}

/// Copies a real run with its steps and turns, and gives each copy 100 of its events.
fn multiply(journal: &Path, run: &str) -> Result<(u32, u32)> {
    let db = rusqlite::Connection::open(journal)?;
    db.execute_batch(&format!(
        "CREATE TEMP TABLE copies AS WITH RECURSIVE n(at) AS (SELECT 1 UNION ALL SELECT at + 1 FROM n LIMIT {RUNS}) SELECT at AS copy, 'c' || at AS name FROM n;
         INSERT INTO runs (id, project, root, created_at, updated_at, outcome, limits, progress, spec)
           SELECT name, 'project-' || (copy % {PROJECTS}), root, created_at, updated_at, outcome, limits, progress, spec FROM copies, runs WHERE id = '{run}';
         INSERT INTO steps (run, key, inputs, title, role, status, detail, started_at, ended_at)
           SELECT name, key, inputs, title, role, status, detail, started_at, ended_at FROM copies CROSS JOIN steps WHERE run = '{run}';
         INSERT INTO turns (run, step, inputs, role, backend, started_at, ended_at, usage, request)
           SELECT name, step, inputs, role, backend, started_at, ended_at, usage, '{{}}' FROM copies CROSS JOIN turns WHERE run = '{run}';
         INSERT INTO choices SELECT name, key, value FROM copies CROSS JOIN choices WHERE run = '{run}' AND key = 'plan';
         CREATE TEMP TABLE samples AS SELECT at, kind FROM events, (SELECT 1 FROM copies LIMIT 10) WHERE run = '{run}' LIMIT 100;
         INSERT INTO events (run, at, kind) SELECT name, at, kind FROM copies CROSS JOIN samples;"
    ))?;
    Ok(db.query_row(
        "SELECT (SELECT count(*) FROM runs), (SELECT count(*) FROM events)",
        [],
        |row| Ok((row.get(0)?, row.get(1)?)),
    )?)
}
