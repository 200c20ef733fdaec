//! Each command: arguments to the engine, its answer to the screen.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::json;
use tribunal_catalog::input::{read_file, read_text};
use tribunal_catalog::places::Places;
use tribunal_core::text::one_line;
use tribunal_core::{Context, Error, Result};
use tribunal_engine::{ApplyOptions, Engine, Health, Report, ResumeOptions, RunOptions, Session};

use crate::args::{Command, RunArgs, ShowArgs};
use crate::page::{self, Page};
use crate::signals::Signals;
use crate::{demo, exit, progress, render};

pub async fn dispatch(command: Command, json: bool) -> Result<u8> {
    let out = Output { json };
    match command {
        Command::Run(args) => {
            let options = run_options(args)?;
            let engine = engine()?;
            out.attend(false, async |session| engine.run(&options, session).await).await
        }
        Command::Resume { which, retry_now, consent, limits } => {
            let (engine, options) =
                (engine()?, ResumeOptions { overrides: limits.into(), retry_now });
            out.attend(consent.allow_unverified, async |session| {
                engine.resume(which.run.as_deref(), &options, session).await
            })
            .await
        }
        Command::Cancel(which) => {
            let session =
                Session { reporter: std::sync::Arc::new(|_| ()), stop: Default::default() };
            out.print(&engine()?.cancel(which.run.as_deref(), &session).await?, render::summary)
        }
        Command::Status { run, all, limit } => {
            let most = limit.unwrap_or(if json { u32::MAX } else { 20 });
            out.print(&engine()?.status(run.as_deref(), all, most).await?, |runs| {
                render::status(runs)
            })
        }
        Command::Show(args) => show(&args, out).await,
        Command::Diff { which, stat } => {
            let diff = engine()?.diff(which.run.as_deref()).await?;
            if json {
                let mut object = json!(diff);
                object["patch"] = json!(String::from_utf8_lossy(&diff.patch));
                page::print_json(&object)
            } else if stat {
                render::diff_stat(&diff).print_result()
            } else if console::user_attended() {
                render::patch(&diff).print_result()
            } else {
                page::print_bytes(&diff.patch)
            }
            .map(|()| exit::SUCCESS)
        }
        Command::Apply { which, force, timeout } => {
            let (options, signals) = (ApplyOptions { force, timeout }, Signals::catch()?);
            out.print(
                &engine()?.apply(which.run.as_deref(), &options, &signals.stop).await?,
                render::applied,
            )
        }
        Command::Cost { which, all } => {
            out.print(&engine()?.cost(which.run.as_deref(), all).await?, render::cost)
        }
        Command::Clean { logs } => out.print(&engine()?.clean(logs).await?, render::cleaned),
        Command::Config { backend, limits } => {
            let settings = tribunal_engine::settings(
                &Places::find()?,
                &here()?,
                backend.backend.as_deref(),
                &limits.into(),
            )
            .await?;
            out.print(&settings, render::settings)
        }
        Command::Doctor(backend) => {
            let checks =
                tribunal_engine::doctor(&Places::find()?, &here()?, backend.backend.as_deref())
                    .await;
            let healthy = checks.iter().all(|check| check.health != Health::Problem);
            out.print(&json!({"ok": healthy, "checks": checks}), |_| render::diagnoses(&checks))?;
            Ok(if healthy { exit::SUCCESS } else { exit::FAILURE })
        }
        Command::Demo => demo::run(out).await,
        Command::DemoAgent => demo::answer().map(|()| exit::SUCCESS),
    }
}

#[derive(Clone, Copy)]
pub struct Output {
    json: bool,
}

impl Output {
    pub fn print<T: Serialize>(self, result: &T, render: impl FnOnce(&T) -> Page) -> Result<u8> {
        if self.json { page::print_json(result) } else { render(result).print_result() }
            .map(|()| exit::SUCCESS)
    }

    /// Shows a run's progress while this process owns it, then its summary.
    async fn attend(
        self,
        allow_unverified: bool,
        own: impl AsyncFnOnce(&Session) -> Result<Report>,
    ) -> Result<u8> {
        let (report, ctrl_c) = watch(own).await?;
        self.print(&report, render::summary)?;
        Ok(exit::of_run(&report, allow_unverified, ctrl_c))
    }
}

/// The report, and whether the user pressed Ctrl-C.
pub async fn watch(own: impl AsyncFnOnce(&Session) -> Result<Report>) -> Result<(Report, bool)> {
    let signals = Signals::catch()?;
    let report =
        own(&Session { reporter: progress::reporter(), stop: signals.stop.clone() }).await?;
    Ok((report, signals.saw_ctrl_c()))
}

fn run_options(args: RunArgs) -> Result<RunOptions> {
    let request = match (&args.file, &args.request[..]) {
        (Some(file), _) if file.as_os_str() != "-" => read_file(file)?,
        (None, words) if words != ["-"] => words.join(" "),
        _ => read_text(std::io::stdin(), "the request")?,
    };
    Ok(RunOptions {
        request,
        backend: args.backend.backend,
        checks: args.checks,
        include_dirty: args.include_dirty,
        yes: args.consent.yes,
        allow_unverified: args.consent.allow_unverified,
        overrides: args.limits.into(),
    })
}

async fn show(args: &ShowArgs, out: Output) -> Result<u8> {
    let (engine, run) = (engine()?, args.which.run.as_deref());
    if args.events {
        return page::print_json_lines(&engine.events(run).await?).map(|()| exit::SUCCESS);
    }
    let Some(wanted) = &args.step else {
        let details = engine.show(run, |_, _| args.full || out.json).await?;
        return out.print(&details, |details| render::details(details, args.full));
    };
    let is_wanted = |number: usize, key: &str| *wanted == key || *wanted == number.to_string();
    let details = engine.show(run, is_wanted).await?;
    let step =
        details.steps.iter().find(|step| is_wanted(step.number, &step.key)).ok_or_else(|| {
            let run = &details.report.run;
            Error::usage(format!("run {run} has no step `{}`", one_line(wanted, 60)))
                .hint(format!("`tribunal show {run}` lists them"))
        })?;
    out.print(step, render::step)
}

fn here() -> Result<PathBuf> {
    std::env::current_dir().could_not("find the current folder").map_err(Error::into_usage)
}

fn engine() -> Result<Engine> {
    Engine::open(Places::find()?, &here()?)
}
