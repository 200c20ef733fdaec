//! Confining a child's writes: Landlock on Linux, Seatbelt on macOS. Reads and the network stay open.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use tribunal_core::ids::digest;
use tribunal_core::{Context, Result};

const DEVICES: &[&str] = &[
    "/dev/fd",
    "/dev/full",
    "/dev/null",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/shm",
    "/dev/tty",
    "/dev/zero",
];

/// Where the children of one step may write.
pub struct Confinement {
    temp: PathBuf,
    /// Nothing means anywhere.
    writable: Option<Vec<PathBuf>>,
}

impl Confinement {
    /// `elsewhere` is what may be written besides the checkout; nothing means that there is no sandbox.
    pub fn new(checkout: &Path, elsewhere: Option<Vec<PathBuf>>) -> Result<Self> {
        // Short, because tests make sockets in it; named after the checkout, so that a folder which
        // a killed process left is removed by the next.
        let temp = std::env::temp_dir()
            .join(format!("tribunal-{}", &digest(checkout.as_os_str().as_encoded_bytes())[..8]));
        let _ = std::fs::remove_dir_all(&temp);
        let temp = (0..100)
            .map(|at| if at == 0 { temp.clone() } else { temp.with_extension(at.to_string()) })
            .find(|temp| std::fs::DirBuilder::new().mode(0o700).create(temp).is_ok());
        let temp = temp
            .ok_or("TMPDIR is missing, full or not writable")
            .could_not("create a temporary folder")?;
        let writable = elsewhere
            .map(|elsewhere| [vec![checkout.to_owned(), temp.clone()], elsewhere].concat());
        Ok(Self { temp, writable })
    }

    pub fn temp(&self) -> &Path {
        &self.temp
    }

    pub fn writable(&self) -> Option<&[PathBuf]> {
        self.writable.as_deref()
    }
}

impl Drop for Confinement {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.temp);
    }
}

/// The name of this system's sandbox, if it has one that works.
pub fn available() -> Option<&'static str> {
    system::works().then_some(system::NAME)
}

pub(crate) fn command(program: &OsStr, writable: Option<&[OsString]>) -> Command {
    writable.map_or_else(
        || Command::new(program),
        |writable| system::command(program, &existing(writable)),
    )
}

pub(crate) fn spawn(command: &mut Command, writable: Option<&[OsString]>) -> io::Result<Child> {
    match writable {
        Some(writable) => system::spawn(command, &existing(writable)),
        None => command.spawn(),
    }
}

fn existing(writable: &[OsString]) -> Vec<PathBuf> {
    // On Linux this one is a link to our own open files, the spool among them.
    let devices = DEVICES
        .iter()
        .filter(|device| !cfg!(target_os = "linux") || **device != "/dev/fd")
        .map(Path::new);
    writable
        .iter()
        .map(Path::new)
        .chain(devices)
        .filter_map(|path| path.canonicalize().ok())
        .collect()
}

#[cfg(target_os = "linux")]
mod system {
    use landlock::{
        ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
        RulesetError, path_beneath_rules,
    };

    use super::*;

    pub const NAME: &str = "Landlock";

    fn restrict_this_thread(writable: &[PathBuf]) -> Result<(), RulesetError> {
        // The first version forbids every move between folders, which breaks builds.
        let needed = Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_write(ABI::V2))?;
        let writes = AccessFs::from_write(ABI::V3);
        let rules =
            needed.set_compatibility(CompatLevel::BestEffort).handle_access(writes)?.create()?;
        rules.add_rules(path_beneath_rules(writable, writes))?.restrict_self().map(drop)
    }

    pub fn works() -> bool {
        std::thread::spawn(|| restrict_this_thread(&[]).is_ok()).join().unwrap_or(false)
    }

    pub fn command(program: &OsStr, _: &[PathBuf]) -> Command {
        Command::new(program)
    }

    /// Landlock binds a thread and its children, so the keeper's other threads can still spool.
    pub fn spawn(command: &mut Command, writable: &[PathBuf]) -> io::Result<Child> {
        let confined = || {
            restrict_this_thread(writable).map_err(io::Error::other).and_then(|()| command.spawn())
        };
        std::thread::scope(|scope| scope.spawn(confined).join())
            .unwrap_or_else(|_| Err(io::Error::other("the sandbox failed")))
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::*;

    pub const NAME: &str = "Seatbelt (untested)";

    pub fn works() -> bool {
        command(OsStr::new("/usr/bin/true"), &[])
            .output()
            .is_ok_and(|output| output.status.success())
    }

    pub fn command(program: &OsStr, writable: &[PathBuf]) -> Command {
        let mut command = Command::new("/usr/bin/sandbox-exec");
        let mut profile = "(version 1)(allow default)(deny file-write*)".to_owned();
        // As parameters, so that no path is read as part of the profile.
        for (at, path) in writable.iter().enumerate() {
            profile += &format!("(allow file-write* (subpath (param \"P{at}\")))");
            command
                .arg("-D")
                .arg([OsStr::new(&format!("P{at}=")), path.as_os_str()].join(OsStr::new("")));
        }
        command.arg("-p").arg(profile).arg(program);
        command
    }

    pub fn spawn(command: &mut Command, _: &[PathBuf]) -> io::Result<Child> {
        command.spawn()
    }
}
