//! A light HTTP load generator. It shares the processors with what it measures, so it parses no more than it must.

use std::cell::Cell;

use futures_util::future::join_all;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::measure::time;
use crate::support::{Service, block_on};

/// A server on loopback, and the token to send it.
#[derive(Clone)]
pub struct Target {
    pub address: String,
    pub token: Option<String>,
}

/// A method and a path, a JSON body, and the status that the reply must have.
pub struct Call {
    pub line: String,
    pub body: String,
    pub status: u16,
}

pub struct Connection(BufReader<TcpStream>, Target);

impl Target {
    pub fn of(service: &Service) -> Self {
        Self { address: service.url.trim_start_matches("http://").to_owned(), token: Some(service.token.clone()) }
    }

    pub async fn connect(&self) -> Connection {
        let stream = TcpStream::connect(&self.address).await.unwrap();
        stream.set_nodelay(true).unwrap();
        Connection(BufReader::new(stream), self.clone())
    }

    /// Sends `count` calls over `connections`, and returns the inverse of the rate, in microseconds a call.
    pub fn load(&self, connections: usize, count: usize, call: impl Fn() -> Call) -> f64 {
        Self::load_from(&vec![self.clone(); connections], count, |_| call())
    }

    /// The same, over a connection to each of `targets`. `call` is given the number of its connection.
    pub fn load_from(targets: &[Self], count: usize, call: impl Fn(usize) -> Call) -> f64 {
        let (mut connections, left) = (block_on(join_all(targets.iter().map(Self::connect))), Cell::new(count));
        let work = connections.iter_mut().enumerate().map(async |(number, connection)| {
            while left.replace(left.get().saturating_sub(1)) > 0 {
                connection.call(&call(number)).await;
            }
        });
        time(|| drop(block_on(join_all(work)))) * 1000.0 / count as f64
    }
}

impl Call {
    pub fn get(path: &str) -> Self {
        Self { line: format!("GET {path}"), body: String::new(), status: 200 }
    }
}

impl Connection {
    pub async fn call(&mut self, Call { line, body, status }: &Call) {
        let Self(stream, Target { address, token }) = self;
        let token = token.as_ref().map(|token| format!("authorization: Bearer {token}\r\n")).unwrap_or_default();
        let request =
            format!("{line} HTTP/1.1\r\nhost: {address}\r\n{token}content-length: {}\r\n\r\n{body}", body.len());
        stream.write_all(request.as_bytes()).await.unwrap();

        let head = self.read_through("\r\n\r\n").await.to_ascii_lowercase();
        assert!(head.starts_with(&format!("http/1.1 {status}")), "{line}: {head}");
        match head.lines().find_map(|header| header.strip_prefix("content-length: ")) {
            Some(length) => _ = self.0.read_exact(&mut vec![0; length.parse().unwrap()]).await.unwrap(),
            None => drop(self.read_through("\r\n0\r\n\r\n").await),
        }
    }

    async fn read_through(&mut self, end: &str) -> String {
        let mut text = String::new();
        while !text.ends_with(end) {
            assert!(self.0.read_line(&mut text).await.unwrap() > 0, "the server hung up");
        }
        text
    }
}
