//! `--tmux`: a pane for each task that is being built, with what its agent is doing.

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use tribunal_core::event::{Event, EventKind};
use tribunal_core::run::is_task_step;
use tribunal_core::{Error, Result};
use tribunal_engine::Reporter;

use crate::input::engine;
use crate::page::{Page, Tone};

/// The first argument that makes the binary a pane.
pub const ARGUMENT: &str = "__pane";

pub fn require_tmux() -> Result<()> {
    tmux(&["-V"]).then_some(()).ok_or_else(|| {
        Error::usage("--tmux needs tmux on PATH").hint("install it, or leave the flag out")
    })
}

/// Inside tmux the panes split the present window. Outside, they get a session of their own.
pub fn opening_panes(inner: Reporter) -> Reporter {
    Arc::new(move |event| {
        inner(event);
        if let EventKind::StepStarted { key, .. } = &event.kind
            && is_task_step(key)
            && let Some(text) = open(event, key)
        {
            inner(&Event { kind: EventKind::Notice { text }, ..event.clone() });
        }
    })
}

/// What the user should be told, if anything.
fn open(event: &Event, key: &str) -> Option<String> {
    let program = std::env::current_exe().ok()?.display().to_string();
    // A tmux server has an environment of its own.
    let places = ["TRIBUNAL_HOME", "XDG_STATE_HOME", "HOME"]
        .map(|name| format!("{name}={}", std::env::var(name).unwrap_or_default()));
    let dir = std::env::current_dir().ok()?.display().to_string().replace('#', "##");
    let pane: Vec<&str> = ["-c", &dir]
        .into_iter()
        .chain(places.iter().flat_map(|place| ["-e", place]))
        .chain([&*program, ARGUMENT, event.run.as_str(), key])
        .collect();
    let (own, session) = (std::env::var("TMUX_PANE").ok(), format!("tribunal-{}", event.run));
    let target = own.clone().unwrap_or(format!("={session}:"));
    if tmux(&[&["split-window", "-d", "-t", &target], &pane[..]].concat()) {
        tmux(&["select-layout", "-t", &target, "tiled"]);
        return None;
    }
    let is_open = own.is_none()
        && tmux(
            &[&["new-session", "-d", "-x", "200", "-y", "60", "-s", &session], &pane[..]].concat(),
        );
    Some(if is_open {
        format!("watch the tasks with `tmux attach -t {session}`")
    } else {
        format!("tmux has no room for a pane for {key}")
    })
}

fn tmux(arguments: &[&str]) -> bool {
    let mut tmux = Command::new("tmux");
    tmux.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    tmux.status().is_ok_and(|status| status.success())
}

/// Follows one task until it or its run ends.
pub async fn follow(run: &str, task: &str) -> Result<()> {
    let (engine, mut seen, inner) = (engine()?, 0, format!("{task}/"));
    loop {
        let (events, is_running) = engine.events_after(run, seen).await?;
        let (mut page, mut has_ended) = (Page::result(), !is_running);
        for event in events {
            seen = event.seq;
            match &event.kind {
                EventKind::StepStarted { key, title, .. } if key == task => {
                    has_ended = !is_running;
                    page.line(Tone::Strong, title);
                }
                EventKind::StepStarted { key, title, .. } if key.starts_with(&inner) => {
                    _ = page.line(Tone::Command, format!("> {title}"))
                }
                EventKind::Activity { key, text } if key.starts_with(&inner) => {
                    _ = page.line(Tone::Plain, text)
                }
                EventKind::StepEnded { key, detail, .. } if key.starts_with(&inner) => {
                    _ = page.line(Tone::Quiet, detail)
                }
                EventKind::StepEnded { key, .. } if key == task => has_ended = true,
                _ => {}
            }
        }
        page.print_result()?;
        if has_ended {
            return Ok(());
        }
        tokio::time::sleep(Duration::from_millis(150)).await;
    }
}
