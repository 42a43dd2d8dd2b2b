//! The name that a misspelt one most likely stands for.

/// The candidate that is at most two slips away, or one for a short name.
pub(crate) fn nearest(typed: &str, candidates: impl Iterator<Item = &'static str>) -> Option<&'static str> {
    let most = if typed.len() < 10 { 1 } else { 2 };
    // Length and letter counts rule out nearly all candidates, which keeps a file of unknown keys quick.
    let close =
        candidates.filter(|name| name.len().abs_diff(typed.len()) <= most && letters_apart(typed, name) <= 2 * most);
    let slips = close.map(|name| (strsim::osa_distance(typed, name), name));
    slips.filter(|(slips, _)| *slips <= most).min().map(|(_, name)| name)
}

/// The candidate that has the same words but for their order, or but for one of them.
pub(super) fn nearest_by_words(typed: &str, candidates: impl Iterator<Item = &'static str>) -> Option<&'static str> {
    let words: Vec<&str> = typed.splitn(12, '.').collect();
    let related = candidates.filter(|name| name.len().abs_diff(typed.len()) <= 12 && name.contains(words[0]));
    let scored = related.filter_map(|name| {
        let count = name.split('.').count();
        let shared = name.split('.').filter(|word| words.contains(word)).count();
        let apart = count.max(words.len()) - shared;
        (shared >= 2 && apart <= 1).then(|| (apart, letters_apart(typed, name), name))
    });
    scored.min().map(|(_, _, name)| name)
}

fn letters_apart(first: &str, second: &str) -> usize {
    let mut counts = [0_i32; 32];
    first.bytes().for_each(|byte| counts[usize::from(byte % 32)] += 1);
    second.bytes().for_each(|byte| counts[usize::from(byte % 32)] -= 1);
    counts.iter().map(|count| count.unsigned_abs() as usize).sum()
}
