//! The recipes that a project's own files call for, and the search for one that works.
//!
//! A repository is a list of parts: one for each project in it, and one for a set-up file. Each part
//! has a few recipes, the likeliest first. Only a part that fails moves on to its next.

pub(crate) mod commands;
mod folder;
pub(crate) mod setup_files;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::Path;

use tribunal_core::gate::{Checks, Gate, GateKind, Install, file_name};

pub use folder::Project;
pub(crate) use folder::{Check, Folder, Recipe, keys, linters_among, strings};

use crate::ecosystems::{self, Ecosystem, Scope, matches};
use crate::install::is_manifest;
use crate::layout::is_test_path;

const DEEPEST: usize = 3;
/// Folders whose projects show or test the real one, or are somebody else's.
const NO_PROJECTS_IN: &[&str] = &[
    "{.,_}*",
    "{bench,benches,benchmark,benchmarks,fuzz,fuzzing}",
    "{demo,demos,example,examples,sample,samples,playground,playgrounds}",
    "{example,sample}[-_]*",
    "*[-_]{example,examples,sample,samples}",
    "{doc,docs,template,templates}",
    "{e2e,fixtures,test,testdata,tests}",
    "{3rdparty,deps,extern,external,node_modules,third_party,third-party,vendor}",
];
const PRE_COMMIT: &str = ".pre-commit-config.yaml";

pub struct Declared {
    parts: Vec<Part>,
    pub has_test_files: bool,
}

struct Part {
    /// Its ecosystem's name.
    owner: &'static str,
    dir: String,
    recipes: Vec<Recipe>,
    at: usize,
    /// How far each recipe got that was tried and failed.
    reached: Vec<(usize, Reached)>,
    is_exhausted: bool,
}

/// How far a recipe got before it failed. Later is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reached {
    Install,
    Start,
    Tests { passed: usize },
}

