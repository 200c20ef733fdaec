//! The Gitea and Forgejo servers that the user has a login for. No other is sent a token.

use std::io::Write;
use std::process::{Command, Stdio};

use tribunal_core::forge::Target;
use tribunal_core::{Error, Result};

use super::Gitea;
use crate::api::{Api, Direct, items, text};
use crate::{Forge, ForgeContext, Provider, config_folders, first_yaml, host_in, variable};

const LOG_IN: &str = "run `tea login add`, or set GITEA_INSTANCE_URL and GITEA_TOKEN";

pub struct GiteaProvider;

struct Login {
    url: String,
    ssh_host: String,
    token: String,
}

/// A token in the environment is for the server that is named there.
fn login_at(host: &str) -> Option<Login> {
    let pairs = [
        ("GITEA_INSTANCE_URL", "GITEA_TOKEN"),
        ("GITEA_SERVER_URL", "GITEA_SERVER_TOKEN"),
        ("FORGEJO_SERVER_URL", "FORGEJO_TOKEN"),
    ];
    let own = pairs.into_iter().filter_map(|(url, token)| {
        Some(Login { url: variable(url)?, token: variable(token)?, ssh_host: String::new() })
    });
    let settings = first_yaml(config_folders().iter().map(|it| it.join("tea/config.yml")));
    let of_tea = items(&settings["logins"]).iter().map(|login| {
        let [url, ssh_host, token] = ["url", "ssh_host", "token"].map(|key| text(&login[key]));
        // One that expires is for `tea` to renew.
        let token = if text(&login["refresh_token"]).is_empty() { token } else { String::new() };
        Login { url, ssh_host, token }
    });
    own.chain(of_tea).find(|it| host_in(&it.url) == host || host_in(&it.ssh_host) == host)
}

/// For a login that `tea` keeps in the system's key ring.
fn token_from_tea(url: &str) -> Option<String> {
    let (protocol, rest) = url.split_once("://")?;
    let mut tea = Command::new("tea");
    tea.args(["login", "helper", "get"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut tea = tea.stderr(Stdio::null()).spawn().ok()?;
    let host = rest.split('/').next()?;
    write!(tea.stdin.take()?, "protocol={protocol}\nhost={host}\n\n").ok()?;
    let said = String::from_utf8(tea.wait_with_output().ok()?.stdout).ok()?;
    said.lines().find_map(|line| Some(line.strip_prefix("password=")?.to_owned()))
}

impl Provider for GiteaProvider {
    fn name(&self) -> &'static str {
        "gitea"
    }

    fn open(&self, target: &Target, context: ForgeContext) -> Result<Box<dyn Forge>> {
        let repository = crate::repository_of(target)?;
        let host = repository.host.clone();
        let none = || Error::usage(format!("you have no login for {host}")).hint(LOG_IN);
        let Login { url, token, .. } = login_at(&host).ok_or_else(none)?;
        let token = Some(token).filter(|it| !it.is_empty()).or_else(|| token_from_tea(&url));
        let (base, token) =
            (format!("{}/api/v1/", url.trim_end_matches('/')), token.ok_or_else(none)?);
        let transport = Box::new(Direct::new(base, format!("token {}", token.trim()), LOG_IN)?);
        Ok(Box::new(Gitea::new(
            Api { host, context, transport, page_size: "limit=50" },
            &repository.repo,
        )))
    }

    /// The server may live below a path of its own.
    fn of_remote(&self, host: &str, path: &[&str]) -> Option<Target> {
        crate::hosted(self, &host_in(&login_at(host)?.url), path.last_chunk::<2>()?)
    }

    fn of_item<'a>(&self, host: &str, path: &[&'a str]) -> Option<(Result<Target>, &'a str)> {
        let at = path.iter().rposition(|part| ["issues", "pulls"].contains(part))?;
        Some((Ok(self.of_remote(host, &path[..at])?), path.get(at + 1)?))
    }
}
