//! Which of Cargo's targets hold some suites.

use std::collections::BTreeSet;
use std::path::Path;

use toml::{Table, Value};
use walkdir::WalkDir;

use crate::read_text;

/// The flags that select them. Nothing if one is not surely there, which Cargo would take for an error.
pub fn flags(
    suites: &BTreeSet<&str>,
    dir: &Path,
    whole_workspace: bool,
) -> Option<BTreeSet<String>> {
    let root = manifest(dir)?;
    let workspace = root.get("workspace");
    let patterns = |key: &str| {
        let listed = workspace.and_then(|it| it.get(key)?.as_array());
        listed.map(|all| Vec::from_iter(all.iter().filter_map(Value::as_str)))
    };
    let members = match (whole_workspace, patterns("default-members")) {
        (false, Some(default)) => default,
        (false, None) if root.contains_key("package") => vec![""],
        _ => [patterns("members").unwrap_or_default(), vec![""]].concat(),
    };
    let matches = |patterns: &[&str], path: &Path| {
        let path = path.strip_prefix(dir).unwrap_or(path).to_string_lossy();
        patterns.iter().any(|it| fast_glob::glob_match(it.trim_matches(['.', '/']), &*path))
    };
    let excluded = patterns("exclude").unwrap_or_default();
    let deepest = members.iter().map(|it| it.split('/').count()).max().unwrap_or(0);
    let folders =
        WalkDir::new(dir).max_depth(deepest).into_iter().flatten().map(|it| it.into_path());
    let packages = folders.filter(|it| matches(&members, it) && !matches(&excluded, it));
    let all = Vec::from_iter(packages.filter_map(|it| targets(&it)).flatten());
    let of_suite = |suite: &&str| {
        let named = all.iter().filter(|(name, _)| name.replace('-', "_") == *suite);
        named.map(|(_, flag)| flag.clone()).collect::<Option<Vec<_>>>().filter(|it| !it.is_empty())
    };
    Some(suites.iter().map(of_suite).collect::<Option<Vec<_>>>()?.concat().into_iter().collect())
}

fn manifest(dir: &Path) -> Option<Table> {
    read_text(&dir.join("Cargo.toml")).parse().ok()
}

/// Each one's name, and its flag unless a plain `cargo test` may leave it out.
fn targets(dir: &Path) -> Option<Vec<(String, Option<String>)>> {
    let manifest = manifest(dir)?;
    let package = manifest.get("package")?;
    let name = package.get("name")?.as_str()?;
    let is_optional = |it: &Value| it.get("required-features").or(it.get("test")).is_some();
    let mut found = Vec::new();
    let library = manifest.get("lib");
    if library.is_some() || dir.join("src/lib.rs").exists() {
        let name = library.and_then(|it| it.get("name")?.as_str()).unwrap_or(name);
        found.push((name.to_owned(), (!library.is_some_and(is_optional)).then(|| "--lib".into())));
    }
    for (kind, folder) in [("bin", "src/bin"), ("test", "tests")] {
        let mut add = |name: &str, is_sure: bool| {
            found.push((name.to_owned(), is_sure.then(|| format!("--{kind}={name}"))));
        };
        let listed = manifest.get(kind).and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        for target in listed {
            add(target.get("name")?.as_str()?, !is_optional(target));
        }
        // A listed target may have taken the file under another name.
        let is_sure = package.get(format!("auto{kind}s")).is_none()
            && listed.iter().all(|it| it.get("path").is_none());
        if kind == "bin" && dir.join("src/main.rs").exists() {
            add(name, is_sure);
        }
        for path in std::fs::read_dir(dir.join(folder)).into_iter().flatten().flatten() {
            let path = path.path();
            if path.extension().is_some_and(|it| it == "rs") || path.join("main.rs").exists() {
                add(&path.file_stem()?.to_string_lossy(), is_sure);
            }
        }
    }
    Some(found)
}
