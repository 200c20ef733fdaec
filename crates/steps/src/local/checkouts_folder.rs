//! Where checkouts live. Web servers and file patterns skip paths with a hidden folder in them, and
//! the usual state folder is below `~/.local`. So `projects` there is a link to a visible folder.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};

use tribunal_core::ids::digest;
use tribunal_core::{Context, Result};

const NAME: &str = "tribunal-checkouts";

/// Its real path.
pub fn checkouts_folder(state_dir: &Path) -> Result<PathBuf> {
    let entry = state_dir.join("projects");
    let real = find(state_dir, &entry).and_then(|folder| {
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        folder.canonicalize()
    });
    real.could_not("make a folder for checkouts").map_err(|error| {
        let way_out = "move it to a folder whose path has no part that starts with a dot";
        error.hint(format!("if {} exists, {way_out}; then link it there", entry.display()))
    })
}

fn find(state_dir: &Path, entry: &Path) -> std::io::Result<PathBuf> {
    DirBuilder::new().recursive(true).mode(0o700).create(state_dir)?;
    let state_dir = state_dir.canonicalize()?;
    if !is_hidden(&state_dir) {
        return Ok(entry.to_owned());
    }
    let one_at_a_time = File::create(entry.with_extension("lock"))?;
    one_at_a_time.lock()?;
    if let Ok(chosen) = fs::read_link(entry) {
        return Ok(state_dir.join(chosen));
    }
    let user = one_at_a_time.metadata()?.uid();
    let in_home =
        std::env::home_dir().and_then(|home| home.canonicalize().ok()).map(|it| it.join(NAME));
    let places = in_home.into_iter().chain([PathBuf::from(format!("/var/tmp/{NAME}-{user}"))]);
    let is_private = |place: &PathBuf| {
        let _ = DirBuilder::new().mode(0o700).create(place);
        place
            .symlink_metadata()
            .is_ok_and(|it| it.is_dir() && it.uid() == user && it.mode() & 0o077 == 0)
    };
    let place = places.filter(|place| !is_hidden(place)).find(is_private);
    let place = place.ok_or(std::io::Error::other("there is no private place for it"))?;
    let folder = place.join(&digest(state_dir.as_os_str().as_encoded_bytes())[..6]);
    if entry.is_dir() {
        fs::rename(entry, &folder)?;
    }
    symlink(&folder, entry).map(|()| folder)
}

fn is_hidden(path: &Path) -> bool {
    path.iter().any(|part| part.as_encoded_bytes().starts_with(b"."))
}
