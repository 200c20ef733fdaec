//! Finding a tool's config and what it extends, while noting what was read and what went wrong.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::Value;
use tribunal_core::text::one_line;

use crate::formats::Fault;
use crate::formats::opaque::{Opaque, without_opaque};
use crate::settings::strings;
use crate::store::{Config, Files, Store};

const MAX_WARNINGS: usize = 50;
const WARNING_WIDTH: usize = 400;
/// Files that extend each other twice over would be followed an exponential number of times.
const MAX_FOLLOWED: usize = 100;

/// Finds the file that a config in a folder names.
pub type Locate = fn(&mut Store, &Path, &str) -> Option<PathBuf>;

/// One `.editorconfig`, parsed.
pub struct EditorConfig {
    pub name: String,
    pub bytes: usize,
    pub is_root: bool,
    pub sections: Vec<ec4rs::Section>,
}

pub struct Reader<'a> {
    pub store: Store<'a>,
    pub editorconfigs: HashMap<PathBuf, Option<Rc<EditorConfig>>>,
    /// The size of every config that was used, each time it was: a measure of the work done.
    pub bytes_used: usize,
    warnings: Vec<String>,
    sources: Vec<String>,
    /// The configs whose `extends` is being followed, outermost first.
    extending: Vec<String>,
    followed: usize,
}

impl<'a> Reader<'a> {
    pub fn new(files: &'a dyn Files, root: &'a Path) -> Self {
        let (editorconfigs, warnings, sources, extending) = Default::default();
        let store = Store::new(files, root);
        Self { store, editorconfigs, bytes_used: 0, warnings, sources, extending, followed: 0 }
    }

    /// The files that were used for one tool. The next tool starts afresh.
    pub fn take_sources(&mut self) -> Vec<String> {
        self.followed = 0;
        std::mem::take(&mut self.sources)
    }

    pub fn into_warnings(self) -> Vec<String> {
        self.warnings
    }

    pub fn warn(&mut self, warning: &str) {
        if self.warnings.len() > MAX_WARNINGS {
            return;
        }
        let warning = one_line(warning, WARNING_WIDTH);
        if !self.warnings.contains(&warning) {
            let is_full = self.warnings.len() == MAX_WARNINGS;
            self.warnings.push(if is_full { "more warnings are left out".into() } else { warning });
        }
    }

    /// Warns at the first line that has `word`, outside a comment if possible.
    pub fn warn_at(&mut self, config: &Config, word: &str, message: &str) {
        if self.warnings.len() > MAX_WARNINGS {
            return;
        }
        let has_word = |line: &str| {
            let is_comment = line.trim_start().starts_with(['/', '#', '*']);
            let mut ends = line.match_indices(word).map(|(start, _)| &line[start + word.len()..]);
            !is_comment && ends.any(|rest| !rest.starts_with(char::is_alphanumeric))
        };
        let line = config.text.lines().position(has_word).map(|index| index + 1);
        self.warn(&Fault::new(line, message).in_file(&config.name));
    }

    pub fn note_source(&mut self, name: &str) {
        if !self.sources.iter().any(|source| source == name) {
            self.sources.push(name.to_owned());
        }
    }

    fn note_use(&mut self, config: &Config) {
        self.bytes_used += config.bytes;
        self.note_source(&config.name);
        config.imports.iter().for_each(|name| self.note_source(name));
        config.warnings.iter().for_each(|warning| self.warn(warning));
    }

    /// The first of `names` in a folder. `package.json#/prettier` names a part of a file. A broken
    /// config counts, since its tool would stop there too.
    pub fn in_folder(&mut self, folder: &Path, names: &[&str]) -> Option<Rc<Config>> {
        let config = names.iter().find_map(|name| match name.split_once('#') {
            None => self.store.config(&folder.join(name)),
            Some((name, pointer)) => {
                let shared = self.store.config(&folder.join(name))?;
                shared.warnings.iter().for_each(|warning| self.warn(warning));
                self.expect_object(&shared, &shared.value);
                shared.part(pointer).map(Rc::new)
            }
        })?;
        self.note_use(&config);
        Some(config)
    }

    pub fn nearest(&mut self, folder: &Path, names: &[&str]) -> Option<Rc<Config>> {
        self.store.upwards(folder).into_iter().find_map(|folder| self.in_folder(folder, names))
    }

    /// Visits the config that `from` names, unless it is missing or closes a cycle.
    pub fn follow<T>(
        &mut self,
        from: &Config,
        name: &str,
        locate: Locate,
        visit: impl FnOnce(&mut Self, Rc<Config>) -> T,
    ) -> Option<T> {
        self.followed += 1;
        if self.followed > MAX_FOLLOWED {
            if self.followed == MAX_FOLLOWED + 1 {
                self.warn_at(from, name, &format!("stopped after following {MAX_FOLLOWED} files"));
            }
            return None;
        }
        let path = locate(&mut self.store, from.folder(), name);
        let Some(base) = path.and_then(|path| self.store.config(&path)) else {
            self.warn_at(from, name, &format!("`{name}` was not found in the project"));
            return None;
        };
        self.extending.push(from.name.clone());
        let visited = if let Some(start) = self.extending.iter().position(|name| *name == base.name)
        {
            let cycle =
                format!("a cycle: {} -> {}", self.extending[start..].join(" -> "), base.name);
            self.warn_at(from, name, &cycle);
            None
        } else {
            self.note_use(&base);
            Some(visit(self, base))
        };
        self.extending.pop();
        visited
    }

    /// A config after all that it extends under `key`, in the order in which they apply.
    pub fn chain(&mut self, config: Rc<Config>, key: &str, locate: Locate) -> Vec<Rc<Config>> {
        let mut chain = Vec::new();
        for name in strings(&config.value[key]) {
            let bases = self.follow(&config, name, locate, |it, base| it.chain(base, key, locate));
            chain.extend(bases.into_iter().flatten());
        }
        chain.push(config);
        chain
    }

    /// A value without the parts that only running a script would tell, which are warned of.
    pub fn known(&mut self, value: &Value) -> Value {
        without_opaque(value, &mut |opaque| self.warn(&opaque.warning())).unwrap_or_default()
    }

    /// Warns unless this part of a config is an object, or empty.
    pub fn expect_object(&mut self, config: &Config, value: &Value) {
        match Opaque::in_place_of(value) {
            Some(opaque) => self.warn(&opaque.warning()),
            None if value.is_object() || value.is_null() => {}
            None => self.warn(&format!("{}: expected keys and values", config.name)),
        }
    }

    /// What is known of a config that should be an object.
    pub fn object(&mut self, config: &Config) -> Value {
        self.expect_object(config, &config.value);
        self.known(&config.value)
    }
}
