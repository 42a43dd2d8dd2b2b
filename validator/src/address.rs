//! Listeners, voters and the maps between names, read as Kafka reads them.

use std::net::{Ipv4Addr, Ipv6Addr};

use crate::Release;
use crate::finding::quote;
use crate::parser::trim;
use crate::value::items;

/// `NAME://host:port`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Listener<'a> {
    /// In upper case, as Kafka keeps it.
    pub name: String,
    pub host: &'a str,
    pub port: i32,
}

/// `id@host:port`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Voter<'a> {
    pub id: i64,
    pub host: &'a str,
    pub port: u16,
}

/// The error is the clause that says what is wrong.
type Parsed<T> = Result<T, String>;

pub(crate) fn listeners(value: &str) -> Parsed<Vec<Listener<'_>>> {
    let listener = |item| {
        let (name, address) = str::rsplit_once(item, "://")?;
        let (host, port) = host_and_port(address)?;
        let port = port.parse().ok().filter(|_| !port.starts_with('+') && !name.contains("://"))?;
        Some(Listener { name: name.to_uppercase(), host, port })
    };
    (items(value).filter(|item| !item.is_empty()))
        .map(|item| listener(item).ok_or_else(|| format!("{} is not NAME://host:port", quote(item))))
        .collect()
}

pub(crate) fn voters(value: &str, release: Release) -> Parsed<Vec<Voter<'_>>> {
    let voter = |item| {
        let (id, address) = str::split_once(item, '@').filter(|(_, address)| !address.contains('@'))?;
        let (host, port) = server(address, release)?;
        Some(Voter { id: id.parse::<i32>().ok()?.into(), host, port })
    };
    items(value).map(|item| voter(item).ok_or_else(|| format!("{} is not id@host:port", quote(item)))).collect()
}

/// `host:port`, perhaps after a scheme. Before 4.0, 3.8 aside, Kafka skips whatever it cannot read in front of the port.
pub(crate) fn server(address: &str, release: Release) -> Option<(&str, u16)> {
    let strict = host_and_port(address.split_once("://").map_or(address, |(_, rest)| rest));
    let (host, port) =
        strict.or_else(|| address.rsplit_once(':').filter(|_| release.major < 4 && release != Release::new(3, 8)))?;
    Some((host, port.parse().ok().filter(|_| !port.starts_with('+'))?))
}

/// `key:value,key:value`, split at the last colon of each item.
pub(crate) fn map(value: &str) -> Parsed<Vec<(&str, &str)>> {
    let pair = |item| str::rsplit_once(item, ':').map(|(key, value)| (trim(key), trim(value)));
    items(value.trim_end_matches(|character| character == ',' || character <= ' '))
        .map(|item| pair(item).ok_or_else(|| format!("{} has no colon", quote(item))))
        .collect()
}

pub(crate) fn is_host(host: &str) -> bool {
    host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-%._:".contains(&byte))
}

pub(crate) fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || host.parse::<std::net::IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

/// Whether one host is an IPv4 address and the other an IPv6 address, which lets two listeners share a port.
pub(crate) fn are_dual_stack(first: &str, second: &str) -> bool {
    let v6 = |host: &str| host.split('%').next().is_some_and(|host| host.parse::<Ipv6Addr>().is_ok());
    let v4 = |host: &str| host.parse::<Ipv4Addr>().is_ok();
    (v4(first) && v6(second)) || (v6(first) && v4(second))
}

fn host_and_port(address: &str) -> Option<(&str, &str)> {
    let (host, port) = address.rsplit_once(':')?;
    let host = host.strip_prefix('[').unwrap_or(host);
    let host = host.strip_suffix(']').unwrap_or(host);
    is_host(host).then_some((host, port))
}
