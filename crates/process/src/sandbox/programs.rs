//! Opening what a program needs to run, wherever the user has installed it.

use std::collections::BTreeSet;
use std::iter::successors;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::rules::entries;
use super::{Access, Rules, users_home};

/// Only these are opened beside a `bin`, since people keep logins and projects there too.
const BESIDE_PROGRAMS: &[&str] = &["include", "lib", "lib64", "libexec", "share"];
/// A folder with one of these is an installation, all of which is opened.
const INSTALLED: &[&str] =
    &["Cellar", "conda-meta", "lib/jrt-fs.jar", "libexec", "pkg/tool", "pyvenv.cfg"];
/// Their thousands of programs are the system's own.
const SYSTEM_PROGRAMS: &[&str] = &["/usr/bin", "/usr/sbin"];

impl Rules {
    /// Folders such as those of the `PATH`, and the installations that they and their links lead to.
    pub fn open_programs_in(&mut self, folders: impl IntoIterator<Item = PathBuf>) {
        let (mut waiting, mut seen) = (Vec::from_iter(folders), BTreeSet::new());
        while let Some(folder) = waiting.pop() {
            let Ok(real) = folder.canonicalize() else { continue };
            if !folder.is_absolute() || SYSTEM_PROGRAMS.iter().any(|it| real == Path::new(it)) {
                continue;
            }
            let is_open = self.open_unless_protected(&folder);
            // A step could have put any link in a folder that it can write to.
            if !is_open || self.access(&real) == Access::Write || !seen.insert(real.clone()) {
                continue;
            }
            self.open_installation_of(&real);
            for program in entries(&real).map(|it| it.path()).filter(|it| it.is_file()) {
                // Each link on the way counts: a virtual environment's Python is one.
                let leads_to = |file: &PathBuf| Some(file.with_file_name(file.read_link().ok()?));
                let files = [program.clone()].into_iter().chain(started_by(&program));
                for file in files.flat_map(|file| successors(Some(file), leads_to)) {
                    let Ok(folder) = file.with_file_name("").canonicalize() else { continue };
                    if self.access(&folder) == Access::Closed {
                        self.open_installation_of(&folder);
                        waiting.extend(Some(folder).filter(|it| it.ends_with("bin")));
                    }
                    if file != program || file.is_symlink() {
                        self.open(&file, Access::Read);
                    }
                }
            }
        }
    }

    /// A program that the user has configured, or a file among its arguments, with what is beside it.
    pub fn open_program(&mut self, file: &Path) {
        if let Some(real) = file.canonicalize().ok().filter(|it| file.is_absolute() && it.is_file())
        {
            self.open(file, Access::Read);
            self.open_programs_in([real.with_file_name("")]);
        }
    }

    pub fn open_unless_protected(&mut self, path: &Path) -> bool {
        let home = users_home();
        let is_shared = [".cache", ".config", ".local", ".local/share", ".local/state"]
            .iter()
            .any(|name| home.join(name) == path);
        let may_open = !is_shared && !self.holds_protected(path);
        if may_open {
            self.open(path, Access::Read);
        }
        may_open
    }

    fn open_installation_of(&mut self, programs: &Path) {
        let packages = programs.ancestors().filter(|it| it.ends_with("node_modules")).last();
        packages.into_iter().for_each(|it| _ = self.open_unless_protected(it));
        let is_bin = programs.file_name().is_some_and(|it| it.as_encoded_bytes().ends_with(b"bin"));
        let Some(top) = programs.parent().filter(|top| is_bin && !self.holds_protected(top)) else {
            return;
        };
        let is_installation = INSTALLED.iter().any(|sign| top.join(sign).exists());
        if !is_installation || !self.open_unless_protected(top) {
            BESIDE_PROGRAMS.iter().for_each(|it| _ = self.open_unless_protected(&top.join(it)));
        }
        self.close(&top.join("etc/npmrc"));
    }
}

/// The programs that a short script names by their paths, as launchers and shims do.
fn started_by(script: &Path) -> Vec<PathBuf> {
    let is_short = script.metadata().is_ok_and(|it| it.len() <= 2000);
    let text = is_short.then(|| std::fs::read_to_string(script).ok()).flatten().unwrap_or_default();
    let words = text.strip_prefix("#!").unwrap_or_default().split([' ', '\n', '\t', '"', '\'']);
    let is_program = |file: &PathBuf| {
        file.is_absolute() && file.metadata().is_ok_and(|it| it.is_file() && it.mode() & 0o111 != 0)
    };
    words.map(PathBuf::from).filter(is_program).collect()
}
