//! A run's events on stderr: a live step list on a terminal, plain lines anywhere else.

mod live;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use tribunal_core::RunId;
use tribunal_core::budget::{Usage, dollars};
use tribunal_core::event::{Briefing, Event, EventKind, StepStatus};
use tribunal_core::question::Answer;
use tribunal_core::run::is_task_step;
use tribunal_core::text::{both_ends, count, list, one_line};
use tribunal_core::time::Timestamp;
use tribunal_engine::Reporter;

use crate::page::{Page, Tone, elapsed};
use crate::render;
pub use live::Live;

pub fn reporter() -> Reporter {
    let progress = Mutex::new(Progress { live: Live::on_a_terminal(), steps: HashMap::new() });
    Arc::new(move |event| progress.lock().unwrap_or_else(PoisonError::into_inner).on_event(event))
}

struct Progress {
    live: Option<Live>,
    steps: HashMap<String, Running>,
}

struct Running {
    title: String,
    role: String,
    since: Timestamp,
    usage: Usage,
}

impl Running {
    fn columns(&self) -> String {
        let title = |width| one_line(&self.title, width);
        if self.role.is_empty() {
            format!("{:<47}", title(47))
        } else {
            format!("{:<22} {:<24}", title(22), self.role)
        }
    }
}

impl Progress {
    fn on_event(&mut self, event: &Event) {
        let mut page = Page::progress();
        match &event.kind {
            EventKind::Opened(briefing) => {
                self.live = self.live.take().or_else(Live::on_a_terminal);
                brief(&mut page, &event.run, briefing)
            }
            EventKind::Recipe(checks) => {
                render::checks(page.line(Tone::Strong, "The recipe:"), checks)
            }
            EventKind::Outlined { titles } => {
                const SHOWN: usize = 40;
                page.lines(Tone::Quiet, titles.iter().take(SHOWN).map(|it| format!("○ {it}")));
                if titles.len() > SHOWN {
                    page.line(Tone::Quiet, format!("  and {} more", titles.len() - SHOWN));
                }
            }
            EventKind::Notice { text } | EventKind::Limited { text, .. } => {
                _ = page.add(Tone::Caution, "! ").line(Tone::Plain, text)
            }
            EventKind::StepStarted { key, title, role } => {
                let step = Running {
                    title: title.clone(),
                    role: role.clone().unwrap_or_default(),
                    since: event.at,
                    usage: Usage::default(),
                };
                match &mut self.live {
                    // Its attempts have their own lines, and a question may come while it is open.
                    _ if is_task_step(key) => {}
                    Some(live) => {
                        live.start(key, &step.columns(), Timestamp::now().since(event.at))
                    }
                    None => _ = page.line(Tone::Quiet, format!("> {}", step.columns()).trim_end()),
                }
                self.steps.insert(key.clone(), step);
            }
            EventKind::Activity { key, text } => match (&self.live, self.steps.get(key)) {
                (Some(live), _) => live.activity(key, text),
                (None, Some(step)) => {
                    _ = page.line(Tone::Quiet, format!("  {}: {text}", step.title))
                }
                (None, None) => {}
            },
            EventKind::Spent { key, step, total: run } => {
                self.steps.entry(key.clone()).and_modify(|running| running.usage = *step);
                self.live.iter().for_each(|live| live.spent(run));
            }
            EventKind::StepEnded { key, status, detail } => {
                self.live.iter_mut().for_each(|live| live.end(key));
                if let Some(step) = self.steps.remove(key) {
                    ended(&mut page, &step, *status, detail, event.at);
                }
            }
            EventKind::Asked(question) => {
                // The prompt must not be drawn over.
                self.live.iter().for_each(Live::clear);
                if let Some(plan) = &question.choice.document {
                    page.blank().indented(Tone::Plain, plan).blank();
                }
                page.add(Tone::Caution, format!("? {}: ", question.id))
                    .line(Tone::Plain, render::question_text(question));
            }
            EventKind::Answered(question) => {
                if let Some(Answer { choice, by, .. }) = &question.answer {
                    page.line(Tone::Quiet, format!("  {}: {choice}, by {by}", question.id));
                }
            }
            EventKind::Closed { .. } => {
                self.live = None;
                page.blank();
            }
        }
        Live::print_above(self.live.as_ref(), &page);
    }
}

fn brief(page: &mut Page, run: &RunId, briefing: &Briefing) {
    let verb = if briefing.resumed { "Resuming" } else { "Run" };
    page.add(Tone::Strong, format!("{verb} {run}: ")).line(Tone::Plain, &briefing.request);
    if briefing.backends.is_empty() {
        return;
    }
    base_and_backends(page, briefing);
    let (limits, used) = (&briefing.limits, &briefing.usage);
    let so_far =
        if used.turns == 0 { String::new() } else { format!("; used so far: {}", used.in_words()) };
    let turns = count(limits.max_turns as usize, "turn");
    let is_bounded =
        limits.is_budget_set || briefing.backends.iter().any(|backend| !backend.is_subscription);
    let budget =
        if is_bounded { format!(" and {}", dollars(limits.budget_usd)) } else { String::new() };
    page.row("Limits", format!("{turns}{budget} in all, {} a turn{so_far}", limits.timeout))
        .blank();
}

pub fn base_and_backends(page: &mut Page, briefing: &Briefing) {
    page.row("Base", &briefing.base);
    for backend in &briefing.backends {
        // Where one backend has every role, only their models are worth naming.
        let mut roles = backend.roles.clone();
        roles.retain(|role| {
            briefing.backends.len() > 1 || backend.roles.len() <= 5 || role.contains(" on ")
        });
        page.row("Agent", format!("{} ({})", backend.name, list(&roles)).replace(" ()", ""))
            .row("Payer", &backend.payer);
    }
    render::checks(page, &briefing.checks);
    if briefing.on_workers {
        page.row("Steps", "on workers, each in its own sandbox");
        return;
    }
    let none = "none: agents and gates can write wherever you can";
    page.row("Sandbox", briefing.sandbox.as_deref().unwrap_or(none));
}

fn ended(page: &mut Page, step: &Running, status: StepStatus, detail: &str, at: Timestamp) {
    let (tone, mark) = render::step_mark(status);
    let cost = render::price(&step.usage);
    let facts = format!(" {} {:>7} {cost:>7}  ", step.columns(), elapsed(at.since(step.since)));
    let room =
        page.columns().map_or(200, |width| width.saturating_sub(facts.chars().count() + 1).max(20));
    let detail = if status == StepStatus::Stopped { "stopped" } else { detail };
    page.add(tone, mark).add(Tone::Plain, facts).line(Tone::Quiet, both_ends(detail, room));
}
