//! Telling a GitHub repository from a remote's URL, an issue's URL or a name.

use std::path::PathBuf;

use tribunal_core::forge::{GITHUB, Target};

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn default_host() -> String {
    variable("GH_HOST").unwrap_or(GITHUB.to_owned()).to_lowercase()
}

/// Any other host must not be sent the user's token.
pub fn is_github(host: &str) -> bool {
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

/// The host and the parts of the path, of `https://host/path` or `user@host:path`.
fn parts(url: &str) -> Option<(String, Vec<&str>)> {
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => url.split_once(':')?,
    };
    let host = authority.rsplit('@').next()?.split(':').next()?.to_lowercase();
    let host = if ["ssh.github.com", "www.github.com"].contains(&&*host) {
        GITHUB.to_owned()
    } else {
        host
    };
    Some((
        host,
        path.split(['?', '#']).next()?.split('/').filter(|part| !part.is_empty()).collect(),
    ))
}

fn target(host: String, owner: &str, name: &str) -> Option<Target> {
    let name = name.strip_suffix(".git").unwrap_or(name);
    let is_plain = |part: &&str| {
        part.contains(|c| c != '.')
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    [&*host, owner, name]
        .iter()
        .all(is_plain)
        .then(|| Target::GitHub { host, repo: format!("{owner}/{name}") })
}

pub fn of_remote(url: &str) -> Option<Target> {
    match parts(url)? {
        (host, path) if path.len() == 2 && is_github(&host) => target(host, path[0], path[1]),
        _ => None,
    }
}

/// `local`, `owner/name` on `host`, `host/owner/name`, or a URL.
pub fn of_name(name: &str, host: &str) -> Option<Target> {
    match name.trim().split('/').collect::<Vec<_>>()[..] {
        ["local"] => Some(Target::Local),
        [owner, repo] if !owner.contains(':') => target(host.to_owned(), owner, repo),
        [host, owner, repo] if !host.contains(':') => target(host.to_lowercase(), owner, repo),
        _ => of_remote(name.trim()),
    }
}

/// `12`, `#12`, or the URL of an issue or a pull request, which names its repository too.
pub fn of_item(text: &str) -> Option<(Option<Target>, u64)> {
    let number =
        |text: &str| text.parse().ok().filter(|number| *number > 0 && !text.starts_with('+'));
    let text = text.trim();
    if let Some(number) = number(text.strip_prefix('#').unwrap_or(text)) {
        return Some((None, number));
    }
    let (host, path) =
        parts(text).filter(|_| text.starts_with("http") && !text.contains(char::is_whitespace))?;
    match path[..] {
        [owner, name, "issues" | "pull", item, ..] => {
            Some((Some(target(host, owner, name)?), number(item)?))
        }
        _ => None,
    }
}
