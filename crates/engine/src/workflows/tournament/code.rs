//! Tournaments of code. The authors give directions; each candidate is built and examined before
//! any judge sees it.

use std::collections::BTreeSet;

use serde_json::json;
use tribunal_checks::secret_scan::mask;
use tribunal_core::ids::Revision;
use tribunal_core::plan::Task;
use tribunal_core::reply::{Work, WorkStatus};
use tribunal_core::text::{excerpt, list, one_line, same_but_for_spaces};
use tribunal_core::tournament::{Candidate, Tournament};
use tribunal_core::verdict::Examined;
use tribunal_git::RepoPath;
use tribunal_steps::refs;

use super::{Arena, Contest, Entry};
use crate::run::{Flow, Guidance, Remark, Run, Step, Turn};
use crate::workflows::build::{Builder, Built};
use crate::workflows::examine::Examiner;
use crate::workflows::leftovers::without_generated;
use crate::workflows::review::BATCH_BYTES;

/// The piece of work that a tournament is held over.
pub struct Bout<'a> {
    pub run: &'a Run,
    pub examiner: &'a Examiner<'a>,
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

pub struct Won {
    pub revision: Revision,
    /// Whether a challenger has won.
    pub is_new: bool,
    /// The account of the developer who built it; empty for the first version.
    pub summary: String,
    pub gap: Option<String>,
}

#[derive(Clone)]
struct Made {
    revision: Revision,
    evidence: String,
    summary: String,
}

struct Changes<'a> {
    bout: Bout<'a>,
    /// Changes to tests that the first version made for a stated reason.
    excused: Vec<String>,
    max_length: usize,
}

pub async fn best_change(bout: Bout<'_>, first: &Revision) -> Flow<Won> {
    let (run, rounds) = (bout.run, bout.run.spec.debate.code_rounds);
    if rounds == 0 || !super::can_be_held(run) {
        return Ok(Won {
            revision: first.clone(),
            is_new: false,
            summary: String::new(),
            gap: None,
        });
    }
    let task = bout.task.map_or(run.request(), |task| {
        let (criteria, request) = (task.acceptance.join("\n"), run.request());
        format!(
            "{}\n{}\n{criteria}\n\nThat is one task of a plan for this request:\n{request}",
            task.title, task.instructions
        )
    });
    let tournament = Tournament::new(&bout.key, rounds);
    let mut arena = Changes { bout, excused: Vec::new(), max_length: usize::MAX };
    if arena.bout.has_excuse {
        let violations = arena.bout.examiner.examine(first).await?.proof.violations;
        arena.excused = violations.iter().map(ToString::to_string).collect();
    }
    let mut first = arena.examine(first).await?;
    let first_tree = first.work.revision.tree.clone();
    first.candidate.barred = None;
    // A failed attempt says little about how large a working change is.
    if first.candidate.faults.is_empty() {
        arena.max_length = first.candidate.text.chars().count() * 2 + 4000;
    }
    let (winner, tournament) = Contest { run, arena, task }.play(tournament, first, |_| ()).await?;
    Ok(Won {
        is_new: winner.work.revision.tree != first_tree,
        revision: winner.work.revision,
        summary: winner.work.summary,
        gap: tournament.gap,
    })
}

impl Arena for Changes<'_> {
    type Work = Made;
    const SUBJECT: &'static str = "change";

    fn max_length(&self) -> usize {
        self.max_length
    }

    async fn enter(&self, key: &str, text: String, incumbent: &Entry<Made>) -> Flow<Entry<Made>> {
        if text.trim().is_empty() || same_but_for_spaces(&text, &self.show(incumbent)) {
            return Ok(incumbent.clone());
        }
        let Bout { run, examiner, task, approach, role, .. } = self.bout;
        let mut input = examiner.turn_input(1, &[]);
        input["directions"] = json!(excerpt(&text, 16_000));
        input["task"] = task.map_or(json!({"id": "main"}), |task| json!(task));
        input["approach"] = json!(approach);
        let key = format!("{key}/implement");
        let step = Step {
            saved_to: Some(refs::saved_task(&run.id, &key)),
            ..Step::new(key, "build a challenger").by(role)
        };
        let files = task.map_or(&[][..], |task| &task.files);
        let guidance =
            Guidance { conventions: run.conventions(files).await?, ..Guidance::default() };
        let turn =
            Turn { step, kind: "implement", input, guidance, start: &incumbent.work.revision };
        let remark = |work: &Work| Remark::new(work.status == WorkStatus::Done, &work.summary);
        let turned = run.turn(turn, remark).await?;
        let mut entry = self.examine(&turned.revision).await?;
        match turned.reply {
            Ok(work) if work.status == WorkStatus::Done => {
                entry.work.summary = excerpt(&mask(work.summary.trim()), 4000)
            }
            _ => entry.candidate.barred = Some("its developer did not finish it".to_owned()),
        }
        Ok(entry)
    }

    fn show(&self, entry: &Entry<Made>) -> String {
        let diff = excerpt(&mask(&entry.candidate.text), BATCH_BYTES);
        format!("{}\n\n{diff}", entry.work.evidence)
    }
}

