//! Meetings as text.

use tribunal_core::meeting::{Meeting, Speech, Stance};
use tribunal_core::text::{name_of, one_line};
use tribunal_engine::{MeetingReport, Told};

use crate::page::{Page, Tone};
use crate::render::{plain, quiet, text};

pub fn meetings(meetings: &[MeetingReport]) -> Page {
    let mut page = Page::result();
    if meetings.is_empty() {
        page.add(Tone::Plain, "No meetings yet. Call one: ")
            .line(Tone::Command, "tribunal meet \"your topic\"");
        return page;
    }
    let row = |it: &MeetingReport| {
        vec![
            (Tone::Strong, one_line(&it.id, 80)),
            plain(&it.date),
            plain(it.meeting.as_ref().map_or("", |meeting| meeting.call.kind.name())),
            plain(name_of(&it.status)),
            plain(it.consensus.map_or("", |agreed| if agreed { "yes" } else { "no" })),
            plain(one_line(&it.topic, 50)),
        ]
    };
    let heading = ["MEETING", "DATE", "TYPE", "STATUS", "CONSENSUS", "TOPIC"].map(quiet).to_vec();
    page.table("", &[heading].into_iter().chain(meetings.iter().map(row)).collect::<Vec<_>>());
    page
}

pub fn meeting(report: &MeetingReport, with_transcript: bool) -> Page {
    let mut page = Page::result();
    page.add(Tone::Plain, &report.minutes);
    report.meeting.iter().filter(|_| with_transcript).for_each(|it| transcript(&mut page, it));
    page
}

fn transcript(page: &mut Page, meeting: &Meeting) {
    let speeches = |page: &mut Page, phase: &str, speeches: &[Speech]| {
        for speech in speeches {
            let tone = match speech.stance {
                Some(Stance::Approve) => Tone::Good,
                Some(Stance::Concern) => Tone::Caution,
                None if speech.is_opinion => Tone::Plain,
                Some(Stance::Reject) | None => Tone::Bad,
            };
            page.add(Tone::Plain, format!("  {}, {phase}: ", speech.role))
                .line(tone, speech.stance_in_words())
                .indented(Tone::Plain, &speech.message);
        }
    };
    for (number, round) in (1..).zip(&meeting.rounds) {
        page.blank().line(Tone::Strong, format!("Round {number}"));
        for comment in &round.comments {
            page.line(Tone::Command, "  you").indented(Tone::Plain, comment);
        }
        speeches(page, "opening", &round.openings);
        speeches(page, "review", &round.reviews);
        if let Some(proposal) = &round.proposal {
            page.line(Tone::Plain, "  planner, proposal")
                .indented(Tone::Plain, &proposal.decisions.join("\n"));
        }
        speeches(page, "vote", &round.votes);
    }
}

pub fn saved(report: &MeetingReport) -> Page {
    text(&format!("The minutes are in {}.", report.file.as_deref().unwrap_or_default()))
}

pub fn told(told: &Told) -> Page {
    let mut page = Page::result();
    if told.now && !told.needs_resume {
        page.add(Tone::Plain, "The turn starts again with this, and keeps its edits.");
    } else {
        page.add(Tone::Plain, "The next turn will hear this.");
    }
    if told.needs_resume {
        page.add(Tone::Plain, " The run is not going on now; see ")
            .add(Tone::Command, format!("tribunal show {}", told.run));
    }
    page.blank();
    page
}
