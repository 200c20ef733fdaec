//! Files that tools leave behind, which are nobody's work. Paths are absolute, since some tools
//! mark their folders instead of naming them.

use std::path::Path;

use crate::ecosystems::{self, listing, matches};

const COMMON: &[&str] = &[".DS_Store", "*.profraw", "*.swp", "nohup.out"];

pub fn is_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    matches(COMMON, &name)
        || listing(|facts| facts.artifacts, &name).is_some()
        || ecosystems::ALL.iter().any(|ecosystem| ecosystem.is_artifact(path))
}

pub fn is_folder(dir: &Path) -> bool {
    is_file(dir) || dir.join("CACHEDIR.TAG").is_file() || is_build_cache(dir)
}

pub fn is_build_cache(dir: &Path) -> bool {
    ecosystems::ALL.iter().any(|ecosystem| ecosystem.is_build_cache(dir)) && !dir.is_symlink()
}
