//! Tournaments of any text, and of plans.

use std::path::Path;

use tribunal_catalog::output::TextFile;
use tribunal_core::debate::RefineSpec;
use tribunal_core::plan::Plan;
use tribunal_core::progress::ProgressEvent;
use tribunal_core::run::Outcome;
use tribunal_core::tournament::{Submission, Tournament, longest_allowed};
use tribunal_core::verdict::Verdict;
use tribunal_core::{Error, Result};
use tribunal_runtime::{Flow, Remark, Run, Step};

use super::{Entry, TournamentKind, TournamentRunner};
use crate::context::Goal;

struct Texts {
    max_length: usize,
    /// In bytes. Enough for the first version, however short the winner is to be.
    most_shown: usize,
}

impl TournamentKind for Texts {
    type Content = ();
    const SUBJECT: &'static str = "text";

    fn max_length(&self) -> usize {
        self.max_length
    }

    async fn enter(&self, _: &str, text: String, _: &Entry<()>) -> Flow<Entry<()>> {
        Ok(Entry { submission: Submission::of_text(text, self.max_length), content: () })
    }

    fn show(&self, entry: &Entry<()>) -> String {
        tribunal_core::text::excerpt(&entry.submission.text, self.most_shown)
    }
}

/// `tribunal refine`.
pub async fn refine(run: &Run, spec: &RefineSpec) -> Flow<Verdict> {
    let kind = Texts {
        max_length: spec.max_length,
        most_shown: spec.max_length.saturating_mul(4).max(spec.text.len()),
    };
    let first =
        Entry { submission: Submission::of_text(spec.text.clone(), usize::MAX), content: () };
    let (winner, tournament) = TournamentRunner { run, kind, task: Goal::of(run).request }
        .play(Tournament::new("refine", spec.max_rounds), first, |best| {
            run.report(ProgressEvent::BestText(best.submission.text.clone()))
        })
        .await?;
    if let Some(reason) = tournament.gap {
        run.gap(&tournament.key, reason.clone());
        return Ok(Verdict::new(Outcome::Failed, reason));
    }
    let mut reason = String::new();
    if let Some(path) = spec.write_to.as_ref().filter(|_| winner.submission.text != spec.text) {
        let writing = async {
            let written = replace(path.as_ref(), &spec.text, &winner.submission.text);
            Ok(written.map_err(|error| error.message))
        };
        let remark = Remark::of(|()| path);
        match run.step(&Step::new("write", "write"), &(), writing, remark).await? {
            Ok(()) => run.note(format!("wrote {path}")),
            Err(fault) => {
                reason = format!("{fault}; the winner is in `tribunal show {} --text`", run.id)
            }
        }
    }
    Ok(Verdict::new(if reason.is_empty() { Outcome::Planned } else { Outcome::Failed }, reason))
}

fn replace(path: &Path, original: &str, winner: &str) -> Result<()> {
    let file = TextFile::open(path)?;
    let mut winner = winner.replace("\r\n", "\n");
    if original.ends_with('\n') && !winner.ends_with('\n') {
        winner.push('\n');
    }
    match file.text.as_ref().map(|text| text.replace("\r\n", "\n").replace('\r', "\n")) {
        Some(now) if now == original || now == winner => file.write(&file.styled(&winner)),
        _ => Err(Error::failed(format!(
            "{} has changed meanwhile, and was not written",
            path.display()
        ))),
    }
}

struct Plans {
    max_length: usize,
}

impl TournamentKind for Plans {
    type Content = Plan;
    const SUBJECT: &'static str = "plan";

    fn max_length(&self) -> usize {
        self.max_length
    }

    /// Written out afresh, so that its form does not tell the judges which one is new.
    async fn enter(&self, _: &str, text: String, incumbent: &Entry<Plan>) -> Flow<Entry<Plan>> {
        let Plan { size, milestones, .. } = incumbent.content.clone();
        Ok(match Plan::from_markdown(&text) {
            Ok(plan) => {
                let content = Plan { size, milestones, ..plan };
                Entry {
                    submission: Submission::of_text(content.to_markdown(), self.max_length),
                    content,
                }
            }
            Err(fault) => Entry {
                submission: Submission { barred: Some(fault), ..Submission::of_text(text, 0) },
                content: incumbent.content.clone(),
            },
        })
    }
}

pub async fn best_plan(run: &Run, key: &str, request: String, plan: Plan) -> Flow<Plan> {
    let (rounds, text) = (run.spec.debate.plan_rounds, plan.to_markdown());
    if rounds == 0 || !super::can_be_held(run) {
        return Ok(plan);
    }
    let kind = Plans { max_length: longest_allowed(&text) };
    let first = Entry { submission: Submission::of_text(text, usize::MAX), content: plan };
    let (winner, tournament) = TournamentRunner { run, kind, task: request }
        .play(Tournament::new(key, rounds), first, |_| ())
        .await?;
    tournament.gap.into_iter().for_each(|gap| run.gap(key, gap));
    Ok(winner.content)
}
