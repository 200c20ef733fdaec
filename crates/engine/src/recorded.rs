//! Meetings that an editor holds itself and hands in entry by entry, and what it announces.

use std::time::Duration;

use serde_json::Value;
use tribunal_catalog::route::Router;
use tribunal_catalog::{Project, language};
use tribunal_checks::secret_scan::mask;
use tribunal_core::event::EventKind;
use tribunal_core::meeting::record::{CHAIR, Entry, Record};
use tribunal_core::meeting::{Call, Kind, Meeting, MeetingEnding, Proposal};
use tribunal_core::plan::Milestone;
use tribunal_core::run::{Effort, Outcome, Workflow};
use tribunal_core::time::Timestamp;
use tribunal_core::{Error, Result, RunId};
use tribunal_git::Repo;
use tribunal_journal::keys::{MEETING, MINUTES, MVPS, PLAN, PLAN_STATE};
use tribunal_process::lock::Lock;
use tribunal_process::secrets::Secrets;
use tribunal_workflows::meeting::minutes;

use crate::engine::refuse_recursion;
use crate::start::debate::within_limit;
use crate::workflows::AWAITS_ENTRIES;
use crate::{Engine, MeetingReport, Mvp, MvpStatus};

const RECORD: &str = "record";
const LEADERS: [(&str, &str); 5] = [
    ("architecture", "architect"),
    ("engineering", "developer"),
    ("verification", "verifier"),
    ("product", "product-manager"),
    ("research", "researcher"),
];

fn safe(text: &str) -> String {
    mask(&Secrets::of_this_process().redact(text))
}

impl Engine {
    /// With no `departments`, the topic chooses who attends. The same call gives the same meeting until somebody has spoken.
    pub async fn open_meeting(
        &self,
        kind: Kind,
        topic: &str,
        agenda: &[String],
        departments: &[String],
        after: Option<&str>,
    ) -> Result<MeetingReport> {
        refuse_recursion()?;
        within_limit("the agenda", &agenda.concat())?;
        let (repo, catalog) =
            (Repo::discover(&self.dir).await?, Project::load(&self.places, &self.dir)?.catalog);
        let mut attendees: Vec<String> = Vec::new();
        for department in departments.iter().filter(|name| *name != "planning") {
            let unknown = || {
                Error::usage(format!("there is no department `{department}`"))
                    .hint(format!("use planning, {}", LEADERS.map(|(name, _)| name).join(", ")))
            };
            let (_, leader) =
                LEADERS.iter().find(|(name, _)| name == department).ok_or_else(unknown)?;
            attendees.extend(
                attendees.iter().all(|known| known != leader).then(|| (*leader).to_owned()),
            );
        }
        if attendees.is_empty() {
            let about = format!("{topic}\n{}", agenda.join("\n"));
            attendees = Router::new(&catalog, &about, &[])
                .attendees(kind)
                .iter()
                .map(|role| role.name().to_owned())
                .collect();
        }
        let after = match after {
            Some(name) => Some(self.minutes_to_follow(name).await?.0),
            None => None,
        };
        let mut start = self.without_agents(topic, &repo).await?;
        let call = Call {
            kind,
            topic: safe(&start.spec.request),
            agenda: agenda.iter().map(|item| safe(item)).collect(),
            attendees,
            after,
        };
        let _alone = self.hold_briefly(&RunId::new(repo.project())).await?;
        for (run, record) in self.journal.choices_in::<Record>(&repo.project(), RECORD)? {
            if record.called.call == call
                && record.entries.is_empty()
                && self.record(&run)?.outcome == Outcome::Waiting
            {
                return self.meeting(run.as_str()).await;
            }
        }
        start.spec.workflow = Workflow::Recorded;
        let (run, _lock) = self.create(&repo, &start.spec, &start.limits, None)?;
        let language =
            catalog.language_for(topic).and_then(language::code).unwrap_or("en").to_owned();
        let (date, max_rounds) = (
            Timestamp::now().to_string().chars().take(10).collect(),
            start.spec.debate.meeting_rounds,
        );
        let called =
            Meeting { id: run.to_string(), call, date, language, max_rounds, ..Meeting::default() };
        self.keep_record(&run, &Record { called, ..Record::default() }, None)?;
        self.meeting(run.as_str()).await
    }

