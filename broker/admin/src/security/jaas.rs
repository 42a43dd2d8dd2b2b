//! The value of `sasl.jaas.config`: `module flag option="value" ... ;`

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::str::Chars;

/// The options of the one login module, or `None` if the text is not of that form.
pub(super) fn options(text: &str) -> Option<BTreeMap<String, String>> {
    let input = &mut text.chars().peekable();
    let _module = word(input)?;
    let flag = word(input)?.to_lowercase();
    ["required", "requisite", "sufficient", "optional"].contains(&flag.as_str()).then_some(())?;
    let mut options = BTreeMap::new();
    while !symbol(input, ';') {
        let name = word(input)?;
        symbol(input, '=').then_some(())?;
        options.insert(name, word(input)?);
    }
    input.all(char::is_whitespace).then_some(options)
}

fn symbol(input: &mut Peekable<Chars<'_>>, wanted: char) -> bool {
    skip_space(input);
    input.next_if_eq(&wanted).is_some()
}

/// A bare word, or a string in either kind of quotes with Java's backslash escapes.
fn word(input: &mut Peekable<Chars<'_>>) -> Option<String> {
    skip_space(input);
    let mut word = String::new();
    let Some(quote) = input.next_if(|c| matches!(c, '"' | '\'')) else {
        word.extend(std::iter::from_fn(|| input.next_if(|c| !c.is_whitespace() && !"=;\"'".contains(*c))));
        return (!word.is_empty()).then_some(word);
    };
    loop {
        word.push(match input.next()? {
            c if c == quote => return Some(word),
            '\\' => match input.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other => other,
            },
            c => c,
        });
    }
}

fn skip_space(input: &mut Peekable<Chars<'_>>) {
    while input.next_if(|c| c.is_whitespace()).is_some() {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_quoted_and_bare_values() {
        let options = options(r#"a.B required username=alice  password = "p;\"= w" note='x' ; "#).unwrap();
        assert_eq!(options["username"], "alice");
        assert_eq!(options["password"], r#"p;"= w"#);
        assert_eq!(options["note"], "x");
    }

    #[test]
    fn refuses_what_java_refuses() {
        for text in
            ["", "a.B;", "a.B maybe;", "a.B required", "a.B required x;", "a.B required x=\"1;", "a required; b"]
        {
            assert_eq!(options(text), None, "{text}");
        }
    }
}
