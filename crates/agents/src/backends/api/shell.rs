//! A model's command: in the sandbox, under the turn's restrictions, and without any key.

use schemars::JsonSchema;
use serde::Deserialize;
use tribunal_core::Result;
use tribunal_process::{ExitReason, Job, OutputState, Spool};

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
    let mut confinement = call.confinement.clone();
    restrictions::apply(job.one_stream(), call, &mut confinement)?;
    let exit_reason = job.run(call.stop, |_| OutputState::Continue).await?;
    let mut output = Spool::excerpt(&spool.stdout(), most_bytes);
    if exit_reason != ExitReason::Exited(0) {
        confinement.refusals(&output).iter().for_each(|it| output += &format!("\n[{it}]"));
    }
    Ok(format!("{output}\n[It {exit_reason}.]"))
}
