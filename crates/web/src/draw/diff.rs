//! A diff, with each finding at its line and the hunks that no test notices marked.

use serde::Serialize;
use tribunal_core::finding::Finding;
use tribunal_core::patch::{self, sections};
use tribunal_core::run::FileChange;
use tribunal_core::text::excerpt;
use tribunal_engine::Diff;

use super::highlight::{self, Piece};

/// What a browser lays out at once. The page says what it has left out.
const LINES_OF_A_FILE: usize = 2000;
const LINES_IN_ALL: usize = 8000;
const BYTES_OF_A_LINE: usize = 4000;

#[derive(Serialize)]
pub struct Change<'a> {
    files: Vec<File<'a>>,
    /// Those about no file of the change.
    elsewhere: Vec<&'a Finding>,
}

#[derive(Serialize)]
struct File<'a> {
    #[serde(flatten)]
    change: &'a FileChange,
    /// What git says besides lines: a new mode, an old name.
    remarks: Vec<String>,
    hunks: Vec<Hunk<'a>>,
    /// Those with no line here.
    findings: Vec<&'a Finding>,
    lines_left_out: usize,
}

#[derive(Serialize)]
struct Hunk<'a> {
    is_unnoticed: bool,
    lines: Vec<Line<'a>>,
}

#[derive(Serialize)]
struct Line<'a> {
    mark: String,
    old: Option<usize>,
    new: Option<usize>,
    pieces: Vec<Piece>,
    findings: Vec<&'a Finding>,
}

pub fn draw<'a>(diff: &'a Diff, findings: &'a [Finding], unnoticed: &[String]) -> Change<'a> {
    let patch = String::from_utf8_lossy(&diff.patch);
    let (sections, mut room, mut files) = (sections(&patch), LINES_IN_ALL, Vec::new());
    // A file that becomes a link has two sections with one header.
    let mut of_each_file = sections.chunk_by(|a, b| a.lines().next() == b.lines().next());
    for change in &diff.files {
        let text = of_each_file.next().unwrap_or_default().concat();
        let is_remark = |line: &&str| {
            ["old mode", "new mode", "rename from", "new file mode 12", "new file mode 100755"]
                .iter()
                .any(|start| line.starts_with(start))
        };
        let mut file = File {
            change,
            remarks: text.lines().filter(is_remark).map(str::to_owned).collect(),
            hunks: Vec::new(),
            findings: findings.iter().filter(|it| it.reported.file == change.path).collect(),
            lines_left_out: 0,
        };
        let mut room_here = room.min(LINES_OF_A_FILE);
        for hunk in patch::hunks(&text) {
            let shown = hunk.lines.len().min(room_here);
            (room, room_here) = (room - shown, room_here - shown);
            file.lines_left_out += hunk.lines.len() - shown;
            let lines = lines(&change.path, &hunk, shown, &mut file.findings);
            let is_unnoticed = unnoticed.contains(&format!("{}:{}", change.path, hunk.line()));
            file.hunks.extend((shown > 0 || is_unnoticed).then_some(Hunk { is_unnoticed, lines }));
        }
        files.push(file);
    }
    let elsewhere = findings
        .iter()
        .filter(|finding| diff.files.iter().all(|file| file.path != finding.reported.file));
    Change { files, elsewhere: elsewhere.collect() }
}

/// Takes out of `findings` those that it places.
fn lines<'a>(
    path: &str,
    hunk: &patch::Hunk,
    most: usize,
    findings: &mut Vec<&'a Finding>,
) -> Vec<Line<'a>> {
    let shown: Vec<(&str, String)> = hunk.lines[..most]
        .iter()
        .map(|(mark, text)| (*mark, excerpt(text, BYTES_OF_A_LINE)))
        .collect();
    // Apart, since a string that one side opens is not open on the other.
    let side = |without: &str, first: usize| {
        let texts: Vec<&str> =
            shown.iter().filter(|(mark, _)| *mark != without).map(|(_, text)| &**text).collect();
        (first..).zip(highlight::lines(path, &texts))
    };
    let (mut before, mut after) = (side("+", hunk.old_start), side("-", hunk.start));
    let line = |(mark, text): &(&str, String)| {
        let old = if *mark == "+" { None } else { before.next() };
        let new = if *mark == "-" { None } else { after.next() };
        let number = new.as_ref().map(|(number, _)| *number);
        Line {
            mark: (*mark).to_owned(),
            old: old.as_ref().map(|(number, _)| *number),
            new: number,
            pieces: new.or(old).unwrap_or_default().1,
            findings: findings
                .extract_if(.., |finding| number.is_some_and(|number| is_at(finding, number, text)))
                .collect(),
        }
    };
    shown.iter().map(line).collect()
}

/// A finding names a line of the tree that was reviewed, where something else may stand now.
fn is_at(finding: &Finding, number: usize, text: &str) -> bool {
    let was = finding.excerpt.iter().find(|(at, _)| *at as usize == number);
    let is_unmoved =
        was.map_or(finding.status.is_unresolved(), |(_, was)| was.trim() == text.trim());
    finding.reported.line.is_some_and(|line| line as usize == number) && is_unmoved
}
