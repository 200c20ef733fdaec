//! `update`: a run's commits on its moved base, with all of the evidence gathered again.

use tribunal_core::Result;
use tribunal_core::ids::Revision;
use tribunal_core::reply::Work;
use tribunal_core::sequel::Rebase;
use tribunal_core::text::{count, list};
use tribunal_git::RepoPath;
use tribunal_steps::refs;

use super::build::{Builder, Built, Task};
use super::examine::Examiner;
use super::quick::review_and_conclude;
use crate::run::{Flow, Remark, Run, Step};

pub async fn update(run: &Run, rebase: &Rebase) -> Flow<()> {
    run.repo
        .set_ref(&format!("{}/before-update", refs::saved(&run.id)), &rebase.tip.commit)
        .await?;
    let examiner = Examiner::prepare(run).await?;
    let (moved, conflicts, subject) = move_commits(run, rebase).await?;
    let (step, files) = (
        Step::new("rebase", "rebase"),
        conflicts.iter().map(ToString::to_string).collect::<Vec<_>>(),
    );
    run.open(&step)?;
    run.close(
        &step,
        Remark::new(
            files.is_empty(),
            if files.is_empty() {
                count(run.landed().len(), "commit")
            } else {
                format!("conflicts in {}", list(&files))
            },
        ),
    )?;
    let mut builder = Builder::new(run, &examiner);
    let built = if files.is_empty() {
        run.progress().head = Some(moved.clone());
        builder.finish("", &moved, &Work::default()).await?
    } else {
        let built = builder.build(&Task::resolve(files), &moved).await?;
        let head = run.progress().head.clone().unwrap_or(moved);
        let marked = run.repo.with_markers(&head.tree, &conflicts).await;
        if !marked.is_empty() {
            run.progress()
                .evidence
                .unfinished
                .push(format!("conflicts are left in {}", list(&marked)));
            return Ok(());
        }
        run.land(&head.tree, &subject, "");
        if matches!(built, Built::Unchanged) {
            builder.finish("", &head, &Work::default()).await?
        } else {
            built
        }
    };
    review_and_conclude(&mut builder, built).await
}

/// Commit by commit. From one that conflicts on, the rest are one change, which keeps its subject.
async fn move_commits(run: &Run, rebase: &Rebase) -> Result<(Revision, Vec<RepoPath>, String)> {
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
                run.land(&tree, subject, body);
            }
            break;
        }
        (tree, from) = (merge.tree, commit);
        run.land(&tree, subject, body);
    }
    let moved = repo.checkpoint(&tree, Some(&base.commit)).await?;
    repo.set_ref(&refs::derived(&run.id, &moved.commit), &moved.commit).await?;
    Ok((moved, conflicts, last))
}
