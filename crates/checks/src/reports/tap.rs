//! The Test Anything Protocol, with the subtests of `node --test`.

use tribunal_core::test_result::{TestResult, TestStatus};

use crate::pattern;

pub const RESULT_LINES: &str = r"\s*((not )?ok\b|1\.\.|(---|\.\.\.)\s*$)|TAP version|Bail out!|# ";

pub fn read(output: &str) -> Option<Vec<TestResult>> {
    if !output.lines().any(|line| line.starts_with("1..") || line.starts_with("TAP version")) {
        return None;
    }
    // With their depth. A group's own line comes after those of its tests.
    let mut tests: Vec<(usize, TestResult)> = Vec::new();
    let (mut in_details, mut planned, mut seen) = (false, 0, 0);
    let (mut comment, mut file) = ("", "");
    for line in output.lines() {
        let text = line.trim();
        let point = pattern!(r"^(not )?ok\b *\d* *(?:- )?(.*?)(?:\s*# *((?i)skip|todo|time=).*)?$")
            .captures(text);
        let remark = line.strip_prefix("# ").filter(|_| !in_details && !is_heading(line));
        comment = remark.unwrap_or(comment);
        // Tribunal's reporter for Node says where each test is.
        if let Some(path) = remark.and_then(|it| it.strip_prefix("tribunal-file: ")) {
            (file, comment) = (path, "");
        } else if matches!(text, "---" | "...") {
            in_details = text == "---" && line.starts_with(' ');
        } else if let Some(point) = point.filter(|_| !in_details) {
            let depth = line.len() - line.trim_start().len();
            seen += usize::from(depth == 0);
            let status = match (
                point.get(1),
                point.get(3).filter(|directive| directive.as_str() != "time="),
            ) {
                (_, Some(_)) => TestStatus::Skipped,
                (Some(_), None) => TestStatus::Failed,
                (None, None) => TestStatus::Passed,
            };
            let name = if point[2].is_empty() {
                format!("test {seen}")
            } else {
                point[2].replace("\\#", "#")
            };
            // Tape gives an assertion with no message a stock name, under that of its test.
            let is_stock = pattern!(r"^(should (not )?(be (strictly |loosely |deeply )*(equal|equivalent|truthy|falsy)|throw)|\(unnamed assert\))$").is_match(&name);
            enter(
                &mut tests,
                depth,
                file,
                if is_stock && !comment.is_empty() { format!("{comment} > {name}") } else { name },
                status,
            );
        } else if let Some(count) = line.strip_prefix("1..") {
            planned +=
                count.split(' ').next().and_then(|count| count.parse::<u32>().ok()).unwrap_or(0)
                    as usize;
        } else if let Some((_, test)) =
            tests.last_mut().filter(|_| in_details || (text.starts_with('#') && !is_heading(text)))
        {
            test.message += &format!("{}\n", if in_details { text } else { line });
        }
    }
    let mut tests: Vec<TestResult> = tests.into_iter().map(|(_, test)| test).collect();
    for test in &mut tests {
        // Node does not say whether the hook came before the test or after it.
        test.in_setup =
            pattern!("failureType: '(hookFailed|cancelledByParent)'").is_match(&test.message);
    }
    let starts = |start: &str| output.lines().filter(|line| line.starts_with(start)).count();
    if seen < planned || starts("1..") < starts("TAP version") || output.contains("\nBail out!") {
        let of = if seen < planned { format!(" of {planned}") } else { String::new() };
        let message = format!("the suite stopped after {seen}{of} tests");
        tests.push(TestResult { message, ..TestResult::new("", "", TestStatus::Broken) });
    }
    Some(tests)
}

fn is_heading(comment: &str) -> bool {
    pattern!(r"^# (Subtest|(tests|suites|pass|fail|cancelled|skipped|todo|duration_ms) +[\d.]+$)")
        .is_match(comment)
}

fn enter(
    tests: &mut Vec<(usize, TestResult)>,
    depth: usize,
    file: &str,
    name: String,
    status: TestStatus,
) {
    let inner = tests.iter().rev().take_while(|(inner, _)| *inner > depth).count();
    let first = tests.len() - inner;
    let explained = tests[first..].iter().any(|(_, test)| test.status.is_red());
    for (inner_depth, test) in &mut tests[first..] {
        (*inner_depth, test.name) = (depth, format!("{name} > {}", test.name));
    }
    // Node reports a file that has no test, or that crashed, as if it were one.
    let is_file = inner == 0 && pattern!(r"^\S+\.[cm]?[jt]s$").is_match(&name);
    if is_file && status.is_red() {
        tests
            .push((depth, TestResult::new(if file.is_empty() { &name } else { file }, "", status)));
    } else if !is_file && (inner == 0 || (status.is_red() && !explained)) {
        tests.push((depth, TestResult::new(file, name, status)));
    }
}

#[cfg(test)]
mod tests {
    use super::super::brief;

    #[test]
    fn groups_directives_and_details_are_read() {
        let output = "TAP version 13\n# Subtest: sums\n    not ok 1 - half\n      ---\n      ok 9 - quoted\n      ...\n    ok 2 - later # SKIP\n    1..2\n\
            not ok 1 - sums\r\nok 2\nnot ok 3 - wish # TODO\nok 4 - empty.test.js\n1..4\n";
        let expected = [
            "|sums > half|Failed|ok 9 - quoted",
            "|sums > later|Skipped|",
            "|test 2|Passed|",
            "|wish|Skipped|",
        ];
        assert_eq!(brief(super::read(output)), expected);
    }

    #[test]
    fn tape_names_its_tests_in_comments_and_may_die_before_its_plan() {
        let output = "TAP version 13\n# sums\nok 1 should be strictly equal\nok 2 own words\n# empty\nTypeError\n";
        assert_eq!(
            brief(super::read(output))
                .iter()
                .map(|line| line.rsplit_once('|').unwrap().0)
                .collect::<Vec<_>>(),
            ["|sums > should be strictly equal|Passed", "|own words|Passed", "||Broken"]
        );
    }

    #[test]
    fn a_heading_names_no_test_and_a_marked_file_is_the_suite() {
        let output =
            "# tribunal-file: a.js\n# Subtest: sums\n    ok 1 should be equal\nok 1 - sums\n1..1\n";
        assert_eq!(brief(super::read(output)), ["a.js|sums > should be equal|Passed|"]);
    }

    #[test]
    fn a_suite_that_stops_short_of_its_plan_is_broken() {
        assert_eq!(
            brief(super::read("1..2\nok 1 - a\n")),
            ["|a|Passed|", "||Broken|the suite stopped after 1 of 2 tests"]
        );
    }
}
