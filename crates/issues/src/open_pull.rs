//! Pushing a branch, and opening or updating its pull request.

use tribunal_core::Result;
use tribunal_core::forge::{PrLanguage, PullDraft, PullLog, RunPull, Stages, TicketLink};
use tribunal_core::ids::Revision;
use tribunal_core::outward::{plain, prose};
use tribunal_core::run::Outcome;
use tribunal_core::text::{excerpt, one_line};
use tribunal_forge::blocks::{block, with_block};
use tribunal_forge::{LONGEST_TEXT, NewPull, Pull};
use tribunal_runtime::{Flow, Step};
use tribunal_workflows::deliver::Delivered;

use crate::description::{Description, describe, filled, subjects, template};
use crate::publisher::{Publisher, without_secrets};
use crate::secrets::{refusal, secrets_in};

pub const TITLE: &str = "pull request";

pub struct PullText<'a> {
    pub branch: &'a str,
    pub onto: &'a str,
    pub title: String,
    /// Tribunal's own part of the body, which an update replaces.
    pub own: String,
    /// The filled template, which is the author's from then on.
    pub template: String,
    pub draft: bool,
}

/// Starts the last part of Tribunal's own text in a body.
pub const RECEIPT: &str = "## Tribunal receipt: ";

/// `run --pr`, and an issue's work. The error is the reason why it is refused.
pub async fn deliver_as_a_pull(
    publisher: &Publisher<'_>,
    spec: &Stages,
    delivered: &Delivered,
) -> Flow<Result<Option<PullLog>, String>> {
    let Delivered { candidate, branch, verdict, .. } = delivered;
    let (Some(branch), Some(onto)) = (branch.clone(), spec.onto.clone()) else {
        return Ok(Ok(None));
    };
    let pull = RunPull {
        head: candidate.revision.clone(),
        summary: candidate.summary.clone(),
        outcome: verdict.outcome,
        receipt: (publisher.receipt)(verdict)?,
        fixtures: candidate.examined().map(|it| it.files_with_fixture_keys()).unwrap_or_default(),
        branch,
        onto,
    };
    Ok(propose(publisher, &pull).await?.map(Some))
}

/// Pushes a run's work, and opens or updates its pull request. The error is the reason why it is refused.
pub async fn propose(publisher: &Publisher<'_>, pull: &RunPull) -> Flow<Result<PullLog, String>> {
    let RunPull { head, branch, onto, summary, outcome, receipt, fixtures } = pull;
    let (run, style) = (publisher.run, &publisher.spec.style);
    let secrets = secrets_in(publisher, &run.spec.base, head, onto, fixtures).await?;
    if let Some(refusal) = refusal(&secrets) {
        return Ok(Err(refusal));
    }
    let (template, commits) = (template(run).await?, subjects(run, &run.spec.base, head).await?);
    let title =
        run.spec.issue().map(|issue| &issue.title).or(commits.first()).cloned().unwrap_or_default();
    let mut draft = PullDraft { title, summary: summary.clone(), ..PullDraft::default() };
    if !template.is_empty() || style.pr_language != PrLanguage::En {
        let job = Description {
            style,
            base: &run.spec.base,
            head,
            commits: &commits,
            files: &[],
            template: &template,
        };
        draft = describe(run, &job).await?.unwrap_or(draft);
    }
    let mut cited = run.spec.issue().map(|issue| publisher.spec.reference(issue.number));
    if let Some(TicketLink { key, title, url }) = run.spec.ticket() {
        // Both trackers link a pull request whose title has the key.
        (draft.title, cited) = (format!("{key}: {title}"), Some(format!("[{key}](<{url}>)")));
    }
    let own = format!(
        "{}\n\n{}{RECEIPT}{}\n{}",
        prose(&excerpt(&draft.summary, 8000)),
        cited.map(|it| format!("Refs {it}\n\n")).unwrap_or_default(),
        outcome.name(),
        receipt
    );
    let is_draft = *outcome != Outcome::Verified || style.draft_by_default == Some(true);
    let text = PullText {
        branch,
        onto,
        template: filled(&template, &draft),
        title: draft.title,
        own,
        draft: is_draft,
    };
    if *outcome != Outcome::Verified {
        make_draft(publisher, branch).await?;
    }
    push(publisher, head, branch).await?;
    open(publisher, &text).await.map(Ok)
}

