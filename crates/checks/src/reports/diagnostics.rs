//! Errors of linters, type checkers and compilers. Each is known by its file and its words, so
//! that it is the same error after its line has moved.

use tribunal_core::test_result::{TestResult, TestStatus};

use crate::pattern;
use crate::secret_scan::mask;

pub fn diagnostics(output: &str) -> Vec<TestResult> {
    let (mut found, mut previous, mut file) = (Vec::new(), "", "");
    for line in output.lines() {
        let mut add = |file: &str, line_number: &str, words: &str| {
            let (file, words) = (
                file.trim_start_matches("./"),
                mask(&words.split_whitespace().collect::<Vec<_>>().join(" ")),
            );
            let message = format!("{file}:{line_number}: {words}");
            found.push(TestResult {
                message,
                ..TestResult::new(file, format!("{file}: {words}"), TestStatus::Failed)
            });
        };
        if let Some(at) = pattern!(r"^\s*--> (.+?):(\d+):\d+$").captures(line) {
            // rustc and Ruff put the words on the line above.
            if !pattern!(r"^(warning|note|help)|^[\d\s]*[|=]").is_match(previous) {
                add(&at[1], &at[2], previous);
            }
        } else if let Some(at) = pattern!(
            r"^(?:vet: )?([^\s:(][^:(]*\.\w+)(?::(\d+)(?::\d+)?|\((\d+),\d+\))(?::| -) (.+)$"
        )
        .captures(line)
        {
            if !at[4].starts_with("note:") {
                add(&at[1], at.get(2).or(at.get(3)).map_or("", |number| number.as_str()), &at[4]);
            }
        } else if let Some(at) = pattern!(r"^\s+(\d+):\d+\s+error\s+(.+)$").captures(line) {
            // ESLint names the file once, above its errors.
            add(file, &at[1], &at[2]);
        } else if !line.starts_with(' ') {
            file = line;
        }
        previous = line;
    }
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_common_layouts_are_read() {
        let output = "error[E0308]: mismatched types\n --> src/a.rs:3:5\n  |\n --> /rustc/e.rs:1:1\nnote: here\n --> src/a.rs:1:1\nwarning: unused\n --> src/a.rs:9:1\n\
            src/b.ts(4,7): error TS2322: wrong\nc.py:8: error: bad  [assignment]\nc.py:8: note: see\n\nsrc/d.js\n  2:9  error  'x' is unused  no-unused-vars\n";
        let names: Vec<String> =
            super::diagnostics(output).into_iter().map(|error| error.name).collect();
        let expected = [
            "src/a.rs: error[E0308]: mismatched types",
            "src/b.ts: error TS2322: wrong",
            "c.py: error: bad [assignment]",
            "src/d.js: 'x' is unused no-unused-vars",
        ];
        assert_eq!(names, expected);
    }
}
