//! What keeps a turn from acting outside its checkout, on every backend.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;

use tribunal_core::{Context, Result};
use tribunal_process::sandbox::Access;
use tribunal_process::{Confinement, Job};

use crate::call::Call;

/// Holds the kind of the turn.
const IN_TURN: &str = "TRIBUNAL_TURN";
const REMOTE_URLS: &[&str] = &["git://", "git@", "http://", "https://", "ssh://"];
const REFUSING: &str = "#!/bin/sh\necho \"${0##*/} is refused in a Tribunal turn: only the user acts on a forge\" >&2\nexit 1\n";

/// Whether this process was started by an agent that Tribunal started.
pub fn inside_a_turn() -> bool {
    std::env::var_os(IN_TURN).is_some()
}

/// For the commands of a turn: the programs that refuse, then those of the checkout's environment.
pub fn commands_path(call: &Call) -> OsString {
    let rest = call.env.get("PATH").cloned().unwrap_or_else(|| std::env::var_os("PATH"));
    let rest = rest.unwrap_or_default();
    let dirs = [call.spool.path("bin")].into_iter().chain(std::env::split_paths(&rest));
    std::env::join_paths(dirs).unwrap_or(rest)
}

pub fn apply(job: &mut Job, call: &Call, confinement: &mut Confinement) -> Result<()> {
    // The checkout refuses every push by itself. This covers pushes from other folders.
    let no_push = REMOTE_URLS
        .iter()
        .map(|url| format!("'url.tribunal-refuses-to-push://.pushInsteadOf={url}'"));
    let no_push = no_push.collect::<Vec<_>>().join(" ");

    // A login shell resets PATH, so the real `gh` and `glab` are also left without a login.
    let own = tribunal_process::Spool::at(call.spool.path("bin"));
    for name in ["gh", "glab", "tea"] {
        std::fs::set_permissions(
            own.write(name, REFUSING)?,
            std::fs::Permissions::from_mode(0o755),
        )
        .could_not("prepare a turn")?;
    }

    // The turn's prompt and schema are there.
    confinement.open(&call.spool.path(""), Access::Read);
    job.idle_timeout(call.limits.idle_timeout).confine(confinement).change_env(call.env);
    job.env(IN_TURN, &call.ask.kind).env("GIT_CONFIG_PARAMETERS", no_push);
    job.env("PATH", commands_path(call)).env("GH_CONFIG_DIR", call.spool.path("gh"));
    job.env("GLAB_CONFIG_DIR", call.spool.path("glab"));
    Ok(())
}
