//! Files that tools leave behind, which are nobody's work. The caller knows the tools.

use std::path::Path;

/// Each takes an absolute path.
#[derive(Clone, Copy)]
pub struct Artifacts {
    pub is_file: fn(&Path) -> bool,
    pub is_folder: fn(&Path) -> bool,
    /// Output that its tool brings up to date by itself, and so may stay in a reused checkout.
    pub is_build_cache: fn(&Path) -> bool,
}
