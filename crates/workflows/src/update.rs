//! `update`: a run's commits on its moved base, with all of the evidence gathered again.

use tribunal_core::Result;
use tribunal_core::candidate::Candidate;
use tribunal_core::follow_up::Rebase;
use tribunal_core::reply::WorkReply;
use tribunal_core::text::{count, list};
use tribunal_git::RepoPath;
use tribunal_runtime::{Flow, Remark, Run, Step};
use tribunal_steps::refs;

use crate::context::{BuildContext, Goal};
use crate::deliver::{Delivered, deliver};
use crate::developer::{BuildStatus, Developer, Task};
use crate::quick::review_if_ready;
use crate::review::Review;

pub async fn update(run: &Run, rebase: &Rebase) -> Flow<Delivered> {
    let before = format!("{}/before-update", refs::saved(&run.id));
    run.repo.set_ref(&before, &rebase.tip.commit).await?;
    let context = BuildContext::prepare(run, Goal::of(run)).await?;
    let (moved, conflicts, subject) = move_commits(run, rebase).await?;
    let (step, files) =
        (Step::new("rebase", "rebase"), Vec::from_iter(conflicts.iter().map(ToString::to_string)));
    let remark = match files[..] {
        [] => Remark::new(true, count(moved.commits().len(), "commit")),
        _ => Remark::new(false, format!("conflicts in {}", list(&files))),
    };
    run.mark(&step, remark)?;

    let (candidate, review) = resolve_and_review(&context, moved, &conflicts, &subject).await?;
    deliver(run, candidate, review).await
}

/// For work that has met a newer base. `subject` is that of the commit which resolves the conflicts.
pub async fn resolve_and_review(
    context: &BuildContext<'_>,
    moved: Candidate,
    conflicts: &[RepoPath],
    subject: &str,
) -> Flow<(Candidate, Review)> {
    let (mut developer, no_excuses) = (Developer::default(), WorkReply::default());
    let built = if conflicts.is_empty() {
        developer.finish(context, "", moved, &no_excuses).await?
    } else {
        let task = Task::resolve(conflicts.iter().map(ToString::to_string).collect());
        let mut built = developer.build(context, &task, moved).await?;
        let tree = built.candidate.revision.tree.clone();
        let marked = context.run.repo.with_markers(&tree, conflicts).await;
        if !marked.is_empty() {
            built.candidate.unfinished.push(format!("conflicts are left in {}", list(&marked)));
            return Ok((built.candidate, Review::default()));
        }
        built.candidate.add_commit(&tree, subject, "");
        built.candidate.message = Default::default();
        match built.status {
            BuildStatus::Unchanged => {
                developer.finish(context, "", built.candidate, &no_excuses).await?
            }
            _ => built,
        }
    };
    review_if_ready(context, &mut developer, built).await
}

/// Commit by commit. From one that conflicts on, the rest are one change, which keeps its subject.
async fn move_commits(run: &Run, rebase: &Rebase) -> Result<(Candidate, Vec<RepoPath>, String)> {
    let mut candidate = Candidate::new(run.spec.start());
    let (repo, base) = (&run.repo, &run.spec.base);
    let (mut tree, mut from, mut conflicts, mut last) =
        (base.tree.clone(), rebase.from.commit.clone(), Vec::new(), String::new());
    let whole = repo.carry_over(&from, &rebase.tip.commit, &tree).await?;
    for (commit, message) in repo
        .commits(&["--first-parent".to_owned(), format!("{from}..{}", rebase.tip.commit)])
        .await?
    {
        let (subject, body) = message.split_once('\n').unwrap_or((&message, ""));
        let is_in_line = repo.is_ancestor(&from, commit.as_str()).await?;
        let merge = repo.carry_over(&from, &commit, &tree).await?;
        if !is_in_line || !merge.conflicts.is_empty() {
            (tree, conflicts, last) = (whole.tree, whole.conflicts, subject.to_owned());
            if conflicts.is_empty() {
                candidate.add_commit(&tree, subject, body);
            }
            break;
        }
        (tree, from) = (merge.tree, commit);
        candidate.add_commit(&tree, subject, body);
    }
    let moved = repo.checkpoint(&tree, Some(&base.commit)).await?;
    repo.set_ref(&refs::derived(&run.id, &moved.commit), &moved.commit).await?;
    Ok((candidate.at(&moved), conflicts, last))
}
