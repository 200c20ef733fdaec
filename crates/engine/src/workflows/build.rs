//! Having the developer work until the evidence is in order, or until there is no point.

use serde_json::{Value, json};
use tribunal_catalog::route::Router;
use tribunal_checks::secret_scan::mask;

use tribunal_core::TreeId;
use tribunal_core::ids::Revision;
use tribunal_core::plan;
use tribunal_core::reply::{Work, WorkStatus};
use tribunal_core::text::{excerpt, one_line};
use tribunal_core::verdict::Examined;

use super::examine::Examiner;
use super::leftovers::{left_out, without_generated};
use super::setbacks::{self, Doubts, Setback};
use crate::run::{Flow, Guidance, MAIN_LINE, Remark, Run, Step, Turn, Turned};

/// Something for the developer to do.
pub struct Task {
    key: String,
    kind: &'static str,
    /// What this kind of turn adds to the input.
    input: Value,
    /// Those that it is known to concern.
    files: Vec<String>,
    /// Whether a test should show the work.
    needs_test: bool,
}

impl Task {
    /// The whole request as one task.
    pub fn request() -> Self {
        Self {
            key: "task/main".to_owned(),
            kind: "implement",
            input: json!({"task": {"id": "main"}}),
            files: Vec::new(),
            needs_test: true,
        }
    }

    /// The one task of a small plan.
    pub fn planned(prefix: &str, task: &plan::Task) -> Self {
        Self {
            key: format!("{prefix}task/{}", task.id),
            input: json!({"task": task}),
            files: task.files.clone(),
            ..Self::request()
        }
    }

    /// The checkout holds both sides of each conflict.
    pub fn resolve(files: Vec<String>) -> Self {
        let instructions = "The work on this request is done, and has been moved to a newer base. Resolve the conflicts so that both sides' changes hold, and add nothing else.";
        let task = plan::Task {
            id: "resolve".to_owned(),
            title: "Resolve the conflicts".to_owned(),
            instructions: instructions.to_owned(),
            files,
            ..plan::Task::default()
        };
        Self::planned("", &task)
    }

    pub fn fix(pass: u32, findings: Vec<Value>, files: Vec<String>, has_bug: bool) -> Self {
        Self {
            key: format!("review/{pass}"),
            kind: "fix",
            input: json!({"findings": findings}),
            files,
            needs_test: has_bug,
        }
    }
}

pub enum Built {
    /// It is worth a review.
    Ready(Revision),
    Unchanged,
    /// It is a tree that an earlier task had left behind.
    Undone,
    GaveUp,
    NoReply,
    Faulty(Vec<String>),
}

pub struct Builder<'a> {
    pub run: &'a Run,
    pub examiner: &'a Examiner<'a>,
    doubts: Doubts,
    /// The trees from which tasks have started.
    starts: Vec<TreeId>,
    /// The agent's own account of its last turn.
    pub last_words: String,
    /// Its last reply that was no giving up.
    pub work: Work,
}

impl<'a> Builder<'a> {
    pub fn new(run: &'a Run, examiner: &'a Examiner<'a>) -> Self {
        Self {
            run,
            examiner,
            doubts: Doubts::default(),
            starts: Vec::new(),
            last_words: String::new(),
            work: Work::default(),
        }
    }

    /// Unless it is ready, the run's evidence says why not.
    pub async fn build(&mut self, task: &Task, start: &Revision) -> Flow<Built> {
        match self.attempts(task, start, Vec::new(), Vec::new()).await? {
            // The agent takes it to be done already, which is for the gates and the review to say.
            Built::Unchanged
                if task.kind == "implement"
                    && self.run.spec.earlier_work.as_ref() == Some(start) =>
            {
                self.run.note("the agent added nothing to the earlier work".to_owned());
                self.finish("", start, &self.work.clone()).await
            }
            built => Ok(built),
        }
    }

