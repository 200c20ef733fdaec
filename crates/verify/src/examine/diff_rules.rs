//! Rules on the diff itself: its size, its secrets, its coverage, and what gates rewrite in it.

use std::path::Path;

use tribunal_checks::install::is_lock_file;
use tribunal_checks::layout::Part;
use tribunal_checks::secret_scan;
use tribunal_core::MIB;
use tribunal_core::gate::GateRun;
use tribunal_core::patch::{Hunk, hunks};
use tribunal_core::proof::{Proof, Share, Violation, ViolationKind};
use tribunal_core::text::list;

use super::subject::Subject;

/// With the usual lines, this is far beyond the limit on their number.
const MOST_BYTES_A_LINE: u64 = MIB as u64 / 2000;

impl Subject<'_> {
    /// Each changed text file with its hunks.
    pub fn hunks(&self) -> impl Iterator<Item = (String, Vec<Hunk<'_>>)> {
        self.patches
            .iter()
            .filter_map(|patch| Some((patch.path.to_string(), hunks(patch.text.as_deref()?))))
    }

    pub fn judge_diff(&self, proof: &mut Proof) {
        let (standards, files) = (&self.run.spec.standards, self.hunks().collect::<Vec<_>>());
        for added in secret_scan::Rules::of(standards).added_by(&files) {
            if added.may_be_a_fixture {
                let place = format!("{}:{}", added.file, added.line);
                let detail = format!("is {}, which must be one made for tests", added.kind);
                let text = format!("[not shown; its digest is {}]", added.digest);
                let item = Violation::new(&place, ViolationKind::Key, &detail);
                proof.violations.push(item.of_texts(&added.file, "", &text));
            } else {
                proof.objections.push(format!("the change adds {added}"));
            }
        }
        let (mut lines, mut bytes) = (0, 0);
        for hunk in
            files.iter().filter(|(file, _)| !is_lock_file(file)).flat_map(|(_, hunks)| hunks)
        {
            lines += (hunk.added.len() + hunk.removed.len()) as u64;
            bytes += hunk.added.iter().map(|(_, line)| line.len() as u64 + 1).sum::<u64>();
        }
        if lines > standards.max_diff_lines
            || bytes > standards.max_diff_lines.max(2000).saturating_mul(MOST_BYTES_A_LINE)
        {
            let limit = standards.max_diff_lines;
            proof.objections.push(format!("the change is too large: {lines} lines and {} KiB, where limits.max_diff_lines is {limit}", bytes / 1024));
        }
    }

    /// A gate that rewrites a file has tested something other than this tree. That is harmless only
    /// if it does so on the base too, to a file that the change leaves alone.
    pub fn objections_to_rewrites(&self, head: &GateRun) -> Option<String> {
        let is_changed = |path: &String| {
            !is_lock_file(path) && self.patches.iter().any(|patch| patch.path.to_string() == *path)
        };
        let (stale, habitual): (Vec<_>, Vec<_>) = head
            .rewritten
            .iter()
            .partition(|path| is_changed(path) || !self.baseline.rewritten.contains(path));
        if !habitual.is_empty() {
            self.run.note(format!(
                "the gates rewrite tracked files, which is not delivered: {}",
                list(&habitual)
            ));
        }
        (!stale.is_empty())
            .then(|| format!("out of date, since the gates had to rewrite it: {}", list(&stale)))
    }

    pub fn measure_coverage(&self, head: &GateRun, proof: &mut Proof) {
        let reports: Vec<_> = head.results.iter().flat_map(|gate| &gate.coverage).collect();
        let (mut share, mut missed) = (Share { done: 0, of: 0 }, Vec::new());
        for (file, hunks) in self.hunks().filter(|(file, _)| self.part(file) == Part::Code) {
            // Reports give paths from their own root.
            let is_this = |reported: &str| {
                Path::new(&file).ends_with(reported) || Path::new(reported).ends_with(&file)
            };
            let known: Vec<_> = reports.iter().filter(|(reported, _)| is_this(reported)).collect();
            for (number, _) in hunks.iter().flat_map(|hunk| &hunk.added) {
                let Some(ran) = known.iter().filter_map(|(_, lines)| lines.get(number)).max()
                else {
                    continue;
                };
                share = Share { done: share.done + usize::from(*ran), of: share.of + 1 };
                missed.extend((!ran).then(|| format!("{file}:{number}")));
            }
        }
        proof.coverage = (!reports.is_empty()).then_some(share);
        match self.run.spec.standards.min_coverage {
            Some(_) if reports.is_empty() && !proof.only_docs => {
                proof.unmeasured = Some(
                    "coverage.min is set, but no test gate wrote an LCOV or Cobertura report"
                        .to_owned(),
                );
            }
            Some(min) if (share.done as f64) * 100.0 < min * share.of as f64 => {
                let Share { done, of } = share;
                proof.objections.push(format!("tests run {done} of {of} changed lines, under coverage.min of {min}%; they miss {}", list(&missed)));
            }
            _ => {}
        }
    }
}