    pub(crate) async fn hold_briefly(&self, run: &RunId) -> Result<Lock> {
        Lock::within(&self.owner_lock(run), Duration::from_secs(20))
            .await?
            .ok_or_else(|| Error::failed("another process is changing that").hint("try again"))
    }

    /// With the lock that is needed to change it. Nothing for a meeting that Tribunal holds itself.
    async fn record_of(&self, meeting: &MeetingReport) -> Result<Option<(RunId, Record, Lock)>> {
        refuse_recursion()?;
        let Some(run) = meeting
            .run
            .as_ref()
            .filter(|run| self.record(run).is_ok_and(|it| it.spec.workflow == Workflow::Recorded))
        else {
            return Ok(None);
        };
        let lock = self.hold_briefly(run).await?;
        if self.record(run)?.outcome == Outcome::Cancelled {
            return Err(Error::failed(format!("meeting {run} is cancelled")).hint("start another"));
        }
        Ok(self.journal.choice(run, RECORD)?.map(|record| (run.clone(), record, lock)))
    }

    fn keep_record(
        &self,
        run: &RunId,
        record: &Record,
        ending: Option<MeetingEnding>,
    ) -> Result<()> {
        let meeting = Meeting { ending, ..record.meeting() };
        self.journal.set_choice(run, RECORD, record)?;
        self.journal.set_choice(run, &format!("{MEETING}{run}"), &meeting)?;
        if meeting.ending.is_none() {
            return self.journal.set_outcome(run, Outcome::Waiting, AWAITS_ENTRIES);
        }
        self.journal.set_choice(run, PLAN, &meeting.decided().and_then(Proposal::plan))?;
        self.journal.set_choice(run, MINUTES, &[meeting.minutes()])?;
        let progress = tribunal_core::progress::Progress {
            effort: Some(Effort::Standard),
            ..Default::default()
        };
        self.journal.set_progress(run, &progress)?;
        self.journal.set_outcome(
            run,
            Outcome::Planned,
            if meeting.has_consensus() { "" } else { "there was no consensus" },
        )
    }

    /// Gives the entry's number, and the person's comments that have come in meanwhile. They are in
    /// the record too. An entry after the minutes opens the meeting again.
    pub async fn add_entry(&self, meeting: &str, entry: Entry) -> Result<(usize, Vec<String>)> {
        let held = || {
            Error::usage("Tribunal holds that meeting itself, or it is only a file")
                .hint("comment on a running one with `tribunal tell`")
        };
        let (run, mut record, _lock) =
            self.record_of(&self.meeting(meeting).await?).await?.ok_or_else(held)?;
        let catalog = Project::load(&self.places, &self.dir)?.catalog;
        let speaker = catalog
            .roles
            .find(&entry.speaker)
            .filter(|_| entry.speaker != CHAIR)
            .map_or(entry.speaker.to_lowercase(), |role| role.name().to_owned());
        if entry.text.len() > 32_000 {
            return Err(
                Error::usage("an entry is over the limit of 32,000 bytes").hint("shorten it")
            );
        }
        let known = record.entries.len();
        let number = record
            .enter(Entry { speaker: speaker.clone(), text: safe(&entry.text), ..entry })
            .map_err(Error::usage)?;
        if number <= known {
            return Ok((number, Vec::new()));
        }
        let comments = self.hear_into(&run, &mut record)?;
        self.keep_record(&run, &record, None)?;
        self.journal
            .append_event(&run, EventKind::Notice { text: format!("{speaker} has spoken") })?;
        Ok((number, comments))
    }

