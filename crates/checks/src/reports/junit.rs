//! JUnit XML, as pytest, Surefire, Gradle, Bun and many others write it.

use roxmltree::{Document, Node};
use tribunal_core::test_result::{TestResult, TestStatus};

pub fn read(document: &Document) -> Option<Vec<TestResult>> {
    let root = document.root_element();
    root.tag_name().name().starts_with("testsuite").then(|| {
        root.descendants().filter(|node| node.has_tag_name("testcase")).map(test).collect()
    })
}

fn test(case: Node) -> TestResult {
    let child =
        |names: &[&str]| case.children().find(|child| names.contains(&child.tag_name().name()));
    let problem = child(&["failure", "error"]);
    let status = match (problem, child(&["skipped"])) {
        (Some(_), _) => TestStatus::Failed,
        (None, Some(_)) => TestStatus::Skipped,
        (None, None) => TestStatus::Passed,
    };
    let message = problem.and_then(|problem| {
        problem.text().filter(|text| !text.trim().is_empty()).or(problem.attribute("message"))
    });
    let (class, name) = (
        case.attribute("classname").unwrap_or_default(),
        case.attribute("name").unwrap_or_default(),
    );
    let (suite, name) = match case.attribute("file") {
        // How pytest reports a file that it could not import, or that skips itself whole.
        Some(file) if class.is_empty() && file.ends_with(".py") && status != TestStatus::Passed => {
            (file, String::new())
        }
        Some(file) if file.ends_with(".py") => {
            let inner =
                class.rsplit('.').next().filter(|last| !file.ends_with(&format!("{last}.py")));
            (file, inner.map_or(name.to_owned(), |class| format!("{class}::{name}")))
        }
        Some(file) if !class.is_empty() && class != file => (file, format!("{class} > {name}")),
        file => (file.unwrap_or(class), name.to_owned()),
    };
    TestResult {
        message: message.unwrap_or_default().to_owned(),
        ..TestResult::new(suite, name, status)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_dialect_gives_a_suite_and_a_name() {
        let xml = r#"<testsuites><testsuite>
            <testcase classname="t.test_a.Sums" name="test_x[1]" file="t/test_a.py"><failure message="short">long</failure></testcase>
            <testcase classname="t.test_a" name="test_y" file="t/test_a.py"><skipped/></testcase>
            <testcase classname="" name="t.test_b" file="t/test_b.py"><error message="collection failure"/></testcase>
            <testcase classname="app.SumTest" name="adds()"/></testsuite></testsuites>"#;
        let expected = [
            "t/test_a.py|Sums::test_x[1]|Failed|long",
            "t/test_a.py|test_y|Skipped|",
            "t/test_b.py||Broken|collection failure",
            "app.SumTest|adds()|Passed|",
        ];
        assert_eq!(
            super::super::brief(super::read(&roxmltree::Document::parse(xml).unwrap())),
            expected
        );
    }
}
