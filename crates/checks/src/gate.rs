//! Running a gate in a checkout.

use std::path::{Path, PathBuf};
use std::time::Instant;

use tribunal_core::gate::{Focus, Gate, GateKind, GateResult, GateStatus};
use tribunal_core::text::excerpt;
use tribunal_core::{Context, MIB, Result};

use tribunal_process::{Confinement, ExitReason, Job, LivenessLock, OutputState, Spool, Stop};

use crate::command_line::quote;
use crate::ecosystems::runners;
use crate::environment::{Environment, Place};
use crate::home::Home;
use crate::runner::{Instrumented, instrument};
use crate::secret_scan::mask;
use crate::{pattern, reports, versions};

/// Of a failing gate's output, the part that is kept.
const OUTPUT_BYTES: usize = 6000;

/// Where a command runs.
pub struct GateContext<'a> {
    pub checkout: &'a Path,
    pub users_checkout: &'a Path,
    /// No two gates of a project have the same one at the same time.
    pub slot: usize,
    pub confinement: &'a Confinement,
    /// Nothing means the user's own.
    pub home: Option<&'a Home>,
    pub spool: Spool,
    pub liveness_lock: &'a LivenessLock,
    pub stop: &'a Stop,
    pub key_variables: &'a [String],
}

impl GateContext<'_> {
    /// Runs `script` as the gate would be run.
    pub(crate) async fn shell(
        &self,
        gate: &Gate,
        script: &str,
        environment: Environment,
    ) -> Result<ExitReason> {
        if !self.dir(gate).is_dir() {
            return Ok(ExitReason::CannotStart(format!(
                "the folder {} is not in this commit",
                gate.dir
            )));
        }
        let mut job = self.job(gate, script, &environment);
        job.one_stream();
        job.run(self.stop, |_| OutputState::Continue).await
    }

    pub(crate) fn job(&self, gate: &Gate, script: &str, environment: &Environment) -> Job {
        // By its path, since the checkout's own programs come first on the PATH.
        let command = ["/bin/sh", "-c", script];
        let mut job =
            Job::new(command, &self.dir(gate), &self.spool, self.liveness_lock, gate.timeout);
        job.without_keys(self.key_variables)
            .confine(self.confinement)
            .change_env(environment.changes());
        job
    }

    pub(crate) fn environment(&self, gate: &Gate) -> Result<Environment> {
        let mut environment = Environment::of(&self.place(gate, &self.dir(gate)))?;
        self.home.iter().for_each(|home| home.enter(&mut environment));
        environment.set("TRIBUNAL_SLOT", self.slot.to_string());
        if gate.kind == GateKind::Setup {
            // Installers then ask nothing. Tests do not get it, since many behave otherwise in CI.
            environment.set("CI", "true");
        }
        for (name, value) in &gate.env {
            environment.set(name, self.expand(gate, value, &environment));
        }
        Ok(environment)
    }

    fn place<'a>(&'a self, gate: &Gate, dir: &'a Path) -> Place<'a> {
        Place {
            checkout: self.checkout,
            dir,
            users_checkout: self.users_checkout,
            temp: self.confinement.temp(),
            unregistered_home: self.home.map(Home::dir).filter(|_| !self.confinement.has_mounts()),
            is_setup: gate.kind == GateKind::Setup,
        }
    }

    fn dir(&self, gate: &Gate) -> PathBuf {
        if gate.dir.is_empty() { self.checkout.to_owned() } else { self.checkout.join(&gate.dir) }
    }

    fn expand(&self, gate: &Gate, value: &str, environment: &Environment) -> String {
        let variable = |found: &regex::Captures| {
            let name = found.get(1).map_or("TRIBUNAL_SLOT", |name| name.as_str());
            let value =
                if name == "PWD" { Some(self.dir(gate).into()) } else { environment.get(name) };
            value.unwrap_or_default().display().to_string()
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
    site: &GateContext<'_>,
    created: impl Future<Output = Result<Vec<PathBuf>>>,
) -> Result<Option<GateResult>> {
    let scratch =
        tempfile::tempdir_in(site.confinement.temp()).could_not("create a temporary folder")?;
    let (dir, mut environment) = (site.dir(gate), site.environment(gate)?);
    let mut run = Instrumented { command: gate.command.clone(), ..Instrumented::default() };
    if gate.kind == GateKind::Test {
        environment.set("TRIBUNAL_REPORTS", scratch.path());
        runners().try_for_each(|runner| runner.prepare(&dir, scratch.path(), &mut environment))?;
        run = instrument(&gate.command, &dir, scratch.path(), focus);
    }
    // By the file system's own clock, which is coarser than ours.
    let since = scratch
        .path()
        .metadata()
        .and_then(|found| found.modified())
        .could_not("read a file's time")?;
    let started = Instant::now();
    let ending = site.shell(gate, &script(gate, &run.command, scratch.path()), environment).await?;
    let duration_ms = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
    if let Some(teardown) =
        gate.teardown.as_ref().filter(|_| !scratch.path().join("torn-down").exists())
    {
        let after_all = GateContext {
            spool: Spool::at(site.spool.path("teardown")),
            stop: &Stop::default(),
            ..*site
        };
        after_all
            .shell(
                &Gate { timeout: tribunal_core::HumanDuration::minutes(1), ..gate.clone() },
                teardown,
                site.environment(gate)?,
            )
            .await?;
    }
    if ending == ExitReason::Stopped {
        return Ok(None);
    }

    let mut output = site.output(gate);
    let mut places = created.await?;
    places.extend(gate.report.as_ref().map(|report| site.dir(gate).join(report)));
    places.push(scratch.path().to_owned());
    let mut found = reports::Reports::default();
    if gate.kind == GateKind::Test {
        found = reports::read(&output, &places, since, &[&site.dir(gate), site.checkout]);
    } else if ending != ExitReason::Exited(0) {
        found.tests = Some(reports::diagnostics(&output)).filter(|errors| !errors.is_empty());
    }

    let ran_no_task = gate.kind == GateKind::Test
        && pattern!(r"No tasks were (run|executed)|No projects matched the filters")
            .is_match(&output);
    if found.tests.is_none()
        && (ran_no_task || (run.must_report && matches!(ending, ExitReason::Exited(1..))))
    {
        found.tests = Some(Vec::new());
    }
    // `|| true` hides a failure from the exit code, but not from the report.
    let any_red = found.tests.iter().flatten().any(|test| test.status.is_red());
    // Runners differ on whether finding no test is an error. It proves nothing either way.
    let found_none = found.tests.as_ref().is_some_and(Vec::is_empty)
        && pattern!(r"(?i)no tests? (files )?(ran|found)").is_match(&output);
    let status = match ending {
        ExitReason::Exited(code) if (code == 0 || found_none) && !any_red => GateStatus::Passed,
        ExitReason::TimedOut(_) => GateStatus::TimedOut,
        _ => GateStatus::Failed,
    };
    if !matches!(ending, ExitReason::Exited(_)) {
        output += &format!("[it {ending}]\n");
    }
    if status != GateStatus::Passed {
        versions::unmet(&site.place(gate, &dir))
            .iter()
            .for_each(|it| output += &format!("[{it}]\n"));
    }
    Ok(Some(GateResult {
        name: gate.name.clone(),
        kind: gate.kind,
        command: gate.command.clone(),
        status,
        exit_code: if let ExitReason::Exited(code) = ending { Some(code) } else { None },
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
