//! Tribunal's own small agent, over a model's API. It runs in this process, so no child needs the
//! key. Only shell commands are children.

mod client;
mod files;
pub mod formats;
mod history;
pub mod providers;
mod session;
mod shell;
mod tools;

use async_trait::async_trait;
use tribunal_core::backend::Backend;
use tribunal_core::turn::{Agent, Ask, TurnError, TurnErrorKind};
use tribunal_core::{Context, Error, Result};
use tribunal_process::{ExitReason, Spool};

use crate::call::{Answer, Call};
use crate::driver::{Capabilities, Driver, OtherVendors};
use crate::{BackendSettings, probe};
use session::{ANSWER, Session, interrupted};

const CONFIG_KEYS: &[&str] =
    &["base_url", "format", "api_key_env", "context_tokens", "max_output_tokens", "prices"];

pub struct ModelApi;

#[async_trait]
impl Driver for ModelApi {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            config_keys: CONFIG_KEYS,
            takes_max_turns: true,
            limits_each_model: true,
            other_vendors: OtherVendors::OnRequest,
            ..Capabilities::DEFAULT
        }
    }

    fn vendor(&self, backend: &Backend) -> Option<&'static str> {
        providers::owner_of_key(key_variable(backend)?)
    }

    fn configure(&self, backend: &mut Backend, settings: &BackendSettings) -> Result<()> {
        providers::configure(backend, settings)
    }

    fn is_installed(&self, backend: &Backend) -> Result<()> {
        let Some(key) = key_variable(backend).filter(|key| !probe::is_set(key)) else {
            return Ok(());
        };
        Err(Error::usage(format!("the backend `{}` has no key", backend.name))
            .hint(format!("set {key}")))
    }

    async fn payer(&self, backend: &Backend) -> Option<String> {
        let base_url = &backend.api.as_ref()?.base_url;
        let payer = match key_variable(backend) {
            Some(key) => format!("the API key in {key}, billed by use, at {base_url}"),
            None => format!("whoever runs {base_url}"),
        };
        probe::subscription_or(backend, &payer)
    }

    fn login_hint(&self, backend: &Backend) -> String {
        match key_variable(backend) {
            Some(key) => format!("correct {key}"),
            None => {
                format!("name its key's variable in api_key_env under [backends.{}]", backend.name)
            }
        }
    }

    async fn run(&self, call: &Call<'_>) -> Result<Answer> {
        let api =
            call.agent.backend.api.as_ref().ok_or("it has no address").could_not("call a model")?;
        call.spool.write("stdout", "")?;
        // A child, so that the time limit ends a command as a stop does: with its whole tree, and awaited.
        let (stop, halt) = (call.stop, call.stop.child());
        let call = &Call { stop: &halt, ..*call };
        let mut session = Session::new(call, api);
        let time_is_up = async {
            tokio::time::sleep(call.limits.timeout.duration()).await;
            halt.request();
            std::future::pending().await
        };
        let reply = tokio::select! { reply = session.until_replied() => reply, never = time_is_up => never };
        if reply.is_err() && halt.is_requested() && !stop.is_requested() {
            let message = format!("the agent {}", ExitReason::TimedOut(call.limits.timeout));
            return session.keep(Err(TurnError::new(TurnErrorKind::TimedOut, message)));
        }
        session.keep(reply)
    }

    fn adopt(&self, _: &Agent, _: &Ask, spool: &Spool) -> Answer {
        spool.read_json(ANSWER).unwrap_or(Answer::of(Err(interrupted())))
    }
}

fn key_variable(backend: &Backend) -> Option<&str> {
    backend.api.as_ref()?.key_variable.as_deref()
}
