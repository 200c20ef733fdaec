//! Finding the tests in a source file, and what each asserts.
//!
//! This goes by patterns and indentation, so it can miss a test. That is safe: what the tests do
//! when they are run is the evidence, and this only adds to it.

mod code;

use std::ops::Range;

use tribunal_core::proof::TestSource;

use crate::ecosystems::{ALL, TestHeader, listing};
use crate::pattern;
use code::{add_code, assertions_in};

/// Where a test stands among its file's lines.
struct Place<'a> {
    name: &'a str,
    /// What follows the name on its line.
    rest: &'a str,
    header: usize,
    /// From its decorators to the end of its body, without a closing brace.
    lines: Range<usize>,
}

/// `support` holds the text of files whose helpers the tests may call.
pub fn tests_in(path: &str, content: &str, support: &[&str]) -> Vec<TestSource> {
    let lines: Vec<&str> = content.lines().collect();
    let support: Vec<&str> = support.iter().flat_map(|file| file.lines()).collect();
    let (mut tests, mut known_helpers) = (Vec::<TestSource>::new(), helpers(&lines, usize::MAX));
    // Not methods, which are those of fakes.
    let mut shared = helpers(&support, 0);
    shared.retain(|(call, _)| known_helpers.iter().all(|(own, _)| own != call));
    known_helpers.extend(shared);
    for Place { name, rest, header, lines: span } in places(path, &lines) {
        let (above, body) = (&lines[span.start..header], &lines[header + 1..span.end]);
        // Namesakes in one file count as one test.
        let known = tests.iter().position(|test| test.name == name).unwrap_or_else(|| {
            let (file, name) = (path.to_owned(), name.to_owned());
            tests.push(TestSource { file, name, ..TestSource::default() });
            tests.len() - 1
        });
        let test = &mut tests[known];
        add_code(test, &[above, &[rest], body].concat());
        let calls = |line: &&str, call: &str| {
            line.match_indices(call)
                .any(|(at, _)| !line[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_'))
        };
        for (call, helper) in &known_helpers {
            // One that is named like an assertion has been counted already.
            let uncounted =
                body.iter().filter(|line| calls(line, call) && assertions_in(line) == 0).count();
            if uncounted > 0 {
                let before = test.assertions;
                add_code(test, helper);
                test.assertions += (test.assertions - before) * (uncounted - 1);
            }
        }
        test.expects_failure |= lines[span.start..=header]
            .iter()
            .any(|line| pattern!(r"should_panic|\.fail(s|ing)\b").is_match(line));
    }
    tests.extend(documentation_examples(path, &lines));
    tests
}

/// The text of `old`'s file with that test replaced by `new`, and its namesakes by theirs. Nothing
/// if that would not be a fair trial of `new`.
pub fn with_test_replaced(
    (old, old_file): (&TestSource, &str),
    (new, new_file): (&TestSource, &str),
) -> Option<String> {
    let spans_of = |test: &TestSource, lines: &[&str]| {
        let span = |place: Place| {
            let closes = |line: &&str| {
                indent(line) == indent(lines[place.header]) && line.trim_start().starts_with('}')
            };
            let is_closed = lines.get(place.lines.end).is_some_and(closes);
            place.lines.start..place.lines.end + usize::from(is_closed)
        };
        let named = places(&test.file, lines).into_iter().filter(|place| place.name == test.name);
        Vec::from_iter(named.map(span))
    };
    let [mut lines, incoming] = [old_file, new_file].map(|file| Vec::from_iter(file.lines()));
    let (own, theirs) = (spans_of(old, &lines), spans_of(new, &incoming));
    let is_a_changed_constant = |line: &&str| {
        let defined =
            pattern!(r"^(?:\s*(?:const|static) )?([A-Z][A-Z\d_]*)\b[^=(]*= ").captures(line);
        defined
            .is_some_and(|it| new.words.iter().any(|word| *word == it[1]) && !lines.contains(line))
    };
    let overlap = own.windows(2).any(|pair| pair[0].end > pair[1].start);
    if own.len() != theirs.len() || overlap || incoming.iter().any(is_a_changed_constant) {
        return None;
    }
    for (own, theirs) in own.into_iter().zip(theirs).rev() {
        lines.splice(own, incoming[theirs].iter().copied());
    }
    Some(lines.join("\n") + "\n")
}

/// Whether a file that is no test may hold some in its documentation.
pub fn may_hold_examples(path: &str) -> bool {
    listing(|facts| facts.documented, path).is_some()
}

fn places<'a>(path: &str, lines: &[&'a str]) -> Vec<Place<'a>> {
    let Some(TestHeader { line: header, mark }) = ALL.iter().find_map(|it| it.test_header(path))
    else {
        return Vec::new();
    };
    let place = |(at, line): (usize, &&'a str)| {
        let name = header.captures(line)?.iter().skip(1).flatten().next()?;
        let start = at - decoration_above(&lines[..at], indent(line));
        mark.is_none_or(|mark| lines[start..=at].iter().any(|line| mark.is_match(line))).then(
            || Place {
                name: name.as_str(),
                rest: line[name.end()..].trim_start_matches(['\'', '"', '`']),
                header: at,
                lines: start..at + 1 + body_length(&lines[at + 1..], indent(line)),
            },
        )
    };
    lines.iter().enumerate().filter_map(place).collect()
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
    // The quote of a string that goes on over several lines.
    let mut open: Option<&str> = None;
    let is_inside = |line: &&&str| {
        let inside = open.is_some()
            || line.trim().is_empty()
            || indent(line) > depth
            || (indent(line) == depth && line.trim_start().starts_with(')'));
        let is_odd = |text: &str, quote: &str| text.matches(quote).count() % 2 == 1;
        open = match open {
            Some(quote) => (!is_odd(line, quote)).then_some(quote),
            None if is_odd(line, "\"\"\"") => Some("\"\"\""),
            None => (is_odd(line, "`") && pattern!(r"^[^'\x22#/]*[=(,]\s*`").is_match(line))
                .then_some("`"),
        };
        inside
    };
    lines.iter().take_while(is_inside).count()
}

