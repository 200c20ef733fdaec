//! Finding the tests in a source file, and what each asserts.
//!
//! This goes by patterns and indentation, so it can miss a test. That is safe: what the tests do
//! when they are run is the evidence, and this only adds to it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use tribunal_core::patch::is_comment_or_blank;
use tribunal_core::proof::TestSource;

use crate::pattern;

pub fn tests_in(path: &str, content: &str) -> Vec<TestSource> {
    let extension = path.rsplit('.').next().unwrap_or_default();
    let header = match extension {
        "go" => pattern!(r"^func ((?:Test|Example|Fuzz)\w*)\("),
        "java" | "kt" => pattern!(r"^\s*(?:public |internal )?(?:void|fun) `?([\w ]+)`?\("),
        "py" => pattern!(r"^\s*(?:async )?def (test\w*)\("),
        "rs" => pattern!(r"^\s*(?:#\[.*\] *)?(?:pub )?(?:async )?fn (\w+)"),
        "cjs" | "cts" | "js" | "jsx" | "mjs" | "mts" | "ts" | "tsx" => {
            pattern!(r#"^\s*x?(?:it|test)(?:\.\w+)*\(\s*(?:'([^']+)'|"([^"]+)"|`([^`]+)`)"#)
        }
        _ => return Vec::new(),
    };
    let lines: Vec<&str> = content.lines().collect();
    let (mut tests, helpers) = (Vec::<TestSource>::new(), helpers(&lines));
    for (at, line) in lines.iter().enumerate() {
        let Some(name) =
            header.captures(line).and_then(|found| found.iter().skip(1).flatten().next())
        else {
            continue;
        };
        let above = &lines[at - decoration_above(&lines[..at], indent(line))..at];
        let is_marked = above
            .iter()
            .chain([line])
            .any(|line| pattern!(r"#\[(\w+::)*(rs)?test|@\w*Test").is_match(line));
        if is_marked || !matches!(extension, "java" | "kt" | "rs") {
            let (rest, below) = (&line[name.end()..], &lines[at + 1..]);
            let code = [
                above,
                &[rest.trim_start_matches(['\'', '"', '`'])],
                &below[..body_length(below, indent(line))],
            ]
            .concat();
            // Namesakes in one file count as one test.
            let known =
                tests.iter().position(|test| test.name == name.as_str()).unwrap_or_else(|| {
                    tests.push(TestSource {
                        file: path.to_owned(),
                        name: name.as_str().to_owned(),
                        ..TestSource::default()
                    });
                    tests.len() - 1
                });
            add_code(&mut tests[known], &code);
            let calls = |line: &&str, call: &str| {
                line.match_indices(call)
                    .any(|(at, _)| !line[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_'))
            };
            for (call, body) in &helpers {
                let own = &code[above.len() + 1..];
                // One that is named like an assertion has been counted already.
                let uncounted =
                    own.iter().filter(|line| calls(line, call) && assertions_in(line) == 0).count();
                if uncounted > 0 {
                    let before = tests[known].assertions;
                    add_code(&mut tests[known], body);
                    tests[known].assertions += (tests[known].assertions - before) * (uncounted - 1);
                }
            }
            tests[known].expects_failure |= above
                .iter()
                .chain([line])
                .any(|line| pattern!(r"should_panic|\.fail(s|ing)\b").is_match(line));
        }
    }
    tests.extend(documentation_examples(path, extension, &lines));
    tests
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The number of lines of decorators or attributes, which may span several each.
fn decoration_above(lines: &[&str], depth: usize) -> usize {
    let opens = |line: &str| indent(line) == depth && line.trim_start().starts_with(['@', '#']);
    let may_belong = |line: &&&str| {
        !line.trim().is_empty()
            && (opens(line) || indent(line) > depth || line.trim_start().starts_with([')', ']']))
    };
    let candidates: Vec<&&str> = lines.iter().rev().take_while(may_belong).collect();
    candidates.iter().rposition(|line| opens(line)).map_or(0, |at| at + 1)
}

fn body_length(lines: &[&str], depth: usize) -> usize {
    let mut in_string = false;
    let is_inside = |line: &&&str| {
        let inside = in_string
            || line.trim().is_empty()
            || indent(line) > depth
            || (indent(line) == depth && line.trim_start().starts_with(')'));
        in_string ^= inside && line.matches("\"\"\"").count() % 2 == 1;
        inside
    };
    lines.iter().take_while(is_inside).count()
}

fn assertions_in(line: &str) -> usize {
    pattern!(concat!(
        r"\bassert\w*|\bexpect[(.]|\b(?:expect_|check|verify)\w*!?\(|\.should\b|\braises\(|should_panic",
        r"|\bt\.(?:Error|Fatal|Fail|equal|is|deepEqual|ok|throws)|\brequire\.[A-Z]"
    ))
    .find_iter(&without_strings(line))
    .count()
}

fn calls_in(line: &str, file: &str) -> Vec<String> {
    let is_check =
        pattern!(r"^(?:assert|expect|unwrap|to[A-Z])|^(?:is_(?:ok|err|some|none)|raises)$");
    // Only in Go does a capital start an ordinary function.
    let is_constructor =
        |name: &str| name.starts_with(char::is_uppercase) && !file.ends_with(".go");
    pattern!(r"(\w+)\s*\(")
        .captures_iter(&without_strings(line))
        .map(|found| found[1].to_owned())
        .filter(|name| !is_check.is_match(name) && !is_constructor(name))
        .collect()
}

fn without_strings(line: &str) -> Cow<'_, str> {
    pattern!(r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"#).replace_all(line, "")
}

/// The file's functions that assert, with their bodies. Calling one is as good as holding its code.
fn helpers<'a>(lines: &'a [&'a str]) -> Vec<(String, &'a [&'a str])> {
    let helper = |(at, line): (usize, &&str)| {
        let found = pattern!(r"^\s*(?:(?:async|pub|private|static) )*(?:def|fn|func|function|void) (\w+)|^const (\w+) = .*=>").captures(line)?;
        let body = &lines[at + 1..][..body_length(&lines[at + 1..], indent(line))];
        let name = found.get(1).or(found.get(2))?.as_str();
        let is_helper = !name.to_lowercase().starts_with("test")
            && body.iter().any(|line| assertions_in(line) > 0);
        is_helper.then(|| (format!("{name}("), body))
    };
    lines.iter().enumerate().filter_map(helper).collect()
}

fn add_code(test: &mut TestSource, lines: &[&str]) {
    let mut in_docstring = false;
    for line in lines.iter().filter(|line| !is_comment_or_blank(line)) {
        if in_docstring
            || line.trim_start().starts_with("\"\"\"") && test.words.iter().all(|word| word != "=")
        {
            in_docstring ^= line.matches("\"\"\"").count() % 2 == 1;
            continue;
        }
        let asserts = assertions_in(line);
        let is_vacuous = pattern!(
            r"(?i)assert\w*!?[ (]+(?:true|1)\s*(?:[),;]|$)|expect\(true\)|\bor true\b|\|\| true\b"
        )
        .is_match(line);
        test.assertions += if is_vacuous { 0 } else { asserts };
        test.calls.extend(calls_in(line, &test.file));
        for word in pattern!(r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\d[\w.]*|\w+|[=!<>]+"#)
            .find_iter(line)
            .map(|word| word.as_str())
        {
            let bare = word.trim_matches(['"', '\'']).to_owned();
            if word.starts_with(|c: char| c.is_ascii_digit() || c == '"' || c == '\'') {
                test.literals.insert(bare.clone());
            }
            test.words.push(bare);
        }
    }
}

/// By the item that they document, which follows them in Rust and comes before them in Python.
fn documentation_examples(path: &str, extension: &str, lines: &[&str]) -> Vec<TestSource> {
    let mut by_item = BTreeMap::<&str, Vec<&str>>::new();
    let (mut pending, mut item, mut inside) = (Vec::new(), "", false);
    for line in lines.iter().map(|line| line.trim()).filter(|_| matches!(extension, "py" | "rs")) {
        let defined = pattern!(
            r"^(?:(?:pub|pub\(\w+\)|async|const|unsafe) )*(?:fn|struct|enum|trait|type|mod|const|macro_rules!|def|class) (\w+)"
        );
        if let Some(name) = defined.captures(line).and_then(|found| found.get(1)) {
            item = name.as_str();
            by_item.entry(item).or_default().append(&mut pending);
        } else if extension == "py" {
            inside = line.starts_with(">>>")
                || (inside && !line.is_empty() && !line.starts_with("\"\"\""));
            by_item.entry(item).or_default().extend(inside.then_some(line));
        } else if let Some(text) = line.strip_prefix("///").or(line.strip_prefix("//!")) {
            let is_fence = text.trim_start().starts_with("```");
            let owner =
                if line.starts_with("//!") { by_item.entry("").or_default() } else { &mut pending };
            owner.extend((inside && !is_fence).then_some(text));
            inside ^= is_fence;
        }
    }
    let source = |(item, code): (&str, Vec<&str>)| {
        let mut examples = TestSource {
            file: path.to_owned(),
            name: item.to_owned(),
            is_example: true,
            ..TestSource::default()
        };
        add_code(&mut examples, &code);
        examples
    };
    by_item.into_iter().filter(|(_, code)| !code.is_empty()).map(source).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn brief(path: &str, content: &str) -> Vec<String> {
        let brief = |test: TestSource| {
            format!("{} {} {}", test.name, test.assertions, Vec::from_iter(test.literals).join(","))
        };
        tests_in(path, content).into_iter().map(brief).collect()
    }

    #[test]
    fn checks_constructors_and_strings_are_no_calls() {
        for (path, content, expected) in [
            ("a.py", "def test_a():\n    assert m.f('g(1)') == Money(2)\n", "f"),
            ("a.test.js", "it('a', () => {\n  expect(f(1)).toBe(2)\n})\n", "f"),
            ("a.py", "def test_a():\n    assert (m.f (1) == 2)\n", "f"),
            ("a_test.go", "func TestA(t *testing.T) {\n\tF(1)\n}\n", "F"),
        ] {
            assert_eq!(Vec::from_iter(&tests_in(path, content)[0].calls), [expected], "{path}");
        }
    }

    #[test]
    fn tests_are_found_with_their_assertions_and_values() {
        let python = "@mark.parametrize('n', [\n    1,\n])\ndef test_a(n):\n    \"\"\"It's 7.\"\"\"\n    assert f(n) == 2\n    # assert g() == 3\n\ndef test_b():\n    assert True\n";
        assert_eq!(brief("t.py", python), ["test_a 1 1,2,n", "test_b 0 "]);
        let rust = "/// ```\n/// assert_eq!(f(), 5);\n/// ```\nfn f() -> u8 { 9 }\n#[test]\nfn a() {\n    assert_eq!(f(), 4);\n}\n";
        assert_eq!(brief("a.rs", rust), ["a 1 4", "f 1 5"]);
        assert_eq!(
            brief("a.test.ts", "it.skip('adds', () => {\n  expect(f(\"x\")).toBe(3)\n})\n"),
            ["adds 1 3,x"]
        );
        assert_eq!(
            brief(
                "a_test.go",
                "func TestA(t *testing.T) {\n\tif f() != 6 {\n\t\tt.Fail()\n\t}\n}\n"
            ),
            ["TestA 1 6"]
        );
        assert_eq!(
            brief(
                "A.java",
                "  @Test\n  void adds() {\n    assertEquals(8, f());\n  }\n  void helper() {}\n"
            ),
            ["adds 1 8"]
        );
    }
}
