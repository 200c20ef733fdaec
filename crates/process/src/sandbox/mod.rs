//! Confining a child to the files, sockets and variables that its step needs.

mod home;
#[cfg(target_os = "linux")]
pub(crate) mod linux;
mod logins;
#[cfg(target_os = "linux")]
mod mounts;
mod programs;
mod refusals;
mod rules;
#[cfg_attr(target_os = "linux", expect(dead_code, reason = "built here to be type-checked"))]
pub(crate) mod seatbelt;
mod variables;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tribunal_core::ids::digest;
use tribunal_core::{Context, Result};

pub use home::{Entry, Home, in_users_home, users_home};
#[cfg(target_os = "linux")]
pub(crate) use linux as system;
pub(crate) use logins::Logins;
pub use rules::{Access, Rules};
#[cfg(not(target_os = "linux"))]
pub(crate) use seatbelt as system;
pub use system::{gaps, has_namespaces, probe};
pub use variables::{MODEL_KEYS, is_bundlers_login, named_in, without_passwords};

/// The first argument that makes the binary try whether it can have mounts of its own.
pub const PROBE: &str = "__probe-mounts";

/// The name of this system's sandbox, if it has one that works.
pub fn available() -> Option<&'static str> {
    system::works().then_some(system::NAME)
}

/// What the children of one step can reach. A clone can be given more, and shares its folders.
#[derive(Clone)]
pub struct Confinement {
    temp: Arc<Temp>,
    /// Nothing if there is no sandbox.
    pub sandbox: Option<Sandboxed>,
    /// The variables with credentials, each with what is left of it.
    withheld: BTreeMap<String, Option<String>>,
}

#[derive(Clone)]
pub struct Sandboxed {
    pub rules: Rules,
    pub home: Home,
}

struct Temp(PathBuf);

impl Confinement {
    /// `name` is one that no other confinement has meanwhile. `keys` name variables that hold
    /// credentials, whatever they are called.
    pub fn new(name: &Path, mut sandbox: Option<Sandboxed>, keys: &[String]) -> Result<Self> {
        // Short, because tests make sockets in it; the same each time, so that a folder which a
        // killed process left is removed by the next.
        let temp = std::env::temp_dir()
            .join(format!("tribunal-{}", &digest(name.as_os_str().as_encoded_bytes())[..8]));
        drop(Temp(temp.clone()));
        let temp = (0..100)
            .map(|at| if at == 0 { temp.clone() } else { temp.with_extension(at.to_string()) })
            .find(|temp| std::fs::DirBuilder::new().mode(0o700).create(temp).is_ok());
        let temp = temp
            .ok_or("TMPDIR is missing, full or not writable")
            .could_not("create a temporary folder")?;
        if let Some(Sandboxed { rules, home }) = &mut sandbox {
            [&temp, home.dir()].iter().for_each(|it| rules.open(it, Access::Write));
            rules.give_tmp(temp.with_extension("tmp"));
        }
        Ok(Self { temp: Arc::new(Temp(temp)), sandbox, withheld: variables::credentials(keys) })
    }

    pub fn temp(&self) -> &Path {
        &self.temp.0
    }

    /// Nothing means the user's own.
    pub fn home(&self) -> Option<&Home> {
        self.sandbox.as_ref().map(|sandbox| &sandbox.home)
    }

    pub fn open(&mut self, path: &Path, access: Access) {
        self.sandbox.iter_mut().for_each(|sandbox| sandbox.rules.open(path, access));
    }

    /// Lets variables through. A name that ends in `*` stands for all that start so.
    pub fn pass<S: AsRef<str>>(&mut self, names: impl IntoIterator<Item = S>) {
        for wanted in names {
            let wanted = wanted.as_ref();
            let start = wanted.strip_suffix('*');
            self.withheld
                .retain(|name, _| !start.map_or(name == wanted, |start| name.starts_with(start)));
        }
    }

    pub fn withheld(&self) -> impl Iterator<Item = &str> {
        self.withheld.keys().map(String::as_str)
    }

    /// How a child's variables differ from this process's. One with no value is removed.
    pub fn variables(&self) -> BTreeMap<String, Option<OsString>> {
        let withheld =
            self.withheld.iter().map(|(name, left)| (name.clone(), left.clone().map(Into::into)));
        let temp = ("TMPDIR".to_owned(), Some(self.temp().into()));
        withheld.chain(self.home().into_iter().flat_map(Home::variables)).chain([temp]).collect()
    }
}

impl Sandboxed {
    /// Shows a file or folder of the user's at `usual` in the step's home folder, if it exists.
    pub fn link(&mut self, usual: impl Into<PathBuf>, real: &Path, access: Access) {
        if real.exists() {
            self.rules.open(real, access);
            self.home.put(usual, Entry::Link(real.to_owned()));
        }
    }

    /// To read, with what the links in it lead to: people keep such files among their dotfiles.
    pub fn link_settings(&mut self, usual: impl Into<PathBuf>, real: &Path) {
        self.link(usual, real, Access::Read);
        rules::entries(real).for_each(|it| _ = self.rules.open_unless_protected(&it.path()));
    }

    /// A JSON file of the user's that the child gets at `usual`, and can renew.
    pub fn lend_login(&mut self, usual: &Path, real: &Path) {
        self.rules.logins.push((self.home.dir().join(usual).into(), real.into()));
    }

    /// For a path that the user has named: all that is below it is opened too.
    pub fn link_named(&mut self, real: &Path, access: Access) {
        self.rules.open_all(real, access);
        let Ok(inner) = real.strip_prefix(users_home()) else { return };
        if inner.as_os_str().is_empty() {
            rules::entries(real).for_each(|it| self.link(it.file_name(), &it.path(), access));
        } else {
            self.link(inner, real, access);
        }
    }
}

/// What cannot be removed stays until the system's own cleaning.
impl Drop for Temp {
    fn drop(&mut self) {
        for dir in [&self.0, &self.0.with_extension("tmp")] {
            let _ = crate::remove(dir);
        }
    }
}
