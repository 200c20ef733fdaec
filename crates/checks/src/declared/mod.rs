//! The recipes that a project's own files call for, and the search for one that works.
//!
//! A repository is a list of parts: one for each project in it, and one for a set-up file. Each part
//! has a few recipes, the likeliest first. Only a part that fails, or leaves a doubt, moves on to its next.

pub(crate) mod commands;
mod folder;
mod part;
mod script;
pub(crate) mod setup_files;
mod shown;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::Path;

use tribunal_core::gate::{Checks, Gate, GateKind, GateResult, Install, file_name};
use tribunal_core::text::list;

pub use folder::Project;
pub(crate) use folder::{Check, Folder, Recipe, keys, linters_among, strings};
pub use part::{Culprit, Reached};
use part::{Part, Role};
pub(crate) use script::{Script, without_flags};

use crate::ecosystems::{self, Ecosystem, Facts, Scope, matches};
use crate::install::is_manifest;
use crate::layout::is_test_path;

const DEEPEST: usize = 3;
/// Folders whose projects and tests only show or serve the real ones, or are somebody else's.
const ASIDE: &[&str] = &[
    "{.,_}*",
    "{bench,benches,benchmark,benchmarks,fuzz,fuzzing}",
    "{demo,demos,example,examples,sample,samples,playground,playgrounds}",
    "{example,sample}[-_]*",
    "*[-_]{example,examples,sample,samples}",
    "{doc,docs,template,templates}",
    "{e2e,fixtures,*snapshots,testdata}",
    "{3rdparty,deps,extern,external,node_modules,third_party,third-party,vendor}",
];
const PRE_COMMIT: &str = ".pre-commit-config.yaml";

pub struct Declared {
    /// A note on each file that the rules could not read.
    unreadable: Vec<String>,
    parts: Vec<Part>,
    files: BTreeSet<String>,
    pub has_test_files: bool,
}

/// Each test gate of a recipe, with what it gave on the base.
pub type Results<'a> = [(&'a Gate, &'a GateResult)];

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

fn unreadable(project: &Project) -> Vec<String> {
    let note = |(file, text): (&String, &String)| {
        let why = folder::parse(file.rsplit('.').next()?, text).err()?;
        let why = tribunal_core::text::one_line(why.lines().next()?, 160);
        Some(format!("what {file} declares, since it cannot be read: {why}"))
    };
    let files = project.contents.iter().filter(|(file, _)| !crate::install::is_lock_file(file));
    files
        .filter(|(file, _)| {
            commands::is_ci_file(file) || setup_files::is_one(file) || may_be_project(file)
        })
        .filter_map(note)
        .collect()
}

fn may_be_project(file: &str) -> bool {
    let folders: Vec<&str> = file.split('/').rev().skip(1).collect();
    folders.len() <= DEEPEST
        && !is_aside(file)
        && !folders.iter().any(|it| matches!(*it, "test" | "tests"))
}

