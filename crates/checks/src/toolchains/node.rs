//! npm, pnpm, Yarn and Bun: the package's own scripts.

use serde_json::Value;
use tribunal_core::gate::GateKind::{Build, Lint, Test, Types};

use super::{Folder, Found, Scope, Toolchain};
use crate::layout::is_test_path;

pub const TOOLCHAIN: Toolchain = Toolchain {
    name: "node",
    markers: &["package.json"],
    reads: &[],
    detect,
    scope: Scope::Subfolders,
};

/// A lock file, its package manager, and how that installs exactly what is locked.
const MANAGERS: &[(&str, &str, &str)] = &[
    ("pnpm-lock.yaml", "pnpm", "install --frozen-lockfile"),
    ("bun.lock", "bun", "install --frozen-lockfile"),
    ("bun.lockb", "bun", "install --frozen-lockfile"),
    (".yarnrc.yml", "yarn", "install --immutable"),
    ("yarn.lock", "yarn", "install --frozen-lockfile"),
    ("package-lock.json", "npm", "ci --no-audit --no-fund"),
    ("npm-shrinkwrap.json", "npm", "ci --no-audit --no-fund"),
];

fn detect(folder: &Folder) -> Option<Found> {
    let package: Value = serde_json::from_str(folder.read("package.json")).ok()?;
    let own = MANAGERS.iter().find(|(lock, ..)| folder.has(lock));
    let inherited = MANAGERS.iter().find(|(lock, ..)| folder.inherits(lock));
    let (_, manager, install) =
        own.or(inherited).unwrap_or(&("", "npm", "install --no-package-lock --no-audit --no-fund"));
    let needs_packages =
        ["dependencies", "devDependencies", "workspaces"].iter().any(|key| !package[key].is_null())
            || folder.has("pnpm-workspace.yaml");
    // A workspace's root installs for its members.
    let installs = needs_packages && (own.is_some() || inherited.is_none());
    let mut found =
        Found { install: installs.then(|| format!("{manager} {install}")), gates: Vec::new() };

    // `npm init` writes a test script that only says that there is none.
    let is_check = |script: &str| {
        let never_ends = script.split(' ').any(|word| matches!(word, "--watch" | "--watchAll"));
        !never_ends && !script.contains("no test specified")
    };
    let script = |names: &[&'static str]| {
        names.iter().copied().find(|name| package["scripts"][name].as_str().is_some_and(is_check))
    };
    for (kind, names) in [
        (Build, &["build"][..]),
        (Lint, &["lint"]),
        (Types, &["typecheck", "type-check", "check-types"]),
        (Test, &["test"]),
    ] {
        // A linter that mends what it finds would rewrite the tree.
        let rewrites = |name: &&str| {
            kind == Lint
                && ["--fix", "--write"]
                    .iter()
                    .any(|flag| package["scripts"][name].to_string().contains(flag))
        };
        found.gates.extend(
            script(names)
                .filter(|name| !rewrites(name))
                .map(|name| (kind, format!("{manager} run {name}"))),
        );
    }
    Some(found.with(
        *manager == "bun" && script(&["test"]).is_none() && folder.files().any(is_test_path),
        Test,
        "bun test",
    ))
}
