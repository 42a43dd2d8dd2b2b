//! Values that Kafka types as text, and then parses: listeners and maps.

use std::collections::HashMap;

use super::listeners::{INVALID_LISTENER, MAP};
use super::values::INVALID_VALUE;
use crate::config::Config;
use crate::finding::{Draft, list, quote};
use crate::parser::Entry;
use crate::{address, value};

pub(super) const PROTOCOLS: &str = "PLAINTEXT,SASL_PLAINTEXT,SASL_SSL,SSL";

/// Whether `text` can be read as the value of one of the keys that hold addresses.
pub(super) fn check(config: &Config, entry: &Entry, text: &str) -> Option<Draft> {
    let unreadable = |problem: String| format!("`{}` cannot be read: {problem}", entry.key);
    match entry.key.as_str() {
        "listeners" | "advertised.listeners" => {
            let help = if text.contains(":tcp://") {
                "a `tcp://` address stands where the port belongs; on Kubernetes it comes from the `KAFKA_PORT` variable of a Service named kafka"
            } else {
                "write each like `INTERNAL://broker-1:9092`, with commas between"
            };
            Some(INVALID_LISTENER.at_value(entry, unreadable(address::listeners(text).err()?)).help(help))
        }
        MAP => {
            let is_protocol = |name: &str| PROTOCOLS.split(',').any(|protocol| protocol.eq_ignore_ascii_case(name));
            let respelled = || {
                if !config.since(4, 1) {
                    return None;
                }
                let mut spellings = HashMap::new();
                let pairs = address::map(text).ok()?;
                let (name, _) = pairs
                    .into_iter()
                    .find(|(name, _)| *spellings.entry(name.to_uppercase()).or_insert(*name) != *name)?;
                Some(format!("{} is there in two spellings", quote(name)))
            };
            let problem =
                bad_pair(text, |(_, protocol)| is_protocol(protocol), "a security protocol").or_else(respelled)?;
            let help = format!("write each like `INTERNAL:SSL`, with {}", list(PROTOCOLS.split(','), "or"));
            Some(INVALID_VALUE.at_value(entry, unreadable(problem)).help(help))
        }
        "max.connections.per.ip.overrides" => {
            let problem = bad_pair(
                text,
                |(host, count)| address::is_host(host) && count.parse::<i32>().is_ok(),
                "a count after a host",
            )?;
            Some(
                INVALID_VALUE
                    .at_value(entry, unreadable(problem))
                    .help("write each like `10.0.0.7:200`, with commas between"),
            )
        }
        "custom.advertised.listeners" => {
            const NAMES: &str = "CLIENT,CLIENT_SECURE,CLIENT_SECURE_PUBLIC,CLIENT_SASL_SCRAM,CLIENT_SASL_SCRAM_PUBLIC,CLIENT_IAM,CLIENT_IAM_PUBLIC";
            let fits = |item: &str| {
                let plain =
                    item.strip_suffix("+{broker_id}").map(|item| item.replace("{broker_id}", "1")).unwrap_or_default();
                address::listeners(&plain).is_ok_and(|one| {
                    one.first().is_some_and(|one| !one.host.is_empty() && NAMES.split(',').any(|name| name == one.name))
                })
            };
            let problem = format!(
                "{} is not LISTENER://host:port+{{broker_id}}",
                quote(value::items(text).find(|item| !fits(item))?)
            );
            Some(
                INVALID_LISTENER
                    .at_value(entry, unreadable(problem))
                    .help(format!("LISTENER is {}", list(NAMES.split(','), "or"))),
            )
        }
        _ => None,
    }
}

fn bad_pair(text: &str, fits: impl Fn(&(&str, &str)) -> bool, wanted: &str) -> Option<String> {
    match address::map(text) {
        Err(problem) => Some(problem),
        Ok(pairs) => pairs
            .iter()
            .find(|pair| !fits(pair))
            .map(|(key, value)| format!("{} lacks {wanted}", quote(&format!("{key}:{value}")))),
    }
}
