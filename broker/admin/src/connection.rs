//! One connection to one listener, with a request at a time.

use std::io;

use bytes::{BufMut, Bytes, BytesMut};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{ApiVersionsRequest, ApiVersionsResponse};
use kafka_protocol::protocol::StrBytes;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use crate::Error;
use crate::address::Address;
use crate::security::tls;
use crate::wire::{self, Request};

/// The first version of ApiVersions that lists features. Every release since 2.4 speaks it.
const API_VERSIONS: i16 = 3;

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

/// After any error, or a call that was cancelled, the connection must be dropped.
pub(crate) struct Connection {
    stream: Box<dyn Stream>,
    pub address: Address,
    /// What the node offered when it was last asked.
    pub versions: ApiVersionsResponse,
    correlation_id: i32,
    /// What it most likely means if the peer hangs up now.
    pub hint: &'static str,
}

impl Connection {
    pub fn new(stream: Box<dyn Stream>, address: Address, hint: &'static str) -> Self {
        Self { stream, address, versions: Default::default(), correlation_id: 0, hint }
    }

    /// Asks afresh what the node offers; finalized features change while it runs.
    pub async fn negotiate(&mut self) -> Result<(), Error> {
        let request = ApiVersionsRequest::default()
            .with_client_software_name(StrBytes::from_static_str("kafconf"))
            .with_client_software_version(StrBytes::from_static_str(env!("CARGO_PKG_VERSION")));
        let frame = self.exchange(&request, API_VERSIONS).await?;
        // A node that is too old answers in version 0, of which we need only the error code.
        if frame.get(4..6) == Some(&ResponseError::UnsupportedVersion.code().to_be_bytes()) {
            return Err(self.unsupported::<ApiVersionsRequest>());
        }
        let versions = wire::decode::<ApiVersionsRequest>(frame, API_VERSIONS, self.correlation_id);
        self.versions = versions.map_err(|why| self.malformed(why))?;
        Ok(())
    }

    /// Sends `request` in the highest version that both sides speak.
    pub async fn call<R: Request>(&mut self, request: &R) -> Result<R::Response, Error> {
        let offered = self.versions.api_keys.iter().find(|api| api.api_key == R::KEY as i16);
        let version = offered
            .and_then(|api| wire::common_version::<R>((api.min_version, api.max_version)))
            .ok_or_else(|| self.unsupported::<R>())?;
        let frame = self.exchange(request, version).await?;
        self.hint = "";
        wire::decode::<R>(frame, version, self.correlation_id).map_err(|why| self.malformed(why))
    }

    async fn exchange<R: Request>(&mut self, request: &R, version: i16) -> Result<Bytes, Error> {
        self.correlation_id = self.correlation_id.wrapping_add(1);
        let frame = wire::encode(request, version, self.correlation_id).map_err(|_| self.unsupported::<R>())?;
        self.stream.write_all(&frame).await.map_err(|error| self.broken(&error))?;
        self.stream.flush().await.map_err(|error| self.broken(&error))?;

        let length = self.stream.read_u32().await.map_err(|error| self.broken(&error))?;
        if matches!(length.to_be_bytes(), [0x15, 3, ..]) {
            // Not a length, but the start of a TLS alert.
            return Err(Error::TlsExpected { address: self.address.to_string() });
        }
        if length.to_be_bytes() == *b"HTTP" {
            return Err(self.malformed("it speaks HTTP".to_owned()));
        }
        let length = length as usize;
        if length > wire::MAX_FRAME {
            return Err(self.malformed(format!("it announces {length} bytes")));
        }
        // Memory grows with what arrives, not with what was announced.
        let mut reply = BytesMut::new();
        while reply.len() < length {
            let missing = length - reply.len();
            reply.reserve(missing.min(1 << 20));
            match self.stream.read_buf(&mut (&mut reply).limit(missing)).await {
                Ok(0) => return Err(self.broken(&io::ErrorKind::UnexpectedEof.into())),
                Ok(_) => {}
                Err(error) => return Err(self.broken(&error)),
            }
        }
        Ok(reply.freeze())
    }

    fn broken(&self, error: &io::Error) -> Error {
        tls::diagnose(&self.address, error)
            .unwrap_or_else(|| Error::Closed { address: self.address.to_string(), hint: self.hint })
    }

    fn malformed(&self, cause: String) -> Error {
        Error::Malformed { address: self.address.to_string(), cause }
    }

    fn unsupported<R: Request>(&self) -> Error {
        Error::Unsupported { address: self.address.to_string(), api: format!("{:?}", R::KEY) }
    }
}
