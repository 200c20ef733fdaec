//! `new`.

use std::path::Path;

use tribunal_catalog::config::Hook;
use tribunal_catalog::entries::Kind;
use tribunal_catalog::input::read_text;
use tribunal_catalog::new::{NewEntry, add_hook};
use tribunal_catalog::places::Places;
use tribunal_core::{Error, Result};
use tribunal_engine::{Engine, RunOptions};

use super::args::{NewArgs, NewKind};
use super::render;
use crate::common_args::Consent;
use crate::input::read_input;
use crate::output::Output;

pub async fn new(args: NewArgs, places: Places, dir: &Path, out: Output) -> Result<u8> {
    let content =
        match (&args.from, &args.content, &args.draft) {
            (Some(file), ..) => read_input(file, "the text")?,
            (_, Some(text), _) => read_text(text.as_bytes(), "the text")?,
            (.., Some(_)) => String::new(),
            _ => return Err(Error::usage("it needs its text").hint(
                "give it with --content or --from; --draft has an agent write a role or a skill",
            )),
        };
    let kind = match args.kind {
        NewKind::Hook => return hook(args, &content, &places, out),
        _ if !args.on.is_empty() => {
            return Err(Error::usage("--on applies only to a hook").hint("leave it out"));
        }
        NewKind::Role => Kind::Role,
        NewKind::Skill => Kind::Skill,
        NewKind::Rule => Kind::Rule,
        NewKind::Command => Kind::Command,
        NewKind::Loop => Kind::Loop,
        NewKind::Asset => Kind::Asset,
    };
    let entry = NewEntry {
        kind,
        name: args.name,
        content,
        description: args.description,
        triggers: args.triggers,
        access: args.access,
        check: args.check,
        max_iterations: args.max_iterations.map(Into::into),
        for_user: args.user,
        force: args.force,
    };
    let Some(request) = args.draft else {
        return out.print(&entry.add(&places, dir)?, render::added);
    };
    let engine = Engine::open(places, dir)?;
    let options = RunOptions { request, backend: args.backend.backend, ..RunOptions::default() };
    out.follow_run(&Consent::default(), async |session| {
        engine.draft(&entry, &options, session).await
    })
    .await
}

fn hook(args: NewArgs, command: &str, places: &Places, out: Output) -> Result<u8> {
    let has_others = args.draft.is_some()
        || args.check.is_some()
        || args.access.is_some()
        || args.max_iterations.is_some();
    if has_others || !args.triggers.is_empty() {
        return Err(Error::usage("a hook takes only its command and --on")
            .hint("leave the other options out"));
    }
    let on = if args.on.is_empty() { vec!["finished".to_owned()] } else { args.on };
    let hook = Hook {
        name: args.name,
        on: on.iter().map(String::as_str).collect(),
        command: command.trim().to_owned(),
        timeout: None,
    };
    out.print(&add_hook(places, &hook)?, render::added)
}
