//! Registering the MCP server with editors. Only text is added, so every other byte stays.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tribunal_core::text::slug;
use tribunal_core::{Error, Result};

use super::Addition;
use crate::output::TextFile;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Host {
    Claude,
    Desktop,
    Codex,
    Cursor,
}

/// Codex gives a server only the variables that are named.
const CODEX: &str = r#"[mcp_servers.tribunal]
command = "tribunal"
args = ["mcp"]
env_vars = ["TRIBUNAL_HOME", "TRIBUNAL_TURN", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "CODEX_HOME", "CODEX_API_KEY", "ANTHROPIC_API_KEY", "GH_TOKEN"]
"#;

impl Host {
    pub fn installed() -> Vec<Self> {
        let (home, on_path) = (std::env::home_dir().unwrap_or_default(), |name: &str| {
            std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
                .any(|dir| dir.join(name).is_file())
        });
        let found = [
            (Self::Claude, on_path("claude")),
            (Self::Desktop, desktop_folder().is_dir()),
            (Self::Codex, on_path("codex")),
            (Self::Cursor, home.join(".cursor").is_dir()),
        ];
        found.into_iter().filter_map(|(host, is_there)| is_there.then_some(host)).collect()
    }

    /// Nothing if it is registered already.
    pub(super) fn addition(self, root: &Path) -> Result<Option<Addition>> {
        let path = match self {
            Self::Claude => ".mcp.json".to_owned(),
            Self::Codex => ".codex/config.toml".to_owned(),
            Self::Cursor => ".cursor/mcp.json".to_owned(),
            Self::Desktop => {
                desktop_folder().join("claude_desktop_config.json").display().to_string()
            }
        };
        let file = if self == Self::Desktop {
            TextFile::open(path.as_ref())
        } else {
            TextFile::open_within(root, &path)
        }?;
        let unusable = || {
            Error::usage(format!("{path} cannot be read, and stays as it is"))
                .hint("fix it, or add the server `tribunal mcp` by hand")
        };
        let (name, entry) = match self {
            Self::Codex => {
                let parse = |text: &str| text.parse::<toml::Table>().map_err(|_| unusable());
                let old = parse(file.text.as_deref().unwrap_or_default())?;
                if old.get("mcp_servers").is_some_and(|servers| servers.get("tribunal").is_some()) {
                    return Ok(None);
                }
                parse(&file.with_added(CODEX))?;
                return Ok(Some(Addition::at_the_end(file, path, CODEX)));
            }
            // It starts in no project, and with hardly any PATH.
            Self::Desktop => {
                let project = slug(&root.file_name().unwrap_or_default().to_string_lossy());
                let (program, path) = (std::env::current_exe().ok(), std::env::var("PATH").ok());
                let entry = json!({"command": program, "args": ["mcp", "--dir", root], "env": {"PATH": path}});
                (format!("tribunal-{project}"), entry)
            }
            Self::Cursor => (
                "tribunal".to_owned(),
                json!({"command": "tribunal", "args": ["mcp", "--dir", "${workspaceFolder}"]}),
            ),
            Self::Claude => {
                ("tribunal".to_owned(), json!({"command": "tribunal", "args": ["mcp"]}))
            }
        };
        let Some(old) = file.text.as_deref().filter(|text| !text.trim().is_empty()) else {
            let text = format!("{:#}\n", json!({"mcpServers": {name: entry}}));
            return Ok(Some(Addition::at_the_end(file, path, &text)));
        };
        let mut wanted: Value = serde_json::from_str(old)
            .ok()
            .filter(|it: &Value| {
                it.is_object() && it.get("mcpServers").is_none_or(Value::is_object)
            })
            .ok_or_else(unusable)?;
        if wanted["mcpServers"].get(&name).is_some() {
            return Ok(None);
        }
        let pair = format!("{}: {entry}", json!(name));
        let text = if wanted.get("mcpServers").is_some() {
            format!("\n    {pair}")
        } else {
            format!("\n  \"mcpServers\": {{{pair}}}")
        };
        wanted["mcpServers"][&name] = entry;
        let places = old.match_indices('{').flat_map(|(at, _)| {
            [",", ""].map(|comma| (at + 1, file.styled(&format!("{text}{comma}"))))
        });
        let fits = |(at, text): &(usize, String)| {
            serde_json::from_str::<Value>(&[&old[..*at], text, &old[*at..]].concat())
                .is_ok_and(|now| now == wanted)
        };
        let (at, text) = { places }.find(fits).ok_or_else(unusable)?;
        Ok(Some(Addition { file, path, text, at }))
    }
}

fn desktop_folder() -> PathBuf {
    std::env::home_dir().unwrap_or_default().join(if cfg!(target_os = "macos") {
        "Library/Application Support/Claude"
    } else {
        ".config/Claude"
    })
}
