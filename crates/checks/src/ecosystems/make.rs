//! Make and just: whichever of the usual targets exist.

use tribunal_core::gate::GateKind;

use super::{Ecosystem, Facts, Scope};
use crate::declared::commands::{JUSTFILES, MAKEFILES};
use crate::declared::{Check, Folder, Recipe};

pub struct Make;
pub struct Just;

const MAKE: Facts = Facts {
    name: "make",
    markers: MAKEFILES,
    scope: Scope::LastResort,
    runner_settings: MAKEFILES,
    programs: &[("make", "install Make")],
    ..Facts::NONE
};
const JUST: Facts = Facts {
    name: "just",
    markers: JUSTFILES,
    runner_settings: JUSTFILES,
    programs: &[("just", "install just")],
    ..MAKE
};

impl Ecosystem for Make {
    fn facts(&self) -> &'static Facts {
        &MAKE
    }

    fn recipes(&self, folder: &Folder) -> Vec<Recipe> {
        Vec::from_iter(targets(folder, MAKEFILES, "make --keep-going"))
    }
}

impl Ecosystem for Just {
    fn facts(&self) -> &'static Facts {
        &JUST
    }

    fn recipes(&self, folder: &Folder) -> Vec<Recipe> {
        Vec::from_iter(targets(folder, JUSTFILES, "just"))
    }
}

fn targets(folder: &Folder, files: &[&str], program: &str) -> Option<Recipe> {
    let defines = |line: &str, target: &str| {
        line.trim_start_matches('@').strip_prefix(target).is_some_and(|rest| {
            rest.starts_with([':', ' ']) && rest.contains(':') && !rest.contains(":=")
        })
    };
    let has = |target: &&str| {
        files.iter().flat_map(|file| folder.read(file).lines()).any(|line| defines(line, target))
    };
    let test = ["test", "check"].into_iter().find(has)?;
    let lint = has(&"lint").then(|| Check::new(GateKind::Lint, format!("{program} lint")));
    Some(Recipe::new(None, lint.as_slice(), format!("{program} {test}")))
}
