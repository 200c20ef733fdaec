//! Issues and pull requests, on a forge or in local files; tickets; and the Markdown that they are written in.
//!
//! Internal to Tribunal: this crate offers no stable API.

mod api;
pub mod blocks;
mod gitea;
mod github;
mod gitlab;
mod local;
pub mod markdown;
pub mod registry;
pub mod thread;
pub mod tickets;
mod watched;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tribunal_core::forge::{Ci, Recommendation, Repository, Target};
use tribunal_core::time::Timestamp;
use tribunal_core::{CommitId, Error, Result};
use tribunal_git::Repo;
use tribunal_process::Stop;
use tribunal_process::lock::Lock;

pub use watched::{Standing, Thread, Watched};

/// GitHub refuses a text of over 65,536 characters.
pub const LONGEST_TEXT: usize = 60_000;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    pub url: String,
    pub state: State,
    pub labels: Vec<String>,
    #[serde(flatten)]
    pub post: Post,
    /// Oldest first. A listing leaves them out.
    pub comments: Vec<Post>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Post {
    /// It stays the same when the text is edited.
    #[serde(skip)]
    pub id: String,
    pub body: String,
    pub author: String,
    /// Whether it is from the user or from the repository's own people.
    pub trusted: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Open,
    Closed,
    Merged,
}

#[derive(Debug, Clone)]
pub struct Pull {
    pub issue: Issue,
    pub draft: bool,
    pub head: CommitId,
    pub branch: String,
    /// The owner of the fork that the branch is in.
    pub fork: Option<String>,
    pub onto: String,
}

pub struct NewPull<'a> {
    pub title: &'a str,
    pub body: &'a str,
    pub branch: &'a str,
    pub fork: Option<&'a str>,
    pub onto: &'a str,
    pub draft: bool,
}

pub struct NewReview<'a> {
    pub commit: &'a CommitId,
    pub event: Recommendation,
    pub body: &'a str,
    /// File, line and text.
    pub inline: &'a [(String, u32, String)],
}

/// The newest result of one CI job or status.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    /// `None` for one that does not count.
    pub state: Ci,
    /// What the forge needs to find its log, or to run it again. A new run has a new one.
    pub id: String,
    /// What it says besides its log.
    pub summary: String,
}

/// From a text as it is at that moment to what it is to be.
pub type BodyEdit<'a> = &'a (dyn for<'t> Fn(&'t str) -> String + Sync);

/// The worst of them, with the names of those that are not green.
pub fn ci_of(checks: &[Check]) -> (Ci, Vec<String>) {
    let is_there = |ci: &Ci| checks.iter().any(|check| check.state == *ci);
    let worst = [Ci::Fail, Ci::Pending, Ci::Pass].into_iter().find(is_there);
    let others = checks.iter().filter(|it| matches!(it.state, Ci::Fail | Ci::Pending));
    (worst.unwrap_or(Ci::None), others.map(|it| it.name.clone()).collect())
}

/// A kind of forge: it recognises its own addresses, and opens them. See `registry`.
trait Provider: Sync {
    /// Stored with each run.
    fn name(&self) -> &'static str;
    fn open(&self, target: &Target, context: ForgeContext) -> Result<Box<dyn Forge>>;
    /// `parts` are those between slashes. `usual` is the checkout's own repository.
    fn of_name(&self, parts: &[&str], usual: Option<&Target>) -> Option<Target> {
        let own = usual.filter(|it| it.forge == self.name()).and_then(|it| it.repository.as_ref());
        let (first, rest) = parts.split_first()?;
        let with_its_host = self.of_remote(&first.to_lowercase(), rest);
        with_its_host.or_else(|| {
            self.of_remote(&own.filter(|_| parts.len() == 2 || !first.contains('.'))?.host, parts)
        })
    }

    /// Only on a host that may be sent the user's token.
    fn of_remote(&self, _host: &str, _path: &[&str]) -> Option<Target> {
        None
    }

    /// With the number of the issue or pull request. The error refuses the host.
    fn of_item<'a>(&self, _host: &str, _path: &[&'a str]) -> Option<(Result<Target>, &'a str)> {
        None
    }

    fn repository_variable(&self) -> Option<&'static str> {
        None
    }

    /// As [`Pull::fork`] names it.
    fn owner(&self, target: &Target) -> Option<String> {
        Some(target.repository.as_ref()?.repo.split('/').next()?.to_owned())
    }
}

pub struct Capabilities {
    /// Without it, the gates stand in for CI.
    pub has_ci: bool,
    /// Without them, every review is a comment.
    pub has_approvals: bool,
}

/// One repository's issues and pull requests.
#[async_trait]
pub trait Forge: Send + Sync {
    fn capabilities(&self) -> Capabilities;
    /// The remote's ref for a pull request's head. Nothing if its branch is in the user's repository.
    fn head_ref(&self, number: u64) -> Option<String>;
    /// Nothing for a forge on which nobody else acts.
    fn watched(&self) -> Option<&dyn Watched> {
        None
    }

