//! Having the developer work until the evidence is in order, or until there is no point.

use serde_json::{Value, json};
use tribunal_checks::secret_scan::mask;
use tribunal_core::candidate::Candidate;
use tribunal_core::examined::Examined;
use tribunal_core::reply::{FindingAnswer, FixReply, WorkReply, WorkStatus};
use tribunal_core::text::{excerpt, one_line};
use tribunal_core::{TreeId, plan};
use tribunal_runtime::{Flow, MAIN_LINE, Remark, Run, Step, Turn, Turned};

use crate::context::BuildContext;
use crate::feedback::{self, Doubts, RetryFeedback};
use crate::leftovers::{left_out, without_generated};
use crate::review::users_work::{Place, keep_users_work};

/// Something for the developer to do.
pub struct Task {
    key: String,
    kind: &'static str,
    /// What this kind of turn adds to the input.
    input: Value,
    /// Those that it is known to concern.
    files: Vec<String>,
    /// Those of the findings that it is to fix.
    places: Vec<Place>,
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
            places: Vec::new(),
            needs_test: true,
        }
    }

    /// What the person has said since the developer's last turn.
    pub fn comments(prefix: &str) -> Self {
        let input = json!({"task": {"id": "comments"}, "follows_comments": true});
        Self { key: format!("{prefix}/comments"), input, ..Self::request() }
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

    pub fn fix(key: String, findings: Vec<Value>, places: Vec<Place>, has_bug: bool) -> Self {
        Self {
            key,
            kind: "fix",
            input: json!({"findings": findings}),
            files: places
                .iter()
                .map(|(file, _)| file.clone())
                .filter(|it| !it.is_empty())
                .collect(),
            places,
            needs_test: has_bug,
        }
    }
}

pub struct Built {
    pub candidate: Candidate,
    pub status: BuildStatus,
}

#[derive(PartialEq)]
pub enum BuildStatus {
    /// It is worth a review.
    Ready,
    Unchanged,
    /// It is a tree that an earlier task had left behind.
    Undone,
    GaveUp,
    NoReply,
    Faulty(Vec<String>),
}

/// What the developer has done and been told so far in a run.
#[derive(Default)]
pub struct Developer {
    doubts: Doubts,
    /// The trees from which tasks have started.
    starts: Vec<TreeId>,
    /// The agent's own account of its last turn.
    pub last_words: String,
    /// Its last reply that was no giving up.
    pub last_reply: WorkReply,
    /// What it has said of findings, oldest first.
    pub answers: Vec<FindingAnswer>,
}

/// What the evidence on an attempt calls for.
#[derive(Default)]
struct AttemptResult {
    /// What goes back to the agent.
    feedback: Vec<RetryFeedback>,
    /// What rules the tree out if it stays so.
    faults: Vec<String>,
}

impl Developer {
    pub async fn build(
        &mut self,
        context: &BuildContext<'_>,
        task: &Task,
        start: Candidate,
    ) -> Flow<Built> {
        let run = context.run;
        let goes_on = task.kind == "implement"
            && start.examined().is_none()
            && run.spec.earlier_work.as_ref() == Some(&start.revision);
        let mut built =
            self.attempts(context, task, start.clone(), AttemptResult::default()).await?;
        built.candidate = context.goal.unless_untouched(run, built.candidate);
        // The agent takes it to be done already, which is for the gates and the review to say.
        if goes_on && built.status == BuildStatus::Unchanged {
            run.note("the agent added nothing to the earlier work".to_owned());
            return self
                .finish(context, "", built.candidate.at(&start.revision), &self.last_reply.clone())
                .await;
        }
        Ok(built)
    }

    /// Examines work that was made elsewhere, such as a plan's merged tasks, and has what that turns up fixed.
    pub async fn finish(
        &mut self,
        context: &BuildContext<'_>,
        prefix: &str,
        mut merged: Candidate,
        excuses: &WorkReply,
    ) -> Flow<Built> {
        let run = context.run;
        run.report(&merged);
        merged.about_tests =
            excuses.why_fewer_tests.as_deref().map(in_brief).or(merged.about_tests);
        if merged.revision.tree == run.spec.base.tree {
            return Ok(Built { candidate: merged, status: BuildStatus::Unchanged });
        }
        let task = Task {
            key: format!("{prefix}finish"),
            input: json!({"task": {"id": "finish"}}),
            ..Task::request()
        };
        let examined = context.examine(&merged.revision).await?;
        let result = self.assess(context, &task, &examined, Some(excuses));
        let merged = merged.with_evidence(examined);
        if !result.feedback.is_empty() || !result.faults.is_empty() {
            let step = Step::new(format!("{prefix}finish/sent-back"), "the merged whole");
            let why: Vec<&str> = result.feedback.iter().map(RetryFeedback::in_brief).collect();
            run.mark(&step, Remark::new(false, why.join("; ")))?;
            let built = self.attempts(context, &task, merged.clone(), result).await?;
            // A doubt that stays is for the reviewer and the person.
            if built.status != BuildStatus::Unchanged {
                return Ok(built);
            }
        }
        Ok(Built { candidate: merged, status: BuildStatus::Ready })
    }

