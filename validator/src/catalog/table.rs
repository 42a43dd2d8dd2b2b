//! Two columns that few checks need. They are read on first use, as a static table would slow every start.

pub(super) struct Table(Vec<(&'static str, &'static str)>);

impl Table {
    pub fn read(text: &'static str) -> Self {
        let rows = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('\t'));
        let mut rows: Vec<_> = rows.collect();
        rows.sort_unstable();
        Self(rows)
    }

    /// The second cell of each row that begins with `name`.
    pub fn get(&self, name: &str) -> impl Iterator<Item = &'static str> {
        let rest = &self.0[self.0.partition_point(|(first, _)| *first < name)..];
        rest.iter().take_while(move |(first, _)| *first == name).map(|(_, second)| *second)
    }
}
