//! Closing an issue, which only its own state can allow. It takes no turn.

use tribunal_core::Result;
use tribunal_core::forge::{Brief, Phase, Stage};
use tribunal_core::outward::{escaped, prose, unescaped};
use tribunal_core::question::{ALLOW, Choice};
use tribunal_core::run::Outcome;
use tribunal_core::text::{excerpt, one_line};
use tribunal_core::verdict::Verdict;
use tribunal_forge::thread::{Implementation, cites};
use tribunal_forge::{Issue, Post, State};
use tribunal_runtime::{Flow, Remark, Step};

use crate::publisher::{Posting, Publisher, bullets, post_title, section};

const CHECK: &str = "check what is open";

pub async fn close(publisher: &Publisher<'_>, brief: &Brief) -> Flow<Verdict> {
    let (run, reference) = (publisher.run, publisher.spec.reference(brief.number));
    publisher.outline(&[CHECK, post_title("close"), "close the issue"])?;
    // Read anew after a pause, in which a box may have been opened.
    let issue = publisher.issues.issue(brief.number).await?;
    let has_begun = issue
        .comments
        .iter()
        .any(|post| post.is_posting(&publisher.marker(Stage::Close.name()).id));
    if !has_begun {
        if issue.state != State::Open {
            run.note("it is closed already".to_owned());
            return Ok(Verdict::new(Outcome::Done, ""));
        }
        let open = what_is_open(publisher, &issue, &reference).await?;
        publisher.reach(CHECK)?;
        let remark = |_: &()| {
            Remark::new(
                open.is_empty(),
                if open.is_empty() {
                    "nothing".to_owned()
                } else {
                    tribunal_core::text::count(open.len(), "item")
                },
            )
        };
        run.step(&Step::new("check", CHECK), &open, async { Ok(()) }, remark).await?;
        if !open.is_empty() {
            return Ok(Verdict::new(
                Outcome::Failed,
                format!("{reference} stays open:\n{}", open.join("\n")),
            ));
        }
        let doubts = doubts(publisher, &issue).await?;
        doubts.iter().for_each(|doubt| run.note(doubt.clone()));
        if !doubts.is_empty() && !closes_anyway(publisher, &reference, &doubts).await? {
            let reason = format!("{reference} stays open:\n{}", doubts.join("\n"));
            return Ok(Verdict::new(Outcome::Failed, reason));
        }
    }
    let commits = citing_commits(publisher, &reference).await?;
    // A merge on the forge may not have been fetched yet.
    if commits.is_empty() {
        run.note("no commit that is known here cites it".to_owned());
    }
    publisher.post(Posting::of(Stage::Close, Phase::Closed, summary(&issue, &commits))).await?;
    publisher
        .send(Step::new("close", "close the issue"), publisher.issues.close(brief.number), |()| {
            format!("close {reference}")
        })
        .await?;
    Ok(Verdict::new(Outcome::Done, ""))
}

async fn what_is_open(
    publisher: &Publisher<'_>,
    issue: &Issue,
    reference: &str,
) -> Flow<Vec<String>> {
    let boxes = issue.open_boxes().into_iter().map(|text| format!("[ ] {}", one_line(&text, 300)));
    let pulls =
        publisher.pulls.open_pulls().await?.into_iter().filter(|pull| pull.cites(issue, reference));
    let pulls = pulls.map(|pull| {
        format!(
            "pull request #{} is not merged: {}",
            pull.issue.number,
            one_line(&pull.issue.title, 100)
        )
    });
    Ok(boxes.chain(pulls).chain(abandoned_pull(publisher, issue).await?).collect())
}

/// What keeps the verification from speaking for the issue as it is now.
async fn doubts(publisher: &Publisher<'_>, issue: &Issue) -> Flow<Vec<String>> {
    let is_verified = issue.phase() == Phase::Verified;
    let mut doubts = Vec::from_iter((!is_verified).then(|| "it was not verified".to_owned()));
    if let Some(Implementation { branch, head, .. }) = issue.verified_work() {
        if let Some(branch) = branch {
            let tips = publisher.run.repo.tips(&branch, publisher.spec.remote.as_deref()).await?;
            let has_moved = tips.iter().any(|tip| tip.commit != head);
            doubts.extend(
                has_moved.then(|| {
                    format!("{branch} is no longer at {}, which was verified", head.short())
                }),
            );
        }
        let later = issue.unverified_requirements().into_iter();
        doubts.extend(later.map(|text| format!("this came after the verification: {text}")));
    }
    Ok(doubts)
}

