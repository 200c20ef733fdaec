//! Questions at the terminal.

use std::io::IsTerminal;
use std::sync::{Arc, OnceLock};

use tokio::sync::{Mutex, mpsc};
use tribunal_core::question::{EDIT, PUT_BACK, Question};
use tribunal_core::text::either;
use tribunal_engine::{Asker, Given, person};

use crate::page::{Page, Tone};

/// Nothing unless a person can both see and answer.
pub fn at_the_terminal() -> Option<Asker> {
    let asker: Asker = Arc::new(|question| Box::pin(prompt(question)));
    (std::io::stdin().is_terminal() && console::user_attended_stderr()).then_some(asker)
}

/// The question itself has been shown with the run's progress.
async fn prompt(question: Question) -> Option<Given> {
    let (mut typed, choice) = (typed_lines().lock().await, &question.choice);
    loop {
        let label = format!("  {}: {}", question.id, either(&choice.options));
        let line = typed.next(&label, " (Enter to decide later): ").await?;
        let (first, rest) = line.trim().split_once(' ').unwrap_or((&line, ""));
        let (picked, rest) = match (choice.pick(&line), choice.pick(first)) {
            (Ok(whole), _) => (whole, ""),
            (_, Ok(first)) => (first, rest),
            (Err(error), _) => {
                crate::render::error(&error).print();
                continue;
            }
        };
        let text = match (picked.as_str(), &choice.document) {
            (other, _) if other != EDIT && !rest.is_empty() => Some(rest.trim().to_owned()),
            (EDIT, Some(plan)) => {
                let (plan, id) = (plan.clone(), question.id.clone());
                match tokio::task::spawn_blocking(move || crate::editor::edit_plan(&plan, &id))
                    .await
                    .ok()?
                {
                    Ok(edited) => Some(edited),
                    Err(error) => {
                        crate::render::error(&error).print();
                        continue;
                    }
                }
            }
            ("reject", Some(_)) => {
                typed.next("  What should change?", " (Enter to end the run): ").await
            }
            ("continue" | PUT_BACK | "change", _) => {
                typed.next("  A comment?", " (Enter for none): ").await
            }
            ("reply", _) => typed.next("  Your own words?", " (Enter for the draft): ").await,
            ("retry", _) => typed.next("  A hint?", " (Enter for none): ").await,
            _ => None,
        };
        return Some(Given { choice: picked, by: person("at the terminal"), text });
    }
}

/// Read on a thread of its own, because a read cannot be called off when the answer comes from
/// elsewhere. It reads only when asked, so that an editor has the keyboard to itself.
struct Keyboard {
    asks: std::sync::mpsc::Sender<()>,
    lines: mpsc::UnboundedReceiver<String>,
    is_reading: bool,
}

impl Keyboard {
    /// Nothing for an empty line.
    async fn next(&mut self, label: &str, aside: &str) -> Option<String> {
        Page::progress().add(Tone::Strong, label).add(Tone::Quiet, aside).print();
        // A line that was typed for a question that has gone answers no other.
        self.is_reading &= self.lines.try_recv().is_err();
        if !std::mem::replace(&mut self.is_reading, true) {
            self.asks.send(()).ok()?;
        }
        let line = self.lines.recv().await;
        self.is_reading = false;
        line.filter(|line| !line.trim().is_empty())
    }
}

fn typed_lines() -> &'static Mutex<Keyboard> {
    static KEYBOARD: OnceLock<Mutex<Keyboard>> = OnceLock::new();
    KEYBOARD.get_or_init(|| {
        let ((sender, lines), (asks, asked)) =
            (mpsc::unbounded_channel(), std::sync::mpsc::channel());
        std::thread::spawn(move || {
            asked
                .iter()
                .map_while(|()| std::io::stdin().lines().next()?.ok())
                .try_for_each(|line| sender.send(line))
        });
        Mutex::new(Keyboard { asks, lines, is_reading: false })
    })
}
