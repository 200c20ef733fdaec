//! Which repository has the issues, which has the pull requests, and where branches go.

use std::sync::Arc;

use tribunal_catalog::idd::{Facts, Idd};
use tribunal_catalog::pr_config;

use tribunal_core::event::EventKind;
use tribunal_core::forge::{Errand, ForgeSpec, PrStyle, Target};

use tribunal_core::text::one_line;
use tribunal_core::{Error, Result};
use tribunal_forge::{Forge, Setting, address};
use tribunal_git::Repo;

use super::ForgeCommand;
use crate::{Engine, Session};

pub enum Found {
    One(Box<Place>),
    Several(Vec<String>),
}

pub struct Place {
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
pub struct Wish<'a> {
    pub given: Option<&'a str>,
    /// An issue or a pull request, whose URL names its repository.
    pub item: Option<&'a str>,
    pub is_about_pulls: bool,
    pub facts: Facts<'a>,
    /// In place of the checkout's own settings.
    pub idd: Option<Idd>,
}

impl Place {
    pub fn issues(&self) -> Box<dyn Forge> {
        tribunal_forge::open(&self.issues, self.setting.clone())
    }

    pub fn pulls(&self) -> Box<dyn Forge> {
        tribunal_forge::open(&self.pulls, self.setting.clone())
    }

    pub fn spec(&self, errand: Errand) -> ForgeSpec {
        ForgeSpec {
            issues: self.issues.clone(),
            pulls: self.pulls.clone(),
            home: self.idd.home.to_string_lossy().into_owned(),
            remote: self.remote.clone(),
            fork_owner: self.fork_owner.clone(),
            style: self.style.clone(),
            errand,
        }
    }
}

impl Found {
    /// For a command that can ask no question.
    pub fn one(self) -> Result<Box<Place>> {
        match self {
            Self::One(place) => Ok(place),
            Self::Several(choices) => {
                Err(Error::usage(format!("the repository could be {}", choices.join(" or ")))
                    .hint("name it with --repo"))
            }
        }
    }
}

impl Engine {
    pub(super) async fn find_target(
        &self,
        repo: &Repo,
        command: &ForgeCommand,
        given: Option<&str>,
        session: &Session,
    ) -> Result<Found> {
        let wish = match command {
            ForgeCommand::NewIssue(new) => Wish {
                facts: Facts {
                    title: &new.title,
                    body: &new.body,
                    labels: &new.labels,
                    ..Facts::default()
                },
                ..Wish::default()
            },
            ForgeCommand::Issue(options) => Wish {
                item: options.issue.as_deref(),
                is_about_pulls: options.issue.is_none(),
                ..Wish::default()
            },
            ForgeCommand::Pr(_) => Wish { is_about_pulls: true, ..Wish::default() },
        };
        self.place(repo, Wish { given, ..wish }, session).await
    }

    pub(super) async fn place(
        &self,
        repo: &Repo,
        wish: Wish<'_>,
        session: &Session,
    ) -> Result<Found> {
        let (remotes, branch) = (repo.remotes().await?, repo.branch().await?);
        let (idd, style) = match wish.idd {
            Some(idd) => (idd, PrStyle::default()),
            None => {
                let mut idd = Idd::load(&self.dir)?;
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
        let (path, remote) =
            (self.dir.to_string_lossy(), remotes.first().map_or("", |remote| &remote.url));
        let facts = Facts {
            path: &path,
            remote,
            branch: branch.as_deref().unwrap_or_default(),
            ..wish.facts
        };
        let given = match (
            wish.item.and_then(address::of_item).and_then(|(target, _)| target),
            wish.given,
            std::env::var("GH_REPO").ok().filter(|name| !name.is_empty()),
        ) {
            (Some(target), ..) => Some(target),
            (_, Some(name), _) => Some(named(name, "--repo")?),
            (_, _, name) => name.map(|name| named(&name, "GH_REPO")).transpose()?,
        };
        if let Some(Target::GitHub { host, .. }) =
            given.as_ref().filter(|_| wish.item.is_some_and(|item| item.contains("://")))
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
        let mut choices: Vec<Target> = match (
            &given,
            matching.map(|it| &it.github_repo).or(idd.config.github_repo.as_ref()),
        ) {
            (Some(target), _) => vec![target.clone()],
            (_, Some(name)) => vec![configured(name)?],
            _ if !idd.config.candidates.is_empty() && !wish.is_about_pulls => idd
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
            _ => return Ok(Found::Several(choices.iter().map(Target::to_string).collect())),
        };
        let has_the_code = issues == Target::Local
            || (wish.is_about_pulls && given.is_some())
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
        let setting =
            Setting { notice: Arc::new(notice), ..self.setting(repo, &idd.home, &session.stop) };
        let notices = [idd.remarks.warnings.clone(), idd.remarks.unsupported_by_file()].concat();
        Ok(Found::One(Box::new(Place {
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
