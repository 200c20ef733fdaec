//! Tournaments of code. The authors give directions; each candidate is built and examined before
//! any judge sees it.

use std::collections::BTreeSet;

use serde_json::json;
use tribunal_checks::secret_scan::mask;
use tribunal_core::examined::Examined;
use tribunal_core::ids::Revision;
use tribunal_core::plan::Task;
use tribunal_core::reply::WorkStatus;
use tribunal_core::text::{excerpt, list, name_of, one_line, same_but_for_spaces};
use tribunal_core::tournament::{Submission, Tournament};
use tribunal_git::RepoPath;
use tribunal_runtime::{Flow, Step, Turn};
use tribunal_steps::refs;

use super::{Entry, TournamentKind, TournamentRunner};
use crate::BATCH_BYTES;
use crate::context::BuildContext;
use crate::developer::{BuildStatus, Built, Developer};
use crate::leftovers::without_generated;

/// The piece of work that a tournament is held over.
pub struct CodeTournament<'a> {
    pub context: &'a BuildContext<'a>,
    pub key: String,
    /// Nothing if the work is the whole request.
    pub task: Option<&'a Task>,
    pub approach: &'a str,
    pub role: &'a str,
    pub base: &'a Revision,
    /// Whether the developer has said why tests had to go.
    pub has_excuse: bool,
    /// Files that a challenger must not remove.
    pub protected: Vec<RepoPath>,
}

pub struct Winner {
    pub revision: Revision,
    /// Whether a challenger has won.
    pub is_new: bool,
    /// The account of the developer who built it; empty for the first version.
    pub summary: String,
    pub gap: Option<String>,
}

#[derive(Clone)]
struct BuiltChange {
    revision: Revision,
    evidence: String,
    summary: String,
}

struct Changes<'a> {
    setup: CodeTournament<'a>,
    /// Changes to tests that the first version made for a stated reason.
    excused: Vec<String>,
    max_length: usize,
}

pub async fn best_change(setup: CodeTournament<'_>, first: &Revision) -> Flow<Winner> {
    let BuildContext { run, goal, .. } = setup.context;
    let rounds = run.spec.debate.code_rounds;
    if rounds == 0 || !super::can_be_held(run) {
        return Ok(Winner {
            revision: first.clone(),
            is_new: false,
            summary: String::new(),
            gap: None,
        });
    }
    let task = setup.task.map_or(goal.request.clone(), |task| {
        let (criteria, request) = (task.acceptance.join("\n"), &goal.request);
        format!(
            "{}\n{}\n{criteria}\n\nThat is one task of a plan for this request:\n{request}",
            task.title, task.instructions
        )
    });
    let tournament = Tournament::new(&setup.key, rounds);
    let mut kind = Changes { setup, excused: Vec::new(), max_length: usize::MAX };
    if kind.setup.has_excuse {
        let violations = kind.setup.context.examine(first).await?.proof.violations;
        kind.excused = violations.iter().map(ToString::to_string).collect();
    }
    let mut first = kind.examine(first).await?;
    let first_tree = first.content.revision.tree.clone();
    first.submission.barred = None;
    // A failed attempt says little about how large a working change is.
    if first.submission.faults.is_empty() {
        kind.max_length = first.submission.text.chars().count() * 2 + 4000;
    }
    let (winner, tournament) =
        TournamentRunner { run, kind, task }.play(tournament, first, |_| ()).await?;
    Ok(Winner {
        is_new: winner.content.revision.tree != first_tree,
        revision: winner.content.revision,
        summary: winner.content.summary,
        gap: tournament.gap,
    })
}

impl TournamentKind for Changes<'_> {
    type Content = BuiltChange;
    const SUBJECT: &'static str = "change";

    fn max_length(&self) -> usize {
        self.max_length
    }

    async fn enter(
        &self,
        key: &str,
        text: String,
        incumbent: &Entry<BuiltChange>,
    ) -> Flow<Entry<BuiltChange>> {
        if text.trim().is_empty() || same_but_for_spaces(&text, &self.show(incumbent)) {
            return Ok(incumbent.clone());
        }
        let CodeTournament { context, task, approach, role, .. } = self.setup;
        let run = context.run;
        let mut input = context.turn_input(1, &[]);
        input["directions"] = json!(excerpt(&text, 16_000));
        input["task"] = task.map_or(json!({"id": "main"}), |task| json!(task));
        (input["approach"], input["commit_message"]) = (json!(approach), json!(""));
        let key = format!("{key}/implement");
        let step = Step {
            saved_to: Some(refs::saved_task(&run.id, &key)),
            ..Step::new(key, "build a challenger").by(role)
        };
        let files = task.map_or(&[][..], |task| &task.files);
        let guidance = context.guidance("implement", "", files, &[]).await?;
        let turn =
            Turn { step, kind: "implement", input, guidance, start: &incumbent.content.revision };
        let turned = crate::developer::take_work(run, turn).await?;
        let mut entry = self.examine(&turned.revision).await?;
        match turned.reply {
            Ok(work) if work.status == WorkStatus::Done => {
                entry.content.summary = work.body.unwrap_or(work.summary)
            }
            _ => entry.submission.barred = Some("its developer did not finish it".to_owned()),
        }
        Ok(entry)
    }

    fn show(&self, entry: &Entry<BuiltChange>) -> String {
        let diff = excerpt(&mask(&entry.submission.text), BATCH_BYTES);
        format!("{}\n\n{diff}", entry.content.evidence)
    }
}

