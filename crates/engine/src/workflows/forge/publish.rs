//! Pushing a branch, and opening or updating its pull request.

use tribunal_core::Result;
use tribunal_core::forge::{PrLanguage, PullDraft, PullLog, Stages};
use tribunal_core::ids::Revision;
use tribunal_core::outward::{plain, prose};
use tribunal_core::run::Outcome;
use tribunal_core::text::{excerpt, one_line};
use tribunal_core::verdict::Verdict;
use tribunal_forge::blocks::{block, with_block};
use tribunal_forge::{LONGEST_TEXT, NewPull, Pull};

use super::description::{Description, describe, filled, subjects, template};
use super::desk::{Desk, without_secrets};
use super::secrets::{refusal, secrets_in};
use crate::run::{Flow, Step};

pub const TITLE: &str = "pull request";

pub struct Publication<'a> {
    pub branch: &'a str,
    pub onto: &'a str,
    pub title: String,
    /// Tribunal's own part of the body, which an update replaces.
    pub own: String,
    /// The filled template, which is the author's from then on.
    pub template: String,
    pub draft: bool,
}

/// `run --pr`, and an issue's work. Gives the reason if it is refused.
pub async fn deliver_as_a_pull(
    desk: &Desk<'_>,
    spec: &Stages,
    verdict: &Verdict,
) -> Flow<Option<String>> {
    let (run, style, progress) = (desk.run, &desk.spec.style, desk.run.progress().clone());
    let (Some(branch), Some(head), Some(onto)) = (&progress.branch, &progress.head, &spec.onto)
    else {
        return Ok(None);
    };
    if let Some(refusal) = refusal(&secrets_in(desk, &run.spec.base, head, onto).await?) {
        return Ok(Some(refusal));
    }
    let (template, commits) = (template(run).await?, subjects(run, &run.spec.base, head).await?);
    let title = spec
        .issue
        .as_ref()
        .map(|issue| &issue.title)
        .or(commits.first())
        .cloned()
        .unwrap_or_default();
    let mut draft = PullDraft { title, summary: progress.summary, ..PullDraft::default() };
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
    let cited =
        spec.issue.as_ref().map(|issue| format!("Refs {}\n\n", desk.spec.reference(issue.number)));
    let own = format!(
        "{}\n\n{}## Tribunal receipt: {}\n{}",
        prose(&excerpt(&draft.summary, 8000)),
        cited.unwrap_or_default(),
        verdict.outcome.name(),
        (desk.receipt)(verdict)?
    );
    let is_draft = verdict.outcome != Outcome::Verified || style.draft_by_default == Some(true);
    let publication = Publication {
        branch,
        onto,
        template: filled(&template, &draft),
        title: draft.title,
        own,
        draft: is_draft,
    };
    push(desk, head, branch).await?;
    open(desk, &publication).await.map(|()| None)
}

pub async fn push(desk: &Desk<'_>, head: &Revision, branch: &str) -> Flow<()> {
    let Some(remote) = &desk.spec.remote else { return Ok(()) };
    let pushing = desk.run.repo.push(remote, &head.commit, branch, &desk.run.stop);
    desk.act(Step::new("push", "push"), pushing, |()| format!("push {branch} to {remote}")).await
}

pub async fn existing(desk: &Desk<'_>, branch: &str) -> Result<Option<Pull>> {
    let is_ours = |pull: &Pull| {
        pull.branch == branch
            && pull.fork.as_ref().map(|owner| owner.to_lowercase())
                == desk.spec.fork_owner.as_ref().map(|owner| owner.to_lowercase())
    };
    Ok(desk.pulls.open_pulls().await?.into_iter().find(is_ours))
}

pub async fn open(desk: &Desk<'_>, publication: &Publication<'_>) -> Flow<()> {
    let Publication { branch, onto, draft, .. } = *publication;
    let opening = async {
        let (pull, is_new) = match existing(desk, branch).await? {
            Some(pull) => {
                let own = publication.own_part();
                desk.pulls.edit_body(pull.issue.number, &|body| with_block(body, &own)).await?;
                (pull, false)
            }
            None => {
                let (title, body) = (publication.title(), publication.body());
                let new = NewPull {
                    title: &title,
                    body: &body,
                    branch,
                    fork: desk.spec.fork_owner.as_deref(),
                    onto,
                    draft,
                };
                (desk.pulls.create_pull(&new).await?, true)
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
    let (pull, _) = desk.act(Step::new("pull-request", TITLE), opening, in_words).await?;
    if draft != pull.draft {
        desk.run.note(format!(
            "#{} was {} before, and stays so",
            pull.number,
            if pull.draft { "a draft" } else { "ready for review" }
        ));
    }
    desk.log(|log| {
        (log.number, log.url) =
            (log.number.or(Some(pull.number)), log.url.take().or(Some(pull.url.clone())));
        log.pull_request = Some(pull);
    });
    Ok(())
}

impl Publication<'_> {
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
