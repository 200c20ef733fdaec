//! Other tools' files. A fault in one is a warning: it is theirs, and may be fine for them.

mod autodev;
pub mod codingbuddy;
pub mod idd;
mod json;
pub mod pr_config;

use std::path::Path;

use serde_json::Value;
use tribunal_conventions::formats;
use tribunal_core::Result;

pub use json::json;

use crate::config::Loaded;
use crate::input::read_file;
use crate::keys::Source;

type Reader = fn(Value, &Source, &mut Loaded) -> Result<()>;

const CONFIGS: &[(&[&str], Reader)] = &[
    (
        &["codingbuddy.config.json", "codingbuddy.config.js", "codingbuddy.config.mjs"],
        codingbuddy::config,
    ),
    (&[".autodev/config.json"], autodev::config),
];

pub fn read_configs(folder: &Path, loaded: &mut Loaded) {
    for (names, take) in CONFIGS {
        let Some(name) = names.iter().find(|name| folder.join(name).is_file()) else { continue };
        let read = read_file(&folder.join(name)).and_then(|text| {
            let source = Source { name, text: &text, is_foreign: true };
            take(data(&source, &mut loaded.remarks.warnings)?, &source, loaded)
        });
        match read {
            Ok(()) => loaded.foreign_files.push((*name).to_owned()),
            Err(error) => loaded.remarks.skip_file(&error),
        }
    }
}

/// CodingBuddy's guide shows `module.exports = …` in a `.json` file, so the content decides.
fn data(source: &Source, warnings: &mut Vec<String>) -> Result<Value> {
    let is_script = !source.name.ends_with(".json")
        || ["module.exports", "export default"].iter().any(|start| source.text.contains(start));
    json(source).or_else(|not_json| {
        if !is_script {
            return Err(not_json);
        }
        let exported = formats::script(source.text)
            .map_err(|fault| source.fault_at(fault.line, fault.message))?;
        warnings.extend(exported.unread.iter().map(|what| format!("{}: {what}", source.name)));
        Ok(exported.value)
    })
}
