//! One project or set-up file, and the search among its recipes.

use std::collections::BTreeSet;

use tribunal_core::gate::{Gate, GateKind, GateResult, GateStatus, Install};
use tribunal_core::test_result::TestStatus;

use super::Recipe;

pub(super) struct Part {
    /// Its ecosystem's name.
    pub owner: &'static str,
    pub dir: String,
    pub recipes: Vec<Recipe>,
    pub at: usize,
    pub role: Role,
    pub is_used: bool,
    /// How far each recipe got that was tried and left a doubt.
    reached: Vec<(usize, Reached)>,
    pub is_exhausted: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Main,
    /// A project within another, whose tests may take it in. It is used if they turn out not to.
    Nested,
    /// What the project's own command does not select. It is used if a test file gave no result.
    Rest,
}

/// How far a recipe got.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reached {
    Install,
    Start,
    /// Some tests could not run.
    Tests {
        passed: usize,
    },
    /// It can serve, but names no test.
    Unread {
        is_green: bool,
    },
    /// It can serve, but a gate is red or shows no passing test, and so may have stopped short.
    Results {
        passed: usize,
    },
}

/// The part of a recipe that failed.
pub enum Culprit<'a> {
    Install(&'a Install),
    Gate(&'a Gate),
}

impl Reached {
    fn passed(self) -> usize {
        match self {
            Self::Tests { passed } | Self::Results { passed } => passed,
            Self::Install | Self::Start | Self::Unread { .. } => 0,
        }
    }

    fn shows_a_sound_install(self) -> bool {
        matches!(self, Self::Unread { is_green: true } | Self::Results { passed: 1.. })
    }
}

impl Part {
    pub fn new(owner: &'static str, prefix: &str, mut recipes: Vec<Recipe>, role: Role) -> Self {
        // What has no tests may be left out when its set-up fails.
        let has_tests = recipes[0].gates.iter().any(|gate| gate.kind == GateKind::Test);
        recipes.extend((!has_tests).then(Recipe::default));
        recipes.dedup();
        let (dir, is_used) = (prefix.trim_end_matches('/').to_owned(), role == Role::Main);
        Self { owner, dir, recipes, at: 0, role, is_used, reached: Vec::new(), is_exhausted: false }
    }

    pub fn recipe(&self) -> &Recipe {
        &self.recipes[self.at]
    }

    pub fn has_tests(&self) -> bool {
        self.recipe().gates.iter().any(|gate| gate.kind == GateKind::Test)
    }

    /// Its different ways to install, in order.
    pub fn installs(&self) -> Vec<Option<Install>> {
        let mut all = Vec::from_iter((0..self.recipes.len()).map(|at| self.install(at)));
        all.dedup();
        all
    }

    pub fn install(&self, at: usize) -> Option<Install> {
        self.recipes[at].install.clone().map(|command| Install { command, dir: self.dir.clone() })
    }

    /// `is_given` says that no part has this gate, so any project of its folder may be at fault.
    pub fn answers_for(&self, culprit: &Culprit, is_given: bool) -> bool {
        match culprit {
            Culprit::Install(install) => self.install(self.at).as_ref() == Some(install),
            Culprit::Gate(gate) if is_given => gate.dir == self.dir && self.has_tests(),
            Culprit::Gate(gate) => self.has(gate),
        }
    }

    pub fn has(&self, gate: &Gate) -> bool {
        gate.dir == self.dir && self.recipe().gates.iter().any(|own| own.command == gate.command)
    }

    /// Nothing if each of its test gates is green and names a test that passes.
    pub fn doubt(&self, results: &[(&Gate, &GateResult)]) -> Option<Reached> {
        let own = Vec::from_iter(results.iter().filter(|it| self.has(it.0)).map(|it| it.1));
        let is_green = own.iter().all(|gate| gate.status == GateStatus::Passed);
        let passing = Vec::from_iter(own.iter().map(|gate| {
            let tests = gate.tests.iter().flatten().filter(|it| it.status == TestStatus::Passed);
            Vec::from_iter(tests.map(|test| (&test.suite, &test.name)))
        }));
        if is_green && passing.iter().all(|tests| !tests.is_empty()) {
            None
        } else if own.iter().all(|gate| gate.tests.is_none()) {
            Some(Reached::Unread { is_green })
        } else if own.iter().all(|gate| gate.tests.iter().flatten().next().is_none()) {
            Some(Reached::Tests { passed: 0 })
        } else {
            Some(Reached::Results { passed: BTreeSet::from_iter(passing.concat()).len() })
        }
    }

    /// To its next recipe, or after the last back to its best.
    pub fn move_on(&mut self, reached: Reached) {
        self.reached.push((self.at, reached));
        let is_worth_a_try = |&next: &usize| {
            self.reached.iter().all(|&(at, reached)| {
                let is_same = self.recipes[next].install == self.recipes[at].install;
                if is_same { reached != Reached::Install } else { !reached.shows_a_sound_install() }
            })
        };
        if let Some(next) = (self.at + 1..self.recipes.len()).find(is_worth_a_try) {
            self.at = next;
            return;
        }
        // A part that the others can do without must not keep them from working.
        let least = match self.role {
            Role::Main => Reached::Tests { passed: 1 },
            Role::Nested | Role::Rest => Reached::Unread { is_green: true },
        };
        let fit = self.reached.iter().rev().filter(|(_, reached)| *reached >= least);
        let best = fit.max_by_key(|(_, reached)| (reached.passed(), *reached)).map(|(at, _)| *at);
        // Where no test ran at all, the first recipe's error is the one that says why.
        (self.at, self.is_exhausted) = (best.unwrap_or(0), true);
        self.is_used = best.is_some() || self.role == Role::Main;
    }
}
