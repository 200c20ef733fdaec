//! HTTP on loopback, for the mocks of forges and trackers.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

/// A status, headers and a body. A string is sent as plain text.
pub type Reply = (u16, Vec<(&'static str, String)>, Value);

#[derive(Default)]
pub struct Message {
    /// Of a request, as in `GET /a?b`; of a response, its status.
    pub line: String,
    /// With their names in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Message {
    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(own, _)| own == name).map_or("", |(_, value)| value)
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

impl From<Reply> for Message {
    fn from((status, headers, body): Reply) -> Self {
        let kind = if body.is_string() { "text/plain" } else { "application/json" };
        let headers = headers.into_iter().chain([("content-type", kind.to_owned())]);
        Self {
            line: status.to_string(),
            headers: headers.map(|(name, value)| (name.to_owned(), value)).collect(),
            body: body.as_str().map_or(body.to_string(), str::to_owned).into_bytes(),
        }
    }
}

/// It stops when it is dropped.
pub struct Served(Arc<Server>);

impl Served {
    pub fn start(answer: impl FnMut(Message) -> Message + Send + 'static) -> Self {
        Self::on(Server::http("127.0.0.1:0").unwrap(), answer)
    }

    pub(crate) fn on(
        server: Server,
        mut answer: impl FnMut(Message) -> Message + Send + 'static,
    ) -> Self {
        let served = Self(Arc::new(server));
        let server = served.0.clone();
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let header =
                    |it: &Header| (it.field.to_string().to_lowercase(), it.value.to_string());
                let mut message = Message {
                    line: format!("{} {}", request.method(), request.url()),
                    headers: request.headers().iter().map(header).collect(),
                    body: Vec::new(),
                };
                // Whoever asks may be killed meanwhile.
                if request.as_reader().read_to_end(&mut message.body).is_ok() {
                    let Message { line, headers, body } = answer(message);
                    let mut response =
                        Response::from_data(body).with_status_code(line.parse::<u16>().unwrap());
                    for (name, value) in headers {
                        response.add_header(Header::from_bytes(name, value).unwrap());
                    }
                    let _ = request.respond(response);
                }
            }
        });
        served
    }

    /// As in `127.0.0.1:8000`.
    pub fn address(&self) -> String {
        self.0.server_addr().to_string()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.0.unblock();
    }
}

/// Nothing if nobody listens. HTTP/1.0 has no chunks, and ends a body by closing.
pub fn send(address: &str, request: &Message) -> Option<Message> {
    const OF_THE_CONNECTION: [&str; 4] =
        ["connection", "content-length", "expect", "transfer-encoding"];
    let mut head =
        format!("{} HTTP/1.0\r\ncontent-length: {}\r\n", request.line, request.body.len());
    for (name, value) in
        request.headers.iter().filter(|(name, _)| !OF_THE_CONNECTION.contains(&&**name))
    {
        head += &format!("{name}: {value}\r\n");
    }
    let (mut stream, mut bytes) = (TcpStream::connect(address).ok()?, Vec::new());
    stream.write_all(&[head.as_bytes(), b"\r\n", &request.body].concat()).ok()?;
    stream.read_to_end(&mut bytes).ok()?;
    let end = bytes.windows(4).position(|it| it == b"\r\n\r\n")?;
    let mut lines = str::from_utf8(&bytes[..end]).ok()?.lines();
    let line = lines.next()?.split(' ').nth(1)?.to_owned();
    let headers = lines.filter_map(|it| it.split_once(": "));
    let headers = headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    Some(Message { line, headers, body: bytes[end + 4..].to_vec() })
}

pub fn refusal(status: u16, message: &str) -> Reply {
    (status, Vec::new(), json!({"message": message}))
}

/// One page of a list, as GitHub and GitLab give it. `most` is the server's own limit on a page.
pub(crate) fn page(items: Vec<Value>, field: Option<&str>, url: &str, most: usize) -> Reply {
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    let parameter = |name: &str| {
        query.split('&').find_map(|pair| pair.strip_prefix(name)?.parse::<usize>().ok())
    };
    let (size, at) =
        (parameter("per_page=").unwrap_or(20).min(most), parameter("page=").unwrap_or(1));
    let others =
        Vec::from_iter(query.split('&').filter(|pair| !pair.starts_with("page="))).join("&");
    let next = format!("<https://forge.invalid{path}?{others}&page={}>; rel=\"next\"", at + 1);
    let headers = Vec::from_iter((items.len() > size * at).then_some(("link", next)));
    let items: Value = items.into_iter().skip(size * (at - 1)).take(size).collect();
    (200, headers, if let Some(field) = field { json!({field: items}) } else { items })
}
