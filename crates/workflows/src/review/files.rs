//! Which changed files are reviewed. Each of the others gets its reason.

use std::collections::HashSet;
use std::path::Path;

use tribunal_checks::install::is_lock_file;
use tribunal_checks::secret_scan::mask;
use tribunal_core::review::ReviewSpec;
use tribunal_core::verdict::Skipped;
use tribunal_git::FilePatch;

/// A generated file's change is worth reading while it is this short.
const SMALL_BYTES: usize = 12_000;
pub const EXCLUDED: &str = "excluded by pattern";
const GENERATED: &[&str] = &[".min.js", ".min.css", ".js.map", ".css.map"];
const DATA: &[&str] = &[".csv", ".tsv", ".ndjson", ".jsonl", ".svg", ".snap"];

#[derive(Clone, Default)]
pub struct Selection {
    /// Each with its patch.
    pub chosen: Vec<(String, String)>,
    pub skipped: Vec<Skipped>,
    pub capped: bool,
}

/// An agent's change has no filter and no cap, and cannot hide behind a generated file's name.
pub fn of_a_run(patches: Vec<FilePatch>) -> Selection {
    let mut selection = Selection::default();
    for FilePatch { path, text } in patches {
        let file = path.to_string();
        match text {
            None => selection.skip(file, "binary file"),
            Some(text) if is_lock_file(&file) && text.len() > SMALL_BYTES => {
                selection.chosen.push((file.clone(), super::lock_files::versions(&file, &text)))
            }
            // A key among the tests gets this far.
            Some(text) => selection.chosen.push((file, mask(&text))),
        }
    }
    selection
}

/// The reasons are worded as CodeAnt's are.
pub fn of_a_scope(patches: Vec<FilePatch>, spec: &ReviewSpec) -> Selection {
    let mut selection = Selection::default();
    for FilePatch { path, text } in patches {
        let file = path.to_string();
        let is_in = |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern, &file));
        let ends_in = |endings: &[&str]| endings.iter().any(|ending| file.ends_with(ending));
        let is_generated = |text: &String| {
            is_lock_file(&file) || ends_in(GENERATED) || (ends_in(DATA) && text.len() > SMALL_BYTES)
        };
        if is_in(&spec.exclude) || (!spec.include.is_empty() && !is_in(&spec.include)) {
            selection.skip(file, EXCLUDED);
        } else if text.as_ref().is_some_and(|text| {
            text.lines().take(4).any(|line| line.ends_with(" 160000") && !line.starts_with("diff "))
        }) {
            selection.skip(file, "nested repository");
        } else if let Some(text) = text.filter(|text| !is_generated(text)) {
            if selection.chosen.len() < spec.max_files as usize {
                selection.chosen.push((file, mask(&text)));
            } else {
                selection.capped = true;
                selection.skip(file, &format!("exceeded {}-file limit", spec.max_files));
            }
        } else {
            selection.skip(file, "binary/generated");
        }
    }
    selection
}

/// After a fix: the files of the first pass, and whatever the fixer touched. The user's other
/// edits, which a staged or committed scope left out, stay out.
pub fn after_a_fix(
    mut patches: Vec<FilePatch>,
    first: &Selection,
    mut fixes: Vec<FilePatch>,
) -> Selection {
    let touched: HashSet<String> = fixes.iter().map(|patch| patch.path.to_string()).collect();
    let in_scope: HashSet<&String> = first.chosen.iter().map(|(file, _)| file).collect();
    patches.retain(|patch| in_scope.contains(&patch.path.to_string()));
    // A file that is back as the base has it shows only in the fix's own patch.
    fixes.retain(|fix| patches.iter().all(|patch| patch.path != fix.path));
    patches.extend(fixes);
    let mut selection = Selection { capped: first.capped, ..of_a_run(patches) };
    selection
        .skipped
        .extend(first.skipped.iter().filter(|skipped| !touched.contains(&skipped.file)).cloned());
    selection
}

impl Selection {
    pub fn skip(&mut self, file: String, rule: &str) {
        self.skipped.push(Skipped { file, rule: rule.to_owned() });
    }
}

/// A glob, or a plain path or folder.
fn matches(pattern: &str, file: &str) -> bool {
    let pattern = pattern.trim_start_matches("./");

    pattern == "."
        || Path::new(file).starts_with(pattern)
        || tribunal_catalog::glob_matches(pattern, file)
}
