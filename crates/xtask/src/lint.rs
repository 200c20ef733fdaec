//! The checks that rustfmt and clippy do not make.

use std::path::Path;
use std::process::Command;

use crate::{Result, succeed, tools, workspace};

pub fn run() -> Result {
    let (tools, conda) = (tools::install()?, tools::conda()?);
    check_embedded_scripts(&tools)?;
    for (program, arguments) in [
        ("actionlint", ".github/workflows/release.yml"),
        ("cargo-deny", "--locked --workspace check licenses --hide-inclusion-graph"),
        ("cargo-machete", "crates"),
    ] {
        succeed(
            Command::new(conda.join(program)).args(arguments.split(' ')).current_dir(workspace()),
        )?;
    }
    Ok(())
}

/// Lints and type-checks the Python and JavaScript of the binary and of these tasks.
fn check_embedded_scripts(tools: &Path) -> Result {
    let (python, node) = (tools.join("python/bin"), tools.join("checkers/node_modules"));
    let types = format!("--typeRoots {}", node.join("@types").display());
    for (program, arguments) in [
        (python.join("ruff"), "check --no-cache checks/python xtask/python"),
        (
            python.join("mypy"),
            "--strict --cache-dir /dev/null checks/python xtask/python/to_gguf.py",
        ),
        // Its packages are installed only when it runs.
        (
            python.join("mypy"),
            "--strict --ignore-missing-imports --allow-subclassing-any --cache-dir /dev/null xtask/python/vendor_data.py",
        ),
        (node.join(".bin/oxlint"), "--deny-warnings checks/node web/assets xtask/peers"),
        (
            node.join(".bin/tsc"),
            "--strict --allowJs --checkJs --noEmit --target es2023 web/assets/morph.js web/assets/page.js",
        ),
        (
            node.join(".bin/tsc"),
            "--strict --allowJs --noEmit --module node16 --types node checks/node/report.cjs checks/node/mocha-reporter.cjs checks/node/node-reporter.cjs",
        ),
    ] {
        let mut check = Command::new(&program);
        check.args(arguments.split(' ')).current_dir(workspace().join("crates"));
        succeed(check.args(types.splitn(2, ' ').filter(|_| arguments.contains("--types"))))?;
    }
    // The peer finds the SDK's types only from beside them.
    std::fs::copy(workspace().join("crates/xtask/peers/server.cjs"), tools.join("mcp/server.cjs"))?;
    let flags = "--strict --allowJs --checkJs --noEmit --skipLibCheck --module node16 --types node server.cjs";
    let mut check = Command::new(node.join(".bin/tsc"));
    succeed(check.args(flags.split(' ')).args(types.splitn(2, ' ')).current_dir(tools.join("mcp")))
}
