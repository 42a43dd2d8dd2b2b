//! Styling, escaping and wrapping of text.

use std::borrow::Cow;
use std::fmt::Display;

use anstyle::{AnsiColor, Style};

/// What a piece of text means. Colour only ever repeats what the words say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Accent,
    Good,
    Warn,
    Bad,
}

impl Tone {
    /// Styles one line of text, after making it safe with [`clean`].
    pub fn paint(self, text: impl Display) -> String {
        let style = match self {
            Self::Plain => Style::new(),
            Self::Strong => Style::new().bold(),
            Self::Faint => Style::new().dimmed(),
            Self::Accent => AnsiColor::Cyan.on_default(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Warn => AnsiColor::Yellow.on_default(),
            Self::Bad => AnsiColor::Red.on_default().bold(),
        };
        format!("{style}{}{style:#}", clean(&text.to_string()))
    }

    /// Styles a paragraph, indents it and breaks it to fit the terminal. Each of its lines ends in a line break.
    pub fn paragraph(self, text: &str, indent: usize) -> String {
        const READABLE: usize = 110;
        if text.is_empty() {
            return String::new();
        }
        let width = super::width();
        let room = width.map_or(usize::MAX, |width| width.min(READABLE).saturating_sub(indent).max(20));
        let indented = |line: &String| {
            // A word that is too long for its room gives up indentation, or the terminal would cut it in two.
            let spare = width.map_or(indent, |width| width.saturating_sub(line.chars().count()));
            let indent = if spare == 0 { indent } else { indent.min(spare) };
            format!("{:indent$}{}\n", "", self.paint(line))
        };
        break_lines(&clean(text), room).iter().map(indented).collect()
    }
}

/// Spells out the characters with which someone's text could move the cursor, forge a line or reorder one.
pub fn clean(text: &str) -> Cow<'_, str> {
    let unsafe_to_print =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}');
    if !text.contains(unsafe_to_print) {
        return text.into();
    }
    let mut cleaned = String::new();
    for c in text.chars() {
        if unsafe_to_print(c) { cleaned.extend(c.escape_default()) } else { cleaned.push(c) }
    }
    cleaned.into()
}

/// Breaks at spaces only, so that a key or a URL can still be copied whole.
fn break_lines(text: &str, room: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    let mut used = 0_usize;
    for word in text.split(' ') {
        let length = word.chars().count();
        match lines.last_mut() {
            Some(line) if used + length < room => {
                line.extend([" ", word]);
                used += length + 1;
            }
            _ => {
                lines.push(word.to_owned());
                used = length;
            }
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(clean("a\x1b[2Jb\nc\u{202e}d\u{9b}"), r"a\u{1b}[2Jb\nc\u{202e}d\u{9b}");
        assert_eq!(clean("größe \\ 'x'"), "größe \\ 'x'");
    }

    #[test]
    fn lines_break_between_words() {
        assert_eq!(break_lines("one two three log.retention.ms", 7), ["one two", "three", "log.retention.ms"]);
    }
}
