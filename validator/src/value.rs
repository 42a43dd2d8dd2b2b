//! Values as Kafka reads them: parsed, in one unit, and in words.

use crate::catalog::{self, Accepts, Kind};
use crate::parser::trim;
use crate::{Release, Settings};

pub(crate) const SECOND: i64 = 1000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;
pub(crate) const DAY: i64 = 24 * HOUR;

/// Keys that are one setting in several units. The first that a node has hides the rest.
const SYNONYMS: &[&[&str]] = &[
    &["log.retention.ms", "log.retention.minutes", "log.retention.hours"],
    &["log.roll.ms", "log.roll.hours"],
    &["log.roll.jitter.ms", "log.roll.jitter.hours"],
];

/// The key that stands for a setting with several spellings: `log.retention.ms` for `log.retention.hours`.
/// Any other key stands for itself.
pub fn main_key(key: &str) -> &str {
    SYNONYMS.iter().find(|keys| keys.contains(&key)).map_or(key, |keys| keys[0])
}

/// Every spelling of a main key, strongest first and so itself first. Empty if it has only one.
pub fn synonyms(main_key: &str) -> &'static [&'static str] {
    SYNONYMS.iter().find(|keys| keys[0] == main_key).copied().unwrap_or_default()
}

/// A value in one spelling and in its main key's unit, so that equal settings are equal text.
/// What cannot be parsed comes back trimmed.
pub fn canonical(release: Release, key: &str, value: &str) -> String {
    let value = trim(value);
    let Some(definition) = catalog::key_or_latest(release, key) else { return value.to_owned() };
    let parsed = match definition.kind {
        Kind::Short | Kind::Int | Kind::Long => value.parse().ok().map(|number| in_main_unit(key, number).to_string()),
        Kind::Double => double(value).filter(|number| number.is_finite()).map(|number| format!("{number:?}")),
        Kind::Boolean => boolean(value).map(|flag| flag.to_string()),
        Kind::List => {
            let mut items: Vec<&str> = items(value).collect();
            if matches!(*definition.accepts, Accepts::List { words: Some(_), .. }) {
                items.sort_unstable();
                items.dedup();
            }
            Some(items.join(","))
        }
        Kind::String | Kind::Class | Kind::Password => {
            matches!(*definition.accepts, Accepts::OneOf { any_case: true, .. }).then(|| value.to_ascii_lowercase())
        }
    };
    parsed.unwrap_or_else(|| value.to_owned())
}

/// Settings under their main keys with canonical values. Of several synonyms, the strongest counts.
pub fn resolve(release: Release, settings: &Settings) -> Settings {
    let counts = |key: &str| {
        let strongest = synonyms(main_key(key)).iter().find(|synonym| settings.contains_key(**synonym));
        strongest.is_none_or(|strongest| *strongest == key)
    };
    (settings.iter().filter(|(key, _)| counts(key)))
        .map(|(key, value)| (main_key(key).to_owned(), canonical(release, key, value)))
        .collect()
}

/// A duration or size in words, such as "7 days" or "1 GiB". None when words would add nothing.
pub fn human(key: &str, value: &str) -> Option<String> {
    let number: i64 = trim(value).parse().ok()?;
    let unit = Unit::of(key)?;
    if number == i64::MAX || (number == -1 && key.contains("retention")) {
        return Some(if unit == Unit::Bytes { "unlimited" } else { "forever" }.to_owned());
    }
    match unit {
        Unit::Time(millis) => Some(number.checked_mul(millis)?).filter(|millis| *millis >= SECOND).map(duration),
        Unit::Bytes => (number >= 1024).then(|| size(number)),
    }
}

/// What a key's number counts, going by its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unit {
    /// Steps of this many milliseconds.
    Time(i64),
    Bytes,
}

impl Unit {
    pub fn of(key: &str) -> Option<Self> {
        match key.rsplit('.').next()? {
            "ms" | "millis" => Some(Self::Time(1)),
            "seconds" | "secs" => Some(Self::Time(SECOND)),
            "minutes" => Some(Self::Time(MINUTE)),
            "hours" => Some(Self::Time(HOUR)),
            _ if key.contains(".bytes") || key.ends_with("buffer.size") || key.ends_with("receive.size") => {
                Some(Self::Bytes)
            }
            _ => None,
        }
    }
}

