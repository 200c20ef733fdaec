//! Reaching the server, and saying why that fails.

use std::path::PathBuf;
use std::time::Duration;

use temporalio_client::errors::ClientConnectError;
use temporalio_client::tonic::{Code, Status};
use temporalio_client::{
    Client, ClientOptions, ClientTlsOptions, Connection, ConnectionOptions, TlsOptions, Url,
};
use tribunal_core::text::one_line;
use tribunal_core::workers::WorkerSettings;
use tribunal_core::{Context, Error, Result};
use tribunal_process::secrets::WORKERS_KEY;

/// For any call but a long poll.
pub const TIMEOUT: Duration = Duration::from_secs(15);

pub async fn connect(settings: &WorkerSettings, identity: &str) -> Result<Client> {
    let key = std::env::var(WORKERS_KEY).ok().filter(|key| !key.is_empty());
    let (scheme, place) = settings.address.split_once("://").unwrap_or(("", &settings.address));
    let has_certificate = settings.ca_file.is_some() || settings.cert_file.is_some();
    let is_secure = settings.tls.unwrap_or(key.is_some() || has_certificate || scheme == "https");
    let url = Url::parse(&format!("{}://{place}", if is_secure { "https" } else { "http" }));
    let url = url.ok().filter(|url| url.port_or_known_default().is_some() && place.contains(':'));
    let url = url.filter(|url| url.username().is_empty()).ok_or_else(|| {
        Error::usage("the Temporal address is not a host and a port")
            .hint("give one such as localhost:7233")
    })?;
    let options = ConnectionOptions::new(url)
        .identity(identity.to_owned())
        .maybe_api_key(key)
        .maybe_tls_options(is_secure.then(|| tls(settings)).transpose()?)
        .connect_timeout(TIMEOUT)
        .build();
    let connection = within_timeout(settings, async {
        Connection::connect(options).await.map_err(|cause| match cause {
            ClientConnectError::SystemInfoCallError(status) => refusal(settings, &status),
            cause => unreachable(settings, &deepest(&cause)),
        })
    });
    Client::new(connection.await?, ClientOptions::new(&settings.namespace).build())
        .could_not("make a Temporal client")
}

fn tls(settings: &WorkerSettings) -> Result<TlsOptions> {
    let read = |file: &Option<PathBuf>| {
        let read =
            |file: &PathBuf| std::fs::read(file).could_not(format!("read {}", file.display()));
        file.as_ref().map(read).transpose().map_err(Error::into_usage)
    };
    let client = match (read(&settings.cert_file)?, read(&settings.key_file)?) {
        (Some(cert), Some(key)) => {
            Some(ClientTlsOptions::builder().client_cert(cert).client_private_key(key).build())
        }
        (None, None) => None,
        _ => {
            return Err(
                Error::usage("[workers] has only one of cert_file and key_file").hint("give both")
            );
        }
    };
    Ok(TlsOptions::builder()
        .maybe_server_root_ca_cert(read(&settings.ca_file)?)
        .maybe_domain(settings.server_name.clone())
        .maybe_client_tls_options(client)
        .build())
}

pub async fn within_timeout<T>(
    settings: &WorkerSettings,
    call: impl Future<Output = Result<T>>,
) -> Result<T> {
    let answer = tokio::time::timeout(TIMEOUT, call).await;
    answer.unwrap_or_else(|_| Err(unreachable(settings, "it does not answer")))
}

pub fn refusal(settings: &WorkerSettings, status: &Status) -> Error {
    let WorkerSettings { address, namespace, .. } = settings;
    let refused =
        || Error::usage(format!("Temporal at {address}: {}", one_line(status.message(), 300)));
    match status.code() {
        Code::Unauthenticated | Code::PermissionDenied => {
            refused().hint(format!("set {WORKERS_KEY} to a key for the namespace `{namespace}`"))
        }
        Code::NotFound => refused().hint("check [workers] namespace"),
        Code::InvalidArgument => refused().hint("check [workers] in your config"),
        _ => unreachable(settings, &deepest(status)),
    }
}

pub fn unreachable(settings: &WorkerSettings, cause: &str) -> Error {
    let (address, cause) = (&settings.address, one_line(cause, 200));
    Error::failed(format!("could not reach Temporal at {address}: {cause}"))
        .hint("start the server, or check [workers] address and tls")
}

fn deepest(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), deepest)
}
