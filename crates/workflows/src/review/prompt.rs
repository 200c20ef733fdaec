//! What a reviewer is told. Nothing that another reviewer said is in it.

use std::collections::HashSet;

use serde_json::{Value, json};
use tribunal_catalog::Changed;
use tribunal_core::Result;
use tribunal_core::batches::Batch;
use tribunal_core::examined::Examined;
use tribunal_core::finding::Finding;
use tribunal_core::text::{excerpt, list};
use tribunal_runtime::{Guidance, Run};

use super::files::Selection;
use super::panel::Panelist;
use super::record::Review;
use crate::REVIEWER;
use crate::context::Goal;

/// Taken before any reviewer starts, so that the order in which they answer changes no prompt.
pub struct Briefing<'a> {
    pub run: &'a Run,
    selection: &'a Selection,
    panelists: &'a [Panelist<'a>],
    request: &'a str,
    examined: Option<&'a Examined>,
    awaited: Vec<Finding>,
    remarks: Vec<String>,
}

impl<'a> Briefing<'a> {
    pub fn new(
        run: &'a Run,
        goal: &'a Goal,
        examined: Option<&'a Examined>,
        review: &Review,
        selection: &'a Selection,
        panelists: &'a [Panelist<'a>],
        reverted: &[String],
    ) -> Self {
        let mut remarks = Vec::new();
        if run.spec.review().is_none() {
            remarks.extend(examined.into_iter().flat_map(facts).chain(run.notes()));
        }
        let skipped: Vec<String> = selection
            .skipped
            .iter()
            .map(|skipped| format!("{} ({})", skipped.file, skipped.rule))
            .collect();
        let fixed = review.log.fixes.last().map(|fix| fix.files.clone()).unwrap_or_default();
        let lists = [
            ("changed, but not in the diff", &skipped[..]),
            ("your checkout has these as they were before the change", reverted),
            ("since the last review, a fix has changed", &fixed),
        ];
        remarks.extend(
            lists
                .iter()
                .filter(|(_, names)| !names.is_empty())
                .map(|(what, names)| format!("{what}: {}", list(*names))),
        );
        let awaited = review
            .findings
            .all()
            .iter()
            .filter(|finding| finding.awaits_review())
            .cloned()
            .collect();
        Self { run, selection, panelists, request: &goal.request, examined, awaited, remarks }
    }

    pub fn input(&self, panelist: &Panelist, batch: &Batch, is_first: bool) -> Value {
        let (is_reviewer, here): (_, HashSet<&String>) =
            (panelist.role == REVIEWER, batch.files.iter().collect());
        let is_its = |finding: &&Finding| {
            let is_on_panel = |name: &String| {
                self.panelists.iter().any(|panelist| panelist.role == name)
                    || self.run.spec.outside_reviewers.iter().any(|gate| gate.name == *name)
            };
            let file = &finding.reported.file;
            (finding.by.iter().any(|name| name == panelist.role)
                || (is_reviewer && !finding.by.iter().any(is_on_panel)))
                && (here.contains(file)
                    || (is_first && panelist.patches.iter().all(|(other, _)| other != file)))
        };
        let others =
            self.selection.chosen.iter().map(|(file, _)| file).filter(|file| !here.contains(file));
        let gates = self.examined.iter().flat_map(|examined| &examined.gates);
        let violations = self
            .examined
            .iter()
            .filter(|_| is_reviewer)
            .flat_map(|examined| &examined.proof.violations);
        json!({
            "request": self.request,
            "is_specialist": !is_reviewer,
            "files": batch.files,
            "diff": batch.diff,
            "other_files": others.take(100).collect::<Vec<_>>(),
            "gates": gates.map(|gate| json!({"command": gate.command, "status": gate.status.in_words()})).collect::<Vec<_>>(),
            "earlier_findings": self.awaited.iter().filter(is_its).map(for_a_turn).collect::<Vec<_>>(),
            "remarks": self.remarks,
            "violations": violations.take(200).collect::<Vec<_>>(),
        })
    }

    pub async fn guidance(&self, panelist: &Panelist<'_>, batch: &Batch) -> Result<Guidance> {
        let (catalog, request) =
            (&self.run.catalog, self.run.spec.stated_request().unwrap_or_default());
        let here: HashSet<&String> = batch.files.iter().collect();
        let in_batch = panelist.patches.iter().filter(|(file, _)| here.contains(file));
        let changed: Vec<Changed> =
            in_batch.map(|(file, patch)| Changed::new(file, patch)).collect();
        let is_its = |domain: &str| match panelist.role {
            REVIEWER => self.panelists.iter().all(|panelist| panelist.domain != Some(domain)),
            _ => panelist.domain == Some(domain),
        };
        Ok(Guidance {
            checklist: catalog
                .checklist_for(&changed, is_its)
                .iter()
                .map(|item| item.text.clone())
                .collect(),
            conventions: self.run.conventions(&batch.files).await?,
            assets: catalog.assets_for(request),
            skills: catalog.skills_for(request, "review"),
        })
    }
}

/// As `review`, `validate` and `fix` turns get a finding.
pub fn for_a_turn(finding: &Finding) -> Value {
    let mut value = json!(finding.reported);
    (value["id"], value["place"]) = (json!(finding.id), json!(finding.place()));
    (value["status"], value["reason"]) = (json!(finding.status), json!(finding.reason));
    value["also"] =
        finding.also.iter().map(|other| format!("{}\n{}", other.title, other.detail)).collect();
    value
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
