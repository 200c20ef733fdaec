//! An independent review of everything that a revision changes.

use futures_util::future::join_all;
use serde_json::json;
use tribunal_agents::PROJECT_FILES;
use tribunal_catalog::roles::REVIEWER;
use tribunal_core::batches::{Batch, batches};
use tribunal_core::finding::Finding;
use tribunal_core::gate::is_lock_file;
use tribunal_core::ids::Revision;
use tribunal_core::reply::{Reported, Review, ReviewStatus};
use tribunal_core::text::{count, excerpt, list, one_line};
use tribunal_core::verdict::{Coverage, Skipped};
use tribunal_git::Change;

use crate::run::{Flow, Remark, Run, Step, Turn};

/// Of diff in one reviewer's prompt: about 30,000 tokens.
const BATCH_BYTES: usize = 120_000;

/// The blocking findings to fix. None if there are none, or if the review has a gap.
pub async fn review(run: &Run, pass: u32, revision: &Revision) -> Flow<Vec<Finding>> {
    let (patches, skipped) = reviewable(run, revision).await?;
    let batches = batches(&patches, BATCH_BYTES);
    // The reviewer must not take its instructions from the change that it judges.
    let (checkout, reverted) = run.without_changes(revision, instructs_agents).await?;
    let remarks = remarks(run, &skipped, &reverted);
    let step = |at: usize| match batches.len() {
        1 => Step::new(
            format!("review/{pass}"),
            if pass == 1 { "review".to_owned() } else { format!("review {pass}") },
        ),
        parts => Step::new(
            format!("review/{pass}/part/{}", at + 1),
            format!("review {pass}, part {}/{parts}", at + 1),
        ),
    };
    let turns = batches.iter().enumerate().map(|(at, batch)| {
        let input = input(run, batch, &patches, &remarks);
        run.turn(
            Turn {
                step: Step { role: Some(REVIEWER.name), ..step(at) },
                kind: "review",
                input,
                start: &checkout,
            },
            remark,
        )
    });

    let (mut reports, mut unseen, mut complete) = (Vec::new(), Vec::new(), true);
    for (at, turned) in join_all(turns).await.into_iter().enumerate() {
        let gap = match turned?.reply {
            Ok(review) => {
                reports.extend(review.findings.into_iter().map(bounded));
                let why = review
                    .reason
                    .as_deref()
                    .map_or(String::new(), |reason| format!(": {}", one_line(reason, 400)));
                (review.status == ReviewStatus::CouldNotReview)
                    .then(|| format!("the reviewer could not review the change{why}"))
            }
            Err(gap) => Some(gap),
        };
        if let Some(gap) = gap {
            run.gap(&step(at).key, gap);
            unseen.extend(&batches[at].files);
            complete = false;
        }
    }
    let reviewed = patches
        .iter()
        .map(|(file, _)| file)
        .filter(|file| !unseen.contains(file))
        .cloned()
        .collect();
    let evidence = &mut run.progress().evidence;
    evidence.review = Some(Coverage { tree: revision.tree.clone(), reviewed, skipped });
    evidence.findings.record(reports, complete);
    Ok(evidence.findings.blocking().into_iter().filter(|_| complete).cloned().collect())
}

/// Each changed file with its patch, or with the rule that spares it.
async fn reviewable(run: &Run, revision: &Revision) -> Flow<(Vec<(String, String)>, Vec<Skipped>)> {
    let (mut patches, mut skipped) = (Vec::new(), Vec::new());
    for patch in run.repo.file_patches(&run.spec.base.tree, &revision.tree).await? {
        let file = patch.path.to_string();
        match patch.text {
            None => skipped.push(Skipped { file, rule: "binary file".to_owned() }),
            Some(text) if is_lock_file(&file) && text.len() > BATCH_BYTES / 10 => {
                skipped.push(Skipped { file, rule: "large change to a lock file".to_owned() });
            }
            Some(text) => patches.push((file, text)),
        }
    }
    Ok((patches, skipped))
}

fn instructs_agents(change: &Change) -> bool {
    // Some file systems ignore case.
    let names = |part: &std::ffi::OsStr| {
        PROJECT_FILES.iter().any(|name| part.eq_ignore_ascii_case(name.trim_end_matches('/')))
    };
    change.path.as_path().iter().any(names)
}

fn remarks(run: &Run, skipped: &[Skipped], reverted: &[String]) -> Vec<String> {
    let mut remarks = run.progress().notes.clone();
    if !skipped.is_empty() {
        let files: Vec<String> =
            skipped.iter().map(|skipped| format!("{} ({})", skipped.file, skipped.rule)).collect();
        remarks.push(format!("changed, but not in the diff: {}", list(&files)));
    }
    if !reverted.is_empty() {
        remarks.push(format!(
            "your checkout has these as they were before the change: {}",
            list(reverted)
        ));
    }
    remarks
}

fn input(
    run: &Run,
    batch: &Batch,
    patches: &[(String, String)],
    remarks: &[String],
) -> serde_json::Value {
    let evidence = &run.progress().evidence;
    let gates = evidence.gates.iter().flat_map(|gates| &gates.results);
    let in_other_batch = |file: &String| {
        !batch.files.contains(file) && patches.iter().any(|(other, _)| other == file)
    };
    let earlier = evidence
        .findings
        .blocking()
        .into_iter()
        .filter(|finding| !in_other_batch(&finding.reported.file));
    let other_files =
        patches.iter().map(|(file, _)| file).filter(|file| !batch.files.contains(file));
    json!({
        "request": run.spec.request,
        "files": batch.files,
        "diff": batch.diff,
        "other_files": other_files.take(200).collect::<Vec<_>>(),
        "gates": gates.map(|gate| json!({"command": gate.command, "status": gate.status})).collect::<Vec<_>>(),
        "earlier_findings": earlier.collect::<Vec<_>>(),
        "remarks": remarks,
    })
}

fn remark(review: &Review) -> Remark {
    let blocking = review.findings.iter().filter(|finding| finding.severity.blocks()).count();
    match (review.status, review.findings.len()) {
        (ReviewStatus::CouldNotReview, _) => Remark::new(false, "could not review"),
        (ReviewStatus::Reviewed, 0) => Remark::new(true, "no findings"),
        (ReviewStatus::Reviewed, all) => {
            Remark::new(blocking == 0, format!("{}, {blocking} blocking", count(all, "finding")))
        }
    }
}

/// A finding goes into prompts and reports many times.
fn bounded(finding: Reported) -> Reported {
    Reported {
        file: excerpt(&finding.file, 1000),
        category: one_line(&finding.category, 40),
        title: one_line(&finding.title, 200),
        detail: excerpt(&finding.detail, 4000),
        ..finding
    }
}
