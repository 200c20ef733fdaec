//! Having the developer work until the evidence is in order, or until there is no point.

use serde_json::{Value, json};
use tribunal_catalog::route::Router;
use tribunal_checks::secret_scan::mask;
use tribunal_core::finding::Finding;
use tribunal_core::gate::{GateRun, file_name};
use tribunal_core::ids::Revision;
use tribunal_core::reply::{Work, WorkStatus};
use tribunal_core::run::FileStatus;
use tribunal_core::text::{excerpt, list, one_line};
use tribunal_core::verdict::Examined;
use tribunal_git::Change;
use tribunal_steps::refs;

use super::examine::Examiner;
use super::setbacks::{self, Doubts, Setback};
use crate::run::{Flow, Guidance, Remark, Run, Step, Turn, Turned};

/// Something for the developer to do.
pub struct Task {
    key: String,
    kind: &'static str,
    /// What this kind of turn adds to the input.
    input: Value,
    /// Those that it is known to concern.
    files: Vec<String>,
}

impl Task {
    /// The whole request as one task.
    pub fn request() -> Self {
        Self {
            key: "task/main".to_owned(),
            kind: "implement",
            input: json!({"task": {"id": "main"}}),
            files: Vec::new(),
        }
    }

    pub fn fix(pass: u32, findings: &[Finding]) -> Self {
        Self {
            key: format!("review/{pass}"),
            kind: "fix",
            input: json!({"findings": findings}),
            files: findings.iter().map(|finding| finding.reported.file.clone()).collect(),
        }
    }
}

pub struct Builder<'a> {
    run: &'a Run,
    examiner: &'a Examiner<'a>,
    doubts: Doubts,
}

impl<'a> Builder<'a> {
    pub fn new(run: &'a Run, examiner: &'a Examiner<'a>) -> Self {
        Self { run, examiner, doubts: Doubts::default() }
    }

    /// The changed revision, if it is worth a review. Otherwise the run's evidence says why not.
    pub async fn build(&mut self, task: &Task, start: &Revision) -> Flow<Option<Revision>> {
        let (run, base) = (self.run, &self.run.spec.base.tree);
        let (mut current, mut setbacks, mut examined) =
            (start.clone(), Vec::new(), None::<Examined>);
        let (mut seen, last) =
            (vec![base.clone(), start.tree.clone()], run.limits.retries.saturating_add(1));
        for attempt in 1..=last {
            let (key, turned) = self.work(task, attempt, &current, &setbacks).await?;
            let work = record_reply(run, &key, task, &turned);
            if turned.revision.tree == *base && turned.left_out.is_empty() {
                return Ok(None);
            }
            let baseline = self.examiner.baseline(&run.stop).await?;
            current = without_generated(run, &turned.revision, &baseline).await?;
            run.progress().head = Some(current.clone());
            let left_out = left_out(run, &turned, &baseline);
            // The same tree would fail in the same way, unless the work went where git does not look.
            let is_new = !seen.contains(&current.tree);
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
            if current.tree != *base {
                let now = examined.insert(self.examiner.examine(&current).await?);
                setbacks = setbacks::faults(now);
                setbacks.extend(work.map(|work| self.doubts.raise(now, work)).unwrap_or_default());
            }
            let is_changed = ![base, &start.tree].contains(&&current.tree);
            if !may_go_on || (is_changed && setbacks.is_empty()) {
                let is_ready = work.is_some()
                    && is_changed
                    && examined.as_ref().is_some_and(is_worth_a_review);
                return Ok(is_ready.then_some(current));
            }
            setbacks.extend(left_out);
        }
        Ok(None)
    }

    async fn guidance(&self, task: &Task, start: &Revision) -> Flow<Guidance> {
        let (run, request) = (self.run, &self.run.spec.request);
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
        let mut input = task.input.clone();
        input["request"] = json!(spec.request);
        input["attempt"] = json!(attempt);
        input["subfolder"] = json!(spec.subfolder);
        input["gates"] = self
            .examiner
            .checks()
            .gates
            .iter()
            .map(|gate| json!({"command": gate.command, "dir": gate.dir}))
            .collect();
        input["recent_subjects"] =
            spec.recent_subjects.iter().take(3).map(|subject| one_line(subject, 100)).collect();
        input["setbacks"] = json!(setbacks);
        let turn = Turn {
            step: Step::new(&key, title).by(&spec.worker),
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

/// Not if it has faults, nor if all it did was to make red tests fail in another way.
fn is_worth_a_review(examined: &Examined) -> bool {
    let missed = examined.proof.fail_to_pass.is_empty()
        && examined.still_red().iter().any(|failure| failure.error_changed);
    setbacks::faults(examined).is_empty() && !missed
}

/// The reply, unless the developer gave up or gave none.
fn record_reply<'t>(
    run: &Run,
    key: &str,
    task: &Task,
    turned: &'t Turned<Work>,
) -> Option<&'t Work> {
    let work = turned.reply.as_ref().inspect_err(|reason| run.gap(key, (*reason).clone())).ok()?;
    let (mut progress, summary) = (run.progress(), mask(work.summary.trim()));
    if work.status == WorkStatus::Blocked {
        progress.evidence.blocked = Some(one_line(&summary, 1000));
        return None;
    }
    if task.kind == "implement" {
        progress.summary = excerpt(&summary, 4000);
        progress.subject = work
            .subject
            .as_ref()
            .map(|subject| one_line(&mask(subject), 200))
            .or(progress.subject.take());
    }
    Some(work)
}

/// Drops new files that the gates also make on the base: they are there because the agent ran the
/// tests. One that the request names stays.
async fn without_generated(run: &Run, revision: &Revision, baseline: &GateRun) -> Flow<Revision> {
    if baseline.generated.is_empty() {
        return Ok(revision.clone());
    }
    let is_generated = |change: &Change| {
        let path = change.path.to_string();
        change.status == FileStatus::Added
            && baseline.generates(&path)
            && !run.spec.request.contains(file_name(&path))
    };
    let (tidy, dropped) = run.without_changes(revision, is_generated).await?;
    if !dropped.is_empty() {
        let saved = format!("{}/generated-{}", refs::saved(&run.id), revision.tree.short());
        run.repo.set_ref(&saved, &revision.commit).await?;
        run.note(format!("not delivered, because the gates generate them: {}", list(&dropped)));
    }
    Ok(tidy)
}

fn left_out(run: &Run, turned: &Turned<Work>, baseline: &GateRun) -> Vec<Setback> {
    let not_saved: Vec<&String> =
        turned.not_saved.iter().filter(|path| !baseline.generates(path)).collect();
    if !not_saved.is_empty() {
        run.note(format!("not delivered, as build output or a local copy: {}", list(&not_saved)));
    }
    let mut setbacks = Vec::new();
    for left_out in &turned.left_out {
        let paths: Vec<&String> =
            left_out.paths.iter().filter(|path| !baseline.generates(path)).collect();
        if paths.is_empty() {
            continue;
        }
        let what = format!(
            "not delivered, being ignored, in another repository or put away with git: {}",
            list(&paths)
        );
        run.note(format!("{what} (saved in {})", left_out.reference));
        let commit = &left_out.commit;
        setbacks.push(Setback::new(format!("These were {what}. If the change needs one, get it back with `git show {commit}:PATH` and put it where git tracks it.")));
    }
    setbacks
}
