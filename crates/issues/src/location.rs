//! Which repository has the issues, which has the pull requests, and where branches go.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tribunal_catalog::idd::{Facts, Idd};
use tribunal_catalog::pr_config;

use tribunal_core::event::EventKind;
use tribunal_core::forge::{ForgeSpec, PrStyle, Target};

use tribunal_core::text::one_line;
use tribunal_core::{Error, Result};
use tribunal_forge::{Forge, Setting, address};
use tribunal_git::Repo;

use tribunal_core::ids::digest;
use tribunal_process::Stop;
use tribunal_runtime::Session;

pub enum Located {
    One(Box<ForgeLocation>),
    Several(Vec<String>),
}

pub struct ForgeLocation {
    pub idd: Idd,
    pub issues: Target,
    pub pulls: Target,
    /// The remote to push to, and the one that has the pull requests' repository.
    pub remote: Option<String>,
    pub source: Option<String>,
    pub fork_owner: Option<String>,
    pub style: PrStyle,
    pub notices: Vec<String>,
    pub setting: Setting,
}

/// What a command says of its repository.
#[derive(Default)]
pub struct LocationHints<'a> {
    pub given: Option<&'a str>,
    /// An issue or a pull request, whose URL names its repository.
    pub item: Option<&'a str>,
    pub is_about_pulls: bool,
    pub facts: Facts<'a>,
    /// In place of the checkout's own settings.
    pub idd: Option<Idd>,
}

impl ForgeLocation {
    pub fn issues(&self) -> Box<dyn Forge> {
        tribunal_forge::open(&self.issues, self.setting.clone())
    }

    pub fn pulls(&self) -> Box<dyn Forge> {
        tribunal_forge::open(&self.pulls, self.setting.clone())
    }

    pub fn spec(&self) -> ForgeSpec {
        ForgeSpec {
            issues: self.issues.clone(),
            pulls: self.pulls.clone(),
            home: self.idd.home.to_string_lossy().into_owned(),
            remote: self.remote.clone(),
            fork_owner: self.fork_owner.clone(),
            style: self.style.clone(),
        }
    }
}

impl Located {
    /// For a command that can ask no question.
    pub fn one(self) -> Result<Box<ForgeLocation>> {
        match self {
            Self::One(location) => Ok(location),
            Self::Several(choices) => {
                Err(Error::usage(format!("the repository could be {}", choices.join(" or ")))
                    .hint("name it with --repo"))
            }
        }
    }
}

