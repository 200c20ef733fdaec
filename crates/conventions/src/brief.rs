//! Conventions in a few lines, for an agent's prompt.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;

use tribunal_core::MIB;
use tribunal_core::text::one_line;

use crate::reader::Reader;
use crate::settings::pairs;
use crate::store::Files;
use crate::target::Target;
use crate::tools::Tool;

const MAX_BYTES: usize = 1500;
const MAX_LINES: usize = 10;
const NAME_WIDTH: usize = 40;
/// Huge configs times many files would take minutes.
const MAX_BYTES_USED: usize = 64 * MIB;
const MORE: &str = "Some of the files have other settings; read the config files near them.";

/// Files for which one tool has the same settings.
struct Group<'a> {
    tool: Tool,
    settings: Vec<String>,
    paths: Vec<&'a str>,
}

/// Short lines about these root-relative files, or with no paths about `folder`. They hold only
/// what a config sets, for the tools that handle each file's type.
pub fn brief(files: &dyn Files, root: &Path, folder: &str, paths: &[String]) -> Vec<String> {
    let mut reader = Reader::new(files, root);
    let mut targets: Vec<(&str, Target)> =
        paths.iter().map(|path| (path.as_str(), Target::new(&root.join(path), true))).collect();
    if paths.is_empty() {
        targets.push(("", Target::new(&root.join(folder), false)));
    }
    let (mut found, mut is_partial) = (HashMap::<_, Vec<&str>>::new(), false);
    for (path, target) in &targets {
        if reader.bytes_used > MAX_BYTES_USED {
            is_partial = true;
            break;
        }
        for tool in Tool::ALL {
            let settings = essentials(&mut reader, tool, target);
            if !settings.is_empty() {
                found.entry((tool, settings)).or_default().push(path);
            }
        }
    }
    let mut groups: Vec<Group> = found
        .into_iter()
        .map(|((tool, settings), paths)| Group { tool, settings, paths })
        .collect();
    groups.sort_by_key(|group| (Reverse(group.paths.len()), group.tool, group.paths[0]));
    is_partial |= groups.len() > MAX_LINES;
    groups.truncate(MAX_LINES);
    groups.sort_by_key(|group| group.tool);
    let mut lines = fit(&groups, MAX_BYTES - MORE.len() - MAX_LINES);
    lines.extend(is_partial.then(|| MORE.to_owned()));
    lines
}

fn essentials(reader: &mut Reader, tool: Tool, target: &Target) -> Vec<String> {
    if target.file.as_ref().is_some_and(|file| !tool.handles(file)) {
        return Vec::new();
    }
    let settings = tool.resolve(reader, target).0.unwrap_or_default();
    let pairs = pairs(&tool.essentials(settings));
    pairs.into_iter().map(|(name, value)| format!("{name}={value}")).collect()
}

/// Short lines stay whole, and the long ones share the room that is left.
fn fit(groups: &[Group], mut room: usize) -> Vec<String> {
    let mut shortest_first: Vec<usize> = (0..groups.len()).collect();
    shortest_first.sort_by_cached_key(|index| groups[*index].line(MAX_BYTES).len());
    let mut lines = vec![String::new(); groups.len()];
    for (done, index) in shortest_first.into_iter().enumerate() {
        lines[index] = groups[index].line(room / (groups.len() - done));
        room = room.saturating_sub(lines[index].len());
    }
    lines
}

impl Group<'_> {
    /// A setting is given whole or not at all: half of a list would mislead.
    fn line(&self, max_bytes: usize) -> String {
        const CUT: &str = " …";
        let mut line = self.heading();
        line.truncate(line.floor_char_boundary(max_bytes.saturating_sub(CUT.len())));
        let (mut gap, mut is_cut) = (" ", false);
        for setting in &self.settings {
            let setting = one_line(setting, MAX_BYTES);
            if line.len() + gap.len() + setting.len() + CUT.len() > max_bytes {
                is_cut = true;
            } else {
                line = line + std::mem::replace(&mut gap, "; ") + &setting;
            }
        }
        line + if is_cut { CUT } else { "" }
    }

    fn heading(&self) -> String {
        let (title, name) = (self.tool.title(), |path| one_line(path, NAME_WIDTH));
        match self.paths[..] {
            [] | [""] => format!("{title}:"),
            [only] => format!("{title} ({}):", name(only)),
            [first, second] => format!("{title} ({}, {}):", name(first), name(second)),
            [first, ref rest @ ..] => format!("{title} ({} and {} more):", name(first), rest.len()),
        }
    }
}
