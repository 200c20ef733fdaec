//! What Linux's namespaces add: closed folders look empty, so that tools which search them go on
//! and nothing in them can be touched; `/tmp` is the step's own; and a gate can be off the network.

use std::fs;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use rustix::mount::{
    MountFlags, MountPropagationFlags, mount, mount_bind_recursive, mount_change, mount_remount,
};
use rustix::net::{AddressFamily, SendFlags, SocketType};
use rustix::process::{getegid, geteuid};
use rustix::thread::UnshareFlags;

use super::rules::{TMP, entries, sockets_in};
use super::{Access, Rules};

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

pub fn try_one() -> io::Result<()> {
    own_mounts().and_then(|()| cover(Path::new(TMP)))
}

/// For this thread.
pub fn show_only_what_is_open(rules: &Rules, own_tmp: &Path) -> io::Result<()> {
    own_mounts()?;
    replace_system_files(own_tmp)?;
    // Older kernels' Landlock does not stop sockets. Those of Docker and of systemd are here.
    let run = entries("/run").map(|it| it.path()).filter(|it| !it.is_symlink());
    for socket in run.chain(["/run".into()]).flat_map(sockets_in) {
        if rules.access(&socket) == Access::Read {
            cover(&socket)?;
        }
    }

    let mut wanted = rules.paths.clone();
    let one_mount = rules.one_mount.as_ref().map(PathBuf::from);
    wanted.extend(one_mount.iter().map(|it| (it.clone(), Access::Write)));
    // By descriptor, since their paths are about to be covered.
    let held = |path: &Path| rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
    let sources = Vec::from_iter(wanted.keys().map(|path| held(path).ok()));
    let own_tmp = held(own_tmp)?;
    // What each mount so far shows.
    let mut mounted: Vec<(&Path, Access)> = Vec::new();
    for ((path, &access), source) in wanted.iter().zip(sources) {
        let Some(source) = source else { continue };
        let around = mounted.iter().rev().find(|(above, _)| path.starts_with(above)).map(|it| it.1);
        match (around, access) {
            (_, Access::Closed) if path == Path::new(TMP) => bind(&own_tmp, path)?,
            (None | Some(Access::Read), Access::Closed) => cover(path)?,
            (Some(Access::Closed), Access::Read) => {
                bind(&source, path).and_then(|()| seal(path))?
            }
            (Some(Access::Closed | Access::Read), Access::Write) => bind(&source, path)?,
            _ => continue,
        }
        mounted.push((path, access));
    }
    // Other programs' shared memory and terminals. Where this fails, the step shares the real ones.
    if !std::env::temp_dir().starts_with("/dev/shm")
        && !std::env::current_dir()?.starts_with("/dev/shm")
    {
        let _ = mount("tmpfs", "/dev/shm", "tmpfs", MountFlags::empty(), c"mode=1777");
    }
    let _ = mount("devpts", "/dev/pts", "devpts", MountFlags::empty(), c"newinstance,ptmxmode=666");
    for (link, target) in rules.links.iter().filter(|(link, _)| !link.is_symlink()) {
        // One that the step has replaced in its `/tmp` is its own loss.
        let _ = make_folder_for(link).and_then(|()| std::os::unix::fs::symlink(target, link));
    }
    Ok(())
}

/// For this thread: a network of its own, which has only a loopback.
pub fn leave_the_network() -> io::Result<()> {
    unshare(UnshareFlags::NEWNET)?;
    // A netlink header with RTM_NEWLINK as a request, then interface 1 with the flag IFF_UP.
    let header = [&32_u32.to_ne_bytes()[..], &16_u16.to_ne_bytes(), &1_u16.to_ne_bytes(), &[0; 8]];
    let bring_up = [header.concat(), [0_u32, 1, 1, 1].map(u32::to_ne_bytes).concat()].concat();
    let kernel = rustix::net::socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    Ok(rustix::net::send(kernel, &bring_up, SendFlags::empty()).map(drop)?)
}

fn own_mounts() -> io::Result<()> {
    unshare(UnshareFlags::NEWNS)?;
    Ok(mount_change("/", MountPropagationFlags::REC | MountPropagationFlags::DOWNSTREAM)?)
}

fn cover(path: &Path) -> io::Result<()> {
    Ok(match path.is_dir() {
        true => mount("tmpfs", path, "tmpfs", MountFlags::empty(), c"mode=755"),
        false => mount_bind_recursive("/dev/null", path),
    }?)
}

fn bind(source: &OwnedFd, path: &Path) -> io::Result<()> {
    let source = PathBuf::from(format!("/proc/thread-self/fd/{}", source.as_raw_fd()));
    make_folder_for(path)?;
    if path.is_symlink() {
        fs::remove_file(path)?;
    }
    if !path.exists() {
        if source.is_dir() { fs::create_dir(path) } else { fs::write(path, "") }?;
    }
    Ok(mount_bind_recursive(source, path)?)
}

/// An earlier command of the step can have put a link on the way, in its `/tmp`.
fn make_folder_for(path: &Path) -> io::Result<()> {
    if let Some(link) = path.ancestors().skip(1).find(|it| it.is_symlink()) {
        return Err(io::Error::other(format!("{} has become a link", link.display())));
    }
    fs::create_dir_all(path.parent().unwrap_or(path))
}

/// Makes a mount read-only. The flags that it has must be named again.
fn seal(path: &Path) -> io::Result<()> {
    let has = MountFlags::from_bits_retain(rustix::fs::statvfs(path)?.f_flag.bits() as u32);
    let kept = has & (MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC);
    Ok(mount_remount(path, kept | MountFlags::BIND | MountFlags::RDONLY, "")?)
}

/// `spare` is a folder that can be covered for a moment, to hold the copies.
fn replace_system_files(spare: &Path) -> io::Result<()> {
    const USERS: &str = "/etc/passwd";
    // The JVM and SSH take the home folder from the list of users, and ignore `HOME`.
    let (own, home) = (geteuid().as_raw().to_string(), std::env::var("HOME").unwrap_or_default());
    let entry = |line: &str| match Vec::from_iter(line.split(':'))[..] {
        [name, word, id, group, about, _, shell] if id == own => {
            [name, word, id, group, about, &home, shell].join(":") + "\n"
        }
        _ => format!("{line}\n"),
    };
    let users = fs::read_to_string(USERS).map(|it| (USERS.into(), it.lines().map(entry).collect()));
    // Here root's files seem to be nobody's, and SSH refuses settings from a stranger.
    let ssh =
        ["/etc/ssh/ssh_config.d", "/etc/crypto-policies/back-ends"].into_iter().flat_map(entries);
    let ssh = ssh.map(|it| it.path()).filter(|it| it.to_string_lossy().contains("ssh"));
    let ssh = ssh.filter_map(|file| fs::read_to_string(&file).ok().map(|text| (file, text)));
    cover(spare)?;
    for (at, (file, text)) in ssh.chain(users).enumerate() {
        let copy = spare.join(at.to_string());
        fs::write(&copy, text)?;
        fs::set_permissions(&copy, PermissionsExt::from_mode(0o644))?;
        mount_bind_recursive(copy, file)?;
    }
    Ok(rustix::mount::unmount(spare, rustix::mount::UnmountFlags::DETACH)?)
}

#[expect(deprecated, reason = "it is unsound only for the table of open files, which stays shared")]
fn unshare(what: UnshareFlags) -> io::Result<()> {
    Ok(rustix::thread::unshare(what)?)
}
