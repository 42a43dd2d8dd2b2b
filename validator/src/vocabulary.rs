//! Enums that go on the wire as one word, and what becomes of a word that a newer service has added.
//!
//! Reading is strict, so the service refuses an unknown word in a request or in what is stored. Only a client, inside
//! [`tolerantly`], reads one as its enum's `Unrecognized` value, which keeps the word and writes it back unchanged.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Mutex, PoisonError};

/// A word that this release does not know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NewWord(&'static str);

impl NewWord {
    const LONGEST: usize = 128;
    const MOST: usize = 1024;

    /// Each word is kept for the life of the process, so that the enums stay `Copy`. `None` for text that is too long
    /// to be a word, and once there are more words than any service has.
    pub fn new(word: &str) -> Option<Self> {
        static WORDS: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
        let mut words = WORDS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kept) = words.get(word) {
            return Some(Self(kept));
        }
        if word.len() > Self::LONGEST || words.len() >= Self::MOST {
            return None;
        }
        let kept = word.to_owned().leak();
        words.insert(kept);
        Some(Self(kept))
    }

    pub const fn as_str(self) -> &'static str {
        self.0
    }
}

impl fmt::Display for NewWord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}

thread_local! {
    // serde hands no context to a `Deserialize`, least of all through `#[serde(flatten)]`.
    static TOLERANT: Cell<bool> = const { Cell::new(false) };
}

/// Runs `read`, which deserializes a service's reply, so that it takes words that this release does not know.
pub fn tolerantly<T>(read: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            TOLERANT.set(self.0);
        }
    }
    let _restore = Restore(TOLERANT.replace(true));
    read()
}

/// Whether this is inside [`tolerantly`].
pub fn is_tolerant() -> bool {
    TOLERANT.get()
}

/// Declares an enum whose values are words, with `KNOWN`, `as_str`, `from_word`, `Display`, serde and its schema.
///
/// `strum` spells the words in the given case. An enum that appears in replies ends its header with
/// `or Unrecognized`. That value sorts first, so an unknown role is the least and an unknown severity the gravest.
#[macro_export]
macro_rules! vocabulary {
    (
        $(#[doc = $doc:literal])*
        $(#[derive($($derive:path),*)])?
        pub enum $name:ident $(as $schema:ident)? in $case:literal $(or $other:ident)? {
            $($(#[$attribute:meta])* $variant:ident,)*
        }
    ) => {
        $(#[doc = $doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::EnumCount, strum::IntoStaticStr)]
        $(#[derive($($derive),*)])?
        #[strum(serialize_all = $case, const_into_str)]
        pub enum $name {
            $(
                /// A value from a newer service. Only clients meet it.
                #[strum(disabled)]
                $other($crate::vocabulary::NewWord),
            )?
            $($(#[$attribute])* $variant,)*
        }

        impl $name {
            /// Every value that this release knows.
            pub const KNOWN: [Self; <Self as strum::EnumCount>::COUNT] = [$(Self::$variant),*];

            /// Its word on the wire.
            pub const fn as_str(self) -> &'static str {
                $(if let Self::$other(word) = self {
                    return word.as_str();
                })?
                self.into_str()
            }

            /// The known value with this word.
            pub fn from_word(word: &str) -> Option<Self> {
                Self::KNOWN.into_iter().find(|value| value.as_str() == word)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                const WORDS: &[&str] = &[$($name::$variant.as_str()),*];
                let word = <String as serde::Deserialize>::deserialize(deserializer)?;
                if let Some(known) = Self::from_word(&word) {
                    return Ok(known);
                }
                $(if $crate::vocabulary::is_tolerant() && let Some(word) = $crate::vocabulary::NewWord::new(&word) {
                    return Ok(Self::$other(word));
                })?
                Err(serde::de::Error::unknown_variant(&word, WORDS))
            }
        }

        impl utoipa::PartialSchema for $name {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                $crate::vocabulary::schema(&[$($doc),*], &Self::KNOWN.map(Self::as_str))
            }
        }

        impl utoipa::ToSchema for $name {
            $(fn name() -> std::borrow::Cow<'static, str> {
                stringify!($schema).into()
            })?
        }
    };
}

/// The schema of an enum with this doc comment and these words.
#[doc(hidden)]
pub fn schema(doc_lines: &[&str], words: &[&str]) -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
    let lines: Vec<_> = doc_lines.iter().map(|line| line.trim()).collect();
    utoipa::openapi::ObjectBuilder::new()
        .schema_type(utoipa::openapi::Type::String)
        .description((!lines.is_empty()).then(|| lines.join("\n")))
        .enum_values(Some(words.iter().copied()))
        .into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{KafkaVersion, Release, Scope, Severity};

    #[test]
    fn a_new_word_is_read_only_on_request_and_is_written_back_as_it_came() {
        let read = || serde_json::from_str::<Severity>(r#""hint""#);
        let severity = tolerantly(read).unwrap();
        assert_eq!(severity.to_string(), "hint");
        assert_eq!(serde_json::to_string(&severity).unwrap(), r#""hint""#);
        let refusal = read().unwrap_err().to_string();
        assert!(refusal.starts_with("unknown variant `hint`, expected one of `error`, `warning`, `note`"), "{refusal}");
    }

    #[test]
    fn a_closed_enum_and_overlong_text_are_refused_even_so() {
        assert!(tolerantly(|| serde_json::from_str::<Scope>(r#""rack""#)).is_err());
        assert!(tolerantly(|| serde_json::from_value::<Severity>("x".repeat(200).into())).is_err());
    }

    #[test]
    fn a_new_kind_of_kafka_version_is_read_only_on_request() {
        let read = || serde_json::from_str::<KafkaVersion>(r#""5.1.x.diskless""#);
        let version = tolerantly(read).unwrap();
        assert_eq!((version.as_str(), version.release()), ("5.1.x.diskless", Release::new(5, 1)));
        assert!(read().is_err());
    }
}
