//! A second copy of this binary that outlives its terminal and whoever started it.

use std::path::Path;
use std::process::Stdio;

use tokio::process::{Child, Command};
use tribunal_core::{Context, Result};

/// The first argument that makes the binary the detached owner of a run.
pub const ARGUMENT: &str = "__detached";

/// It is to call [`leave_the_terminal`] first.
pub fn spawn(run: &str, dir: &Path) -> Result<Child> {
    let mut command = Command::new(crate::job::own_program());
    command.arg0("tribunal").args([ARGUMENT, run]).current_dir(dir);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().could_not("start the run's own process")
}

pub fn leave_the_terminal() -> Result<()> {
    rustix::process::setsid().map(drop).could_not("leave the terminal")
}
