//! Work shared out among threads, with its results in order and only a few of them in memory.

use std::sync::mpsc;
use std::thread;

/// Hands `take` what `work` makes of each item, in the order of the items.
pub fn in_order<I: Sync, T: Send>(items: &[I], threads: usize, work: impl Fn(&I) -> T + Sync, take: impl FnMut(T)) {
    let (threads, work) = (threads.min(items.len()), &work);
    if threads <= 1 {
        return items.iter().map(work).for_each(take);
    }
    thread::scope(|scope| {
        let start = |first| {
            let (sender, results) = mpsc::sync_channel(4);
            scope.spawn(move || items[first..].iter().step_by(threads).all(|item| sender.send(work(item)).is_ok()));
            results
        };
        let workers: Vec<_> = (0..threads).map(start).collect();
        workers.iter().cycle().map_while(|results| results.recv().ok()).for_each(take);
    });
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_result_comes_once_and_in_order() {
        for (count, threads) in [(0, 2), (1, 8), (7, 1), (7, 3), (100, 4)] {
            let (items, mut results) = (Vec::from_iter(0..count), Vec::new());
            super::in_order(&items, threads, |item| *item, |result| results.push(result));
            assert_eq!(results, items);
        }
    }
}
