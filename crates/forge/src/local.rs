//! The local tracker: a Markdown file for each issue and pull request, which people may edit too.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;
use tribunal_catalog::output::TextFile;
use tribunal_catalog::{Names, front_matter, idd};
use tribunal_core::forge::{Recommendation, Target};
use tribunal_core::text::one_line;
use tribunal_core::time::Timestamp;
use tribunal_core::{CommitId, Error, Result};

use crate::{
    Capabilities, Forge, ForgeContext, Issue, NewPull, NewReview, Post, Provider, Pull, State,
    is_a_pull,
};

const ISSUES: &str = ".claude/.idd/issues";
const PULLS: &str = ".claude/.idd/pulls";
/// Starts a line, and a comment.
const COMMENT: &str = "<!-- comment by ";

pub struct LocalProvider;

impl Provider for LocalProvider {
    fn name(&self) -> &'static str {
        "local"
    }

    fn open(&self, _: &Target, context: ForgeContext) -> Result<Box<dyn Forge>> {
        Ok(Box::new(Local(context)))
    }

    fn of_name(&self, parts: &[&str], _: Option<&Target>) -> Option<Target> {
        (parts == [self.name()]).then(target)
    }
}

pub fn target() -> Target {
    Target { forge: LocalProvider.name().to_owned(), repository: None }
}

struct Local(ForgeContext);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    title: Option<serde_json::Value>,
    state: State,
    labels: Names,
    branch: String,
    onto: String,
    draft: bool,
    /// The branch as it was when the pull request was opened.
    head: Option<String>,
}

/// The front matter, the body and the comments of a file, byte for byte.
fn parts(text: &str) -> (&str, &str, &str) {
    let rest = front_matter::split(text).1;
    let first_comment =
        if rest.starts_with(COMMENT) { Some(0) } else { rest.find(&format!("\n{COMMENT}")) };
    let (body, comments) = rest.split_at(first_comment.unwrap_or(rest.len()));
    (&text[..text.len() - rest.len()], body, comments)
}

/// So that no line of a text can start a comment.
fn guarded(text: &str) -> String {
    text.replace(COMMENT, "<!--  comment by ")
}

impl Local {
    fn numbers(&self, folder: &str) -> Vec<u64> {
        let entries = std::fs::read_dir(self.0.home.join(folder)).into_iter().flatten().flatten();
        let number = |name: &str| {
            name.strip_suffix(".md")?.parse().ok().filter(|it: &u64| name == format!("{it}.md"))
        };
        let mut numbers: Vec<u64> =
            entries.filter_map(|entry| number(entry.file_name().to_str()?)).collect();
        numbers.sort_unstable_by(|a, b| b.cmp(a));
        numbers
    }

    fn file(&self, folder: &str, number: u64) -> Result<TextFile> {
        TextFile::open_within(&self.0.home, &format!("{folder}/{number}.md"))
    }

    fn read(&self, folder: &str, number: u64) -> Result<(Issue, Fields)> {
        let name = format!("{folder}/{number}.md");
        let what = if folder == PULLS { "pull request" } else { "issue" };
        let Some(text) = self.file(folder, number)?.text else {
            if folder == ISSUES && self.numbers(PULLS).contains(&number) {
                return Err(is_a_pull(number));
            }
            return Err(Error::usage(format!("the local tracker has no {what} #{number}")).hint(
                "`tribunal issue list` lists the issues, and --repo names a repository on a forge",
            ));
        };
        let fields: Fields = front_matter::fields(&name, &text)?;
        let (_, body, comments) = parts(&text);
        let post = |author: &str, body: &str| Post {
            id: String::new(),
            body: body.trim().to_owned(),
            author: author.to_owned(),
            trusted: true,
        };
        let comment = |text: &str| {
            let (line, body) = text.split_once('\n').unwrap_or((text, ""));
            post(line.split([',', ' ']).next().unwrap_or_default(), body)
        };
        let first_line =
            body.trim_start().lines().next().unwrap_or_default().trim_start_matches('#');
        let title = fields.title.as_ref();
        let title = title.map(|title| title.as_str().map_or(title.to_string(), str::to_owned));
        let comments = format!("\n{comments}");
        let issue = Issue {
            number,
            title: one_line(title.as_deref().unwrap_or(first_line), 256),
            url: name,
            state: fields.state,
            labels: fields.labels.0.clone(),
            post: post("", body),
            comments: comments.split(&format!("\n{COMMENT}")).skip(1).map(comment).collect(),
        };
        Ok((issue, fields))
    }

    async fn pulls(&self, is_wanted: impl Fn(&Pull) -> bool) -> Result<Vec<Pull>> {
        let mut pulls = Vec::new();
        for number in self.numbers(PULLS) {
            pulls.extend(Some(self.pull(number).await?).filter(&is_wanted));
        }
        Ok(pulls)
    }

    async fn create(&self, folder: &str, fields: serde_json::Value, body: &str) -> Result<u64> {
        let _lock = self.0.take_lock().await?;
        let last = [ISSUES, PULLS].iter().flat_map(|folder| self.numbers(folder)).max();
        let number =
            last.unwrap_or(0).checked_add(1).ok_or_else(|| Error::failed("no number is left"))?;
        let fields = fields.as_object().into_iter().flatten();
        let lines: String = fields.map(|(key, value)| format!("{key}: {value}\n")).collect();
        let text = format!("---\n{lines}state: open\n---\n\n{}\n", guarded(body.trim()));
        idd::state_file(&self.0.home, folder, &format!("{number}.md"))?.write(&text)?;
        Ok(number)
    }

