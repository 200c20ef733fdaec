//! The user's hooks. They hear of a run's events in order, and have no say in it.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use serde_json::json;
use tokio::sync::mpsc;
use tribunal_catalog::config::{self, Hook};
use tribunal_core::event::Event;
use tribunal_core::text::one_line;
use tribunal_core::{Error, HumanDuration, Result, RunId};
use tribunal_process::{ExitReason, Job, LivenessLock, OutputState, Spool, Stop};
use tribunal_steps::Logs;

use crate::{Engine, Report, Session, notify};

/// Holds the name of the event.
const IN_HOOK: &str = "TRIBUNAL_EVENT";

impl Engine {
    /// Awaits `own`, and then the hooks that its last events set off.
    pub(crate) async fn with_hooks(
        &self,
        run: &RunId,
        root: &Path,
        session: &Session,
        own: impl AsyncFnOnce(&Session) -> Result<Report>,
    ) -> Result<Report> {
        let notify = session.notifier(&self.journal, run);
        let hooks = config::load_with(&self.places, None)
            .map(|loaded| (notify::hooks(&loaded.config), loaded.config.hooks));
        let (notifiers, hooks) = hooks
            .inspect_err(|error| notify(format!("no hook will run: {error}")))
            .unwrap_or_default();
        let hooks: Vec<(Hook, bool)> = hooks
            .into_iter()
            .map(|hook| (hook, false))
            .chain(notifiers.into_iter().map(|hook| (hook, true)))
            .collect();
        // A run that a hook started sets off none, or the two could feed each other for ever.
        if hooks.is_empty() || std::env::var_os(IN_HOOK).is_some() {
            return own(session).await;
        }
        let (sender, mut events) = mpsc::unbounded_channel();
        let (reporter, listener) = (session.reporter.clone(), sender.clone());
        let reporter = Arc::new(move |event: &Event| {
            reporter(event);
            if let Some(name) = Hook::event(&event.kind) {
                let _ = listener.send(Some((name, event.clone())));
            }
        });
        let owning = async {
            let report = own(&Session { reporter, ..session.clone() }).await;
            let _ = sender.send(None);
            report
        };
        let firing = async {
            let mut failed = BTreeSet::new();
            while let Some(Some((name, event))) = events.recv().await {
                for (at, (hook, notifies)) in
                    hooks.iter().enumerate().filter(|(_, (hook, _))| hook.on.has(name))
                {
                    // One that hangs on every step would keep the run from ending.
                    if !failed.contains(&(at, name))
                        && let Err(error) =
                            self.fire(hook, at, &event, root, notifies.then_some(session)).await
                    {
                        failed.insert((at, name));
                        notify(format!("the hook `{}` {}", hook.name, error.message));
                    }
                }
            }
        };
        tokio::join!(owning, firing).0
    }

    /// A notification has the session that it is for.
    async fn fire(
        &self,
        hook: &Hook,
        at: usize,
        event: &Event,
        root: &Path,
        notified: Option<&Session>,
    ) -> Result<()> {
        let Some(record) = self.journal.run(&event.run)? else { return Ok(()) };
        let name = Hook::event(&event.kind).unwrap_or_default();
        let words = notify::words(
            &event.kind,
            &record,
            record.spec.yes || notified.is_some_and(|session| session.yes),
        );
        if notified.is_some() && words.is_none() {
            return Ok(());
        }
        let spool = Spool::at(
            Logs::under(&self.places.state)
                .of_run(&event.run)
                .join(format!("hook-{}-{at}", event.seq)),
        );
        let mut message = json!(event);
        (message["event"], message["branch"]) = (json!(name), json!(record.progress.branch));
        let outcome = message["outcome"].as_str().unwrap_or("running").to_owned();
        let (liveness_lock, timeout) = (
            LivenessLock::in_dir(&spool.path("")),
            hook.timeout.unwrap_or(HumanDuration::seconds(30)),
        );
        let mut job = Job::new(["sh", "-c", &hook.command], root, &spool, &liveness_lock, timeout);
        job.stdin(spool.write("event.json", format!("{message}\n"))?).one_stream();
        job.env(IN_HOOK, name)
            .env("TRIBUNAL_RUN", event.run.as_str())
            .env("TRIBUNAL_OUTCOME", outcome);
        job.envs(words.into_iter().flat_map(|(title, message)| {
            [("TRIBUNAL_TITLE", title), ("TRIBUNAL_MESSAGE", message)]
        }));
        job.env("TRIBUNAL_BRANCH", record.progress.branch.unwrap_or_default());
        match job.run(&Stop::default(), |_| OutputState::Continue).await? {
            ExitReason::Exited(0) => Ok(()),
            ending => Err(Error::failed(format!(
                "{ending}. {}",
                one_line(&Spool::excerpt(&spool.stdout(), 400), 300)
            ))),
        }
    }
}
