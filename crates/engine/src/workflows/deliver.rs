//! The end of every run, good or bad: whatever work there is goes on a branch, and is judged.

use tribunal_core::Result;
use tribunal_core::commit_message::{Style, compose};
use tribunal_core::ids::Revision;
use tribunal_core::outward::plain;
use tribunal_core::run::{RunSpec, Workflow};
use tribunal_core::text::{one_line, slug};
use tribunal_core::verdict::{Delivery, Verdict, decide};
use tribunal_steps::refs;

use crate::run::{Flow, Remark, Run, Step};

pub async fn deliver(run: &Run) -> Flow<Verdict> {
    let base = &run.spec.base;
    let work = run.progress().head.clone().unwrap_or_else(|| base.clone());
    if work.tree == base.tree {
        run.progress().head = None;
    } else {
        let creating = async { Ok(create_branch(run, &work).await?) };
        let (branch, head) = run
            .step(&Step::new("deliver", "deliver"), &work.tree, creating, |(branch, _)| {
                Remark::new(true, branch)
            })
            .await?;
        if let Some(meant) = run.spec.branch().filter(|meant| **meant != branch) {
            run.note(format!("{meant} stays as it was: it is checked out or has moved on, or this work is not ready for it"));
        }
        let mut progress = run.progress();
        (progress.branch, progress.head) = (Some(branch), Some(head));
    }
    // That tree's evidence is about the earlier request.
    let follows_verified = run.spec.sequel.as_ref().is_some_and(|sequel| sequel.was_verified);
    if follows_verified && run.spec.earlier_work.as_ref().is_some_and(|it| it.tree == work.tree) {
        run.gap("deliver", "the follow-up changed nothing".to_owned());
    }
    for text in run.untold_comments()? {
        run.gap("deliver", format!("no turn has heard the comment: {}", one_line(&text, 200)));
    }
    judge(run, &work).await
}

pub async fn judge(run: &Run, work: &Revision) -> Flow<Verdict> {
    list_changed_files(run).await?;
    let progress = run.progress();
    let changed_files: Vec<String> = progress.files.iter().map(|file| file.path.clone()).collect();
    Ok(decide(
        &Delivery {
            base: &run.spec.base.tree,
            tree: &work.tree,
            changed_files: &changed_files,
            unreviewed_as: None,
        },
        &progress.evidence,
    ))
}

pub async fn list_changed_files(run: &Run) -> Result<()> {
    let Some(head) = run.progress().head.clone() else { return Ok(()) };
    let changes = run.repo.changes(&run.spec.base.tree, &head.tree).await?;
    run.progress().files = changes.iter().map(Into::into).collect();
    Ok(())
}

async fn create_branch(run: &Run, work: &Revision) -> Result<(String, Revision)> {
    let (spec, repo, pin) = (&run.spec, &run.repo, refs::delivered(&run.id));
    // A process that died in this step may have made the commit already, with another date.
    let head = match repo.resolve(&pin).await?.filter(|head| head.tree == work.tree) {
        Some(head) => head,
        None => {
            run.land_follow_up(&work.tree);
            let mut head = spec.start().clone();
            for commit in run.landed() {
                let message = compose(
                    Style::of(&spec.recent_subjects),
                    Some(&commit.subject),
                    &spec.request,
                    &commit.summary,
                );
                head =
                    repo.commit(&commit.tree, &head.commit, &for_the_forge(spec, message)).await?;
            }
            repo.set_ref(&pin, &head.commit).await?;
            head
        }
    };
    if let Some(branch) = spec.branch() {
        let evidence = run.progress().evidence.clone();
        // Not one that is checked out, or that has moved on.
        let moved = match &spec.workflow {
            Workflow::Update(_)
                if !evidence.unfinished.is_empty()
                    || evidence.examined_on(&work.tree).is_none() =>
            {
                false
            }
            Workflow::Update(rebase) => {
                repo.move_branch(branch, &rebase.tip.commit, &head.commit).await.is_ok()
            }
            _ => repo.advance_branch(branch, &head.commit).await.is_ok(),
        };
        if moved {
            return Ok((branch.clone(), head));
        }
    }
    // Git cannot have both a branch `tribunal` and a branch under `tribunal/`.
    let separator = if repo.resolve("refs/heads/tribunal").await?.is_some() { '-' } else { '/' };
    let branch = format!("tribunal{separator}{}-{}", slug(&spec.request), run.id);
    repo.create_branch(&branch, &head.commit).await?;
    Ok((branch, head))
}

/// It pings nobody, and cites the issue.
pub fn for_the_forge(spec: &RunSpec, message: String) -> String {
    let Some(forge) = &spec.forge else { return message };
    let cited = forge.issue().map(|issue| format!("\nRefs {}\n", forge.reference(issue.number)));
    plain(&message) + &cited.unwrap_or_default()
}
