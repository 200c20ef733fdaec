//! JUnit XML, as Surefire, Gradle, Bun and many others write it.

use roxmltree::{Document, Node};
use tribunal_core::test_result::{TestResult, TestStatus};

pub fn parse(text: &str) -> Option<Document<'_>> {
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    Document::parse_with_options(text.trim_start(), options).ok()
}

pub fn read(document: &Document) -> Option<Vec<TestResult>> {
    read_with(document, |case| match case.file {
        Some(file) if !case.class.is_empty() && case.class != file => {
            (file.to_owned(), format!("{} > {}", case.class, case.name))
        }
        file => (file.unwrap_or(case.class).to_owned(), case.name.to_owned()),
    })
}

pub struct Case<'a> {
    pub file: Option<&'a str>,
    pub class: &'a str,
    pub name: &'a str,
    pub status: TestStatus,
}

/// For a dialect. `naming` gives a test's suite and its name.
pub fn read_with(
    document: &Document,
    naming: fn(Case) -> (String, String),
) -> Option<Vec<TestResult>> {
    let root = document.root_element();
    let cases = root.descendants().filter(|node| node.has_tag_name("testcase"));
    root.tag_name()
        .name()
        .starts_with("testsuite")
        .then(|| cases.map(|it| test(it, naming)).collect())
}

fn test(case: Node, naming: fn(Case) -> (String, String)) -> TestResult {
    let child =
        |names: &[&str]| case.children().find(|child| names.contains(&child.tag_name().name()));
    let problem = child(&["failure", "error"]);
    let status = match (problem, child(&["skipped"])) {
        (Some(_), _) => TestStatus::Failed,
        (None, Some(_)) => TestStatus::Skipped,
        (None, None) => TestStatus::Passed,
    };
    let message = problem.or(child(&["skipped"])).and_then(|problem| {
        problem.text().filter(|text| !text.trim().is_empty()).or(problem.attribute("message"))
    });
    let (class, name) = (
        case.attribute("classname").unwrap_or_default(),
        case.attribute("name").unwrap_or_default(),
    );
    let in_setup = crate::pattern!(
        r"(?m)^\s*at .*\.(setUp\w*|RunBefores\.invokeMethod|interceptBefore(Each|All)Method)\("
    );
    let (suite, name) = naming(Case { file: case.attribute("file"), class, name, status });
    TestResult {
        message: message.unwrap_or_default().to_owned(),
        in_setup: problem.and(message).is_some_and(|trace| in_setup.is_match(trace)),
        ..TestResult::new(suite, name, status)
    }
}
