//! Prettier's options, as its `resolveConfig` gives them.

use std::rc::Rc;

use serde_json::Value;

use super::editorconfig;
use crate::keys::{self, Kind, Known};
use crate::reader::Reader;
use crate::settings::{Settings, except, items, strings};
use crate::store::Config;
use crate::target::Target;
use crate::{globs, modules};

const NAMES: &[&str] = &[
    "package.json#/prettier",
    "package.yaml#/prettier",
    ".prettierrc",
    ".prettierrc.json",
    ".prettierrc.yaml",
    ".prettierrc.yml",
    ".prettierrc.json5",
    ".prettierrc.js",
    ".prettierrc.ts",
    ".prettierrc.mjs",
    ".prettierrc.mts",
    ".prettierrc.cjs",
    ".prettierrc.cts",
    "prettier.config.js",
    "prettier.config.ts",
    "prettier.config.mjs",
    "prettier.config.mts",
    "prettier.config.cjs",
    "prettier.config.cts",
    ".prettierrc.toml",
];
const OPTIONS: &Known = &[
    (Kind::Number, "printWidth tabWidth"),
    (Kind::Flag, "useTabs semi singleQuote jsxSingleQuote bracketSpacing bracketSameLine"),
    (Kind::Flag, "singleAttributePerLine vueIndentScriptAndStyle"),
    (Kind::Text, "trailingComma arrowParens quoteProps proseWrap endOfLine objectWrap parser"),
    (Kind::List, "overrides plugins"),
];

pub fn read(reader: &mut Reader, target: &Target) -> Option<Settings> {
    let config = reader.nearest(&target.folder, NAMES)?;
    let file = target.file_from(config.folder());
    let own = own_or_shared(reader, config);
    let mut options = from_editorconfig(&editorconfig::read(reader, target).into());
    options.extend(except(&own, &["overrides"]));
    for block in items(&own["overrides"]) {
        let lists = |key: &str, file: &str| {
            strings(&block[key]).iter().any(|pattern| globs::matches_name_or_path(pattern, file))
        };
        if file.as_ref().is_some_and(|file| lists("files", file) && !lists("excludeFiles", file)) {
            options.extend(except(&block["options"], &[]));
        }
    }
    options.retain(|_, value| !value.is_null());
    Some(options)
}

/// A config that is only a string names a shared one.
fn own_or_shared(reader: &mut Reader, config: Rc<Config>) -> Value {
    if let (true, [name]) = (config.value.is_string(), &strings(&config.value)[..]) {
        let shared = reader.follow(&config, name, modules::resolve_path_first, own_or_shared);
        return shared.unwrap_or_default();
    }
    let options = reader.object(&config);
    keys::check(reader, &config, &options, OPTIONS);
    for block in items(&options["overrides"]) {
        keys::check(reader, &config, &block["options"], OPTIONS);
    }
    options
}

fn from_editorconfig(properties: &Value) -> Settings {
    let number = |key: &str| properties[key].as_u64().filter(|number| *number > 0);
    let use_tabs = match (properties["indent_style"].as_str(), properties["indent_size"].as_str()) {
        (Some("tab"), _) => Some(true),
        // EditorConfig itself puts `tab_width` in the place of this `tab`.
        (_, Some("tab")) if number("tab_width").is_none() => Some(true),
        (Some("space"), _) => Some(false),
        _ => None,
    };
    let tab_width = match use_tabs {
        Some(false) => number("indent_size").or(number("tab_width")),
        _ => number("tab_width").or(number("indent_size")),
    };
    let line_end =
        properties["end_of_line"].as_str().filter(|end| ["lf", "cr", "crlf"].contains(end));
    let options = [
        ("useTabs", use_tabs.map(Value::from)),
        ("tabWidth", tab_width.map(Value::from)),
        ("printWidth", number("max_line_length").map(Value::from)),
        ("endOfLine", line_end.map(Value::from)),
    ];
    options.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}
