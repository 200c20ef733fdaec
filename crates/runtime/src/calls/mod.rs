//! The choke point. Every call of an agent passes here, and nowhere else are budgets, time limits,
//! concurrency, backoff and schemas enforced.

mod failures;

use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::sync::watch;
use tribunal_catalog::prompts;
use tribunal_core::budget::TurnUsage;
use tribunal_core::event::EventKind;
use tribunal_core::gate::Install;
use tribunal_core::ids::Revision;
use tribunal_core::progress::ProgressEvent;
use tribunal_core::time::Timestamp;
use tribunal_core::turn::{Access, Ask, Attachment, TurnErrorKind, TurnLimits};
use tribunal_core::{Result, schema};
use tribunal_journal::keys::CONVERSATION;
use tribunal_journal::{NewTurn, TurnCost, TurnRecord};
use tribunal_process::Spool;
use tribunal_steps::{TurnOutcome, TurnRequest, Watch};

use crate::budget::TurnBudget;
use crate::fallback::Chain;
use crate::shared::locked;
use crate::{Flow, Halt, MAIN_LINE, Run, Turned};
use failures::wait_after;

/// One step's calls of one agent.
pub struct Caller<'a> {
    pub run: &'a Run,
    pub key: &'a str,
    pub saved_to: Option<&'a str>,
    pub line: Option<&'a str>,
    pub inputs: &'a str,
    pub chain: Chain,
    pub ask: Ask,
}

/// What the calls so far mean for the next one.
#[derive(Default)]
struct Tries {
    /// Why the last reply was unusable. An agent is asked again once.
    unusable_reply: Option<String>,
    crashed: bool,
    /// What the last call could spend.
    budget: TurnBudget,
    /// Calls whose workers were lost, in this process.
    lost: u32,
    /// In a row, in this process.
    refusals: u32,
    /// Whether the last call was stopped for an urgent comment.
    was_restarted: bool,
    /// Whether it went on with a conversation, and whether that has failed.
    was_resumed: bool,
    starts_afresh: bool,
}

enum Next<Reply> {
    Done(Result<Reply, String>),
    Again,
}

