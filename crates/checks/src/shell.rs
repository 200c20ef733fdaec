//! Running a gate's command in a checkout.

use std::path::Path;
use std::time::Instant;

use tribunal_core::Result;
use tribunal_core::gate::{Gate, GateResult, GateStatus, Install, LOCK_FILES};
use tribunal_core::ids::digest;
use tribunal_process::secrets::MODEL_KEYS;
use tribunal_process::{Ending, Flow, Job, Leash, Spool, Stop};

/// Of a failing gate's output, the part that is kept and shown to the agent.
const OUTPUT_BYTES: usize = 6000;
const MANIFESTS: &[&str] =
    &["Gemfile", "package.json", "pyproject.toml", "requirements.txt", "setup.py"];

/// Where a command runs.
pub struct Site<'a> {
    pub checkout: &'a Path,
    pub spool: Spool,
    pub leash: &'a Leash,
    pub stop: &'a Stop,
}

impl Site<'_> {
    /// Runs `script` as the gate would be run. Nothing means that it was stopped.
    pub(crate) async fn shell(&self, gate: &Gate, script: &str) -> Result<Option<Ending>> {
        let dir = self.checkout.join(&gate.dir);
        if !dir.is_dir() {
            return Ok(Some(Ending::CannotStart(format!(
                "the folder {} is not in this commit",
                gate.dir
            ))));
        }
        let mut job = Job::new(["sh", "-c", script], &dir, &self.spool, self.leash, gate.timeout);
        for key in MODEL_KEYS {
            job.env_remove(key);
        }
        // CI stops watch modes and prompts. Python would trust bytecode from the same second.
        job.one_stream().env("CI", "true").env("NO_COLOR", "1").env("PYTHONDONTWRITEBYTECODE", "1");
        // A build cache that is shared with other checkouts can hold other code.
        job.env("CARGO_TARGET_DIR", dir.join("target"));
        for (name, value) in &gate.env {
            job.env(name, value);
        }
        let ending = job.run(self.stop, |_| Flow::Continue).await?;
        Ok(Some(ending).filter(|ending| *ending != Ending::Stopped))
    }

    pub(crate) fn output(&self) -> String {
        let output = Spool::excerpt(&self.spool.stdout(), OUTPUT_BYTES);
        output.replace(&format!("{}/", self.checkout.display()), "")
    }
}

/// Nothing means that the gate was stopped before it had a result.
pub async fn run_gate(gate: &Gate, site: &Site<'_>) -> Result<Option<GateResult>> {
    let started = Instant::now();
    let Some(ending) = site.shell(gate, &gate.command).await? else { return Ok(None) };
    let (status, output) = match ending {
        Ending::Exited(0) => (GateStatus::Passed, String::new()),
        Ending::Exited(_) => (GateStatus::Failed, site.output()),
        Ending::CannotStart(ref cause) => (GateStatus::Failed, cause.clone()),
        Ending::TimedOut(_) => (GateStatus::TimedOut, format!("{}\n[it {ending}]", site.output())),
        _ => (GateStatus::Failed, format!("{}\n[it {ending}]", site.output())),
    };
    Ok(Some(GateResult {
        name: gate.name.clone(),
        kind: gate.kind,
        command: gate.command.clone(),
        status,
        exit_code: if let Ending::Exited(code) = ending { Some(code) } else { None },
        duration_ms: started.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
        output,
    }))
}

/// Changes when the installs must be made again.
pub fn install_fingerprint(installs: &[Install], checkout: &Path) -> String {
    let mut parts = String::new();
    for install in installs {
        parts += &digest(format!("{}\0{}", install.dir, install.command));
        for name in LOCK_FILES.iter().chain(MANIFESTS) {
            parts +=
                &digest(std::fs::read(checkout.join(&install.dir).join(name)).unwrap_or_default());
        }
    }
    digest(parts)
}
