//! `.eslintrc`: a cascade of files, each with what it extends and its overrides.

use std::rc::Rc;

use serde_json::Value;

use super::resolved::Resolved;
use crate::formats::opaque::Opaque;
use crate::keys::{self, Kind, Known};
use crate::reader::Reader;
use crate::settings::{items, strings};
use crate::store::Config;
use crate::target::Target;
use crate::{globs, modules};

const NAMES: &[&str] = &[
    ".eslintrc.js",
    ".eslintrc.cjs",
    ".eslintrc.yaml",
    ".eslintrc.yml",
    ".eslintrc.json",
    ".eslintrc",
    "package.json#/eslintConfig",
];
const KEYS: &Known = &[
    (Kind::Flag, "root"),
    (Kind::Text, "parser"),
    (Kind::Texts, "extends ignorePatterns files excludedFiles"),
    (Kind::List, "overrides plugins"),
    (Kind::Object, "rules env globals parserOptions settings"),
];
/// Overrides may nest, and each level may extend a file that nests again.
const MAX_DEPTH: usize = 100;

struct Walk<'a> {
    /// From the folder of the cascade's file, even for the patterns of what that extends.
    file: Option<String>,
    resolved: &'a mut Resolved,
}

/// Gives the innermost config.
pub fn read(reader: &mut Reader, target: &Target, resolved: &mut Resolved) -> Option<Rc<Config>> {
    let mut cascade = Vec::new();
    for folder in reader.store.upwards(&target.folder) {
        cascade.extend(reader.in_folder(folder, NAMES));
        if cascade.last().is_some_and(|config| config.value["root"] == true) {
            break;
        }
    }
    for config in cascade.iter().rev() {
        let mut walk = Walk { file: target.file_from(config.folder()), resolved };
        walk.visit(reader, config, &config.value, 0);
    }
    cascade.into_iter().next()
}

impl Walk<'_> {
    fn visit(&mut self, reader: &mut Reader, config: &Config, block: &Value, depth: usize) {
        if depth > MAX_DEPTH {
            return reader.warn(&format!("{}: overrides are nested too deeply", config.name));
        }
        reader.expect_object(config, block);
        keys::check(reader, config, block, KEYS);
        for name in strings(&reader.known(&block["extends"])) {
            if modules::is_path(name) || name.starts_with('.') {
                reader.follow(config, name, modules::resolve_path_first, |reader, base| {
                    self.visit(reader, &base, &base.value, depth + 1);
                });
            } else {
                self.resolved.add_preset(name);
            }
        }
        self.resolved.add_block(reader, block);
        let Some(file) = self.file.clone() else { return };
        let ignored = reader.known(&block["ignorePatterns"]);
        self.resolved.ignore(&strings(&ignored), &file, globs::covers_at_any_depth);
        for inner in items(&block["overrides"]) {
            let mut lists = |key: &str| {
                let patterns = reader.known(&inner[key]);
                strings(&patterns).iter().any(|pattern| globs::matches_name_or_path(pattern, &file))
            };
            if Opaque::in_place_of(inner).is_some() || (lists("files") && !lists("excludedFiles")) {
                self.visit(reader, config, inner, depth + 1);
            }
        }
    }
}