    /// Examines the merged tasks of a plan as a whole, and has what that turns up mended.
    pub async fn finish(&mut self, prefix: &str, merged: &Revision, excuses: &Work) -> Flow<Built> {
        if merged.tree == self.run.spec.base.tree {
            return Ok(Built::Unchanged);
        }
        let task = Task {
            key: format!("{prefix}finish"),
            input: json!({"task": {"id": "finish"}}),
            ..Task::request()
        };
        let (setbacks, faults) =
            self.judge(&task, &self.examiner.examine(merged).await?, Some(excuses));
        if setbacks.is_empty() && faults.is_empty() {
            return Ok(Built::Ready(merged.clone()));
        }
        let step = Step::new(format!("{prefix}finish/sent-back"), "the merged whole");
        let why: Vec<&str> = setbacks.iter().map(Setback::in_brief).collect();
        self.run.open(&step)?;
        self.run.close(&step, Remark::new(false, why.join("; ")))?;
        let summary = self.run.progress().summary.clone();
        let built = self.attempts(&task, merged, setbacks, faults).await?;
        self.run.progress().summary = summary;
        // A doubt that stays is for the reviewer and the person.
        Ok(if matches!(built, Built::Unchanged) { Built::Ready(merged.clone()) } else { built })
    }

    async fn attempts(
        &mut self,
        task: &Task,
        start: &Revision,
        mut setbacks: Vec<Setback>,
        mut faults: Vec<String>,
    ) -> Flow<Built> {
        let (run, last) = (self.run, self.run.limits.retries.saturating_add(1));
        let (mut current, mut examined, mut seen) =
            (start.clone(), None::<Examined>, vec![start.tree.clone()]);
        self.starts.push(start.tree.clone());
        for attempt in 1..=last {
            let (key, turned) = self.work(task, attempt, &current, &setbacks).await?;
            let work = self.record_reply(&key, task, &turned);
            // What it comes to, if it is not ready.
            let ending = |tree: &TreeId, faults: Vec<String>| match &turned.reply {
                Err(_) => Built::NoReply,
                Ok(_) if !faults.is_empty() => Built::Faulty(faults),
                Ok(_) if work.is_none() => Built::GaveUp,
                Ok(_) if *tree == start.tree => Built::Unchanged,
                Ok(_) => Built::Undone,
            };
            if self.starts.contains(&turned.revision.tree) && turned.left_out.is_empty() {
                return Ok(ending(&turned.revision.tree, faults));
            }
            let baseline = self.examiner.baseline(&run.stop).await?;
            current = without_generated(run, &turned.revision, &baseline).await?;
            run.progress().head = Some(current.clone());
            let left_out = left_out(run, &turned.left_out, &turned.not_saved, &baseline);
            let is_changed = !self.starts.contains(&current.tree);
            // The same tree would fail in the same way, unless the work went where git does not look.
            let is_new = is_changed && !seen.contains(&current.tree);
            let may_go_on = work.is_some()
                && attempt < last
                && (is_new || (attempt == 1 && !left_out.is_empty()));
            seen.push(current.tree.clone());

            if let Some(before) = examined.as_ref().filter(|_| may_go_on)
                && let Some(again) = self.examiner.failing_again(&current, before).await?
            {
                setbacks = setbacks::of_failures(&again, "fails");
                continue;
            }
            setbacks.clear();
            // Also after giving up: the user should know the state of what was left.
            if is_changed {
                let now = examined.insert(self.examiner.examine(&current).await?);
                (setbacks, faults) = self.judge(task, now, work);
            }
            if !may_go_on || (is_changed && setbacks.is_empty()) {
                let is_ready = work.is_some() && is_changed && faults.is_empty();
                return Ok(if is_ready {
                    Built::Ready(current)
                } else {
                    ending(&current.tree, faults)
                });
            }
            setbacks.extend(left_out);
        }
        Ok(Built::Faulty(faults))
    }

