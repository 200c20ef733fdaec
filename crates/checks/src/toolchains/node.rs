use serde_json::Value;
use tribunal_core::gate::{Checks, Gate, GateKind, Install};

use super::{Project, Toolchain};

pub const TOOLCHAIN: Toolchain = Toolchain { name: "node", reads: &["package.json"], detect };

fn detect(project: &Project) -> Option<Checks> {
    let package: Value = serde_json::from_str(project.read("package.json")).ok()?;
    let mut checks = Checks::default();
    let needs_packages =
        ["dependencies", "devDependencies", "workspaces"].iter().any(|key| !package[key].is_null());
    if needs_packages {
        let locked = project.has("package-lock.json") || project.has("npm-shrinkwrap.json");
        let command = if locked { "npm ci" } else { "npm install --no-package-lock" };
        checks.installs.push(Install {
            command: format!("{command} --no-audit --no-fund"),
            dir: String::new(),
        });
    }
    // `npm init` writes a test script that only says that there is none.
    if package["scripts"]["test"]
        .as_str()
        .is_some_and(|script| !script.contains("no test specified"))
    {
        checks.gates.push(Gate::new("test", GateKind::Test, "npm test"));
    }
    Some(checks)
}
