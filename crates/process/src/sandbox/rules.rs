//! Which paths a child may read and write, in a form that each system's sandbox can enforce.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{system, users_home};

pub(super) const TMP: &str = "/tmp";
/// The folders below `/` that are the system's. All others hold people's files.
const SYSTEM: &str = "Applications Library System bin dev etc gnu lib lib32 lib64 libx32 nix opt \
                      private proc run sbin snap sys usr var";
const PRIVATE: &str =
    "/run/credentials /run/media /run/secrets /run/user /tmp /var/home /var/tmp /var/www";
const DEVICES: &str = "/dev/full /dev/null /dev/ptmx /dev/pts /dev/shm /dev/tty /dev/zero";
/// How the paths of sockets start that give no control of the machine: databases, names and logs.
const SERVICES: &str = "/run/avahi-daemon/socket /run/mysqld/mysql /run/nscd/socket \
    /run/postgresql/.s. /run/redis/redis /run/systemd/journal/dev-log /run/systemd/resolve/io. \
    /run/systemd/userdb/io. /tmp/.s.PGSQL /tmp/mongodb /tmp/mysql /tmp/redis \
    /var/lib/mysql/mysql /var/lib/sss/pipes/nss /var/run/mDNSResponder";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Access {
    Closed,
    Read,
    /// For a socket, this is to connect.
    Write,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Rules {
    /// By real path. The nearest one above a path counts; with none it can be read.
    #[serde(with = "by_path")]
    pub(super) paths: BTreeMap<PathBuf, Access>,
    /// The symbolic links on the way to what was opened, with their targets.
    #[serde(with = "by_path")]
    pub(super) links: BTreeMap<PathBuf, OsString>,
    /// The folder that is the child's `/tmp`, where it has mounts of its own.
    pub(super) own_tmp: Option<OsString>,
    /// A closed folder that stays one mount, so that hard links work among its open parts.
    pub(super) one_mount: Option<OsString>,
    /// Files in the child's home folder, each with the user's that it is a copy of.
    pub(super) logins: Vec<(OsString, OsString)>,
    /// What must not be opened by way of something else.
    #[serde(skip)]
    protected: Vec<PathBuf>,
    pub only_loopback: bool,
}

impl Rules {
    /// The system can be read. The home folder and `protected` are closed, wherever they are.
    pub fn new(protected: &[&Path], checkouts: &Path) -> Self {
        let mut rules = Self::default();
        let home = users_home();
        let protected = protected.iter().copied().chain([&*home, checkouts]);
        rules.protected = protected.filter_map(|path| path.canonicalize().ok()).collect();
        rules.one_mount = Some(checkouts.into()).filter(|_| !checkouts.starts_with(TMP));

        let is_peoples = |it: &fs::DirEntry| {
            !it.path().is_symlink() && !SYSTEM.split(' ').any(|name| it.file_name() == name)
        };
        let is_disk = |it: &fs::DirEntry| it.file_type().is_ok_and(|kind| kind.is_block_device());
        let disks =
            entries("/dev").filter(|it| rustix::process::geteuid().is_root() && is_disk(it));
        let closed = entries("/").filter(is_peoples).chain(disks).map(|it| it.path());
        for path in closed.chain(PRIVATE.split(' ').map(Into::into)).chain(rules.protected.clone())
        {
            rules.close(&path);
        }

        // Under WSL it is a link into /mnt.
        rules.open(Path::new("/etc/resolv.conf"), Access::Read);
        DEVICES.split(' ').for_each(|device| rules.open(Path::new(device), Access::Write));
        for start in SERVICES.split_whitespace() {
            for socket in sockets_in(Path::new(start).with_file_name("")) {
                if socket.to_string_lossy().starts_with(start) {
                    rules.open(&socket, Access::Write);
                }
            }
        }
        rules
    }

    /// Of a real path.
    pub fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|it| self.paths.get(it).copied()).unwrap_or(Access::Read)
    }

    /// Unless it is in a writable folder, where no sandbox could keep it closed.
    pub fn close(&mut self, path: &Path) {
        if let Ok(real) = path.canonicalize()
            && real.parent().is_some()
            && self.access(&real) == Access::Read
        {
            self.paths.insert(real, Access::Closed);
        }
    }

    /// What is closed below a readable path stays closed. Nothing happens if it does not exist.
    pub fn open(&mut self, path: &Path, access: Access) {
        if !path.is_absolute() || !path.exists() {
            return;
        }
        let real = self.follow(path);
        if access == Access::Write {
            self.paths.retain(|other, _| !other.starts_with(&real));
        }
        if self.access(&real) < access {
            self.paths.insert(real, access);
        }
    }

    pub(super) fn open_all(&mut self, path: &Path, access: Access) {
        let Ok(real) = path.canonicalize() else { return };
        self.paths.retain(|other, its| !other.starts_with(&real) || *its > access);
        self.open(path, access);
    }

    /// For a folder that was opened for writing, in a closed one.
    pub fn make_read_only(&mut self, path: &Path) {
        if let Some(access) = path.canonicalize().ok().and_then(|real| self.paths.get_mut(&real)) {
            *access = Access::Read;
        }
    }

    /// Whether it is the user's home folder, checkout or state, or has one of them below it.
    pub fn holds_protected(&self, path: &Path) -> bool {
        let real = path.canonicalize().unwrap_or(path.to_owned());
        real == Path::new(TMP) || self.protected.iter().any(|it| it.starts_with(&real))
    }

    /// Tests and the JVM write to `/tmp` whatever `TMPDIR` says. They get `own` in its place where
    /// the system allows; else the real one, unless that would open anything protected.
    pub(super) fn give_tmp(&mut self, own: PathBuf) {
        let _ = crate::remove(&own);
        if system::has_namespaces() && fs::DirBuilder::new().mode(0o700).create(&own).is_ok() {
            self.own_tmp = Some(own.into());
            return;
        }
        // On macOS, `mktemp` takes the user's temporary folder whatever `TMPDIR` says.
        let users = cfg!(target_os = "macos").then(std::env::temp_dir);
        for shared in users.into_iter().chain([TMP.into()]).filter_map(|it| it.canonicalize().ok())
        {
            if !self.protected.iter().any(|it| it.starts_with(&shared)) {
                // What is open below it stays named, since its sockets can be reached.
                self.paths.retain(|it, its| !it.starts_with(&shared) || *its == Access::Write);
                self.paths.insert(shared, Access::Write);
            }
        }
    }

    /// Whether children find their `HOME` in the system's list of users.
    pub fn has_mounts(&self) -> bool {
        self.own_tmp.is_some()
    }

    /// The real path of one that exists.
    fn follow(&mut self, path: &Path) -> PathBuf {
        let mut real = PathBuf::new();
        for part in path.components() {
            match part {
                Component::ParentDir => _ = real.pop(),
                part => real.push(part),
            }
            if let Ok(target) = real.read_link() {
                self.links.insert(real.clone(), target.clone().into());
                real = self.follow(&real.with_file_name(target));
            }
        }
        real
    }
}

pub(super) fn entries(dir: impl AsRef<Path>) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(dir).into_iter().flatten().flatten()
}

pub(super) fn sockets_in(dir: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    entries(dir).filter(|it| it.file_type().is_ok_and(|kind| kind.is_socket())).map(|it| it.path())
}

/// As pairs, since a path need not be text.
mod by_path {
    use super::*;

    pub fn serialize<S: serde::Serializer, T: Serialize>(
        map: &BTreeMap<PathBuf, T>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.collect_seq(map.iter().map(|(path, value)| (path.as_os_str(), value)))
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(
        from: D,
    ) -> Result<BTreeMap<PathBuf, T>, D::Error> {
        let pairs = Vec::<(OsString, T)>::deserialize(from)?;
        Ok(pairs.into_iter().map(|(path, value)| (path.into(), value)).collect())
    }
}