    async fn attempts(
        &mut self,
        context: &BuildContext<'_>,
        task: &Task,
        mut candidate: Candidate,
        mut last: AttemptResult,
    ) -> Flow<Built> {
        let (run, first) = (context.run, candidate.revision.clone());
        let start = first.tree.clone();
        let (most, mut examined, mut seen) =
            (run.limits.retries.saturating_add(1), None, vec![start.clone()]);
        self.starts.push(start.clone());
        for attempt in 1..=most {
            run.report(&candidate);
            let turned = take_turn(context, task, attempt, &candidate, &last.feedback).await?;
            let turned = turned.map(|reply| {
                self.answers.extend(reply.findings);
                reply.work
            });
            candidate = self.with_reply(candidate, task, &turned);
            let work = turned.reply.as_ref().ok().filter(|work| work.status != WorkStatus::Blocked);
            let not_ready = |candidate: Candidate, faults: Vec<String>| {
                let status = match &turned.reply {
                    Err(_) => BuildStatus::NoReply,
                    Ok(_) if !faults.is_empty() => BuildStatus::Faulty(faults),
                    Ok(_) if work.is_none() => BuildStatus::GaveUp,
                    Ok(_) if candidate.revision.tree == start => BuildStatus::Unchanged,
                    Ok(_) => BuildStatus::Undone,
                };
                Built { candidate, status }
            };
            run.report(&candidate);
            if self.starts.contains(&turned.revision.tree) && turned.left_out.is_empty() {
                return Ok(not_ready(candidate, last.faults));
            }
            let baseline = context.baseline().await?;
            let current = without_generated(run, &turned.revision, &baseline).await?;
            let (current, put_back) = keep_users_work(run, &task.places, &first, current).await?;
            candidate = candidate.at(&current);
            run.report(&candidate);
            let mut left_out = left_out(run, &turned.left_out, &turned.not_saved, &baseline);
            left_out.extend(put_back);
            let is_changed = !self.starts.contains(&current.tree);
            // The same tree would fail in the same way, unless the work went where git does not look.
            let is_new = is_changed && !seen.contains(&current.tree);
            let may_go_on = work.is_some()
                && attempt < most
                && (is_new || (attempt == 1 && !left_out.is_empty()));
            seen.push(current.tree.clone());

            if let Some(before) = examined.as_ref().filter(|_| may_go_on)
                && let Some(again) = context.examiner.failing_again(&current, before).await?
            {
                last.feedback = feedback::of_failures(&again, "fails");
                continue;
            }
            last.feedback.clear();
            // Also after giving up: the user should know the state of what was left.
            if is_changed {
                let now = examined.insert(context.examine(&current).await?);
                last = self.assess(context, task, now, work);
                candidate = candidate.with_evidence(now.clone());
            }
            if !may_go_on || (is_changed && last.feedback.is_empty()) {
                return Ok(match work.is_some() && is_changed && last.faults.is_empty() {
                    true => Built { candidate, status: BuildStatus::Ready },
                    false => not_ready(candidate, last.faults),
                });
            }
            last.feedback.extend(left_out);
        }
        Ok(Built { candidate, status: BuildStatus::Faulty(last.faults) })
    }

    fn assess(
        &mut self,
        context: &BuildContext,
        task: &Task,
        examined: &Examined,
        work: Option<&WorkReply>,
    ) -> AttemptResult {
        let (proof, mut feedback) = (&examined.proof, feedback::faults(examined));
        let failures = proof.failures.iter().map(|failure| format!("{} fails", failure.label()));
        let mut faults: Vec<String> = proof.objections.iter().cloned().chain(failures).collect();
        if context.run.spec.review().is_some() {
            // No request can call for weaker tests here, and old failures are the user's own affair.
            faults.extend(feedback::weakened(proof).map(ToString::to_string));
            feedback.extend(feedback::weakened_tests(proof, ""));
            let can_be_shown =
                task.needs_test && context.examiner.checks().has_tests() && feedback.is_empty();
            feedback.extend(
                work.filter(|_| can_be_shown)
                    .and_then(|work| self.doubts.ask_for_a_test(proof, work)),
            );
        } else {
            let still_red = examined.still_red();
            let missed = still_red.iter().find(|it| it.error_changed || it.test.label().is_empty());
            let missed = missed.filter(|_| proof.lacks_a_test());
            faults.extend(
                missed
                    .map(|it| format!("no test shows the change, and {} still fails", it.label())),
            );
            feedback.extend(work.map(|work| self.doubts.raise(examined, work)).unwrap_or_default());
        }
        AttemptResult { feedback, faults }
    }