/// Before the push, so that unverified work is never ready to be merged.
async fn make_draft(publisher: &Publisher<'_>, branch: &str) -> Flow<()> {
    let Some(pull) = existing(publisher, branch).await?.filter(|pull| !pull.draft) else {
        return Ok(());
    };
    let (number, step) = (pull.issue.number, Step::new("draft", "make it a draft"));
    let in_words = |(): &()| format!("make pull request #{number} a draft");
    publisher.send(step, publisher.pulls.make_draft(number), in_words).await
}

pub async fn push(publisher: &Publisher<'_>, head: &Revision, branch: &str) -> Flow<()> {
    let Some(remote) = &publisher.spec.remote else { return Ok(()) };
    let pushing = publisher.run.repo.push(remote, &head.commit, branch, &publisher.run.stop);
    publisher
        .send(Step::new("push", "push"), pushing, |()| format!("push {branch} to {remote}"))
        .await
}

pub async fn existing(publisher: &Publisher<'_>, branch: &str) -> Result<Option<Pull>> {
    let is_ours = |pull: &Pull| {
        pull.branch == branch
            && pull.fork.as_ref().map(|owner| owner.to_lowercase())
                == publisher.spec.fork_owner.as_ref().map(|owner| owner.to_lowercase())
    };
    Ok(publisher.pulls.open_pulls().await?.into_iter().find(is_ours))
}

pub async fn open(publisher: &Publisher<'_>, text: &PullText<'_>) -> Flow<PullLog> {
    let PullText { branch, onto, draft, .. } = *text;
    let opening = async {
        let (pull, is_new) = match existing(publisher, branch).await? {
            Some(pull) => {
                let own = text.own_part();
                publisher
                    .pulls
                    .edit_pull_body(pull.issue.number, &|body| with_block(body, &own))
                    .await?;
                (pull, false)
            }
            None => {
                let (title, body) = (text.title(), text.body());
                let new = NewPull {
                    title: &title,
                    body: &body,
                    branch,
                    fork: publisher.spec.fork_owner.as_deref(),
                    onto,
                    draft,
                };
                (publisher.pulls.create_pull(&new).await?, true)
            }
        };
        Ok((
            PullLog {
                number: pull.issue.number,
                url: pull.issue.url,
                draft: pull.draft,
                ..PullLog::default()
            },
            is_new,
        ))
    };
    let in_words = |(pull, is_new): &(PullLog, bool)| {
        format!(
            "{} {}pull request #{}",
            if *is_new { "open" } else { "update" },
            if pull.draft { "draft " } else { "" },
            pull.number
        )
    };
    let (pull, _) = publisher.send(Step::new("pull-request", TITLE), opening, in_words).await?;
    if draft != pull.draft {
        publisher.run.note(format!(
            "#{} was {} before, and stays so",
            pull.number,
            if pull.draft { "a draft" } else { "ready for review" }
        ));
    }
    publisher.log(|log| {
        (log.number, log.url) =
            (log.number.or(Some(pull.number)), log.url.take().or(Some(pull.url.clone())));
        log.pull_request = Some(pull.clone());
    });
    Ok(pull)
}

impl PullText<'_> {
    pub fn title(&self) -> String {
        plain(&one_line(&without_secrets(&self.title), 200))
    }

    fn own_part(&self) -> String {
        excerpt(&without_secrets(&self.own), LONGEST_TEXT / 2)
    }

    pub fn body(&self) -> String {
        format!(
            "{}\n\n{}",
            block(&self.own_part()),
            excerpt(&without_secrets(&self.template), LONGEST_TEXT / 2)
        )
        .trim_end()
        .to_owned()
            + "\n"
    }
}
