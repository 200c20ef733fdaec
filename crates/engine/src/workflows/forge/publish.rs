//! Pushing a branch, and opening or updating its pull request.

use serde_json::json;
use tribunal_checks::secret_scan;
use tribunal_core::forge::{PrLanguage, PrStyle, PullDraft, PullLog, Stages, Tracker};
use tribunal_core::ids::Revision;
use tribunal_core::outward::{escaped, plain, prose};
use tribunal_core::patch::hunks;
use tribunal_core::run::Outcome;
use tribunal_core::text::{count, excerpt, list, one_line};
use tribunal_core::verdict::Verdict;
use tribunal_core::{Error, Result, TreeId};
use tribunal_forge::blocks::{block, with_block};
use tribunal_forge::markdown::sections;
use tribunal_forge::{LONGEST_TEXT, NewPull, Pull};

use super::desk::{Desk, without_secrets};
use crate::run::{Flow, Guidance, Remark, Run, Step, Turn};
use crate::workflows::review::BATCH_BYTES;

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

pub fn refusal(secrets: &[String]) -> Option<String> {
    (!secrets.is_empty()).then(|| format!("nothing was pushed, because it holds {}; take that out, or list its path under `allow` in [secrets]", list(secrets)))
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

/// In the whole change, and in each commit that a push would send: one that a later commit takes
/// out is sent all the same.
pub async fn secrets_in(
    desk: &Desk<'_>,
    base: &Revision,
    head: &Revision,
    onto: &str,
) -> Result<Vec<String>> {
    let (run, mut found) = (desk.run, added_secrets(desk.run, &base.tree, &head.tree).await?);
    let Some(remote) = &desk.spec.remote else { return Ok(found) };
    let known = run
        .repo
        .tips(onto, Some(remote))
        .await?
        .into_iter()
        .next()
        .map_or(base.commit.clone(), |tip| tip.commit);
    let range = [head.commit.as_str(), "--not", known.as_str(), &format!("--remotes={remote}")]
        .map(str::to_owned);
    for (commit, message) in run.repo.commits(&range).await? {
        let mut own: Vec<String> = secret_scan::find(&message)
            .iter()
            .map(|secret| format!("{} in the message", secret.kind))
            .collect();
        let mut parents = Vec::new();
        while let Some(parent) =
            run.repo.resolve(&format!("{commit}^{}", parents.len() + 1)).await?
        {
            let after = run.repo.resolve(commit.as_str()).await?.unwrap_or(parent.clone());
            parents.push(added_secrets(run, &parent.tree, &after.tree).await?);
        }
        // What a merge has from one side is that side's.
        own.extend(
            parents
                .first()
                .into_iter()
                .flatten()
                .filter(|secret| parents.iter().all(|all| all.contains(secret)))
                .cloned(),
        );
        own.retain(|secret| !found.contains(secret));
        found.extend(own.iter().map(|secret| format!("{secret}, in commit {}", commit.short())));
    }
    Ok(found)
}

async fn added_secrets(run: &Run, from: &TreeId, to: &TreeId) -> Result<Vec<String>> {
    let (patches, allowed) =
        (run.repo.file_patches(from, to).await?, &run.spec.standards.secrets_allowed_in);
    let files: Vec<_> = patches
        .iter()
        .filter_map(|patch| Some((patch.path.to_string(), hunks(patch.text.as_deref()?))))
        .collect();
    let mut found = secret_scan::added_by(&files, allowed);
    for change in run
        .repo
        .changed_paths(from, to)
        .await?
        .iter()
        .filter(|change| change.status == tribunal_core::run::FileStatus::Added)
    {
        let path = change.path.to_string();
        let name = tribunal_core::gate::file_name(&path);
        let is_sample = ["example", "sample", "template", "dist", "defaults", "schema"]
            .iter()
            .any(|word| name.contains(word));
        let is_private = (name == ".env" || name.starts_with(".env.")) && !is_sample;
        found.extend(
            (is_private && !allowed.iter().any(|it| change.path.as_path().starts_with(it)))
                .then(|| format!("private settings in {path}")),
        );
    }
    Ok(found)
}

pub async fn subjects(run: &Run, base: &Revision, head: &Revision) -> Result<Vec<String>> {
    let commits = run
        .repo
        .commits(&[format!("{}..{}", base.commit, head.commit), "--max-count=100".to_owned()])
        .await?;
    Ok(commits
        .iter()
        .map(|(_, message)| one_line(message.lines().next().unwrap_or_default(), 200))
        .collect())
}

/// From where GitHub looks for one. Empty if there is none.
pub async fn template(run: &Run) -> Result<String> {
    let (tree, files) = (&run.spec.base.tree, run.repo.files(&run.spec.base.tree).await?);
    for folder in [".github/", "", "docs/"] {
        let is_it = |name: &str| {
            ["", ".md", ".txt"].iter().any(|ending| {
                name.eq_ignore_ascii_case(&format!("{folder}pull_request_template{ending}"))
            })
        };
        if let Some(file) = files.iter().find(|file| is_it(&file.to_string())) {
            let text = tribunal_catalog::input::read_text(
                &run.repo.read(tree, file).await?[..],
                &file.to_string(),
            );
            return text
                .map(|text| excerpt(&text.replace("\r\n", "\n"), 16_000))
                .map_err(Error::into_usage);
        }
    }
    Ok(String::new())
}

/// Each answer goes under its heading. The template's own text stays, and no box is ticked.
pub fn filled(template: &str, draft: &PullDraft) -> String {
    let mut text = template.to_owned();
    for section in sections(template).iter().rev() {
        let is_its = |heading: &str| {
            heading.trim_start_matches('#').trim().eq_ignore_ascii_case(section.title.trim())
        };
        if let Some(answer) = draft
            .sections
            .iter()
            .find(|answer| is_its(&answer.heading) && !answer.text.trim().is_empty())
        {
            let gap = if template[..section.content.start].ends_with('\n') { "\n" } else { "\n\n" };
            text.insert_str(
                section.content.start,
                &format!("{gap}{}\n", prose(&excerpt(&answer.text, 4000))),
            );
        }
    }
    text
}

pub struct Description<'a> {
    pub style: &'a PrStyle,
    pub base: &'a Revision,
    pub head: &'a Revision,
    pub commits: &'a [String],
    /// Those that are still to be committed.
    pub files: &'a [String],
    pub template: &'a str,
}

