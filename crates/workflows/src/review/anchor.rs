//! Holding a finding's place against the tree. A reviewer's path is looked up, and never opened.

use std::collections::HashMap;

use tribunal_checks::secret_scan::mask;
use tribunal_core::Result;
use tribunal_core::finding::Finding;
use tribunal_core::gate::file_name;
use tribunal_core::ids::Revision;
use tribunal_core::reply::Reported;
use tribunal_core::text::{count, excerpt, one_line};
use tribunal_git::RepoPath;
use tribunal_runtime::Run;

use super::files::{EXCLUDED, Selection};

const CONTEXT_LINES: u32 = 2;
const LINE_WIDTH: usize = 200;

pub struct Anchors<'a> {
    run: &'a Run,
    subject: &'a Revision,
    selection: &'a Selection,
    tracked: Option<HashMap<String, RepoPath>>,
    /// Nothing for a deleted file.
    lines: HashMap<String, Option<Vec<String>>>,
}

impl<'a> Anchors<'a> {
    pub fn new(run: &'a Run, subject: &'a Revision, selection: &'a Selection) -> Self {
        Self { run, subject, selection, tracked: None, lines: HashMap::new() }
    }

    pub async fn place(
        &mut self,
        reports: Vec<Reported>,
        by: &str,
        is_outside: bool,
    ) -> Result<Vec<Finding>> {
        if self.tracked.is_none() && !reports.is_empty() {
            let files = self.run.repo.files(&self.subject.tree).await?;
            self.tracked = Some(files.into_iter().map(|path| (path.to_string(), path)).collect());
        }
        let (mut findings, mut elsewhere) = (Vec::new(), 0);
        for report in reports {
            let (file, line) = self.locate(&report.file, report.line);
            // A tool may look at the whole repository.
            let is_in_review = |file: &String| {
                let Selection { chosen, skipped, .. } = self.selection;
                chosen.iter().any(|(chosen, _)| chosen == file)
                    || skipped
                        .iter()
                        .any(|skipped| skipped.file == *file && skipped.rule != EXCLUDED)
            };
            if is_outside && file.as_ref().is_some_and(|file| !is_in_review(file)) {
                elsewhere += 1;
                continue;
            }
            findings.push(self.anchor(report, file, line, by).await);
        }
        if elsewhere > 0 {
            self.run.note(format!(
                "left out: {} of {by} in files outside the review",
                count(elsewhere, "finding")
            ));
        }
        Ok(findings)
    }

    async fn anchor(
        &mut self,
        report: Reported,
        file: Option<String>,
        line: Option<u32>,
        by: &str,
    ) -> Finding {
        let claimed = format!(
            "{}{}",
            one_line(&report.file, 200),
            report.line.map_or(String::new(), |line| format!(":{line}"))
        );
        let mut finding = Finding::new(
            Reported { file: file.clone().unwrap_or_default(), line: None, ..bounded(&report) },
            by,
        );
        match (file, line.filter(|line| *line > 0)) {
            (None, _) => {
                finding.claimed_place = (!report.file.trim().is_empty()).then(|| mask(&claimed))
            }
            (Some(_), None) => {}
            (Some(file), Some(line)) => match self.lines_of(file).await {
                Some(lines) if line as usize <= lines.len() => {
                    let around = (1..)
                        .zip(lines)
                        .skip(line.saturating_sub(CONTEXT_LINES + 1) as usize)
                        .take_while(|(number, _)| *number <= line + CONTEXT_LINES);
                    finding.excerpt = around
                        .map(|(number, text)| (number, text.chars().take(LINE_WIDTH).collect()))
                        .collect();
                    finding.reported.line = Some(line);
                }
                Some(_) => {
                    finding.claimed_place = Some(format!("{}:{line}", finding.reported.file))
                }
                None => {}
            },
        }
        finding
    }

    async fn lines_of(&mut self, file: String) -> Option<&Vec<String>> {
        if !self.lines.contains_key(&file) {
            let content = match self.tracked.as_ref().and_then(|tracked| tracked.get(&file)) {
                Some(path) => self.run.repo.read(&self.subject.tree, path).await.ok(),
                None => None,
            };
            let lines =
                content.map(|bytes| String::from_utf8_lossy(&bytes).lines().map(mask).collect());
            self.lines.insert(file.clone(), lines);
        }
        self.lines.get(&file)?.as_ref()
    }

    /// The one file that a reviewer can have meant.
    fn locate(&self, claimed: &str, line: Option<u32>) -> (Option<String>, Option<u32>) {
        let changed = || {
            self.selection
                .chosen
                .iter()
                .map(|(file, _)| file)
                .chain(self.selection.skipped.iter().map(|skipped| &skipped.file))
        };
        let exact = |name: &str| {
            (self.tracked.as_ref().is_some_and(|tracked| tracked.contains_key(name))
                || changed().any(|file| file == name))
            .then(|| name.to_owned())
        };
        if let Some(file) = exact(claimed) {
            return (Some(file), line);
        }
        let name = claimed.trim().trim_matches(['`', '"']).replace('\\', "/");
        let (name, written_line) = match name.split_once(':') {
            Some((name, rest)) if rest.starts_with(|c: char| c.is_ascii_digit()) => (
                name,
                rest.split(|c: char| !c.is_ascii_digit())
                    .next()
                    .and_then(|digits| digits.parse().ok()),
            ),
            _ => (name.as_str(), None),
        };
        // `./x`, `b/x` and a checkout's absolute path all end in the real one.
        let tails =
            [name].into_iter().chain(name.match_indices('/').map(|(at, _)| &name[at + 1..]));
        let in_checkout = name
            .split_once("/tree/")
            .map(|(_, inner)| inner)
            .or(name.strip_prefix("./"))
            .or(Some(name));
        let of_the_change =
            || tails.into_iter().find(|tail| changed().any(|file| file == tail)).map(str::to_owned);
        let by_name = || {
            let mut namesakes = changed().filter(|file| file_name(file) == file_name(name));
            namesakes.next().filter(|_| namesakes.next().is_none()).cloned()
        };
        let stays_inside = !name.split('/').any(|part| part == "..");
        let file = in_checkout
            .and_then(exact)
            .or_else(of_the_change)
            .or_else(by_name)
            .filter(|_| stays_inside);
        (file, line.or(written_line))
    }
}

/// A finding goes into prompts and reports many times.
fn bounded(report: &Reported) -> Reported {
    Reported {
        category: one_line(&report.category, 40),
        title: one_line(&mask(&report.title), 200),
        detail: excerpt(mask(&report.detail).trim(), 4000),
        ..report.clone()
    }
}
