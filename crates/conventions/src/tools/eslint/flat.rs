//! `eslint.config.js`: a list of blocks, each for the files that it matches.

use std::path::Path;
use std::rc::Rc;

use serde_json::Value;

use super::resolved::Resolved;
use crate::formats::opaque::Opaque;
use crate::globs;
use crate::reader::Reader;
use crate::settings::{entries, items, strings};
use crate::store::Config;
use crate::target::{Target, normalise, relative};

const NAMES: &[&str] = &[
    "eslint.config.js",
    "eslint.config.mjs",
    "eslint.config.cjs",
    "eslint.config.ts",
    "eslint.config.mts",
    "eslint.config.cts",
];

struct Walk<'a> {
    folder: &'a Path,
    file: &'a Path,
    resolved: &'a mut Resolved,
}

pub fn read(reader: &mut Reader, target: &Target, resolved: &mut Resolved) -> Option<Rc<Config>> {
    let config = reader.nearest(&target.folder, NAMES)?;
    let mut folders = reader.store.upwards(&target.folder).into_iter();
    let is_typed = folders.any(|folder| reader.store.exists(&folder.join("tsconfig.json")));
    let file = target.source_file(if is_typed { "ts" } else { "js" });
    Walk { folder: config.folder(), file: &file, resolved }.visit(reader, &config.value);
    resolved.is_ignored &= target.file.is_some();
    Some(config)
}

impl Walk<'_> {
    fn visit(&mut self, reader: &mut Reader, value: &Value) {
        match value {
            Value::Array(blocks) => blocks.iter().for_each(|block| self.visit(reader, block)),
            Value::Object(_) => self.visit_block(reader, value),
            Value::String(name) => match Opaque::of(name) {
                Some(opaque) => self.resolved.add_opaque(reader, &opaque),
                None => self.resolved.add_preset(name),
            },
            _ => {}
        }
    }

    fn visit_block(&mut self, reader: &mut Reader, block: &Value) {
        let base = reader.known(&block["basePath"]);
        let base = normalise(&self.folder.join(base.as_str().unwrap_or_default()));
        if !self.file.starts_with(&base) {
            return;
        }
        let file = relative(&base, self.file);
        let (files, ignores) = (reader.known(&block["files"]), reader.known(&block["ignores"]));
        let ignores = strings(&ignores);
        if entries(block).all(|(key, _)| matches!(key.as_str(), "ignores" | "name" | "basePath")) {
            // Such a block is for the whole config.
            return self.resolved.ignore(&ignores, &file, globs::covers);
        }
        // Patterns in an inner list must all match.
        let all_match = |patterns: &Value| {
            let patterns = strings(patterns);
            !patterns.is_empty() && patterns.iter().all(|pattern| globs::matches(pattern, &file))
        };
        let is_listed = block["files"].is_null() || items(&files).iter().any(all_match);
        if is_listed && !globs::listed(&ignores, &file, globs::matches) {
            self.visit(reader, &block["extends"]);
            self.resolved.add_block(reader, block);
        }
    }
}
