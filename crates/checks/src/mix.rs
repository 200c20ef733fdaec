//! Files that hold both code and tests: putting one version's tests into another's code.

use std::ops::Range;

use serde_json::Value;
use syn::spanned::Spanned;
use tribunal_core::gate::file_name;

pub fn may_be_mixed(path: &str) -> bool {
    path.ends_with(".rs")
        || matches!(file_name(path), "package.json" | "pyproject.toml" | "setup.cfg")
}

/// `code` with the test parts of `tests`; nothing if those parts are the same in both.
pub fn with_tests_of(path: &str, code: &str, tests: &str) -> Option<String> {
    match file_name(path) {
        "package.json" => package(code, tests, &["ava", "jest", "mocha"], &["test", "spec"]),
        _ if path.ends_with(".rs") => {
            let (own, theirs) = (rust_test_items(code, true), rust_test_items(tests, true));
            // A nested item can go only where one was.
            if own.len() == theirs.len() {
                return spliced(code, own, tests, &theirs);
            }
            spliced(code, rust_test_items(code, false), tests, &rust_test_items(tests, false))
        }
        _ => with_sections(code, tests, &["[tool.pytest", "[tool:pytest"]),
    }
}

/// The same for the settings of linters and type checkers.
pub fn with_linters_of(path: &str, code: &str, other: &str) -> Option<String> {
    match file_name(path) {
        "package.json" => package(code, other, &["eslintConfig"], &["lint", "type"]),
        _ if path.ends_with(".rs") => None,
        _ => with_sections(code, other, &["[tool.ruff", "[tool.mypy", "[[tool.mypy", "[mypy"]),
    }
}

/// `code` with its parts replaced by those of `other`, in place so that its own lines stay put.
fn spliced(
    code: &str,
    own: Vec<Range<usize>>,
    other: &str,
    theirs: &[Range<usize>],
) -> Option<String> {
    let mut incoming: Vec<&str> =
        theirs.iter().map(|range| other[range.clone()].trim_end()).collect();
    if own.iter().map(|range| code[range.clone()].trim_end()).eq(incoming.iter().copied()) {
        return None;
    }
    if own.is_empty() {
        return Some(format!("{}\n\n{}\n", code.trim_end(), incoming.join("\n\n")));
    }
    let mut mixed = code.to_owned();
    for (at, range) in own.into_iter().enumerate().rev() {
        let end = range.start + code[range.clone()].trim_end().len();
        mixed.replace_range(
            range.start..end,
            &incoming.split_off(at.min(incoming.len())).join("\n\n"),
        );
    }
    Some(mixed)
}

/// The items under `#[cfg(test)]` or `#[test]`; with `nested`, those inside other modules too.
fn rust_test_items(file: &str, nested: bool) -> Vec<Range<usize>> {
    // The parser skips a byte order mark, which would shift every position.
    let (mark, source) = file.split_at(if file.starts_with('\u{feff}') { 3 } else { 0 });
    let Some(parsed) = source
        .contains("test")
        .then(|| source.parse().ok().and_then(|tokens| syn::parse2::<syn::File>(tokens).ok()))
        .flatten()
    else {
        return Vec::new();
    };
    let is_test = |range: &Range<usize>| {
        crate::pattern!(
            r"^(?:\s*(?://.*|#\[.*\]))*?\s*#\[(?:cfg\((?:all\()?test\b|(?:\w+::)*(?:test|rstest)\b)"
        )
        .is_match(&source[range.clone()])
    };
    let (mut ranges, mut unseen) = (Vec::new(), Vec::from_iter(parsed.items.iter().rev()));
    while let Some(item) = unseen.pop() {
        let range = item.span().byte_range();
        if is_test(&range) {
            ranges.push(range.start + mark.len()..range.end + mark.len());
        } else if let (true, syn::Item::Mod(syn::ItemMod { content: Some((_, items)), .. })) =
            (nested, item)
        {
            unseen.extend(items.iter().rev());
        }
    }
    ranges
}

