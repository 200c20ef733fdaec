//! Working out a project's checks from its files. A toolchain is one row of [`TOOLCHAINS`].

mod compiled;
mod node;
mod python;
mod recipes;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tribunal_core::gate::{Checks, Gate, GateKind, Install, file_name};

struct Toolchain {
    name: &'static str,
    /// A folder with one of these files may be a project.
    markers: &'static [&'static str],
    /// Besides the markers, the files whose content `detect` reads.
    reads: &'static [&'static str],
    detect: fn(&Folder) -> Option<Found>,
    scope: Scope,
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    /// Its tests take in the projects in folders below it.
    Subfolders,
    OwnFolder,
    /// Only where nothing else has found tests.
    LastResort,
}

const TOOLCHAINS: &[Toolchain] = &[
    compiled::CARGO,
    compiled::GO,
    compiled::MAVEN,
    compiled::GRADLE,
    node::TOOLCHAIN,
    python::TOOLCHAIN,
    recipes::MAKE,
    recipes::JUST,
];
const DEEPEST: usize = 3;
const NO_PROJECTS_IN: &[&str] = &[
    "bench",
    "benches",
    "doc",
    "docs",
    "example",
    "examples",
    "fixtures",
    "fuzz",
    "node_modules",
    "samples",
    "templates",
    "test",
    "testdata",
    "tests",
    "third_party",
    "vendor",
];

#[derive(Default)]
struct Found {
    install: Option<String>,
    gates: Vec<(GateKind, String)>,
}

impl Found {
    #[must_use]
    fn with(mut self, wanted: bool, kind: GateKind, command: impl Into<String>) -> Self {
        self.gates.extend(wanted.then(|| (kind, command.into())));
        self
    }
}

/// A commit's files, as far as detection needs them.
pub struct Project<'a> {
    pub files: &'a BTreeSet<String>,
    /// The content of each file in [`files_to_read`].
    pub contents: &'a BTreeMap<String, String>,
    /// For what git does not hold, such as a virtual environment.
    pub users_checkout: &'a Path,
}

struct Folder<'a> {
    project: &'a Project<'a>,
    /// Empty, or ending in `/`.
    prefix: &'a str,
}

impl Folder<'_> {
    fn has(&self, name: &str) -> bool {
        self.project.files.contains(&format!("{}{name}", self.prefix))
    }

    /// Here or in a folder above, as in a workspace.
    fn inherits(&self, name: &str) -> bool {
        Path::new(self.prefix)
            .ancestors()
            .any(|dir| self.project.files.contains(&*dir.join(name).to_string_lossy()))
    }

    fn read(&self, name: &str) -> &str {
        self.project
            .contents
            .get(&format!("{}{name}", self.prefix))
            .map_or("", |content| content.trim_start_matches('\u{feff}'))
    }

    fn files(&self) -> impl Iterator<Item = &str> {
        self.project
            .files
            .range(self.prefix.to_owned()..)
            .map_while(|file| file.strip_prefix(self.prefix))
    }
}

/// The files whose content detection needs.
pub fn files_to_read(files: &BTreeSet<String>) -> Vec<&String> {
    let is_read = |name| {
        TOOLCHAINS
            .iter()
            .any(|toolchain| toolchain.markers.contains(&name) || toolchain.reads.contains(&name))
    };
    let manifests = files.iter().filter(|file| may_be_project(file) && is_read(file_name(file)));
    manifests.chain(python::sample_tests(files)).collect()
}

fn may_be_project(file: &str) -> bool {
    let folders: Vec<&str> = file.split('/').rev().skip(1).collect();
    folders.len() <= DEEPEST
        && !folders.iter().any(|folder| folder.starts_with('.') || NO_PROJECTS_IN.contains(folder))
}

pub fn detect(project: &Project) -> Checks {
    let mut checks = Checks { detected: true, ..Checks::default() };
    let mut owners = Vec::new();
    for toolchain in TOOLCHAINS {
        if toolchain.scope == Scope::LastResort
            && checks.gates.iter().any(|gate| gate.kind == GateKind::Test)
        {
            continue;
        }
        let marked = project
            .files
            .iter()
            .filter(|file| toolchain.markers.contains(&file_name(file)) && may_be_project(file));
        let prefixes: BTreeSet<&str> =
            marked.map(|file| &file[..file.len() - file_name(file).len()]).collect();
        let mut covered: Vec<&str> = Vec::new();
        // Python needs no marker, so the root has its turn if no folder has found anything.
        for prefix in
            prefixes.iter().copied().chain(Some("").filter(|root| !prefixes.contains(root)))
        {
            let is_covered = |outer: &&str| {
                (toolchain.scope != Scope::OwnFolder && prefix.starts_with(outer))
                    || prefix.is_empty()
            };
            let Some(found) = (toolchain.detect)(&Folder { project, prefix })
                .filter(|_| !covered.iter().any(is_covered))
            else {
                continue;
            };
            let dir = prefix.trim_end_matches('/').to_owned();
            covered.extend(
                found.gates.iter().any(|(kind, _)| *kind == GateKind::Test).then_some(prefix),
            );
            checks
                .installs
                .extend(found.install.map(|command| Install { command, dir: dir.clone() }));
            for (kind, command) in found.gates {
                checks
                    .gates
                    .push(Gate { dir: dir.clone(), ..Gate::new(kind.name(), kind, command) });
                owners.push(toolchain.name);
            }
        }
    }
    let several = owners.iter().any(|owner| *owner != owners[0]);
    for (gate, owner) in checks.gates.iter_mut().zip(owners) {
        let words = [gate.dir.as_str(), if several { owner } else { "" }, &gate.name];
        gate.name = words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    }
    checks
}

