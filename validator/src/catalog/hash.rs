//! The hash that indexes key names. The build script fills the table with it, and the catalog reads it.

/// The slots of the table: several for each name, so that most searches end at the first.
pub const SLOTS: usize = 2048;

/// The slots in which a name may stand, in the order in which they are tried.
pub fn slots(name: &str) -> impl Iterator<Item = usize> {
    let mix = |hash: u64, word: u64| (hash.rotate_left(5) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let (words, rest) = name.as_bytes().as_chunks::<8>();
    let last = rest.iter().fold(0, |word, byte| word << 8 | u64::from(*byte));
    let hash = mix(words.iter().map(|word| u64::from_le_bytes(*word)).fold(0, mix), last);
    let first = (hash >> 48) as usize;
    (first..first + SLOTS).map(|slot| slot % SLOTS)
}