/// Milliseconds in their two largest units.
pub(crate) fn duration(millis: i64) -> String {
    let mut rest = millis;
    let (mut words, mut units) = (String::with_capacity(32), 0);
    for (length, name) in [(DAY, "day"), (HOUR, "hour"), (MINUTE, "minute"), (SECOND, "second"), (1, "ms")] {
        let count = rest / length;
        if count != 0 && units < 2 {
            let (space, plural) = (if units == 0 { "" } else { " " }, if count == 1 || length == 1 { "" } else { "s" });
            words.extend([space, &count.to_string(), " ", name, plural]);
            (rest, units) = (rest % length, units + 1);
        }
    }
    match (units, rest) {
        (0, _) => "0 ms".to_owned(),
        (_, 0) => words,
        _ => format!("about {words}"),
    }
}

/// Bytes in their largest binary unit.
pub(crate) fn size(bytes: i64) -> String {
    let units = [(50, "PiB"), (40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")];
    match units.into_iter().map(|(power, name)| (1_i64 << power, name)).find(|(unit, _)| bytes >= *unit) {
        Some((unit, name)) if bytes % unit == 0 => format!("{} {name}", bytes / unit),
        Some((unit, name)) => format!("{:.1} {name}", bytes as f64 / unit as f64),
        None => format!("{bytes} byte{}", if bytes == 1 { "" } else { "s" }),
    }
}

pub(crate) fn in_main_unit(key: &str, number: i64) -> i64 {
    let main = main_key(key);
    if number < 0 && matches!(main, "log.retention.ms" | "log.retention.bytes") {
        -1
    } else if main != key
        && let Some(Unit::Time(millis)) = Unit::of(key)
    {
        number.saturating_mul(millis)
    } else {
        number
    }
}

pub(crate) fn boolean(value: &str) -> Option<bool> {
    [("true", true), ("false", false)]
        .into_iter()
        .find(|(word, _)| value.eq_ignore_ascii_case(word))
        .map(|(_, flag)| flag)
}

/// Java's `Double.parseDouble`, less its hexadecimal form.
pub(crate) fn double(value: &str) -> Option<f64> {
    if matches!(value.strip_prefix(['+', '-']).unwrap_or(value), "NaN" | "Infinity") {
        return value.parse().ok();
    }
    let digits = value.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(value);
    digits.parse().ok().filter(|_| digits.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte)))
}

/// The items of a list, blank ones included.
pub(crate) fn items(value: &str) -> impl Iterator<Item = &str> + Clone {
    value.split(',').map(trim).filter(move |_| !value.is_empty())
}

/// Whether something else fills in the text, or a part of it, before Kafka uses it.
pub(crate) fn is_placeholder(text: &str) -> bool {
    // One search spares most values the five below.
    if memchr::memchr3(b'$', b'{', b'<', text.as_bytes()).is_none() {
        return false;
    }
    ["${", "{{", "{%", "<%", "$("].iter().any(|opening| text.contains(opening))
        || text.starts_with('$')
        || (text.starts_with('<') && text.ends_with('>'))
}

/// The provider's name in each of a value's config provider references, `${provider:[path:]key}`.
/// The shell's `${NAME:-default}` is none.
pub(crate) fn providers(value: &str) -> impl Iterator<Item = &str> {
    // Setting up the search costs more than a look for its first character.
    memchr::memchr(b'$', value.as_bytes()).map(|_| value.split("${").skip(1)).into_iter().flatten().filter_map(|rest| {
        let (provider, place) = rest.split_once('}')?.0.split_once(':')?;
        let is_name = |character: char| character.is_ascii_alphanumeric() || "._-".contains(character);
        (!provider.is_empty() && provider.chars().all(is_name) && !place.starts_with(['-', '=', '?', '+']))
            .then_some(provider)
    })
}
