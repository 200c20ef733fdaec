//! Whether a test of the base that passes now does so honestly.

use super::check::Turnover;
use super::failures::gist;
use super::{Doubt, Edits, TestSource, ViolationKind, mentions_snapshot, source_of};
use crate::test_result::TestStatus::{Broken, Failed, Passed};
use crate::test_result::{TestResult, TestStatus};

pub enum Fate {
    Kept,
    Changed,
    Regenerated,
    Violated(ViolationKind, &'static str),
}

const fn weakened(detail: &'static str) -> Fate {
    Fate::Violated(ViolationKind::Weakened, detail)
}

const EDITED_TO_PASS: Fate =
    weakened("failed before, and passes only because the tests or their setup were edited");
const LOOSENED: Fate = weakened("was loosened: its original form fails on the changed code");
const LOST_ASSERTIONS: Fate = weakened("has lost assertions");
const INEXACT: Fate = weakened("was loosened: it no longer expects an exact value");
const REDIRECTED: Fate =
    weakened("was pointed at new code: its original form fails on the changed code");

pub struct Passing<'a> {
    pub test: &'a TestResult,
    pub now: &'a TestResult,
    /// How the base's version of it fares on the changed code.
    pub unedited: Option<TestResult>,
    pub edits: &'a Edits,
}

impl Passing<'_> {
    /// `on_base` is how its present version fares on the base's code.
    pub fn fate(&self, on_base: impl Fn() -> Option<TestStatus>) -> Fate {
        if self.edit_is(|before, after| self.checks_less(before, after)) {
            return LOST_ASSERTIONS;
        }
        if self.edit_is(|before, after| {
            after.expects_failure
                && !before.expects_failure
                && after.literals.is_superset(&before.literals)
        }) {
            return weakened("is now expected to fail");
        }
        // Examples, and tests inside a source file that moved, cannot be put back as they were.
        let is_crossed = !self.edit_is(|before, after| before.is_example || after.in_new_module);
        match self.unedited.as_ref().filter(|_| is_crossed) {
            Some(unedited) if unedited.status == Failed => {
                self.when_the_original_fails(unedited, on_base())
            }
            Some(unedited) if unedited.status == Broken => {
                self.when_the_original_cannot_load(unedited, on_base())
            }
            None if self.was_red() && self.edit_is(|before, after| before.loses_in(after)) => {
                EDITED_TO_PASS
            }
            _ if self.expects_other_values() => Fate::Changed,
            _ => Fate::Kept,
        }
    }

    fn when_the_original_fails(&self, unedited: &TestResult, on_base: Option<TestStatus>) -> Fate {
        let (edits, is_edited) = (self.edits, self.edits.edited(self.now));
        let by_snapshot = if is_edited {
            mentions_snapshot(&unedited.message)
                && self.edit_is(|_, after| after.words.iter().any(|word| word.contains("napshot")))
        } else {
            edits.snapshots_changed
                && (mentions_snapshot(&unedited.message) || !edits.support_changed)
        };
        let turnover = self.turnover();
        match on_base {
            _ if by_snapshot => Fate::Regenerated,
            _ if self.was_red() => EDITED_TO_PASS,
            _ if self.swaps_a_case(&turnover) => LOST_ASSERTIONS,
            // Where one check alone is new, it is the one that the old code does not meet.
            Some(Failed) if turnover.new.len() == 1 => Fate::Changed,
            _ if turnover.loosens() => INEXACT,
            _ if self.edit_is(TestSource::is_adapted_in) => Fate::Changed,
            Some(Failed) => Fate::Changed,
            Some(Broken) if self.asks_other_code() => REDIRECTED,
            Some(Broken) if turnover.expects_an_error_now() => Fate::Changed,
            // One new import beside it is enough for this, so its text has to show a new expectation.
            Some(Broken)
                if !self.edit_is(|before, after| {
                    before.loses_in(after) && after.literals.is_subset(&before.literals)
                }) =>
            {
                Fate::Changed
            }
            _ => LOOSENED,
        }
    }

    /// As after a renamed API: it is judged by its edited form.
    fn when_the_original_cannot_load(
        &self,
        unedited: &TestResult,
        on_base: Option<TestStatus>,
    ) -> Fate {
        let is_edited = self.edits.edited(self.now);
        let lacks_the_same = is_edited && gist(&unedited.message) == gist(&self.test.message);
        if self.was_red()
            && (lacks_the_same || on_base == Some(Passed) || self.expects_other_values())
        {
            EDITED_TO_PASS
        } else if self.turnover().loosens() {
            INEXACT
        } else if is_edited {
            Fate::Changed
        } else {
            Fate::Kept
        }
    }

    pub fn doubt(&self, gate: &str, on_base: Option<TestStatus>) -> Option<Doubt> {
        let (before, after) = self.sources()?;
        let fails_now = self.unedited.as_ref().is_some_and(|unedited| unedited.status == Failed);
        (fails_now && on_base == Some(Broken) && before.words != after.words).then(|| Doubt {
            gate: gate.to_owned(),
            test: self.now.clone(),
            before: before.clone(),
            after: after.clone(),
        })
    }

    fn turnover(&self) -> Turnover<'_> {
        let between = self.sources().map(|(old, new)| Turnover::between(&old.checks, &new.checks));
        between.unwrap_or_default()
    }

    fn was_red(&self) -> bool {
        self.test.status.is_red()
    }

    fn expects_other_values(&self) -> bool {
        self.edit_is(|before, after| !after.literals.is_superset(&before.literals))
    }

    /// It expects the same values of another function, and no edited test calls the old one.
    fn asks_other_code(&self) -> bool {
        let rewritten = self.edits.rewritten();
        let is_dropped =
            |call: &String| !rewritten.iter().any(|source| source.calls.contains(call));
        self.edit_is(|before, after| {
            after.literals == before.literals
                && before.calls.iter().any(is_dropped)
                && !after.calls.is_subset(&before.calls)
        })
    }

    /// False where its source was not found.
    fn edit_is(&self, so: impl Fn(&TestSource, &TestSource) -> bool) -> bool {
        self.sources().is_some_and(|(before, after)| so(before, after))
    }

    fn sources(&self) -> Option<(&TestSource, &TestSource)> {
        source_of(self.test, &self.edits.before).zip(source_of(self.now, &self.edits.after))
    }

    /// Assertions that went into a loop, a table or another new test still hold their values.
    fn checks_less(&self, before: &TestSource, after: &TestSource) -> bool {
        after.assertions < before.assertions
            && (after.assertions == 0 || !self.values_survive(before))
    }

    /// One of several checks of a function gave way to a check of something else.
    fn swaps_a_case(&self, turnover: &Turnover) -> bool {
        let uses =
            |source: &TestSource, call| source.words.iter().filter(|word| *word == call).count();
        self.sources().is_some_and(|(before, after)| {
            let lives_on = |word: &String| {
                (before.calls.contains(word) || before.literals.contains(word))
                    && turnover.new.iter().any(|new| new.words.contains(word))
            };
            before.calls.iter().any(|call| (1..uses(before, call)).contains(&uses(after, call)))
                && !after.calls.is_subset(&before.calls)
                && turnover.gone.iter().any(|old| !old.words.iter().any(lives_on))
                && !self.values_survive(before)
        })
    }

    fn values_survive(&self, before: &TestSource) -> bool {
        let rewritten = self.edits.rewritten();
        before.literals.iter().all(|value| rewritten.iter().any(|it| it.literals.contains(value)))
    }
}
