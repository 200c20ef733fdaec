//! The catalog's commands.

pub mod args;
mod new;
mod render;

use std::io::IsTerminal;
use std::path::Path;

use serde_json::{Value, json};
use tribunal_catalog::entries::Kind;
use tribunal_catalog::places::Places;
use tribunal_catalog::sync::{self, Action, Target};
use tribunal_catalog::{Listed, Project, init};
use tribunal_core::{Error, Result};

use crate::exit;
use crate::input::words_or_stdin;
use crate::output::Output;
use crate::page::{Page, Tone};
use args::{Command, Host, InitArgs, McpHost, Named, SyncArgs};

pub async fn dispatch(command: Command, dir: &Path, out: Output) -> Result<u8> {
    let places = Places::find()?;
    let load = || Project::load(&places, dir);
    match command {
        Command::Init(args) => init(&args, &places, dir, out).await,
        Command::Sync(args) => sync(&args, &places, dir, out),
        Command::New(args) => new::new(*args, places, dir, out).await,
        Command::Roles(named) => look_up(&load()?, &[Kind::Role], named.get()?, out),
        Command::Skills { named, prompt: None } => {
            look_up(&load()?, &[Kind::Skill], named.get()?, out)
        }
        Command::Skills { prompt: Some(prompt), .. } => {
            let project = load()?;
            let found = project.catalog.recommend_skills(&prompt);
            out.print(&json!({"recommendations": found, "originalPrompt": prompt}), |_| {
                render::recommendations(&found)
            })
        }
        Command::Catalog { kind, name } => {
            let kinds = kind.map_or(Kind::ALL.to_vec(), |kind| vec![kind]);
            look_up(&load()?, &kinds, name.as_deref(), out)
        }
        Command::Route { prompt, recommended_agent, files } => {
            let prompt = words_or_stdin(&prompt, "the prompt")?;
            if prompt.trim().is_empty() {
                return Err(Error::usage("the prompt is empty")
                    .hint("give one: tribunal route \"ACT add a login form\""));
            }
            let (project, recommended) = (load()?, recommended_agent.as_deref());
            out.print(&project.route(&prompt, recommended, &files, dir)?, render::route)
        }
    }
}

impl Named {
    fn get(&self) -> Result<Option<&str>> {
        match self.name.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [] | ["list"] => Ok(None),
            ["show"] => {
                Err(Error::usage("`show` needs a name").hint("leave it out to list them all"))
            }
            [name] | ["show", name] => Ok(Some(name)),
            _ => Err(Error::usage("give one name").hint("leave it out to list them all")),
        }
    }
}

fn look_up(project: &Project, kinds: &[Kind], name: Option<&str>, out: Output) -> Result<u8> {
    let catalog = &project.catalog;
    if let ([kind], Some(name)) = (kinds, name) {
        let entry = catalog.show(*kind, name)?;
        return out.print(&entry.fields, |_| render::entry(&entry));
    }
    render::remarks(&mut Page::progress(), &project.loaded.remarks).print();
    let entries: Vec<Listed> = kinds.iter().flat_map(|kind| catalog.list(*kind)).collect();
    out.print(&entries.iter().map(Listed::in_brief).collect::<Vec<Value>>(), |_| {
        render::entries(&entries)
    })
}

async fn init(args: &InitArgs, places: &Places, dir: &Path, out: Output) -> Result<u8> {
    let root = places.project_folders(dir).pop().unwrap_or(dir.to_owned());
    let record = init::Record::of(places, &root);
    if args.remove {
        let removal = record.undo(args.dry_run)?;
        out.print(&removal, |removal| render::removed(removal, args.dry_run))?;
        return Ok(if removal.kept.is_empty() { exit::SUCCESS } else { exit::FAILURE });
    }
    let hosts = args.mcp.iter().filter_map(|host| match host {
        McpHost::Claude => Some(init::Host::Claude),
        McpHost::ClaudeDesktop => Some(init::Host::Desktop),
        McpHost::Codex => Some(init::Host::Codex),
        McpHost::Cursor => Some(init::Host::Cursor),
        McpHost::None => None,
    });
    let engine = tribunal_engine::Engine::open(places.clone(), dir)?;
    let hosts = (!args.mcp.is_empty()).then(|| hosts.collect());
    let (setup, _) = crate::output::watch(false, async |session| {
        engine.prepare_init(args.tiered, hosts, session).await
    })
    .await?;
    render::setup(&setup).print();
    let written = !setup.additions.is_empty() && !args.dry_run && (args.yes || confirmed());
    setup.additions.iter().filter(|_| written).try_for_each(|addition| addition.write(&record))?;
    let files = setup.additions.iter().map(|it| json!({"path": it.path, "text": it.text}));
    let mut report = json!(setup);
    (report["files"], report["written"]) = (files.collect(), json!(written));
    out.print(&report, |_| render::initialised(&setup, written))
}

/// With nobody to ask, the command itself is the consent.
fn confirmed() -> bool {
    if !std::io::stdin().is_terminal() || !console::user_attended_stderr() {
        return true;
    }
    Page::progress().add(Tone::Strong, "Write it? [Y/n] ").print();
    let answer = std::io::stdin().lines().next().and_then(Result::ok);
    answer.is_some_and(|answer| ["", "y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

fn sync(args: &SyncArgs, places: &Places, dir: &Path, out: Output) -> Result<u8> {
    let project =
        if args.user { Project::load(places, dir) } else { Project::load_shared(places, dir) }?;
    let options = sync::Options {
        targets: args.only.iter().copied().map(Target::from).collect(),
        check: args.check,
        force: args.force,
        remove: args.remove,
    };
    let files = sync::sync(&project, &options)?;
    render::remarks(&mut Page::progress(), &project.loaded.remarks).print();
    let is_bad = |action: Action| match action {
        Action::Refused => true,
        Action::Edited if args.remove => true,
        _ => args.check && action.is_drift(),
    };
    let ok = !files.iter().any(|file| is_bad(file.action));
    out.print(&json!({"ok": ok, "files": files}), |_| render::synced(&files, &options))?;
    Ok(if ok { exit::SUCCESS } else { exit::FAILURE })
}

impl From<Host> for Target {
    fn from(host: Host) -> Self {
        match host {
            Host::Claude => Self::Claude,
            Host::Cursor => Self::Cursor,
            Host::AgentsMd => Self::AgentsMd,
            Host::ClaudeAi => Self::ClaudeAi,
        }
    }
}
