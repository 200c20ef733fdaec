//! What every request must pass, and what every response carries.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use tribunal_core::Error;
use tribunal_process::secrets::is_same_token;

use crate::app::{AppState, HttpError, Visitor};
use crate::tokens::Holder;
use crate::{pages, templates};

pub async fn guard(State(app): State<Arc<AppState>>, mut request: Request, next: Next) -> Response {
    let is_api = request.uri().path().starts_with("/api/");
    let mut response = match admit(&app, &request) {
        Ok(visitor) if visitor.holder == Holder::Ticket => {
            Redirect::to(&format!("/?token={}", app.token)).into_response()
        }
        Ok(visitor) => {
            request.extensions_mut().insert(visitor);
            next.run(request).await
        }
        Err(error) if is_api => error.into_response(),
        Err(error) => pages::refused(None, &error),
    };
    let policy = format!(
        "{}; script-src 'self'; connect-src 'self'; frame-ancestors 'none'",
        templates::style_policy()
    );
    let headers = [
        ("content-security-policy", policy.as_str()),
        ("cache-control", "no-store"),
        ("cross-origin-opener-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
        // The token is in the address.
        ("referrer-policy", "no-referrer"),
        ("x-content-type-options", "nosniff"),
    ];
    for (name, value) in headers {
        if let Ok(value) = HeaderValue::from_str(value) {
            response.headers_mut().append(name, value);
        }
    }
    response
}

fn admit(app: &AppState, request: &Request) -> Result<Visitor, HttpError> {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    // The port may differ at the near end of an SSH tunnel.
    let is_loopback = |host: &&str| {
        let (name, port) = host.split_once(':').unwrap_or((host, "80"));
        ["127.0.0.1", "localhost"].contains(&name) && port.parse::<u16>().is_ok()
    };
    let host = header(header::HOST).filter(is_loopback);
    if host.is_none()
        || header(header::ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != host)
    {
        let error = Error::usage("this request comes from another site, or names another host");
        let hint = format!("use http://127.0.0.1:{}", app.port);
        return Err(HttpError(StatusCode::FORBIDDEN, error.hint(hint)));
    }
    let bearer = header(header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
    let query = request.uri().query().unwrap_or_default();
    let in_url = query.split('&').find_map(|pair| pair.strip_prefix("token="));
    let visitor = |token: &str| {
        let holder = if is_same_token(&app.token, token) {
            Holder::Person
        } else {
            app.tokens.holder_of(token)?
        };
        Some(Visitor { token: token.to_owned(), holder })
    };
    bearer.or(in_url).and_then(visitor).ok_or_else(|| {
        let error = Error::usage("this link has no valid token");
        HttpError(
            StatusCode::UNAUTHORIZED,
            error.hint("`tribunal dashboard` prints one that works"),
        )
    })
}