    /// What goes back to the agent, and what rules the tree out if it stays so.
    fn judge(
        &mut self,
        task: &Task,
        examined: &Examined,
        work: Option<&Work>,
    ) -> (Vec<Setback>, Vec<String>) {
        let (proof, mut setbacks) = (&examined.proof, setbacks::faults(examined));
        let failures = proof.failures.iter().map(|failure| format!("{} fails", failure.label()));
        let mut faults: Vec<String> = proof.objections.iter().cloned().chain(failures).collect();
        if self.run.spec.review().is_some() {
            // No request can call for weaker tests here, and old failures are the user's own affair.
            faults.extend(proof.violations.iter().map(ToString::to_string));
            setbacks.extend(setbacks::weakened_tests(proof, ""));
            let can_be_shown =
                task.needs_test && self.examiner.checks().has_tests() && setbacks.is_empty();
            setbacks.extend(
                work.filter(|_| can_be_shown)
                    .and_then(|work| self.doubts.ask_for_a_test(proof, work)),
            );
        } else {
            let missed = proof.fail_to_pass.is_empty()
                && examined.still_red().iter().any(|failure| failure.error_changed);
            faults.extend(missed.then(|| "it only makes red tests fail in another way".to_owned()));
            setbacks.extend(work.map(|work| self.doubts.raise(examined, work)).unwrap_or_default());
        }
        (setbacks, faults)
    }

    /// The reply, unless the developer gave up or gave none.
    fn record_reply<'t>(
        &mut self,
        key: &str,
        task: &Task,
        turned: &'t Turned<Work>,
    ) -> Option<&'t Work> {
        let work = turned
            .reply
            .as_ref()
            .inspect_err(|reason| self.run.gap(key, (*reason).clone()))
            .ok()?;
        let mut progress = self.run.progress();
        self.last_words = excerpt(&mask(work.summary.trim()), 4000);
        if work.status == WorkStatus::Blocked {
            progress.evidence.blocked = Some(one_line(&self.last_words, 1000));
            return None;
        }
        self.work = work.clone();
        if task.kind == "implement" {
            progress.summary = self.last_words.clone();
            progress.subject = work
                .subject
                .as_ref()
                .map(|subject| one_line(&mask(subject), 200))
                .or(progress.subject.take());
        }
        Some(work)
    }

    async fn guidance(&self, task: &Task, start: &Revision) -> Flow<Guidance> {
        let (run, request) = (self.run, self.run.spec.stated_request().unwrap_or_default());
        let mut paths = Router::new(&run.catalog, request, &task.files).paths;
        paths.retain(|path| !path.starts_with('/') && !path.contains(".."));
        if start.tree != run.spec.base.tree {
            let changes = run.repo.changed_paths(&run.spec.base.tree, &start.tree).await?;
            paths.extend(changes.iter().map(|change| change.path.to_string()));
        }
        let mut conventions = run.conventions(&paths).await?;
        // What looked like a path may have been none.
        if conventions.is_empty() && !paths.is_empty() {
            conventions = run.conventions(&[]).await?;
        }
        Ok(Guidance {
            conventions,
            skills: run.catalog.skills_for(request, task.kind),
            assets: run.catalog.assets_for(request),
            checklist: Vec::new(),
        })
    }

    /// One turn, with the baseline running beside it if that is still to do.
    async fn work(
        &self,
        task: &Task,
        attempt: u32,
        start: &Revision,
        setbacks: &[Setback],
    ) -> Flow<(String, Turned<Work>)> {
        let (run, spec) = (self.run, &self.run.spec);
        let key = format!("{}/attempt/{attempt}/{}", task.key, task.kind);
        let title = if attempt == 1 {
            task.kind.to_owned()
        } else {
            format!("{}, try {attempt}", task.kind)
        };
        let mut input = self.examiner.turn_input(attempt, setbacks);
        task.input
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(key, value)| input[key] = value.clone());
        input["needs_test"] = json!(task.needs_test);
        let turn = Turn {
            step: Step {
                line: Some(MAIN_LINE.to_owned()),
                ..Step::new(&key, title).by(&spec.worker)
            },
            guidance: self.guidance(task, start).await?,
            kind: task.kind,
            input,
            start,
        };

        let stop_baseline = run.stop.child();
        let working = async {
            let turned = run
                .turn(turn, |work: &Work| {
                    Remark::new(work.status == WorkStatus::Done, &work.summary)
                })
                .await;
            if !turned.as_ref().is_ok_and(|turned| turned.revision.tree != spec.base.tree) {
                stop_baseline.request();
            }
            turned
        };
        // A baseline that did not finish is run again by whoever needs it.
        let (turned, _) = tokio::join!(biased; working, self.examiner.baseline(&stop_baseline));
        let turned = turned?;
        run.progress().head = Some(turned.revision.clone());
        Ok((key, turned))
    }
}