/// The part of a recipe that failed.
pub enum Culprit<'a> {
    Install(&'a Install),
    Gate(&'a Gate),
}

/// The files whose content the rules need.
pub fn files_to_read(files: &BTreeSet<String>) -> Vec<&str> {
    // Of the files in one folder that are read only for their style, the first is enough.
    let mut sampled = BTreeSet::new();
    let mut is_read = |file: &str| {
        (is_manifest(file) && file.matches('/').count() <= DEEPEST + 1)
            || commands::is_ci_file(file)
            || ecosystems::ALL.iter().any(|ecosystem| {
                let top = file.split_once('/').map(|(top, _)| top.to_owned());
                ecosystem.reads(file) && sampled.insert((ecosystem.facts().name, top))
            })
    };
    files.iter().map(String::as_str).filter(|file| is_read(file)).collect()
}

fn may_be_project(file: &str) -> bool {
    let folders: Vec<&str> = file.split('/').rev().skip(1).collect();
    folders.len() <= DEEPEST && !folders.iter().any(|folder| matches(NO_PROJECTS_IN, folder))
}

impl Declared {
    pub fn of(project: &Project) -> Self {
        let (mut parts, root) = (Vec::<Part>::new(), Folder { project, prefix: "" });
        for ecosystem in ecosystems::ALL {
            if ecosystem.facts().scope != Scope::LastResort || !parts.iter().any(Part::has_tests) {
                parts.extend(projects_of(*ecosystem, project));
            }
        }
        if root.has(PRE_COMMIT) && parts.iter().any(Part::has_tests) {
            let gates = vec![Check::new(GateKind::Lint, "pre-commit run --all-files")];
            parts.push(Part::new("", "", vec![Recipe { install: None, gates }]));
        }
        let of_file = |command| Recipe { install: Some(command), gates: Vec::new() };
        let setups = Vec::from_iter(setup_files::commands(&root).into_iter().map(of_file));
        parts.extend((!setups.is_empty()).then(|| Part::new("", "", setups)));
        let is_test = |file: &&String| {
            is_test_path(file_name(file)) || matches(&["**/{spec,test,tests}/[a-zA-Z]*"], file)
        };
        Self { parts, has_test_files: project.files.iter().any(|file| is_test(&file)) }
    }

    /// Set-up files run only in a sandbox: they are written for containers, and may overwrite anything in the home folder.
    #[must_use]
    pub fn for_sandbox(mut self, is_confined: bool) -> Self {
        self.parts
            .retain(|part| is_confined || !part.owner.is_empty() || part.install(0).is_none());
        self
    }

    /// The recipe that is next to be tried.
    pub fn checks(&self) -> Checks {
        let mut checks = Checks { detected: true, declared_setup: true, ..Checks::default() };
        let with_gates = self.parts.iter().filter(|part| !part.recipe().gates.is_empty());
        let owners = BTreeSet::from_iter(with_gates.map(|it| it.owner).filter(|it| !it.is_empty()));
        for part in &self.parts {
            checks.installs.extend(part.install(part.at));
            for Check { kind, command, env } in part.recipe().gates.iter().cloned() {
                let words = [
                    part.dir.as_str(),
                    if owners.len() > 1 { part.owner } else { "" },
                    kind.name(),
                ];
                let name = Vec::from_iter(words.into_iter().filter(|it| !it.is_empty())).join(" ");
                let name = unused_name(&name, &checks.gates);
                checks.gates.push(Gate {
                    dir: part.dir.clone(),
                    env,
                    ..Gate::new(name, kind, command)
                });
            }
        }
        checks
    }

    /// Moves each part that failed on to its next recipe, or after the last back to its best. False
    /// if there is nothing else to try.
    pub fn move_on(&mut self, failures: &[(Culprit, Reached)]) -> bool {
        let is_given = |(culprit, _): &(Culprit, _)| matches!(culprit, Culprit::Gate(gate) if !self.parts.iter().any(|part| part.has(gate)));
        let (given, mut has_moved) = (Vec::from_iter(failures.iter().map(is_given)), false);
        for part in self.parts.iter_mut().filter(|part| !part.is_exhausted) {
            let own = failures
                .iter()
                .zip(&given)
                .filter(|((it, _), given)| part.answers_for(it, **given));
            let Some(reached) = own.map(|((_, reached), _)| *reached).min() else { continue };
            let before = part.at;
            part.move_on(reached);
            has_moved |= part.at != before;
        }
        has_moved
    }

    /// `installs` come from these rules. Gives what the same rules make of another tree, so that a
    /// change can add a dependency wherever the project lists them.
    pub fn installs_in(&self, other: &Self, installs: &[Install]) -> Vec<Install> {
        let mut followed = Vec::new();
        for part in &self.parts {
            let all = || 0..part.recipes.len();
            let chosen =
                all().find(|&at| part.install(at).is_some_and(|it| installs.contains(&it)));
            let Some(at) = chosen.or(all().find(|&at| part.install(at).is_none())) else {
                continue;
            };
            let same = other.parts.iter().find(|it| (it.owner, &it.dir) == (part.owner, &part.dir));
            // A set-up file is run as the base has it, and a fallback has no counterpart.
            let follows = !part.owner.is_empty() && (at == 0 || chosen.is_some());
            let same = same.filter(|same| follows && at < same.recipes.len());
            followed.extend(same.unwrap_or(part).install(at));
        }
        followed
    }
}

fn unused_name(name: &str, gates: &[Gate]) -> String {
    let numbered = (2..).map(|number| format!("{name} {number}"));
    let mut names = [name.to_owned()].into_iter().chain(numbered);
    names.find(|name| gates.iter().all(|gate| gate.name != *name)).unwrap_or_default()
}

fn projects_of(ecosystem: &dyn Ecosystem, project: &Project) -> Vec<Part> {
    let facts = ecosystem.facts();
    let marked = project.files.iter().filter(|it| matches(facts.markers, it) && may_be_project(it));
    let prefixes = BTreeSet::from_iter(marked.map(|it| &it[..it.len() - file_name(it).len()]));
    let mut parts: Vec<Part> = Vec::new();
    // Some projects have no marker, so the root has its turn if no folder has any tests.
    for prefix in prefixes.iter().copied().chain(Some("").filter(|root| !prefixes.contains(root))) {
        let covers = |outer: &Part| {
            let is_within =
                facts.scope != Scope::OwnFolder && Path::new(prefix).starts_with(&outer.dir);
            outer.has_tests() && (is_within || prefix.is_empty())
        };
        if !parts.iter().any(covers) {
            let recipes = ecosystem.recipes(&Folder { project, prefix });
            parts.extend((!recipes.is_empty()).then(|| Part::new(facts.name, prefix, recipes)));
        }
    }
    parts
}

impl Part {
    fn new(owner: &'static str, prefix: &str, mut recipes: Vec<Recipe>) -> Self {
        // What has no tests may be left out when its set-up fails.
        let has_tests = recipes[0].gates.iter().any(|gate| gate.kind == GateKind::Test);
        recipes.extend((!has_tests).then(Recipe::default));
        recipes.dedup();
        let dir = prefix.trim_end_matches('/').to_owned();
        Self { owner, dir, recipes, at: 0, reached: Vec::new(), is_exhausted: false }
    }

    fn recipe(&self) -> &Recipe {
        &self.recipes[self.at]
    }

    fn has_tests(&self) -> bool {
        self.recipe().gates.iter().any(|gate| gate.kind == GateKind::Test)
    }

    fn install(&self, at: usize) -> Option<Install> {
        self.recipes[at].install.clone().map(|command| Install { command, dir: self.dir.clone() })
    }

    /// `is_given` says that no part has this gate, so any project of its folder may be at fault.
    fn answers_for(&self, culprit: &Culprit, is_given: bool) -> bool {
        match culprit {
            Culprit::Install(install) => self.install(self.at).as_ref() == Some(install),
            Culprit::Gate(gate) if is_given => gate.dir == self.dir && self.has_tests(),
            Culprit::Gate(gate) => self.has(gate),
        }
    }

    fn has(&self, gate: &Gate) -> bool {
        gate.dir == self.dir && self.recipe().gates.iter().any(|own| own.command == gate.command)
    }

    fn move_on(&mut self, reached: Reached) {
        self.reached.push((self.at, reached));
        let is_worth_a_try = |&at: &usize| {
            reached != Reached::Install || self.recipes[at].install != self.recipe().install
        };
        let next = (self.at + 1..self.recipes.len()).find(is_worth_a_try);
        // Where no test ran at all, the first recipe's error is the one that says why.
        let ran_tests = self.reached.iter().filter(|(_, it)| *it > Reached::Tests { passed: 0 });
        let best = ran_tests.rev().max_by_key(|(_, reached)| *reached);
        (self.at, self.is_exhausted) =
            (next.or(best.map(|(at, _)| *at)).unwrap_or(0), next.is_none());
    }
}
