//! Confining a child's writes: Landlock on Linux, Seatbelt on macOS. Reads and the network stay open.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use serde::{Deserialize, Serialize};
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

pub(crate) const TMP: &str = "/tmp";
/// The first argument that makes the binary try whether it can mount a private `/tmp`.
pub const PROBE: &str = "__probe-tmp";

/// Where the children of one step may write.
pub struct Confinement {
    temp: PathBuf,
    /// Nothing means anywhere.
    writable: Option<Vec<PathBuf>>,
    tmp: Tmp,
}

/// What a confined child can do in `/tmp`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Tmp {
    /// Its writes go to this folder.
    Private(OsString),
    Shared,
    ReadOnly,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Rules {
    writable: Vec<OsString>,
    tmp: Tmp,
}

impl Confinement {
    /// `elsewhere` is what may be written besides the checkout; nothing means that there is no sandbox.
    pub fn new(checkout: &Path, elsewhere: Option<Vec<PathBuf>>) -> Result<Self> {
        // Short, because tests make sockets in it; named after the checkout, so that a folder which
        // a killed process left is removed by the next.
        let temp = std::env::temp_dir()
            .join(format!("tribunal-{}", &digest(checkout.as_os_str().as_encoded_bytes())[..8]));
        remove_step_folder(&temp);
        let temp = (0..100)
            .map(|at| if at == 0 { temp.clone() } else { temp.with_extension(at.to_string()) })
            .find(|temp| std::fs::DirBuilder::new().mode(0o700).create(temp).is_ok());
        let temp = temp
            .ok_or("TMPDIR is missing, full or not writable")
            .could_not("create a temporary folder")?;
        let writable = elsewhere
            .map(|elsewhere| [vec![checkout.to_owned(), temp.clone()], elsewhere].concat());
        Ok(Self { temp, writable, tmp: Tmp::ReadOnly })
    }

    /// Lets children write to `/tmp`: to a private one, whose files go to `layer`, where the system
    /// allows that; else to the real one, unless that would open any of `protected`.
    #[must_use]
    pub fn with_tmp(mut self, layer: &Path, protected: &[&Path]) -> Self {
        let Some(writable) = &self.writable else { return self };
        let real = |path: &Path| path.canonicalize().unwrap_or(path.to_owned());
        let tmp = real(Path::new(TMP));
        remove_layer(layer);
        self.tmp = if writable.iter().any(|path| tmp.starts_with(real(path))) {
            Tmp::Shared
        } else if system::has_private_tmp(layer) {
            Tmp::Private(layer.into())
        } else if protected.iter().any(|path| real(path).starts_with(&tmp)) {
            Tmp::ReadOnly
        } else {
            Tmp::Shared
        };
        self
    }

    /// Whether children get a private `/tmp`, and find their `HOME` in the system's list of users.
    pub fn has_mounts(&self) -> bool {
        matches!(self.tmp, Tmp::Private(_))
    }

    pub fn temp(&self) -> &Path {
        &self.temp
    }

    pub fn writable(&self) -> Option<&[PathBuf]> {
        self.writable.as_deref()
    }

    pub(crate) fn rules(&self) -> Option<Rules> {
        let writable = self.writable()?.iter().map(Into::into).collect();
        Some(Rules { writable, tmp: self.tmp.clone() })
    }
}

impl Drop for Confinement {
    fn drop(&mut self) {
        remove_step_folder(&self.temp);
        if let Tmp::Private(layer) = &self.tmp {
            remove_layer(layer.as_ref());
        }
    }
}

/// What cannot be removed stays until `clean`, or the system's own cleaning.
fn remove_step_folder(dir: &Path) {
    let _ = std::fs::remove_dir_all(dir);
}

pub(crate) fn remove_layer(layer: &Path) {
    clear_work_folder(layer);
    remove_step_folder(layer);
}

