//! What a gate's commands have shown, taken together.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tribunal_core::gate::{GateKind, LineCoverage};
use tribunal_core::test_result::{TestResult, TestStatus};
use tribunal_process::ExitReason;

use crate::pattern;
use crate::reports::{self, Reports};
use crate::sequence::Ran;
use crate::transcript::shortened;

/// Of a failing command's or gate's output, the part that is kept.
pub(crate) const OUTPUT_BYTES: usize = 6000;

#[derive(Default)]
pub(crate) struct Reading {
    pub tests: Option<Vec<TestResult>>,
    pub coverage: LineCoverage,
    pub is_red: bool,
    /// That of the first command that did not exit with 0.
    pub exit_code: Option<i32>,
    /// That of the red commands.
    pub output: String,
    /// Whether a runner that it has seen can be narrowed wherever it is started.
    pub can_focus: bool,
}

/// Each of `files` belongs to the command that ran when it was written. `dirs` are taken off the
/// front of paths.
pub(crate) fn read(
    kind: GateKind,
    commands: &[Ran],
    mut files: Vec<(PathBuf, SystemTime)>,
    dirs: &[&Path],
) -> Reading {
    let (mut reading, mut reports) = (Reading::default(), Reports::default());
    let last = commands.iter().rposition(|command| command.ending.is_some());
    for (at, command) in commands.iter().enumerate() {
        let entry = |message: String, in_setup: bool| {
            let suite = crate::secret_scan::mask(command.text?);
            let test = TestResult::new(suite, "", TestStatus::Failed);
            Some(vec![TestResult { message, in_setup, ..test }])
        };
        let Some(ending) = &command.ending else {
            if reading.is_red {
                reading.add(entry("it never ran, since a command before it failed".into(), true));
            }
            continue;
        };
        let (output, failed) = (command.output, *ending != ExitReason::Exited(0));
        let mut tests = if kind == GateKind::Test {
            let until = command.until.filter(|_| Some(at) != last);
            let own = files.extract_if(.., |(_, written)| until.is_none_or(|it| *written <= it));
            reports.add(output, own.map(|(path, _)| reports::load(&path, dirs)))
        } else {
            failed.then(|| reports::diagnostics(output)).filter(|errors| !errors.is_empty())
        };
        let ran_no_task = kind == GateKind::Test
            && pattern!(r"No tasks were (run|executed)|No projects matched the filters")
                .is_match(output);
        if ran_no_task || (command.must_report && matches!(ending, ExitReason::Exited(1..))) {
            tests.get_or_insert_default();
        }
        // `|| true` hides a failure from the exit code, but not from the report.
        let any_red = tests.iter().flatten().any(|test| test.status.is_red());
        // Runners differ on whether finding no test is an error. It proves nothing either way.
        let found_none = tests.as_ref().is_some_and(Vec::is_empty)
            && matches!(ending, ExitReason::Exited(_))
            && pattern!(r"(?i)no tests? (files )?(ran|found|executed)").is_match(output);
        reading.add(tests);
        if let ExitReason::Exited(code) = ending {
            reading.exit_code = reading.exit_code.filter(|code| *code != 0).or(Some(*code));
        }
        if any_red || (failed && !found_none) {
            reading.is_red = true;
            let heading = command.text.map(|text| format!("$ {text}\n")).unwrap_or_default();
            reading.output += &format!("{heading}{}\n", output.trim());
            if !any_red {
                let said = format!("{}\n[it {ending}]", output.trim());
                reading.add(entry(shortened(said.trim(), OUTPUT_BYTES, output), false));
            }
        }
    }
    Reading { coverage: reports.coverage, can_focus: reports.can_focus, ..reading }
}

impl Reading {
    fn add(&mut self, tests: Option<Vec<TestResult>>) {
        if let Some(tests) = tests {
            self.tests.get_or_insert_default().extend(tests);
        }
    }

    /// Whether each of these tests, or suites, has a result.
    pub fn has_all(&self, wanted: &[TestResult]) -> bool {
        let keys = self.named().flat_map(|it| [(&*it.suite, &*it.name), (&*it.suite, "")]);
        let known = HashSet::<_>::from_iter(keys);
        wanted.iter().all(|test| known.contains(&(&*test.suite, &*test.name)))
    }

    pub fn named(&self) -> impl Iterator<Item = &TestResult> {
        self.tests.iter().flatten().filter(|test| !test.name.is_empty())
    }
}
