//! Files that tools leave behind, which are nobody's work.

use std::path::Path;

const FOLDERS: &[&str] = &[
    ".gradle",
    ".hypothesis",
    ".mypy_cache",
    ".nox",
    ".nyc_output",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".turbo",
    "__pycache__",
];
const FILES: &[&str] = &[".DS_Store", ".coverage", ".eslintcache", "nohup.out", "npm-debug.log"];
const EXTENSIONS: &[&str] = &["profraw", "pyc", "pyo", "swp", "tsbuildinfo"];

/// `path` is absolute.
pub fn is_litter_file(path: &Path) -> bool {
    let is_object = path.extension().is_some_and(|extension| extension == "o");
    (is_object && ["c", "cc", "cpp", "s"].iter().any(|source| path.with_extension(source).exists()))
        || path.file_name().is_some_and(|name| FILES.iter().any(|file| name == *file))
        || path
            .extension()
            .is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known))
}

/// `dir` is absolute, since some tools mark their folders instead of naming them.
pub fn is_litter_folder(dir: &Path) -> bool {
    dir.file_name().is_some_and(|name| FOLDERS.iter().any(|folder| name == *folder))
        || dir.extension().is_some_and(|extension| extension == "egg-info")
        || ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|mark| dir.join(mark).is_file())
        || (dir.ends_with("node_modules")
            && ["package.json", ".git"].iter().any(|beside| dir.with_file_name(beside).exists()))
        || is_build_cache(dir)
}

/// Output that its tool brings up to date by itself, and so may stay in a reused checkout.
pub fn is_build_cache(dir: &Path) -> bool {
    dir.ends_with("target") && dir.with_file_name("Cargo.toml").is_file() && !dir.is_symlink()
}
