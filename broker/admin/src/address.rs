//! Where a listener is.

use std::fmt;
use std::str::FromStr;

use crate::Error;
use crate::error::printable;

/// A host and a port.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    /// A name or an IP address, without brackets.
    pub host: String,
    pub port: u16,
}

impl Address {
    /// Parses a list as in `bootstrap.servers`.
    pub fn list(text: &str) -> Result<Vec<Self>, Error> {
        text.split(',').map(str::parse).collect()
    }
}

impl FromStr for Address {
    type Err = Error;

    /// Takes `HOST:PORT`, `[V6]:PORT`, and either after a listener name, as Kafka's clients do.
    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = || {
            let bare = text.trim().rsplit("://").next()?;
            let (host, port) = bare.rsplit_once(':')?;
            let host = host.trim_start_matches('[').trim_end_matches(']');
            let plain = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._:%".contains(c));
            plain.then_some(Self { host: host.to_owned(), port: port.parse().ok().filter(|port| *port != 0)? })
        };
        parse().ok_or_else(|| Error::Address(printable(text)))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_forms_that_kafka_clients_take() {
        let list = Address::list("a:1, SASL_SSL://b.example:9093,[::1]:2").unwrap();
        assert_eq!(list.iter().map(Address::to_string).collect::<Vec<_>>(), ["a:1", "b.example:9093", "[::1]:2"]);
    }

    #[test]
    fn refuses_what_is_no_address() {
        for text in ["", "a", "a:", ":1", "a:0", "a:65536", "a b:1", "a:1,"] {
            assert!(matches!(Address::list(text), Err(Error::Address(_))), "{text}");
        }
    }
}
