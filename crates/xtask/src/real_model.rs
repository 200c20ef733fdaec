//! A real model, far too weak to solve anything, through `run`, `review` and `refine`. Its messy output
//! must end in an outcome that is bounded and honest.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use tribunal_testkit::{Running, World};

use crate::{Result, cargo, succeed, target_dir, tools, workspace};

const MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
const FILES: [&str; 4] =
    ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"];
const SERVER: &[&str] = &["llama.cpp=9222=cpu*"];
const MOST_TURNS: u64 = 30;

pub fn run() -> Result {
    succeed(&mut cargo("build --locked"))?;
    let tools = tools::install()?;
    tools::from_conda_forge(&tools.join("llama"), SERVER)?;
    let (weights, port) =
        (weights(&tools)?, TcpListener::bind("127.0.0.1:0")?.local_addr()?.port());
    let flags = format!(
        "--host 127.0.0.1 --port {port} --ctx-size 8192 --parallel 1 --seed 1 --offline --model"
    );
    let server = Running::start(
        Command::new(tools.join("llama/env/bin/llama-server")).args(flags.split(' ')).arg(weights),
    );
    server.until_it_says("listening on");

    println!("| Command | Outcome | Turns | Time | Reason |\n|---|---|---|---|---|");
    for command in [
        "run 'make test.sh pass' --effort quick",
        "run 'make test.sh pass' --yes",
        "review",
        "refine draft.md --max-rounds 1",
    ] {
        let world = World::bare(target_dir().join("debug/tribunal")).with_project();
        world.configure_user(&format!("[backends.local]\nbase_url = 'http://127.0.0.1:{port}'\nmodel = '{MODEL}'\ncontext_tokens = 8192\nmax_output_tokens = 200"));
        world
            .write("draft.md", "Our release is out. It has some changes.\n")
            .write("divide.py", "def mean(items):\n    return sum(items) / 0\n");
        let (before, started) = (world.checkout_state(), Instant::now());
        let run = world.json(&format!("{command} --jobs 1 --max-turns {MOST_TURNS}")).json();
        let outcome = run["outcome"].as_str().ok_or(run.to_string())?;
        let reason = run["reason"].as_str().or(run["error"].as_str()).unwrap_or_default();
        println!(
            "| `{command}` | {outcome} | {} | {} s | {} |",
            run["usage"]["turns"],
            started.elapsed().as_secs(),
            reason.replace('\n', " ")
        );
        let log = format!("real-model-{}.txt", run["run"].as_str().unwrap_or_default());
        std::fs::write(target_dir().join(log), world.tribunal(&["show", "--full"]).stdout)?;
        let needs_a_reason = !["verified", "planned", "reviewed"].contains(&outcome);
        let faults = [
            (
                outcome == "verified" && world.tribunal(&["verify"]).code != Some(0),
                "it is verified, and `verify` disagrees",
            ),
            (needs_a_reason && reason.is_empty(), "it gives no reason"),
            (run["usage"]["turns"].as_u64() > Some(MOST_TURNS), "it went past its limit"),
            (run["usage"]["output_tokens"] == 0, "the model said nothing"),
            (world.checkout_state() != before, "it changed the user's checkout"),
        ];
        if let Some((_, fault)) = faults.iter().find(|(is_so, _)| *is_so) {
            return Err(format!("`{command}`: {fault}").into());
        }
    }
    println!("\nAll that was said is in target/real-model-*.txt.");
    Ok(())
}

fn weights(tools: &Path) -> Result<PathBuf> {
    let folder = tools.join("smollm2");
    tools::once(&folder, &[MODEL], |folder| {
        for file in FILES {
            let url = format!("https://huggingface.co/{MODEL}/resolve/main/{file}");
            let flags = ["--fail", "--location", "--silent", "--show-error", "--remote-name"];
            succeed(Command::new("curl").args(flags).arg(url).current_dir(folder))?;
        }
        let script = workspace().join("crates/xtask/python/to_gguf.py");
        let mut python = Command::new(tools.join("python/bin/python"));
        succeed(python.arg(script).arg(folder).arg(folder.join("model.gguf")))
    })?;
    Ok(folder.join("model.gguf"))
}
