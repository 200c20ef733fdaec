//! Keeping an agent's copy of its login the same as the user's. Programs renew a login by
//! replacing its file, which no link would survive, and the old token then stops working.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Mode, OFlags};

use super::Rules;

pub struct Logins(Vec<Login>);

struct Login {
    own: Place,
    users: Place,
    /// What both held when they were last the same.
    shared: Vec<u8>,
}

/// By its open folder, so that no link which the child makes is followed.
struct Place(OwnedFd, OsString);

impl Logins {
    /// Makes the copies. They are removed when this is dropped.
    pub fn lend(rules: Option<&Rules>) -> io::Result<Self> {
        let lend = |(own, users): &(OsString, OsString)| {
            let (own, users) = (Place::of(own.as_ref())?, Place::of(&fs::canonicalize(users)?)?);
            let shared = users.read()?;
            own.write(&shared).map(|()| Login { own, users, shared })
        };
        rules.iter().flat_map(|rules| &rules.logins).map(lend).collect::<Result<_, _>>().map(Self)
    }

    pub fn keep_the_same(&mut self) {
        for Login { own, users, shared } in &mut self.0 {
            // One that has shrunk is half written, or a logout after a renewal that came too late.
            let is_renewed = |now: &Vec<u8>| {
                now != shared
                    && now.len() >= shared.len() * 3 / 4
                    && serde_json::from_slice::<serde_json::Value>(now).is_ok()
            };
            let copied = match (users.read(), own.read()) {
                (Ok(now), _) if now != *shared => own.write(&now).map(|()| now),
                (Ok(_), Ok(now)) if is_renewed(&now) => users.write(&now).map(|()| now),
                _ => continue,
            };
            // What failed is tried again at the next call.
            copied.into_iter().for_each(|now| *shared = now);
        }
    }
}

impl Drop for Logins {
    fn drop(&mut self) {
        self.keep_the_same();
        for Login { own: Place(folder, name), .. } in &self.0 {
            let _ = rustix::fs::unlinkat(folder, name, AtFlags::empty());
        }
    }
}

impl Place {
    fn of(file: &Path) -> io::Result<Self> {
        let folder = File::open(file.with_file_name(""))?;
        Ok(Self(folder.into(), file.file_name().unwrap_or_default().to_owned()))
    }

    fn open(&self, name: &Path, how: OFlags) -> io::Result<File> {
        let how = how | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(rustix::fs::openat(&self.0, name, how, Mode::RUSR | Mode::WUSR)?.into())
    }

    fn read(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open(self.1.as_ref(), OFlags::RDONLY)?.take(1 << 20).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn write(&self, bytes: &[u8]) -> io::Result<()> {
        let draft = PathBuf::from(format!(".tribunal-{}", std::process::id()));
        self.open(&draft, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?.write_all(bytes)?;
        Ok(rustix::fs::renameat(&self.0, &draft, &self.0, &self.1)?)
    }
}
