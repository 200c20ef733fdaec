//! What a reviewer is told. Nothing that another reviewer said is in it.

use std::collections::HashSet;

use serde_json::{Value, json};
use tribunal_catalog::Changed;
use tribunal_core::Result;
use tribunal_core::batches::Batch;
use tribunal_core::examined::Examined;
use tribunal_core::finding::Finding;
use tribunal_core::proof::Reach;
use tribunal_core::text::{excerpt, list};
use tribunal_runtime::{Guidance, Run};

use super::files::Selection;
use super::panel::Panelist;
use super::pass::Pass;
use super::record::Review;
use super::rulings::Item;
use crate::REVIEWER;
use crate::context::Goal;

/// Taken before any reviewer starts, so that the order in which they answer changes no prompt.
pub struct Briefing<'a> {
    pub run: &'a Run,
    selection: &'a Selection,
    panelists: &'a [Panelist<'a>],
    goal: &'a Goal,
    items: &'a [Item],
    explanation: Option<&'a String>,
    pub examined: Option<&'a Examined>,
    awaited: Vec<Finding>,
    remarks: Vec<String>,
}

impl<'a> Briefing<'a> {
    pub fn new(
        &Pass { run, goal, work, .. }: &Pass<'a>,
        items: &'a [Item],
        review: &Review,
        selection: &'a Selection,
        panelists: &'a [Panelist<'a>],
        reverted: &[String],
    ) -> Self {
        let (examined, mut remarks) = (work.and_then(|it| it.examined()), Vec::new());
        let explanation = work.and_then(|it| it.about_tests.as_ref());
        if run.spec.review().is_none() {
            remarks.extend(examined.into_iter().flat_map(facts).chain(run.notes()));
        }
        // Or a follow-up that only tidies would need a test.
        if let Some((earlier, true)) = run.spec.followed_work() {
            remarks.push(format!(
                "the work up to commit {} is verified, so `change` is `preserving` if the follow-up keeps that commit's behaviour",
                earlier.commit
            ));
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
        Self { run, selection, panelists, goal, items, explanation, examined, awaited, remarks }
    }

    pub fn lists_asks(&self, panelist: &Panelist, is_first: bool) -> bool {
        panelist.role == REVIEWER
            && is_first
            && self.goal.is_all_due
            && self.run.spec.review().is_none()
    }

    pub fn items(&self, panelist: &Panelist, batch: &Batch, is_first: bool) -> Vec<&Item> {
        let is_its =
            |it: &&Item| panelist.role == REVIEWER && is_in(it.file(), panelist, batch, is_first);
        self.items.iter().filter(is_its).collect()
    }

    /// The findings whose fixes this turn is to rule on.
    pub fn earlier(&self, panelist: &Panelist, batch: &Batch, is_first: bool) -> Vec<&Finding> {
        let is_its = |finding: &&Finding| {
            let is_on_panel = |name: &String| {
                self.panelists.iter().any(|panelist| panelist.role == name)
                    || self.run.spec.outside_reviewers.iter().any(|gate| gate.name == *name)
            };
            (finding.by.iter().any(|name| name == panelist.role)
                || (panelist.role == REVIEWER && !finding.by.iter().any(is_on_panel)))
                && is_in(&finding.reported.file, panelist, batch, is_first)
        };
        self.awaited.iter().filter(is_its).collect()
    }

    pub fn input(&self, panelist: &Panelist, batch: &Batch, is_first: bool) -> Value {
        let (is_reviewer, here): (_, HashSet<&String>) =
            (panelist.role == REVIEWER, batch.files.iter().collect());
        let others =
            self.selection.chosen.iter().map(|(file, _)| file).filter(|file| !here.contains(file));
        let gates = self.examined.iter().flat_map(|examined| &examined.gates);
        let items = self.items(panelist, batch, is_first);
        json!({
            "request": self.goal.request,
            "lists_asks": self.lists_asks(panelist, is_first),
            "is_specialist": !is_reviewer,
            "files": batch.files,
            "diff": batch.diff,
            "other_files": others.take(100).collect::<Vec<_>>(),
            "gates": gates.map(|gate| json!({"command": gate.command, "status": gate.status.in_words()})).collect::<Vec<_>>(),
            "earlier_findings": self.earlier(panelist, batch, is_first).into_iter().map(for_a_turn).collect::<Vec<_>>(),
            "remarks": self.remarks,
            "violations": Vec::from_iter(items.iter().map(|it| it.for_a_turn(items.len()))),
            "explanation": self.explanation,
        })
    }

    pub async fn guidance(&self, panelist: &Panelist<'_>, batch: &Batch) -> Result<Guidance> {
        let (catalog, request) =
            (&self.run.catalog, self.run.spec.stated_request().unwrap_or_default());
        let here: HashSet<&String> = batch.files.iter().collect();
        let in_batch = panelist.patches.iter().filter(|(file, _)| here.contains(file));
        // A patch that is cut counts only with its part.
        let part = |patch| std::cmp::min_by_key(patch, &batch.diff, |text| text.len());
        let changed = Vec::from_iter(in_batch.map(|(file, patch)| Changed::new(file, part(patch))));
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
            ..Guidance::default()
        })
    }
}

/// The first part takes what belongs to none.
fn is_in(file: &String, panelist: &Panelist, batch: &Batch, is_first: bool) -> bool {
    batch.files.contains(file)
        || (is_first && panelist.patches.iter().all(|(other, _)| other != file))
}

/// As `review`, `validate` and `fix` turns get a finding.
pub fn for_a_turn(finding: &Finding) -> Value {
    let mut value = json!(finding.reported);
    (value["id"], value["place"]) = (json!(finding.id), json!(finding.place()));
    (value["status"], value["reason"]) = (json!(finding.status), json!(finding.reason));
    value["dispute"] = json!(finding.dispute);
    value["also"] =
        finding.also.iter().map(|other| format!("{}\n{}", other.title, other.detail)).collect();
    value
}

/// What the tests showed, for the reviewer to weigh.
fn facts(examined: &Examined) -> Vec<String> {
    let proof = &examined.proof;
    let old_errors =
        proof.preexisting.iter().filter(|it| it.as_item(examined.is_a_test(it)).is_none());
    let lists: [(&str, Vec<String>); 5] = [
        ("these tests fail on the old code and pass now", proof.fail_to_pass.clone()),
        (
            "these failed on the old code only because they could not be built, which shows less",
            proof.weak.clone(),
        ),
        (
            "these errors were there before, and still are",
            old_errors.map(|it| it.label().to_owned()).collect(),
        ),
        (
            "no test fails when the code at these places is broken or reverted",
            proof.unnoticed_hunks.clone(),
        ),
        (
            "these new lines compare with a test's own values; check that they are no special case for it",
            proof.test_values.clone(),
        ),
    ];
    let said = |(what, names): &(&str, Vec<String>)| {
        format!("{what}: {}", excerpt(&names.join(", "), 3000))
    };
    let mut facts: Vec<String> =
        lists.iter().filter(|(_, names)| !names.is_empty()).map(said).collect();
    let class = match proof.reach() {
        Reach::Code => Some("`preserving`"),
        Reach::Settings => Some("`preserving` or `no_code`"),
        _ => None,
    };
    let class = class.filter(|_| proof.fail_to_pass.is_empty());
    facts.extend(class.map(|it| {
        format!("no test shows this change, so it is verified only if `change` is truly {it}")
    }));
    facts
}
