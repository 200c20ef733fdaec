//! Reading one test's code: its words, values, calls and checks.

use std::borrow::Cow;

use tribunal_core::patch::is_comment_or_blank;
use tribunal_core::proof::{Check, Strictness, TestSource};

use crate::pattern;

pub fn add_code(test: &mut TestSource, lines: &[&str]) {
    let (mut in_docstring, mut code) = (false, Vec::new());
    for line in lines.iter().filter(|line| !is_comment_or_blank(line)) {
        if in_docstring
            || line.trim_start().starts_with("\"\"\"") && test.words.iter().all(|word| word != "=")
        {
            in_docstring ^= line.matches("\"\"\"").count() % 2 == 1;
            continue;
        }
        let line = without_comment(line, &test.file);
        let is_vacuous = pattern!(
            r"(?i)assert\w*!?[ (]+(?:true|1)\s*(?:[),;]|$)|expect\(true\)|\bor true\b|\|\| true\b"
        )
        .is_match(line);
        test.assertions += if is_vacuous { 0 } else { assertions_in(line) };
        test.calls.extend(calls_in(line, &test.file));
        for (word, is_value) in words_in(line) {
            test.literals.extend(is_value.then(|| word.clone()));
            test.words.push(word);
        }
        code.push(line.trim());
    }
    let mut denies = test.words.iter().any(|word| word.eq_ignore_ascii_case("false"));
    for statement in assertion_statements(&code) {
        let bare = without_strings(&statement);
        denies |=
            pattern!(r"^assert[ (]+not\b|assert[\w.!]*\(\s*!|False\(|toBeFalsy").is_match(&bare);
        let words = words_in(&statement).map(|(word, _)| word).collect();
        test.checks.push(Check { words, strictness: strictness_of(&bare) });
    }
    // However a denial is spelled, it is one value.
    test.literals.extend(denies.then(|| "false".to_owned()));
}

/// Each word, and whether it is a number or a string.
fn words_in(line: &str) -> impl Iterator<Item = (String, bool)> {
    let word = pattern!(r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\d[\w.]*|\w+|[=!<>]+"#);
    word.find_iter(line).map(|found| {
        let is_number = found.as_str().starts_with(|c: char| c.is_ascii_digit());
        let is_sign = |before: &str| {
            before.trim_end().chars().next_back().is_none_or(|last| "([{,:=<>".contains(last))
        };
        let is_negative = is_number && line[..found.start()].strip_suffix('-').is_some_and(is_sign);
        let word = &line[found.start() - usize::from(is_negative)..found.end()];
        (word.trim_matches(['"', '\'']).to_owned(), is_number || word.starts_with(['"', '\'']))
    })
}

/// Each on one line, however it was laid out.
fn assertion_statements(lines: &[&str]) -> Vec<String> {
    let (mut statements, mut at) = (Vec::new(), 0);
    while at < lines.len() {
        let (start, mut open) = (at, 0);
        let is_assertion = assertions_in(lines[at]) > 0;
        loop {
            let bare = without_strings(lines[at]);
            open += bare.matches(['(', '[']).count() as isize;
            open -= bare.matches([')', ']']).count() as isize;
            at += 1;
            if !is_assertion || lines.get(at).is_none_or(|next| open <= 0 && !next.starts_with('.'))
            {
                break;
            }
        }
        statements.extend(is_assertion.then(|| lines[start..at].join(" ")));
    }
    statements
}

/// The first sign decides, since the later ones may stand inside its arguments.
fn strictness_of(statement: &str) -> Strictness {
    let signs = [
        (
            pattern!(r"(?:doesNot|not\.to)(?:Throw|Reject)|[rR]aises\(Exception\)"),
            Strictness::Loose,
        ),
        (pattern!(r"(?:==|is|,) [tT]rue\W*$"), Strictness::Other),
        (pattern!(r"(?i)raises|throw|rejects|is_err\(|unwrap_err\("), Strictness::Raises),
        (
            pattern!(concat!(
                r"\bapprox\(|\.not\.|\.any(?:thing)?\(|assert_ne!|[nN]ot\w*(?:Equal|None|Null|Nil)",
                r"|(?:toBe|assert\.?|require\.)(?:Almost|CloseTo|Defined|Greater|Less|Truthy|I\w*nstance)"
            )),
            Strictness::Loose,
        ),
        (pattern!(r"assert_eq!|[eE]quals?\(|\.toBe\("), Strictness::Exact),
        (
            pattern!(r"\s(?:[<>]=?|!==?|or|\|\||is not)\s|isinstance\(|\.is_(?:some|ok)\(\)"),
            Strictness::Loose,
        ),
        (pattern!(r"==|\sis\s"), Strictness::Exact),
    ];
    let found = signs.into_iter().find(|(sign, _)| sign.is_match(statement));
    found.map_or(Strictness::Other, |(_, strictness)| strictness)
}

pub fn assertions_in(line: &str) -> usize {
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

fn without_comment<'a>(line: &'a str, file: &str) -> &'a str {
    let language = crate::ecosystems::ALL.iter().find(|it| it.test_header(file).is_some());
    let mark = format!(" {}", language.map_or("//", |it| it.facts().line_comment));
    let parts = pattern!(r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`| #| //"#);
    parts.find_iter(line).find(|part| part.as_str() == mark).map_or(line, |it| &line[..it.start()])
}

fn without_strings(line: &str) -> Cow<'_, str> {
    pattern!(r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"#).replace_all(line, "")
}
