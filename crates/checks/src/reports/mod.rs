//! Reading what a gate printed and wrote: tests by name, lint and type errors, coverage.

mod coverage;
mod diagnostics;
mod go;
mod jest;
mod junit;
mod libtest;
mod tap;
mod unittest;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tribunal_core::MIB;
use tribunal_core::gate::LineCoverage;
use tribunal_core::test_result::{TestResult, TestStatus};
use tribunal_core::text::excerpt;
use walkdir::WalkDir;

pub use diagnostics::diagnostics;

use crate::install::is_dependency_folder;
use crate::pattern;
use crate::secret_scan::mask;

const MESSAGE_BYTES: usize = 1500;
const LARGEST_REPORT: u64 = 64 * MIB as u64;

type Reader = fn(&str) -> Option<Vec<TestResult>>;

/// Each gives nothing for output that is not its runner's.
const PRINTED: &[Reader] = &[libtest::read, go::read, unittest::read, tap::read];

#[derive(Default)]
pub struct Reports {
    pub tests: Option<Vec<TestResult>>,
    pub coverage: LineCoverage,
}

/// Of the files in `places`, only those written `since` the gate began count. `dirs` are taken off the front of paths.
pub fn read(output: &str, places: &[PathBuf], since: SystemTime, dirs: &[&Path]) -> Reports {
    let paths: BTreeSet<_> = places.iter().flat_map(|place| report_files(place, since)).collect();
    let file = |path: PathBuf| {
        let text =
            relative(&String::from_utf8_lossy(&std::fs::read(&path).unwrap_or_default()), dirs);
        (path.extension().unwrap_or_default().to_string_lossy().into_owned(), text)
    };
    of_texts(output, paths.into_iter().map(file))
}

/// Each of `files` is an extension and a text.
pub fn of_texts(output: &str, files: impl IntoIterator<Item = (String, String)>) -> Reports {
    let (mut reports, mut found) = (Reports::default(), Vec::new());
    for (extension, text) in files {
        let text = text.trim_start_matches('\u{feff}');
        match extension.as_str() {
            "xml" => {
                let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
                if let Ok(document) =
                    roxmltree::Document::parse_with_options(text.trim_start(), options)
                {
                    found.extend(junit::read(&document));
                    coverage::cobertura(&document, &mut reports.coverage);
                }
            }
            "json" => found.extend(jest::read(text)),
            "tap" => found.extend(tap::read(text)),
            _ => coverage::lcov(text, &mut reports.coverage),
        }
    }
    found.extend(PRINTED.iter().filter_map(|read| read(output)));
    if !found.is_empty() {
        reports.tests = Some(found.into_iter().flatten().map(finish).collect());
    }
    reports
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
        return TestResult { message: String::new(), ..test };
    }
    if test.name.is_empty() || is_load_error(&test.message) {
        test.status = TestStatus::Broken;
    }
    let is_noise = |line: &&str| {
        line.contains("node_modules/")
            || line.contains("node:internal")
            || line.starts_with("note: run with")
    };
    let message = console::strip_ansi_codes(&test.message)
        .lines()
        .filter(|line| !is_noise(line))
        .collect::<Vec<_>>()
        .join("\n");
    TestResult { message: mask(&excerpt(message.trim(), MESSAGE_BYTES)), ..test }
}

/// In languages without a compiler, this is how a test "does not build".
fn is_load_error(message: &str) -> bool {
    pattern!(concat!(
        r"(?m)^(E\s+)?(ImportError|ModuleNotFoundError|NameError|AttributeError: (module|type object)",
        r"|AttributeError: '[A-MO-Z]\w+' object has no|TypeError: .*(unexpected keyword|positional argument))",
        r"|is not a (function|constructor)|Cannot find module|does not provide an export"
    ))
    .is_match(message)
}

#[cfg(test)]
fn brief(tests: Option<Vec<TestResult>>) -> Vec<String> {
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
