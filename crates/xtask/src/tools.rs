//! The outside programs of the end-to-end tests, at pinned versions, under `target/`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Result, succeed, target_dir};

const NPM: &[&str] = &[
    "@anthropic-ai/claude-code@2.1.358",
    "@google/gemini-cli@0.72.0",
    "@openai/codex@0.177.3",
    "opencode-ai@1.19.5",
];
const RUNNERS: &[&str] = &[
    "ava@6.4.1",
    "bun@1.5.0",
    "jest@29.7.0",
    "mocha@10.8.2",
    "pnpm@9.15.9",
    "tap@16.3.10",
    "tsx@4.20.6",
    "turbo@2.5.8",
    "vitest@3.2.4",
    "yarn@1.22.22",
];
const NODE_CHECKERS: &[&str] = &["@types/node@20.19.0", "oxlint@1.20.0", "typescript@5.9.3"];
/// What `tribunal conventions` is compared with. ESLint 8 reads both kinds of config.
const CONFIG_READERS: &[&str] = &["editorconfig@3.0.1", "eslint@8.57.1", "prettier@3.6.2"];
const MCP: &[&str] =
    &["@modelcontextprotocol/conformance@0.1.16", "@modelcontextprotocol/sdk@1.32.3"];
const BROWSER: &[&str] = &["axe-core@4.14.1", "playwright-core@1.66.1"];
/// It holds the SARIF schema, and brings the validator.
const SARIF: &[&str] = &["@microsoft/jest-sarif@1.0.0-beta.0"];
/// Packages that ship their configs, and the shared configs that those extend.
const CONFIG_SAMPLES: &[&str] = &[
    "@ljharb/tsconfig@0.2.3",
    "@sindresorhus/tsconfig@8.0.1",
    "@tsconfig/strictest@2.0.5",
    "@vue/tsconfig@0.8.1",
    "create-vite@7.1.1",
    "encoding@0.1.13",
    "es-errors@1.3.0",
    "gts@6.0.2",
    "minimatch@9.0.5",
    "qs@6.14.0",
    "rxjs@7.8.1",
    "side-channel@1.1.0",
    "smart-buffer@4.2.0",
    "thread-stream@3.1.0",
    "ts-algebra@2.0.0",
];
const PYPI: &[&str] = &[
    "gguf==0.19.0",
    "mypy==1.18.2",
    "pytest==8.4.2",
    "pytest-cov==7.0.0",
    "ruff==0.14.0",
    "setuptools==80.9.0",
    "uv==0.9.5",
];
/// The MCP conformance suite needs a newer Node than Debian has.
const CONDA_FORGE: &[&str] = &[
    "actionlint=1.7.12",
    "cargo-deny=0.19.0",
    "cargo-machete=0.9.1",
    "gh=2.102.0",
    "gitea=1.25.5",
    "glab=1.91.0",
    "nodejs=22.13.0",
    "temporalio-cli=1.7.0",
];
/// These come from the system's package manager.
const SYSTEM: &[&str] = &["chromium", "git-lfs", "go", "make", "tmux"];

/// The folder that holds them. Its `bin` has a link to each program.
pub fn install() -> Result<PathBuf> {
    let tools = target_dir().join("e2e-tools");
    for (dir, packages) in [
        ("npm", NPM),
        ("runners", RUNNERS),
        ("checkers", NODE_CHECKERS),
        ("config-readers", CONFIG_READERS),
        ("sarif", SARIF),
        ("mcp", MCP),
        ("browser", BROWSER),
    ] {
        once(&tools.join(dir), packages, |dir| {
            let install = ["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"];
            succeed(Command::new("npm").args(install).arg(dir).args(packages))
        })?;
    }
    once(&tools.join("config-samples"), CONFIG_SAMPLES, |dir| {
        CONFIG_SAMPLES.iter().try_for_each(|package| unpack(dir, package))
    })?;
    from_pypi("python", PYPI)?;

    for name in ["actionlint", "gh", "gitea", "glab"] {
        link(&tools, name, &conda()?.join(name))?;
    }
    // With install scripts off, the launchers of Claude Code and opencode are not set up.
    let system = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
    let processor = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
    let packages = tools.join("npm/node_modules");
    let runners = tools.join("runners/node_modules");
    let bun = format!("@oven/bun-{system}-{}/bin/bun", processor.replace("arm64", "aarch64"));
    for (name, program) in [
        ("claude", packages.join(format!("@anthropic-ai/claude-code-{system}-{processor}/claude"))),
        ("codex", packages.join(".bin/codex")),
        ("gemini", packages.join(".bin/gemini")),
        ("opencode", packages.join(format!("opencode-{system}-{processor}/bin/opencode"))),
        ("bun", runners.join(bun)),
    ] {
        link(&tools, name, &program)?;
    }
    for name in ["ava", "jest", "mocha", "pnpm", "tap", "tsx", "turbo", "vitest", "yarn"] {
        link(&tools, name, &runners.join(".bin").join(name))?;
    }
    install_chromium()?;
    for name in SYSTEM {
        let missing = |_| format!("install {name} with your package manager");
        link(&tools, name, &which::which(name).map_err(missing)?)?;
    }
    Ok(tools)
}

