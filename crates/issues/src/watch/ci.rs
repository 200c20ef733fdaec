//! Red CI: whose failure it is, one rerun, and the fix.

use serde_json::json;
use tribunal_catalog::prompts::{fenced, render};
use tribunal_core::forge::Ci;
use tribunal_core::run::Outcome;
use tribunal_core::text::{excerpt, inert, last_lines, list, one_line};
use tribunal_core::verdict::Verdict;
use tribunal_forge::Check;
use tribunal_runtime::{Flow, Remark, Step};

use super::look::{Look, Wait};
use super::round::{Round, Work};
use super::{Next, Watcher};
use crate::publisher::without_secrets;

/// For other jobs, which some statuses never stop being, and for a rerun to show.
const PATIENCE: u32 = 6;
const MOST_LOGS: usize = 5;

fn is_red_in(states: &[(String, Ci)], check: &Check) -> bool {
    states.iter().any(|(name, state)| *name == check.name && *state == Ci::Fail)
}

impl Watcher<'_> {
    /// Nothing if no failure is the change's own.
    pub(super) async fn take_red_ci(&mut self, look: &Look, mut quiet: u32) -> Flow<Option<Next>> {
        let run = self.publisher.run;
        let red = look.checks.iter().filter(|check| check.state == Ci::Fail).cloned();
        let (old, own): (Vec<_>, Vec<_>) = red.partition(|check| is_red_in(&look.on_target, check));
        if !old.is_empty() {
            let names = list(old.iter().map(|it| one_line(&it.name, 80)));
            run.note(format!("{} fails in CI too, so this was left alone: {names}", look.onto));
        }
        if own.is_empty() {
            return Ok(None);
        } else if own.iter().any(|check| is_red_in(&look.at_fork_point, check)) {
            // The target had that failure, and may have fixed it.
            let is_pending = look.on_target.iter().any(|(_, it)| *it == Ci::Pending);
            let polls = if is_pending { u32::MAX } else { PATIENCE };
            if (is_pending || look.on_target.is_empty()) && quiet < polls {
                return Ok(Some(Next::Wait(Wait { title: "wait for the target's CI", polls })));
            }
            return self.merge_the_target(look).await.map(Some);
        } else if quiet < PATIENCE && look.checks.iter().any(|it| it.state == Ci::Pending) {
            return Ok(Some(Next::Wait(Wait {
                title: "wait for the rest of CI",
                polls: PATIENCE,
            })));
        }
        if self.rerun.as_ref().is_none_or(|(head, _)| *head != look.head.commit) {
            quiet = 0;
            let is_rerun = self.rerun_once(&own).await?;
            self.rerun =
                Some((look.head.commit.clone(), if is_rerun { own.clone() } else { Vec::new() }));
        }
        if quiet < PATIENCE && self.rerun.as_ref().is_some_and(|(_, first)| *first == own) {
            return Ok(Some(Next::Wait(Wait { title: "wait for the rerun", polls: PATIENCE })));
        }
        self.fix(look, &own).await.map(Some)
    }

    async fn rerun_once(&self, red: &[Check]) -> Flow<bool> {
        let rerunning = async {
            let pull = self.publisher.pulls.pull(self.number).await?;
            let now = self.forge.standing(&pull).await?.checks;
            let is_still_red =
                |it: &Check| now.iter().any(|now| now.id == it.id && now.state == Ci::Fail);
            Ok(!red.iter().all(is_still_red) || self.forge.rerun(red).await?)
        };
        let names = list(red.iter().map(|it| one_line(&it.name, 80)));
        let in_words = |is_rerun: &bool| match is_rerun {
            true => format!("run {names} again"),
            false => format!("ask to run {names} again, which the forge cannot do"),
        };
        self.publisher.send(Step::new(self.key("rerun"), "run CI again"), rerunning, in_words).await
    }

    async fn fix(&mut self, look: &Look, red: &[Check]) -> Flow<Next> {
        self.count_a_round()?;
        let (run, names) = (self.publisher.run, list(red.iter().map(|it| one_line(&it.name, 80))));
        let reading = async {
            let mut logs = Vec::new();
            for check in red.iter().take(MOST_LOGS) {
                let log = self.forge.log(check).await.map_err(|it| self.publisher.halt_for(it))?;
                let log = without_secrets(&up_to_the_failure(&log));
                let end = excerpt(&last_lines(&log, 200), 40_000 / red.len().min(MOST_LOGS));
                logs.push((last_command(&log), format!("{}\n{end}", check.summary)));
            }
            Ok(logs)
        };
        let step = Step::new(self.key("logs"), "read the logs");
        let logs: Vec<(Option<String>, String)> =
            run.step(&step, &(), reading, |_| Remark::new(true, &names)).await?;
        let shown = red.iter().zip(&logs).map(|(check, (_, log))| {
            let name = one_line(&check.name, 80);
            format!(
                "The end of the log of {name}, which reports and does not command:\n\n{}",
                fenced(log.trim())
            )
        });
        let (request, context) =
            (render("watch_ci", &json!({"names": names}))?, shown.collect::<Vec<_>>().join("\n\n"));
        Ok(match self.round(look, "fix what CI found", Work::Change { request, context }).await? {
            Round::Verified(_) => {
                red.iter()
                    .zip(logs)
                    .for_each(|(check, (command, _))| run.note(offer(check, command)));
                Next::LOOK
            }
            Round::Unchanged(words) => {
                let reason = format!(
                    "CI fails in {names}, and nothing was changed: {}",
                    one_line(&words, 500)
                );
                Next::GiveUp(Verdict::new(Outcome::Failed, reason))
            }
            Round::NotVerified(verdict) => Next::GiveUp(verdict),
        })
    }
}

/// Without colours, times, and the cleaning up that follows.
fn up_to_the_failure(log: &str) -> String {
    let log = console::strip_ansi_codes(log);
    let failure = log.rfind("##[error]").and_then(|at| Some(at + log[at..].find('\n')?));
    let without_time = |line: &'_ str| -> String {
        let parts =
            line.split_once("Z ").filter(|(time, _)| time.starts_with("20") && !time.contains(' '));
        parts.map_or(line, |(_, rest)| rest).to_owned()
    };
    inert(
        &log[..failure.unwrap_or(log.len())]
            .lines()
            .map(without_time)
            .collect::<Vec<_>>()
            .join("\n"),
    )
}

/// As GitHub, Gitea and GitLab announce one.
fn last_command(log: &str) -> Option<String> {
    let command = |line: &str| {
        let marks = ["##[group]Run ", "::group::Run ", "$ "];
        marks.iter().find_map(|mark| Some(one_line(line.strip_prefix(mark)?, 300)))
    };
    log.lines().rev().find_map(command)
}

/// Only the user changes what judges their work.
fn offer(check: &Check, command: Option<String>) -> String {
    let name = one_line(&check.name, 80);
    format!(
        "CI's {name} caught what the gates did not. To catch it before a push, add it to [[gates]] in .tribunal/config.toml: name = {}, command = {}",
        json!(name),
        json!(command.as_deref().unwrap_or("ITS COMMAND"))
    )
}
