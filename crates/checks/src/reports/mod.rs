//! Reading what a gate printed and wrote: tests by name, lint and type errors, coverage.

mod coverage;
mod diagnostics;
pub(crate) mod junit;
pub(crate) mod tap;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tribunal_core::MIB;
use tribunal_core::gate::LineCoverage;
use tribunal_core::test_result::{TestResult, TestStatus};
use tribunal_core::text::decode;
use walkdir::WalkDir;

pub use diagnostics::diagnostics;

use crate::ecosystems::{facts, runners};
use crate::install::is_dependency_folder;
use crate::transcript::shortened;

const MESSAGE_BYTES: usize = 6000;
const LARGEST_REPORT: u64 = 64 * MIB as u64;

#[derive(Default)]
pub struct Reports {
    pub tests: Option<Vec<TestResult>>,
    pub coverage: LineCoverage,
    /// Some came from a runner that can be narrowed wherever it is started.
    pub(crate) can_focus: bool,
    /// What the runners that Tribunal knows have said so far.
    own: Vec<TestResult>,
}

/// Those in `places` that were written `since` the gate began, each with when.
pub(crate) fn files(places: &[PathBuf], since: SystemTime) -> Vec<(PathBuf, SystemTime)> {
    let paths: BTreeSet<_> = places.iter().flat_map(|place| report_files(place, since)).collect();
    let written = |path: &PathBuf| path.metadata().ok()?.modified().ok();
    paths.into_iter().filter_map(|path| written(&path).map(|time| (path, time))).collect()
}

/// A file's name and text. `dirs` are taken off the front of paths.
pub(crate) fn load(path: &Path, dirs: &[&Path]) -> (String, String) {
    let text = relative(&decode(&std::fs::read(path).unwrap_or_default()).text, dirs);
    (path.file_name().unwrap_or_default().to_string_lossy().into_owned(), text)
}

/// Each of `files` is a name and a text.
pub fn of_texts(output: &str, files: impl IntoIterator<Item = (String, String)>) -> Reports {
    let mut reports = Reports::default();
    reports.tests = reports.add(output, files);
    reports
}

impl Reports {
    /// Reads what one command printed and wrote, and gives its tests.
    pub(crate) fn add(
        &mut self,
        output: &str,
        files: impl IntoIterator<Item = (String, String)>,
    ) -> Option<Vec<TestResult>> {
        // What the runners that Tribunal knows have said, and what came in a common format.
        let (mut own, mut common) = (Vec::new(), Vec::new());
        let mut silent = Vec::from_iter(runners().map(Some));
        for (name, text) in files {
            let text = text.as_str();
            let reader =
                runners().enumerate().find_map(|(at, it)| Some((at, it.read_file(&name, text)?)));
            if let Some((at, tests)) = reader {
                own.push(tests);
                self.can_focus |= silent[at].take().is_some_and(|it| it.narrows_itself());
            } else if name.ends_with(".tap") {
                common.extend(tap::read(text));
            } else if !name.ends_with(".xml") {
                coverage::lcov(text, &mut self.coverage);
            } else if let Some(document) = junit::parse(text) {
                common.extend(junit::read(&document));
                coverage::cobertura(&document, &mut self.coverage);
            }
        }
        for runner in silent.into_iter().flatten() {
            let Some(tests) = runner.read_output(output) else { continue };
            self.can_focus |= runner.narrows_itself();
            own.push(tests);
        }
        common.extend(tap::read(output));
        if own.is_empty() && common.is_empty() {
            return None;
        }
        let own = Vec::from_iter(own.into_iter().flatten().map(finish));
        self.own.extend(own.iter().cloned());
        common.retain(|report| !repeats(report, &self.own));
        Some(own.into_iter().chain(common.into_iter().flatten().map(finish)).collect())
    }
}

/// Whether a report of the project's own holds only tests that are known already.
fn repeats(report: &[TestResult], known: &[TestResult]) -> bool {
    const SAMPLE: usize = 50;
    let is_known = |test: &TestResult| {
        let same_end = |it: &TestResult| !it.name.is_empty() && test.name.ends_with(it.leaf());
        known.iter().any(|it| it.status.is_red() == test.status.is_red() && same_end(it))
    };
    let named = Vec::from_iter(report.iter().filter(|test| !test.name.is_empty()));
    (1..=known.len()).contains(&named.len())
        && named.into_iter().step_by(report.len() / SAMPLE + 1).all(is_known)
}

/// Stands for the tests of a suite that something kept from running.
pub(crate) fn crash(suite: &str, message: &str) -> TestResult {
    let test = TestResult::new(suite, "", TestStatus::Failed);
    TestResult { message: message.to_owned(), in_setup: true, ..test }
}

pub fn relative(text: &str, dirs: &[&Path]) -> String {
    dirs.iter().fold(text.to_owned(), |text, dir| {
        text.replace(&format!("file://{}/", dir.display()), "")
            .replace(&format!("{}/", dir.display()), "")
    })
}

fn report_files(place: &Path, since: SystemTime) -> impl Iterator<Item = PathBuf> {
    let is_report = move |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let has_the_name = [".xml", ".tap", ".lcov", "lcov.info", "tests.json"]
            .iter()
            .any(|end| name.ends_with(end));
        has_the_name
            && entry.metadata().is_ok_and(|found| {
                found.is_file()
                    && found.len() <= LARGEST_REPORT
                    && found.modified().is_ok_and(|written| written >= since)
            })
    };
    let is_cache = |dir: &Path| is_dependency_folder(dir) || dir.join("CACHEDIR.TAG").exists();
    let walk = WalkDir::new(place).max_depth(6).sort_by_file_name().into_iter();
    walk.filter_entry(move |entry| !entry.file_type().is_dir() || !is_cache(entry.path()))
        .flatten()
        .filter(is_report)
        .map(walkdir::DirEntry::into_path)
}

fn finish(mut test: TestResult) -> TestResult {
    if !test.status.is_red() {
        let why = if test.status == TestStatus::Skipped { &test.message } else { "" };
        let message = tribunal_core::text::one_line(&crate::secret_scan::mask(why), 300);
        return TestResult { message, ..test };
    }
    let is_broken = match test.name.is_empty() {
        true => !test.in_setup,
        false => crate::testable::missing(&test.message).is_some(),
    };
    if is_broken {
        test.status = TestStatus::Broken;
    }
    let is_noise =
        |line: &&str| facts().flat_map(|facts| facts.noise).any(|sign| line.contains(sign));
    let message = console::strip_ansi_codes(&test.message)
        .lines()
        .filter(|line| !is_noise(line))
        .collect::<Vec<_>>()
        .join("\n");
    TestResult { message: shortened(message.trim(), MESSAGE_BYTES, &test.message), ..test }
}

#[cfg(test)]
pub(crate) fn brief(tests: Option<Vec<TestResult>>) -> Vec<String> {
    let brief = |test: TestResult| {
        format!(
            "{}|{}|{:?}|{}",
            test.suite,
            test.name,
            test.status,
            test.message.lines().next().unwrap_or_default()
        )
    };
    tests.unwrap_or_default().into_iter().map(finish).map(brief).collect()
}
