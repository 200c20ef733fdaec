//! The one way out to a forge. Whatever goes there is asked for, holds no secret, and goes once.

use std::future::Future;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tribunal_checks::secret_scan::mask;
use tribunal_core::forge::{ForgeLog, ForgeSpec, Phase, Stage};
use tribunal_core::ids::digest;
use tribunal_core::progress::ProgressEvent;
use tribunal_core::verdict::Verdict;
use tribunal_core::{Error, Result};
use tribunal_forge::blocks::with_status;
use tribunal_forge::thread::{Implementation, Marker, heading};
use tribunal_forge::{Forge, ForgeContext};
use tribunal_process::secrets::Secrets;
use tribunal_runtime::{Flow, Halt, OUTLINE, Remark, Run, Step};

use crate::location::forge_context;

pub struct Publisher<'a> {
    pub run: &'a Run,
    pub spec: &'a ForgeSpec,
    pub issues: Box<dyn Forge>,
    pub pulls: Box<dyn Forge>,
    pub context: ForgeContext,
    /// The sections of the run's receipt in Markdown, as it stands with this verdict.
    pub receipt: &'a (dyn Fn(&Verdict) -> Result<String> + Sync),
    log: Mutex<ForgeLog>,
}

/// A stage's section, or with no `stage`, a comment that moves no phase.
pub struct Posting {
    pub key: &'static str,
    pub stage: Option<(Stage, Phase)>,
    pub text: String,
    pub work: Option<Implementation>,
    /// More for the Current Status.
    pub status: String,
}

impl Posting {
    pub fn of(stage: Stage, phase: Phase, text: String) -> Self {
        Self {
            key: stage.name(),
            stage: Some((stage, phase)),
            text,
            work: None,
            status: String::new(),
        }
    }
}

pub fn without_secrets(text: &str) -> String {
    mask(&Secrets::of_this_process().redact(text))
}

impl<'a> Publisher<'a> {
    /// `state` is Tribunal's own folder.
    pub fn new(
        run: &'a Run,
        state: &Path,
        receipt: &'a (dyn Fn(&Verdict) -> Result<String> + Sync),
    ) -> Result<Self> {
        let spec = run.spec.forge.as_ref().ok_or_else(|| Error::failed("the run has no forge"))?;
        let context = forge_context(
            &run.repo,
            state,
            spec.home.as_ref(),
            &run.stop,
            Arc::new(run.notifier()),
        );
        let open = |target| tribunal_forge::registry::open(target, context.clone());
        let (issues, pulls) = (open(&spec.issues)?, open(&spec.pulls)?);
        let publisher = Self { run, spec, issues, pulls, context, receipt, log: Mutex::default() };
        publisher.log(|log| {
            log.forge =
                if run.spec.review().is_some() { &spec.pulls } else { &spec.issues }.to_string();
            if let Some(issue) = run.spec.issue() {
                (log.number, log.url, log.phase) =
                    (Some(issue.number), Some(issue.url.clone()), issue.phase);
            }
        });
        Ok(publisher)
    }

    pub fn log(&self, change: impl FnOnce(&mut ForgeLog)) {
        let mut log = self.log.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut log);
        self.run.report(ProgressEvent::Forge(Box::new(log.clone())));
    }

    /// Lists what is to come. Each title gives way to real steps once it is reached.
    pub fn outline(&self, titles: &[&str]) -> Result<()> {
        let steps: Vec<Step> =
            titles.iter().map(|title| Step::new(format!("{OUTLINE}{title}"), *title)).collect();
        self.run.announce(&steps)
    }

    pub fn reach(&self, title: &str) -> Result<()> {
        self.run.withdraw(&format!("{OUTLINE}{title}"))
    }

    /// The same on every resume, and in no other run of any machine.
    pub fn marker(&self, key: &str) -> Marker {
        Marker {
            id: digest(format!("{} {} {key}", self.run.id, self.run.started_at.0)),
            ..Marker::default()
        }
    }

    /// `work` may have been done by a process that died before it could say so, and must look first.
    pub async fn send<T: Serialize + DeserializeOwned>(
        &self,
        step: Step,
        work: impl Future<Output = Result<T>>,
        in_words: impl Fn(&T) -> String,
    ) -> Flow<T> {
        self.reach(&step.title)?;
        let unless_stopped = async {
            if self.run.stop.is_requested() {
                return Err(Halt::Stopped);
            }
            work.await.map_err(|error| self.halt_for(error))
        };
        let done = self
            .run
            .step(&step, &(), unless_stopped, |done| Remark::new(true, in_words(done)))
            .await?;
        self.log(|log| log.actions.push(in_words(&done)));
        Ok(done)
    }

    /// A call that a stop has cut short is no fault.
    pub fn halt_for(&self, error: Error) -> Halt {
        if self.run.stop.is_requested() { Halt::Stopped } else { Halt::Paused(error) }
    }

    pub async fn post(&self, posting: Posting) -> Flow<()> {
        let Some(issue) = self
            .run
            .spec
            .issue()
            .filter(|_| self.run.spec.stages().is_some_and(|stages| stages.posts))
        else {
            return Ok(());
        };
        let (number, marker) =
            (issue.number, Marker { work: posting.work, ..self.marker(posting.key) });
        let title = posting.stage.map_or("Implementation Stopped", |(stage, _)| heading(stage));
        let work = async {
            if !self
                .issues
                .issue(number)
                .await?
                .comments
                .iter()
                .any(|post| post.is_posting(&marker.id))
            {
                let text = without_secrets(&format!("## {title}\n\n{}", posting.text));
                self.issues.comment(number, &marker.clone().under(&text)).await?;
            }
            let Some((_, phase)) = posting.stage else { return Ok(()) };
            let status =
                without_secrets(&format!("**Phase**: {}\n\n{}", phase.name(), posting.status));
            self.issues.edit_body(number, &|body| with_status(body, &status)).await
        };
        let step = Step::new(format!("post/{}", posting.key), post_title(posting.key));
        self.send(step, work, |()| format!("post \"{title}\" on {}", self.spec.reference(number)))
            .await?;
        self.log(|log| log.phase = posting.stage.map(|(_, phase)| phase).or(log.phase));
        Ok(())
    }
}

pub fn post_title(key: &str) -> &'static str {
    match key {
        "diagnose" => "post the diagnosis",
        "plan" => "post the plan",
        "implement" => "post what was done",
        "verify" | "verify-again" => "post the receipt",
        _ => "post the summary",
    }
}

/// Nothing if it has no content.
pub fn section(title: &str, content: &str) -> String {
    if content.trim().is_empty() {
        String::new()
    } else {
        format!("### {title}\n\n{}\n\n", content.trim_end())
    }
}

/// `prefix` is `-`, or a box such as `- [ ]`.
pub fn bullets<T: AsRef<str>>(prefix: &str, items: impl IntoIterator<Item = T>) -> String {
    items
        .into_iter()
        .map(|item| format!("{prefix} {}\n", tribunal_core::outward::escaped(item.as_ref())))
        .collect()
}
