//! Telling a GitHub repository from a remote's URL, an issue's URL or a name.

use std::path::PathBuf;

use tribunal_core::forge::{GITHUB, Target};
use tribunal_core::{Error, Result};

use super::GitHub;
use crate::{Forge, ForgeContext, Provider, variable};

pub struct GitHubProvider;

impl Provider for GitHubProvider {
    fn name(&self) -> &'static str {
        "git_hub"
    }

    fn open(&self, target: &Target, context: ForgeContext) -> Result<Box<dyn Forge>> {
        Ok(Box::new(GitHub::new(crate::repository_of(target)?, context)))
    }

    fn of_name(&self, parts: &[&str], usual: Option<&Target>) -> Option<Target> {
        // Another forge's host must not be sent this one's token.
        let usual = usual.filter(|it| it.forge == self.name());
        let usual = usual.and_then(|target| Some(target.repository.as_ref()?.host.clone()));
        match parts {
            [owner, name] => target(&usual.unwrap_or_else(default_host), owner, name),
            [host, owner, name] => target(&host.to_lowercase(), owner, name),
            _ => None,
        }
    }

    fn of_remote(&self, host: &str, path: &[&str]) -> Option<Target> {
        let ([owner, name], host) = (path, unaliased(host)) else { return None };
        target(host, owner, name).filter(|_| is_github(host))
    }

    fn of_item<'a>(&self, host: &str, path: &[&'a str]) -> Option<(Result<Target>, &'a str)> {
        let ([owner, name, "issues" | "pull", number, ..], host) = (path, unaliased(host)) else {
            return None;
        };
        let unknown = || {
            Error::usage(format!("{host} is not known as a GitHub host, nor as another forge"))
                .hint(format!(
                    "log in with `gh auth login --hostname {host}`, or with `glab` or `tea`"
                ))
        };
        Some((is_github(host).then_some(target(host, owner, name)?).ok_or_else(unknown), number))
    }

    fn repository_variable(&self) -> Option<&'static str> {
        Some("GH_REPO")
    }
}

fn default_host() -> String {
    variable("GH_HOST").unwrap_or(GITHUB.to_owned()).to_lowercase()
}

/// Any other host must not be sent the user's token.
fn is_github(host: &str) -> bool {
    let folder = (variable("GH_CONFIG_DIR").map(PathBuf::from))
        .or_else(|| Some(PathBuf::from(variable("XDG_CONFIG_HOME")?).join("gh")))
        .or_else(|| Some(std::env::home_dir()?.join(".config/gh")));
    let logins = || std::fs::read_to_string(folder?.join("hosts.yml")).ok();
    host == GITHUB
        || host == default_host()
        || logins().is_some_and(|logins| {
            logins.lines().any(|line| line.trim_end().strip_suffix(':') == Some(host))
        })
}

fn unaliased(host: &str) -> &str {
    if ["ssh.github.com", "www.github.com"].contains(&host) { GITHUB } else { host }
}

fn target(host: &str, owner: &str, name: &str) -> Option<Target> {
    crate::hosted(&GitHubProvider, host, &[owner, name])
}
