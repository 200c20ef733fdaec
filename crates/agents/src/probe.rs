//! Questions about an installed agent that cost no turn.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;
use tribunal_core::backend::{Api, Backend, BackendKind, Preset};
use tribunal_core::text::one_line;
use tribunal_core::{Error, Result};

use crate::{codex, text};

const PATIENCE: Duration = Duration::from_secs(10);

const ON_SUBSCRIPTION: &str = "subscription; dollars are estimates";

pub struct Login {
    /// Who pays for the turns, in words.
    pub payer: String,
    /// The agent says that it has no login.
    pub missing: bool,
    pub is_subscription: bool,
}

pub(crate) fn locate(backend: &Backend) -> Result<PathBuf> {
    let program = backend.command.first().map_or("", String::as_str);
    which::which(program).map_err(|_| {
        Error::usage(format!(
            "the program `{program}` of the backend `{}` was not found",
            backend.name
        ))
        .hint(match (backend.kind, backend.preset) {
            (BackendKind::Claude, _) => from_npm("@anthropic-ai/claude-code"),
            (BackendKind::Codex, _) => from_npm("@openai/codex"),
            (_, Some(Preset::Gemini)) => from_npm("@google/gemini-cli"),
            (_, Some(Preset::Opencode)) => from_npm("opencode-ai"),
            (BackendKind::Cursor, _) => "install the Cursor CLI; if it is named `agent`, set `command` under [backends.cursor]".to_owned(),
            _ => format!("correct `command` under [backends.{}]", backend.name),
        })
    })
}

fn from_npm(package: &str) -> String {
    format!("install it with `npm install -g {package}`")
}

/// The error says how to install it.
pub fn is_installed(backend: &Backend) -> Result<()> {
    match &backend.api {
        Some(Api { key_variable: Some(key), .. }) if !is_set(key) => {
            Err(Error::usage(format!("the backend `{}` has no key", backend.name))
                .hint(format!("set {key}")))
        }
        None if backend.kind != BackendKind::Host => locate(backend).map(drop),
        _ => Ok(()),
    }
}

/// Nothing for a program that is not known to answer that.
pub async fn version(backend: &Backend) -> Result<Option<String>> {
    if !matches!(backend.kind, BackendKind::Claude | BackendKind::Codex | BackendKind::Cursor)
        && backend.preset.is_none()
    {
        return Ok(None);
    }
    let answer = ask(backend, &["--version"]).await.unwrap_or_default();
    let is_version =
        |word: &&str| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.');
    match answer.split_whitespace().find(is_version) {
        Some(version) => Ok(Some(one_line(version, 40))),
        None => Err(Error::usage(format!(
            "`{} --version` gave no version: {}",
            backend.command.join(" "),
            one_line(&answer, 200)
        ))
        .hint("install it again")),
    }
}

pub fn login_hint(backend: &Backend) -> String {
    let (command, key) = match backend.kind {
        BackendKind::Claude => ("claude auth login", "ANTHROPIC_API_KEY".to_owned()),
        BackendKind::Codex => (
            "codex login",
            codex_provider().and_then(|(_, key)| key).unwrap_or("CODEX_API_KEY".to_owned()),
        ),
        BackendKind::Cursor => ("cursor-agent login", "CURSOR_API_KEY".to_owned()),
        _ if backend.preset == Some(Preset::Gemini) => ("gemini", "GEMINI_API_KEY".to_owned()),
        _ if backend.preset == Some(Preset::Opencode) => {
            ("opencode auth login", "OPENCODE_API_KEY".to_owned())
        }
        _ if let Some(api) = &backend.api => {
            let without = || {
                format!("name its key's variable in api_key_env under [backends.{}]", backend.name)
            };
            return api.key_variable.as_ref().map_or_else(without, |key| format!("correct {key}"));
        }
        _ => {
            return format!("renew the login that `{}` uses", backend.command.join(" "));
        }
    };
    if is_set(&key) {
        format!("correct {key}, or unset it and run `{command}`")
    } else {
        format!("log in with `{command}`")
    }
}

