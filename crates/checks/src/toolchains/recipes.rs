//! Make and just: whichever of the usual targets exist.

use tribunal_core::gate::GateKind::{Lint, Test};

use super::{Folder, Found, Scope, Toolchain};

const MAKEFILES: &[&str] = &["GNUmakefile", "Makefile", "makefile"];
const JUSTFILES: &[&str] = &[".justfile", "Justfile", "justfile"];

pub const MAKE: Toolchain = Toolchain {
    name: "make",
    markers: MAKEFILES,
    reads: &[],
    detect: |folder| targets(folder, MAKEFILES, "make --keep-going"),
    scope: Scope::LastResort,
};
pub const JUST: Toolchain = Toolchain {
    name: "just",
    markers: JUSTFILES,
    reads: &[],
    detect: |folder| targets(folder, JUSTFILES, "just"),
    scope: Scope::LastResort,
};

fn targets(folder: &Folder, files: &[&str], program: &str) -> Option<Found> {
    let defines = |line: &str, target: &str| {
        line.strip_prefix(target).is_some_and(|rest| {
            rest.starts_with([':', ' ']) && rest.contains(':') && !rest.contains(":=")
        })
    };
    let has = |target: &&str| {
        files.iter().flat_map(|file| folder.read(file).lines()).any(|line| defines(line, target))
    };
    let test = ["test", "check"].into_iter().find(has)?;
    Some(Found::default().with(has(&"lint"), Lint, format!("{program} lint")).with(
        true,
        Test,
        format!("{program} {test}"),
    ))
}
