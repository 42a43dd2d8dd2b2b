//! What Kafka's own log says about a node that does not serve.

const LINES: usize = 12;
const WIDTH: usize = 300;

/// The lines worth showing of a log that ends in an exit.
///
/// A failed start logs its cause, then pages of orderly shutdown. So these are the last errors with their causes and
/// without stack frames, or the last lines if there is no error.
pub(crate) fn last_words(log: &str) -> String {
    let is_frame = |line: &&str| line.trim_start().starts_with("at ") || line.trim_start().starts_with("... ");
    let lines: Vec<&str> = log.lines().filter(|line| !line.trim().is_empty() && !is_frame(line)).collect();
    let is_routine = |line: &str| ["INFO ", "WARN ", "DEBUG "].iter().any(|level| line.contains(level));
    let mut in_error = true;
    let mut errors = Vec::new();
    for line in &lines {
        let starts_error = line.contains("ERROR ") || line.contains("FATAL ") || line.starts_with("Exception in");
        in_error = starts_error || (in_error && !is_routine(line) && !line.starts_with('\t'));
        if in_error {
            errors.push(*line);
        }
    }
    let shown = if errors.is_empty() { lines } else { errors };
    let clean = |line: &&str| line.chars().filter(|c| !c.is_control()).take(WIDTH).collect::<String>();
    shown[shown.len().saturating_sub(LINES)..].iter().map(clean).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_the_cause_and_not_the_shutdown_after_it() {
        let log = "[main] INFO starting\n\tnode.id = 1\n[main] ERROR Fatal error\njava.lang.RuntimeException: no\n\
                   \tat a.B.c(B.java:1)\nCaused by: java.lang.ClassNotFoundException: org.absent.X\n\t... 3 more\n\
                   [main] INFO shutting down\n[main] INFO shut down\n";
        assert_eq!(
            last_words(log),
            "[main] ERROR Fatal error\njava.lang.RuntimeException: no\n\
             Caused by: java.lang.ClassNotFoundException: org.absent.X"
        );
    }

    #[test]
    fn shows_the_end_when_nothing_is_an_error() {
        let log: String = (1..=20).map(|n| format!("INFO line {n}\n")).collect();
        assert!(last_words(&log).starts_with("INFO line 9\n"));
        assert_eq!(last_words("Error: Could not find or load main class"), "Error: Could not find or load main class");
    }
}
