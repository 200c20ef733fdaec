//! `open`, `update`, `dismiss` and `accept`.

use clap::Subcommand;
use tribunal_core::Result;
use tribunal_core::finding::Dismissal;
use tribunal_core::proof::Acceptance;
use tribunal_core::text::one_line;
use tribunal_engine::RunOptions;

use crate::common_args::{BackendArg, Consent, LimitArgs, Which, options_with};
use crate::exit;
use crate::input::engine;
use crate::output::{Output, watch};
use crate::page::{Page, Tone};
use crate::render::{plain, quiet};

#[derive(Subcommand)]
pub enum Command {
    /// Print the path of a checkout of a run's branch, set up and ready to try or edit
    Open(Which),
    /// Move a run's branch to where its base is now, and check and review it again
    Update {
        #[command(flatten)]
        which: Which,
        /// The new base [default: the branch that the run started on]
        #[arg(long, value_name = "REV")]
        onto: Option<String>,
        #[command(flatten)]
        backend: BackendArg,
        #[command(flatten)]
        consent: Consent,
        #[command(flatten)]
        limits: LimitArgs,
    },
    /// Keep a finding from blocking later runs; with no finding, list those that are dismissed
    Dismiss {
        /// f1 of the newest run, or RUN/f1
        #[arg(requires = "reason")]
        finding: Option<String>,
        /// Why it need not be fixed; later receipts show this
        #[arg(long, requires = "finding")]
        reason: Option<String>,
        /// Take a dismissal back
        #[arg(long, value_name = "RUN/FINDING", conflicts_with = "finding")]
        undo: Option<String>,
    },
    /// Do without tests that run neither before nor after a change; with no name, list those
    Accept {
        /// A test file, command or gate, as a result names it, with * for any text
        names: Vec<String>,
        /// Take it back
        #[arg(long, requires = "names")]
        undo: bool,
    },
}

pub async fn dispatch(command: Command, out: Output) -> Result<u8> {
    let engine = engine()?;
    match command {
        Command::Open(which) => {
            let (opened, _) = watch(false, async |session| {
                engine.open_checkout(which.run.as_deref(), session).await
            })
            .await?;
            opened.failures.iter().for_each(|failure| {
                Page::progress().line(Tone::Caution, failure.trim_end()).print()
            });
            out.print(&opened, |opened| crate::render::text(&opened.path))?;
            Ok(if opened.failures.is_empty() { exit::SUCCESS } else { exit::FAILURE })
        }
        Command::Update { which, onto, backend, consent, limits } => {
            let Consent { yes, allow_unverified, .. } = consent;
            let options = RunOptions { yes, allow_unverified, ..options_with(backend, limits) };
            out.follow_run(&consent, async |session| {
                engine.update(which.run.as_deref(), onto.as_deref(), &options, session).await
            })
            .await
        }
        Command::Dismiss { finding: Some(finding), reason, .. } => {
            let by = tribunal_engine::person("with `tribunal dismiss`");
            let dismissal = engine.dismiss(&finding, &reason.unwrap_or_default(), by).await?;
            let (id, title) = (&dismissal.id, &dismissal.finding.title);
            let text = format!("Dismissed {id}: {title}\nIt blocks no later run.");
            out.print(&dismissal, |_| crate::render::text(&text))
        }
        Command::Dismiss { undo, .. } => {
            out.print(&engine.dismissals(undo.as_deref()).await?, |all| dismissals(all))
        }
        Command::Accept { names, undo } => {
            let by = tribunal_engine::person("with `tribunal accept`");
            out.print(&engine.accept(&names, undo, &by).await?, |all| acceptances(all))
        }
    }
}

fn acceptances(all: &[Acceptance]) -> Page {
    let row = |it: &Acceptance| {
        vec![(Tone::Strong, one_line(&it.name, 80)), quiet(format!("{}, {}", it.by, it.at))]
    };
    let mut page = Page::result();
    let heading = if all.is_empty() {
        "No failure is accepted."
    } else {
        "Where these fail on the base too, changes are judged without them:"
    };
    page.line(Tone::Plain, heading).table("", &Vec::from_iter(all.iter().map(row)));
    page
}

fn dismissals(all: &[Dismissal]) -> Page {
    let mut page = Page::result();
    let row = |it: &Dismissal| {
        vec![
            (Tone::Strong, it.id.clone()),
            plain(one_line(&it.finding.file, 40)),
            plain(one_line(&it.finding.title, 60)),
            quiet(one_line(&it.reason, 80)),
        ]
    };
    if all.is_empty() {
        page.line(Tone::Plain, "No finding is dismissed.");
    }
    page.table("", &all.iter().map(row).collect::<Vec<_>>());
    page
}
