//! Files that git would store anew although nobody has touched them.
//!
//! A blob that was committed before its line endings or its filter were set does not come back from
//! git's own conversion as it was. Only the bytes on disk tell whether such a file was edited.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tribunal_core::{Context, Result};

use crate::command::Git;
use crate::files::remove;
use crate::path::RepoPath;

/// Those of the tracked `paths` in `dir` that are just as git would check them out. `scratch` is a
/// folder to use up.
pub(crate) async fn unedited(
    git: impl Fn(&str) -> Git,
    dir: &Path,
    scratch: &Path,
    paths: &[RepoPath],
) -> Result<HashSet<RepoPath>> {
    if paths.is_empty() {
        return Ok(HashSet::new());
    }
    remove(scratch)?;
    fs::create_dir_all(scratch).could_not(format_args!("create {}", scratch.display()))?;
    let check_out = git("checkout-index --quiet -z --stdin --prefix").arg(scratch.join(""));
    // What it cannot write counts as edited.
    check_out.input(RepoPath::nul_separated(paths)).output().await?;
    let looks = |file: &Path| {
        let found = file.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
        Some((found.len(), found.permissions().mode() & 0o100))
    };
    let is_same = |path: &&RepoPath| {
        let (now, before) = (dir.join(path), scratch.join(path));
        looks(&now).is_some_and(|now| Some(now) == looks(&before))
            && fs::read(now).is_ok_and(|now| fs::read(before).is_ok_and(|it| it == now))
    };
    let same = paths.iter().filter(is_same).cloned().collect();
    remove(scratch).map(|()| same)
}