impl Changes<'_> {
    async fn examine(&self, revision: &Revision) -> Flow<Entry<Made>> {
        let Bout { run, examiner, base, protected, .. } = &self.bout;
        let revision =
            without_generated(run, revision, &examiner.baseline(&run.stop).await?).await?;
        let patches = run.repo.file_patches(&base.tree, &revision.tree).await?;
        let removed = protected.iter().filter(|path| patches.iter().all(|it| it.path != **path));
        let mut faults: BTreeSet<String> = removed.map(|path| format!("{path} is gone")).collect();
        let examined = examiner.examine(&revision).await?;
        faults.extend(self.faults(&examined));
        faults.extend(patches.is_empty().then(|| "it changes nothing".to_owned()));
        let is_unshown = examined.proof.fail_to_pass.is_empty() && !examined.proof.only_docs;
        let is_red = !faults.is_empty() || (is_unshown && !examined.still_red().is_empty());
        faults.extend(is_unshown.then(|| "no test shows the change".to_owned()));

        // Without blob ids, which differ between two that are the same but for white space.
        let diff: String = patches
            .iter()
            .flat_map(|patch| patch.text.iter().flat_map(|text| text.split_inclusive('\n')))
            .filter(|line| !line.starts_with("index ") && !line.starts_with("@@"))
            .collect();
        let mut candidate =
            Candidate { faults, is_red, ..Candidate::of_text(diff, self.max_length) };
        // Its gates did not run, so it cannot be compared.
        candidate.barred = examined.proof.objections.first().cloned().or(candidate.barred);
        let evidence = evidence(&examined, &candidate.faults);
        Ok(Entry { candidate, work: Made { revision, evidence, summary: String::new() } })
    }

    /// An old failure is none: to mend one that nobody asked about must not beat the work itself.
    fn faults(&self, examined: &Examined) -> Vec<String> {
        let proof = &examined.proof;
        let failures = proof.failures.iter();
        let violations = proof.violations.iter().map(ToString::to_string);

        (failures.map(|failure| format!("{} fails", failure.label())))
            .chain(violations.filter(|violation| !self.excused.contains(violation)))
            .chain(proof.objections.iter().cloned())
            .collect()
    }
}

fn evidence(examined: &Examined, faults: &BTreeSet<String>) -> String {
    let gates: Vec<String> = (examined.gates.iter())
        .map(|gate| format!("{} {}", gate.name, json!(gate.status).as_str().unwrap_or_default()))
        .collect();
    let mut text = format!("Tribunal ran this change. Gates: {}.", list(&gates));
    if !examined.proof.fail_to_pass.is_empty() {
        text += &format!("\nRed before it and green now: {}.", list(&examined.proof.fail_to_pass));
    }
    if !examined.proof.preexisting.is_empty() {
        let labels: Vec<&str> = examined.proof.preexisting.iter().map(|old| old.label()).collect();
        text += &format!("\nRed before it and still: {}.", list(&labels));
    }
    if !faults.is_empty() {
        text += &format!("\nFaults: {}.", list(&Vec::from_iter(faults)));
    }
    for failure in examined.proof.failures.iter().take(3) {
        text += &format!("\n{}: {}", failure.label(), one_line(&failure.test.message, 600));
    }
    text
}

/// With `--tournament`, work that was built as one piece meets its challengers.
pub async fn contested(
    builder: &mut Builder<'_>,
    prefix: &str,
    base: &Revision,
    built: Built,
) -> Flow<Built> {
    let (run, examiner) = (builder.run, builder.examiner);
    let first = run.progress().head.clone();
    let is_contested =
        run.spec.debate.always_contest && matches!(built, Built::Ready(_) | Built::Faulty(_));
    let Some(first) = first.filter(|_| is_contested && run.progress().evidence.blocked.is_none())
    else {
        return Ok(built);
    };
    let key = format!("{prefix}tournament");
    let bout = Bout {
        run,
        examiner,
        key: key.clone(),
        task: None,
        approach: "",
        role: &run.spec.worker,
        base,
        has_excuse: builder.work.why_fewer_tests.is_some(),
        protected: Vec::new(),
    };
    let won = best_change(bout, &first).await?;
    won.gap.into_iter().for_each(|gap| run.gap(&key, gap));
    if !won.is_new {
        // The run's evidence is that of the last challenger.
        return examiner.examine(&first).await.map(|_| built);
    }
    run.progress().head = Some(won.revision.clone());
    run.progress().summary = won.summary;
    let excuses = builder.work.clone();
    builder.finish(prefix, &won.revision, &excuses).await
}
