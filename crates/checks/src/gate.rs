//! Running a gate in a checkout.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use tempfile::TempDir;
use tribunal_core::gate::{Focus, Gate, GateKind, GateResult, GateStatus};
use tribunal_core::{Context, MIB, Result};
use tribunal_process::{Confinement, ExitReason, Job, LivenessLock, OutputState, Spool, Stop};

use crate::command_line::quote;
use crate::ecosystems::runners;
use crate::environment::{Environment, Place};
use crate::focus::Chosen;
use crate::reading::{self, OUTPUT_BYTES, Reading};
use crate::sequence::{Planner, Sequence};
use crate::transcript::{Transcript, shortened};
use crate::{pattern, reports, versions};

/// Where a command runs.
pub struct GateContext<'a> {
    pub checkout: &'a Path,
    pub users_checkout: &'a Path,
    /// No two gates of a project have the same one at the same time.
    pub slot: usize,
    pub confinement: &'a Confinement,
    pub spool: Spool,
    pub liveness_lock: &'a LivenessLock,
    pub stop: &'a Stop,
}

impl GateContext<'_> {
    /// Runs `script` as the gate would be run.
    pub(crate) async fn shell(
        &self,
        gate: &Gate,
        script: &str,
        environment: Environment,
    ) -> Result<ExitReason> {
        self.listen_to(gate, script, environment, |_| {}).await
    }

    async fn listen_to(
        &self,
        gate: &Gate,
        script: &str,
        environment: Environment,
        mut listen: impl FnMut(&[u8]),
    ) -> Result<ExitReason> {
        if !self.dir(gate).is_dir() {
            return Ok(ExitReason::CannotStart(format!(
                "the folder {} is not in this commit",
                gate.dir
            )));
        }
        let mut job = self.job(gate, script, &environment);
        job.one_stream();
        let go_on = |piece: &[u8]| {
            listen(piece);
            OutputState::Continue
        };
        job.run(self.stop, go_on).await
    }

    pub(crate) fn job(&self, gate: &Gate, script: &str, environment: &Environment) -> Job {
        // By its path, since the checkout's own programs come first on the PATH.
        let command = ["/bin/sh", "-c", script];
        let mut job =
            Job::new(command, &self.dir(gate), &self.spool, self.liveness_lock, gate.timeout);
        let mut confinement = self.confinement.clone();
        if let Some(step) = confinement.sandbox.as_mut().filter(|_| gate.kind == GateKind::Setup) {
            step.rules.only_loopback = false;
        }
        job.confine(&confinement).change_env(environment.changes());
        job
    }

    pub(crate) fn environment(&self, gate: &Gate) -> Result<Environment> {
        let mut environment = Environment::of(&self.place(gate, &self.dir(gate)))?;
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
            confinement: self.confinement,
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
        self.plain(gate, &Spool::excerpt(&self.spool.stdout(), 20 * MIB))
    }

    fn plain(&self, gate: &Gate, output: &str) -> String {
        reports::relative(
            &format!("\n{}\n", console::strip_ansi_codes(output)),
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
    let Some(mut run) = Attempt::of(gate, focus, site, false).await? else { return Ok(None) };
    let mut duration_ms = run.duration_ms;
    if run.hides_commands && matches!(run.ending, ExitReason::Exited(1..)) && run.is_set_up(gate) {
        let first = run.read(gate, site, Vec::new());
        if !focus.is_some_and(|focus| run.is_narrowed && first.has_all(&focus.tests)) {
            let Some(again) = Attempt::of(gate, focus, site, true).await? else { return Ok(None) };
            duration_ms += again.duration_ms;
            // Otherwise the commands need something that only their own launcher gives them.
            let second = again.read(gate, site, Vec::new());
            if second.is_red && second.named().count() >= first.named().count() {
                run = again;
            }
        }
    }

    let mut places = created.await?;
    places.extend(gate.report.as_ref().map(|report| site.dir(gate).join(report)));
    let mut found = run.read(gate, site, places);
    let status = match run.ending {
        ExitReason::TimedOut(_) => GateStatus::TimedOut,
        ExitReason::Exited(_) if !found.is_red && !run.overflowed => GateStatus::Passed,
        _ => GateStatus::Failed,
    };
    let has_exited = matches!(run.ending, ExitReason::Exited(_));
    let (mut output, mut refusals) = (String::new(), Vec::new());
    if status != GateStatus::Passed {
        let failures = found.tests.iter().flatten().filter(|test| test.status.is_red());
        let said = failures.map(|test| &test.message).chain([&found.output, &gate.command]);
        let said = Vec::from_iter(said.chain(gate.env.values()).map(String::as_str));
        refusals = site.confinement.refusals(&said.join("\n"));
        let mut notes =
            [versions::unmet(&site.place(gate, &site.dir(gate))), refusals.clone()].concat();
        notes.extend((!has_exited).then(|| format!("it {}", run.ending)));
        if run.overflowed {
            notes.push("it printed more results than can be read".to_owned());
            found.tests = None;
        }
        notes.iter().for_each(|note| found.output += &format!("[{note}]\n"));
        output = shortened(found.output.trim(), OUTPUT_BYTES, &run.output);
    }
    Ok(Some(GateResult {
        name: gate.name.clone(),
        kind: gate.kind,
        command: gate.command.clone(),
        status,
        exit_code: found.exit_code.filter(|_| has_exited),
        duration_ms,
        output,
        tests: found.tests,
        coverage: found.coverage,
        can_focus: found.can_focus
            || run.sequence.commands.iter().any(|command| command.run.can_focus),
        setup_failed: !run.is_set_up(gate),
        refusals,
        skipped_for: BTreeMap::new(),
        log: (status != GateStatus::Passed).then(|| site.spool.stdout().display().to_string()),
    }))
}

/// One run of a gate, with its set-up and teardown.
struct Attempt {
    scratch: TempDir,
    sequence: Sequence,
    /// Spelled out, it would be more commands.
    hides_commands: bool,
    is_narrowed: bool,
    since: SystemTime,
    duration_ms: u64,
    ending: ExitReason,
    output: String,
    overflowed: bool,
}

impl Attempt {
    /// Nothing means that it was stopped.
    async fn of(
        gate: &Gate,
        focus: Option<&Focus>,
        site: &GateContext<'_>,
        spell_out: bool,
    ) -> Result<Option<Self>> {
        let scratch =
            tempfile::tempdir_in(site.confinement.temp()).could_not("create a temporary folder")?;
        let (dir, mut environment) = (site.dir(gate), site.environment(gate)?);
        let is_test = gate.kind == GateKind::Test;
        if is_test {
            environment.set("TRIBUNAL_REPORTS", scratch.path());
            runners().try_for_each(|it| it.prepare(&dir, scratch.path(), &mut environment))?;
        }
        let planner = Planner { scratch: scratch.path(), is_test, chosen: None };
        // What a command does as a whole, only all of it can show.
        let chosen = focus
            .and_then(|focus| Chosen::of(focus, &dir, site.checkout))
            .filter(|chosen| is_test && !planner.has_one_of(&chosen.suites(), &gate.command, &dir));
        if let Some(chosen) = &chosen {
            chosen.write(scratch.path())?;
            runners().for_each(|runner| runner.narrow_by_environment(chosen, &mut environment));
        }
        let planner = Planner { chosen: chosen.as_ref(), ..planner };
        let (sequence, hides_commands) = match gate.kind {
            // Nothing is to be learnt from going on with an install that has failed.
            GateKind::Setup => (planner.whole(&gate.command), false),
            _ => planner.choose(&gate.command, &dir, spell_out),
        };
        let is_narrowed = chosen.is_some();
        // By the file system's own clock, which is coarser than ours.
        let since = scratch.path().metadata().and_then(|found| found.modified());
        let since = since.could_not("read a file's time")?;
        let (started, mut transcript) = (Instant::now(), Transcript::default());
        let script = script(gate, &sequence.script, scratch.path());
        let ending = site.listen_to(gate, &script, environment, |it| transcript.feed(it)).await?;
        let duration_ms = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        if !scratch.path().join("torn-down").exists() {
            tear_down(gate, site).await?;
        }
        Ok((ending != ExitReason::Stopped).then(|| Self {
            scratch,
            sequence,
            hides_commands,
            is_narrowed,
            since,
            duration_ms,
            ending,
            overflowed: transcript.overflowed,
            output: site.plain(gate, &transcript.text()),
        }))
    }

    fn is_set_up(&self, gate: &Gate) -> bool {
        gate.setup.is_none() || self.scratch.path().join("set-up").exists()
    }

    /// `places` are where reports may be, besides its own folder.
    fn read(&self, gate: &Gate, site: &GateContext, mut places: Vec<PathBuf>) -> Reading {
        places.push(self.scratch.path().to_owned());
        places.retain(|_| gate.kind == GateKind::Test);
        let commands = self.sequence.ran(&self.output, &self.ending);
        let files = reports::files(&places, self.since);
        reading::read(gate.kind, &commands, files, &[&site.dir(gate), site.checkout])
    }
}

async fn tear_down(gate: &Gate, site: &GateContext<'_>) -> Result<()> {
    let Some(teardown) = &gate.teardown else { return Ok(()) };
    let spool = Spool::at(site.spool.path("teardown"));
    let after_all = GateContext { spool, stop: &Stop::default(), ..*site };
    let brief = Gate { timeout: tribunal_core::HumanDuration::minutes(1), ..gate.clone() };
    after_all.shell(&brief, teardown, site.environment(gate)?).await.map(drop)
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
