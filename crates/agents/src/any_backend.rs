//! What the other crates ask of a backend, whichever it is.

use serde_json::Value;
use tribunal_core::backend::{Backend, BackendKind, Link};
use tribunal_core::budget::TurnUsage;
use tribunal_core::text::one_line;
use tribunal_core::turn::{Agent, Ask, McpServer, RoleAssignment, TurnError};
use tribunal_core::{Error, Result};
use tribunal_process::Spool;

use crate::backends::{capabilities, driver};
use crate::call::{Answer, Call};
use crate::probe::{ON_SUBSCRIPTION, ask};

pub async fn run(call: &Call<'_>) -> Result<Answer> {
    let checkout = format!("{}/", call.dir.display());
    let report = |text: String| (call.activity)(one_line(&text.replace(&checkout, ""), 200));
    driver(call.agent.backend.kind).run(&Call { activity: &report, ..*call }).await
}

/// The answer in a spool whose agent has ended.
pub fn adopt(agent: &Agent, ask: &Ask, spool: &Spool) -> Answer {
    driver(agent.backend.kind).adopt(agent, ask, spool)
}

pub fn vendor(backend: &Backend) -> Option<&'static str> {
    driver(backend.kind).vendor(backend)
}

/// Whether an editor takes any of their turns.
pub fn is_hosted(assignments: &[RoleAssignment]) -> bool {
    assignments.iter().any(|assignment| capabilities(&assignment.backend).is_run_by_editor)
}

/// A role's own backend and then its fallbacks, each with the name under which runs share its backoff.
pub fn chain(assignment: &RoleAssignment) -> Vec<(Link, String)> {
    let own = Link { backend: assignment.backend.clone(), model: assignment.model.clone() };
    let mut chain: Vec<(Link, String)> = Vec::new();
    for link in [own].into_iter().chain(assignment.fallbacks.clone()) {
        let is_by_model = capabilities(&link.backend).limits_each_model
            || chain.iter().any(|(earlier, _)| earlier.backend.name == link.backend.name);
        let limit = if is_by_model { link.to_string() } else { link.backend.name.clone() };
        chain.push((link, limit));
    }
    chain
}

/// What a backend's parser makes of some output: the reply, if there is one, and the usage.
pub fn parse<'a>(
    kind: BackendKind,
    pieces: impl Iterator<Item = &'a [u8]>,
) -> (Option<Result<Value, TurnError>>, TurnUsage) {
    let mut parser = driver(kind).parser(None);
    pieces.for_each(|piece| _ = parser.feed(piece, &mut drop));
    let parsed = parser.finish();
    (parsed.reply, parsed.usage)
}

pub struct Login {
    /// Who pays for the turns, in words.
    pub payer: String,
    /// The agent says that it has no login.
    pub missing: bool,
    pub is_subscription: bool,
}

/// The error says how to install it.
pub fn is_installed(backend: &Backend) -> Result<()> {
    driver(backend.kind).is_installed(backend)
}

pub fn require_known(server: &McpServer, backend: &Backend) -> Result<()> {
    let (driver, name) = (driver(backend.kind), &server.name);
    if !driver.capabilities().takes_mcp_servers {
        Err(Error::usage(format!("{} cannot be given the MCP server `{name}`", backend.name))
            .hint("take it from the role's mcp_servers, or give the role another backend"))
    } else if server.command.is_empty() && server.url.is_none() && !driver.knows_server(server) {
        Err(Error::usage(format!("{} knows no MCP server `{name}`", backend.name))
            .hint(format!("define [mcp_servers.{name}] in your own config.toml")))
    } else {
        Ok(())
    }
}

/// Nothing for a program that is not known to answer that.
pub async fn version(backend: &Backend) -> Result<Option<String>> {
    if driver(backend.kind).program(backend).is_none() {
        return Ok(None);
    }
    let answer = ask(backend, &["--version"]).await.unwrap_or_default();
    let is_version =
        |word: &&str| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.');
    let Some(version) = answer.split_whitespace().find(is_version) else {
        let (command, answer) = (backend.command.join(" "), one_line(&answer, 200));
        let message = format!("`{command} --version` gave no version: {answer}");
        return Err(Error::usage(message).hint("install it again"));
    };
    Ok(Some(one_line(version, 40)))
}

pub fn login_hint(backend: &Backend) -> String {
    driver(backend.kind).login_hint(backend)
}

pub async fn login(backend: &Backend) -> Login {
    let payer = driver(backend.kind).payer(backend).await;
    let missing = payer.is_none();
    let is_subscription =
        backend.subscription || payer.as_ref().is_some_and(|it| it.ends_with(ON_SUBSCRIPTION));
    let payer = payer.unwrap_or_else(|| format!("no login found; {}", login_hint(backend)));
    Login { payer: one_line(&payer, 200), missing, is_subscription }
}
