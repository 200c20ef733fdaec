//! The work that a meeting left to do, also where only its minutes remain.

use tribunal_core::meeting::{ActionItem, Proposal, Word};
use tribunal_core::plan::{Plan, check_tasks};
use tribunal_core::text::unescaped_line;
use tribunal_core::{Error, Result};
use tribunal_forge::markdown::{Item, Section, items, sections};

use crate::MeetingReport;

impl MeetingReport {
    /// The action items that were decided, if there are any.
    pub fn plan(&self) -> Option<Plan> {
        match &self.meeting {
            Some(meeting) => meeting.decided().and_then(Proposal::plan),
            None => proposal_in(&self.minutes).plan(),
        }
    }
}

pub fn are_minutes(text: &str) -> bool {
    sections(text).first().is_some_and(|first| is_headed(first, Word::Title))
}

/// A plan of the open action items, and the request that it answers.
pub fn work_in(minutes: &str) -> Result<(Plan, String)> {
    let plan = proposal_in(minutes).plan().ok_or_else(|| {
        Error::usage("these minutes have no open action item")
            .hint("add lines such as `- [ ] developer: what to do` under `## Action Items`, or give a plan with --plan")
    })?;
    check_tasks(&plan.tasks).map_err(Error::usage)?;
    let title = sections(minutes).into_iter().next().map(|first| first.title).unwrap_or_default();
    let topic = title.split_once(" — ").map_or(&*title, |(_, topic)| topic);
    Ok((plan, format!("{topic}\n\nDo the open action items of these minutes.\n\n{minutes}")))
}

fn is_headed(section: &Section, word: Word) -> bool {
    word.in_every_language().iter().any(|title| section.is(title))
}

fn listed_under(minutes: &str, word: Word) -> Vec<Item> {
    let mut headed: Vec<Section> = sections(minutes);
    headed.retain(|section| is_headed(section, word));
    headed.dedup_by(|inner, outer| outer.content.contains(&inner.heading.start));
    let listed = headed.into_iter().flat_map(|section| items(&minutes[section.content]));
    listed.collect()
}

/// Minutes name neither files nor an order, so each item builds on the one before it.
fn proposal_in(minutes: &str) -> Proposal {
    let mut action_items = Vec::new();
    for group in listed_under(minutes, Word::ActionItems).chunk_by(|_, next| next.depth > 0) {
        let (item, details) = (&group[0], &group[1..]);
        if item.mark.is_some() && !item.is_open() {
            continue;
        }
        let Some(mut action) = ActionItem::from_words(&unescaped_line(&item.text)) else {
            continue;
        };
        let details = Vec::from_iter(details.iter().map(|detail| unescaped_line(&detail.text)));
        if let Some(acceptance) = details.iter().find_map(|it| ActionItem::acceptance_in(it)) {
            action.acceptance = acceptance;
        }
        action.instructions = unescaped_line(&item.whole);
        action.after.extend(u32::try_from(action_items.len()).ok().filter(|before| *before > 0));
        action_items.push(action);
    }
    let decisions = listed_under(minutes, Word::Decisions);
    Proposal {
        decisions: decisions.iter().map(|it| unescaped_line(&it.text)).collect(),
        action_items,
        ..Proposal::default()
    }
}
