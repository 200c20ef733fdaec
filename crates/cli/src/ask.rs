//! Questions at the terminal.

use std::io::IsTerminal;
use std::sync::{Arc, OnceLock};

use tokio::sync::{Mutex, mpsc};
use tribunal_core::question::Question;
use tribunal_engine::Asker;

use crate::page::{Page, Tone};

/// Nothing unless a person can both see and answer.
pub fn at_the_terminal() -> Option<Asker> {
    let asker: Asker = Arc::new(|question| Box::pin(prompt(question)));
    (std::io::stdin().is_terminal() && console::user_attended_stderr()).then_some(asker)
}

/// The user's login name, and how they spoke.
pub fn person(how: &str) -> String {
    let name = ["USER", "LOGNAME"].into_iter().find_map(|variable| std::env::var(variable).ok());
    format!("{}, {how}", name.unwrap_or("a person".to_owned()))
}

/// The question itself has been shown with the run's progress.
async fn prompt(question: Question) -> Option<(String, String)> {
    let mut typed = typed_lines().lock().await;
    loop {
        let options = question.choice.options.join(" or ");
        Page::progress()
            .add(Tone::Strong, format!("  {options}"))
            .add(Tone::Quiet, " (Enter to decide later): ")
            .print();
        let line = typed.recv().await.filter(|line| !line.trim().is_empty())?;
        if let Ok(choice) = question.choice.pick(&line) {
            return Some((choice, person("at the terminal")));
        }
    }
}

/// On a thread of its own, because a read cannot be called off when the answer comes from elsewhere.
fn typed_lines() -> &'static Mutex<mpsc::UnboundedReceiver<String>> {
    static LINES: OnceLock<Mutex<mpsc::UnboundedReceiver<String>>> = OnceLock::new();
    LINES.get_or_init(|| {
        let (sender, lines) = mpsc::unbounded_channel();
        std::thread::spawn(move || {
            std::io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Mutex::new(lines)
    })
}
