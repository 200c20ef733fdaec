//! The registry of forges, and telling which one a remote, a name or an item's URL is on.

use tribunal_core::forge::Target;
use tribunal_core::text::one_line;
use tribunal_core::{Error, Result};
use url::Url;

use crate::{Forge, ForgeContext, Provider, gitea, github, gitlab, local};

/// The first that recognises an address has it. GitHub is last, since it takes unknown hosts.
const ALL: &[&dyn Provider] = &[
    &local::LocalProvider,
    &gitea::GiteaProvider,
    &gitlab::GitLabProvider,
    &github::GitHubProvider,
];

/// A run that a later version started may name another.
fn provider(target: &Target) -> Result<&'static dyn Provider> {
    ALL.iter().copied().find(|provider| provider.name() == target.forge).ok_or_else(|| {
        Error::usage(format!("there is no forge `{}`", target.forge)).hint("upgrade Tribunal")
    })
}

pub fn open(target: &Target, context: ForgeContext) -> Result<Box<dyn Forge>> {
    provider(target)?.open(target, context)
}

/// For a checkout that has no remote on any forge.
pub fn fallback() -> Target {
    local::target()
}

pub fn owner(target: &Target) -> Option<String> {
    provider(target).ok()?.owner(target)
}

pub fn of_remote(url: &str) -> Option<Target> {
    with_parts(url, |provider, host, path| provider.of_remote(host, path))
}

/// Also through the user's aliases: those of git in `expanded`, and those of SSH.
pub async fn of_aliased_remote(written: &str, expanded: &str) -> Option<Target> {
    if let Some(target) = of_remote(written).or_else(|| of_remote(expanded)) {
        return Some(target);
    }
    let mut url = parse(expanded).filter(|url| url.scheme().contains("ssh"))?;
    let mut ssh = tokio::process::Command::new("ssh");
    ssh.args(["-G", "--", url.host_str()?]).stdin(std::process::Stdio::null()).kill_on_drop(true);
    let said = tokio::time::timeout(std::time::Duration::from_secs(10), ssh.output()).await;
    let settings = String::from_utf8(said.ok()?.ok()?.stdout).ok()?;
    url.set_host(settings.lines().find_map(|line| line.strip_prefix("hostname "))).ok()?;
    of_remote(url.as_str())
}

/// Nothing for a remote that is a folder.
pub fn host_of(remote: &str) -> Option<String> {
    Some(parse(remote)?.host_str()?.to_owned()).filter(|host| !host.is_empty())
}

/// A name or a URL. `usual` is the checkout's own repository, whose host a short name means.
pub fn of_name(name: &str, usual: Option<&Target>) -> Option<Target> {
    if name.contains(':') {
        return of_remote(name.trim());
    }
    let parts = Vec::from_iter(name.trim().split('/'));
    ALL.iter().find_map(|provider| provider.of_name(&parts, usual))
}

/// The variable that names a repository for a forge's own program, and its value.
pub fn name_in_environment() -> Option<(&'static str, String)> {
    let mut variables = ALL.iter().filter_map(|provider| provider.repository_variable());
    variables.find_map(|name| Some((name, crate::variable(name)?)))
}

/// The repository of an issue or a pull request that is given by its URL.
pub fn of_item(item: &str) -> Result<Option<Target>> {
    item_url(item).map(|(target, _)| target).transpose()
}

/// Of `12`, `#12`, or the URL of an issue or a pull request.
pub fn number_of(item: &str) -> Result<u64> {
    let bare = item.trim().strip_prefix('#').unwrap_or(item.trim());
    number(bare).or_else(|| Some(item_url(item)?.1)).ok_or_else(|| {
        Error::usage(format!("`{}` is no issue or pull request", one_line(item, 100)))
            .hint("give its number or its URL")
    })
}

fn number(text: &str) -> Option<u64> {
    text.parse().ok().filter(|number| *number > 0 && !text.starts_with('+'))
}

fn item_url(item: &str) -> Option<(Result<Target>, u64)> {
    let url = Some(item.trim())
        .filter(|url| url.starts_with("http") && !url.contains(char::is_whitespace))?;
    with_parts(url, |provider, host, path| {
        provider.of_item(host, path).and_then(|(target, item)| Some((target, number(item)?)))
    })
}

/// Of `scheme://host/path` or `user@host:path`.
fn parse(url: &str) -> Option<Url> {
    match url.split_once(':')? {
        (host, _) if host.contains('/') => None,
        (host, path) if !path.starts_with("//") => Url::parse(&format!("ssh://{host}/{path}")).ok(),
        _ => Url::parse(url).ok(),
    }
}

/// Asks each forge about a URL's host and path.
fn with_parts<T>(url: &str, ask: impl Fn(&dyn Provider, &str, &[&str]) -> Option<T>) -> Option<T> {
    let url = parse(url)?;
    let host = url.host_str()?.to_lowercase();
    let path = Vec::from_iter(url.path_segments()?.filter(|part| !part.is_empty()));
    ALL.iter().find_map(|provider| ask(*provider, &host, &path))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_remote_is_recognised_in_each_of_gits_forms() {
        for url in [
            "https://github.com/o/r",
            "https://user:p@ss@WWW.GitHub.com:443/o/r.git/",
            "git://github.com/o/r.git",
            "git@github.com:o/r.git",
            "git@github.com:/o/r",
            "github.com:o/r",
            "ssh://git@ssh.github.com:443/o/r.git",
        ] {
            assert_eq!(of_remote(url).unwrap().to_string(), "o/r", "{url}");
        }
        for url in
            ["github.com/o/r", "file:///o/r", "https://github.com.invalid/o/r", "git@github.com:o"]
        {
            assert_eq!(of_remote(url), None, "{url}");
        }
    }

    #[test]
    fn targets_keep_their_stored_form() {
        let hosted = json!({"git_hub": {"host": "example.com", "repo": "o/r"}});
        for (name, stored) in [("local", json!("local")), ("example.com/o/r", hosted)] {
            let target = of_name(name, None).unwrap();
            assert_eq!(json!(target).to_string(), stored.to_string());
            assert_eq!(serde_json::from_value::<Target>(stored).unwrap(), target);
        }
    }
}