impl Changes<'_> {
    async fn examine(&self, revision: &Revision) -> Flow<Entry<BuiltChange>> {
        let CodeTournament { context, base, protected, .. } = &self.setup;
        let run = context.run;
        let revision = without_generated(run, revision, &context.baseline().await?).await?;
        let patches = run.repo.file_patches(&base.tree, &revision.tree).await?;
        let removed = protected.iter().filter(|path| patches.iter().all(|it| it.path != **path));
        let mut faults: BTreeSet<String> = removed.map(|path| format!("{path} is gone")).collect();
        let examined = context.examine(&revision).await?;
        faults.extend(self.faults(&examined));
        faults.extend(patches.is_empty().then(|| "it changes nothing".to_owned()));
        let is_unshown = examined.proof.lacks_a_test();
        let is_red = !faults.is_empty() || (is_unshown && !examined.still_red().is_empty());
        faults.extend(is_unshown.then(|| "no test shows the change".to_owned()));

        // Without blob ids, which differ between two that are the same but for white space.
        let diff: String = patches
            .iter()
            .flat_map(|patch| patch.text.iter().flat_map(|text| text.split_inclusive('\n')))
            .filter(|line| !line.starts_with("index ") && !line.starts_with("@@"))
            .collect();
        let mut submission =
            Submission { faults, is_red, ..Submission::of_text(diff, self.max_length) };
        // Its gates did not run, so it cannot be compared.
        submission.barred = examined.proof.objections.first().cloned().or(submission.barred);
        let evidence = evidence(&examined, &submission.faults);
        Ok(Entry {
            submission,
            content: BuiltChange { revision, evidence, summary: String::new() },
        })
    }

    /// An old failure is none: to fix one that nobody asked about must not beat the work itself.
    fn faults(&self, examined: &Examined) -> Vec<String> {
        let proof = &examined.proof;
        let failures = proof.failures.iter();
        let violations = crate::feedback::weakened(proof).map(ToString::to_string);

        (failures.map(|failure| format!("{} fails", failure.label())))
            .chain(violations.filter(|violation| !self.excused.contains(violation)))
            .chain(proof.objections.iter().cloned())
            .collect()
    }
}

fn evidence(examined: &Examined, faults: &BTreeSet<String>) -> String {
    let gates = examined.gates.iter().map(|it| format!("{} {}", it.name, name_of(&it.status)));
    let mut text = format!("Tribunal ran this change. Gates: {}.", list(gates));
    if !examined.proof.fail_to_pass.is_empty() {
        text += &format!("\nRed before it and green now: {}.", list(&examined.proof.fail_to_pass));
    }
    if !examined.proof.preexisting.is_empty() {
        let labels: Vec<&str> = examined.proof.preexisting.iter().map(|old| old.label()).collect();
        text += &format!("\nRed before it and still: {}.", list(&labels));
    }
    if !faults.is_empty() {
        text += &format!("\nFaults: {}.", list(faults));
    }
    for failure in examined.proof.failures.iter().take(3) {
        text += &format!("\n{}: {}", failure.label(), one_line(&failure.test.message, 600));
    }
    text
}

/// With `--tournament`, work that was built as one piece meets its challengers.
pub(crate) async fn tournament_if_asked(
    context: &BuildContext<'_>,
    developer: &mut Developer,
    prefix: &str,
    base: &Revision,
    built: Built,
) -> Flow<Built> {
    let run = context.run;
    let has_work = matches!(built.status, BuildStatus::Ready | BuildStatus::Faulty(_));
    if !run.spec.debate.always_contest || !has_work || built.candidate.blocked.is_some() {
        return Ok(built);
    }
    run.report(&built.candidate);
    let (key, excuses) = (format!("{prefix}tournament"), developer.last_reply.clone());
    let setup = CodeTournament {
        context,
        key: key.clone(),
        task: None,
        approach: "",
        role: &run.spec.worker,
        base,
        has_excuse: excuses.why_fewer_tests.is_some(),
        protected: Vec::new(),
    };
    let won = best_change(setup, &built.candidate.revision).await?;
    won.gap.into_iter().for_each(|gap| run.gap(&key, gap));
    if !won.is_new {
        return Ok(built);
    }
    let mut winner = built.candidate.at(&won.revision);
    (winner.summary, winner.message.body) = (won.summary.clone(), won.summary);
    developer.finish(context, prefix, winner, &excuses).await
}