/// `dir` is where the user is, and `state` Tribunal's own folder.
pub async fn locate(
    repo: &Repo,
    dir: &Path,
    state: &Path,
    hints: LocationHints<'_>,
    session: &Session,
) -> Result<Located> {
    let (remotes, branch) = (repo.remotes().await?, repo.branch().await?);
    let (idd, style) = match hints.idd {
        Some(idd) => (idd, PrStyle::default()),
        None => {
            let mut idd = Idd::load(dir)?;
            let style = pr_config::load(repo.root(), &mut idd.remarks)?;
            (idd, style)
        }
    };
    let hosted: Vec<(&String, Target)> = remotes
        .iter()
        .filter_map(|remote| Some((&remote.name, address::of_remote(&remote.url)?)))
        .collect();
    let host = match hosted.first() {
        Some((_, Target::GitHub { host, .. })) => host.clone(),
        _ => address::default_host(),
    };
    let named = |name: &str, source: &str| {
        address::of_name(name, &host).ok_or_else(|| {
            Error::usage(format!("`{}` in {source} is no repository", one_line(name, 100)))
                .hint("write OWNER/NAME, or `local`")
        })
    };
    // A cloned repository must not choose the host that gets the user's token.
    let configured = |name: &String| {
        let fault = || {
            Error::usage(format!(
                "`github_repo` is `{}`, and must be OWNER/NAME",
                one_line(name, 100)
            ))
            .hint("mend .claude/.idd/local.json")
        };
        address::of_name(name, &host)
            .filter(|_| name.matches('/').count() <= 1 && !name.contains(':'))
            .ok_or_else(fault)
    };
    let (path, remote) = (dir.to_string_lossy(), remotes.first().map_or("", |remote| &remote.url));
    let facts =
        Facts { path: &path, remote, branch: branch.as_deref().unwrap_or_default(), ..hints.facts };
    let given = match (
        hints.item.and_then(address::of_item).and_then(|(target, _)| target),
        hints.given,
        std::env::var("GH_REPO").ok().filter(|name| !name.is_empty()),
    ) {
        (Some(target), ..) => Some(target),
        (_, Some(name), _) => Some(named(name, "--repo")?),
        (_, _, name) => name.map(|name| named(&name, "GH_REPO")).transpose()?,
    };
    if let Some(Target::GitHub { host, .. }) =
        given.as_ref().filter(|_| hints.item.is_some_and(|item| item.contains("://")))
        && !address::is_github(host)
    {
        return Err(Error::usage(format!("{host} is not known as a GitHub host"))
            .hint(format!("if it is one, run `gh auth login --hostname {host}`")));
    }
    let matching = idd
        .config
        .candidates
        .iter()
        .find(|candidate| candidate.when.as_ref().is_some_and(|when| when.holds(&facts)));
    let mut choices: Vec<Target> =
        match (&given, matching.map(|it| &it.github_repo).or(idd.config.github_repo.as_ref())) {
            (Some(target), _) => vec![target.clone()],
            (_, Some(name)) => vec![configured(name)?],
            _ if !idd.config.candidates.is_empty() && !hints.is_about_pulls => idd
                .config
                .candidates
                .iter()
                .map(|it| configured(&it.github_repo))
                .collect::<Result<_>>()?,
            _ => hosted.iter().map(|(_, target)| target.clone()).collect(),
        };
    choices.sort_by_key(|target| target.to_string().to_lowercase());
    choices.dedup_by(|a, b| is_same(a, b));
    let issues = match &choices[..] {
        [] => Target::Local,
        [only] => only.clone(),
        _ => return Ok(Located::Several(choices.iter().map(Target::to_string).collect())),
    };
    let has_the_code = issues == Target::Local
        || (hints.is_about_pulls && given.is_some())
        || hosted.iter().any(|(_, target)| is_same(target, &issues));
    let pulls = hosted
        .first()
        .filter(|_| !has_the_code)
        .map_or(issues.clone(), |(_, target)| target.clone());
    let is_offline = pulls == Target::Local && !choices.is_empty();
    let remote = remotes.first().filter(|_| !is_offline);
    let fork_owner = match remote.and_then(|remote| address::of_remote(&remote.url)) {
        Some(ref own @ Target::GitHub { ref repo, .. }) if !is_same(own, &pulls) => {
            repo.split('/').next().map(str::to_owned)
        }
        _ => None,
    };
    let remote = remote.map(|remote| remote.name.clone());
    let source = hosted
        .iter()
        .find(|(_, target)| is_same(target, &pulls))
        .map(|(name, _)| (*name).clone())
        .or(remote.clone());
    let listener = session.clone();
    let notice = move |text| listener.say(EventKind::Notice { text });
    let setting = setting(repo, state, &idd.home, &session.stop, Arc::new(notice));
    let notices = [idd.remarks.warnings.clone(), idd.remarks.unsupported_by_file()].concat();
    Ok(Located::One(Box::new(ForgeLocation {
        idd,
        issues,
        pulls,
        remote,
        source,
        fork_owner,
        style,
        notices,
        setting,
    })))
}

pub(crate) fn setting(
    repo: &Repo,
    state: &Path,
    home: &Path,
    stop: &Stop,
    notice: Arc<dyn Fn(String) + Send + Sync>,
) -> Setting {
    let lock =
        state.join("locks").join(format!("forge-{}", digest(home.as_os_str().as_encoded_bytes())));
    let max_wait = Duration::from_secs(15 * 60);
    Setting {
        repo: repo.clone(),
        home: home.to_owned(),
        lock,
        stop: stop.clone(),
        max_wait,
        notice,
    }
}

fn is_same(a: &Target, b: &Target) -> bool {
    a.to_string().eq_ignore_ascii_case(&b.to_string())
}

pub fn number_of(item: &str) -> Result<u64> {
    let number = address::of_item(item).map(|(_, number)| number);
    number.ok_or_else(|| {
        Error::usage(format!("`{}` is no issue or pull request", one_line(item, 100)))
            .hint("give its number or its URL")
    })
}