fn is_aside(file: &str) -> bool {
    file.split('/').rev().skip(1).any(|folder| folder != "__tests__" && matches(ASIDE, folder))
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
            parts.push(Part::new("", "", vec![Recipe { install: None, gates }], Role::Main));
        }
        let of_file = |command| Recipe { install: Some(command), gates: Vec::new() };
        let setups = Vec::from_iter(setup_files::commands(&root).into_iter().map(of_file));
        parts.extend((!setups.is_empty()).then(|| Part::new("", "", setups, Role::Main)));
        let is_test = |file: &&String| {
            is_test_path(file_name(file)) || matches(&["**/{spec,test,tests}/[a-zA-Z]*"], file)
        };
        let has_test_files = project.files.iter().any(|file| is_test(&file));
        Self {
            parts,
            files: project.files.clone(),
            has_test_files,
            unreadable: unreadable(project),
        }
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
        checks.left_out.clone_from(&self.unreadable);
        let with_gates = self.used().filter(|part| !part.recipe().gates.is_empty());
        let owners = BTreeSet::from_iter(with_gates.map(|it| it.owner).filter(|it| !it.is_empty()));
        for part in self.used() {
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

    fn used(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.is_used)
    }

    /// Moves each part that failed on to its next recipe. False if there is nothing else to try.
    pub fn move_on(&mut self, failures: &[(Culprit, Reached)]) -> bool {
        self.move_on_after(failures, &[])
    }

    /// The same where gates have run: a part also moves on if its `results` leave a doubt.
    pub fn move_on_after(&mut self, failures: &[(Culprit, Reached)], results: &Results) -> bool {
        let is_given = |(culprit, _): &(Culprit, _)| matches!(culprit, Culprit::Gate(gate) if !self.used().any(|part| part.has(gate)));
        let (given, mut has_moved) = (Vec::from_iter(failures.iter().map(is_given)), false);
        for part in self.parts.iter_mut().filter(|part| part.is_used && !part.is_exhausted) {
            let own = failures
                .iter()
                .zip(&given)
                .filter(|((it, _), given)| part.answers_for(it, **given));
            let failure = own.map(|((_, reached), _)| *reached).min();
            let Some(reached) = failure.or_else(|| part.doubt(results)) else { continue };
            let before = part.at;
            part.move_on(reached);
            has_moved |= part.at != before || !part.is_used;
        }
        has_moved || self.add_what_did_not_run(results)
    }

    /// Takes the parts into use whose tests are in no result. False if there are none.
    fn add_what_did_not_run(&mut self, results: &Results) -> bool {
        let (shown, silent) = (shown::shown(&self.files, results), self.silent_files(results));
        let mut added: Vec<String> = Vec::new();
        let is_waiting =
            |part: &&mut Part| !results.is_empty() && !part.is_used && !part.is_exhausted;
        for part in self.parts.iter_mut().filter(is_waiting) {
            let is_own = |file: &str| Path::new(file).starts_with(&part.dir);
            let is_needed = match part.role {
                Role::Rest => {
                    silent.iter().any(|(owner, file)| *owner == part.owner && is_own(file))
                }
                Role::Main | Role::Nested => !shown.iter().any(|file| is_own(file)),
            };
            // The one around it may yet take it in.
            if is_needed && !added.iter().any(|outer| Path::new(&part.dir).starts_with(outer)) {
                part.is_used = true;
                added.push(part.dir.clone());
            }
        }
        !added.is_empty()
    }

    /// The test files that are known to be in no result, each after its ecosystem's name.
    fn silent_files(&self, results: &Results) -> Vec<(&'static str, String)> {
        let shown = shown::shown(&self.files, results);
        let may_hide = |facts: &Facts, file: &str| {
            let is_for_it = |part: &&Part| {
                part.owner == facts.name
                    || ecosystems::facts()
                        .any(|it| it.name == part.owner && it.scope == Scope::LastResort)
            };
            results.iter().any(|(gate, result)| {
                Path::new(file).starts_with(&gate.dir)
                    && !shown::names_files(result)
                    && self.used().filter(is_for_it).any(|part| part.has(gate))
            })
        };
        let if_silent = |file: &String| {
            let facts = ecosystems::listing(|it| it.suites, file)?.facts();
            let is_silent =
                !shown.contains(file.as_str()) && !is_aside(file) && !may_hide(facts, file);
            is_silent.then(|| (facts.name, file.clone()))
        };
        self.files.iter().filter_map(if_silent).collect()
    }

    /// The gates that find no test, though their project has test files that no other gate runs.
    pub fn idle_gates<'a>(&self, results: &Results<'a>) -> Vec<&'a Gate> {
        let silent = self.silent_files(results);
        let has_files = |gate: &&Gate| {
            let mut own = silent.iter().filter(|(_, file)| Path::new(file).starts_with(&gate.dir));
            own.any(|(owner, _)| self.used().any(|part| part.owner == *owner && part.has(gate)))
        };
        let idle = results.iter().filter(|(_, it)| it.tests.as_ref().is_some_and(Vec::is_empty));
        idle.map(|(gate, _)| *gate).filter(has_files).collect()
    }

    /// The tests that the recipe does not run, in words for the user.
    pub fn not_run(&self, results: &Results) -> Vec<String> {
        let given_up = self
            .parts
            .iter()
            .filter(|it| it.role == Role::Nested && it.is_exhausted && !it.is_used);
        let dirs = Vec::from_iter(given_up.map(|part| &part.dir));
        let silent = self.silent_files(results).into_iter().map(|(_, file)| file);
        let files = Vec::from_iter(
            silent.filter(|file| !dirs.iter().any(|dir| Path::new(file).starts_with(dir))),
        );
        let of_files = (!files.is_empty() && !results.is_empty()).then(|| {
            format!("{}, since no gate gave a result from there on the base", list(&files))
        });
        let of_dirs = dirs.iter().map(|dir| {
            format!("the project in {dir}, since no recipe runs tests there on the base")
        });
        of_dirs.chain(of_files).collect()
    }

    /// `installs` come from these rules. Gives what the same rules make of another tree, so that a
    /// change can add a dependency wherever the project lists them.
    pub fn installs_in(&self, other: &Self, installs: &[Install]) -> Vec<Install> {
        let follow = |part: &Part| {
            let ours = part.installs();
            let chosen =
                ours.iter().position(|it| it.as_ref().is_some_and(|it| installs.contains(it)));
            // Nothing stands for the user's own environment, which has no counterpart as a fallback.
            let at = chosen.or((ours[0].is_none() && part.role == Role::Main).then_some(0))?;
            let same = other.parts.iter().find(|it| (it.owner, &it.dir) == (part.owner, &part.dir));
            // A set-up file is run as the base has it.
            let Some(theirs) = same.filter(|_| !part.owner.is_empty()).map(Part::installs) else {
                return ours[at].clone();
            };
            if theirs.len() > ours.len() && !ours.contains(&theirs[0]) {
                theirs[0].clone()
            } else if at > 0 && theirs.contains(&ours[at]) {
                ours[at].clone()
            } else {
                theirs.into_iter().skip(at).find(|it| it.is_some() || chosen.is_none())?
            }
        };
        self.parts.iter().filter(|part| part.role != Role::Rest).filter_map(follow).collect()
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
        let (folder, is_covered) = (Folder { project, prefix }, parts.iter().any(covers));
        if is_covered && (prefix.is_empty() || !ecosystem.may_be_left_out(&folder)) {
            continue;
        }
        let mut recipes = ecosystem.recipes(&folder);
        if is_covered {
            // Its build and its linters are the outer project's business.
            recipes.iter_mut().for_each(|it| it.gates.retain(|gate| gate.kind == GateKind::Test));
            recipes.retain(|recipe| !recipe.gates.is_empty());
        }
        if !recipes.is_empty() {
            let role = if is_covered { Role::Nested } else { Role::Main };
            parts.push(Part::new(facts.name, prefix, recipes, role));
            let rest = ecosystem.rest(&folder).filter(|_| !is_covered);
            let recipes = rest.map(|gate| vec![Recipe { install: None, gates: vec![gate] }]);
            parts.extend(recipes.map(|recipes| Part::new(facts.name, prefix, recipes, Role::Rest)));
        }
    }
    parts
}
