//! In `tribunal review`, the change is the user's own, and may be its only copy. A fix may edit it,
//! but may delete or revert only what a finding is about.

use std::collections::{HashMap, HashSet};

use tribunal_core::ids::Revision;
use tribunal_core::patch::{Hunk, hunks};
use tribunal_core::proof::names_in;
use tribunal_core::run::FileStatus;
use tribunal_core::text::list;
use tribunal_git::FilePatch;
use tribunal_runtime::{Flow, Run};

use crate::feedback::RetryFeedback;

/// By how many lines a finding may miss what it is about.
const NEAR: usize = 2;
/// A finding names one line, which can stand for a function but not for all that follows.
const MOST_LINES_OF_A_FINDING: usize = 50;

/// A finding's file, and its line if it has one.
pub type Place = (String, Option<u32>);

/// `fixed`, with all else that it has deleted or reverted since `start` put back.
pub async fn keep_users_work(
    run: &Run,
    findings: &[Place],
    start: &Revision,
    fixed: Revision,
) -> Flow<(Revision, Option<RetryFeedback>)> {
    let (Some(spec), repo) = (run.spec.review(), &run.repo) else { return Ok((fixed, None)) };
    let own_files = repo.changed_names(&spec.base.tree, &run.spec.base.tree).await?;
    let own = repo.file_patches(&spec.base.tree, &run.spec.base.tree).await?;
    let fix = repo.file_patches(&start.tree, &fixed.tree).await?;
    let (own, fix) = (by_file(&own), by_file(&fix));
    let all_added = HashSet::from_iter(fix.values().flatten().flat_map(added));

    let (mut whole, mut rewritten, mut kept) = (Vec::new(), Vec::new(), Vec::new());
    for change in repo.changed_paths(&start.tree, &fixed.tree).await? {
        let file = change.path.to_string();
        let lines = findings.iter().filter(|(it, _)| *it == file).map(|(_, line)| *line);
        // A finding with no line is about the whole file.
        let Some(lines) = lines.collect::<Option<Vec<u32>>>().filter(|_| own_files.contains(&file))
        else {
            continue;
        };
        let hunks = fix.get(&file).map_or(&[][..], Vec::as_slice);
        let work = Work::new(own.get(&file).map_or(&[], Vec::as_slice), hunks, &all_added);
        if lines.is_empty() || change.status == FileStatus::Deleted {
            // Nothing tells what becomes of the content of a binary file.
            let is_opaque = change.status == FileStatus::Deleted || !fix.contains_key(&file);
            if is_opaque || hunks.iter().any(|hunk| work.is_undone_by(hunk, false)) {
                whole.push(change);
                kept.push(file);
            }
        } else if change.status == FileStatus::Modified {
            let is_at_a_finding = |hunk: &Hunk| {
                let covered =
                    hunk.old_start.saturating_sub(NEAR)..hunk.old_start + hunk.before.len() + NEAR;
                let within = lines.iter().filter(|line| covered.contains(&(**line as usize)));
                hunk.removed.len().max(1) <= within.count() * MOST_LINES_OF_A_FINDING
            };
            let undoing =
                hunks.iter().filter(|it| !is_at_a_finding(it) && work.is_undone_by(it, true));
            let undoing = Vec::from_iter(undoing);
            if undoing.is_empty() {
                continue;
            }
            match repo.plain_text(&fixed.tree, &change.path).await? {
                Some(text) => rewritten.push((
                    change.path,
                    undoing.iter().rev().fold(text, |text, hunk| hunk.revert(&text)),
                )),
                None => whole.push(change),
            }
            kept.push(file);
        }
    }
    if kept.is_empty() {
        return Ok((fixed, None));
    }
    let tree = repo.rewrite(&repo.take_back(&whole, &fixed.tree).await?, &rewritten).await?;
    let revision = repo.checkpoint(&tree, Some(&fixed.commit)).await?;
    run.pin(&revision.commit).await?;
    let kept = list(&kept);
    run.note(format!(
        "the fix deleted or reverted work that no finding is about; that part was dropped: {kept}"
    ));
    let feedback = format!(
        "What you deleted or reverted in {kept} is the user's work, and is back. Leave it."
    );
    Ok((revision, Some(RetryFeedback::new(feedback))))
}

/// What the user has done to one file, beside what the fix adds.
struct Work<'a> {
    written: HashSet<&'a str>,
    deleted: HashSet<&'a str>,
    added_anywhere: &'a HashSet<&'a str>,
    names_added_here: HashSet<&'a str>,
}

impl<'a> Work<'a> {
    fn new(own: &'a [Hunk], fix: &'a [Hunk], added_anywhere: &'a HashSet<&'a str>) -> Self {
        Self {
            written: own.iter().flat_map(added).collect(),
            deleted: own.iter().flat_map(removed).collect(),
            added_anywhere,
            names_added_here: fix.iter().flat_map(added).flat_map(names_in).collect(),
        }
    }

    /// Where a fix `may_rewrite`, a line of its own makes up for one of the user's.
    fn is_undone_by(&self, hunk: &Hunk, may_rewrite: bool) -> bool {
        let (restored, new): (Vec<_>, Vec<_>) =
            added(hunk).partition(|it| self.deleted.contains(it));
        let survives = |line: &str| {
            self.added_anywhere.contains(line) || (!new.is_empty() && self.is_edited(line))
        };
        let lost = removed(hunk).filter(|line| self.written.contains(line) && !survives(line));
        (!restored.is_empty() && new.is_empty())
            || lost.count() > if may_rewrite { new.len() } else { 0 }
    }

    /// So that half of its names are still there.
    fn is_edited(&self, line: &str) -> bool {
        let (here, gone): (Vec<_>, Vec<_>) =
            names_in(line).partition(|name| self.names_added_here.contains(name));
        !here.is_empty() && here.len() >= gone.len()
    }
}

fn by_file(patches: &[FilePatch]) -> HashMap<String, Vec<Hunk<'_>>> {
    patches
        .iter()
        .filter_map(|it| {
            Some((
                it.path.to_string(),
                hunks(it.text.as_ref()?).iter().flat_map(Hunk::parts).collect(),
            ))
        })
        .collect()
}

fn added<'a>(hunk: &'a Hunk) -> impl Iterator<Item = &'a str> {
    with_words(hunk.added.iter().map(|(_, line)| *line))
}

fn removed<'a>(hunk: &'a Hunk) -> impl Iterator<Item = &'a str> {
    with_words(hunk.removed.iter().copied())
}

/// Blank lines and brackets are the same everywhere.
fn with_words<'a>(lines: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    lines.map(str::trim).filter(|line| line.contains(char::is_alphanumeric))
}