/// An overlay leaves it unreadable, and with a mark that would refuse the next mount.
pub(crate) fn clear_work_folder(layer: &Path) {
    let work = layer.join("work/work");
    if work.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        for dir in [work.clone(), work.join("incompat"), work.join("incompat/volatile")] {
            let _ = std::fs::set_permissions(dir, PermissionsExt::from_mode(0o700));
        }
        let _ = std::fs::remove_dir_all(work);
    }
}

/// The name of this system's sandbox, if it has one that works.
pub fn available() -> Option<&'static str> {
    system::works().then_some(system::NAME)
}

pub use system::probe;

/// To be called while the process has one thread.
pub(crate) fn command(program: &OsStr, rules: Option<&Rules>) -> io::Result<Command> {
    rules.map_or_else(|| Ok(Command::new(program)), |rules| system::command(program, rules))
}

pub(crate) fn spawn(command: &mut Command, rules: Option<&Rules>) -> io::Result<Child> {
    match rules {
        Some(rules) => system::spawn(command, rules),
        None => command.spawn(),
    }
}

impl Rules {
    fn named(&self) -> Vec<PathBuf> {
        self.writable.iter().filter_map(|path| Path::new(path).canonicalize().ok()).collect()
    }

    fn all_writable(&self) -> Vec<PathBuf> {
        // On Linux this one is a link to our own open files, the spool among them.
        let devices =
            DEVICES.iter().filter(|device| !cfg!(target_os = "linux") || **device != "/dev/fd");
        let tmp = (!matches!(self.tmp, Tmp::ReadOnly)).then_some(&TMP);
        let common = devices.chain(tmp).filter_map(|path| Path::new(path).canonicalize().ok());
        self.named().into_iter().chain(common).collect()
    }
}

#[cfg(target_os = "linux")]
mod system {
    use landlock::{
        ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
        RulesetError, path_beneath_rules,
    };

    use super::*;
    use crate::private_tmp;
    pub use crate::private_tmp::{probe, works as has_private_tmp};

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

    pub(super) fn command(program: &OsStr, rules: &Rules) -> io::Result<Command> {
        if let Tmp::Private(_) = rules.tmp {
            private_tmp::gain_the_right_to_mount()?;
        }
        Ok(Command::new(program))
    }

    /// Mounts and Landlock bind a thread and its children, so the supervisor's other threads can still spool.
    pub(super) fn spawn(command: &mut Command, rules: &Rules) -> io::Result<Child> {
        let confined = || {
            if let Tmp::Private(layer) = &rules.tmp {
                command.current_dir(std::env::current_dir()?);
                private_tmp::mount_for_this_thread(layer.as_ref(), &rules.named())?;
            }
            restrict_this_thread(&rules.all_writable()).map_err(io::Error::other)?;
            command.spawn()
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
        let nothing = Rules { writable: Vec::new(), tmp: Tmp::ReadOnly };
        command(OsStr::new("/usr/bin/true"), &nothing)
            .and_then(|mut command| command.output())
            .is_ok_and(|output| output.status.success())
    }

    pub fn has_private_tmp(_: &Path) -> bool {
        false
    }

    pub fn probe(_: &OsString) -> std::process::ExitCode {
        std::process::ExitCode::FAILURE
    }

    pub(super) fn command(program: &OsStr, rules: &Rules) -> io::Result<Command> {
        let mut command = Command::new("/usr/bin/sandbox-exec");
        let mut profile = "(version 1)(allow default)(deny file-write*)".to_owned();
        // As parameters, so that no path is read as part of the profile.
        for (at, path) in rules.all_writable().iter().enumerate() {
            profile += &format!("(allow file-write* (subpath (param \"P{at}\")))");
            command
                .arg("-D")
                .arg([OsStr::new(&format!("P{at}=")), path.as_os_str()].join(OsStr::new("")));
        }
        command.arg("-p").arg(profile).arg(program);
        Ok(command)
    }

    pub(super) fn spawn(command: &mut Command, _: &Rules) -> io::Result<Child> {
        command.spawn()
    }
}