    async fn edit(&self, number: u64, edit: impl FnOnce(&TextFile, &str) -> String) -> Result<()> {
        let _lock = self.0.take_lock().await?;
        let folder = if self.numbers(PULLS).contains(&number) { PULLS } else { ISSUES };
        self.read(folder, number)?;
        let file = self.file(folder, number)?;
        file.write(&edit(&file, file.text.as_deref().unwrap_or_default()))
    }

    async fn set_field(&self, number: u64, key: &str, value: &str) -> Result<()> {
        let (start, field) = (format!("{key}:"), format!("{key}: {value}"));
        self.edit(number, |file, text| {
            let (head, body, comments) = parts(text);
            let mut lines = Vec::from_iter(head.lines().filter(|line| !line.starts_with(&start)));
            if lines.is_empty() {
                lines = vec!["---", "---"];
            }
            lines.insert(lines.len() - 1, &field);
            format!("{}{body}{comments}", file.styled(&(lines.join("\n") + "\n")))
        })
        .await
    }
}

#[async_trait]
impl Forge for Local {
    fn capabilities(&self) -> Capabilities {
        Capabilities { has_ci: false, has_approvals: false }
    }

    fn head_ref(&self, _: u64) -> Option<String> {
        None
    }

    async fn issue(&self, number: u64) -> Result<Issue> {
        Ok(self.read(ISSUES, number)?.0)
    }

    async fn issues(&self, changed_since: Option<Timestamp>) -> Result<Vec<Issue>> {
        let read = |number| {
            let skip =
                |error: &Error| (self.0.notice)(format!("{}; the file is skipped", error.message));
            Some(self.read(ISSUES, number).inspect_err(skip).ok()?.0)
        };
        let issues = self.numbers(ISSUES).into_iter().filter_map(read);
        Ok(issues.filter(|issue| changed_since.is_some() || issue.state == State::Open).collect())
    }

    async fn create_issue(&self, title: &str, body: &str, labels: &[String]) -> Result<Issue> {
        self.issue(self.create(ISSUES, json!({"title": title, "labels": labels}), body).await?)
            .await
    }

    async fn comment(&self, number: u64, body: &str) -> Result<()> {
        let comment =
            format!("{COMMENT}tribunal, {} -->\n\n{}\n", Timestamp::now(), guarded(body.trim()));
        self.edit(number, |file, _| file.with_added(&comment)).await
    }

    async fn edit_body(
        &self,
        number: u64,
        edit: &(dyn for<'t> Fn(&'t str) -> String + Sync),
    ) -> Result<()> {
        self.edit(number, |_, text| {
            let (head, body, comments) = parts(text);
            format!("{head}{}{comments}", guarded(&edit(body)))
        })
        .await
    }

    async fn close(&self, number: u64) -> Result<()> {
        self.set_field(number, "state", "closed").await
    }

    /// It is merged once its target has all of its changes, by whatever kind of merge.
    async fn pull(&self, number: u64) -> Result<Pull> {
        let ((mut issue, fields), repo) = (self.read(PULLS, number)?, &self.0.repo);
        let tip = repo.resolve(&format!("refs/heads/{}", fields.branch)).await?;
        let head = match (tip, &fields.head) {
            (None, Some(head)) => repo.resolve(head).await?,
            (tip, _) => tip,
        };
        let onto = repo.resolve(&format!("refs/heads/{}", fields.onto)).await?;
        if let (Some(head), Some(onto), State::Open) = (&head, onto, issue.state)
            && let Ok(merge) = repo.merge_commits(&onto.commit, &head.commit).await
            && merge.conflicts.is_empty()
            && merge.tree == onto.tree
        {
            issue.state = State::Merged;
        }
        let head = head.map_or(CommitId::new(""), |head| head.commit);
        let Fields { draft, branch, onto, .. } = fields;
        Ok(Pull { issue, draft, head, branch, fork: None, onto })
    }

    async fn open_pulls(&self) -> Result<Vec<Pull>> {
        self.pulls(|pull| pull.issue.state == State::Open).await
    }

    async fn pulls_of(&self, branch: &str, _: Option<&str>) -> Result<Vec<Pull>> {
        self.pulls(|pull| pull.branch == branch).await
    }

    async fn create_pull(&self, pull: &NewPull<'_>) -> Result<Pull> {
        let head = self.0.repo.resolve(&format!("refs/heads/{}", pull.branch)).await?;
        let head = head.map(|head| head.commit);
        let fields = json!({"title": pull.title, "branch": pull.branch, "onto": pull.onto, "head": head, "draft": pull.draft});
        self.pull(self.create(PULLS, fields, pull.body).await?).await
    }

    async fn make_draft(&self, number: u64) -> Result<()> {
        self.set_field(number, "draft", "true").await
    }

    async fn checks(&self, _: &CommitId) -> Result<Vec<crate::Check>> {
        Ok(Vec::new())
    }

    async fn reviews(&self, number: u64) -> Result<Vec<Post>> {
        Ok(self.read(PULLS, number)?.0.comments)
    }

    /// A file has no approvals, so each review is a comment that names its commit.
    async fn review(&self, pull: &Pull, review: &NewReview<'_>) -> Result<Recommendation> {
        self.comment(pull.issue.number, review.body).await.map(|()| Recommendation::Comment)
    }

    async fn withdraw_approval(&self, number: u64, _: &str, why: &str) -> Result<()> {
        self.comment(number, why).await
    }
}
