//! A step of a workflow, and the ways in which it can halt the run.

use serde::{Deserialize, Serialize};
use tribunal_checks::secret_scan::mask;
use tribunal_core::Error;
use tribunal_core::event::StepStatus;
use tribunal_core::ids::Revision;
use tribunal_core::reply::{WorkReply, WorkStatus};
use tribunal_core::run::LeftOut;
use tribunal_core::text::both_ends;
use tribunal_core::turn::{Access, RoleAssignment};

/// The result of anything that can halt a workflow before its end.
pub type Flow<T> = Result<T, Halt>;

#[derive(Debug)]
pub enum Halt {
    /// Ctrl-C, a signal or `cancel`.
    Stopped,
    /// Something has to change before the run can go on.
    Paused(Error),
    /// A question is open, and nobody is there to answer it.
    Waiting,
    /// The run cannot begin, and has paid for nothing.
    Refused(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Paused(error)
    }
}

/// The conversation of work that is no task of a plan.
pub const MAIN_LINE: &str = "main";

#[derive(Clone)]
pub struct Step {
    /// A name, never a position: `task/main/attempt/2/implement`.
    pub key: String,
    pub title: String,
    pub role: Option<String>,
    /// In place of the role's own.
    pub assignment: Option<RoleAssignment>,
    /// Whatever its role allows.
    pub most_access: Access,
    /// For work beside the run's head: the ref that keeps it if its turn is cut short.
    pub saved_to: Option<String>,
    /// Steps of one line share a conversation. With none, each call starts afresh.
    pub line: Option<String>,
}

impl Step {
    pub fn new(key: impl Into<String>, title: impl Into<String>) -> Self {
        Self {
            key: key.into(),
            title: title.into(),
            role: None,
            assignment: None,
            most_access: Access::Write,
            saved_to: None,
            line: None,
        }
    }

    pub fn by(self, role: &str) -> Self {
        Self { role: Some(role.to_owned()), ..self }
    }
}

/// How a finished step appears in the step list.
pub struct Remark {
    pub(crate) status: StepStatus,
    pub(crate) detail: String,
}

impl Remark {
    /// For a step whose failure is a result, with the reason as its error.
    pub fn of<T, S: AsRef<str>>(
        words: impl FnOnce(&T) -> S,
    ) -> impl FnOnce(&Result<T, String>) -> Self {
        |result| match result {
            Ok(value) => Self::new(true, words(value)),
            Err(why) => Self::new(false, why),
        }
    }

    pub fn of_work(work: &WorkReply) -> Self {
        Self::new(work.status == WorkStatus::Done, &work.summary)
    }

    pub fn new(good: bool, detail: impl AsRef<str>) -> Self {
        Self {
            status: if good { StepStatus::Done } else { StepStatus::Failed },
            detail: both_ends(&mask(detail.as_ref()), 200),
        }
    }
}

/// What came of a turn.
#[derive(Debug, Serialize, Deserialize)]
pub struct Turned<Reply> {
    /// The error is the reason for a gap.
    pub reply: Result<Reply, String>,
    /// Where a writing role left the work.
    pub revision: Revision,
    pub left_out: Vec<LeftOut>,
    pub not_saved: Vec<String>,
    /// What a role without write access wrote all the same.
    pub discarded: Vec<String>,
}

impl<Reply> Turned<Reply> {
    pub fn map<Other>(self, change: impl FnOnce(Reply) -> Other) -> Turned<Other> {
        let Self { reply, revision, left_out, not_saved, discarded } = self;
        Turned { reply: reply.map(change), revision, left_out, not_saved, discarded }
    }
}
