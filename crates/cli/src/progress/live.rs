//! The lines at the foot of the terminal: one for each running step, and the cost so far.

use std::collections::HashMap;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressState, ProgressStyle};
use tribunal_core::budget::Usage;
use tribunal_core::text::one_line;

use crate::page::{Page, elapsed};

pub struct Live {
    all: MultiProgress,
    steps: HashMap<String, ProgressBar>,
    total: ProgressBar,
}

impl Live {
    pub fn on_a_terminal() -> Option<Self> {
        let can_redraw = std::env::var("TERM").is_ok_and(|term| term != "dumb");
        (can_redraw && console::user_attended_stderr()).then(|| {
            let all = MultiProgress::new();
            let total = all.add(ProgressBar::no_length().with_style(style("  {wide_msg:.dim}")));
            Self { all, steps: HashMap::new(), total }
        })
    }

    pub fn start(&mut self, key: &str, columns: &str, age: Duration) {
        let line = ProgressBar::new_spinner()
            .with_style(style("{spinner:.cyan} {prefix} {time:>7}          {wide_msg:.dim}"));
        let line = self
            .all
            .insert_before(&self.total, line.with_prefix(columns.to_owned()).with_elapsed(age));
        line.enable_steady_tick(Duration::from_millis(100));
        self.steps.insert(key.to_owned(), line);
    }

    pub fn activity(&self, key: &str, text: &str) {
        self.steps.get(key).iter().for_each(|line| line.set_message(one_line(text, 200)));
    }

    pub fn spent(&self, usage: &Usage) {
        self.total.set_message(format!("so far: {}", usage.in_words()));
    }

    pub fn end(&mut self, key: &str) {
        if let Some(line) = self.steps.remove(key) {
            line.finish_and_clear();
            self.all.remove(&line);
        }
    }

    /// Takes the running total off the screen until the next turn ends.
    pub fn clear(&self) {
        self.total.set_message("");
    }

    /// Prints lines that stay.
    pub fn print_above(live: Option<&Self>, page: &Page) {
        match live {
            _ if page.text().is_empty() => {}
            Some(live) => live.all.suspend(|| page.print()),
            None => page.print(),
        }
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.steps.values().chain([&self.total]).for_each(ProgressBar::finish_and_clear);
    }
}

fn style(template: &str) -> ProgressStyle {
    let time = |state: &ProgressState, out: &mut dyn std::fmt::Write| {
        _ = out.write_str(&elapsed(state.elapsed()))
    };
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
    style.tick_chars("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏ ").with_key("time", time)
}
