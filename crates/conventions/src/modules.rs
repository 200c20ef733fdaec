//! Finding the file that an `extends` or an import names, as Node and TypeScript do.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::settings::entries;
use crate::store::Store;
use crate::target::normalise;

pub struct Resolver {
    /// Tried in turn after the name.
    endings: &'static [&'static str],
    /// The field of `package.json` that names a package's own file.
    entry_field: &'static str,
    /// The file that stands for its folder.
    index: &'static str,
    conditions: &'static [&'static str],
}

pub const NODE: Resolver = Resolver {
    endings: &["", ".js", ".json", ".cjs", ".mjs", ".ts"],
    entry_field: "main",
    index: "index",
    conditions: &["biome", "node", "import", "require", "default"],
};

pub const TSCONFIG: Resolver = Resolver {
    endings: &["", ".json"],
    entry_field: "tsconfig",
    index: "tsconfig",
    conditions: &["node", "require", "types", "default"],
};

pub fn is_path(name: &str) -> bool {
    name.starts_with("./") || name.starts_with("../") || name.starts_with('/') || name == ".."
}

pub fn resolve(store: &mut Store, from: &Path, name: &str, how: &Resolver) -> Option<PathBuf> {
    let name = name.replace('\\', "/");
    if is_path(&name) {
        return file_or_folder(store, &from.join(name), how);
    }
    let slashes_in_package = usize::from(name.starts_with('@'));
    let end = name.match_indices('/').nth(slashes_in_package).map_or(name.len(), |(end, _)| end);
    let (package, inside) = (&name[..end], format!(".{}", &name[end..]));
    store.upwards(from).into_iter().find_map(|folder| {
        let package = normalise(&folder.join("node_modules").join(package));
        let manifest = store.config(&package.join("package.json"));
        match manifest.as_ref().map(|manifest| &manifest.value["exports"]) {
            None | Some(Value::Null) => file_or_folder(store, &package.join(&inside), how),
            Some(exports) => file(store, &package.join(exported(exports, &inside, how)?), how),
        }
    })
}

/// For tools whose `extends` takes a path with no `./` before it, as well as a package.
pub fn resolve_path_first(store: &mut Store, from: &Path, name: &str) -> Option<PathBuf> {
    file(store, &from.join(name), &NODE).or_else(|| resolve(store, from, name, &NODE))
}

fn file(store: &mut Store, path: &Path, how: &Resolver) -> Option<PathBuf> {
    let path = normalise(path);
    let with_ending = |ending: &&str| {
        let mut name = path.clone().into_os_string();
        name.push(ending);
        PathBuf::from(name)
    };
    how.endings.iter().map(with_ending).find(|path| store.exists(path))
}

fn file_or_folder(store: &mut Store, path: &Path, how: &Resolver) -> Option<PathBuf> {
    let entry = |store: &mut Store| {
        let manifest = store.config(&normalise(&path.join("package.json")))?;
        file(store, &path.join(manifest.value[how.entry_field].as_str()?), how)
    };
    file(store, path, how)
        .or_else(|| entry(store))
        .or_else(|| file(store, &path.join(how.index), how))
}

/// What a package's `exports` give for a path inside it.
fn exported(exports: &Value, inside: &str, how: &Resolver) -> Option<String> {
    if !entries(exports).any(|(key, _)| key.starts_with('.')) {
        return chosen(exports, how).filter(|_| inside == ".").map(str::to_owned);
    }
    if let Some(exact) = exports.get(inside) {
        return chosen(exact, how).map(str::to_owned);
    }
    let fitting = entries(exports).filter_map(|(pattern, target)| {
        let (start, end) = pattern.split_once('*')?;
        Some(((start.len(), end.len()), inside.strip_prefix(start)?.strip_suffix(end)?, target))
    });
    let (_, star, target) = fitting.max_by_key(|(specificity, ..)| *specificity)?;
    Some(chosen(target, how)?.replacen('*', star, 1))
}

fn chosen<'a>(target: &'a Value, how: &Resolver) -> Option<&'a str> {
    match target {
        Value::Array(fallbacks) => fallbacks.iter().find_map(|target| chosen(target, how)),
        Value::Object(conditions) => conditions
            .iter()
            .filter(|(condition, _)| how.conditions.contains(&condition.as_str()))
            .find_map(|(_, target)| chosen(target, how)),
        other => other.as_str(),
    }
}
