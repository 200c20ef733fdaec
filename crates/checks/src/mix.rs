//! Files that hold both code and tests: putting one version's tests into another's code.

use std::ops::Range;

use crate::ecosystems::{Mixed, listing};

pub fn may_be_mixed(path: &str) -> bool {
    listing(|facts| facts.mixed, path).is_some()
}

/// `code` with the test parts of `tests`; nothing if those parts are the same in both.
pub fn with_tests_of(path: &str, code: &str, tests: &str) -> Option<String> {
    listing(|facts| facts.mixed, path)?.mix(Mixed::Tests, path, code, tests)
}

/// The same, with the examples in its comments too.
pub fn with_its_tests_from(path: &str, code: &str, tests: &str) -> String {
    let mixed = with_tests_of(path, code, tests);
    crate::sources::with_examples_of(path, mixed.as_deref().unwrap_or(code), tests)
}

/// The same for the settings of linters and type checkers.
pub fn with_linters_of(path: &str, code: &str, other: &str) -> Option<String> {
    listing(|facts| facts.mixed, path)?.mix(Mixed::Linters, path, code, other)
}

/// `code` with its parts replaced by those of `other`, in place so that its own lines stay put.
pub(crate) fn spliced(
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

/// For INI and TOML: the sections whose headers start so.
pub(crate) fn with_sections(code: &str, other: &str, headers: &[&str]) -> Option<String> {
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
