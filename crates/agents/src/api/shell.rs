//! A model's command: in the sandbox, behind the fence, and without any key.

use schemars::JsonSchema;
use serde::Deserialize;
use tribunal_core::Result;
use tribunal_process::{Flow, Job, Leash, Spool, Stop};

use crate::{Call, fence};

#[derive(Deserialize, JsonSchema)]
pub struct Command {
    command: String,
}

/// A command that is silent for the run's idle limit is ended, and the turn goes on.
pub async fn run(
    call: &Call<'_>,
    Command { command }: Command,
    leash: &Leash,
    stop: &Stop,
    most_bytes: usize,
) -> Result<String> {
    let spool = Spool::at(call.spool.path("shell"));
    // From a file, since an argument can hold neither a NUL nor much text.
    let script = spool.write("command", command)?;
    let shell = which::which("bash").unwrap_or("sh".into());
    let mut job = Job::new([shell, script], call.dir, &spool, leash, call.limits.timeout);
    job.idle_timeout(call.limits.idle_timeout)
        .one_stream()
        .confine(call.confinement)
        .change_env(call.env)
        .without_keys(call.key_variables);
    fence::raise(&mut job, call)?;
    let ending = job.run(stop, |_| Flow::Continue).await?;
    Ok(format!("{}\n[It {ending}.]", Spool::excerpt(&spool.stdout(), most_bytes)))
}
