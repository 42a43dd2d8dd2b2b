//! Borderless tables that fold their cells to fit the terminal.

use std::fmt::{self, Display};

use comfy_table::{Attribute, Cell, Color, ContentArrangement, presets};

use super::{Tone, clean};

/// Rows of cells, each a tone and a text. The text is made safe with [`clean`].
pub struct Table {
    table: comfy_table::Table,
    indent: usize,
}

impl Table {
    /// A table under these headings, or under none.
    pub fn new(headings: &[&str]) -> Self {
        let mut table = comfy_table::Table::new();
        table.load_preset(presets::NOTHING).force_no_tty().enforce_styling().style_text_only();
        if !headings.is_empty() {
            table.set_header(headings.iter().map(|heading| cell(Tone::Faint, &heading.to_uppercase())));
        }
        Self { table, indent: 0 }
    }

    pub fn indented(self, indent: usize) -> Self {
        Self { indent, ..self }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = (Tone, String)>) {
        self.table.add_row(cells.into_iter().map(|(tone, text)| cell(tone, &text)));
    }

    /// A row of a name and its value.
    pub fn fact(&mut self, name: &str, tone: Tone, value: impl Display) {
        self.row([(Tone::Faint, name.to_owned()), (tone, value.to_string())]);
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const GAP: u16 = 2;
        if self.table.is_empty() {
            return Ok(());
        }
        let mut table = self.table.clone();
        if let Some(width) = super::width() {
            // The last column's gap is trimmed away below.
            let room = u16::try_from(width - self.indent).unwrap_or(u16::MAX).saturating_add(GAP);
            table.set_content_arrangement(ContentArrangement::Dynamic).set_width(room);
        }
        for column in table.column_iter_mut() {
            column.set_padding((0, GAP));
        }
        table.lines().try_for_each(|line| writeln!(f, "{:1$}{2}", "", self.indent, line.trim_end()))
    }
}

fn cell(tone: Tone, text: &str) -> Cell {
    let cell = Cell::new(clean(text));
    match tone {
        Tone::Plain => cell,
        Tone::Strong => cell.add_attribute(Attribute::Bold),
        Tone::Faint => cell.add_attribute(Attribute::Dim),
        Tone::Accent => cell.fg(Color::DarkCyan),
        Tone::Good => cell.fg(Color::DarkGreen),
        Tone::Warn => cell.fg(Color::DarkYellow),
        Tone::Bad => cell.fg(Color::DarkRed).add_attribute(Attribute::Bold),
    }
}
