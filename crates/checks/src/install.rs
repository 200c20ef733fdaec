//! When installed dependencies can serve another tree.

use std::path::Path;

use tribunal_core::gate::{Install, file_name, is_lock_file};
use tribunal_core::ids::digest;
use walkdir::WalkDir;

use crate::pattern;

const DEPENDENCY_FOLDERS: &[&str] =
    &[".bundle", ".husky/_", ".venv", ".yarn", "node_modules", "vendor", "vendor/bundle", "venv"];
/// Where tools keep caches of their own among the dependencies.
const SCRATCH: &[&str] = &[".cache", ".tmp", ".vite", ".vite-temp", ".vitest", "__pycache__"];

pub fn is_dependency_folder(path: &Path) -> bool {
    DEPENDENCY_FOLDERS.iter().any(|name| path.ends_with(name))
}

pub fn is_manifest(path: &str) -> bool {
    const NAMES: &[&str] = &[
        ".npmrc",
        ".yarnrc.yml",
        "Gemfile",
        "package.json",
        "pnpm-workspace.yaml",
        "pyproject.toml",
        "setup.cfg",
        "setup.py",
    ];
    is_lock_file(path)
        || NAMES.contains(&file_name(path))
        || (path.contains("requirements") && path.ends_with(".txt"))
        || path.ends_with(".patch")
}

pub struct Inputs {
    /// Changes with any command, manifest or lock file.
    pub fingerprint: String,
    /// Whether the installs might also read the source, as code generators do.
    pub read_source: bool,
}

pub fn inputs(installs: &[Install], checkout: &Path, manifests: &[&Path]) -> Inputs {
    let is_plain = |install: &Install| {
        pattern!(r"^(npm (ci|install)|(pnpm|yarn|bun|poetry|bundle) install|uv sync)( --[\w-]+)*$")
            .is_match(&install.command)
    };
    let mut inputs =
        Inputs { fingerprint: String::new(), read_source: !installs.iter().all(is_plain) };
    installs.iter().for_each(|install| {
        inputs.fingerprint += &digest(format!("{}\0{}", install.dir, install.command))
    });
    for path in manifests {
        let content = std::fs::read(checkout.join(path)).unwrap_or_default();
        inputs.read_source |= path.ends_with("package.json") && has_install_scripts(&content);
        inputs.fingerprint += &digest([path.as_os_str().as_encoded_bytes(), &content].concat());
    }
    Inputs { fingerprint: digest(&inputs.fingerprint), ..inputs }
}

fn has_install_scripts(package: &[u8]) -> bool {
    let text = String::from_utf8_lossy(package);
    let package: serde_json::Value =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
    let mut scripts = ["preinstall", "install", "postinstall", "prepare"]
        .into_iter()
        .filter_map(|name| package["scripts"][name].as_str());
    // Yarn and pnpm copy a `file:` dependency; Husky only sets up git hooks.
    text.contains("\"file:") || scripts.any(|script| !matches!(script, "husky" | "husky install"))
}

/// Changes when a file in these folders is added, removed or written to.
pub fn seal(folders: impl IntoIterator<Item = impl AsRef<Path>>) -> String {
    use std::os::unix::fs::MetadataExt;
    let (mut files, mut latest) = (0_u64, (0, 0));
    for folder in folders {
        let walk = WalkDir::new(folder)
            .into_iter()
            .filter_entry(|entry| !SCRATCH.iter().any(|name| entry.file_name() == *name));
        for found in walk
            .flatten()
            .filter(|entry| !entry.file_type().is_dir())
            .filter_map(|entry| entry.metadata().ok())
        {
            // Linking a file from a shared store into another checkout also changes its ctime.
            let changed = if found.nlink() > 1 {
                (found.mtime(), found.mtime_nsec())
            } else {
                (found.ctime(), found.ctime_nsec())
            };
            (files, latest) = (files + 1, latest.max(changed));
        }
    }
    format!("{files} {latest:?}")
}
