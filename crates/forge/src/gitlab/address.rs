//! The GitLab servers that the user's `glab` knows, and reaching them through it.

use std::path::PathBuf;

use async_trait::async_trait;
use tokio::process::Command;
use tribunal_core::forge::Target;
use tribunal_core::text::one_line;
use tribunal_core::{Error, Result};

use super::GitLab;
use crate::api::{Api, Request, Response, Transport, run_program, text};
use crate::{Forge, ForgeContext, Provider, config_folders, first_yaml, host_in, variable};

const PUBLIC: &str = "gitlab.com";

pub struct GitLabProvider;

/// The server that a token in the environment is for.
fn usual_server() -> String {
    let names = ["GITLAB_HOST", "GITLAB_URI", "GL_HOST", "CI_SERVER_FQDN"];
    names.into_iter().find_map(variable).unwrap_or(PUBLIC.to_owned())
}

/// As `glab` names it, which may be with a port. Any other host must not be sent a token.
fn server_at(host: &str) -> Option<String> {
    let own = variable("GLAB_CONFIG_DIR").map(PathBuf::from);
    let folders = own.into_iter().chain(config_folders().into_iter().map(|it| it.join("glab-cli")));
    let settings = first_yaml(folders.map(|it| it.join("config.yml")));
    let logins = settings["hosts"].as_object().into_iter().flatten();
    let logins = logins.map(|(name, login)| (name.clone(), text(&login["ssh_host"])));
    let mut known =
        [usual_server(), PUBLIC.to_owned()].map(|it| (it, String::new())).into_iter().chain(logins);
    known.find(|(name, ssh_host)| host_in(name) == host || host_in(ssh_host) == host).map(|it| it.0)
}

impl Provider for GitLabProvider {
    fn name(&self) -> &'static str {
        "gitlab"
    }

    fn open(&self, target: &Target, context: ForgeContext) -> Result<Box<dyn Forge>> {
        let repository = crate::repository_of(target)?;
        let host = repository.host.clone();
        let glab = Glab { server: server_at(&host).unwrap_or(host.clone()) };
        let api = Api { host, context, transport: Box::new(glab), page_size: "per_page=100" };
        Ok(Box::new(GitLab::new(api, &repository.repo)))
    }

    fn of_remote(&self, host: &str, path: &[&str]) -> Option<Target> {
        let host = if host == "altssh.gitlab.com" { PUBLIC } else { host };
        crate::hosted(self, &host_in(&server_at(host)?), path)
    }

    fn of_item<'a>(&self, host: &str, path: &[&'a str]) -> Option<(Result<Target>, &'a str)> {
        let (project, item) = path.split_at(path.iter().position(|part| *part == "-")?);
        let [_, "issues" | "work_items" | "merge_requests", number, ..] = item else { return None };
        let unknown = || {
            Error::usage(format!("{host} is not known as a GitLab host"))
                .hint(format!("if it is one, run `glab auth login --hostname {host}`"))
        };
        Some((self.of_remote(host, project).ok_or_else(unknown), number))
    }

    /// A fork may be in any group, and under any name.
    fn owner(&self, target: &Target) -> Option<String> {
        Some(target.repository.as_ref()?.repo.clone())
    }
}

struct Glab {
    server: String,
}

#[async_trait]
impl Transport for Glab {
    async fn request(&self, request: Request<'_>, context: &ForgeContext) -> Result<Response> {
        let mut command = Command::new("glab");
        // `--hostname` takes no port. Outside any repository, no remote can choose another server.
        command.arg("api").env("GITLAB_HOST", &self.server).current_dir("/");
        command.envs([("GLAB_CHECK_UPDATE", "false"), ("GLAB_SEND_TELEMETRY", "false")]);
        if host_in(&self.server) != host_in(&usual_server()) {
            // `glab` would send them to any server.
            for name in ["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "OAUTH_TOKEN", "GITLAB_API_HOST"] {
                command.env_remove(name);
            }
        }
        run_program(command, request, context).await?.map_err(|output| {
            match one_line(&String::from_utf8_lossy(&output.stderr), 300) {
                said if said.contains("Unauthenticated") => self.no_login(),
                said => Error::failed(format!("glab failed: {said}")),
            }
        })
    }

    fn no_login(&self) -> Error {
        let server = &self.server;
        Error::usage(format!("glab is not logged in to {server}, or its token lacks a right")).hint(
            format!(
                "run `glab auth login --hostname {server}`, or set GITLAB_HOST and GITLAB_TOKEN"
            ),
        )
    }
}
