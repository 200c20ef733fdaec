//! A batch's events on stderr: a line as each run ends, and on a terminal one for each that is open.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tribunal_core::RunId;
use tribunal_core::budget::Usage;
use tribunal_core::event::{Event, EventKind};
use tribunal_core::text::one_line;
use tribunal_engine::Reporter;

use crate::page::{Page, Tone};
use crate::progress::{Live, base_and_backends};
use crate::render;

pub fn reporter() -> Reporter {
    let progress = Mutex::new(Progress { live: Live::on_a_terminal(), ..Progress::default() });
    Arc::new(move |event| progress.lock().unwrap_or_else(PoisonError::into_inner).on_event(event))
}

#[derive(Default)]
struct Progress {
    live: Option<Live>,
    open: HashMap<RunId, (String, Usage)>,
    /// Most runs have the same to say, such as which files were left out.
    said: HashSet<String>,
}

impl Progress {
    fn on_event(&mut self, Event { run, kind, .. }: &Event) {
        let mut page = Page::progress();
        match kind {
            EventKind::Opened(briefing) => {
                let (title, mut common) = (one_line(&briefing.request, 50), Page::progress());
                base_and_backends(&mut common, briefing);
                if self.said.insert(common.text().to_owned()) {
                    page.append(&common).blank();
                }
                match &mut self.live {
                    Some(live) => live.start(run.as_str(), &columns(run, &title), Duration::ZERO),
                    None => _ = page.line(Tone::Quiet, format!("> {run}  {title}")),
                }
                self.open.insert(run.clone(), (title, briefing.usage));
            }
            EventKind::StepStarted { title, .. } => {
                self.live.iter().for_each(|live| live.activity(run.as_str(), title));
            }
            EventKind::Spent { total, .. } => {
                self.open.entry(run.clone()).and_modify(|(_, usage)| *usage = *total);
            }
            EventKind::Notice { text } | EventKind::Limited { text, .. }
                if !self.said.contains(text) =>
            {
                self.said.insert(text.clone());
                page.add(Tone::Caution, "! ").line(Tone::Plain, text);
            }
            EventKind::Asked(question) => {
                page.add(Tone::Caution, format!("? {run}  {}: ", question.id))
                    .line(Tone::Plain, one_line(&question.choice.text, 200));
            }
            EventKind::Closed { outcome, .. } => {
                self.live.iter_mut().for_each(|live| live.end(run.as_str()));
                let (title, usage) = self.open.remove(run).unwrap_or_default();
                page.add(Tone::Plain, format!("  {}  ", columns(run, &title)))
                    .add(render::outcome_tone(*outcome), format!("{:<10}", outcome.name()))
                    .line(Tone::Quiet, format!("  {}", usage.in_words()));
            }
            _ => {}
        }
        Live::print_above(self.live.as_ref(), &page);
    }
}

fn columns(run: &RunId, title: &str) -> String {
    format!("{run}  {:<34}", one_line(title, 34))
}
