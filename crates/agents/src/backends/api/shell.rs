//! A model's command: in the sandbox, under the turn's restrictions, and without any key.

use schemars::JsonSchema;
use serde::Deserialize;
use tribunal_core::Result;
use tribunal_process::{Job, OutputState, Spool};

use crate::call::Call;
use crate::restrictions;

#[derive(Deserialize, JsonSchema)]
pub struct Command {
    command: String,
}

/// A command that is silent for the run's idle limit is ended, and the turn goes on.
pub async fn run(
    call: &Call<'_>,
    Command { command }: Command,
    most_bytes: usize,
) -> Result<String> {
    let spool = Spool::at(call.spool.path("shell"));
    // From a file, since an argument can hold neither a NUL nor much text.
    let script = spool.write("command", command)?;
    let shell = which::which("bash").unwrap_or("sh".into());
    let mut job =
        Job::new([shell, script], call.dir, &spool, call.liveness_lock, call.limits.timeout);
    job.idle_timeout(call.limits.idle_timeout)
        .one_stream()
        .confine(call.confinement)
        .change_env(call.env)
        .without_keys(call.key_variables);
    restrictions::apply(&mut job, call)?;
    let exit_reason = job.run(call.stop, |_| OutputState::Continue).await?;
    Ok(format!("{}\n[It {exit_reason}.]", Spool::excerpt(&spool.stdout(), most_bytes)))
}
