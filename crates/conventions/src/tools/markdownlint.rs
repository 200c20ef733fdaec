//! markdownlint's rules, from its own files or from those of markdownlint-cli2.

use crate::modules;
use crate::reader::Reader;
use crate::settings::{Settings, except};
use crate::target::Target;

const NAMES: &[&str] = &[
    ".markdownlint.jsonc",
    ".markdownlint.json",
    ".markdownlint.yaml",
    ".markdownlint.yml",
    ".markdownlint.cjs",
    ".markdownlint.mjs",
    ".markdownlint-cli2.jsonc#/config",
    ".markdownlint-cli2.yaml#/config",
    ".markdownlint-cli2.cjs#/config",
    ".markdownlint-cli2.mjs#/config",
    "package.json#/markdownlint-cli2/config",
    ".markdownlintrc",
];

pub fn read(reader: &mut Reader, target: &Target) -> Option<Settings> {
    let config = reader.nearest(&target.folder, NAMES)?;
    let chain = reader.chain(config, "extends", modules::resolve_path_first);
    Some(chain.iter().flat_map(|config| except(&reader.object(config), &["extends"])).collect())
}
