//! Reaching GitHub through the user's `gh`.

use async_trait::async_trait;
use tokio::process::Command;
use tribunal_core::forge::GITHUB;
use tribunal_core::text::one_line;
use tribunal_core::{Error, Result};

use crate::ForgeContext;
use crate::api::{Request, Response, Transport, run_program};

const NEEDS_LOGIN: i32 = 4;

pub struct Gh {
    pub host: String,
}

impl Gh {
    fn command(&self) -> Command {
        let mut command = Command::new("gh");
        command.args(["api", "--hostname", &self.host]);
        for name in ["GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG"] {
            command.env_remove(name);
        }
        command.envs([
            ("GH_PROMPT_DISABLED", "1"),
            ("GH_NO_UPDATE_NOTIFIER", "1"),
            ("GH_TELEMETRY", "false"),
        ]);
        command
    }
}

#[async_trait]
impl Transport for Gh {
    async fn request(&self, request: Request<'_>, context: &ForgeContext) -> Result<Response> {
        if request.path.ends_with("/logs") {
            // A newer `gh` keeps a log with colours back without this flag, which an older one refuses.
            let mut command = self.command();
            command.arg("--allow-escape-sequences");
            if let Ok(response) = run_program(command, request, context).await? {
                return Ok(response);
            }
        }
        run_program(self.command(), request, context).await?.map_err(|output| {
            if output.status.code() == Some(NEEDS_LOGIN) {
                return self.no_login();
            }
            let said = one_line(&String::from_utf8_lossy(&output.stderr), 300);
            Error::failed(format!("gh failed: {said}"))
        })
    }

    fn no_login(&self) -> Error {
        let host =
            if self.host == GITHUB { String::new() } else { format!(" --hostname {}", self.host) };
        Error::usage(format!("gh is not logged in to {}; run `gh auth login{host}`", self.host))
    }
}
