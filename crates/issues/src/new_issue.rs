//! New issues, and what stays of a run in `.claude/.idd`.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use tribunal_catalog::idd::state_file;
use tribunal_core::finding::Finding;
use tribunal_core::forge::{NewIssue, Phase, Stages};
use tribunal_core::outward::{escaped, plain, prose};
use tribunal_core::question::Choice;
use tribunal_core::run::{Outcome, RunSpec};
use tribunal_core::text::{count, inert, one_line};
use tribunal_core::time::Timestamp;
use tribunal_core::verdict::Verdict;
use tribunal_core::{Context, Result, RunId};
use tribunal_forge::blocks::with_status;
use tribunal_runtime::{Flow, Remark, Step};

use crate::publisher::{Publisher, without_secrets};

pub const ATTACHMENTS: &str = ".claude/.idd/attachments";
const RUNS: &str = ".claude/.idd/issue-runs";

pub async fn new_issue(publisher: &Publisher<'_>, new: &NewIssue) -> Flow<Verdict> {
    publisher.outline(
        &["file the issue", "keep attachments"][..1 + usize::from(!new.attachments.is_empty())],
    )?;
    let (number, url) = file(publisher, Step::new("file", "file the issue"), new).await?;
    publisher.log(|log| {
        (log.number, log.url, log.phase) = (Some(number), Some(url), Some(Phase::Created))
    });
    if !new.attachments.is_empty() {
        let keeping = async {
            Ok(keep_attachments(Path::new(&publisher.spec.home), number, &new.attachments)?)
        };
        let folder = publisher
            .run
            .step(&Step::new("attachments", "keep attachments"), &(), keeping, |folder| {
                Remark::new(true, folder)
            })
            .await?;
        publisher.run.note(format!("the attachments are in {folder}, and were not uploaded"));
    }
    Ok(Verdict::new(Outcome::Done, ""))
}

async fn file(publisher: &Publisher<'_>, step: Step, new: &NewIssue) -> Flow<(u64, String)> {
    let marker = publisher.marker(&step.key);
    let filing = async {
        // The forge's clock may be behind this one.
        let since = Timestamp(0).plus(
            publisher
                .run
                .started_at
                .since(Timestamp(0))
                .saturating_sub(Duration::from_secs(24 * 3600)),
        );
        let issue = match publisher
            .issues
            .issues(Some(since))
            .await?
            .into_iter()
            .find(|issue| issue.post.is_posting(&marker.id))
        {
            Some(issue) => issue,
            None => {
                let body = with_status(&without_secrets(&new.body), "**Phase**: created");
                publisher
                    .issues
                    .create_issue(
                        &without_secrets(&new.title),
                        &marker.clone().under(&body),
                        &new.labels,
                    )
                    .await?
            }
        };
        Ok((issue.number, issue.url))
    };
    publisher
        .send(step, filing, |(number, _)| format!("file {}", publisher.spec.reference(*number)))
        .await
}

/// For the findings that do not block.
pub async fn follow_ups(
    publisher: &Publisher<'_>,
    number: u64,
    is_wanted: Option<bool>,
    findings: &[Finding],
) -> Flow<()> {
    const MOST: usize = 10;
    let mut findings = findings.to_vec();
    findings.retain(|finding| finding.status.is_unresolved() && !finding.blocks());
    let title = |finding: &Finding| plain(&one_line(&finding.reported.title, 200));
    if !findings.is_empty() && is_wanted != Some(false) {
        // Taken once, or a replay would pass over those that it has filed itself.
        const OPEN: &str = "follow-ups/open";
        let open: Vec<String> = match publisher.run.recall(OPEN)? {
            Some(open) => open,
            None => {
                publisher.issues.issues(None).await?.into_iter().map(|issue| issue.title).collect()
            }
        };
        publisher.run.remember(OPEN, &open)?;
        findings.retain(|finding| !open.contains(&title(finding)));
    }
    findings.sort_by_key(|finding| finding.reported.severity);
    findings.truncate(MOST);
    if findings.is_empty() || is_wanted == Some(false) {
        return Ok(());
    } else if is_wanted.is_none() {
        let titles: String = findings
            .iter()
            .map(|it| format!("\n- {}: {}", it.reported.severity.name(), it.reported.title))
            .collect();
        let text = format!(
            "File {} for what does not block?{titles}",
            count(findings.len(), "follow-up issue")
        );
        if publisher
            .run
            .ask("follow-ups", Choice::new(text, &["file", "skip"], "skip"))
            .await?
            .choice
            != "file"
        {
            return Ok(());
        }
    }
    for finding in findings {
        let (what, origin) = (&finding.reported, publisher.spec.reference(number));
        let body = format!(
            "## Problem\n\n{}\n\nA model found this, of {} severity, in {} while verifying {origin}.",
            prose(&what.detail),
            what.severity.name(),
            escaped(&finding.place())
        );
        let new = NewIssue { title: title(&finding), body, ..NewIssue::default() };
        file(publisher, Step::new(format!("follow-up/{}", finding.id), "file a follow-up"), &new)
            .await?;
    }
    Ok(())
}

fn keep_attachments(home: &Path, number: u64, files: &[String]) -> Result<String> {
    let manifest = state_file(home, ATTACHMENTS, &format!("issue-{number}/_manifest.json"))?;
    let names: Vec<String> =
        files.iter().map(|file| tribunal_core::gate::file_name(file).to_owned()).collect();
    let entries: Vec<Value> = names.iter().map(|name| json!({"filename": name})).collect();
    manifest.write(&format!("{:#}\n", json!({"issue": number, "files": entries})))?;
    for (file, name) in files.iter().zip(names) {
        let copy = manifest.path().with_file_name(name);
        // It may be a link that a cloned repository has put there.
        tribunal_git::remove(&copy)?;
        std::fs::copy(file, copy).could_not(format_args!("copy {file}"))?;
    }
    Ok(format!("{ATTACHMENTS}/issue-{number}"))
}

/// The receipt holds the run's answers.
pub fn keep_record(spec: &RunSpec, run: &RunId, receipt: &Value) -> Result<()> {
    let (Some(forge), Some(Stages { issue: Some(issue), posts: true, .. })) =
        (&spec.forge, spec.stages())
    else {
        return Ok(());
    };
    state_file(Path::new(&forge.home), RUNS, &format!("issue-{}-{run}.json", issue.number))?
        .write(&inert(&format!("{receipt:#}\n")))
}
