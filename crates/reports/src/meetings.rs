//! Past and present meetings: those in the journal, and those that are only files of minutes.

use std::path::{Path, PathBuf};

use serde::Serialize;
use tribunal_catalog::input::read_file;
use tribunal_core::meeting::{INDEX, Meeting, MeetingEnding, Proposal};
use tribunal_core::run::Outcome;
use tribunal_core::text::{list, one_line};
use tribunal_core::time::Timestamp;
use tribunal_core::{Error, Result, RunId};
use tribunal_git::Repo;
use tribunal_journal::keys::MEETING;

use crate::{Details, Reports};

const COLESLAW_FOLDER: &str = "docs/open-coleslaw";

#[derive(Debug, Serialize)]
pub struct MeetingReport {
    pub id: String,
    /// Nothing for one that is only a file.
    pub run: Option<RunId>,
    pub status: MeetingStatus,
    pub topic: String,
    pub date: String,
    /// Those of its run, in milliseconds since 1970.
    #[serde(rename = "started_at_ms")]
    pub started_at: Option<Timestamp>,
    #[serde(rename = "ended_at_ms")]
    pub ended_at: Option<Timestamp>,
    /// Unknown for one that is only a file.
    pub consensus: Option<bool>,
    pub file: Option<String>,
    pub minutes: String,
    /// Every round, with all that was said.
    pub meeting: Option<Meeting>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MeetingStatus {
    Running,
    Waiting,
    Paused,
    Completed,
    Cancelled,
    Failed,
}

impl Reports {
    /// This repository's, newest first.
    pub async fn meetings(&self) -> Result<Vec<MeetingReport>> {
        let repo = Repo::discover(&self.dir).await?;
        let mut meetings = Vec::new();
        for (run, meeting) in self.journal.choices_in(&repo.project(), MEETING)? {
            meetings.push(self.of_journal(run, meeting)?);
        }
        for path in [&self.minutes_folder()?, COLESLAW_FOLDER]
            .iter()
            .flat_map(|it| files_in(repo.root(), it))
        {
            let Ok(filed) = of_file(repo.root(), &path) else { continue };
            let is_it = |known: &&mut MeetingReport| {
                known.file == filed.file || filed.id.split('_').nth(1) == Some(&known.id)
            };
            match meetings.iter_mut().find(is_it) {
                // The person may have edited them.
                Some(known) => (known.file, known.minutes) = (filed.file, filed.minutes),
                None => meetings.push(filed),
            }
        }
        meetings.sort_by(|a, b| b.date.cmp(&a.date));
        Ok(meetings)
    }

    /// By id, by a unique prefix, or by the path of its minutes.
    pub async fn meeting(&self, name: &str) -> Result<MeetingReport> {
        let mut found = self.meetings().await?;
        let is_exact = |it: &MeetingReport| it.id == name.trim_end_matches(".md");
        if found.iter().any(is_exact) {
            found.retain(is_exact);
        } else if self.dir.join(name).is_file() {
            return of_file(&self.dir, &self.dir.join(name));
        }
        let is_meant =
            |it: &MeetingReport| is_exact(it) || (!name.is_empty() && it.id.starts_with(name));
        found.retain(is_meant);
        let (ids, name) =
            (Vec::from_iter(found.iter().map(|it| it.id.clone())), one_line(name, 100));
        match (found.pop(), found.is_empty()) {
            (Some(meeting), true) => Ok(meeting),
            (Some(_), false) => Err(Error::usage(format!("`{name}` could be {}", list(&ids)))
                .hint("give more of the id")),
            (None, _) => Err(Error::usage(format!("there is no meeting `{name}`"))
                .hint("`tribunal meetings` lists them")),
        }
    }