async fn closes_anyway(
    publisher: &Publisher<'_>,
    reference: &str,
    doubts: &[String],
) -> Flow<bool> {
    let text = format!(
        "Close {reference} all the same? `tribunal issue verify` would check it first.\n- {}",
        doubts.join("\n- ")
    );
    let answer =
        publisher.run.ask("close", Choice::new(text, &[ALLOW, "reject"], "reject")).await?;
    Ok(answer.choice == ALLOW)
}

/// One that was closed, unless its work has been merged in another way.
async fn abandoned_pull(publisher: &Publisher<'_>, issue: &Issue) -> Result<Option<String>> {
    let Some(Implementation { branch: Some(branch), base, head, onto }) =
        issue.comments.iter().rev().find_map(|post| post.marker()?.work)
    else {
        return Ok(None);
    };
    let (repo, pulls) = (
        &publisher.run.repo,
        publisher.pulls.pulls_of(&branch, publisher.spec.fork_owner.as_deref()).await?,
    );
    let Some(closed) =
        pulls.first().filter(|_| pulls.iter().all(|pull| pull.issue.state == State::Closed))
    else {
        return Ok(None);
    };
    if let Some((base, head)) =
        repo.resolve(base.as_str()).await?.zip(repo.resolve(head.as_str()).await?)
    {
        for tip in repo
            .tips(&onto.unwrap_or(closed.onto.clone()), publisher.spec.remote.as_deref())
            .await?
        {
            if repo.has_merged(&tip, &base, &head).await? {
                return Ok(None);
            }
        }
    }
    Ok(Some(format!("pull request #{} was closed, and is not merged", closed.issue.number)))
}

async fn citing_commits(publisher: &Publisher<'_>, reference: &str) -> Result<Vec<String>> {
    let (repo, onto) = (
        &publisher.run.repo,
        publisher.run.spec.stages().and_then(|stages| stages.onto.as_deref()),
    );
    let tips = repo.tips(onto.unwrap_or("HEAD"), publisher.spec.remote.as_deref()).await?;
    let mut range = vec![
        "--fixed-strings".to_owned(),
        format!("--grep={reference}"),
        "--max-count=200".to_owned(),
    ];
    range.extend(tips.iter().chain([&publisher.run.spec.base]).map(|tip| tip.commit.to_string()));
    let citing =
        repo.commits(&range).await?.into_iter().filter(|(_, message)| cites(message, reference));
    Ok(citing
        .map(|(commit, message)| {
            format!("{} {}", commit.short(), message.lines().next().unwrap_or_default())
        })
        .collect())
}

/// From what the stages have posted.
fn summary(issue: &Issue, commits: &[String]) -> String {
    let quote = |post: Option<&Post>, title: &str| {
        let text = post.and_then(|post| post.section(title));
        text.map_or("Not recorded.".to_owned(), |text| prose(&excerpt(&unescaped(&text), 4000)))
    };
    let verified = issue.latest(Stage::Verify).filter(|_| issue.phase() == Phase::Verified);
    let verification = match verified.map(|post| post.marker().and_then(|marker| marker.work)) {
        Some(Some(work)) => {
            format!("Passed, on {}; the receipt is above.", escaped(work.head.short()))
        }
        Some(None) => "Passed, by the comment above.".to_owned(),
        None => "Not verified.".to_owned(),
    };
    [
        section("Problem", &escaped(&issue.title)),
        section("Root Cause", &quote(issue.latest(Stage::Diagnose), "Root Cause")),
        section("Solution", &quote(issue.latest(Stage::Implement), "Changes")),
        section("Verification", &verification),
        section("Changes", &bullets("-", commits)),
    ]
    .concat()
}