pub async fn login(backend: &Backend) -> Login {
    let payer = match backend.kind {
        BackendKind::Claude => claude_payer(backend).await,
        BackendKind::Codex => codex_payer(backend).await,
        BackendKind::Host => Some("your editor's own account".to_owned()),
        _ if backend.subscription => Some(subscription("")),
        _ if let Some(Api { key_variable, base_url, .. }) = &backend.api => {
            Some(match key_variable {
                Some(key) => format!("the API key in {key}, billed by use, at {base_url}"),
                None => format!("whoever runs {base_url}"),
            })
        }
        BackendKind::Cursor => Some("your Cursor account".to_owned()),
        _ => Some("whatever account its program uses".to_owned()),
    };
    Login {
        is_subscription: backend.subscription
            || payer.as_ref().is_some_and(|payer| payer.ends_with(ON_SUBSCRIPTION)),
        missing: payer.is_none(),
        payer: one_line(
            &payer.unwrap_or_else(|| format!("no login found; {}", login_hint(backend))),
            200,
        ),
    }
}

fn subscription(plan: &str) -> String {
    format!("your {plan}{ON_SUBSCRIPTION}")
}

fn key_instead_of_login(variable: &str) -> String {
    format!("the API key in {variable}, billed by use; it overrides any subscription")
}

async fn claude_payer(backend: &Backend) -> Option<String> {
    let answer = ask(backend, &["auth", "status"]).await.unwrap_or_default();
    let status: Value = serde_json::Deserializer::from_str(&answer)
        .into_iter()
        .next()
        .and_then(Result::ok)
        .unwrap_or_default();
    let (provider, key_source) = (text(&status["apiProvider"]), text(&status["apiKeySource"]));
    if !matches!(provider, "" | "firstParty") {
        return Some(format!("your {provider} account"));
    }
    if let Some(variable) = ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"]
        .into_iter()
        .find(|name| is_set(name) || *name == key_source)
    {
        return Some(key_instead_of_login(variable));
    }
    match (status["loggedIn"].as_bool(), status["subscriptionType"].as_str()) {
        (Some(false), _) => None,
        _ if !key_source.is_empty() => Some(format!("an API key from {key_source}, billed by use")),
        (_, Some(plan)) => Some(subscription(&format!("Claude {plan} "))),
        _ => Some("your Claude login".to_owned()),
    }
}

async fn codex_payer(backend: &Backend) -> Option<String> {
    match codex_provider() {
        Some((provider, Some(key))) => {
            return Some(format!("the key in {key}, at the provider `{provider}`"));
        }
        Some((provider, None)) => {
            return Some(format!("your account at the provider `{provider}`"));
        }
        None if is_set("CODEX_API_KEY") => return Some(key_instead_of_login("CODEX_API_KEY")),
        None => {}
    }
    // Never repeated, because it shows part of the key.
    match ask(backend, &["login", "status"]).await.unwrap_or_default() {
        status if status.contains("Not logged in") => None,
        status if status.contains("ChatGPT") => Some(subscription("ChatGPT ")),
        status if status.contains("API key") => {
            Some("the API key of your Codex login, billed by use".to_owned())
        }
        _ => Some("your Codex login".to_owned()),
    }
}

/// A provider other than OpenAI, and the variable that holds its key.
fn codex_provider() -> Option<(String, Option<String>)> {
    let config = codex::user_config();
    let name = config.get("model_provider")?.as_str().filter(|name| *name != "openai")?;
    let key = config
        .get("model_providers")
        .and_then(|providers| providers.get(name)?.get("env_key")?.as_str());
    Some((name.to_owned(), key.map(str::to_owned)))
}

fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty())
}

/// Stdout, then stderr.
async fn ask(backend: &Backend, question: &[&str]) -> Option<String> {
    let mut command = tokio::process::Command::new(locate(backend).ok()?);
    command
        .args(backend.command.iter().skip(1))
        .args(question)
        .stdin(Stdio::null())
        .kill_on_drop(true);
    let output = tokio::time::timeout(PATIENCE, command.output()).await.ok()?.ok()?;
    Some(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}
