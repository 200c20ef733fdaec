//! Starting the dashboard from an editor.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tribunal_core::{Error, Result};

use crate::tool::{Effect, Tool, ToolContext};

pub fn tools() -> Vec<Tool> {
    vec![Tool::new(
        "open_dashboard",
        Effect::Records,
        "Give the URL at which the user can watch and steer runs in a browser. Starts the dashboard if none is up.",
        open,
    )]
}

#[derive(Deserialize, JsonSchema)]
struct Open {
    /// Default: the page of all runs
    run: Option<String>,
}

async fn open(ctx: &ToolContext, Open { run }: Open) -> Result<Value> {
    let run = match run {
        Some(name) => Some(ctx.engine()?.line_of(Some(&name)).await?.run),
        None => None,
    };
    tribunal_web::serve_beside(&ctx.dir).await?;
    let gone = || Error::failed("the dashboard has ended").hint("call this again");
    Ok(json!({"dashboard": ctx.dashboard(run.as_ref()).ok_or_else(gone)?}))
}
