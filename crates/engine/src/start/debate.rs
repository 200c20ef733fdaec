//! Starting `meet` and `refine`, and commenting on a run.

use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::Serialize;
use tribunal_catalog::entries::Role;
use tribunal_catalog::route::{CHAIR, Router};
use tribunal_core::debate::{MeetSpec, RefineSpec};
use tribunal_core::event::EventKind;
use tribunal_core::meeting::{Call, Kind};
use tribunal_core::run::{Outcome, Workflow};
use tribunal_core::tournament::longest_allowed;
use tribunal_core::{Context, Error, Result, RunId};
use tribunal_git::Repo;
use tribunal_process::secrets::Secrets;
use tribunal_workflows::meeting::minutes;
use tribunal_workflows::tournament::ROLES;

use crate::engine::refuse_recursion;
use crate::start::Origin;
use crate::{Engine, Report, RunOptions, Session};

const MOST_ATTENDEES: usize = 12;
/// Of an agenda, and of one comment. Both reach every speaker whole.
const MOST_BYTES: usize = 8_000;

#[derive(Debug, Clone, Default)]
pub struct MeetOptions {
    /// Its request is the topic.
    pub run: RunOptions,
    pub kind: Kind,
    pub agenda: Vec<String>,
    /// Roles that attend besides the chosen ones.
    pub with: Vec<String>,
    pub after: Option<String>,
    pub save: bool,
}

#[derive(Debug, Clone, Default)]
pub struct RefineOptions {
    /// Its request is what the text is for.
    pub run: RunOptions,
    pub text: String,
    pub write_to: Option<PathBuf>,
    pub max_rounds: Option<NonZeroU32>,
    pub max_length: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct Told {
    pub run: RunId,
    pub text: String,
    pub now: bool,
    pub needs_resume: bool,
}

impl RefineOptions {
    pub fn task_or_usual(task: String, name: &str) -> String {
        if task.trim().is_empty() {
            format!("Improve {name}: make it correct, clear and complete for its evident purpose.")
        } else {
            task
        }
    }
}

impl Engine {
    pub async fn meet(&self, options: &MeetOptions, session: &Session) -> Result<Report> {
        let (topic, secrets) = (&options.run.request, Secrets::of_this_process());
        if topic.trim().is_empty() {
            return Err(Error::usage("the topic is empty").hint("say what the meeting is about"));
        }
        let agenda: Vec<String> = options.agenda.iter().map(|item| secrets.redact(item)).collect();
        within_limit("the agenda", &agenda.concat())?;
        self.start(session, async |origin| {
            let Origin { project, repo, .. } = origin;
            let (catalog, about) = (&project.catalog, format!("{topic}\n{}", agenda.join("\n")));
            let mut roles = Router::new(catalog, &about, &[]).attendees(options.kind);
            for name in &options.with {
                let role = enabled(catalog.role(name)?)?;
                if role.name() != CHAIR && roles.iter().all(|known| known.name() != role.name()) {
                    roles.push(role);
                }
            }
            if !(1..=MOST_ATTENDEES).contains(&roles.len()) {
                return Err(Error::usage(format!(
                    "a meeting has 1 to {MOST_ATTENDEES} attendees, and this one would have {}",
                    roles.len()
                ))
                .hint("name others with --with"));
            }
            let earlier = match &options.after {
                Some(name) => Some(self.minutes_to_follow(name).await?),
                None => None,
            };
            let attendees = roles.iter().map(|role| role.name().to_owned()).collect();
            roles.insert(0, enabled(catalog.role(CHAIR)?)?);
            let base = repo.head_or_nothing().await?;
            let mut start = origin.specify(&options.run, topic, &roles, base).await?;
            if options.save {
                minutes::checked(&start.spec.debate.minutes_folder)?;
            }
            let (after, earlier_minutes) = earlier.unzip();
            let topic = start.spec.request.clone();
            let call = Call { kind: options.kind, topic, agenda, attendees, after };
            let earlier_minutes = earlier_minutes.map(|text| secrets.redact(&text));
            start.spec.workflow =
                Workflow::Meet(Box::new(MeetSpec { call, earlier_minutes, save: options.save }));
            Ok(start)
        })
        .await
    }

