//! Where checkouts live. Web servers and file patterns skip paths with a hidden folder in them, and
//! the usual state folder is below `~/.local`. So `projects` there is a link to a visible folder.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};

use tribunal_core::ids::digest;
use tribunal_core::{Context, Result};
use tribunal_process::sandbox;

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

/// Where agents and gates work. Tools look for settings in every folder above them, and stop at
/// one that they may not read. Only namespaces can hide those of the home folder instead.
pub fn pools_folder(state_dir: &Path) -> Result<PathBuf> {
    let usual = checkouts_folder(state_dir)?;
    let user = usual.metadata().could_not("read the folder for checkouts")?.uid();
    let place = outside_home(user);
    let other = place.join(&digest(usual.as_os_str().as_encoded_bytes())[..8]);
    let must_leave = || {
        let is_in_home = sandbox::users_home().canonicalize().is_ok_and(|it| usual.starts_with(it));
        cfg!(target_os = "linux") && is_in_home && !sandbox::has_namespaces()
    };
    if (other.exists() || must_leave()) && is_private(&place, user) {
        return fs::create_dir_all(&other).could_not("make a folder for checkouts").map(|()| other);
    }
    Ok(usual)
}

fn outside_home(user: u32) -> PathBuf {
    format!("/var/tmp/{NAME}-{user}").into()
}

/// Makes it, if it is not there.
fn is_private(place: &Path, user: u32) -> bool {
    let _ = DirBuilder::new().mode(0o700).create(place);
    place
        .symlink_metadata()
        .is_ok_and(|it| it.is_dir() && it.uid() == user && it.mode() & 0o077 == 0)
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
    let mut places = in_home.into_iter().chain([outside_home(user)]);
    let place = places.find(|place| !is_hidden(place) && is_private(place, user));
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
