//! `sync`: the catalog, in the files that editors read.

mod marks;
mod render;
mod target;

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;
use tribunal_core::{Context, Result};
use walkdir::WalkDir;

pub(crate) use marks::is_generated;

pub use render::plugin_agents;
pub use target::Target;

use crate::Project;
use crate::output::TextFile;
use marks::Found;
use target::AGENTS_MD;

#[derive(Debug, Default)]
pub struct Options {
    /// Nothing means those of the configuration, or all.
    pub targets: Vec<Target>,
    /// Only say what would change.
    pub check: bool,
    /// Replace generated text that was edited by hand.
    pub force: bool,
    /// Take out all that was generated.
    pub remove: bool,
}

#[derive(Debug, Serialize)]
pub struct Synced {
    pub path: String,
    pub action: Action,
    pub note: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Unchanged,
    Created,
    Updated,
    Removed,
    /// Generated once, edited since, and left so.
    Edited,
    /// The user's own file, left alone.
    Own,
    /// It cannot be read or written safely.
    Refused,
}

impl Action {
    pub fn is_drift(self) -> bool {
        !matches!(self, Self::Unchanged | Self::Own)
    }
}

const EDITED: &str = "edited by hand, so left as it is. Move the edit into .tribunal/ and add --force, or delete the `tribunal sync` comment to keep the file as yours";
const EDITED_BLOCK: &str = "Tribunal's block was edited by hand, so it is left as it is. Move the edit out of the block, and add --force";

pub fn sync(project: &Project, options: &Options) -> Result<Vec<Synced>> {
    // Earlier syncs may have been for other hosts than those configured now.
    let configured = project.loaded.config.sync.targets.as_deref().filter(|_| !options.remove);
    let configured = configured.unwrap_or(&Target::ALL);
    let chosen = if options.targets.is_empty() { configured } else { &options.targets };
    let (root, mut synced) = (&project.root, Vec::new());
    for target in Target::ALL.into_iter().filter(|target| chosen.contains(target)) {
        let files = if options.remove { Vec::new() } else { render::files(project, target)? };
        for (path, text) in &files {
            synced.push(visit(root, path, |file| {
                if target == Target::AgentsMd {
                    put_block(file, text, options)
                } else {
                    put_file(file, path, text, options)
                }
            }));
        }
        let wanted: BTreeSet<&str> = files.iter().map(|(path, _)| path.as_str()).collect();
        for path in
            generated_earlier(root, target).iter().filter(|it| !wanted.contains(it.as_str()))
        {
            synced.push(visit(root, path, |file| remove(file, root, path, options)));
        }
        if options.remove && target == Target::AgentsMd {
            let done = visit(root, AGENTS_MD, |file| remove_block(file, root, options));
            synced.extend((done.action != Action::Unchanged).then_some(done));
        }
    }
    Ok(synced)
}

type Done = (Action, Option<&'static str>);

/// One file's trouble does not keep the others from being written.
fn visit(root: &Path, path: &str, act: impl FnOnce(&TextFile) -> Result<Done>) -> Synced {
    let (action, note) = match TextFile::open_within(root, path).and_then(|file| act(&file)) {
        Ok((action, note)) => (action, note.map(str::to_owned)),
        Err(error) => (Action::Refused, Some(error.to_string())),
    };
    Synced { path: path.to_owned(), action, note }
}

fn put_file(file: &TextFile, path: &str, text: &str, options: &Options) -> Result<Done> {
    let action = match file.text.as_deref().map(|old| marks::in_file(path, old)) {
        None => Action::Created,
        Some(Found::Nothing) => return Ok((Action::Own, Some("yours, so left as it is"))),
        Some(found) if found.is(text) => return Ok((Action::Unchanged, None)),
        Some(Found::Edited) if !options.force => return Ok((Action::Edited, Some(EDITED))),
        Some(_) => Action::Updated,
    };
    if !options.check {
        file.write(&file.styled(&marks::file(path, text)))?;
    }
    Ok((action, None))
}

fn put_block(file: &TextFile, text: &str, options: &Options) -> Result<Done> {
    let (old, block) = (file.text.as_deref().unwrap_or_default(), marks::block(text));
    let new = match marks::find_block(old)? {
        None => file.with_added(&block),
        Some((_, found)) if found.is(text) => return Ok((Action::Unchanged, None)),
        Some((_, Found::Edited)) if !options.force => {
            return Ok((Action::Edited, Some(EDITED_BLOCK)));
        }
        Some((place, _)) => [&old[..place.start], &file.styled(&block), &old[place.end..]].concat(),
    };
    if !options.check {
        file.write(&new)?;
    }
    Ok((if file.text.is_some() { Action::Updated } else { Action::Created }, None))
}

fn remove(file: &TextFile, root: &Path, path: &str, options: &Options) -> Result<Done> {
    if file.text.as_deref().map(|old| marks::in_file(path, old)) == Some(Found::Edited)
        && !options.force
    {
        return Ok((Action::Edited, Some(EDITED)));
    }
    if !options.check {
        std::fs::remove_file(file.path()).could_not("remove it")?;
        // Only empty folders go, and no link to one.
        for folder in root.join(path).ancestors().skip(1).take(path.matches('/').count()) {
            let _ = std::fs::remove_dir(folder);
        }
    }
    Ok((Action::Removed, None))
}

fn remove_block(file: &TextFile, root: &Path, options: &Options) -> Result<Done> {
    let old = file.text.as_deref().unwrap_or_default();
    let place = match marks::find_block(old)? {
        None => return Ok((Action::Unchanged, None)),
        Some((_, Found::Edited)) if !options.force => {
            return Ok((Action::Edited, Some(EDITED_BLOCK)));
        }
        Some((place, _)) => place,
    };
    let (before, after, end) = (&old[..place.start], &old[place.end..], file.styled("\n"));
    // The blank line that set the block apart goes with it.
    let before = before.strip_suffix(&end).filter(|it| it.ends_with(&end)).unwrap_or(before);
    let rest = [before, after].concat();
    if rest.is_empty() && !root.join(AGENTS_MD).is_symlink() {
        std::fs::remove_file(file.path()).could_not("remove it")?;
    } else {
        file.write(&rest)?;
    }
    Ok((Action::Removed, None))
}

fn generated_earlier(root: &Path, target: Target) -> Vec<String> {
    let walk = |folder: &&str| {
        WalkDir::new(root.join(folder)).max_depth(2).sort_by_file_name().into_iter().flatten()
    };
    let files = target.places().iter().flat_map(walk).filter(|entry| entry.file_type().is_file());
    let generated = files.filter_map(|entry| {
        let path = entry.path().strip_prefix(root).ok()?.to_str()?.to_owned();
        is_generated(&path, &crate::input::read_file(entry.path()).ok()?).then_some(path)
    });
    generated.collect()
}
