//! Which repository has the issues, which has the pull requests, and where branches go.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tribunal_catalog::idd::{Facts, Idd};
use tribunal_catalog::pr_config;
use tribunal_core::event::EventKind;
use tribunal_core::forge::{ForgeSpec, PrStyle, Target};
use tribunal_core::ids::digest;
use tribunal_core::text::one_line;
use tribunal_core::{Error, Result};
use tribunal_forge::{Forge, ForgeContext, registry};
use tribunal_git::Repo;
use tribunal_process::Stop;
use tribunal_runtime::Session;

pub enum Located {
    One(Box<ForgeLocation>),
    Several(Vec<String>),
}

pub struct ForgeLocation {
    pub spec: ForgeSpec,
    pub issues: Box<dyn Forge>,
    pub pulls: Box<dyn Forge>,
    pub idd: Idd,
    pub context: ForgeContext,
    pub notices: Vec<String>,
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
    let (mut hosted, mut unknown) = (Vec::<(&String, Target)>::new(), None);
    for remote in &remotes {
        let expanded = repo.expanded_url(&remote.name).await?;
        match registry::of_aliased_remote(&remote.url, &expanded).await {
            Some(target) => hosted.push((&remote.name, target)),
            None => unknown = unknown.or(registry::host_of(&expanded)),
        }
    }
    let usual = hosted.first().map(|(_, target)| target);
    let named = |name: &str, source: &str| {
        registry::of_name(name, usual).ok_or_else(|| {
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
            .hint("fix .claude/.idd/local.json")
        };
        registry::of_name(name, usual)
            .filter(|_| name.matches('/').count() <= 1 && !name.contains(':'))
            .ok_or_else(fault)
    };
    let (path, remote) = (dir.to_string_lossy(), remotes.first().map_or("", |remote| &remote.url));
    let facts =
        Facts { path: &path, remote, branch: branch.as_deref().unwrap_or_default(), ..hints.facts };
    let given = match (
        hints.item.map_or(Ok(None), registry::of_item)?,
        hints.given,
        registry::name_in_environment(),
    ) {
        (Some(target), ..) => Some(target),
        (_, Some(name), _) => Some(named(name, "--repo")?),
        (_, _, set) => set.map(|(variable, name)| named(&name, variable)).transpose()?,
    };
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
        [] if let Some(host) = unknown => {
            return Err(Error::usage(format!("the remote at {host} is on no forge that you are logged in to"))
                .hint("log in there with `gh`, `glab` or `tea`, or keep issues in local files with `--repo local`"));
        }
        [] => registry::fallback(),
        [only] => only.clone(),
        _ => return Ok(Located::Several(choices.iter().map(Target::to_string).collect())),
    };
    let has_the_code = !issues.has_remote()
        || (hints.is_about_pulls && given.is_some())
        || hosted.iter().any(|(_, target)| is_same(target, &issues));
    let pulls = hosted
        .first()
        .filter(|_| !has_the_code)
        .map_or(issues.clone(), |(_, target)| target.clone());
    let is_offline = !pulls.has_remote() && !choices.is_empty();
    let remote = remotes.first().filter(|_| !is_offline);
    let pushed_to = hosted.iter().find(|(name, _)| remote.is_some_and(|it| it.name == **name));
    let fork_owner = pushed_to
        .filter(|(_, own)| !is_same(own, &pulls))
        .and_then(|(_, own)| registry::owner(own));
    let remote = remote.map(|remote| remote.name.clone());
    let source = hosted
        .iter()
        .find(|(_, target)| is_same(target, &pulls))
        .map(|(name, _)| (*name).clone())
        .or(remote.clone());
    let listener = session.clone();
    let notice = Arc::new(move |text| listener.say(EventKind::Notice { text }));
    let context = forge_context(repo, state, &idd.home, &session.stop, notice);
    let home = idd.home.to_string_lossy().into_owned();
    Ok(Located::One(Box::new(ForgeLocation {
        issues: registry::open(&issues, context.clone())?,
        pulls: registry::open(&pulls, context.clone())?,
        spec: ForgeSpec { issues, pulls, home, remote, fork_owner, source, style },
        notices: [idd.remarks.warnings.clone(), idd.remarks.unsupported_by_file()].concat(),
        idd,
        context,
    })))
}

pub(crate) fn forge_context(
    repo: &Repo,
    state: &Path,
    home: &Path,
    stop: &Stop,
    notice: Arc<dyn Fn(String) + Send + Sync>,
) -> ForgeContext {
    let lock =
        state.join("locks").join(format!("forge-{}", digest(home.as_os_str().as_encoded_bytes())));
    let max_wait = Duration::from_secs(15 * 60);
    ForgeContext {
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
