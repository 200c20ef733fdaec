//! Standard streams, and streamable HTTP on loopback.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::IntoResponse;
use rmcp::ServiceExt;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tribunal_core::{Context, Result};
use tribunal_process::secrets::is_same_token;

use crate::Toolset;
use crate::server::{LONGEST_MESSAGE, Server};

/// Until stdin closes.
pub async fn serve_stdio(dir: PathBuf, toolsets: &[Toolset]) -> Result<()> {
    let (mut writer, input) = tokio::io::duplex(1 << 16);
    // With room, so that a message just over the limit gets an error that names it.
    let transport = AsyncRwTransport::new_server(input, tokio::io::stdout())
        .with_max_line_length(2 * LONGEST_MESSAGE);
    let serving = async {
        // A client that leaves before it has said hello is no fault.
        if let Ok(service) = Server::new(dir, toolsets).serve(transport).await {
            let _ = service.waiting().await;
        }
    };
    let reading = async move {
        let _ = tokio::io::copy(&mut tokio::io::stdin(), &mut writer).await;
        drop(writer);
        // Quick calls still get their replies; a long poll does not hold the process.
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    };
    tokio::select! { () = serving => Ok(()), () = reading => Ok(()) }
}

/// `listening` hears the address. Every request needs `token`, as a bearer token or as `?token=`.
pub async fn serve_http(
    dir: PathBuf,
    toolsets: &[Toolset],
    port: u16,
    token: String,
    listening: impl FnOnce(SocketAddr) -> Result<()>,
) -> Result<()> {
    let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .await
        .could_not(format_args!("listen on port {port}"))
        .map_err(|error| error.into_usage().hint("choose another port, or 0 for any"))?;
    let (address, server) =
        (listener.local_addr().could_not("listen")?, Server::new(dir, toolsets));
    let origins =
        ["127.0.0.1", "localhost"].map(|host| format!("http://{host}:{}", address.port()));
    let config = StreamableHttpServerConfig::default()
        .with_allowed_origins(origins)
        .with_max_request_body_bytes(LONGEST_MESSAGE);
    let service = StreamableHttpService::new(
        move || Ok(server.clone()),
        Arc::new(LocalSessionManager::default()),
        config,
    );
    let guard = middleware::from_fn(move |request: Request, next: Next| {
        let bearer = request
            .headers()
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        let in_url = request.uri().query().and_then(|query| query.strip_prefix("token="));
        let is_allowed = bearer.or(in_url).is_some_and(|given| is_same_token(&token, given));
        async move {
            if is_allowed {
                next.run(request).await
            } else {
                (StatusCode::UNAUTHORIZED, "this needs the server's token\n").into_response()
            }
        }
    });
    listening(address)?;
    axum::serve(listener, axum::Router::new().nest_service("/mcp", service).layer(guard))
        .await
        .could_not("serve")
}