    /// The run that builds a meeting's action items.
    pub async fn work_on_meeting(&self, meeting: &MeetingReport) -> Result<Option<Details>> {
        let Some(own) = meeting.run.as_ref().map(|run| self.record(run)).transpose()? else {
            return Ok(None);
        };
        let plan = meeting.meeting.as_ref().and_then(Meeting::decided).and_then(Proposal::plan);
        match self.builder_of(&own, plan)?.or(own.spec.builds().then_some(own)) {
            Some(run) => self.show(Some(run.id.as_str()), |_, _| false).await.map(Some),
            None => Ok(None),
        }
    }

    /// Its id and its minutes.
    pub async fn minutes_to_follow(&self, name: &str) -> Result<(String, String)> {
        self.meeting(name).await?.completed().map(|earlier| (earlier.id, earlier.minutes))
    }

    pub fn minutes_folder(&self) -> Result<String> {
        Ok(tribunal_catalog::config::load(&self.places, &self.dir)?.config.meetings.folder())
    }

    fn of_journal(&self, run: RunId, meeting: Meeting) -> Result<MeetingReport> {
        let record = self.record(&run)?;
        let status = match &meeting.ending {
            Some(MeetingEnding::Failed { .. }) => MeetingStatus::Failed,
            Some(_) => MeetingStatus::Completed,
            None => match self.report(&record)?.outcome {
                Outcome::Running => MeetingStatus::Running,
                Outcome::Waiting => MeetingStatus::Waiting,
                Outcome::Paused => MeetingStatus::Paused,
                _ => MeetingStatus::Cancelled,
            },
        };
        Ok(MeetingReport {
            id: meeting.id.clone(),
            run: Some(run),
            status,
            topic: one_line(meeting.call.topic.lines().next().unwrap_or_default(), 200),
            date: meeting.date.clone(),
            started_at: Some(record.created_at),
            ended_at: record.outcome.is_final().then_some(record.updated_at),
            consensus: Some(meeting.has_consensus()),
            file: None,
            minutes: meeting.minutes().text,
            meeting: Some(meeting),
        })
    }
}

impl MeetingReport {
    pub fn completed(self) -> Result<Self> {
        match (&self.run, self.status) {
            (None, _) | (_, MeetingStatus::Completed | MeetingStatus::Failed) => Ok(self),
            (Some(run), _) => Err(Error::usage(format!(
                "meeting {} is {}",
                self.id,
                format!("{:?}", self.status).to_lowercase()
            ))
            .hint(format!("`tribunal show {run}` says why"))),
        }
    }
}

/// Newest first. Links are passed over, since a cloned repository chooses where they lead.
fn files_in(root: &Path, folder: &str) -> Vec<PathBuf> {
    let real = |path: &Path| path.canonicalize().ok();
    let dir = root.join(folder);
    let is_within = !folder.is_empty()
        && real(&dir).zip(real(root)).is_some_and(|(dir, root)| dir.starts_with(root));
    let entries = std::fs::read_dir(&dir).into_iter().filter(|_| is_within).flatten().flatten();
    let mut files: Vec<PathBuf> = entries
        .filter(|entry| {
            entry.file_type().is_ok_and(|kind| kind.is_file()) && entry.file_name() != INDEX
        })
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|ending| ending == "md"))
        .collect();
    files.sort_by(|a, b| b.cmp(a));
    files
}

fn of_file(root: &Path, path: &Path) -> Result<MeetingReport> {
    let minutes = read_file(path)?;
    let id = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let title = minutes.lines().find_map(|line| line.strip_prefix("# ")).unwrap_or(&id);
    let is_date = |date: &&str| date.chars().all(|c| c.is_ascii_digit() || c == '-');
    Ok(MeetingReport {
        run: None,
        status: MeetingStatus::Completed,
        topic: one_line(title.split_once(" — ").map_or(title, |(_, topic)| topic), 200),
        date: id.get(..10).filter(is_date).unwrap_or_default().to_owned(),
        consensus: None,
        started_at: None,
        ended_at: None,
        file: Some(path.strip_prefix(root).unwrap_or(path).display().to_string()),
        meeting: None,
        minutes,
        id,
    })
}
