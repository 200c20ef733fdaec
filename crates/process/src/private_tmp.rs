//! A copy-on-write `/tmp` for a child, on Linux with user namespaces. Tests and the JVM name `/tmp`
//! whatever `TMPDIR` says. They see what is there, and what they write stays with their step.

use std::ffi::{CString, OsString};
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::OnceLock;

use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_bind_recursive, mount_change};
use rustix::process::{getegid, geteuid};
use rustix::thread::UnshareFlags;

use crate::sandbox::{PROBE, TMP, clear_work_folder, remove_layer};

/// Tried in a process of its own, since a namespace that turns out useless cannot be left.
pub fn works(layer: &Path) -> bool {
    static WORKS: OnceLock<bool> = OnceLock::new();
    *WORKS.get_or_init(|| {
        let mut probe = Command::new(crate::job::own_program());
        probe.arg(PROBE).arg(layer).stdin(Stdio::null()).stdout(Stdio::null());
        let works = probe.stderr(Stdio::null()).status().is_ok_and(|status| status.success());
        remove_layer(layer);
        works
    })
}

pub fn probe(layer: &OsString) -> ExitCode {
    let tried = gain_the_right_to_mount().and_then(|()| mount_for_this_thread(layer.as_ref(), &[]));
    tried.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Only while the process has one thread. Its children are the same user, with no more rights.
pub fn gain_the_right_to_mount() -> io::Result<()> {
    let (user, group) = (geteuid(), getegid().as_raw());
    if user.is_root() {
        return Ok(());
    }
    unshare(UnshareFlags::NEWUSER)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{0} {0} 1", user.as_raw()))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

/// Writes go to `layer`, except those below `writable`, which stay real.
pub fn mount_for_this_thread(layer: &Path, writable: &[PathBuf]) -> io::Result<()> {
    let (upper, work) = (layer.join("upper"), layer.join("work"));
    clear_work_folder(layer);
    [&upper, &work].into_iter().try_for_each(fs::create_dir_all)?;
    fs::set_permissions(&upper, fs::Permissions::from_mode(0o1777))?;
    unshare(UnshareFlags::NEWNS)?;
    mount_change("/", MountPropagationFlags::REC | MountPropagationFlags::DOWNSTREAM)?;

    // By descriptor: the paths may hold commas, and the real /tmp is about to be covered.
    let [real, upper, work] = [File::open(TMP)?, File::open(upper)?, File::open(work)?];
    let [real_path, upper_path, work_path] =
        [&real, &upper, &work].map(|dir| format!("/proc/thread-self/fd/{}", dir.as_raw_fd()));
    let sockets = sockets();
    register_home(layer)?;
    // Without `volatile`, the end of each command would wait for the whole disk to be written.
    let options = format!(
        "lowerdir={real_path},upperdir={upper_path},workdir={work_path},userxattr,volatile"
    );
    mount("overlay", TMP, "overlay", MountFlags::empty(), CString::new(options)?.as_c_str())?;
    for path in writable.iter().chain(&sockets) {
        if let Ok(inner) = path.strip_prefix(TMP) {
            // An earlier command of the step may have removed its view of it.
            match mount_bind_recursive(Path::new(&real_path).join(inner), path) {
                Ok(()) | Err(rustix::io::Errno::NOENT) => {}
                Err(cause) => return Err(cause.into()),
            }
        }
    }
    Ok(())
}

/// The JVM, among others, takes the home folder from the list of users and ignores `HOME`.
fn register_home(layer: &Path) -> io::Result<()> {
    const USERS: &str = "/etc/passwd";
    let (Ok(users), Ok(home)) = (fs::read_to_string(USERS), std::env::var("HOME")) else {
        return Ok(());
    };
    let own = geteuid().as_raw().to_string();
    let entry = |line: &str| match Vec::from_iter(line.split(':'))[..] {
        [name, word, id, group, about, _, shell] if id == own => {
            [name, word, id, group, about, &home, shell].join(":") + "\n"
        }
        _ => format!("{line}\n"),
    };
    let changed: String = users.lines().map(entry).collect();
    if changed != users {
        fs::write(layer.join("passwd"), changed)?;
        mount_bind_recursive(layer.join("passwd"), USERS)?;
    }
    Ok(())
}

/// Those of databases and the SSH agent, which cannot be reached through an overlay.
fn sockets() -> Vec<PathBuf> {
    let entries = fs::read_dir(TMP).into_iter().flatten().flatten();
    let sockets = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_socket()));
    let agent = std::env::var_os("SSH_AUTH_SOCK").map(PathBuf::from);
    sockets.map(|entry| entry.path()).chain(agent).collect()
}

#[expect(deprecated, reason = "it is unsound only for the table of open files, which stays shared")]
fn unshare(what: UnshareFlags) -> io::Result<()> {
    Ok(rustix::thread::unshare(what)?)
}
