//! Tribunal's own cost, with scripted agents and an instant gate.

mod dashboard;
mod goals;
mod measure;
mod scale;
mod shapes;
mod verify;
mod workflows;

use std::path::Path;

use tribunal_testkit::World;

use crate::{Result, cargo, release_binary, succeed, target_dir};

pub fn run(part: Option<&str>) -> Result {
    let measure: fn(&Path) -> Result = match part {
        None => goals::run,
        Some("workflows") => workflows::run,
        Some("verify") => verify::run,
        Some("dashboard") => dashboard::run,
        Some("batch") => scale::batch,
        Some("workers") => {
            succeed(&mut cargo("build --locked --release --features tribunal/temporal"))?;
            return scale::workers(&target_dir().join("release/tribunal"));
        }
        Some(_) => {
            return Err("the parts are workflows, verify, dashboard, batch and workers".into());
        }
    };
    measure(&release_binary()?)
}

/// Of all turns of a one-line fix: roles, requests and schemas.
fn prompt_bytes(world: &World, effort: &str) -> f64 {
    world.tribunal(&["run", "fix the answer", "--json", "--effort", effort]).ended("verified");
    let size = |call: serde_json::Value| {
        let texts = ["system", "prompt"].into_iter().filter_map(|part| call[part].as_str());
        call["schema"].to_string().len() + texts.map(str::len).sum::<usize>()
    };
    ["plan", "implement", "review"]
        .iter()
        .flat_map(|kind| world.calls(kind))
        .map(size)
        .sum::<usize>() as f64
}
