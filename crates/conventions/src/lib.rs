//! The settings of a project's formatters, linters and compilers, read without running anything.
//!
//! Internal to Tribunal: this crate offers no stable API.

mod brief;
pub mod formats;
mod globs;
mod keys;
mod modules;
mod reader;
mod settings;
mod store;
mod target;
mod tools;

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use tribunal_core::text::name_of;

pub use brief::brief;
use reader::Reader;
pub use settings::{Settings, pairs};
pub use store::Files;
use target::Target;
use tools::Tool;

/// The reply of `get_code_conventions`.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Conventions {
    pub project_root: String,
    /// Every tool, by its key. One that has no config has `None`.
    #[serde(flatten)]
    pub tools: BTreeMap<&'static str, Option<Settings>>,
    /// The files that were read for each tool, relative to the root.
    pub sources: BTreeMap<&'static str, Vec<String>>,
    pub warnings: Vec<String>,
}

/// The conventions for the file or folder `at`. Nothing above `root` is read.
pub fn read(files: &dyn Files, root: &Path, at: &Path, is_file: bool) -> Conventions {
    let (mut reader, target) = (Reader::new(files, root), Target::new(at, is_file));
    let (mut tools, mut sources) = (BTreeMap::new(), BTreeMap::new());
    for tool in Tool::ALL {
        let (settings, read) = tool.resolve(&mut reader, &target);
        if settings.is_some() {
            sources.insert(name_of(&tool), read);
        }
        tools.insert(name_of(&tool), settings.map(|settings| tool.with_implied(settings)));
    }
    let project_root = root.display().to_string();
    Conventions { project_root, tools, sources, warnings: reader.into_warnings() }
}
