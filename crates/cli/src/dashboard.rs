//! `dashboard`, and `show --html`.

use std::path::Path;

use clap::Args;
use serde_json::json;
use tribunal_catalog::places::Places;
use tribunal_core::{Context, Result};
use tribunal_engine::Engine;
use tribunal_web::{DEFAULT_PORT, Dashboard};

use crate::input::here;
use crate::output::Output;
use crate::page::{self, Page, Tone};
use crate::signals::Signals;
use crate::{exit, render};

#[derive(Args)]
pub struct DashboardArgs {
    /// On 127.0.0.1; 0 for any [default: 35143, or any if another program has that]
    #[arg(long)]
    port: Option<u16>,
    /// Print the URL, and open no browser
    #[arg(long)]
    no_open: bool,
}

pub async fn serve(args: DashboardArgs, json: bool) -> Result<u8> {
    let (signals, dashboard) =
        (Signals::catch()?, Dashboard::open(Places::find()?, &here()?, args.port).await?);
    let (url, port) = (&dashboard.url, dashboard.port);
    if json {
        page::print_json_lines(&[
            json!({"url": url, "port": port, "already_running": dashboard.server.is_none()}),
        ])?;
    } else {
        page::print_bytes(format!("{url}\n").as_bytes())?;
    }
    let remark = match dashboard.server {
        None => "The dashboard is already running there.".to_owned(),
        Some(_) if args.port.is_none() && port != DEFAULT_PORT => format!(
            "Another program has port {DEFAULT_PORT}. Ctrl-C ends the dashboard; runs go on."
        ),
        Some(_) => "Ctrl-C ends the dashboard; runs go on.".to_owned(),
    };
    Page::progress().line(Tone::Quiet, remark).print();
    if !args.no_open && open::that_detached(dashboard.one_time_url()?).is_err() {
        Page::progress()
            .line(Tone::Caution, "No browser could be opened; open the URL yourself.")
            .print();
    }
    if let Some(server) = dashboard.server {
        tokio::select! { served = server.serve() => served?, () = signals.stop.requested() => {} }
    }
    Ok(exit::SUCCESS)
}

pub async fn export(engine: &Engine, run: Option<&str>, file: &Path, out: Output) -> Result<u8> {
    let html = tribunal_web::export(engine, run).await?;
    if file.as_os_str() == "-" {
        return page::print_bytes(html.as_bytes()).map(|()| exit::SUCCESS);
    }
    let name = file.display().to_string();
    std::fs::write(file, html).could_not(format_args!("write {name}")).map_err(|error| {
        error.into_usage().hint("name a file in a folder that you can write to")
    })?;
    out.print(&json!({"file": name}), |_| render::text(&format!("Wrote {name}")))
}
