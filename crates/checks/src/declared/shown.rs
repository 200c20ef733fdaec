//! Which files of the repository show in the results of its test gates.

use std::collections::BTreeSet;
use std::path::Path;

use tribunal_core::gate::{Gate, GateResult};
use tribunal_core::test_result::TestResult;

pub(super) fn shown<'a>(
    files: &'a BTreeSet<String>,
    results: &[(&Gate, &GateResult)],
) -> BTreeSet<&'a str> {
    let (mut shown, mut others) = (BTreeSet::new(), BTreeSet::new());
    for (gate, result) in results {
        for suite in BTreeSet::from_iter(result.tests.iter().flatten().map(|test| &test.suite)) {
            if let Some(file) = files.get(&*Path::new(&gate.dir).join(suite).to_string_lossy()) {
                shown.insert(file.as_str());
            } else {
                others.insert((&gate.dir, without_extension(suite).replace('.', "/")));
            }
        }
    }
    // A module's name, a path from a package's folder, or that of a compiled copy.
    let is_named = |file: &&String| {
        let path = without_extension(file).replace('.', "/");
        others.iter().any(|(dir, suite)| {
            let source = crate::pattern!(r"\b(build|dist|lib|out)/").split(suite);
            let source = Vec::from_iter(source.filter(|part| !part.is_empty()));
            let (start, end) = match source[..] {
                [start, .., end] => (start, end),
                [end] => ("", end),
                [] => return false,
            };
            let path = Path::new(&path);
            path.starts_with(Path::new(dir).join(start)) && path.ends_with(end)
        })
    };
    shown.extend(files.iter().filter(is_named).map(String::as_str));
    shown
}

fn without_extension(path: &str) -> std::borrow::Cow<'_, str> {
    crate::pattern!(r"\.([cm]?[jt]sx?|php|py|rb)$").replace(path, "")
}

/// Whether a result says of each test which file it is in.
pub(super) fn names_files(result: &GateResult) -> bool {
    let has_file = |test: &TestResult| test.name.is_empty() || !test.suite.is_empty();
    result.tests.as_ref().is_some_and(|tests| tests.iter().all(has_file))
}
