//! Having the developer work until the gates pass, or until there is no point.

use serde::Serialize;
use serde_json::{Value, json};
use tribunal_catalog::roles::DEVELOPER;
use tribunal_core::finding::Finding;
use tribunal_core::gate::{GateRun, file_name};
use tribunal_core::ids::Revision;
use tribunal_core::reply::{Work, WorkStatus};
use tribunal_core::run::FileStatus;
use tribunal_core::text::{excerpt, list, one_line};
use tribunal_git::Change;

use crate::run::{Flow, Remark, Run, Step, Turn, Turned};

/// Something for the developer to do.
pub struct Task {
    key: String,
    kind: &'static str,
    /// What this kind of turn adds to the input.
    input: Value,
}

/// Why an attempt is sent back.
#[derive(Serialize)]
struct Setback {
    what: String,
    output: String,
}

impl Task {
    /// The whole request as one task.
    pub fn request() -> Self {
        Self {
            key: "task/main".to_owned(),
            kind: "implement",
            input: json!({"task": {"id": "main"}}),
        }
    }

    pub fn fix(pass: u32, findings: &[Finding]) -> Self {
        Self { key: format!("review/{pass}"), kind: "fix", input: json!({"findings": findings}) }
    }
}

/// The changed revision, if its gates pass. Otherwise the run's evidence says why not.
pub async fn build(run: &Run, task: &Task, start: &Revision) -> Flow<Option<Revision>> {
    let (mut current, mut setbacks) = (start.clone(), Vec::new());
    let mut seen = vec![run.spec.base.tree.clone(), start.tree.clone()];
    for attempt in 1..=run.limits.retries.saturating_add(1) {
        let (key, turned) = work(run, task, attempt, &current, &setbacks).await?;
        let gave_up = record_reply(run, &key, task, &turned);
        if turned.revision.tree == run.spec.base.tree && turned.left_out.is_empty() {
            return Ok(None);
        }
        let baseline = run.baseline(&run.stop).await?;
        current = without_generated(run, &turned.revision, &baseline).await?;
        run.progress().head = Some(current.clone());

        let left_out = left_out(run, &turned, &baseline);
        let is_new = !seen.contains(&current.tree);
        seen.push(current.tree.clone());
        // Also after giving up: the user should know the state of what was left.
        setbacks = if current.tree == run.spec.base.tree {
            Vec::new()
        } else {
            failures(run, &current, &baseline).await?
        };
        if is_new && setbacks.is_empty() && !gave_up {
            return Ok(Some(current));
        }
        // The same tree would fail in the same way, unless the work went where git does not look.
        if gave_up || !(is_new || (attempt == 1 && !left_out.is_empty())) {
            break;
        }
        setbacks.extend(left_out);
    }
    Ok(None)
}

/// One turn, with the baseline running beside it if that is still to do.
async fn work(
    run: &Run,
    task: &Task,
    attempt: u32,
    start: &Revision,
    setbacks: &[Setback],
) -> Flow<(String, Turned<Work>)> {
    let spec = &run.spec;
    let key = format!("{}/attempt/{attempt}/{}", task.key, task.kind);
    let title =
        if attempt == 1 { task.kind.to_owned() } else { format!("{}, try {attempt}", task.kind) };
    let mut input = task.input.clone();
    input["request"] = json!(spec.request);
    input["attempt"] = json!(attempt);
    input["subfolder"] = json!(spec.subfolder);
    input["gates"] = spec
        .checks
        .gates
        .iter()
        .map(|gate| json!({"command": gate.command, "dir": gate.dir}))
        .collect();
    input["recent_subjects"] =
        spec.recent_subjects.iter().take(3).map(|subject| one_line(subject, 100)).collect();
    input["setbacks"] = json!(setbacks);
    let turn = Turn {
        step: Step { role: Some(DEVELOPER.name), ..Step::new(&key, title) },
        kind: task.kind,
        input,
        start,
    };

    let stop_baseline = run.stop.child();
    let working = async {
        let turned = run
            .turn(turn, |work: &Work| Remark::new(work.status == WorkStatus::Done, &work.summary))
            .await;
        if !turned.as_ref().is_ok_and(|turned| turned.revision.tree != spec.base.tree) {
            stop_baseline.request();
        }
        turned
    };
    // A baseline that did not finish is run again by whoever needs it.
    let (turned, _) = tokio::join!(biased; working, run.baseline(&stop_baseline));
    let turned = turned?;
    run.progress().head = Some(turned.revision.clone());
    Ok((key, turned))
}

/// Whether the developer gave up or gave no answer.
fn record_reply(run: &Run, key: &str, task: &Task, turned: &Turned<Work>) -> bool {
    let work = match &turned.reply {
        Ok(work) => work,
        Err(reason) => {
            run.gap(key, reason.clone());
            return true;
        }
    };
    let mut progress = run.progress();
    if work.status == WorkStatus::Blocked {
        progress.evidence.blocked = Some(one_line(&work.summary, 1000));
    } else if task.kind == "implement" {
        progress.summary = excerpt(work.summary.trim(), 4000);
        progress.subject =
            work.subject.as_ref().map(|subject| one_line(subject, 200)).or(progress.subject.take());
    }
    work.status == WorkStatus::Blocked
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
            "not delivered, being ignored by git or inside another repository: {}",
            list(&paths)
        );
        run.note(format!("{what} (saved in {})", left_out.reference));
        let what = format!(
            "These were {what}. If the change needs one, get it back with `git show {}:PATH` and put it where git tracks it.",
            left_out.commit
        );
        setbacks.push(Setback { what, output: String::new() });
    }
    setbacks
}

async fn failures(run: &Run, revision: &Revision, baseline: &GateRun) -> Flow<Vec<Setback>> {
    let gates = run.gates(revision).await?;
    let mut setbacks: Vec<Setback> = gates
        .failures()
        .map(|gate| Setback {
            what: format!("`{}` {}:", gate.command, gate.status.in_words()),
            output: gate.output.clone(),
        })
        .collect();
    let stale = gates.stale_lock_files(baseline);
    if !stale.is_empty() {
        let what = format!(
            "The checks had to rewrite {}, so it is out of date. Update it with its own tool.",
            list(&stale)
        );
        setbacks.push(Setback { what, output: String::new() });
    } else if !gates.rewritten.is_empty() {
        run.note(format!(
            "the gates rewrite tracked files, which is not delivered: {}",
            list(&gates.rewritten)
        ));
    }
    Ok(setbacks)
}
