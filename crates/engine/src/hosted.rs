//! Turns that an editor's own subagents take.

use std::path::Path;

use serde::Serialize;
use serde_json::Value;
use tribunal_agents::host;
use tribunal_core::run::Outcome;
use tribunal_core::text::one_line;
use tribunal_core::time::Timestamp;
use tribunal_core::turn::{Access, TurnError, TurnErrorKind};
use tribunal_core::{Error, Result, RunId};
use tribunal_journal::TurnRecord;
use tribunal_process::secrets::is_same_token;
use tribunal_steps::{Logs, TurnOutcome, TurnRequest};

use crate::engine::refuse_recursion;
use crate::{Engine, Report};

#[derive(Debug, Clone, Serialize)]
pub struct HostedTurn {
    pub token: String,
    pub step: String,
    pub role: String,
    pub kind: String,
    pub access: Access,
    pub worktree: String,
    /// The file that holds all that the subagent is told.
    pub brief: String,
    pub schema: Value,
    pub deadline: String,
}

/// A run that has not ended, as an editor's hooks need it.
pub struct OpenRun {
    pub report: Report,
    pub turns: Vec<HostedTurn>,
    /// Whether it is hosted, and has a plan under way or awaiting approval.
    pub is_planning: bool,
    /// Those that no turn has been told yet.
    pub comments: Vec<String>,
}

impl Engine {
    pub fn hosted_turns(&self, run: &RunId) -> Result<Vec<HostedTurn>> {
        let open: Vec<TurnRecord<TurnRequest, TurnOutcome>> = self.journal.open_turns(run)?;
        let pending = |TurnRecord { number, step, request, .. }: TurnRecord<TurnRequest, _>| {
            let spool = Logs::under(&self.places.state).of_turn(run, number);
            let offer = host::offer(&spool).filter(|offer| {
                offer.deadline > Timestamp::now() && host::result(&spool).is_none()
            })?;
            let (token, deadline) =
                (format!("{run}.{number}.{}", offer.secret), offer.deadline.to_string());
            let (agent, ask) = (request.agent, request.ask);
            Some(HostedTurn {
                token,
                step,
                role: agent.role,
                kind: ask.kind,
                access: agent.access,
                worktree: offer.worktree,
                brief: offer.brief,
                schema: ask.schema,
                deadline,
            })
        };
        Ok(open.into_iter().filter_map(pending).collect())
    }

    /// The error is the host's own account of a subagent that failed. To hand the same in again is no fault.
    pub fn submit_turn(&self, token: &str, reply: Result<Value, String>) -> Result<RunId> {
        refuse_recursion()?;
        let unknown = || {
            Error::usage(format!("`{}` is no turn's token", one_line(token, 80)))
                .hint("get_run lists the pending turns")
        };
        let [run, number, secret] = token.split('.').collect::<Vec<_>>()[..] else {
            return Err(unknown());
        };
        let run = self.journal.run(&RunId::new(run))?.ok_or_else(unknown)?.id;
        let spool =
            Logs::under(&self.places.state).of_turn(&run, number.parse().map_err(|_| unknown())?);
        let offer = host::offer(&spool)
            .filter(|offer| is_same_token(&offer.secret, secret))
            .ok_or_else(unknown)?;
        let mut given = reply.map_err(|why| TurnError::new(TurnErrorKind::Other, why));
        given.iter_mut().for_each(|reply| {
            tribunal_process::secrets::Secrets::of_this_process().redact_json(reply)
        });
        match host::end(
            &spool,
            if Timestamp::now() < offer.deadline { given.clone() } else { Err(host::expired()) },
        )? {
            stands if stands == given => Ok(run),
            Err(error) if error.kind != TurnErrorKind::Other => {
                Err(Error::failed(error.message).hint("get_run says what is due now"))
            }
            _ => Err(Error::failed("that turn has another reply already")
                .hint("get_run says what is due now")),
        }
    }

    /// Sets a detached run going again if its process has died, or if all that it waited for is there.
    pub async fn revive(&self, run: &RunId) -> Result<()> {
        let record = self.record(run)?;
        let has_died =
            record.outcome == Outcome::Running && self.report(&record)?.outcome == Outcome::Paused;
        if has_died
            || (record.outcome == Outcome::Waiting && self.report(&record)?.questions.is_empty())
        {
            self.wake(run).await?;
        }
        Ok(())
    }

    /// Those that were started in this checkout, newest first. It starts no git.
    pub fn open_runs(&self, root: &Path) -> Result<Vec<OpenRun>> {
        const PLANNING: [&str; 5] = ["plan/", "explore", "research", "meeting/", "diagnose"];
        let mut runs = Vec::new();
        for record in self.journal.open_runs(root)? {
            let is_hosted = tribunal_agents::is_hosted(&record.spec.assignments);
            let (report, turns) = (
                self.report(&record)?,
                if is_hosted { self.hosted_turns(&record.id)? } else { Vec::new() },
            );
            // A run that was left at its question must not lock the editor for good.
            let awaits_approval = report.questions.iter().any(|it| it.choice.document.is_some())
                && Timestamp::now().since(record.updated_at).as_secs() < 3600;
            let is_planning = is_hosted
                && (awaits_approval
                    || turns
                        .iter()
                        .any(|turn| PLANNING.iter().any(|start| turn.step.starts_with(start))));
            runs.push(OpenRun {
                comments: self.journal.untold_comments(&record.id)?,
                report,
                turns,
                is_planning,
            });
        }
        Ok(runs)
    }
}
