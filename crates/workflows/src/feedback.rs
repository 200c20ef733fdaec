//! What goes back to the developer after an attempt, and how often.

use serde::Serialize;
use tribunal_core::examined::Examined;
use tribunal_core::proof::{Failure, Proof, Violation};
use tribunal_core::reply::WorkReply;
use tribunal_core::text::{excerpt, list, start_and_end};
use tribunal_core::turn::Attachment;

const TESTS_IN_FULL: usize = 8;
/// The first failures get all that was kept of them, and the others this much.
const WHOLE: usize = 2;
const BYTES_OF_THE_OTHERS: usize = 1500;

#[derive(Serialize)]
pub struct RetryFeedback {
    what: String,
    output: String,
    #[serde(skip)]
    log: Option<Attachment>,
}

impl RetryFeedback {
    pub fn new(what: impl Into<String>) -> Self {
        Self { what: what.into(), output: String::new(), log: None }
    }

    pub fn with_output(what: String, output: &str) -> Self {
        Self { what, output: excerpt(output, 6000), log: None }
    }

    pub fn has_output(&self) -> bool {
        !self.output.is_empty()
    }

    pub fn in_brief(&self) -> &str {
        self.what.trim_end_matches([':', '.'])
    }
}

/// Each gate's once.
pub fn logs(feedback: &[RetryFeedback]) -> Vec<Attachment> {
    let mut logs = Vec::from_iter(feedback.iter().filter_map(|it| it.log.clone()));
    logs.dedup();
    logs
}

/// The failing tests and their own output, not the whole log.
pub fn of_failures<'a>(
    failures: impl IntoIterator<Item = &'a Failure>,
    verb: &str,
) -> Vec<RetryFeedback> {
    let failures: Vec<&Failure> = failures.into_iter().collect();
    let (first, rest) = failures.split_at(failures.len().min(TESTS_IN_FULL));
    let in_full = |(at, failure): (usize, &&Failure)| {
        let place = Some(&failure.test.suite)
            .filter(|suite| !suite.is_empty() && !failure.label().starts_with(*suite));
        let what = format!(
            "`{}`{} {verb}:",
            failure.label(),
            place.map_or(String::new(), |suite| format!(" in {suite}"))
        );
        let (said, name) = (&failure.test.message, failure.gate.clone());
        let output =
            if at < WHOLE { said.clone() } else { start_and_end(said, BYTES_OF_THE_OTHERS) };
        let log = |path| Attachment { name, path, image_type: None, is_log: true };
        RetryFeedback { what, output, log: failure.log.clone().map(log) }
    };
    let rest: Vec<&str> = rest.iter().map(|failure| failure.label()).collect();
    first
        .iter()
        .enumerate()
        .map(in_full)
        .chain((!rest.is_empty()).then(|| RetryFeedback::new(format!("So do {}.", list(&rest)))))
        .collect()
}

/// What rules a tree out, whatever a reviewer might say.
pub fn faults(examined: &Examined) -> Vec<RetryFeedback> {
    let objections = examined
        .proof
        .objections
        .iter()
        .map(|objection| RetryFeedback::new(format!("Not accepted: {objection}.")));
    objections.chain(of_failures(&examined.proof.failures, "fails")).collect()
}

/// Doubts that honest work can raise too. Each is put to the developer once in a run, and then
/// left to the reviewer and the person.
#[derive(Default)]
pub struct Doubts {
    asked_about_tests: bool,
    asked_for_a_test: bool,
    told_of_unnoticed: bool,
}

impl Doubts {
    pub fn raise(&mut self, examined: &Examined, work: &WorkReply) -> Vec<RetryFeedback> {
        let (proof, mut feedback) = (&examined.proof, Vec::new());
        let has_faults = !faults(examined).is_empty();
        if weakened(proof).next().is_some()
            && !is_given(&work.why_fewer_tests)
            && (has_faults || !std::mem::replace(&mut self.asked_about_tests, true))
        {
            feedback.extend(weakened_tests(
                proof,
                " If the request itself requires this, leave it and say so in `why_fewer_tests`.",
            ));
        }
        if !proof.unnoticed_hunks.is_empty()
            && !std::mem::replace(&mut self.told_of_unnoticed, true)
        {
            feedback.push(RetryFeedback::new(format!(
                "No test notices when the functions at these places are broken on purpose: {}. Add a test that calls each, or remove one that you added and nothing needs. If neither is right, change nothing.",
                proof.unnoticed_hunks.join(", ")
            )));
        }
        if !lacks_proof(proof, work) || has_faults || !feedback.is_empty() {
            return feedback;
        }
        let still_red = examined.still_red();
        if !still_red.is_empty() {
            feedback.push(RetryFeedback::new("No test shows the change. These failed before it too; if the request is about them, it is not done."));
            feedback.extend(of_failures(still_red, "still fails"));
        } else if weakened(proof).next().is_none() {
            feedback.extend(self.ask_for_a_test(proof, work));
        }
        feedback
    }

    pub fn ask_for_a_test(&mut self, proof: &Proof, work: &WorkReply) -> Option<RetryFeedback> {
        let why = match &proof.no_proof[..] {
            [] => "none fails on the old code and passes now".to_owned(),
            tests => format!(
                "these fail on the old code, but do not depend on what the change does: {}",
                list(tests)
            ),
        };
        (lacks_proof(proof, work) && !std::mem::replace(&mut self.asked_for_a_test, true)).then(|| RetryFeedback::new(
            format!("No test shows the change: {why}. Add one. If no test can show it, change nothing and say why in `why_no_test`."),
        ))
    }
}

pub fn weakened(proof: &Proof) -> impl Iterator<Item = &Violation> {
    proof.violations.iter().filter(|it| it.weakens_the_tests())
}

pub fn weakened_tests(proof: &Proof, exception: &str) -> Option<RetryFeedback> {
    let lines: String =
        weakened(proof).take(50).map(|violation| format!("- {violation}\n")).collect();
    (!lines.is_empty()).then(|| RetryFeedback::new(format!("The change weakens the tests:\n{lines}Restore them and fix the code instead.{exception}")))
}

fn lacks_proof(proof: &Proof, work: &WorkReply) -> bool {
    proof.lacks_a_test() && !is_given(&work.why_no_test)
}

fn is_given(reason: &Option<String>) -> bool {
    reason.as_ref().is_some_and(|reason| !reason.trim().is_empty())
}
