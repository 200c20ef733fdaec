//! Running a gate in a checkout.

use std::path::{Path, PathBuf};
use std::time::Instant;

use tribunal_core::gate::{Focus, Gate, GateKind, GateResult, GateStatus};
use tribunal_core::text::excerpt;
use tribunal_core::{Context, MIB, Result};

use tribunal_process::{Confinement, Ending, Flow, Job, Leash, Spool, Stop};

use crate::command_line::quote;
use crate::runners::{Instrumented, NODE_HOOKS, instrument};
use crate::secret_scan::mask;
use crate::{environment, pattern, reports};

/// Of a failing gate's output, the part that is kept.
const OUTPUT_BYTES: usize = 6000;

/// Where a command runs.
pub struct Site<'a> {
    pub checkout: &'a Path,
    pub users_checkout: &'a Path,
    /// No two gates of a project have the same one at the same time.
    pub slot: usize,
    pub confinement: &'a Confinement,
    pub spool: Spool,
    pub leash: &'a Leash,
    pub stop: &'a Stop,
    pub key_variables: &'a [String],
}

impl Site<'_> {
    /// Runs `script` as the gate would be run.
    pub(crate) async fn shell(
        &self,
        gate: &Gate,
        script: &str,
        env: &[(&str, String)],
    ) -> Result<Ending> {
        if !self.dir(gate).is_dir() {
            return Ok(Ending::CannotStart(format!(
                "the folder {} is not in this commit",
                gate.dir
            )));
        }
        let mut job = self.job(gate, script)?;
        for (name, value) in env {
            let own = gate.env.get(*name).map_or(String::new(), |own| self.expand(own) + " ");
            job.env(name, own + value);
        }
        job.one_stream();
        job.run(self.stop, |_| Flow::Continue).await
    }

    pub(crate) fn job(&self, gate: &Gate, script: &str) -> Result<Job> {
        let dir = self.dir(gate);
        let mut job = Job::new(["sh", "-c", script], &dir, &self.spool, self.leash, gate.timeout);
        // An activated environment would take the installs that belong in the checkout.
        job.env_remove("VIRTUAL_ENV").env_remove("RUST_BACKTRACE").without_keys(self.key_variables);
        // CI stops watch modes and prompts.
        job.confine(self.confinement)
            .env("CI", "true")
            .env("NO_COLOR", "1")
            .env("TRIBUNAL_SLOT", self.slot.to_string());
        job.envs(environment::own_code_first(
            self.checkout,
            &dir,
            self.users_checkout,
            self.confinement.temp(),
        )?);
        job.envs(gate.env.iter().map(|(name, value)| (name, self.expand(value))));
        Ok(job)
    }

    fn dir(&self, gate: &Gate) -> PathBuf {
        if gate.dir.is_empty() { self.checkout.to_owned() } else { self.checkout.join(&gate.dir) }
    }

    fn expand(&self, value: &str) -> String {
        let variable = |found: &regex::Captures| match found
            .get(1)
            .map_or("TRIBUNAL_SLOT", |name| name.as_str())
        {
            "TRIBUNAL_SLOT" => self.slot.to_string(),
            name => std::env::var(name).unwrap_or_default(),
        };
        pattern!(r"\$\{(\w+)\}|\$TRIBUNAL_SLOT\b").replace_all(value, variable).into_owned()
    }

    pub(crate) fn output(&self, gate: &Gate) -> String {
        let output = Spool::excerpt(&self.spool.stdout(), 20 * MIB);
        reports::relative(
            &format!("\n{}\n", console::strip_ansi_codes(&output)),
            &[&self.dir(gate), self.checkout],
        )
    }
}

