//! Working out a project's checks from its files. A toolchain is one row of [`TOOLCHAINS`].

mod cargo;
mod node;
mod python;

use std::collections::BTreeMap;
use std::path::Path;

use tribunal_core::gate::{Checks, file_name};

struct Toolchain {
    name: &'static str,
    /// The files whose content `detect` may read.
    reads: &'static [&'static str],
    detect: fn(&Project) -> Option<Checks>,
}

const TOOLCHAINS: &[Toolchain] = &[cargo::TOOLCHAIN, node::TOOLCHAIN, python::TOOLCHAIN];

/// A commit's files, as far as detection needs them.
pub struct Project<'a> {
    pub files: &'a [String],
    /// The content of each file for which [`is_read`] holds.
    pub contents: &'a BTreeMap<String, String>,
    /// For what git does not hold, such as a virtual environment.
    pub users_checkout: &'a Path,
}

impl Project<'_> {
    fn has(&self, name: &str) -> bool {
        self.files.iter().any(|file| file == name)
    }

    fn read(&self, name: &str) -> &str {
        self.contents.get(name).map_or("", |content| content.trim_start_matches('\u{feff}'))
    }
}

pub fn is_read(path: &str) -> bool {
    TOOLCHAINS.iter().any(|toolchain| toolchain.reads.contains(&path))
}

pub fn detect(project: &Project) -> Checks {
    let found: Vec<_> = TOOLCHAINS
        .iter()
        .filter_map(|toolchain| Some((toolchain.name, (toolchain.detect)(project)?)))
        .collect();
    let several = found.iter().filter(|(_, checks)| !checks.gates.is_empty()).count() > 1;
    let mut all = Checks::default();
    for (toolchain, checks) in found {
        all.installs.extend(checks.installs);
        for mut gate in checks.gates {
            if several {
                gate.name = format!("{toolchain} {}", gate.name);
            }
            all.gates.push(gate);
        }
    }
    all
}

pub(crate) fn how_to_install(program: &str) -> String {
    let install = match file_name(program) {
        "cargo" => "install Rust from https://rustup.rs",
        "node" | "npm" | "npx" => "install Node.js",
        "pytest" => "install it with `python3 -m pip install pytest`",
        "python" | "python3" => "install Python 3",
        _ => "install it",
    };
    format!("{install}, or name another test command with --check")
}
