//! Config files below the root, each read and parsed once.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::Value;

use crate::formats::{self, Fault};
use crate::modules;
use crate::target::{extension, relative};

const MAX_IMPORT_DEPTH: usize = 4;
const MAX_IMPORTS: usize = 32;

/// Where files come from: the disk, or a git tree. Paths are absolute and lexically normalised.
pub trait Files {
    /// `Ok(None)`: no such regular file. The text is already decoded, with `\n` line ends.
    fn read(&self, path: &Path) -> tribunal_core::Result<Option<String>>;
}

#[derive(Default)]
pub struct Config {
    pub path: PathBuf,
    /// Relative to the root.
    pub name: String,
    pub text: Rc<str>,
    /// Null if the file is broken. A script's value may hold opaque parts.
    pub value: Value,
    /// What was wrong with the file, each with its place.
    pub warnings: Vec<String>,
    /// The names of the files that a script took values from.
    pub imports: Vec<String>,
    /// Of the text and the value, which constants or aliases can make much larger.
    pub bytes: usize,
}

impl Config {
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// The part of a shared file, such as `package.json`, that belongs to one tool.
    pub fn part(&self, pointer: &str) -> Option<Self> {
        let value = self.value.pointer(pointer).filter(|value| !value.is_null())?.clone();
        let (path, name, text) = (self.path.clone(), self.name.clone(), self.text.clone());
        let imports = self.imports.clone();
        let bytes = value.to_string().len();
        Some(Self { path, name, text, value, imports, bytes, warnings: Vec::new() })
    }
}

pub struct Store<'a> {
    files: &'a dyn Files,
    pub root: &'a Path,
    texts: HashMap<OsString, tribunal_core::Result<Option<Rc<str>>>>,
    configs: HashMap<OsString, Rc<Config>>,
    /// The scripts that are being read, outermost first.
    importing: Vec<PathBuf>,
    imports_left: usize,
}

impl<'a> Store<'a> {
    pub fn new(files: &'a dyn Files, root: &'a Path) -> Self {
        let (texts, configs, importing) = Default::default();
        Self { files, root, texts, configs, importing, imports_left: 0 }
    }

    /// The folder and those above it, as far as the root.
    pub fn upwards<'p>(&self, folder: &'p Path) -> Vec<&'p Path> {
        folder.ancestors().take_while(|folder| folder.starts_with(self.root)).collect()
    }

    pub fn name(&self, path: &Path) -> String {
        relative(self.root, path)
    }

    pub fn text(&mut self, path: &Path) -> tribunal_core::Result<Option<Rc<str>>> {
        if let Some(known) = self.texts.get(path.as_os_str()) {
            return known.clone();
        }
        let text = if path.starts_with(self.root) { self.files.read(path) } else { Ok(None) };
        let text = text.map(|text| text.map(Rc::from));
        self.texts.insert(path.into(), text.clone());
        text
    }

    /// A file that cannot be read is there all the same.
    pub fn exists(&mut self, path: &Path) -> bool {
        !matches!(self.text(path), Ok(None))
    }

    pub fn config(&mut self, path: &Path) -> Option<Rc<Config>> {
        let text = self.text(path).transpose()?;
        if let Some(known) = self.configs.get(path.as_os_str()) {
            return Some(known.clone());
        }
        let mut config = Config { path: path.into(), name: self.name(path), ..Config::default() };
        let parsed = text.map_err(|error| Fault::new(None, error)).and_then(|text| {
            config.text = text;
            self.parse(&mut config)
        });
        match parsed {
            Ok(value) => config.value = value,
            Err(fault) => {
                config.warnings.push(fault.in_file(&config.name));
            }
        }
        config.bytes = config.text.len() + config.value.to_string().len();
        let config = Rc::new(config);
        self.configs.insert(path.into(), config.clone());
        Some(config)
    }

    fn parse(&mut self, config: &mut Config) -> Result<Value, Fault> {
        match extension(&config.path) {
            "json" | "jsonc" | "json5" => formats::json(&config.text),
            "yaml" | "yml" => formats::yaml(&config.text),
            "toml" => formats::toml(&config.text),
            "js" | "cjs" | "mjs" | "ts" | "cts" | "mts" => self.parse_script(config),
            _ => formats::json_or_yaml(&config.text),
        }
    }

    fn parse_script(&mut self, config: &mut Config) -> Result<Value, Fault> {
        if self.importing.is_empty() {
            self.imports_left = MAX_IMPORTS;
        }
        self.importing.push(config.path.clone());
        let mut imports = Vec::new();
        let exported = formats::evaluate(&config.text, Some(&config.name), &mut |module| {
            let imported = self.import(config, module)?;
            imports.extend(std::iter::once(&imported.name).chain(&imported.imports).cloned());
            Some(imported.value.clone())
        });
        self.importing.pop();
        let exported = exported?;
        (config.warnings, config.imports) = (exported.unread, imports);
        Ok(exported.value)
    }

    /// Packages are programs, and are not read, except for their JSON and for Prettier's shared
    /// configs. Nor is a file that cannot be read in full.
    fn import(&mut self, from: &Config, module: &str) -> Option<Rc<Config>> {
        let is_data = modules::is_path(module)
            || module.ends_with(".json")
            || module.contains("prettier-config");
        if !is_data || self.importing.len() > MAX_IMPORT_DEPTH {
            return None;
        }
        self.imports_left = self.imports_left.checked_sub(1)?;
        let path = modules::resolve(self, from.folder(), module, &modules::NODE)?;
        if self.importing.contains(&path) {
            return None;
        }
        self.config(&path).filter(|config| config.warnings.is_empty())
    }
}
