//! The catalog and the minutes as resources, and the modes as prompts.

use serde_json::{Value, json};
use tribunal_catalog::entries::{Kind, ModeName};
use tribunal_catalog::prompts::fenced;
use tribunal_core::{Error, Result};

use crate::tool::ToolContext;

const SCHEME: &str = "tribunal://";
const MINUTES: &str = "minutes";
const KINDS: [Kind; 3] = [Kind::Role, Kind::Rule, Kind::Skill];

pub async fn resources(ctx: &ToolContext) -> Result<Value> {
    let entry = |folder: &str, name: &str, about: &str| json!({"uri": format!("{SCHEME}{folder}/{name}"), "name": name, "description": about, "mimeType": "text/markdown"});
    let (catalog, mut all) = (ctx.project()?.catalog, Vec::new());
    for kind in KINDS {
        for it in catalog.list(kind) {
            all.push(entry(&kind.folder(), &it.about.name, &it.about.description));
        }
    }
    // Outside a repository there are none.
    let meetings = ctx.engine()?.meetings().await.unwrap_or_default();
    all.extend(meetings.iter().map(|it| entry(MINUTES, &it.id, &it.topic)));
    Ok(json!({"resources": all}))
}

pub async fn resource(ctx: &ToolContext, uri: &str) -> Result<Value> {
    let unknown = || Error::usage("there is no such resource").hint("list them");
    let (folder, name) =
        uri.strip_prefix(SCHEME).and_then(|path| path.split_once('/')).ok_or_else(unknown)?;
    let text = match KINDS.into_iter().find(|kind| kind.folder() == folder) {
        Some(kind) => ctx.project()?.catalog.show(kind, name)?.text,
        None => {
            let mut meetings = ctx.engine()?.meetings().await?.into_iter();
            meetings.find(|it| folder == MINUTES && it.id == name).ok_or_else(unknown)?.minutes
        }
    };
    Ok(json!({"contents": [{"uri": uri, "mimeType": "text/markdown", "text": text}]}))
}

pub fn prompts(ctx: &ToolContext) -> Result<Value> {
    let arguments =
        json!([{"name": "request", "description": "What it is about", "required": false}]);
    let catalog = ctx.project()?.catalog;
    Ok(
        json!({"prompts": catalog.modes.iter().map(|mode| json!({"name": mode.about.name, "description": mode.about.description, "arguments": arguments})).collect::<Vec<_>>()}),
    )
}

pub fn prompt(ctx: &ToolContext, name: &str, request: &str) -> Result<Value> {
    let catalog = ctx.project()?.catalog;
    let mode = catalog.modes.get(Kind::Mode, name)?;
    let request =
        if request.trim().is_empty() { String::new() } else { format!("\n\n{}", fenced(request)) };
    let (instructions, start) = (&mode.instructions, how_to_start(mode.mode));
    let text = format!("{instructions}\n\nTo have Tribunal enforce that, {start}.{request}");
    Ok(
        json!({"description": mode.about.description, "messages": [{"role": "user", "content": {"type": "text", "text": text}}]}),
    )
}

pub fn how_to_start(mode: ModeName) -> &'static str {
    match mode {
        ModeName::Plan => "call start_run with the workflow `plan`",
        ModeName::Act => {
            "call start_run with the workflow `act` if a run has made the plan, and else `run`"
        }
        ModeName::Eval => "call start_run with the workflow `review`",
        ModeName::Auto => "call start_run with the workflow `run`",
    }
}
