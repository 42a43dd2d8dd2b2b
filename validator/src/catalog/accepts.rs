//! The values that a key takes, beyond its type.

use std::fmt;

/// One of Kafka's validators, as the catalog's `accepts` column describes it. Word lists have commas between words.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Accepts {
    Anything,
    Range(Bounds),
    OneOf { words: &'static str, any_case: bool },
    List { words: Option<&'static str>, non_empty: bool, no_blanks: bool },
    NonEmpty,
    Voters,
    Addresses,
    ProtocolVersion { versions: &'static str },
}

/// Inclusive bounds. Kafka compares every kind of number as a double.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Bounds {
    pub min: Option<f64>,
    pub max: Option<f64>,
    /// One more value, outside the bounds.
    pub also: Option<f64>,
}

impl Bounds {
    pub const fn at_least(min: f64) -> Self {
        Self { min: Some(min), max: None, also: None }
    }

    pub const fn between(min: f64, max: f64) -> Self {
        Self { min: Some(min), max: Some(max), also: None }
    }

    /// The bounds, and after them the same in words if the key is a duration or a size.
    pub fn describe(self, key: &str) -> String {
        let human = |bound: Option<f64>| crate::value::human(key, &bound?.to_string());
        match (human(self.min), human(self.max), self.max) {
            (Some(min), Some(max), _) => format!("{self} ({min} to {max})"),
            (Some(min), _, None) => format!("{self} ({min})"),
            _ => self.to_string(),
        }
    }

    /// As for Kafka, NaN is outside no bounds.
    pub fn contain(self, number: f64) -> bool {
        self.also == Some(number)
            || (!self.min.is_some_and(|min| number < min) && !self.max.is_some_and(|max| number > max))
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.min, self.max) {
            (Some(min), Some(max)) => write!(f, "{min} to {max}")?,
            (Some(min), None) => write!(f, "at least {min}")?,
            (None, Some(max)) => write!(f, "at most {max}")?,
            (None, None) => write!(f, "any number")?,
        }
        self.also.map_or(Ok(()), |also| write!(f, ", or {also}"))
    }
}