impl Caller<'_> {
    pub async fn until_answered<Reply: DeserializeOwned>(
        &self,
        turned: &mut Turned<Reply>,
        check: impl Fn(&Reply) -> Result<(), String>,
    ) -> Flow<()> {
        let (mut tries, start) = (Tries::default(), turned.revision.clone());
        let mut earlier_calls = self.earlier_calls().await?.into_iter();
        loop {
            let (outcome, is_new) = match earlier_calls.next() {
                Some(outcome) => (outcome, false),
                None => {
                    (self.call(&turned.revision, turned.revision != start, &mut tries).await?, true)
                }
            };
            self.keep_work(&outcome, turned).await?;
            let has_spoken = outcome.answer.reply.is_ok() || outcome.answer.usage.input_tokens > 0;
            if let (Some(line), Some(conversation), true) =
                (self.line, &outcome.answer.conversation, has_spoken)
            {
                self.run.remember(&format!("{CONVERSATION}{line}"), conversation)?;
            }
            let next = match outcome.answer.reply {
                Ok(reply) => {
                    let read = schema::refuse_echo(&reply, &self.ask.schema)
                        .and_then(|()| schema::read(&reply));
                    match read.and_then(|reply| check(&reply).map(|()| reply)) {
                        Ok(reply) => Next::Done(Ok(reply)),
                        Err(fault) => self.ask_again(fault, &mut tries),
                    }
                }
                Err(error) => self.after(error, is_new, &mut tries)?,
            };
            if let Next::Done(reply) = next {
                turned.reply = reply;
                return Ok(());
            }
        }
    }

    /// The outcomes of the calls that earlier processes made, ending any that they left open.
    async fn earlier_calls(&self) -> Result<Vec<TurnOutcome>> {
        let records: Vec<TurnRecord<TurnRequest, TurnOutcome>> =
            self.run.journal.turns(&self.run.id, Some(self.key))?;
        let mut outcomes = Vec::new();
        for record in records {
            self.chain.go_back_to(&record.request.agent);
            let outcome = match record.outcome {
                Some(outcome) => outcome,
                None => self.record(
                    record.number,
                    &record.request.start,
                    self.run
                        .executor
                        .recover_turn(record.number, &record.request, &self.run.stop)
                        .await?,
                    0,
                )?,
            };
            outcomes.extend((record.inputs == self.inputs).then_some(outcome));
        }
        Ok(outcomes)
    }

    async fn keep_work<Reply>(
        &self,
        outcome: &TurnOutcome,
        turned: &mut Turned<Reply>,
    ) -> Result<()> {
        let captured = outcome.captured.clone();
        if self.chain.agent().access != Access::Write {
            let (from, to) = (&turned.revision.tree, &captured.revision.tree);
            turned.discarded.extend(self.run.repo.changed_names(from, to).await?);
            return Ok(());
        }
        turned.revision = captured.revision;
        turned.left_out.extend(captured.left_out);
        turned.not_saved = captured.not_saved;
        match self.saved_to {
            Some(name) if outcome.answer.reply.is_err() => {
                self.run.repo.set_ref(name, &turned.revision.commit).await
            }
            Some(_) => Ok(()),
            None => {
                self.run.report(ProgressEvent::Edited(turned.revision.clone()));
                self.run.save_progress()
            }
        }
    }

    async fn call(
        &self,
        start: &Revision,
        cut_short: bool,
        tries: &mut Tries,
    ) -> Flow<TurnOutcome> {
        let run = self.run;
        let installs = run.installs_for(&run.checks(), start).await?;
        let (activity, activities) = watch::channel(String::new());
        let activity = |text: String| drop(activity.send_replace(text));
        run.relaying(self.key, activities, async {
            // Lets the runs and tasks that start together be counted before any takes its share.
            tokio::task::yield_now().await;
            let _job = tokio::select! {
                biased;
                () = run.stop.requested() => return Err(Halt::Stopped),
                job = async {
                    self.chain.choose(run)?;
                    run.turn_budget(self.is_on_subscription())?;
                    let job = run.shared.jobs.acquire().await;
                    self.chain.choose(run)?;
                    self.wait_out_backoff(tries.refusals > 0).await?;
                    run.until_affordable(self.is_on_subscription()).await.map(|()| job)
                } => job?,
            };
            // A meeting has its own way to hear them.
            let is_told = !matches!(self.ask.kind.as_str(), "speak" | "propose");
            let told = if is_told { run.tell_comments(&self.chain.agent().role, &self.ask.kind)? } else { Vec::new() };
            let ask = self.ask_now(&told, cut_short, tries)?;
            let (number, request) = self.declare(ask, start, installs.clone(), tries)?;
            let _reservation = run.reserve(tries.budget);
            let (stop, mut urgent) = (run.stop.child(), run.urgent.subscribe());
            let restart = async {
                if urgent.wait_for(|count| is_told && *count > told.len()).await.is_ok() && !stop.is_requested() {
                    stop.request();
                }
                std::future::pending().await
            };
            let watch = Watch { stop: &stop, activity: &activity };
            let outcome = tokio::select! { outcome = run.executor.turn(number, &request, &watch) => outcome?, never = restart => never };
            tries.was_restarted = stop.is_requested() && !run.stop.is_requested();
            Ok(self.record(number, start, outcome, tries.refusals)?)
        })
        .await
    }

    fn ask_now(&self, told: &[String], cut_short: bool, tries: &mut Tries) -> Result<Ask> {
        let shown = |file: &Attachment| {
            let mut fields = json!(file);
            fields["excerpt"] = json!(
                (file.image_type.is_none() && !file.is_log)
                    .then(|| Spool::excerpt(file.path.as_ref(), 12_000))
            );
            fields
        };
        let again = json!({
            "prompt": self.ask.prompt, "told": told, "attachments": self.ask.attachments.iter().map(shown).collect::<Vec<_>>(),
            "cut_short": cut_short && tries.unusable_reply.is_none(), "unusable_reply": tries.unusable_reply,
        });
        let mut ask = Ask { prompt: prompts::render("again", &again)?, ..self.ask.clone() };
        if !told.is_empty() {
            ask.input["told"] = json!(told);
        }
        if let Some(line) = self.line.filter(|_| !tries.starts_afresh) {
            let inherited = self
                .run
                .spec
                .follow_up
                .as_ref()
                .filter(|_| line == MAIN_LINE)
                .and_then(|follow_up| follow_up.conversation.clone());
            let earlier = self.run.recall(&format!("{CONVERSATION}{line}"))?.or(inherited);
            ask.conversation = earlier.filter(|earlier| {
                earlier.backend == self.chain.agent().backend.name
                    && earlier.role == self.chain.agent().role
                    && earlier.worker.is_none() == self.run.executor.is_here()
            });
        }
        tries.was_resumed = ask.conversation.is_some();
        Ok(ask)
    }

    fn is_on_subscription(&self) -> bool {
        self.run
            .subscribed
            .get()
            .is_some_and(|backends| backends.contains(&self.chain.agent().backend.name))
    }

    /// Journals the intent. From here on the call counts, so parallel steps cannot overdraw turns.
    fn declare(
        &self,
        ask: Ask,
        start: &Revision,
        installs: Vec<Install>,
        tries: &mut Tries,
    ) -> Flow<(i64, TurnRequest)> {
        let run = self.run;
        let _budget = locked(&run.budget);
        tries.budget = run.turn_budget(self.is_on_subscription())?;
        let request = TurnRequest {
            run: run.id.clone(),
            step: self.key.to_owned(),
            agent: self.chain.agent().clone(),
            ask,
            start: start.clone(),
            limits: TurnLimits {
                timeout: run.limits.timeout,
                idle_timeout: run.limits.idle_timeout,
                budget_usd: tries.budget.dollars,
            },
            deny_rules: run.spec.deny_rules.clone(),
            key_variables: run.spec.checks.key_variables.clone(),
            passed_variables: run.spec.checks.passed_variables.clone(),
            is_untrusted: run.spec.is_untrusted,
            base: tribunal_steps::BaseSetup::of(run.spec.review_base(), &run.checks()),
            installs,
            standards: run.spec.standards.clone(),
            sandbox: run.spec.sandbox.clone(),
        };
        let turn = NewTurn {
            step: self.key,
            inputs: self.inputs,
            role: &self.chain.agent().role,
            backend: &self.chain.agent().backend.name,
            request: &request,
        };
        self.chain.record_choice(run, self.key)?;
        let number = run.journal.start_turn(&run.id, &turn)?;
        let cost = TurnCost {
            number,
            step: turn.step.to_owned(),
            role: turn.role.to_owned(),
            backend: turn.backend.to_owned(),
            usage: Default::default(),
        };
        locked(&run.costs).insert(number, cost);
        Ok((number, request))
    }

    fn record(
        &self,
        number: i64,
        start: &Revision,
        outcome: TurnOutcome,
        refusals_before: u32,
    ) -> Result<TurnOutcome> {
        let (run, usage) = (
            self.run,
            TurnUsage { on_subscription: self.is_on_subscription(), ..outcome.answer.usage },
        );
        let error = outcome.answer.reply.as_ref().err();
        // Some backends count only at the end, but an edit shows that they worked.
        let was_free = outcome.captured.revision == *start
            && usage.input_tokens == 0
            && usage.output_tokens == 0
            && usage.cost_usd.unwrap_or(0.0) == 0.0;
        let counts =
            outcome.started && !(was_free && error.is_some_and(|error| error.kind.is_refusal()));
        let backoff: Option<Timestamp> = error
            .filter(|error| {
                matches!(error.kind, TurnErrorKind::RateLimit | TurnErrorKind::Overloaded)
            })
            .map(|error| wait_after(error, refusals_before + 1))
            // A longer one pauses the run, and holds no other run to a time that may be wrong.
            .filter(|wait| *wait <= self.longest_wait())
            .map(|wait| Timestamp::now().plus(wait));
        run.journal.end_turn(
            number,
            &outcome,
            counts.then_some(usage),
            backoff.map(|until| (self.chain.limit(), until)),
        )?;
        if !counts
            && !locked(&run.costs)
                .values()
                .any(|cost| cost.step == self.key && cost.number != number)
        {
            self.chain.forget_choice(run, self.key)?;
        }

        let (step, is_backends_first) = {
            let mut costs = locked(&run.costs);
            costs.entry(number).and_modify(|cost| cost.usage = usage);
            if !counts {
                costs.remove(&number);
            }
            let of_backend =
                costs.values().filter(|cost| cost.backend == self.chain.agent().backend.name);
            (
                costs
                    .values()
                    .filter(|cost| cost.step == self.key)
                    .map(|cost| cost.usage)
                    .collect(),
                of_backend.take(2).count() == 1,
            )
        };
        run.emit(EventKind::Spent { key: self.key.to_owned(), step, total: run.usage() })?;
        if error.is_none() && usage.cost_usd.is_none() && is_backends_first {
            let backend = &self.chain.agent().backend.name;
            run.emit(EventKind::Notice {
                text: if usage.estimated_usd > 0.0 {
                    format!("{backend} has no known prices, so the budget counts it at the highest that could apply; give `prices` under [backends.{backend}] to correct that")
                } else {
                    format!("{backend} gives no prices, so only turns and time bound it")
                },
            })?;
        }
        Ok(outcome)
    }
}