fn with_sections(code: &str, other: &str, headers: &[&str]) -> Option<String> {
    let sections = |file: &str| -> Vec<Range<usize>> {
        let starts = crate::pattern!(r"(?m)^\[").find_iter(file).map(|header| header.start());
        let bounds: Vec<usize> = starts.chain([file.len()]).collect();
        let is_wanted = |range: &Range<usize>| {
            headers.iter().any(|header| file[range.clone()].starts_with(header))
        };
        bounds.windows(2).map(|bounds| bounds[0]..bounds[1]).filter(is_wanted).collect()
    };
    spliced(code, sections(code), other, &sections(other))
}

/// Takes the other's `keys`, and its scripts whose names hold one of `scripts`.
fn package(code: &str, other: &str, keys: &[&str], scripts: &[&str]) -> Option<String> {
    let parse = |text: &str| {
        serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}'))
            .ok()
            .filter(Value::is_object)
    };
    let (original, other) = (parse(code)?, parse(other)?);
    let mut mixed = original.clone();
    take(&mut mixed, &other, |key| keys.contains(&key));
    if other["scripts"].is_object() && mixed["scripts"].is_null() {
        mixed["scripts"] = serde_json::json!({});
    }
    if let Some(own) = mixed.get_mut("scripts") {
        take(own, &other["scripts"], |name| scripts.iter().any(|word| name.contains(word)));
    }
    (mixed != original).then(|| mixed.to_string())
}

fn take(into: &mut Value, from: &Value, wanted: impl Fn(&str) -> bool) {
    if let Some(fields) = into.as_object_mut() {
        fields.retain(|key, _| !wanted(key));
        fields.extend(
            from.as_object()
                .into_iter()
                .flatten()
                .filter(|(key, _)| wanted(key))
                .map(|(key, value)| (key.clone(), value.clone())),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rust_file_gets_the_other_versions_test_module() {
        let file = |sum: &str, tests: &str| {
            format!("//! é\nfn sum() -> &'static str {{ \"}}{sum}\" }}\n\n{tests}\n")
        };
        let module = |value: &str| {
            format!(
                "/// Docs.\n#[cfg(test)]\nmod tests {{\n    #[test]\n    fn t() {{ assert!({value}); }}\n}}"
            )
        };
        let (old, new) = (file("old", &module("a")), file("new", &module("b")));
        assert_eq!(with_tests_of("a.rs", &old, &new), Some(file("old", &module("b"))));
        assert_eq!(with_tests_of("a.rs", &old, &file("new", &module("a"))), None);
        assert_eq!(with_tests_of("a.rs", &file("old", ""), &new), Some(file("old", &module("b"))));
    }

    #[test]
    fn a_nested_test_module_stays_in_its_module() {
        let file = |code: &str, test: &str| {
            format!(
                "mod a {{\n    const N: u8 = {code};\n    #[cfg(test)]\n    mod {test} {{}}\n}}\n"
            )
        };
        assert_eq!(
            with_tests_of("a.rs", &file("1", "old"), &file("2", "new")),
            Some(file("1", "new"))
        );
    }

    #[test]
    fn a_manifest_gets_only_the_other_versions_runner_settings() {
        let mixed = with_tests_of(
            "package.json",
            r#"{"exports": {"z": 1, "a": 2}, "jest": 1}"#,
            r#"{"main": "x", "scripts": {"test": "t", "b": "b"}}"#,
        );
        assert_eq!(mixed.unwrap(), r#"{"exports":{"z":1,"a":2},"scripts":{"test":"t"}}"#);
        let mixed = with_tests_of(
            "pyproject.toml",
            "[tool.pytest.ini_options]\na = 1\n\n[project]\nv = 1\n",
            "[project]\nv = 2\n[tool.pytest.ini_options]\na = 2\n",
        );
        assert_eq!(mixed.unwrap(), "[tool.pytest.ini_options]\na = 2\n\n[project]\nv = 1\n");
    }
}
