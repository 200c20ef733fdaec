//! A gate's output in bounded memory: its start, its end, and the results in between.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::bytes::Regex;
use tribunal_core::MIB;
use tribunal_core::text::{decode, start_and_end};

use crate::ecosystems::runners;
use crate::pattern;
use crate::reports::tap;
use crate::secret_scan::mask;

const HEAD: usize = MIB;
const TAIL: usize = 8 * MIB;
/// About a million results.
const MOST_KEPT: usize = 96 * MIB;
const LONGEST_LINE: usize = 2000;
/// After a line that tells of a failure, these say why.
const LINES_OF_A_FAILURE: usize = 40;

/// Starts the text of an error that Tribunal has put into the code on purpose.
pub(crate) const BROKE: &str = "tribunal-broke-";

#[derive(Default)]
pub(crate) struct Transcript {
    kept: Vec<u8>,
    recent: Vec<u8>,
    lines_to_keep: usize,
    /// There were more results than it can hold.
    pub overflowed: bool,
}

impl Transcript {
    pub fn feed(&mut self, piece: &[u8]) {
        self.recent.extend_from_slice(piece);
        if self.recent.len() > 2 * TAIL {
            let old = &self.recent[..self.recent.len() - TAIL];
            let end = old.iter().rposition(|byte| *byte == b'\n').map_or(old.len(), |at| at + 1);
            let rest = self.recent.split_off(end);
            let old = std::mem::replace(&mut self.recent, rest);
            old.split_inclusive(|byte| *byte == b'\n').for_each(|line| self.sift(line));
        }
    }

    fn sift(&mut self, line: &[u8]) {
        static RESULT: LazyLock<Regex> = LazyLock::new(|| {
            let own = runners().filter_map(|runner| runner.result_lines());
            let all = Vec::from_iter(own.chain([tap::RESULT_LINES, r"\[tribunal-command "]));
            bytes_pattern(&format!("^(?:{})", all.join("|")))
        });
        static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
            bytes_pattern(r"^(\s*not ok|---- .* ----|FAIL:|ERROR:|panic: )|\*\*\*Failed")
        });
        static MARKED: LazyLock<Regex> =
            LazyLock::new(|| bytes_pattern(&format!(r"{BROKE}[0-9]+")));
        static COLOUR: LazyLock<Regex> =
            LazyLock::new(|| bytes_pattern(r"\x1b(\[[0-9;]*[A-Za-z]|\(B)"));

        let start = COLOUR.replace_all(&line[..line.len().min(LONGEST_LINE)], b"");
        if FAILURE.is_match(&start) {
            self.lines_to_keep = LINES_OF_A_FAILURE;
        }
        let is_wanted = self.kept.len() < HEAD
            || self.lines_to_keep > 0
            || RESULT.is_match(&start)
            || MARKED.is_match(line);
        self.lines_to_keep = self.lines_to_keep.saturating_sub(1);
        self.overflowed |= is_wanted && self.kept.len() > MOST_KEPT;
        if is_wanted && !self.overflowed {
            self.kept.extend_from_slice(&start);
            if line.len() > LONGEST_LINE {
                // The cut may have shortened a mark's number.
                while self.kept.pop_if(|byte| byte.is_ascii_digit()).is_some() {}
                let marks = BTreeSet::from_iter(MARKED.find_iter(line).map(|it| it.as_bytes()));
                marks.iter().for_each(|mark| self.kept.extend([b" ", *mark].concat()));
                self.kept.push(b'\n');
            }
        }
    }

    pub fn text(mut self) -> String {
        self.kept.append(&mut self.recent);
        decode(&self.kept).text
    }
}

fn bytes_pattern(source: &str) -> Regex {
    Regex::new(&format!("(?-u){source}")).expect("the tests use every pattern")
}

/// An excerpt of `text` without secrets, and with each mark of a broken function that `whole` has.
pub(crate) fn shortened(text: &str, bytes: usize, whole: &str) -> String {
    let marks = |text| -> BTreeSet<&str> {
        pattern!(r"tribunal-broke-[0-9]+").find_iter(text).map(|it| it.as_str()).collect()
    };
    // A mark at the cut may have lost digits, and would then be another.
    let cut = start_and_end(text, bytes);
    let cut = mask(&pattern!(r"tribunal-broke-[0-9]*(\n\[… )").replace(&cut, "$1"));
    let (all, shown) = (marks(whole), marks(&cut));
    all.difference(&shown).fold(cut.clone(), |text, mark| text + "\n" + mark)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_and_marks_outlast_the_noise_around_them() {
        let (noise, mut transcript) =
            (("x".repeat(999) + "\n").repeat(1000), Transcript::default());
        let long = format!("{} tribunal-broke-12 {0}\n", "y".repeat(5000));
        let results = "\x1b[32mok 1 - a\x1b[0m\n--- PASS: TestA (0.00s)\ntest a::b ... ok\n";
        for piece in [[&*noise; 2].as_slice(), &[results, &long], &[&*noise; 40]].concat() {
            transcript.feed(piece.as_bytes());
        }
        let text = transcript.text();
        assert!(text.len() <= HEAD + 2 * TAIL);
        assert!(text.contains("\nok 1 - a\n--- PASS: TestA (0.00s)\ntest a::b ... ok\n"));
        assert!(text.contains("y tribunal-broke-12\n"));
    }

    #[test]
    fn an_excerpt_neither_loses_a_mark_nor_makes_one_up() {
        let text = format!("tribunal-broke-12 tribunal-broke-3 {}", "x".repeat(200));
        let short = shortened(&text, 24, &text);
        assert!(short.ends_with("x\ntribunal-broke-12\ntribunal-broke-3"), "{short}");
        assert!(!short.contains("tribunal-broke-1\n"), "{short}");
    }
}
