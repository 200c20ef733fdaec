//! The MCP servers that a role is given, in each CLI's own terms.

use serde_json::{Value, json};
use tribunal_core::backend::{Backend, BackendKind};
use tribunal_core::turn::McpServer;
use tribunal_core::{Error, Result};

/// Claude's own entry for a name that Tribunal's configuration does not define.
pub fn for_claude(server: &McpServer) -> Option<Value> {
    match (&server.command[..], &server.url) {
        ([program, args @ ..], _) => Some(json!({"command": program, "args": args})),
        (_, Some(url)) => Some(json!({"type": "http", "url": url})),
        _ => {
            let folder = std::env::var_os("CLAUDE_CONFIG_DIR")
                .map(Into::into)
                .or_else(std::env::home_dir)?;
            let settings: Value =
                serde_json::from_slice(&std::fs::read(folder.join(".claude.json")).ok()?).ok()?;
            settings["mcpServers"].get(&server.name).cloned()
        }
    }
}

/// The keys of an inline TOML table. They lie over Codex's own entry of that name.
pub fn for_codex(server: &McpServer) -> String {
    let place = match (&server.command[..], &server.url) {
        ([program, args @ ..], _) => format!(
            "command={},args={},env_vars={},",
            json!(program),
            json!(args),
            json!(server.env)
        ),
        (_, Some(url)) => format!("url={},", json!(url)),
        _ => String::new(),
    };
    format!(r#"{place}enabled=true,required=true,default_tools_approval_mode="approve""#)
}

pub fn for_acp(server: &McpServer) -> Value {
    let variable = |name: &String| Some(json!({"name": name, "value": std::env::var(name).ok()?}));
    match &server.command[..] {
        [program, args @ ..] => {
            json!({"name": server.name, "command": which::which(program).unwrap_or(program.into()), "args": args, "env": Vec::from_iter(server.env.iter().filter_map(variable))})
        }
        [] => json!({"type": "http", "name": server.name, "url": server.url, "headers": []}),
    }
}

pub fn require_known(server: &McpServer, backend: &Backend) -> Result<()> {
    if matches!(backend.kind, BackendKind::Cursor | BackendKind::Api) {
        return Err(Error::usage(format!(
            "{} cannot be given the MCP server `{}`",
            backend.name, server.name
        ))
        .hint("take it from the role's mcp_servers, or give the role another backend"));
    }
    let is_known = match backend.kind {
        _ if !server.command.is_empty() || server.url.is_some() => true,
        BackendKind::Claude => for_claude(server).is_some(),
        BackendKind::Codex => crate::codex::user_config()
            .get("mcp_servers")
            .is_some_and(|all| all.get(&server.name).is_some()),
        kind => kind != BackendKind::Acp,
    };
    let unknown = || {
        Error::usage(format!("{} knows no MCP server `{}`", backend.name, server.name))
            .hint(format!("define [mcp_servers.{}] in your own config.toml", server.name))
    };
    is_known.then_some(()).ok_or_else(unknown)
}
