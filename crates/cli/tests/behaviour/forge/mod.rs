//! Issues and pull requests on the local tracker. There is no `gh` here, and no network.

mod issues;
mod pr;
mod tickets;
