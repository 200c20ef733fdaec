//! Tribunal inside an editor: the MCP server, and the hooks of the Claude Code plugin.
//!
//! The server owns no run. Each has a detached process, so that a server may die, or run beside
//! another.
//!
//! Internal to Tribunal: this crate offers no stable API.

mod elicit;
pub mod hook;
mod resources;
mod server;
mod tool;
mod tools;
mod transport;

pub use tools::Toolset;
pub use transport::{serve_http, serve_stdio};
