//! Borderless tables that fit the terminal without breaking a name, so that it can still be copied.

use std::fmt::{self, Display};

use comfy_table::{Attribute, Cell, Color, ColumnConstraint, ContentArrangement, Width, presets};

use super::{Tone, clean};

const GAP: usize = 2;
/// The least room in which the last column's prose is still readable.
const PROSE: usize = 24;

/// Rows of cells, each a tone and a text. The text is made safe with [`clean`].
///
/// Where room is short, the last column is broken between words. Where that is not enough, each row becomes a block
/// with a line for each cell.
pub struct Table {
    headings: Vec<String>,
    rows: Vec<Vec<(Tone, String)>>,
    indent: usize,
}

impl Table {
    /// A table under these headings, or under none.
    pub fn new(headings: &[&str]) -> Self {
        Self { headings: headings.iter().map(|heading| heading.to_uppercase()).collect(), rows: Vec::new(), indent: 0 }
    }

    pub fn indented(self, indent: usize) -> Self {
        Self { indent, ..self }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = (Tone, String)>) {
        self.rows.push(cells.into_iter().collect());
    }

    /// A row of a name and its value.
    pub fn fact(&mut self, name: &str, tone: Tone, value: impl Display) {
        self.row([(Tone::Faint, name.to_owned()), (tone, value.to_string())]);
    }

    fn lines(&self, room: Option<usize>) -> Vec<String> {
        let mut table = comfy_table::Table::new();
        table.load_preset(presets::NOTHING).force_no_tty().enforce_styling().style_text_only();
        if !self.headings.is_empty() {
            table.set_header(self.headings.iter().map(|heading| cell(Tone::Faint, heading)));
        }
        table.add_rows(self.rows.iter().map(|row| row.iter().map(|(tone, text)| cell(*tone, text))));
        table.column_iter_mut().for_each(|column| _ = column.set_padding((0, GAP as u16)));

        let widths: Vec<usize> = table.column_max_content_widths().into_iter().map(usize::from).collect();
        if let (Some(room), Some((&last, others))) = (room, widths.split_last()) {
            let left = room.saturating_sub(others.iter().map(|width| width + GAP).sum());
            if left < last.min(PROSE) && !self.headings.is_empty() {
                return self.blocks().lines(Some(room));
            }
            let cells = |width: usize| u16::try_from(width + GAP).unwrap_or(u16::MAX);
            if left < last.min(PROSE) && others.len() > 1 {
                table.set_content_arrangement(ContentArrangement::Dynamic).set_width(cells(room));
            } else if let Some(column) = table.column_mut(others.len()) {
                column.set_constraint(ColumnConstraint::Absolute(Width::Fixed(cells(last.min(left.max(PROSE / 2))))));
            }
        }
        table.lines().map(|line| line.trim_end().to_owned()).collect()
    }

    fn blocks(&self) -> Self {
        let mut blocks = Self::new(&[]);
        for row in &self.rows {
            if !blocks.rows.is_empty() {
                blocks.fact("", Tone::Plain, "");
            }
            for (heading, (tone, text)) in self.headings.iter().zip(row).filter(|(_, (_, text))| !text.is_empty()) {
                blocks.fact(heading, *tone, text);
            }
        }
        blocks
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.rows.is_empty() {
            return Ok(());
        }
        let lines = self.lines(super::width().map(|width| width.saturating_sub(self.indent)));
        lines.iter().try_for_each(|line| writeln!(f, "{:1$}{line}", "", if line.is_empty() { 0 } else { self.indent }))
    }
}

fn cell(tone: Tone, text: &str) -> Cell {
    let cell = Cell::new(clean(text));
    match tone {
        _ if text.is_empty() => cell,
        Tone::Plain => cell,
        Tone::Strong => cell.add_attribute(Attribute::Bold),
        Tone::Faint => cell.add_attribute(Attribute::Dim),
        Tone::Accent => cell.fg(Color::DarkCyan),
        Tone::Good => cell.fg(Color::DarkGreen),
        Tone::Warn => cell.fg(Color::DarkYellow),
        Tone::Bad => cell.fg(Color::DarkRed).add_attribute(Attribute::Bold),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at_width(room: usize) -> Vec<String> {
        let mut table = Table::new(&["action", "detail"]);
        table.row(["revision.create.long", "the properties have an error"].map(|text| (Tone::Plain, text.to_owned())));
        let plain = |line: &String| anstream::adapter::strip_str(line).to_string().trim_end().to_owned();
        table.lines(Some(room)).iter().map(plain).collect()
    }

    #[test]
    fn a_narrow_table_breaks_prose_and_never_a_name() {
        let heading = "ACTION                DETAIL";
        assert_eq!(at_width(50), [heading, "revision.create.long  the properties have an error"]);
        assert_eq!(
            at_width(46),
            [heading, "revision.create.long  the properties have an", "                      error"]
        );
        assert_eq!(at_width(30), ["ACTION  revision.create.long", "DETAIL  the properties have an", "        error"]);
    }
}