    /// With all of its comments.
    async fn issue(&self, number: u64) -> Result<Issue>;
    /// Newest first, and closed ones too if `changed_since` is given.
    async fn issues(&self, changed_since: Option<Timestamp>) -> Result<Vec<Issue>>;
    async fn create_issue(&self, title: &str, body: &str, labels: &[String]) -> Result<Issue>;
    async fn comment(&self, number: u64, body: &str) -> Result<()>;
    async fn edit_body(&self, number: u64, edit: BodyEdit<'_>) -> Result<()>;
    async fn close(&self, number: u64) -> Result<()>;

    async fn pull(&self, number: u64) -> Result<Pull>;
    /// Those that are neither merged nor closed.
    async fn open_pulls(&self) -> Result<Vec<Pull>>;
    /// Whatever their state. `fork` is the owner of the branch's fork.
    async fn pulls_of(&self, branch: &str, fork: Option<&str>) -> Result<Vec<Pull>>;
    async fn create_pull(&self, pull: &NewPull<'_>) -> Result<Pull>;
    /// Most forges number them with their issues.
    async fn edit_pull_body(&self, number: u64, edit: BodyEdit<'_>) -> Result<()> {
        self.edit_body(number, edit).await
    }
    async fn make_draft(&self, number: u64) -> Result<()>;
    async fn checks(&self, commit: &CommitId) -> Result<Vec<Check>>;
    async fn reviews(&self, number: u64) -> Result<Vec<Post>>;
    /// Gives the event that it was posted as, since nobody may judge their own pull request.
    async fn review(&self, pull: &Pull, review: &NewReview<'_>) -> Result<Recommendation>;
    /// Takes back the approval that holds this marker.
    async fn withdraw_approval(&self, number: u64, marker: &str, why: &str) -> Result<()>;
}

/// What a forge needs from its surroundings.
#[derive(Clone)]
pub struct ForgeContext {
    pub repo: Repo,
    /// The folder that holds `.claude/.idd`.
    pub home: PathBuf,
    /// Held by whoever is changing the forge, and by a `gh` that has outlived them.
    pub lock: PathBuf,
    pub stop: Stop,
    /// For a rate limit. A longer one is an error.
    pub max_wait: Duration,
    pub notice: Arc<dyn Fn(String) + Send + Sync>,
}

impl ForgeContext {
    async fn take_lock(&self) -> Result<Lock> {
        let busy =
            || Error::failed("another process is still changing the forge").hint("try again");
        Lock::within(&self.lock, Duration::from_secs(180)).await?.ok_or_else(busy)
    }
}

/// Nothing unless each part is a plain name, since they go into paths and arguments.
fn hosted(provider: &dyn Provider, host: &str, path: &[&str]) -> Option<Target> {
    let is_plain = |part: &&str| {
        part.contains(|c| c != '.')
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let repo = path.join("/");
    let repo = repo.strip_suffix(".git").unwrap_or(&repo).to_owned();
    (path.len() > 1 && repo.split('/').chain([host]).all(|it| is_plain(&it))).then(|| Target {
        forge: provider.name().to_owned(),
        repository: Some(Repository { host: host.to_owned(), repo }),
    })
}

fn repository_of(target: &Target) -> Result<&Repository> {
    target.repository.as_ref().ok_or_else(|| Error::failed(format!("{target} has no repository")))
}

/// Of a host that may come with a scheme, a port and a path.
fn host_in(address: &str) -> String {
    let place = address.split_once("://").map_or(address, |(_, place)| place);
    place.split([':', '/']).next().unwrap_or_default().to_lowercase()
}

/// Where the forges' programs keep their logins.
fn config_folders() -> Vec<PathBuf> {
    let usual = [".config", "Library/Application Support"];
    let usual = std::env::home_dir().into_iter().flat_map(|home| usual.map(|it| home.join(it)));
    variable("XDG_CONFIG_HOME").map(PathBuf::from).into_iter().chain(usual).collect()
}

/// Null if there is none. Its own program reports one that is broken.
fn first_yaml(files: impl IntoIterator<Item = PathBuf>) -> serde_json::Value {
    let text = files.into_iter().find_map(|file| std::fs::read(file).ok()).unwrap_or_default();
    serde_saphyr::from_str(&tribunal_core::text::decode(&text).text).unwrap_or_default()
}

/// Some forges know a draft by how its title starts.
fn without_prefix<'a>(title: &'a str, prefixes: &[&str]) -> &'a str {
    let has = |it: &&&str| title.get(..it.len()).is_some_and(|own| own.eq_ignore_ascii_case(it));
    let rest = prefixes.iter().find(has).map(|prefix| title[prefix.len()..].trim_start());
    rest.map_or(title, |rest| without_prefix(rest, prefixes))
}

fn is_a_pull(number: u64) -> Error {
    Error::usage(format!("#{number} is a pull request"))
        .hint(format!("see `tribunal review --pr {number}`"))
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
