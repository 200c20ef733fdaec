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
    if file_name(path) == "package.json" {
        return package(code, tests);
    }
    let parts = if path.ends_with(".rs") { rust_test_items } else { pytest_sections };
    let (own, theirs) = (parts(code), parts(tests));
    let texts = |file: &str, ranges: &[Range<usize>]| {
        ranges.iter().map(|range| file[range.clone()].trim_end().to_owned()).collect::<Vec<_>>()
    };
    if texts(code, &own) == texts(tests, &theirs) {
        return None;
    }
    // In the place of the last part, so that the lines of the code stay where they are.
    let (mut mixed, mut incoming) = (code.to_owned(), texts(tests, &theirs).join("\n\n"));
    if own.is_empty() {
        return Some(format!("{}\n\n{incoming}\n", code.trim_end()));
    }
    for range in own.into_iter().rev() {
        let ending = code[range.clone()][code[range.clone()].trim_end().len()..].to_owned();
        mixed.replace_range(range, &(std::mem::take(&mut incoming) + &ending));
    }
    Some(mixed)
}

/// The top-level items under `#[cfg(test)]` or `#[test]`.
fn rust_test_items(file: &str) -> Vec<Range<usize>> {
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
    let ranges = parsed.items.iter().map(|item| item.span().byte_range()).filter(is_test);
    ranges.map(|range| range.start + mark.len()..range.end + mark.len()).collect()
}

fn pytest_sections(file: &str) -> Vec<Range<usize>> {
    let starts: Vec<usize> = crate::pattern!(r"(?m)^\[")
        .find_iter(file)
        .map(|header| header.start())
        .chain([file.len()])
        .collect();
    let is_pytests = |range: &Range<usize>| {
        ["[tool.pytest", "[tool:pytest"]
            .iter()
            .any(|header| file[range.clone()].starts_with(header))
    };
    starts.windows(2).map(|bounds| bounds[0]..bounds[1]).filter(is_pytests).collect()
}

fn package(code: &str, tests: &str) -> Option<String> {
    let parse = |text: &str| {
        serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}'))
            .ok()
            .filter(Value::is_object)
    };
    let (original, tests) = (parse(code)?, parse(tests)?);
    let mut mixed = original.clone();
    take(&mut mixed, &tests, |key| matches!(key, "ava" | "jest" | "mocha"));
    if tests["scripts"].is_object() && mixed["scripts"].is_null() {
        mixed["scripts"] = serde_json::json!({});
    }
    if let Some(scripts) = mixed.get_mut("scripts") {
        take(scripts, &tests["scripts"], |name| name.contains("test") || name.contains("spec"));
    }
    (mixed != original).then(|| mixed.to_string())
}

fn take(into: &mut Value, from: &Value, wanted: fn(&str) -> bool) {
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
