//! Requests through a forge's own program, which has the user's login.

use std::io::Write;
use std::process::{Output, Stdio};

use tokio::process::Command;
use tribunal_core::{Context, Error, Result};

use super::{DEADLINE, Request, Response};
use crate::ForgeContext;

/// `command` is `gh api` or `glab api`, which take the same flags. The error output says why there
/// was no response.
pub async fn run_program(
    mut command: Command,
    Request { method, path, body }: Request<'_>,
    context: &ForgeContext,
) -> Result<Result<Response, Output>> {
    let name = command.as_std().get_program().display().to_string();
    command.args(["--include", "--method", method, path]).env("NO_COLOR", "1").env_remove("DEBUG");
    let mut input = tempfile::NamedTempFile::new().could_not("create a temporary file")?;
    if let Some(body) = body {
        input.write_all(body.to_string().as_bytes()).could_not("write a temporary file")?;
        command.args(["--header", "Content-Type: application/json", "--input"]).arg(input.path());
    }
    // A posting that outlives this process keeps the lock, so whoever resumes sees what it did.
    let lock = context.take_lock().await?;
    command.stdin(if body.is_some() { lock.share()?.into() } else { Stdio::null() });
    let _held = body.map(|_| lock);
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).kill_on_drop(true);
    let child = command.spawn().map_err(|cause| {
        Error::usage(format!("could not start {name}: {cause}"))
            .hint(format!("install {name}, or use the local tracker with --repo local"))
    })?;
    let hear = format!("hear from {name}");
    let output = tokio::time::timeout(DEADLINE, child.wait_with_output()).await;
    let output = output.could_not(&hear)?.could_not(&hear)?;
    Ok(response_in(&String::from_utf8_lossy(&output.stdout)).ok_or(output))
}

fn response_in(output: &str) -> Option<Response> {
    let mut lines = output.split_inclusive('\n');
    let status = lines.next()?.strip_prefix("HTTP/")?.split_whitespace().nth(1)?.parse().ok()?;
    let header = |line: &str| {
        line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()))
    };
    let headers = lines.by_ref().map_while(header).collect();
    Some(Response::new(status, headers, lines.collect()))
}