/// Nothing means that the gate was stopped. `created` lists what is new in the checkout, where
/// reports are looked for: a committed one could say anything.
pub async fn run_gate(
    gate: &Gate,
    focus: Option<&Focus>,
    site: &Site<'_>,
    created: impl Future<Output = Result<Vec<PathBuf>>>,
) -> Result<Option<GateResult>> {
    let scratch =
        tempfile::tempdir_in(site.confinement.temp()).could_not("create a temporary folder")?;
    let hooks = Spool::at(scratch.path().to_owned());
    NODE_HOOKS.iter().try_for_each(|(name, source)| hooks.write(name, source).map(drop))?;
    let run = match gate.kind {
        GateKind::Test => instrument(&gate.command, &site.dir(gate), scratch.path(), focus),
        _ => Instrumented { command: gate.command.clone(), ..Instrumented::default() },
    };
    // By the file system's own clock, which is coarser than ours.
    let since = scratch
        .path()
        .metadata()
        .and_then(|found| found.modified())
        .could_not("read a file's time")?;
    let started = Instant::now();
    let ending = site.shell(gate, &script(gate, &run.command, scratch.path()), &run.env).await?;
    let duration_ms = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
    if let Some(teardown) =
        gate.teardown.as_ref().filter(|_| !scratch.path().join("torn-down").exists())
    {
        let after_all =
            Site { spool: Spool::at(site.spool.path("teardown")), stop: &Stop::default(), ..*site };
        after_all
            .shell(
                &Gate { timeout: tribunal_core::Span::minutes(1), ..gate.clone() },
                teardown,
                &[],
            )
            .await?;
    }
    if ending == Ending::Stopped {
        return Ok(None);
    }

    let mut output = site.output(gate);
    let mut places = created.await?;
    places.extend(gate.report.as_ref().map(|report| site.dir(gate).join(report)));
    places.push(scratch.path().to_owned());
    let mut found = reports::Reports::default();
    if gate.kind == GateKind::Test {
        found = reports::read(&output, &places, since, &[&site.dir(gate), site.checkout]);
    } else if ending != Ending::Exited(0) {
        found.tests = Some(reports::diagnostics(&output)).filter(|errors| !errors.is_empty());
    }

    // `|| true` hides a failure from the exit code, but not from the report.
    let any_red = found.tests.iter().flatten().any(|test| test.status.is_red());
    // Runners differ on whether finding no test is an error. It proves nothing either way.
    let found_none = found.tests.as_ref().is_some_and(Vec::is_empty)
        && pattern!(r"(?i)no tests? (files )?(ran|found)").is_match(&output);
    let status = match ending {
        Ending::Exited(code) if (code == 0 || found_none) && !any_red => GateStatus::Passed,
        Ending::TimedOut(_) => GateStatus::TimedOut,
        _ => GateStatus::Failed,
    };
    if !matches!(ending, Ending::Exited(_)) {
        output += &format!("[it {ending}]");
    }
    Ok(Some(GateResult {
        name: gate.name.clone(),
        kind: gate.kind,
        command: gate.command.clone(),
        status,
        exit_code: if let Ending::Exited(code) = ending { Some(code) } else { None },
        duration_ms,
        output: if status == GateStatus::Passed {
            String::new()
        } else {
            mask(&excerpt(output.trim(), OUTPUT_BYTES))
        },
        tests: found.tests,
        coverage: found.coverage,
        can_focus: run.can_focus,
        setup_failed: gate.setup.is_some() && !scratch.path().join("set-up").exists(),
    }))
}

/// One shell for all three, so that a service which `setup` starts lives until `teardown`.
fn script(gate: &Gate, command: &str, marks: &Path) -> String {
    if gate.setup.is_none() && gate.teardown.is_none() {
        return command.to_owned();
    }
    let mark = |name: &str| format!(": >{}", quote(&marks.join(name).to_string_lossy()));
    let [setup, teardown] =
        [&gate.setup, &gate.teardown].map(|script| quote(script.as_deref().unwrap_or(":")));
    format!(
        "eval {setup} && {} && sh -c {}\nstatus=$?\n(eval {teardown})\n{}\nexit $status",
        mark("set-up"),
        quote(command),
        mark("torn-down")
    )
}
