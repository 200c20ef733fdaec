//! `demo`: the real engine, git and tests on a bundled project. Only the agent is scripted.

use std::fs;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use tribunal_catalog::places::Places;
use tribunal_core::{Context, Result};
use tribunal_engine::{Engine, RunOptions};

use crate::commands::{Output, watch};
use crate::page::{self, Page, Tone};
use crate::{exit, render};

/// The first argument that makes the binary the scripted agent.
pub const AGENT_ARGUMENT: &str = "__demo-agent";
const MONEY: &str = include_str!("../demo/project/money.sh");
const PROJECT: &[(&str, &str)] = &[
    ("money.sh", MONEY),
    ("test.sh", include_str!("../demo/project/test.sh")),
    (".tribunal/config.toml", "[[gates]]\nname = \"test\"\ncommand = \"sh test.sh\"\n"),
];

pub async fn run(out: Output) -> Result<u8> {
    let folder = tempfile::Builder::new()
        .prefix("tribunal-demo-")
        .tempdir()
        .could_not("create a temporary folder")?
        .keep();
    let (project, home) = (folder.join("project"), folder.join("home"));
    let agent = json!([
        std::env::current_exe().could_not("find this program")?.to_string_lossy(),
        AGENT_ARGUMENT
    ]);
    write(
        &home.join("config.toml"),
        &format!(
            "backend = \"scripted\"\n[backends.scripted]\nkind = \"command\"\ncommand = {agent}\n"
        ),
    )?;
    PROJECT.iter().try_for_each(|(name, content)| write(&project.join(name), content))?;
    tribunal_engine::create_repository(&project, "Add percent_of").await?;

    Page::progress()
        .line(Tone::Strong, "This is a demo. The agent's replies are scripted: no model, key or network is used.")
        .line(Tone::Plain, "The engine, git and the tests are real. The first attempt is wrong; watch the gate catch it.")
        .blank()
        .print();
    let engine = Engine::open(Places::all_in(&home), &project)?;
    let options =
        RunOptions { request: "fix the rounding bug".to_owned(), ..RunOptions::default() };
    let (report, ctrl_c) =
        watch(false, async |session| engine.run(&options, session).await).await?;

    let mut labelled = json!(report);
    labelled["scripted"] = json!(true);
    out.print(&labelled, |_| {
        let mut page = render::evidence(&report);
        let look = format!("(cd {} && TRIBUNAL_HOME=../home tribunal show)", project.display());
        page.blank().line(
            Tone::Plain,
            "The developer and the reviewer were scripted. To look inside this run:",
        );
        page.indented(Tone::Command, &look)
            .line(Tone::Plain, "In your own repository, with Claude Code or Codex installed:");
        page.indented(Tone::Command, "tribunal run \"your request\"");
        page
    })?;
    Ok(exit::of_run(&report, false, ctrl_c))
}

/// One turn of the scripted agent, in the `command` backend's protocol.
pub fn answer() -> Result<()> {
    let turn: Value = serde_json::from_reader(std::io::stdin()).could_not("read the turn")?;
    // Long enough to see the step list move.
    std::thread::sleep(Duration::from_millis(600));
    let implement = |formula: &str, summary: &str| -> Result<Value> {
        write(Path::new("money.sh"), &MONEY.replace("$1 * $2 / 100", formula))?;
        Ok(
            json!({"status": "done", "summary": summary, "subject": "fix: round shares to the nearest cent"}),
        )
    };
    let reply = match (turn["kind"].as_str(), turn["input"]["attempt"].as_u64()) {
        (Some("review"), _) => json!({"status": "reviewed", "findings": []}),
        (_, Some(1)) => implement("($1 * $2 + 99) / 100", "Shares now round up. All tests pass.")?,
        _ => implement(
            "($1 * $2 + 50) / 100",
            "Add half a cent before dividing, so that only halves and more round up.",
        )?,
    };
    page::print_json(
        &json!({"reply": reply, "usage": {"input_tokens": 0, "output_tokens": 0, "cost_usd": 0.0}}),
    )
}

fn write(path: &Path, content: &str) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder
        .and_then(|()| fs::write(path, content))
        .could_not(format_args!("write {}", path.display()))
}
