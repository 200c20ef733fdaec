//! A running dashboard, and a bare HTTP client for it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::Value;

use crate::{Running, World};

pub struct Dashboard {
    pub url: String,
    pub port: u16,
    pub token: String,
    /// Nothing if another process serves it.
    pub process: Option<Running>,
}

pub struct Response {
    pub status: u16,
    pub head: String,
    pub body: String,
}

pub struct Stream(BufReader<TcpStream>);

impl World {
    pub fn dashboard(&self) -> Dashboard {
        let process = self.start(&["dashboard", "--port", "0", "--no-open"]);
        let dashboard = Dashboard::at(&process.first_line());
        Dashboard { process: Some(process), ..dashboard }
    }
}

impl Dashboard {
    pub fn at(url: &str) -> Self {
        let port = url.strip_prefix("http://127.0.0.1:").unwrap().split('/').next().unwrap();
        let token = url.split_once("token=").unwrap().1.to_owned();
        Self { url: url.to_owned(), port: port.parse().unwrap(), token, process: None }
    }

    /// In HTTP/1.0, which has no chunks. `headers` are all that there are.
    fn connect(&self, request: &str, headers: &str, body: &str) -> TcpStream {
        let mut server = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        server.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        let length = body.len();
        let message =
            format!("{request} HTTP/1.0\r\n{headers}Content-Length: {length}\r\n\r\n{body}");
        server.write_all(message.as_bytes()).unwrap();
        server
    }

    pub fn usual_headers(&self) -> String {
        format!("Host: 127.0.0.1:{}\r\nAuthorization: Bearer {}\r\n", self.port, self.token)
    }

    pub fn send(&self, request: &str, headers: &str, body: &str) -> Response {
        let mut text = String::new();
        self.connect(request, headers, body).read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        let status = head[9..12].parse().unwrap();
        Response { status, head: head.to_owned(), body: body.to_owned() }
    }

    pub fn get(&self, path: &str) -> Response {
        self.send(&format!("GET {path}"), &self.usual_headers(), "")
    }

    pub fn post(&self, path: &str, body: Value) -> Response {
        self.send(&format!("POST {path}"), &self.usual_headers(), &body.to_string())
    }

    pub fn stream(&self, query: &str, more_headers: &str) -> Stream {
        let headers = self.usual_headers() + more_headers;
        Stream(BufReader::new(self.connect(&format!("GET /api/events?{query}"), &headers, "")))
    }
}

impl Response {
    #[track_caller]
    pub fn expect(self, status: u16) -> String {
        assert_eq!(self.status, status, "{}", self.body.rsplit("<main").next().unwrap());
        self.body
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.expect(200)).unwrap()
    }
}

impl Stream {
    /// The events up to the first of this type, and that one.
    pub fn until(&mut self, kind: &str) -> Vec<Value> {
        let mut events: Vec<Value> = Vec::new();
        while events.last().is_none_or(|event| event["type"] != kind) {
            let line = self.0.by_ref().lines().next().expect("the stream has ended").unwrap();
            if let Some(data) = line.strip_prefix("data: ") {
                events.push(serde_json::from_str(data).unwrap());
            }
        }
        events
    }
}