/// The folder of their programs.
pub fn from_pypi(name: &str, packages: &[&str]) -> Result<PathBuf> {
    let dir = target_dir().join("e2e-tools").join(name);
    once(&dir, packages, |dir| {
        succeed(Command::new("python3").args(["-m", "venv"]).arg(dir))?;
        succeed(Command::new(dir.join("bin/pip")).args(["install", "--quiet"]).args(packages))
    })?;
    Ok(dir.join("bin"))
}

/// The folder of the programs from conda-forge.
pub fn conda() -> Result<PathBuf> {
    let dir = target_dir().join("e2e-tools/conda");
    from_conda_forge(&dir, CONDA_FORGE).map(|()| dir.join("env/bin"))
}

/// Into `env` below `dir`.
pub fn from_conda_forge(dir: &Path, packages: &[&str]) -> Result {
    once(dir, packages, |dir| {
        which::which("micromamba")
            .map_err(|_| format!("install micromamba, which fetches {}", packages.join(", ")))?;
        let create =
            "create --yes --quiet --override-channels --channel conda-forge --prefix".split(' ');
        succeed(Command::new("micromamba").args(create).arg(dir.join("env")).args(packages))
    })
}

/// Debian's. Elsewhere, put one on the PATH.
fn install_chromium() -> Result {
    if which::which("chromium").is_ok() || which::which("apt-get").is_err() {
        return Ok(());
    }
    let script = r#"[ "$(id -u)" -eq 0 ] || root=sudo; $root apt-get update -qq && $root apt-get install -y -qq --no-install-recommends chromium"#;
    succeed(Command::new("sh").args(["-c", script]))
}

pub fn once(dir: &Path, packages: &[&str], install: impl FnOnce(&Path) -> Result) -> Result {
    let (stamp, wanted) = (dir.join("installed.txt"), packages.join("\n"));
    if fs::read_to_string(&stamp).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    if dir.exists() {
        fs::remove_dir_all(dir)?;
    }
    fs::create_dir_all(dir)?;
    install(dir)?;
    Ok(fs::write(stamp, wanted)?)
}

/// A package's own files, without its dependencies.
fn unpack(dir: &Path, package: &str) -> Result {
    let (name, version) = package.rsplit_once('@').ok_or("a package needs a version")?;
    let archive = dir.join(format!("{}-{version}.tgz", name.replace('@', "").replace('/', "-")));
    let folder = dir.join("node_modules").join(name);
    fs::create_dir_all(&folder)?;
    succeed(Command::new("npm").args(["pack", "--silent", package]).current_dir(dir))?;
    extract(&archive, &folder)?;
    Ok(fs::remove_file(archive)?)
}

/// Without the archive's one top folder.
pub fn extract(archive: &Path, into: &Path) -> Result {
    succeed(
        Command::new("tar").args(["--strip-components=1", "-xf"]).arg(archive).current_dir(into),
    )
}

fn link(tools: &Path, name: &str, program: &Path) -> Result {
    let link = tools.join("bin").join(name);
    fs::create_dir_all(tools.join("bin"))?;
    if link.is_symlink() {
        fs::remove_file(&link)?;
    }
    Ok(std::os::unix::fs::symlink(program, link)?)
}
