//! What reading the changed files says about their tests.

use std::collections::BTreeSet;

use super::check::{Check, is_comparison};
use crate::test_result::TestResult;

#[derive(Debug, Clone, Default)]
pub struct Edits {
    pub before: Vec<TestSource>,
    pub after: Vec<TestSource>,
    pub snapshots_changed: bool,
    /// Helpers, fixtures or runner configuration changed, which any test may depend on.
    pub support_changed: bool,
    /// And not moved.
    pub test_file_deleted: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TestSource {
    pub file: String,
    pub name: String,
    /// Its code without its name, layout and comments.
    pub words: Vec<String>,
    pub assertions: usize,
    pub checks: Vec<Check>,
    /// Its numbers and strings, and `false` for any denial.
    pub literals: BTreeSet<String>,
    /// The functions that it calls, apart from checks and constructors.
    pub calls: BTreeSet<String>,
    /// It is marked to pass by failing.
    pub expects_failure: bool,
    /// It is the examples in the documentation of the item `name`.
    pub is_example: bool,
    /// It stands in a new source file, so there is no way to run it on the base.
    pub in_new_module: bool,
}

impl TestSource {
    pub fn defines(&self, test: &TestResult) -> bool {
        if !self.is_example {
            return self.name == test.function() || self.name == test.leaf();
        }
        // Rustdoc says `src/lib.rs - Sum<T>::new (line 3)`, and pytest `money.Sum.new`.
        let rustdoc = test
            .name
            .split_once(" - ")
            .and_then(|(file, rest)| Some((file, rest.split_once("(line ")?.0.trim())));
        match rustdoc {
            Some((file, path)) => {
                self.file.ends_with(file)
                    && path.rsplit("::").next().and_then(|item| item.split('<').next())
                        == Some(&self.name)
            }
            None => test.name.ends_with(&format!(".{}", self.name)),
        }
    }

    /// A suite that is no file, such as a crate, may hold any source.
    pub(super) fn may_be_in(&self, suite: &str) -> bool {
        let extension = |path| std::path::Path::new(path).extension();
        let is_file = extension(suite) == extension(&self.file);
        !is_file || self.file.ends_with(suite)
    }

    /// Its code without its values.
    pub(super) fn shape(&self) -> Vec<&String> {
        self.words.iter().filter(|word| !self.literals.contains(*word)).collect()
    }

    /// Whether a later version lacks one of its values, comparisons or kinds of assertion.
    pub(super) fn loses_in(&self, later: &Self) -> bool {
        !later.literals.is_superset(&self.literals)
            || self.words.iter().any(|word| is_comparison(word) && !later.words.contains(word))
    }

    /// Whether a later version differs in one name alone, which may stand in its messages too.
    pub(super) fn is_renamed_in(&self, later: &Self) -> bool {
        let pairs = || self.words.iter().zip(&later.words);
        let renamed = pairs().find(|(old, new)| old != new && !self.literals.contains(*old));
        self.words.len() == later.words.len()
            && renamed.is_some_and(|(from, to)| {
                pairs().all(|(old, new)| old == new || old.replace(from, to) == *new)
            })
    }

    /// Whether a later version only awaits or lists a result. A further argument may be an excuse.
    pub(super) fn is_adapted_in(&self, later: &Self) -> bool {
        let matters = |word: &&String| !["async", "await", "list"].contains(&word.as_str());
        self.words.len() < later.words.len()
            && is_within(&self.words, &later.words)
            && self.words.iter().filter(matters).eq(later.words.iter().filter(matters))
    }

    /// Whether a later version has its code and its inputs, whatever it expects or adds.
    pub(super) fn asks_the_same_as(&self, later: &Self) -> bool {
        self.literals.difference(&later.literals).count() <= self.checks.len()
            && is_within(&self.shape(), &later.shape())
    }
}

/// Whether all of `part` stands in `whole`, in its order.
fn is_within<T: PartialEq>(part: &[T], whole: &[T]) -> bool {
    let mut rest = whole.iter();
    part.iter().all(|item| rest.any(|other| other == item))
}

pub(super) fn source_of<'a>(
    test: &TestResult,
    sources: &'a [TestSource],
) -> Option<&'a TestSource> {
    // The name alone would find a namesake in an edited file for a test in an untouched one.
    sources.iter().find(|source| source.defines(test) && source.may_be_in(&test.suite))
}

impl Edits {
    /// Whether a test stands in an edited file.
    pub fn concern(&self, test: &TestResult) -> bool {
        source_of(test, &self.before).or(source_of(test, &self.after)).is_some()
    }

    /// Whether a test's own code is new or different.
    pub(super) fn edited(&self, test: &TestResult) -> bool {
        let is_as_before = |after: &TestSource| {
            self.before
                .iter()
                .any(|before| before.name == after.name && before.words == after.words)
        };
        source_of(test, &self.after).is_some_and(|after| !is_as_before(after))
    }

    pub(super) fn rewritten(&self) -> Vec<&TestSource> {
        self.after.iter().filter(|source| !self.before.contains(source)).collect()
    }

    pub(super) fn replaced(&self) -> Vec<&TestSource> {
        self.before.iter().filter(|source| !self.after.contains(source)).collect()
    }
}
