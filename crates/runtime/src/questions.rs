//! Questions: the one way in which any workflow asks the person.

use std::time::Duration;

use tribunal_core::Result;
use tribunal_core::event::EventKind;
use tribunal_core::question::{Answer, BY_YES, Choice, Question};
use tribunal_core::time::Timestamp;

use crate::{Flow, Given, Halt, Run};

impl Run {
    /// Takes the recorded answer, or that of `--yes`, or asks whoever attends the run. With nobody
    /// there, the run is parked until `answer` and `resume`.
    pub async fn ask(&self, key: &str, choice: Choice) -> Flow<Answer> {
        let question = self.journal.pose(&self.id, &self.key(key), &choice)?;
        if let Some(answer) = question.answer {
            return Ok(answer);
        }
        if self.stop.is_requested() {
            return Err(Halt::Stopped);
        }
        self.save_progress()?;
        self.emit(EventKind::Asked(question.clone()))?;
        let given = match &self.session.asker {
            _ if self.session.yes || self.spec.yes => {
                Some(Given { choice: choice.recommended, by: BY_YES.to_owned(), text: None })
            }
            None => None,
            Some(asker) => tokio::select! {
                given = asker(question.clone()) => given,
                _ = self.answered_elsewhere(&question) => None,
                () = self.stop.requested() => return Err(Halt::Stopped),
            },
        };
        if let Some(Given { choice, by, text }) = given {
            self.journal.answer(
                &question.id,
                &Answer { choice, by, text, at: Timestamp::now().to_string() },
            )?;
        }
        let question = self.reread(&question)?;
        let answer = question.answer.clone().ok_or(Halt::Waiting)?;
        self.emit(EventKind::Answered(question))?;
        Ok(answer)
    }

    pub fn is_answered(&self, key: &str) -> bool {
        self.journal.is_answered(&self.id, &self.key(key)).unwrap_or(false)
    }

    async fn answered_elsewhere(&self, question: &Question) -> Result<()> {
        while self.reread(question)?.answer.is_none() {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        Ok(())
    }

    fn reread(&self, question: &Question) -> Result<Question> {
        Ok(self
            .journal
            .question(&question.id)?
            .map_or_else(|| question.clone(), |(_, question)| question))
    }
}
