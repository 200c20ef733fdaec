//! `mcp` and `hook`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use tribunal_catalog::input::read_bytes_up_to;
use tribunal_core::{Error, MIB, Result};
use tribunal_process::secrets::random_token;

use crate::input::here;
use crate::{exit, page};

pub const HOOK: &str = "hook";

#[derive(Args)]
pub struct McpArgs {
    #[arg(
        long,
        value_enum,
        value_delimiter = ',',
        value_name = "LIST",
        default_value = "core,guidance,meetings"
    )]
    toolsets: Vec<Toolset>,
    /// Serve HTTP on this loopback port, or with 0 on any, and print the URL with its token
    #[arg(long, value_name = "PORT")]
    http: Option<u16>,
    /// Serve the dashboard too, unless one is up
    #[arg(long)]
    dashboard: bool,
    /// The project [default: this folder]
    #[arg(long, env = "CLAUDE_PROJECT_DIR", hide_env = true)]
    dir: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Toolset {
    /// Runs, their turns and their questions
    Core,
    /// Modes, specialists, skills and conventions, as CodingBuddy has them
    Guidance,
    /// Open Coleslaw's tools
    Meetings,
}

pub async fn mcp(args: McpArgs) -> Result<u8> {
    let dir = tribunal_engine::real_path(&here()?.join(args.dir.unwrap_or_default()));
    if !dir.is_dir() {
        return Err(Error::usage(format!("{} is not a folder", dir.display())).hint("check --dir"));
    }
    if args.dashboard {
        tribunal_web::serve_beside(&dir).await?;
    }
    let toolsets = args.toolsets.iter().map(|toolset| match toolset {
        Toolset::Core => tribunal_mcp::Toolset::Core,
        Toolset::Guidance => tribunal_mcp::Toolset::Guidance,
        Toolset::Meetings => tribunal_mcp::Toolset::Meetings,
    });
    let toolsets: Vec<_> = toolsets.collect();
    let Some(port) = args.http else {
        return tribunal_mcp::serve_stdio(dir, &toolsets).await.map(|()| exit::SUCCESS);
    };
    let token = match std::env::var("TRIBUNAL_MCP_TOKEN") {
        Ok(own)
            if own.len() >= 16
                && own.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) =>
        {
            own
        }
        Ok(_) => {
            return Err(Error::usage(
                "TRIBUNAL_MCP_TOKEN needs 16 or more letters, digits or hyphens",
            )
            .hint("fix or unset it"));
        }
        Err(_) => random_token()?,
    };
    let say =
        |address| page::print_bytes(format!("http://{address}/mcp?token={token}\n").as_bytes());
    tribunal_mcp::serve_http(dir, &toolsets, port, token.clone(), say).await.map(|()| exit::SUCCESS)
}

/// Always succeeds: another exit code could block the editor.
pub fn hook() -> u8 {
    let input = read_bytes_up_to(std::io::stdin(), 16 * MIB, "the hook's input")
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if let Some(answer) = tribunal_mcp::hook::answer(input) {
        let _ = page::print_json_lines(&[answer]);
    }
    exit::SUCCESS
}
