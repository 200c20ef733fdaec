//! The marks by which generated text is known again. Each holds a digest of that text, so a hand
//! edit shows in any clone, with no record kept elsewhere.

use std::ops::Range;

use tribunal_core::ids::digest;
use tribunal_core::{Error, Result};

use crate::front_matter::trimmed;

const FILE: &str = "<!-- tribunal sync ";
const BEGIN: &str = "<!-- tribunal:begin";
const END: &str = "<!-- tribunal:end -->";
const ADVICE: &str = "generated; make changes in .tribunal/ -->";

#[derive(Debug, PartialEq, Eq)]
pub enum Found {
    Nothing,
    /// As it was generated, with this digest.
    Intact(String),
    Edited,
}

impl Found {
    fn of(mark: &str, text: &str) -> Self {
        let digest = digest_of(text);
        if mark.contains(&digest) { Self::Intact(digest) } else { Self::Edited }
    }

    pub fn is(&self, text: &str) -> bool {
        *self == Self::Intact(digest_of(text))
    }
}

/// What git and editors do to line ends and blank lines is no edit.
fn digest_of(text: &str) -> String {
    let text = trimmed(&text.replace('\r', "\n"));
    digest(text.lines().filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"))[..12]
        .to_owned()
}

/// A copy under another name is the user's own.
pub fn is_generated(path: &str, text: &str) -> bool {
    in_file(path, text) != Found::Nothing
}

pub fn file(path: &str, text: &str) -> String {
    format!("{}\n\n{FILE}{path} {}: {ADVICE}\n", text.trim_end(), digest_of(text))
}

pub fn in_file(path: &str, text: &str) -> Found {
    let mut lines: Vec<&str> = text.split(['\n', '\r']).collect();
    let is_mark = |line: &&str| {
        let own = line.strip_prefix(FILE).and_then(|rest| rest.split(' ').next());
        own.is_some_and(|own| path.ends_with(own))
    };
    match lines.iter().rposition(is_mark) {
        Some(at) => Found::of(lines.remove(at), &lines.join("\n")),
        None => Found::Nothing,
    }
}

pub fn block(text: &str) -> String {
    format!("{BEGIN} {}: {ADVICE}\n{}\n{END}\n", digest_of(text), text.trim_end())
}

/// Text that shows a mark must not be taken for one.
pub fn escaped(text: &str) -> String {
    text.replace("<!-- tribunal", "<!--  tribunal")
}

/// The lines of the block, marks included.
pub fn find_block(text: &str) -> Result<Option<(Range<usize>, Found)>> {
    let (mut begins, mut ends, mut at, mut in_code) = (Vec::new(), Vec::new(), 0, false);
    for line in text.split_inclusive('\n') {
        let (place, is_inside) = (at..at + line.len(), begins.len() > ends.len());
        at = place.end;
        match line.trim() {
            line if line.starts_with("```") && !is_inside => in_code = !in_code,
            // Only the real one has a digest, should a fence above it be left open.
            line if line.starts_with(BEGIN) && (!in_code || line.ends_with(ADVICE)) => {
                begins.push(place)
            }
            END if !in_code || is_inside => ends.push(place),
            _ => {}
        }
    }
    match (&begins[..], &ends[..]) {
        ([], []) => Ok(None),
        ([begin], [end]) if begin.end <= end.start => {
            let (mark, inner) = (&text[begin.clone()], &text[begin.end..end.start]);
            // A person may place the two marks themselves.
            let found = if inner.trim().is_empty() {
                Found::Intact(String::new())
            } else {
                Found::of(mark, inner)
            };
            Ok(Some((begin.start..end.end, found)))
        }
        _ => Err(Error::usage(
            "it does not have one `tribunal:begin` mark and then one `tribunal:end`",
        )
        .hint("remove what is left of the block")),
    }
}