/// Nothing if the agent gave no usable reply.
pub async fn describe(run: &Run, job: &Description<'_>) -> Flow<Option<PullDraft>> {
    let patches = run.repo.file_patches(&job.base.tree, &job.head.tree).await?;
    let share = (BATCH_BYTES / patches.len().max(1)).max(200);
    let diff: String =
        patches.iter().filter_map(|patch| Some(excerpt(patch.text.as_deref()?, share))).collect();
    let language = match job.style.pr_language {
        PrLanguage::En => "English",
        PrLanguage::Ko => "Korean",
        PrLanguage::Bilingual => "English and then Korean (the title in English alone)",
    };
    let input = json!({
        "language": language, "commit_language": if job.style.commit_language.as_deref() == Some("ko") { "Korean" } else { "English" },
        "commits": job.commits, "files": job.files, "template": job.template, "diff": excerpt(&diff, BATCH_BYTES),
    });
    let turn = Turn {
        step: Step::new("describe", "describe").by(&run.spec.worker),
        kind: "pull_request",
        input,
        guidance: Guidance::default(),
        start: job.head,
    };
    let check = |draft: &PullDraft| {
        if draft.title.trim().is_empty() {
            Err("it has no title".to_owned())
        } else {
            draft.check(job.files)
        }
    };
    let remark = |draft: &PullDraft| {
        Remark::new(
            true,
            format!(
                "{}: {}",
                count(job.commits.len() + draft.commits.len(), "commit"),
                draft.title
            ),
        )
    };
    let reply = run.checked_turn(turn, check, remark).await?.reply;
    Ok(reply.inspect_err(|gap| run.note(format!("the text is a plain one, since {gap}"))).ok())
}

/// How a tracker's id is cited: in a commit, and in Markdown.
pub fn citation(desk: &Desk<'_>, style: &PrStyle, id: &str) -> (String, String) {
    let is_numbered =
        matches!(style.issue_tracker.unwrap_or_default(), Tracker::Github | Tracker::Gitlab);
    if let (true, Ok(number)) =
        (is_numbered && style.issue_url_template.is_none(), id.trim_start_matches('#').parse())
    {
        return (desk.spec.reference(number), desk.spec.reference(number));
    }
    let bare: String = id.chars().filter(|c| c.is_alphanumeric() || "-_./".contains(*c)).collect();
    let url = style
        .issue_url_template
        .as_ref()
        .filter(|url| url.starts_with("http") && !url.contains(['<', '>', ' ', '\n']));
    let shown =
        if is_numbered && bare.parse::<u64>().is_ok() { format!("#{bare}") } else { bare.clone() };
    let linked = url.map_or(escaped(&shown), |url| {
        format!("[{}](<{}>)", escaped(&shown), url.replace("{id}", &bare))
    });
    (shown, linked)
}
