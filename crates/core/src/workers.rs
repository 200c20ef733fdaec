//! Workers on other machines: how they are reached, and what is kept of each step sent to one.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, HumanDuration, Result};

/// `[workers]` in the user's config.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WorkerSettings {
    /// Of the Temporal server, as `HOST:PORT`. The table is for the user's file only.
    pub address: String,
    /// Default: `default`.
    pub namespace: String,
    /// Default: `tribunal`.
    pub task_queue: String,
    /// Through which this machine's runs send their code: a git remote's name, or its URL.
    pub remote: Option<String>,
    /// The URLs of those that this machine serves as a worker.
    pub repositories: Vec<String>,
    /// Default: on with an API key, a certificate or an `https` address.
    pub tls: Option<bool>,
    /// The authority of the server's certificate, in PEM. Default: the system's.
    pub ca_file: Option<PathBuf>,
    /// A client certificate, in PEM.
    pub cert_file: Option<PathBuf>,
    /// Its key.
    pub key_file: Option<PathBuf>,
    /// On the server's certificate. Default: the host.
    pub server_name: Option<String>,
    /// How long a worker may be silent before its step is taken for lost. Default: `1m`.
    pub heartbeat: HumanDuration,
    /// For the server or a worker, before a run pauses. Default: `5m`.
    pub wait: HumanDuration,
}

impl Default for WorkerSettings {
    fn default() -> Self {
        Self {
            address: String::new(),
            namespace: "default".to_owned(),
            task_queue: "tribunal".to_owned(),
            remote: None,
            repositories: Vec::new(),
            tls: None,
            ca_file: None,
            cert_file: None,
            key_file: None,
            server_name: None,
            heartbeat: HumanDuration::minutes(1),
            wait: HumanDuration::minutes(5),
        }
    }
}

impl WorkerSettings {
    pub fn check(&self) -> Result<()> {
        let has_password = |url: &String| {
            let login =
                url.split_once("://").and_then(|(_, rest)| rest.split('/').next()?.split_once('@'));
            login.is_some_and(|(login, _)| login.contains(':') || url.starts_with("http"))
        };
        let (what, way_out) = if self.remote.is_none() && self.repositories.is_empty() {
            ("names no remote", "add remote = \"origin\"; on a worker, repositories = [\"URL\"]")
        } else if self.remote.is_some() && self.address.is_empty() {
            ("has no address", "add the Temporal server's, such as address = \"localhost:7233\"")
        } else if self.remote.iter().chain(&self.repositories).any(has_password) {
            ("has a login in a URL, which would be stored and shown", "use git's credential helper")
        } else if self.heartbeat.duration().as_secs() < 3 {
            ("has a heartbeat of under 3s", "raise it")
        } else {
            return Ok(());
        };
        Err(Error::usage(format!("[workers] {what}")).hint(way_out))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Worker {
    pub name: String,
    /// The system's mechanism; nothing if its steps run unconfined.
    pub sandbox: Option<String>,
}

/// One sending of a turn or of some gates.
#[derive(Debug, Clone, PartialEq)]
pub struct Dispatch {
    /// Unique in the journal.
    pub number: i64,
    pub step: String,
    /// What was sent: a turn by its number, gates by their digest.
    pub inputs: String,
    /// Nothing until one has taken it.
    pub worker: Option<Worker>,
    pub has_ended: bool,
}

impl Dispatch {
    pub fn inputs_of_turn(number: i64) -> String {
        format!("turn {number}")
    }
}

/// A repository's URL without its scheme, login, port and `.git`, so that two machines may reach
/// it in different ways, and no password travels.
pub fn repository_name(url: &str) -> String {
    let (host, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => url.split_once(':').filter(|(host, _)| !host.contains('/')).unwrap_or(("", url)),
    };
    let host = host.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or_default();
    format!("{}/{}", host.to_lowercase(), path.trim_matches('/').trim_end_matches(".git"))
}

#[cfg(test)]
mod tests {
    use super::repository_name;

    #[test]
    fn every_way_to_a_repository_gives_one_name() {
        for url in [
            "https://bot:s3cret@Example.com/team/app.git",
            "ssh://git@example.com:2222/team/app/",
            "git@example.com:team/app.git",
        ] {
            assert_eq!(repository_name(url), "example.com/team/app");
        }
        assert_eq!(repository_name("file:///srv/a:b.git"), repository_name("/srv/a:b.git/"));
    }
}
