//! Answering a question from any process.

use serde::Serialize;
use tribunal_core::event::EventKind;
use tribunal_core::plan::Plan;
use tribunal_core::question::{Answer, EDIT, Question};
use tribunal_core::run::Outcome;
use tribunal_core::text::one_line;
use tribunal_core::time::Timestamp;
use tribunal_core::{Error, Result, RunId};
use tribunal_process::secrets::Secrets;

use crate::engine::refuse_recursion;
use crate::{Engine, Given};

#[derive(Debug, Serialize)]
pub struct Answered {
    pub run: RunId,
    #[serde(flatten)]
    pub question: Question,
    /// False if the run's owner is waiting, and goes on by itself.
    pub needs_resume: bool,
}

/// The user's login name, and how they spoke.
pub fn person(how: &str) -> String {
    let name = ["USER", "LOGNAME"].into_iter().find_map(|variable| std::env::var(variable).ok());
    format!("{}, {how}", name.unwrap_or("a person".to_owned()))
}

impl Engine {
    pub fn question(&self, id: &str) -> Result<(RunId, Question)> {
        let unknown = || {
            Error::usage(format!("there is no question `{}`", one_line(id, 60)))
                .hint("`tribunal show` lists a run's open questions")
        };
        self.journal.question(id)?.ok_or_else(unknown)
    }

    /// Giving the same answer again is no error.
    pub fn answer(&self, id: &str, given: Given) -> Result<Answered> {
        refuse_recursion()?;
        let find = || self.question(id);
        let (run, question) = find()?;
        let (choice, outcome) =
            (question.choice.pick(&given.choice)?, self.report(&self.record(&run)?)?.outcome);
        if outcome.is_final() && question.answer.is_none() {
            return Err(Error::failed(format!("run {run} has ended, so {id} needs no answer")));
        }
        let (by, text) =
            (given.by, given.text.map(|text| Secrets::of_this_process().redact(&text)));
        if question.choice.options.iter().any(|option| option == "adopt") {
            crate::start::debate::within_limit("the comment", text.as_deref().unwrap_or_default())?;
        }
        if choice == EDIT && question.choice.document.is_some() {
            let edited = Plan::from_markdown(text.as_deref().unwrap_or_default());
            edited.map_err(|fault| Error::usage(fault).hint("give the whole plan, in Markdown"))?;
        }
        let is_first = self.journal.answer(
            id,
            &Answer {
                choice: choice.clone(),
                by,
                text: text.clone(),
                at: Timestamp::now().to_string(),
            },
        )?;
        let (_, question) = find()?;
        if let Some(earlier) = question
            .answer
            .as_ref()
            .filter(|answer| answer.choice != choice || (text.is_some() && answer.text != text))
        {
            return Err(Error::failed(format!(
                "{id} was already answered `{}`, by {}",
                earlier.choice, earlier.by
            )));
        }
        if is_first && outcome != Outcome::Running {
            self.journal.append_event(&run, EventKind::Answered(question.clone()))?;
        }
        Ok(Answered {
            run,
            question,
            needs_resume: matches!(outcome, Outcome::Waiting | Outcome::Paused),
        })
    }
}
