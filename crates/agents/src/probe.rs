//! Questions about an installed agent that cost no turn.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use tribunal_core::backend::Backend;
use tribunal_core::{Error, Result};

const TIMEOUT: Duration = Duration::from_secs(10);

pub const ON_SUBSCRIPTION: &str = "subscription; dollars are estimates";

pub fn locate(backend: &Backend) -> Result<PathBuf> {
    let program = backend.command.first().map_or("", String::as_str);
    let missing =
        format!("the program `{program}` of the backend `{}` was not found", backend.name);
    let hint = format!("correct `command` under [backends.{}]", backend.name);
    which::which(program).map_err(|_| Error::usage(missing).hint(hint))
}

pub fn log_in_with(command: &str, key: &str) -> String {
    if is_set(key) {
        format!("correct {key}, or unset it and run `{command}`")
    } else {
        format!("log in with `{command}`")
    }
}

pub fn subscription_or(backend: &Backend, payer: &str) -> Option<String> {
    Some(if backend.subscription { subscription("") } else { payer.to_owned() })
}

pub fn subscription(plan: &str) -> String {
    format!("your {plan}{ON_SUBSCRIPTION}")
}

pub fn key_instead_of_login(variable: &str) -> String {
    format!("the API key in {variable}, billed by use; it overrides any subscription")
}

pub fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty())
}

/// Stdout, then stderr.
pub async fn ask(backend: &Backend, question: &[&str]) -> Option<String> {
    let mut command = tokio::process::Command::new(locate(backend).ok()?);
    command.args(backend.command.iter().skip(1)).args(question);
    command.stdin(Stdio::null()).kill_on_drop(true);
    let output = tokio::time::timeout(TIMEOUT, command.output()).await.ok()?.ok()?;
    Some(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}