    fn with_reply(
        &mut self,
        mut candidate: Candidate,
        task: &Task,
        turned: &Turned<WorkReply>,
    ) -> Candidate {
        let has_edited = turned.revision.tree != candidate.revision.tree;
        candidate = candidate.at(&turned.revision);
        let Ok(work) = &turned.reply else { return candidate };
        self.last_words.clone_from(&work.summary);
        if work.status == WorkStatus::Blocked {
            candidate.blocked = Some(one_line(&self.last_words, 1000));
            return candidate;
        }
        self.last_reply = work.clone();
        candidate.about_tests =
            work.why_fewer_tests.as_deref().map(in_brief).or(candidate.about_tests);
        if has_edited || candidate.summary.is_empty() {
            candidate.message.update(work);
        }
        // A plan's tasks have their own commits, and the plan sums them up.
        if candidate.commits().is_empty()
            && (task.kind == "implement" || !candidate.summary.is_empty())
        {
            candidate.summary.clone_from(&candidate.message.body);
        }
        candidate
    }
}

fn in_brief(words: &str) -> String {
    excerpt(&mask(words.trim()), 4000)
}

/// Its words go into commits and reports.
fn cleaned(run: &Run, work: WorkReply) -> WorkReply {
    if let Some(risk) = work.risk.as_ref().filter(|it| !it.trim().is_empty()) {
        run.note(format!("the developer warns: {}", one_line(&mask(risk), 600)));
    }
    WorkReply {
        summary: in_brief(&work.summary),
        subject: work.subject.as_deref().map(|subject| one_line(&mask(subject), 200)),
        body: work.body.as_deref().map(in_brief),
        ..work
    }
}

pub async fn take_work(run: &Run, turn: Turn<'_>) -> Flow<Turned<WorkReply>> {
    Ok(run.turn(turn, Remark::of_work).await?.map(|work| cleaned(run, work)))
}

async fn take_fix(run: &Run, turn: Turn<'_>) -> Flow<Turned<FixReply>> {
    let turned = run.turn(turn, |reply: &FixReply| Remark::of_work(&reply.work)).await?;
    Ok(turned.map(|FixReply { mut work, findings }| {
        // It has answered for each, so one that it disputes is no giving up on the others.
        if !findings.is_empty() {
            work.status = WorkStatus::Done;
        }
        FixReply { work: cleaned(run, work), findings }
    }))
}

/// With the baseline running beside it, if that is still to do. No reply is a gap.
async fn take_turn(
    context: &BuildContext<'_>,
    task: &Task,
    attempt: u32,
    candidate: &Candidate,
    feedback: &[RetryFeedback],
) -> Flow<Turned<FixReply>> {
    let (run, kind, start) = (context.run, task.kind, &candidate.revision);
    let key = format!("{}/attempt/{attempt}/{kind}", task.key);
    let title = if attempt == 1 { kind.to_owned() } else { format!("{kind}, try {attempt}") };
    let mut input = context.turn_input(attempt, feedback);
    for (key, value) in task.input.as_object().into_iter().flatten() {
        input[key] = value.clone();
    }
    input["needs_test"] = json!(task.needs_test);
    if run.spec.review().is_none() {
        input["commit_message"] = json!(candidate.message.in_full());
        if !candidate.commits().is_empty() || run.spec.earlier_work.is_some() {
            input["follows_commits"] = json!(true);
        }
    }
    let mut files = run.repo.changed_names(&run.spec.base.tree, &start.tree).await?;
    files.splice(..0, task.files.clone());
    let request = run.spec.stated_request().unwrap_or_default();
    let guidance = context.guidance(kind, request, &files, feedback).await?;
    let step =
        Step { line: Some(MAIN_LINE.to_owned()), ..Step::new(&key, title).by(&run.spec.worker) };
    let turn = Turn { step, guidance, kind, input, start };

    let stop_baseline = run.stop.child();
    let working = async {
        let unanswered = |work| FixReply { work, findings: Vec::new() };
        let turned = match kind {
            "fix" => Box::pin(take_fix(run, turn)).await,
            _ => Box::pin(take_work(run, turn)).await.map(|it| it.map(unanswered)),
        };
        if !turned.as_ref().is_ok_and(|turned| turned.revision.tree != run.spec.base.tree) {
            stop_baseline.request();
        }
        turned
    };
    // A baseline that did not finish is run again by whoever needs it.
    let (turned, _) = tokio::join!(biased; working, context.examiner.baseline(&stop_baseline));
    turned.inspect(|turned| {
        turned.reply.as_ref().err().into_iter().for_each(|gap| run.gap(&key, gap.clone()))
    })
}