pub(crate) fn how_to_install(program: &str) -> String {
    let install = match file_name(program) {
        "cargo" => "install Rust from https://rustup.rs".to_owned(),
        "cargo clippy" => "run `rustup component add clippy`".to_owned(),
        "go" => "install Go from https://go.dev/dl".to_owned(),
        "mvn" => "install Maven".to_owned(),
        "node" | "npm" | "npx" => "install Node.js".to_owned(),
        "python" | "python3" => "install Python 3".to_owned(),
        name @ ("bun" | "pnpm" | "yarn") => format!("run `npm install -g {name}`"),
        name @ ("poetry" | "uv") => format!("run `pipx install {name}`"),
        name @ ("mypy" | "pytest" | "ruff") => format!("run `python3 -m pip install {name}`"),
        name => format!("install {name}"),
    };
    format!("{install}, or give another command with --check")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Files are written `path` or `path=content`.
    fn detected(files: &[&str]) -> Vec<String> {
        let contents: BTreeMap<String, String> = files
            .iter()
            .map(|file| file.split_once('=').unwrap_or((file, "")))
            .map(|(path, content)| (path.into(), content.into()))
            .collect();
        let files = contents.keys().cloned().collect();
        let checks = detect(&Project {
            files: &files,
            contents: &contents,
            users_checkout: Path::new("/nowhere"),
        });
        let installs =
            checks.installs.iter().map(|install| format!("{}$ {}", install.dir, install.command));
        installs
            .chain(checks.gates.iter().map(|gate| format!("{}: {}", gate.name, gate.command)))
            .collect()
    }

    #[test]
    fn each_toolchain_is_found_with_the_checks_that_the_project_sets_up() {
        let package = r#"package.json={"scripts": {"test": "jest", "lint": "eslint .", "build": "tsc"}, "devDependencies": {}}"#;
        let cases: &[(&[&str], &[&str])] = &[
            (
                &["Cargo.toml", "a/Cargo.toml", "clippy.toml", "Makefile=test:"],
                &["lint: cargo clippy --workspace --all-targets", "test: cargo test --workspace"],
            ),
            (&["go.mod"], &["build: go build ./...", "lint: go vet ./...", "test: go test ./..."]),
            (&["pom.xml", "mvnw"], &["test: ./mvnw --batch-mode test -Dmaven.test.failure.ignore"]),
            (&["build.gradle.kts"], &["test: gradle --no-daemon --continue test"]),
            (
                &[package, "pnpm-lock.yaml"],
                &[
                    "$ pnpm install --frozen-lockfile",
                    "build: pnpm run build",
                    "lint: pnpm run lint",
                    "test: pnpm run test",
                ],
            ),
            (
                &["pyproject.toml=[tool.mypy]\npytest", "uv.lock", "t/test_a.py"],
                &[
                    "$ uv sync --locked",
                    "types: .venv/bin/python -m mypy .",
                    "test: .venv/bin/python -m pytest",
                ],
            ),
            (&["Makefile=all:\ncheck: all\n"], &["test: make --keep-going check"]),
            (&["justfile=test *args:\n"], &["test: just test"]),
            (&["README.md", "examples/a/Cargo.toml"], &[]),
        ];
        for (files, expected) in cases {
            assert_eq!(detected(files), *expected);
        }
    }

    #[test]
    fn projects_in_subfolders_get_gates_of_their_own() {
        let (root, web) = (
            r#"package.json={"workspaces": ["web"]}"#,
            r#"web/package.json={"scripts": {"test": "vitest"}, "dependencies": {}}"#,
        );
        let expected = [
            "$ yarn install --frozen-lockfile",
            "api cargo test: cargo test --workspace",
            "web node test: yarn run test",
        ];
        assert_eq!(detected(&[root, "yarn.lock", web, "api/Cargo.toml"]), expected);
    }
}
