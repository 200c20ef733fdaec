//! An HTTP client for requests that carry a key.

/// For the server at `url`. The error is the deepest cause.
pub fn client(url: &str) -> Result<reqwest::Client, String> {
    // A redirect would take the key along.
    let mut client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    if url.starts_with("http://") {
        // Loading the system's certificates takes time, and fails where there are none.
        client = client.tls_certs_only([]);
    }
    let place = url.split('/').nth(2).unwrap_or_default();
    let is_at = |host: &str| place == host || place.starts_with(&format!("{host}:"));
    if ["localhost", "127.0.0.1", "[::1]"].into_iter().any(is_at) {
        client = client.no_proxy();
    }
    client.build().map_err(|error| innermost(&error))
}

/// The outer errors only say that a request failed.
pub fn innermost(error: &dyn std::error::Error) -> String {
    error.source().map_or(error.to_string(), innermost)
}
