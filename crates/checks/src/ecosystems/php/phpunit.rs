//! PHPUnit, and Pest, which is built on it.

use std::collections::BTreeSet;
use std::path::Path;

use tribunal_core::test_result::TestResult;

use crate::command_line::{program, quote};
use crate::focus::fits;
use crate::reports::junit;
use crate::runner::{Chosen, Command, Missing, Runner};
use crate::{pattern, read_text};

pub struct Phpunit;

const REPORT: &str = "phpunit-results.xml";
/// The settings, less those that stop at a failure, which no flag can turn off.
pub const COPY: &str = ".phpunit.to-the-end";

impl Runner for Phpunit {
    fn is_started_by(&self, words: &[&str]) -> bool {
        matches!(program(words).0, "pest" | "phpunit" | "phpunit.phar" | "simple-phpunit")
    }

    fn one_test(&self, words: &[&str]) -> Option<&'static str> {
        Some(if program(words).0 == "pest" {
            "pest FILE --filter NAME"
        } else {
            "phpunit FILE --filter NAME"
        })
    }

    fn ask_for_results(&self, command: &mut Command, reports: &Path) {
        if !command.has("--log-junit") {
            command.add([format!("--log-junit={}", reports.join(REPORT).display())]);
        }
        let named = command.value_of(&["-c", "--configuration"]).map(str::to_owned);
        let usual = super::SETTINGS
            .iter()
            .map(|it| it.to_string())
            .find(|it| command.dir.join(it).is_file());
        let stops = |file: &String| {
            pattern!(r#"stopOn\w+=["']true"#).is_match(&read_text(&command.dir.join(file)))
        };
        let Some(settings) = named.clone().or(usual).filter(stops) else { return };
        // Beside the original, since its paths start there.
        let copy = Path::new(&settings).with_file_name(COPY).display().to_string();
        match named.and_then(|named| command.line.rfind(&named)) {
            Some(at) => command.line.replace_range(at..at + settings.len(), &copy),
            None => command.add(["-c", &copy]),
        }
        let without = r"s/stopOn[A-Za-z]*=.true.//g";
        command.line =
            format!("sed '{without}' {} >{}; {}", quote(&settings), quote(&copy), command.line);
    }

    fn needs_arguments(&self) -> bool {
        true
    }

    fn can_narrow(&self, command: &Command) -> bool {
        !command.has("--filter")
    }

    /// By class, which is named as its file is.
    fn narrow(&self, command: &mut Command, chosen: &Chosen) {
        let of_files = chosen.paths.iter().filter_map(|file| file.file_stem()?.to_str());
        let of_tests = chosen.tests.iter().filter_map(|test| Some(test.name.split_once("::")?.0));
        let classes = of_files.chain(of_tests).filter(|it| pattern!(r"^\w+$").is_match(it));
        let classes = Vec::from_iter(BTreeSet::from_iter(classes));
        if fits(&classes) {
            command.add([format!(r"--filter=/\b(?:{})::/", classes.join("|"))]);
        }
    }

    fn read_file(&self, name: &str, text: &str) -> Option<Vec<TestResult>> {
        junit::read_with(&junit::parse(Some(text).filter(|_| name == REPORT)?)?, |case| {
            let class = case.class.rsplit('.').next().unwrap_or_default();
            let name = match case.name.split_once(" with data set ") {
                Some((function, row)) => format!("{class}::{function}[{row}]"),
                None => format!("{class}::{}", case.name),
            };
            (case.file.unwrap_or_default().to_owned(), name)
        })
    }

    fn missing(&self, message: &str) -> Option<Missing> {
        if message.contains("Failed opening required") {
            return Some(Missing::Dependency);
        }
        pattern!(r#"Error: (Call to undefined|Class \S+ not found)|ParseError: "#)
            .is_match(message)
            .then_some(Missing::Code)
    }

    fn may_lack_a_package(&self, message: &str) -> bool {
        pattern!(r"(Class|Interface|Trait) \S+ not found|Call to undefined function")
            .is_match(message)
    }
}
