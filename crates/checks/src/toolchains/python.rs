use tribunal_core::gate::{Checks, Gate, GateKind, file_name};

use super::{Project, Toolchain};
use crate::startable::quote;

pub const TOOLCHAIN: Toolchain = Toolchain { name: "python", reads: &[], detect };

fn detect(project: &Project) -> Option<Checks> {
    let is_test = |path: &String| {
        let name = file_name(path);
        (name.starts_with("test_") && name.ends_with(".py")) || name.ends_with("_test.py")
    };
    if !project.files.iter().any(is_test) {
        return None;
    }
    let own =
        [".venv", "venv"].iter().map(|venv| project.users_checkout.join(venv).join("bin/python"));
    let python = own
        .into_iter()
        .find(|python| python.exists())
        .map_or("python3".to_owned(), |python| quote(&python.to_string_lossy()));
    let mut test = Gate::new("test", GateKind::Test, format!("{python} -m pytest"));
    // An editable install points at the user's checkout; this tree must come first.
    if project.files.iter().any(|file| file.starts_with("src/") && file.ends_with(".py")) {
        test.env.insert("PYTHONPATH".to_owned(), "src".to_owned());
    }
    Some(Checks { installs: Vec::new(), gates: vec![test] })
}
