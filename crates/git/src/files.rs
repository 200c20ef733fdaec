//! File operations in folders where an agent or a gate may have left anything.

use std::fs::{self, File, Permissions};
use std::io::{self};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub use tribunal_process::remove;

use crate::Artifacts;

/// False for a file that even its owner cannot open.
pub fn make_readable(path: &Path) -> bool {
    let Some(file) = path.symlink_metadata().ok().filter(fs::Metadata::is_file) else {
        return true;
    };
    let mode = file.permissions().mode();
    (mode & 0o400 != 0 || fs::set_permissions(path, Permissions::from_mode(mode | 0o400)).is_ok())
        && File::open(path).is_ok()
}

/// Git trusts an index entry only if it is older than the index, so a copy must keep the time.
pub fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    if !from.exists() {
        return Ok(());
    }
    fs::copy(from, to)?;
    File::options().write(true).open(to)?.set_modified(fs::metadata(from)?.modified()?)
}

/// Copies `path` between two trees, unless it is there already or lies behind a link.
pub fn copy_if_absent(
    path: &Path,
    from: &Path,
    to: &Path,
    artifacts: Artifacts,
) -> io::Result<bool> {
    let (source, target) = (from.join(path), to.join(path));
    let mut parents = path.ancestors().skip(1).map(|parent| to.join(parent));
    let blocked = parents.any(|parent| parent.is_symlink() || parent.is_file());
    if blocked || target.symlink_metadata().is_ok() {
        return Ok(false);
    }
    // Among dependencies a link is part of the layout; elsewhere it is how a user shares one `.env`.
    let is_installed =
        || path.ancestors().skip(1).any(|dir| (artifacts.is_folder)(&from.join(dir)));
    let link = fs::read_link(&source).ok().filter(|_| !source.is_file() || is_installed());
    if link.is_none() && !source.is_file() {
        return Ok(false);
    }
    fs::create_dir_all(target.parent().unwrap_or(to))?;
    match link {
        Some(link) => std::os::unix::fs::symlink(link, &target)?,
        None => _ = fs::copy(&source, &target)?,
    }
    Ok(true)
}
