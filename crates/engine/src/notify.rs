//! Telling a person who has walked away. A notification is a hook that Tribunal brings itself.

use tribunal_catalog::Names;
use tribunal_catalog::config::{Config, Hook};
use tribunal_core::HumanDuration;
use tribunal_core::event::EventKind;
use tribunal_core::run::Outcome;
use tribunal_core::text::one_line;
use tribunal_journal::RunRecord;

/// The text stays an argument, and a desktop that is not there is no failure.
const ON_LINUX: &str = r#"notify-send --app-name=Tribunal -- "$TRIBUNAL_TITLE" "$(printf %s "$TRIBUNAL_MESSAGE" | tr -d '<>&\\')" || true"#;
const ON_MACOS: &str = r#"osascript -e 'on run a' -e 'display notification (item 2 of a) with title (item 1 of a)' -e 'end run' "$TRIBUNAL_TITLE" "$TRIBUNAL_MESSAGE" || true"#;

pub fn hooks(config: &Config) -> Vec<Hook> {
    let (program, command) =
        if cfg!(target_os = "macos") { ("osascript", ON_MACOS) } else { ("notify-send", ON_LINUX) };
    let desktop = (config.desktop_notifications != Some(false) && which::which(program).is_ok())
        .then(|| ("desktop", command.to_owned()));
    let own = config
        .notify
        .clone()
        .filter(|command| !command.trim().is_empty())
        .map(|command| ("notify", command));
    let hook = |(name, command): (&str, String)| Hook {
        name: name.to_owned(),
        on: Names::split("question, paused, limited, finished"),
        command,
        timeout: Some(HumanDuration::seconds(10)),
    };
    desktop.into_iter().chain(own).map(hook).collect()
}

/// A title and a message. Nothing for what needs nobody, or what the person did themselves.
pub fn words(
    kind: &EventKind,
    record: &RunRecord,
    takes_defaults: bool,
) -> Option<(String, String)> {
    let (state, detail) = match kind {
        _ if record.spec.assignments.is_empty() => return None,
        EventKind::Asked(question) if !takes_defaults => ("has a question", &question.choice.text),
        EventKind::Limited { text, .. } => ("waits", text),
        EventKind::Closed { outcome: Outcome::Waiting | Outcome::Cancelled, .. } => return None,
        EventKind::Closed { outcome, reason } if reason != crate::engine::INTERRUPTED => {
            (outcome.name(), reason)
        }
        _ => return None,
    };
    let message = format!("{}\n{}", one_line(record.spec.title(), 80), one_line(detail, 200));
    Some((format!("Tribunal {}: {state}", record.id), message.trim_end().to_owned()))
}
