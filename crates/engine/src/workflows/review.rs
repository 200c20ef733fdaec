//! An independent review of everything that a revision changes.

use std::collections::BTreeSet;
use std::path::PathBuf;

use futures_util::future::join_all;
use serde_json::json;
use tribunal_agents::instructions::{LOCAL_FILES, imports, is_instruction_file};
use tribunal_catalog::Changed;
use tribunal_core::Result;
use tribunal_core::batches::{Batch, batches};
use tribunal_core::finding::Finding;
use tribunal_core::gate::is_lock_file;
use tribunal_core::ids::Revision;
use tribunal_core::reply::{ChangeKind, Reported, RequiredTestChange, Review, ReviewStatus};
use tribunal_core::text::{count, excerpt, list, one_line};
use tribunal_core::verdict::{Allowance, Coverage, Examined, Skipped};
use tribunal_git::Change;

use crate::run::{Flow, Guidance, Remark, Run, Step, Turn};

/// Of diff in one reviewer's prompt: about 30,000 tokens.
const BATCH_BYTES: usize = 120_000;

pub const REVIEWER: &str = "reviewer";

pub struct Reviewed {
    pub blocking: Vec<Finding>,
    pub change: ChangeKind,
}

/// Nothing if the review has a gap.
pub async fn review(run: &Run, pass: u32, revision: &Revision) -> Flow<Option<Reviewed>> {
    let (patches, skipped) = reviewable(run, revision).await?;
    let batches = batches(&patches, BATCH_BYTES);
    // The reviewer must not take its instructions from the change that it judges.
    let imported = imported_instructions(run).await?;
    let instructs = |change: &Change| {
        is_instruction_file(change.path.as_path()) || imported.contains(change.path.as_path())
    };
    let (checkout, reverted) = run.without_changes(revision, instructs).await?;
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
    let turns = batches.iter().enumerate().map(async |(at, batch)| {
        let (input, guidance) =
            (input(run, batch, &patches, &remarks), guidance(run, batch, &patches).await?);
        run.turn(
            Turn { step: step(at).by(REVIEWER), kind: "review", input, guidance, start: &checkout },
            remark,
        )
        .await
    });

    let (mut reports, mut unseen, mut complete) = (Vec::new(), Vec::new(), true);
    let (mut kinds, mut required) = (Vec::new(), Vec::new());
    for (at, turned) in join_all(turns).await.into_iter().enumerate() {
        let gap = match turned?.reply {
            Ok(review) => {
                kinds.push(review.change);
                required.extend(review.required_test_changes);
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
    // The parts must agree before a change can do without a test.
    let change = [ChangeKind::Behaviour, ChangeKind::Preserving]
        .into_iter()
        .find(|kind| kinds.contains(kind) || !complete)
        .unwrap_or(ChangeKind::Docs);
    allow_quoted(run, required);
    let evidence = &mut run.progress().evidence;
    evidence.review = Some(Coverage { tree: revision.tree.clone(), reviewed, skipped, change });
    evidence.findings.record(reports, complete);
    Ok(complete.then(|| Reviewed {
        blocking: evidence.findings.blocking().into_iter().cloned().collect(),
        change,
    }))
}

/// The reviewer can allow a weakened test only with words that are really in the request.
fn allow_quoted(run: &Run, required: Vec<RequiredTestChange>) {
    let quoted = required.into_iter().filter(|required| required.quotes(&run.spec.request));
    run.amend_evidence(|examined| {
        for RequiredTestChange { test, quote } in quoted {
            let test = test.trim_matches('`').to_owned();
            if examined.unallowed().iter().any(|violation| violation.test == test) {
                examined.allowances.push(Allowance {
                    test,
                    by: "the reviewer".to_owned(),
                    quote: Some(one_line(&quote, 400)),
                });
            }
        }
    });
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

/// The files that the base's instruction files pull in, and those that these do.
async fn imported_instructions(run: &Run) -> Result<BTreeSet<PathBuf>> {
    let tree = &run.spec.base.tree;
    let tracked: BTreeSet<PathBuf> =
        run.repo.files(tree).await?.iter().map(|file| file.as_path().to_owned()).collect();
    let is_root = |file: &PathBuf| {
        is_instruction_file(file) && file.extension().is_some_and(|extension| extension == "md")
    };
    let mut unread: Vec<PathBuf> = tracked
        .iter()
        .cloned()
        .chain(LOCAL_FILES.iter().map(PathBuf::from))
        .filter(is_root)
        .collect();
    let mut imported = BTreeSet::new();
    while let Some(file) = unread.pop() {
        let content = if tracked.contains(&file) {
            run.repo.read(tree, &file.as_path().into()).await.ok()
        } else {
            None
        };
        let content = content
            .or_else(|| std::fs::read(run.repo.root().join(&file)).ok().filter(|_| is_root(&file)))
            .unwrap_or_default();
        unread.extend(
            imports(&file, &String::from_utf8_lossy(&content))
                .into_iter()
                .filter(|import| imported.insert(import.clone())),
        );
    }
    Ok(imported)
}

/// What the tests showed, for the reviewer to weigh.
fn facts(examined: &Examined) -> Vec<String> {
    let proof = &examined.proof;
    let old_failures = |changed: bool| {
        proof
            .preexisting
            .iter()
            .filter(|old| old.error_changed == changed)
            .map(|old| old.label().to_owned())
            .collect()
    };
    let lists: [(&str, Vec<String>); 6] = [
        ("these tests fail on the old code and pass now", proof.fail_to_pass.clone()),
        (
            "these failed on the old code only because they could not be built, which shows less",
            proof.weak.clone(),
        ),
        (
            "these tests now expect something else; check that the request asks for it",
            proof.changed_tests.clone(),
        ),
        (
            "these failed before and still do; if the request is about one, it is not met",
            old_failures(false),
        ),
        (
            "these failed before and now fail in another way; check whether the change is why",
            old_failures(true),
        ),
        ("no test fails when these hunks are reverted", proof.unnoticed_hunks.clone()),
    ];
    let said = |(what, names): &(&str, Vec<String>)| {
        format!("{what}: {}", excerpt(&names.join(", "), 3000))
    };
    let mut facts: Vec<String> =
        lists.iter().filter(|(_, names)| !names.is_empty()).map(said).collect();
    if proof.fail_to_pass.is_empty() {
        facts.push("no test shows this change, so it is verified only if `change` is truly `preserving` or `docs`".to_owned());
    }
    facts
}

fn remarks(run: &Run, skipped: &[Skipped], reverted: &[String]) -> Vec<String> {
    let mut remarks: Vec<String> =
        run.progress().evidence.examined.iter().flat_map(facts).collect();
    remarks.extend(run.progress().notes.clone());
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
    let gates = evidence.examined.iter().flat_map(|examined| &examined.gates);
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
        "gates": gates.map(|gate| json!({"command": gate.command, "status": gate.status.in_words()})).collect::<Vec<_>>(),
        "earlier_findings": earlier.collect::<Vec<_>>(),
        "remarks": remarks,
        "violations": evidence.examined.iter().flat_map(|examined| &examined.proof.violations).take(200).collect::<Vec<_>>(),
    })
}

async fn guidance(run: &Run, batch: &Batch, patches: &[(String, String)]) -> Result<Guidance> {
    let in_batch = patches.iter().filter(|(file, _)| batch.files.contains(file));
    let changed: Vec<Changed> = in_batch.map(|(file, patch)| Changed::new(file, patch)).collect();
    Ok(Guidance {
        conventions: run.conventions(&batch.files).await?,
        checklist: run
            .catalog
            .checklist_for(&changed, |_| true)
            .iter()
            .map(|item| item.text.clone())
            .collect(),
        assets: run.catalog.assets_for(&run.spec.request),
        skills: run.catalog.skills_for(&run.spec.request, "review"),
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
