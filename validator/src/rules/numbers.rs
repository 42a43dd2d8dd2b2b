//! What somebody meant by a number or a switch that Kafka cannot read.

use crate::catalog::{Key, Kind};
use crate::value::{self, DAY, HOUR, MINUTE, SECOND, Unit};

pub(super) struct Reading {
    pub help: String,
    /// The value meant, if there is no other reading.
    pub certain: Option<String>,
}

pub(super) fn reading(key: &Key, text: &str) -> Option<Reading> {
    // Nothing longer is a number, and this bounds the work.
    if text.len() > 64 {
        return None;
    }
    let bare = text.trim_end_matches([';', ',']).trim_end();
    match key.kind {
        Kind::Boolean => match bare.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "enabled" | "1" => Some(certain("true", "")),
            "false" | "no" | "off" | "disabled" | "0" => Some(certain("false", "")),
            _ => None,
        },
        Kind::Double => {
            value::double(&bare.replace(',', ".")).map(|number| likely(number, "a fraction takes a point: "))
        }
        Kind::Short | Kind::Int | Kind::Long => (bare.parse::<i64>().ok().map(|number| certain(number, "")))
            .or_else(|| grouped(bare))
            .or_else(|| float(bare))
            .or_else(|| product(bare))
            .or_else(|| with_unit(key, bare)),
        _ => None,
    }
}

/// The way out when nothing can be made of the value.
pub(super) fn advice(key: &Key, wanted: &str) -> String {
    let unit = match Unit::of(key.name) {
        Some(Unit::Bytes) => " of bytes",
        Some(Unit::Time(1)) => " of milliseconds",
        _ => "",
    };
    let default = key.default.map(|default| format!("; the default is {default}")).unwrap_or_default();
    let forever =
        if value::main_key(key.name).starts_with("log.retention.") && key.name != "log.retention.check.interval.ms" {
            ", or -1 for no limit"
        } else {
            ""
        };
    format!("write {wanted}{unit}{forever}{default}")
}

fn certain(meant: impl ToString, why: &str) -> Reading {
    Reading { certain: Some(meant.to_string()), ..likely(meant, why) }
}

fn likely(meant: impl ToString, why: &str) -> Reading {
    Reading { help: format!("{why}write {}", meant.to_string()), certain: None }
}

/// `1_000_000` or `1,000,000`. A lone point or comma may as well be a decimal mark.
fn grouped(text: &str) -> Option<Reading> {
    let separator = text.chars().find(|character| "_,.' \u{A0}\u{202F}".contains(*character))?;
    let groups: Vec<&str> = text.split(separator).collect();
    if groups[0].len() > 3 || groups[1..].iter().any(|group| group.len() != 3) {
        return None;
    }
    let number: i64 = groups.concat().parse().ok()?;
    let why = "digits take no separators: ";
    Some(if groups.len() > 2 || separator == '_' { certain(number, why) } else { likely(number, why) })
}

/// `1.048576e+07` or `6.0`, as YAML tools and spreadsheets print whole numbers.
fn float(text: &str) -> Option<Reading> {
    let number = whole(text.parse().ok()?)?;
    let why = "this looks like a float from YAML or a spreadsheet: ";
    // A spreadsheet's `1.07E+09` is rounded.
    Some(if text.contains('E') { likely(number, why) } else { certain(number, why) })
}

/// `7*24*60`, or Java's `1000L`.
fn product(text: &str) -> Option<Reading> {
    let mut factors = text.split('*').map(|factor| factor.trim().trim_end_matches('L').parse::<i64>().ok());
    let number = factors.try_fold(1_i64, |product, factor| product.checked_mul(factor?))?;
    Some(certain(number, "Kafka reads digits only: "))
}

fn with_unit(key: &Key, text: &str) -> Option<Reading> {
    let (amount, unit) = text.split_at(text.find(|character: char| character.is_ascii_alphabetic())?);
    let amount: f64 = amount.trim().parse().ok()?;
    match (Unit::of(key.name)?, unit.to_ascii_lowercase().as_str()) {
        (Unit::Time(step), word) => {
            let millis = match word {
                "ms" | "millis" | "milliseconds" => 1,
                "s" | "sec" | "secs" | "second" | "seconds" => SECOND,
                "m" | "min" | "mins" | "minute" | "minutes" => MINUTE,
                "h" | "hr" | "hrs" | "hour" | "hours" => HOUR,
                "d" | "day" | "days" => DAY,
                "w" | "week" | "weeks" => 7 * DAY,
                _ => return None,
            };
            let total = whole(amount * millis as f64)?;
            let why = format!("Kafka takes no units; for {}, ", value::duration(total));
            Some(match total % step {
                // `m` may be minutes or months.
                0 if word == "m" => likely(total / step, &why),
                0 => certain(total / step, &why),
                _ => likely(format!("{total} under a key in milliseconds"), &why),
            })
        }
        (Unit::Bytes, "b" | "byte" | "bytes") => Some(certain(whole(amount)?, "Kafka takes no units: ")),
        (Unit::Bytes, word) => {
            let power = "kmgt".find(word.chars().next()?)? as i32 + 1;
            let binary = whole(amount * 1024_f64.powi(power))?;
            let why = format!("Kafka takes no units; for {}, ", value::size(binary));
            match &word[1..] {
                "i" | "ib" => Some(certain(binary, &why)),
                "" | "b" => {
                    Some(likely(format!("{binary} (in powers of 1000 it is {})", amount * 1000_f64.powi(power)), &why))
                }
                _ => None,
            }
        }
    }
}

fn whole(number: f64) -> Option<i64> {
    (number.fract() == 0.0 && number.abs() < 9e15).then_some(number as i64)
}
