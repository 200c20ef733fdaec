//! What a backend must say about itself, and what it may do in its own way.

use async_trait::async_trait;
use tribunal_core::Result;
use tribunal_core::backend::{Backend, Preset};
use tribunal_core::budget::TurnUsage;
use tribunal_core::turn::{Agent, Ask, McpServer, TurnError};
use tribunal_process::{ExitReason, Job, OutputState, Spool};

use crate::backends::command;
use crate::call::{Answer, Call, Invocation, Parser};
use crate::own_files::Needs;
use crate::{BackendSettings, probe, runner};

pub struct Capabilities {
    /// Those that need no configuration.
    pub programs: &'static [Program],
    /// Of the keys of [`BackendSettings`] that only some backends have.
    pub config_keys: &'static [&'static str],
    pub takes_max_turns: bool,
    pub takes_mcp_servers: bool,
    /// A rate limit holds for one model, and not for the whole account.
    pub limits_each_model: bool,
    /// Is tried first when a role's own model is limited.
    pub fallback_model: Option<&'static str>,
    /// It can say that it has no login, and so may be chosen as a reviewer unasked.
    pub reports_login: bool,
    pub other_vendors: OtherVendors,
    pub is_run_by_editor: bool,
    /// The words on stderr are all that tells one failure from another.
    pub fails_on_stderr: bool,
    /// Where Tribunal has no sandbox, its commands run in one that has no network.
    pub own_sandbox_is_offline: bool,
}

/// When other vendors may review a backend's work, besides those in the user's `[backends]`.
/// Whoever chose a program or a server of their own may have done so to keep their code from them.
pub enum OtherVendors {
    ByDefault,
    /// With `review.other_vendor = true`.
    OnRequest,
    Never,
}

/// An agent's program that Tribunal knows by name.
pub struct Program {
    pub name: &'static str,
    pub preset: Option<Preset>,
    pub command: &'static str,
    pub vendor: &'static str,
    pub install_hint: &'static str,
    pub login_command: &'static str,
    pub key_variable: &'static str,
}

impl Capabilities {
    pub(crate) const DEFAULT: Self = Self {
        programs: &[],
        config_keys: &["command", "login"],
        takes_max_turns: false,
        takes_mcp_servers: false,
        limits_each_model: false,
        fallback_model: None,
        reports_login: false,
        other_vendors: OtherVendors::ByDefault,
        is_run_by_editor: false,
        fails_on_stderr: false,
        own_sandbox_is_offline: false,
    };
}

pub type Listener<'a> = &'a mut (dyn FnMut(&[u8]) -> OutputState + Send);

/// The defaults start a program that speaks the `command` protocol. Another CLI replaces
/// `invocation` and `parser`; a backend that starts no program replaces `run` and `adopt`.
#[async_trait]
pub trait Driver: Sync {
    fn capabilities(&self) -> Capabilities;

    fn program(&self, backend: &Backend) -> Option<&'static Program> {
        self.capabilities().programs.iter().find(|program| program.preset == backend.preset)
    }

    fn vendor(&self, backend: &Backend) -> Option<&'static str> {
        self.program(backend).map(|program| program.vendor)
    }

    /// Fills in what is particular to this kind.
    fn configure(&self, backend: &mut Backend, settings: &BackendSettings) -> Result<()> {
        let usual = self.program(backend).map(|program| vec![program.command.to_owned()]);
        backend.command = settings.command.clone().or(usual).unwrap_or_default();
        if backend.command.is_empty() {
            return Err(crate::settings::invalid(&backend.name, "has no command")
                .hint("add one such as command = [\"python3\", \"/path/to/agent.py\"]"));
        }
        Ok(())
    }

    fn is_installed(&self, backend: &Backend) -> Result<()> {
        probe::locate(backend).map(drop).map_err(|error| match self.program(backend) {
            Some(program) => error.hint(program.install_hint),
            None => error,
        })
    }

    /// Who pays for the turns, in words. Nothing if it has no login.
    async fn payer(&self, backend: &Backend) -> Option<String> {
        probe::subscription_or(backend, "whatever account its program uses")
    }

    fn login_hint(&self, backend: &Backend) -> String {
        match self.program(backend) {
            Some(program) => probe::log_in_with(program.login_command, program.key_variable),
            None => format!("renew the login that `{}` uses", backend.command.join(" ")),
        }
    }

    /// Whether its own settings define a server that Tribunal's only name.
    fn knows_server(&self, _: &McpServer) -> bool {
        true
    }

    /// What its program gets of the user's files and variables.
    fn needs(&self, _: &Call) -> Needs {
        Needs::default()
    }

    fn invocation(&self, call: &Call) -> Result<Invocation> {
        Ok(command::invocation(call))
    }

    fn parser(&self, _budget_usd: Option<f64>) -> Box<dyn Parser> {
        Box::new(command::Output::default())
    }

    /// Runs the program. The error says why it was ended, if it was stuck or broke its protocol.
    async fn run_job(
        &self,
        call: &Call<'_>,
        mut job: Job,
        stdin: &str,
        listen: Listener<'_>,
    ) -> Result<(ExitReason, Option<TurnError>)> {
        job.stdin(call.spool.write("stdin", stdin)?);
        Ok((job.run(call.stop, listen).await?, None))
    }

    /// The share of a resumed call, where the program reports sums over its conversation.
    fn usage_since(&self, _before: TurnUsage, now: TurnUsage) -> TurnUsage {
        now
    }

    async fn run(&self, call: &Call<'_>) -> Result<Answer> {
        runner::run_program(self, call).await
    }

    /// The answer in a spool whose agent has ended.
    fn adopt(&self, agent: &Agent, ask: &Ask, spool: &Spool) -> Answer {
        runner::adopt_output(self, agent, ask, spool)
    }
}
