//! The catalog and the minutes as resources, and the modes as prompts.

use serde_json::{Value, json};
use tribunal_catalog::entries::{Kind, ModeName};
use tribunal_catalog::prompts::fenced;
use tribunal_core::{Error, Result};

use crate::tool::Site;

const SCHEME: &str = "tribunal://";
const MINUTES: &str = "minutes";
const KINDS: [Kind; 3] = [Kind::Role, Kind::Rule, Kind::Skill];

pub async fn resources(site: &Site) -> Result<Value> {
    let entry = |folder: &str, name: &str, about: &str| json!({"uri": format!("{SCHEME}{folder}/{name}"), "name": name, "description": about, "mimeType": "text/markdown"});
    let (catalog, mut all) = (site.project()?.catalog, Vec::new());
    for kind in KINDS {
        all.extend(
            catalog
                .list(kind)
                .iter()
                .map(|it| entry(&kind.folder(), &it.about.name, &it.about.description)),
        );
    }
    // Outside a repository there are none.
    all.extend(
        site.engine()?
            .meetings()
            .await
            .unwrap_or_default()
            .iter()
            .map(|it| entry(MINUTES, &it.id, &it.topic)),
    );
    Ok(json!({"resources": all}))
}

pub async fn resource(site: &Site, uri: &str) -> Result<Value> {
    let unknown = || Error::usage("there is no such resource").hint("list them");
    let (folder, name) =
        uri.strip_prefix(SCHEME).and_then(|path| path.split_once('/')).ok_or_else(unknown)?;
    let text = match KINDS.into_iter().find(|kind| kind.folder() == folder) {
        Some(kind) => site.project()?.catalog.show(kind, name)?.text,
        None => {
            site.engine()?
                .meetings()
                .await?
                .into_iter()
                .find(|it| folder == MINUTES && it.id == name)
                .ok_or_else(unknown)?
                .minutes
        }
    };
    Ok(json!({"contents": [{"uri": uri, "mimeType": "text/markdown", "text": text}]}))
}

pub fn prompts(site: &Site) -> Result<Value> {
    let arguments =
        json!([{"name": "request", "description": "What it is about", "required": false}]);
    let catalog = site.project()?.catalog;
    Ok(
        json!({"prompts": catalog.modes.iter().map(|mode| json!({"name": mode.about.name, "description": mode.about.description, "arguments": arguments})).collect::<Vec<_>>()}),
    )
}

pub fn prompt(site: &Site, name: &str, request: &str) -> Result<Value> {
    let catalog = site.project()?.catalog;
    let mode = catalog.modes.get(Kind::Mode, name)?;
    let request =
        if request.trim().is_empty() { String::new() } else { format!("\n\n{}", fenced(request)) };
    let text = format!(
        "{}\n\nTo have Tribunal enforce that, {}.{request}",
        mode.instructions,
        how_to_start(mode.mode)
    );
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
