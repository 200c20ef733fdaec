//! Starting the one server of a state folder, or finding it.

use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tribunal_catalog::places::Places;
use tribunal_core::{Context, Error, Result, RunId};
use tribunal_engine::Engine;
use tribunal_process::lock::Lock;

use crate::app::AppState;
use crate::tokens::{Holder, Tokens};
use crate::{actions, api, guard, pages, stream};

pub const DEFAULT_PORT: u16 = 35143;
const TIMEOUT: Duration = Duration::from_secs(5);

pub struct Dashboard {
    /// With its token.
    pub url: String,
    pub port: u16,
    /// Nothing if another process serves it.
    pub server: Option<Server>,
    tokens: Tokens,
}

pub struct Server {
    app: AppState,
    listener: TcpListener,
    _lock: Lock,
}

fn folder(places: &Places) -> PathBuf {
    places.state.join("dashboard")
}

fn link(port: u16, path: &str, token: &str) -> String {
    format!("http://127.0.0.1:{port}{path}?token={token}")
}

fn last_port(folder: &Path) -> Option<u16> {
    std::fs::read_to_string(folder.join("port")).ok()?.parse().ok()
}

impl Dashboard {
    /// With no `port`, the usual one, or any if another program has that.
    pub async fn open(places: Places, dir: &Path, port: Option<u16>) -> Result<Self> {
        let here = Engine::open(places.clone(), dir)?.project_here().await;
        let (folder, give_up) = (folder(&places), Instant::now() + TIMEOUT);
        let tokens = Tokens::in_folder(&folder);
        let lock = loop {
            if let Some(lock) =
                Lock::within(&folder.join("lock"), Duration::from_millis(50)).await?
            {
                break lock;
            } else if let Some(port) = last_port(&folder)
                && let Some(token) = exchange_ticket(port, &tokens.create(Holder::Ticket)?)
            {
                return Ok(Self { url: link(port, "/", &token), port, server: None, tokens });
            } else if Instant::now() > give_up {
                return Err(Error::failed(
                    "another process holds the dashboard, and does not answer",
                )
                .hint("end it, or bring it back with `fg` if it is suspended"));
            }
        };
        // Pages that are still open look for the server where it was.
        let ports = match port {
            None => vec![Some(DEFAULT_PORT), last_port(&folder), Some(0)],
            Some(0) => vec![last_port(&folder), Some(0)],
            Some(port) => vec![Some(port)],
        };
        let listener = listen(ports.into_iter().flatten())?;
        let port = listener.local_addr().could_not("listen")?.port();
        std::fs::write(folder.join("port"), port.to_string())
            .could_not("record the dashboard's port")?;
        let token = tokens.create(Holder::Person)?;
        let url = link(port, "/", &token);
        let app = AppState { places, here, tokens: tokens.clone(), port, token };
        Ok(Self { url, port, server: Some(Server { app, listener, _lock: lock }), tokens })
    }

    /// For a browser's command line, which other users of the machine can read.
    pub fn one_time_url(&self) -> Result<String> {
        Ok(link(self.port, "/", &self.tokens.create(Holder::Ticket)?))
    }
}

fn listen(ports: impl Iterator<Item = u16>) -> Result<TcpListener> {
    let mut last_error = Error::usage("there is no port to listen on");
    for port in ports {
        match TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .could_not(format_args!("listen on port {port}"))
        {
            Ok(listener) => return Ok(listener),
            Err(error) => last_error = error,
        }
    }
    Err(last_error.into_usage().hint("choose another with --port, or 0 for any"))
}

/// The running server's own token.
fn exchange_ticket(port: u16, ticket: &str) -> Option<String> {
    let mut server =
        TcpStream::connect_timeout(&(Ipv4Addr::LOCALHOST, port).into(), TIMEOUT).ok()?;
    server.set_read_timeout(Some(TIMEOUT)).ok()?;
    write!(
        server,
        "GET /?token={ticket} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nConnection: close\r\n\r\n"
    )
    .ok()?;
    let mut lines = BufReader::new(server).lines().map_while(Result::ok).take(50);
    lines.find_map(|line| Some(line.strip_prefix("location: /?token=")?.to_owned()))
}

impl Server {
    pub async fn serve(self) -> Result<()> {
        let app = Arc::new(self.app);
        let routes =
            pages::routes().merge(api::routes()).merge(actions::routes()).merge(stream::routes());
        let routes = routes
            .layer(axum::middleware::from_fn_with_state(app.clone(), guard::guard))
            .with_state(app);
        self.listener.set_nonblocking(true).could_not("listen")?;
        let listener = tokio::net::TcpListener::from_std(self.listener).could_not("listen")?;
        // Else a small event can wait for the acknowledgement of the one before.
        let listener =
            axum::serve::ListenerExt::tap_io(listener, |stream| _ = stream.set_nodelay(true));
        axum::serve(listener, routes).await.could_not("serve the dashboard")
    }
}

/// Unless one is up, serves it on a thread of its own until the process ends.
pub async fn serve_beside(dir: &Path) -> Result<()> {
    let Some(server) = Dashboard::open(Places::find()?, dir, None).await?.server else {
        return Ok(());
    };
    let serve = move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.could_not("start")?.block_on(server.serve())
    };
    std::thread::Builder::new().spawn(serve).map(drop).could_not("start the dashboard")
}

/// Links for an editor's replies. They cannot waive evidence or raise limits.
#[derive(Default)]
pub struct EditorLink(OnceLock<Option<String>>);

impl EditorLink {
    /// Nothing while no dashboard is up.
    pub fn to(&self, places: &Places, run: Option<&RunId>) -> Option<String> {
        let folder = folder(places);
        let port = last_port(&folder).filter(|_| Lock::is_held(&folder.join("lock")))?;
        let token = self.0.get_or_init(|| Tokens::in_folder(&folder).create(Holder::Editor).ok());
        Some(link(port, &run.map_or("/".to_owned(), |run| format!("/runs/{run}")), token.as_ref()?))
    }
}