/// The file's functions that assert, with their bodies. Calling one is as good as holding its code.
fn helpers<'a>(lines: &'a [&'a str], deepest: usize) -> Vec<(String, &'a [&'a str])> {
    let helper = |(at, line): (usize, &&str)| {
        let found = pattern!(r"^\s*(?:(?:async|export|pub|private|static) )*(?:def|fn|func|function|void) (\w+)|^(?:export )?const (\w+) = .*=>").captures(line)?;
        let body = &lines[at + 1..][..body_length(&lines[at + 1..], indent(line))];
        let name = found.get(1).or(found.get(2))?.as_str();
        let is_helper = indent(line) <= deepest
            && !name.to_lowercase().starts_with("test")
            && body.iter().any(|line| assertions_in(line) > 0);
        is_helper.then(|| (format!("{name}("), body))
    };
    lines.iter().enumerate().filter_map(helper).collect()
}

fn documentation_examples(path: &str, lines: &[&str]) -> Vec<TestSource> {
    let by_item =
        listing(|facts| facts.documented, path).map(|it| it.examples(lines)).unwrap_or_default();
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
        tests_in(path, content, &[]).into_iter().map(brief).collect()
    }

    #[test]
    fn checks_constructors_and_strings_are_no_calls() {
        for (path, content, expected) in [
            ("a.py", "def test_a():\n    assert m.f('g(1)') == Money(2)\n", "f"),
            ("a.test.js", "it('a', () => {\n  expect(f(1)).toBe(2)\n})\n", "f"),
            ("a.py", "def test_a():\n    assert (m.f (1) == 2)\n", "f"),
            ("a_test.go", "func TestA(t *testing.T) {\n\tF(1)\n}\n", "F"),
        ] {
            assert_eq!(
                Vec::from_iter(&tests_in(path, content, &[])[0].calls),
                [expected],
                "{path}"
            );
        }
    }

    #[test]
    fn signs_and_denials_are_values() {
        for (check, expected) in [
            ("assert f(-1, a - 2, a-3) == [\n        -4]", "-1,-4,2,3"),
            ("assert not f()", "false"),
            ("assert f() is False", "false"),
            ("assert f() is not None", ""),
        ] {
            let found = brief("t.py", &format!("def test_a():\n    {check}\n"));
            assert_eq!(found, [format!("test_a 1 {expected}")]);
        }
    }

    #[test]
    fn a_check_is_as_strict_as_its_outermost_comparison() {
        use tribunal_core::proof::Strictness::{Exact, Loose, Other, Raises};
        for (check, expected) in [
            ("assert f('a or b') == 2", Exact),
            ("assert_eq!(all.filter(|n| n > 1).count(), 2);", Exact),
            ("expect(f(1))\n        .toBe(2)", Exact),
            ("assert (\n        f(1)\n        >= 2\n    )", Loose),
            ("assert f(1) == 2 or True is None", Loose),
            ("assert f(1) == approx(2, abs=5)", Loose),
            ("assert!(f(1).is_some());", Loose),
            ("expect(f(1)).not.toBe(0)", Loose),
            ("with pytest.raises(Refused):", Raises),
            ("with pytest.raises(Exception):", Loose),
            ("assert f(1) == 2  # it is not free", Exact),
            ("assert_eq!(f(1), true);", Other),
            ("assert f(1)", Other),
        ] {
            let tests = tests_in("t.py", &format!("def test_a():\n    {check}\n    g()\n"), &[]);
            let found = Vec::from_iter(tests[0].checks.iter().map(|it| it.strictness));
            assert_eq!(found, [expected], "{check}");
        }
    }

    #[test]
    fn one_test_is_replaced_with_its_attributes_and_its_brace() {
        let file =
            |first: &str| format!("mod tests {{\n{first}\n    #[test]\n    fn z() {{}}\n}}\n");
        let (old, new) =
            ("    #[test]\n    fn a() {\n        f();\n    }", "    #[test] fn b() { g(); }");
        let (before, after) = (file(old), file(new).replace("fn z", "fn y"));
        let [was, now] = [&before, &after].map(|text| tests_in("a.rs", text, &[]).remove(0));
        assert_eq!(with_test_replaced((&was, &before), (&now, &after)), Some(file(new)));
        assert_eq!(with_test_replaced((&was, &before.repeat(2)), (&now, &after)), None);
        let twice = with_test_replaced((&was, &before.repeat(2)), (&now, &after.repeat(2)));
        assert_eq!(twice, Some(file(new).repeat(2)));
    }

    #[test]
    fn tests_are_found_with_their_assertions_and_values() {
        let python = "@mark.parametrize('n', [\n    1,\n])\ndef test_a(n):\n    \"\"\"It's 7.\"\"\"\n    assert f(n) == 2\n    # assert g() == 3\n\ndef test_b():\n    assert True\n";
        assert_eq!(brief("t.py", python), ["test_a 1 1,2,n", "test_b 0 "]);
        let template =
            "it('a', () => {\n  f('`') // `\n  const s = `x\ny`\n  assert(s)\n})\nassert(0)\n";
        assert_eq!(brief("a.test.js", template), ["a 1 `"]);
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
