//! What a project is built on, from its manifests.

use std::path::Path;

use crate::input::read_file;
use crate::places::repository_root;
use crate::words::Words;

const MANIFESTS: &str = "package.json pyproject.toml requirements.txt Cargo.toml go.mod Gemfile pom.xml build.gradle build.gradle.kts composer.json";

/// Of the nearest folder that has a manifest, within the repository.
pub fn dependencies(dir: &Path) -> Words {
    let root = repository_root(dir);
    for folder in dir.ancestors() {
        let files =
            MANIFESTS.split(' ').map(|name| folder.join(name)).filter(|file| file.is_file());
        let texts: Vec<String> =
            files.filter_map(|file| Some(names(&file, read_file(&file).ok()?))).collect();
        if !texts.is_empty() || Some(folder) == root {
            return Words::of(&texts.join("\n"));
        }
    }
    Words::of("")
}

/// A package.json has words such as "next" in its scripts and tags too.
fn names(file: &Path, text: String) -> String {
    if !file.ends_with("package.json") {
        return text;
    }
    let manifest = tribunal_conventions::formats::json(&text).unwrap_or_default();
    let lists = ["dependencies", "devDependencies", "peerDependencies"]
        .map(|list| manifest[list].as_object());
    // So that `eslint-plugin-react` is not taken for `react`.
    let whole = |name: &String| {
        if name.starts_with('@') || name == "solid-js" {
            name.clone()
        } else {
            name.replace('-', "")
        }
    };
    let names = lists.into_iter().flatten().flat_map(|list| list.keys());
    names.map(whole).collect::<Vec<_>>().join("\n")
}
