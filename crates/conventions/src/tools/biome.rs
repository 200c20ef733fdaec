//! Biome's settings, with the overrides that match a file.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::reader::Reader;
use crate::settings::{Settings, except, items, merge, strings};
use crate::store::Store;
use crate::target::Target;
use crate::{globs, modules};

const NAMES: &[&str] = &["biome.json", "biome.jsonc"];

pub fn read(reader: &mut Reader, target: &Target) -> Option<Settings> {
    let config = reader.nearest(&target.folder, NAMES)?;
    let file = target.file_from(config.folder());
    let mut settings = Settings::new();
    for config in reader.chain(config, "extends", locate) {
        let own = except(&reader.object(&config), &["extends", "root"]);
        merge(&mut settings, own, |key| key == "overrides");
    }
    let overrides = settings.shift_remove("overrides").unwrap_or_default();
    for block in items(&overrides) {
        if file.as_ref().is_some_and(|file| applies(block, file)) {
            merge(&mut settings, except(block, &["includes", "include", "ignore"]), |_| false);
        }
    }
    Some(settings)
}

/// Version 2 has `includes`. Version 1 has `include` and `ignore`, which match at any depth.
fn applies(block: &Value, file: &str) -> bool {
    let in_old_list =
        |key: &str| globs::listed(&strings(&block[key]), file, globs::covers_at_any_depth);
    globs::listed(&strings(&block["includes"]), file, globs::covers)
        || (in_old_list("include") && !in_old_list("ignore"))
}

/// `//` is the outermost config of the project.
fn locate(store: &mut Store, from: &Path, name: &str) -> Option<PathBuf> {
    if name != "//" {
        return modules::resolve_path_first(store, from, name);
    }
    let outermost_first = store.upwards(from.parent()?).into_iter().rev();
    outermost_first
        .flat_map(|folder| NAMES.iter().map(|name| folder.join(name)))
        .find(|path| store.exists(path))
}
