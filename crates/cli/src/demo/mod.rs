//! `demo`: the real engine, git and tests on a bundled project. Only the agent is scripted.

mod agent;

use serde_json::json;
use tribunal_catalog::places::Places;
use tribunal_core::{Context, Result};
use tribunal_engine::{Engine, RunOptions};

pub use agent::answer;
use agent::{MONEY, write};

use crate::output::{Output, watch};
use crate::page::{Page, Tone};
use crate::{exit, render};

/// The first argument that makes the binary the scripted agent.
pub const AGENT_ARGUMENT: &str = "__demo-agent";
const TESTS: &str = include_str!("../../demo/project/test.sh");
const PROJECT: &[(&str, &str)] = &[
    ("money.sh", MONEY),
    ("test.sh", TESTS),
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
        .line(Tone::Plain, "The engine, git and the tests are real, and the plan is approved for you.\nWatch for a plan, two tasks at once, a cheat that is caught, and a finding that is fixed.")
        .blank()
        .print();
    let engine = Engine::open(Places::all_in(&home), &project)?;
    let options = RunOptions {
        request: "fix the rounding bug, and show amounts as dollars".to_owned(),
        ..RunOptions::default()
    };
    let (report, ctrl_c) = watch(true, async |session| engine.run(&options, session).await).await?;

    let mut labelled = json!(report);
    labelled["scripted"] = json!(true);
    out.print(&labelled, |_| {
        let mut page = render::evidence(&report);
        let look = |command| {
            format!("(cd {} && TRIBUNAL_HOME=../home tribunal {command})", project.display())
        };
        page.blank().line(Tone::Plain, "Every agent was scripted. To look inside this run:");
        page.indented(Tone::Command, &look("show"))
            .indented(Tone::Command, &look("dashboard"))
            .line(Tone::Plain, "In your own repository, with a coding agent or an API key:");
        page.indented(Tone::Command, "tribunal run \"your request\"");
        page
    })?;
    Ok(exit::of_run(&report, false, ctrl_c))
}
