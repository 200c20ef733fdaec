//! Git's latest answers about trees and blobs. Those do not change, and a process costs milliseconds.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tribunal_core::{MIB, Result};

use crate::command::Git;

const MOST_ANSWERS: usize = 16;
const LONGEST_ANSWER: usize = MIB / 4;

type Answers = VecDeque<(Vec<OsString>, Vec<u8>)>;

#[derive(Debug, Default)]
pub(crate) struct Memo(Mutex<Answers>);

impl Memo {
    /// Only for a question that names its objects by id.
    pub async fn ask(&self, git: Git) -> Result<Vec<u8>> {
        let question = git.arguments();
        if let Some((_, answer)) = self.answers().iter().find(|(asked, _)| *asked == question) {
            return Ok(answer.clone());
        }
        let answer = git.bytes().await?;
        if answer.len() <= LONGEST_ANSWER {
            let mut answers = self.answers();
            answers.push_front((question, answer.clone()));
            answers.truncate(MOST_ANSWERS);
        }
        Ok(answer)
    }

    fn answers(&self) -> MutexGuard<'_, Answers> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