    pub async fn refine(&self, options: &RefineOptions, session: &Session) -> Result<Report> {
        let text = Secrets::of_this_process().redact(&options.text);
        if text.trim().is_empty() {
            return Err(Error::usage("the text is empty").hint("write a first version to refine"));
        } else if text != options.text && options.write_to.is_some() {
            return Err(Error::usage(
                "the text holds a key from your environment, which --write would lose",
            )
            .hint("take the key out, or leave out --write"));
        }
        let write_to = options.write_to.as_ref().map(|path| {
            let unnamed = || Error::usage("the file's path is not UTF-8").hint("leave out --write");
            self.dir.join(path).to_str().map(str::to_owned).ok_or_else(unnamed)
        });
        let (write_to, repo) = (write_to.transpose()?, self.any_repo().await?);
        self.start_in(repo, session, async |origin| {
            let Origin { project, repo, .. } = origin;
            let roles = ROLES.map(|name| project.catalog.role(name).and_then(enabled));
            let roles = roles.into_iter().collect::<Result<Vec<_>>>()?;
            let (task, base) = (&options.run.request, repo.head_or_nothing().await?);
            let mut start = origin.specify(&options.run, task, &roles, base).await?;
            let max_rounds = options.max_rounds.or(project.loaded.config.tournament.max_rounds);
            start.spec.workflow = Workflow::Refine(Box::new(RefineSpec {
                max_length: options.max_length.unwrap_or(longest_allowed(&text)),
                max_rounds: max_rounds.map_or(8, NonZeroU32::get),
                text,
                write_to,
            }));
            Ok(start)
        })
        .await
    }

    /// A text need not be in a repository, but a run belongs to one.
    async fn any_repo(&self) -> Result<Repo> {
        if let Ok(repo) = Repo::discover(&self.dir).await {
            return Ok(repo);
        }
        let spare = self.places.state.join("no-repository");
        if !spare.exists() {
            let draft = tempfile::tempdir_in(&self.places.state).could_not("make a folder")?;
            Repo::create(draft.path(), "For runs outside any repository").await?;
            // Another process may have been first.
            let _ = std::fs::rename(draft.path(), &spare);
        }
        Repo::discover(&spare).await
    }

    /// Every later turn is told, and a meeting hears it in its next round. With `now`, the turns
    /// that are under way keep their edits and start again.
    pub async fn tell(&self, name: Option<&str>, text: &str, now: bool) -> Result<Told> {
        refuse_recursion()?;
        let record = self.find(name).await?;
        let (run, outcome) = (record.id.clone(), self.report(&record)?.outcome);
        if let Ok(repo) = self.repo_of(&record).await {
            tribunal_steps::learn_secrets(&repo).await?;
        }
        let text = Secrets::of_this_process().redact(text.trim());
        within_limit("the comment", &text)?;
        if text.is_empty() {
            return Err(Error::usage("the comment is empty").hint("say it after the run's id"));
        } else if outcome.is_final() {
            return Err(Error::failed(format!("run {run} has ended")).hint(
                if record.spec.builds() {
                    format!("follow it up with `tribunal run --continue {run} TEXT`")
                } else {
                    "take a meeting further with `tribunal meet TOPIC --after MEETING`".to_owned()
                },
            ));
        } else if self.journal.all_comments(&run)?.concat().len() + text.len() > 8 * MOST_BYTES {
            return Err(Error::usage("a run's comments may have 64,000 bytes in all")
                .hint("let it end, and follow it up"));
        }
        self.journal.add_comment(&run, &text)?;
        if now {
            self.journal.set_choice(
                &run,
                tribunal_journal::keys::URGENT,
                &self.journal.all_comments(&run)?.len(),
            )?;
        }
        self.journal.append_event(&run, EventKind::Notice { text: format!("comment: {text}") })?;
        Ok(Told { run, text, now, needs_resume: outcome != Outcome::Running })
    }
}

pub(crate) fn enabled(role: &Role) -> Result<&Role> {
    let name = role.name();
    Some(role).filter(|role| role.is_enabled()).ok_or_else(|| {
        Error::usage(format!("the {name} is disabled"))
            .hint(format!("set `disabled = false` in [agents.{name}]"))
    })
}

pub(crate) fn within_limit(what: &str, text: &str) -> Result<()> {
    if text.len() > MOST_BYTES {
        return Err(
            Error::usage(format!("{what} is over the limit of 8,000 bytes")).hint("shorten it")
        );
    }
    Ok(())
}
