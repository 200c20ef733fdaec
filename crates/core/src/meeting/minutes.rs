//! Minutes. Code writes them from the votes, so no chair can leave an objection out.

use serde::{Deserialize, Serialize};

use super::headings::Word;
use super::{Meeting, MeetingEnding, Stance};
use crate::text::{markdown_line, one_line, slug};

pub const INDEX: &str = "INDEX.md";

/// A meeting's minutes, ready to be filed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Minutes {
    pub meeting: String,
    pub file: String,
    pub text: String,
    pub index_line: String,
}

impl Minutes {
    /// An index with a line for these minutes. What it held stays as it is.
    pub fn listed_in(&self, index: Option<&str>) -> String {
        let index = index.unwrap_or("# Meetings\n\n");
        let end = if index.contains("\r\n") { "\r\n" } else { "\n" };
        match index {
            _ if index.contains(&format!("]({})", self.file)) => index.to_owned(),
            _ if index.is_empty() || index.ends_with('\n') => {
                format!("{index}{}{end}", self.index_line)
            }
            _ => format!("{index}{end}{}{end}", self.index_line),
        }
    }
}

impl Meeting {
    pub fn minutes(&self) -> Minutes {
        let (date, kind) = (&self.date, self.call.kind.name());
        let topic = self.call.topic.lines().next().unwrap_or_default();
        let file = format!("{date}_{}_{}.md", self.id, slug(topic));
        let topic = markdown_line(&one_line(topic, 100));
        let index_line = format!("- {date}, {kind}: [{topic}]({file}). {}", self.result());
        Minutes { meeting: self.id.clone(), file, text: self.as_markdown(&topic), index_line }
    }

    fn word(&self, word: Word) -> &'static str {
        word.said_in(&self.language)
    }

    fn result(&self) -> String {
        let none = self.word(Word::NoConsensus);
        match &self.ending {
            None if !matches!(self.next(), super::Next::Ask(_)) => {
                self.word(Word::NotFinished).to_owned()
            }
            Some(MeetingEnding::Consensus) => self.word(Word::Consensus).to_owned(),
            Some(MeetingEnding::Adopted { by, .. }) => {
                format!("{none}; {} {}", self.word(Word::AdoptedBy), markdown_line(by))
            }
            Some(MeetingEnding::Failed { reason }) => format!("{none}; {}", markdown_line(reason)),
            Some(MeetingEnding::Undecided { .. }) | None => none.to_owned(),
        }
    }

    fn as_markdown(&self, topic: &str) -> String {
        let facts = [
            (Word::Type, Some(self.call.kind.name().to_owned())),
            (Word::Date, Some(self.date.clone())),
            (Word::Participants, Some(format!("planner, {}", self.call.attendees.join(", ")))),
            (Word::Follows, self.call.after.as_deref().map(markdown_line)),
            (Word::Rounds, Some(self.rounds.len().to_string())),
            (Word::Result, Some(self.result())),
        ];
        let mut text = format!("# {} — {topic}\n\n", self.word(Word::Title));
        for (word, fact) in facts {
            text.extend(fact.map(|fact| format!("- **{}**: {fact}\n", self.word(word))));
        }
        for (word, lines) in self.sections().into_iter().filter(|(_, lines)| !lines.is_empty()) {
            text += &format!("\n## {}\n\n{}\n", self.word(word), lines.join("\n"));
        }
        text
    }

    fn sections(&self) -> [(Word, Vec<String>); 8] {
        fn bullets<'a>(texts: impl IntoIterator<Item = &'a String>) -> Vec<String> {
            let texts = texts.into_iter().filter(|text| !text.trim().is_empty());
            texts.map(|text| format!("- {}", markdown_line(text))).collect()
        }
        let round = self.last_vote().cloned().unwrap_or_default();
        let (last, decided) = (round.proposal.unwrap_or_default(), self.decided());
        let dissent = self.standing_votes().into_iter().filter_map(|vote| {
            let stance = self.word(match vote.stance {
                Some(Stance::Approve) => return None,
                Some(Stance::Concern) => Word::Concern,
                Some(Stance::Reject) => Word::Reject,
                None => Word::NoAnswer,
            });
            Some(format!("- **{}** ({stance}): {}", vote.role, markdown_line(&vote.message)))
        });
        let milestones = (1..).zip(decided.iter().flat_map(|it| &it.milestones)).map(|(at, it)| {
            format!("{at}. {}: {}", markdown_line(&it.title), markdown_line(&it.goal))
        });
        let actions = decided.iter().flat_map(|it| &it.action_items).map(|item| {
            let [owner, title, done] =
                [&item.owner, &item.title, &item.acceptance].map(|text| markdown_line(text));
            format!("- [ ] **{owner}**: {title}\n  - {}: {done}", self.word(Word::Acceptance))
        });
        let decisions = if decided.is_some() { Word::Decisions } else { Word::NotAgreed };
        [
            (Word::Agenda, bullets(&self.call.agenda)),
            (Word::Comments, bullets(self.comments())),
            (decisions, bullets(&last.decisions)),
            (Word::Rationale, bullets([&last.rationale])),
            (Word::Dissent, dissent.collect()),
            (Word::Milestones, milestones.collect()),
            (Word::ActionItems, actions.collect()),
            (Word::OpenQuestions, bullets(&last.open_questions)),
        ]
    }
}
