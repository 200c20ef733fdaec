//! Showing a run's progress, and a command's result as text or JSON.

use serde::Serialize;
use tribunal_core::Result;
use tribunal_core::run::Outcome;
use tribunal_engine::{Debated, Engine, Receipt, Report, RunOptions, Session};

use crate::common_args::{Consent, HowArgs};
use crate::input::engine;
use crate::page::{self, Page};
use crate::signals::Signals;
use crate::{ask, exit, progress, render};

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn print<T: Serialize>(self, result: &T, render: impl FnOnce(&T) -> Page) -> Result<u8> {
        if self.json { page::print_json(result) } else { render(result).print_result() }
            .map(|()| exit::SUCCESS)
    }

    pub fn receipt(self, receipt: &Receipt, markdown: bool) -> Result<u8> {
        self.print(receipt, |receipt| {
            if markdown {
                render::text(&tribunal_engine::receipt_lines::markdown(receipt))
            } else {
                render::receipt(receipt)
            }
        })
    }

    pub async fn build(
        self,
        request: String,
        how: HowArgs,
        start: impl AsyncFnOnce(&Engine, &RunOptions, &Session) -> Result<Report>,
    ) -> Result<u8> {
        let (consent, in_panes) = (how.consent, how.tmux);
        if in_panes {
            crate::panes::require_tmux()?;
        }
        let (options, engine) = (run_options(request, how), engine()?);
        self.follow_run(&consent, async |session| {
            let mut session = session.clone();
            if in_panes {
                session.reporter = crate::panes::opening_panes(session.reporter);
            }
            start(&engine, &options, &session).await
        })
        .await
    }

    /// Shows a run's progress while this process owns it, then its summary.
    pub async fn follow_run(
        self,
        consent: &Consent,
        own: impl AsyncFnOnce(&Session) -> Result<Report>,
    ) -> Result<u8> {
        let (report, ctrl_c) = watch(consent.yes, async |session| {
            own(&Session { detach: consent.detach, ..session.clone() }).await
        })
        .await?;
        match &report.debated {
            // Alone on stdout, so that it can go to a file.
            Some(Debated::Refinement { text, writes: false, .. }) if !self.json => {
                render::summary(&report).print();
                if report.outcome == Outcome::Planned {
                    print_text(text)?;
                }
            }
            _ => drop(self.print(&report, render::summary)?),
        }
        Ok(exit::of_run(&report, consent.allow_unverified, ctrl_c))
    }
}

/// The result, and whether the user pressed Ctrl-C.
pub async fn watch<T>(
    yes: bool,
    own: impl AsyncFnOnce(&Session) -> Result<T>,
) -> Result<(T, bool)> {
    let signals = Signals::catch()?;
    let session = signals.session(progress::reporter());
    let result = own(&Session { asker: ask::at_the_terminal(), yes, ..session }).await?;
    Ok((result, signals.saw_ctrl_c()))
}

fn run_options(request: String, args: HowArgs) -> RunOptions {
    let attachments =
        args.attachments.into_iter().map(|file| std::path::absolute(&file).unwrap_or(file));
    RunOptions {
        request,
        effort: args.effort.into(),
        local: args.local,
        backend: args.backend.backend,
        checks: args.checks,
        follows: None,
        attachments: attachments.map(|file| file.display().to_string()).collect(),
        include_dirty: args.include_dirty,
        probe: args.probe,
        yes: args.consent.yes,
        allow_unverified: args.consent.allow_unverified,
        tournament: args.tournament,
        judges: args.judges,
        meeting_rounds: args.max_rounds,
        overrides: args.limits.into(),
    }
}

/// A file gets it as it is, and a terminal without its control characters.
pub fn print_text(text: &str) -> Result<()> {
    if console::user_attended() {
        return render::text(text).print_result();
    }
    page::print_bytes(format!("{}\n", text.strip_suffix('\n').unwrap_or(text)).as_bytes())
}
