//! The hunks of one file's unified diff.

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Hunk<'a> {
    /// The first line that it covers in the new file, from 1, and how many.
    pub start: usize,
    pub length: usize,
    /// What those lines were before.
    pub before: Vec<&'a str>,
    /// With their numbers in the new file.
    pub added: Vec<(usize, &'a str)>,
    pub removed: Vec<&'a str>,
    /// Its first line in the old file.
    pub old_start: usize,
    /// All of them, in order, each with its mark: `+`, `-` or a space.
    pub lines: Vec<(&'a str, &'a str)>,
}

/// A patch, file by file.
pub fn sections(patch: &str) -> Vec<&str> {
    let later_starts = patch.match_indices("\ndiff --git ").map(|(at, _)| at + 1);
    let bounds: Vec<usize> = [0].into_iter().chain(later_starts).chain([patch.len()]).collect();
    bounds.windows(2).map(|bound| &patch[bound[0]..bound[1]]).collect()
}

pub fn hunks(patch: &str) -> Vec<Hunk<'_>> {
    let (mut hunks, mut inside) = (Vec::<Hunk>::new(), false);
    for line in patch.split_terminator('\n') {
        if let Some(ranges) = line.strip_prefix("@@ ") {
            let after = |sign| {
                let range = ranges.split(sign).nth(1).unwrap_or_default();
                let number = range.split([',', ' ']).next().and_then(|it| it.parse().ok());
                number.unwrap_or(1).max(1)
            };
            hunks.push(Hunk { start: after('+'), old_start: after('-'), ..Hunk::default() });
            inside = true;
            continue;
        }
        inside &= !line.starts_with("diff ");
        let (Some(hunk), Some((mark, text))) =
            (hunks.last_mut().filter(|_| inside), line.split_at_checked(1))
        else {
            continue;
        };
        match mark {
            "+" => hunk.added.push((hunk.start + hunk.length, text)),
            "-" => hunk.removed.push(text),
            _ => {}
        }
        hunk.lines.extend(matches!(mark, "+" | "-" | " ").then_some((mark, text)));
        hunk.before.extend(matches!(mark, "-" | " ").then_some(text));
        hunk.length += usize::from(matches!(mark, "+" | " "));
    }
    hunks
}

impl Hunk<'_> {
    /// Each run of changed lines as a hunk with no context.
    pub fn parts(&self) -> Vec<Self> {
        let (mut parts, mut start, mut old_start) = (Vec::new(), self.start, self.old_start);
        for lines in self.lines.chunk_by(|a, b| (a.0 == " ") == (b.0 == " ")) {
            let without = |mark| lines.iter().filter(move |it| it.0 != mark).map(|it| it.1);
            let (before, added) =
                (Vec::from_iter(without("+")), Vec::from_iter((start..).zip(without("-"))));
            let (length, old_length) = (added.len(), before.len());
            if lines[0].0 != " " {
                let (removed, lines) = (before.clone(), lines.to_vec());
                parts.push(Self { start, length, before, added, removed, old_start, lines });
            }
            (start, old_start) = (start + length, old_start + old_length);
        }
        parts
    }

    /// The new file with this hunk alone taken back.
    pub fn revert(&self, file: &str) -> String {
        let lines: Vec<&str> = file.split_terminator('\n').collect();
        let (head, tail) =
            (lines.iter().take(self.start - 1), lines.iter().skip(self.start - 1 + self.length));
        head.chain(&self.before).chain(tail).flat_map(|line| [line, "\n"]).collect()
    }

    /// The first line that it changes.
    pub fn line(&self) -> usize {
        self.added.first().map_or(self.start, |(number, _)| *number)
    }

    /// False if it changes nothing but comments and blank lines.
    pub fn changes_code(&self) -> bool {
        let mut lines = self.added.iter().map(|(_, line)| line).chain(&self.removed);
        lines.any(|line| !is_comment_or_blank(line))
    }
}

pub fn is_comment_or_blank(line: &str) -> bool {
    let line = line.trim();
    matches!(line, "" | "#" | "*")
        || ["//", "# ", "/*", "* ", "*/"].iter().any(|mark| line.starts_with(mark))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_hunk_can_be_taken_back_alone() {
        let patch = "--- a/f\n+++ b/f\n@@ -1,2 +1,3 @@\n a\n+new\n b\n@@ -4,2 +5,2 @@ x\n d\n--- e\n+// E\n\\ No newline at end of file\n";
        let (file, hunks) = ("a\nnew\nb\nc\nd\n// E", hunks(patch));
        assert_eq!((hunks[0].line(), hunks[0].revert(file)), (2, "a\nb\nc\nd\n// E\n".to_owned()));
        assert_eq!(
            (hunks[1].line(), hunks[1].revert(file)),
            (6, "a\nnew\nb\nc\nd\n-- e\n".to_owned())
        );
    }
}
