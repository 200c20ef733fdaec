//! The tests that a narrowed run is to take.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::json;
use tribunal_core::Result;
use tribunal_core::gate::Focus;
use tribunal_core::test_result::TestResult;
use tribunal_process::Spool;

use crate::layout::is_test_path;

/// More would make too long a command line.
const MOST_BYTES: usize = 32 * 1024;

/// A [`Focus`] in one tree, which may lack some of its tests.
pub(crate) struct Chosen<'a> {
    /// One with no name stands for its whole suite.
    pub tests: &'a [TestResult],
    /// The changed files that exist.
    pub files: Vec<PathBuf>,
    /// Those of them that hold tests.
    pub test_files: BTreeSet<PathBuf>,
    /// These, and each suite that is a file.
    pub paths: BTreeSet<PathBuf>,
}

impl<'a> Chosen<'a> {
    /// Nothing where only the whole gate will do. Paths start in `dir`, or else in `checkout`.
    pub fn of(focus: &'a Focus, dir: &Path, checkout: &Path) -> Option<Self> {
        let find = |file: &str| {
            [dir, checkout].map(|it| it.join(file)).into_iter().find(|it| it.is_file())
        };
        let files = focus.files.iter().filter_map(|file| find(file)).collect();
        let test_files = focus.files.iter().filter(|file| is_test_path(file));
        let test_files = BTreeSet::from_iter(test_files.filter_map(|file| find(file)));
        let mut chosen = Self { tests: &focus.tests, files, paths: test_files.clone(), test_files };
        let suites = Vec::from_iter(chosen.suites().into_iter().filter_map(find));
        chosen.paths.extend(suites);
        let is_whole_gate = |test: &TestResult| test.label().is_empty();
        (!focus.tests.is_empty() && !focus.tests.iter().any(is_whole_gate)).then_some(chosen)
    }

    pub fn suites(&self) -> BTreeSet<&'a str> {
        self.tests.iter().map(|test| test.suite.as_str()).collect()
    }

    /// A part of each test's name. Nothing if whole suites are wanted, or too many tests.
    pub fn names(&self, part: fn(&str) -> &str) -> Option<BTreeSet<&'a str>> {
        let names = BTreeSet::from_iter(self.tests.iter().map(|test| part(&test.name)));
        (!names.contains("") && fits(&names)).then_some(names)
    }

    /// For the scripts that Tribunal has runners load. Ruby's may not load a JSON library.
    pub fn write(&self, reports: &Path) -> Result<()> {
        let folder = Spool::at(reports.to_owned());
        let tests = self.tests.iter().map(|test| json!({"suite": test.suite, "name": test.name}));
        let [files, test_files, paths] =
            [texts(&self.files), texts(&self.test_files), texts(&self.paths)];
        folder.write("focus.txt", paths.join("\n"))?;
        let tests = Vec::from_iter(tests);
        let all = json!({"tests": tests, "files": files, "test_files": test_files, "paths": paths});
        folder.write_json("focus.json", &all).map(drop)
    }
}

fn texts<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<String> {
    paths.into_iter().map(|path| path.display().to_string()).collect()
}

/// Whether a command line has room for these.
pub(crate) fn fits(words: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
    words.into_iter().map(|word| word.as_ref().len() + 3).sum::<usize>() <= MOST_BYTES
}
