//! Tribunal inside an editor: the MCP server, and the hooks of the Claude Code plugin.
//!
//! The server owns no run. Each has a detached process, so that a server may die, or have a twin.
//!
//! Internal to Tribunal: this crate offers no stable API.

mod elicit;
pub mod hook;
mod library;
mod server;
mod tool;
mod tools;
mod transport;

pub use tools::Toolset;
pub use transport::{serve_http, serve_stdio};
