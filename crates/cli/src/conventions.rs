//! `conventions`: the settings of the project's tools, read from the disk.

use std::path::{Component, Path, PathBuf};

use tribunal_catalog::input::read_file;
use tribunal_catalog::places::repository_root;
use tribunal_conventions::{Conventions, Files, pairs};
use tribunal_core::text::one_line;
use tribunal_core::{Error, Result};

use crate::commands::Output;
use crate::page::{Page, Tone};

const NAME_WIDTH: usize = 60;
const VALUE_WIDTH: usize = 200;

struct Disk;

impl Files for Disk {
    fn read(&self, path: &Path) -> Result<Option<String>> {
        // Opening a pipe or a device could wait for ever.
        path.is_file().then(|| read_file(path)).transpose()
    }
}

pub fn show(dir: &Path, file: Option<&Path>, out: Output) -> Result<u8> {
    let at = file.map_or_else(|| dir.to_owned(), |file| real_path(&dir.join(file)));
    let root = repository_root(&at).unwrap_or(dir).to_owned();
    if !at.starts_with(&root) {
        let outside =
            format!("{} is outside {}, and in no repository", at.display(), dir.display());
        return Err(Error::usage(outside).hint("run this in the folder of its project"));
    }
    let names_a_folder = file.is_some_and(|file| file.to_string_lossy().ends_with('/'));
    out.print(
        &tribunal_conventions::read(&Disk, &root, &at, !at.is_dir() && !names_a_folder),
        render,
    )
}

/// With `..` and linked folders resolved, for a path whose end need not exist.
fn real_path(path: &Path) -> PathBuf {
    let mut real = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = real.pop(),
            name => real.push(name),
        }
        if real.is_dir() {
            real = real.canonicalize().unwrap_or(real);
        }
    }
    real
}

fn render(conventions: &Conventions) -> Page {
    let (mut page, mut absent) = (Page::result(), Vec::new());
    for (tool, settings) in &conventions.tools {
        let Some(settings) = settings else {
            absent.push(*tool);
            continue;
        };
        let sources = conventions.sources.get(tool).map(|names| names.join(", "));
        page.add(Tone::Strong, tool)
            .line(Tone::Quiet, format!("  {}", sources.unwrap_or_default()));
        let row = |(name, value): (String, String)| {
            vec![
                (Tone::Plain, one_line(&name, NAME_WIDTH)),
                (Tone::Command, one_line(&value, VALUE_WIDTH)),
            ]
        };
        let rows: Vec<_> = pairs(settings).into_iter().map(row).collect();
        if rows.is_empty() {
            page.line(Tone::Quiet, "  no settings");
        }
        page.table("  ", &rows).blank();
    }
    if !absent.is_empty() {
        page.line(Tone::Quiet, format!("No config for {}.", absent.join(", ")));
    }
    for warning in &conventions.warnings {
        page.add(Tone::Caution, "warning: ").line(Tone::Plain, warning);
    }
    page
}
