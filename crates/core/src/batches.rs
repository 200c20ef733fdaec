//! Splitting a diff into parts that fit a reviewer's prompt.

use std::ops::Range;

use crate::patch::hunks;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Batch {
    pub files: Vec<String>,
    pub diff: String,
}

/// Packs `(file, patch)` pairs in order. A patch is cut only if it alone is over the limit. There
/// is always a batch, so that even a change with nothing to read meets a reviewer.
pub fn batches(patches: &[(String, String)], max_bytes: usize) -> Vec<Batch> {
    let (mut full, mut open) = (Vec::new(), Batch::default());
    for (file, patch) in patches {
        let (mut read, mut next_line) = (0, None);
        for (at, piece) in pieces(patch, max_bytes).into_iter().enumerate() {
            if !open.diff.is_empty() && (at > 0 || open.diff.len() + piece.len() > max_bytes) {
                full.push(std::mem::take(&mut open));
            }
            if at > 0 {
                open.diff += &lead_in(file, &patch[..read], piece, next_line);
            }
            next_line = line_after(patch, read..read + piece.len(), next_line);
            read += piece.len();
            open.diff += piece;
            open.files.push(file.clone());
        }
    }
    full.push(open);
    full
}

/// The number in the new file that comes after the lines which start in `piece`, if that is in a hunk.
fn line_after(patch: &str, piece: Range<usize>, mut next: Option<usize>) -> Option<usize> {
    let is_mid_line = piece.start > 0 && patch.as_bytes()[piece.start - 1] != b'\n';
    for line in patch[piece].split('\n').skip(is_mid_line.into()) {
        if line.starts_with("@@ ") {
            next = hunks(line).first().map(|hunk| hunk.start);
        } else if line.starts_with(['+', ' ']) {
            next = next.map(|number| number + 1);
        }
    }
    next
}

/// After a cut inside a hunk, a reviewer needs the lines before it and the number of the next.
fn lead_in(file: &str, before: &str, piece: &str, next_line: Option<usize>) -> String {
    const OVERLAP: usize = 20;
    const LOOK_BACK: usize = 64 * 1024;
    let Some(next_line) = next_line.filter(|_| !piece.starts_with("@@ ")) else {
        return format!("[the diff of {file}, continued]\n");
    };
    let before = &before[before.floor_char_boundary(before.len().saturating_sub(LOOK_BACK))..];
    let hunk = &before[before.rfind("\n@@ ").map_or(0, |at| at + 1)..];
    let lines: Vec<&str> = hunk.lines().rev().take(OVERLAP).collect();
    let shorten = |line: &&str| format!("{}\n", &line[..line.floor_char_boundary(200)]);
    let overlap: String = lines.iter().rev().map(shorten).collect();
    format!(
        "[the diff of {file}, continued; another part ends with these lines]\n{overlap}[yours goes on at line {next_line}]\n"
    )
}

/// Cuts before a hunk where it can, else after a line, else anywhere.
fn pieces(mut patch: &str, max_bytes: usize) -> Vec<&str> {
    let mut pieces = Vec::new();
    while patch.len() > max_bytes {
        let most = &patch[..patch.ceil_char_boundary(max_bytes)];
        let late = |at: &usize| *at > max_bytes / 2;
        let cut = most.rfind("\n@@ ").filter(late).or(most.rfind('\n').filter(late));
        let cut = cut.map_or(most.len(), |at| at + 1);
        pieces.push(&patch[..cut]);
        patch = &patch[cut..];
    }
    pieces.extend((!patch.is_empty() || pieces.is_empty()).then_some(patch));
    pieces
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_cut_inside_a_hunk_repeats_its_last_lines_and_numbers_the_next() {
        let lines: String = (7..40).map(|number| format!("+line {number}\n")).collect();
        let parts =
            batches(&[("f".to_owned(), format!("--- a/f\n@@ -0,0 +7,33 @@\n{lines}"))], 200);
        assert!(parts[0].diff.ends_with("+line 25\n"));
        assert!(parts[1].diff.contains("+line 25\n[yours goes on at line 26]\n+line 26\n"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_byte_reaches_one_batch(texts in prop::collection::vec("(x|é|\n|\n@@ ){1,90}", 0..6)) {
            let patches: Vec<_> = texts.iter().map(|text| ("f".to_owned(), text.clone())).collect();
            let parts: Vec<_> = batches(&patches, 50).iter().map(|batch| batch.diff.rsplit("]\n").next().unwrap().to_owned()).collect();
            prop_assert_eq!(parts.concat(), texts.concat());
            prop_assert!(!parts.is_empty() && parts.iter().all(|part| part.len() <= 51));
        }
    }
}
