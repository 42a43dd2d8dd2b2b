//! The hash that indexes key names. The build script fills the table with it, and the catalog reads it.

/// The slots of the table: several for each name, so that most searches end at the first.
pub const SLOTS: usize = 2048;

/// The slots in which a name may stand, in the order in which they are tried.
pub fn slots(name: &str) -> impl Iterator<Item = usize> {
    let mix = |hash: u64, word: u64| (hash.rotate_left(5) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    // The length, the middle and both ends tell nearly all names apart.
    let word = |bytes: Option<&[u8; 8]>| bytes.map_or(0, |bytes| u64::from_le_bytes(*bytes));
    let bytes = name.as_bytes();
    let words = [bytes.first_chunk(), bytes[bytes.len() / 2..].first_chunk(), bytes.last_chunk()];
    let hash = words.into_iter().map(word).fold(bytes.len() as u64, mix);
    let first = (hash >> 48) as usize;
    (first..first + SLOTS).map(|slot| slot % SLOTS)
}