    fn hear_into(&self, run: &RunId, record: &mut Record) -> Result<Vec<String>> {
        use tribunal_core::meeting::record::{PERSON, REMARK};
        let comments = self.journal.hear_comments(
            run,
            &format!("entry/{}/{}", record.entries.len(), self.journal.all_comments(run)?.len()),
        )?;
        for text in &comments {
            record
                .enter(Entry {
                    speaker: PERSON.to_owned(),
                    item: REMARK,
                    round: 0,
                    text: safe(text),
                    stance: None,
                })
                .map_err(Error::usage)?;
        }
        Ok(comments)
    }

    /// Ends a meeting that was handed in, as its votes stand. Any other is only reported.
    pub async fn adjourn(&self, name: &str) -> Result<MeetingReport> {
        if let Some((run, mut record, _lock)) = self.record_of(&self.meeting(name).await?).await? {
            self.hear_into(&run, &mut record)?;
            let undecided = MeetingEnding::Undecided { by: "the editor".to_owned(), words: None };
            self.keep_record(&run, &record, Some(record.meeting().ending.unwrap_or(undecided)))?;
            let record = self.record(&run)?;
            self.journal.append_event(
                &run,
                EventKind::Closed { outcome: record.outcome, reason: record.reason },
            )?;
        }
        self.meeting(name).await
    }

    /// Writes a finished meeting's minutes into the user's working files.
    pub async fn save_minutes(&self, name: &str) -> Result<MeetingReport> {
        let mut report = self.meeting(name).await?.completed()?;
        if let Some(meeting) = report.meeting.as_ref().filter(|_| report.file.is_none()) {
            let repo = Repo::discover(&self.dir).await?;
            report.file =
                Some(minutes::save(repo.root(), &self.minutes_folder()?, &meeting.minutes())?);
        }
        Ok(report)
    }

    /// `listed` replaces the project's list, and gives a kickoff its milestones.
    pub async fn update_mvps(
        &self,
        listed: Option<(&str, Vec<Mvp>)>,
        patch: Option<(&str, Option<MvpStatus>)>,
    ) -> Result<Vec<Mvp>> {
        let project = Repo::discover(&self.dir).await?.project();
        let _alone = self.hold_briefly(&RunId::new(&project)).await?;
        let mut mvps: Vec<Mvp> = self.journal.board(&project, MVPS)?.unwrap_or_default();
        if let Some((kickoff, list)) = listed {
            mvps = list
                .into_iter()
                .map(|mvp| Mvp { title: safe(&mvp.title), goal: safe(&mvp.goal), ..mvp })
                .collect();
            mvps.sort_by_key(|mvp| mvp.order_index);
            let report = self.meeting(kickoff).await?;
            if let Some((run, mut record, _lock)) = self.record_of(&report).await? {
                record.milestones = mvps
                    .iter()
                    .map(|mvp| Milestone { title: mvp.title.clone(), goal: mvp.goal.clone() })
                    .collect();
                let ending = self
                    .journal
                    .choice::<Meeting>(&run, &format!("{MEETING}{run}"))?
                    .and_then(|meeting| meeting.ending);
                self.keep_record(&run, &record, ending)?;
            }
        }
        if let Some((id, status)) = patch {
            let mvp = mvps.iter_mut().find(|mvp| mvp.id == id).ok_or_else(|| {
                Error::usage(format!("there is no MVP `{id}`")).hint("list them first, with `mvps`")
            })?;
            mvp.status = status.unwrap_or(mvp.status);
        }
        self.journal.set_board(&project, MVPS, &mvps).map(|()| mvps)
    }

    /// Where the editor's own plan mode stands. `entered` starts afresh.
    pub async fn announce_plan_state(&self, mut state: Value) -> Result<()> {
        let project = Repo::discover(&self.dir).await?.project();
        Secrets::of_this_process().redact_json(&mut state);
        let mut known: Value = self
            .journal
            .board(&project, PLAN_STATE)?
            .filter(|_| state["phase"] != "entered")
            .unwrap_or_default();
        state
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null())
            .for_each(|(key, value)| known[key] = value.clone());
        self.journal.set_board(&project, PLAN_STATE, &known)
    }
}
