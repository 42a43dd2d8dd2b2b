//! What Kafka's own log says about a node that does not serve.

const LINES: usize = 12;
const WIDTH: usize = 300;

/// In the first line that every Kafka process logs.
const FIRST_WORDS: &str = "kafka.Log4jController";
/// In the line that Kafka logs when it is asked to stop.
const ASKED_TO_STOP: &str = "Terminating process due to signal";
/// How Kafka and the JVM announce that they give up, in lower case.
const FATAL: [&str; 10] = [
    "fatal ",
    "exiting kafka",
    "halting ",
    "shutdown broker because",
    "exception in thread \"main\"",
    "outofmemoryerror",
    "insufficient memory",
    "error occurred during initialization of vm",
    "could not find or load main class",
    "could not create the java virtual machine",
];

/// Why the process whose log ends like this has exited.
///
/// A node that has been up for long has logged many errors that it survived, so only a fatal one counts. Of a node
/// that `was_starting`, any error is worth showing.
pub(crate) fn exit_cause(log: &str, was_starting: bool) -> String {
    let mut lines = lines(log);
    let is_first = |line: &&str| line.contains("Registered") && line.contains(FIRST_WORDS);
    lines.drain(..lines.iter().rposition(is_first).unwrap_or(0));
    let entries = error_entries(&lines);
    let fatal: Vec<&str> =
        entries.iter().filter(|entry| entry.iter().any(|line| is_fatal(line))).flatten().copied().collect();
    if let Some(asked) = lines.iter().rfind(|line| line.contains(ASKED_TO_STOP)) {
        format!("it was asked to stop: {}", show(&[asked]))
    } else if !fatal.is_empty() {
        show(&fatal)
    } else if was_starting && !entries.is_empty() {
        show(&entries.concat())
    } else {
        "its log gives no fatal error; it may have been stopped or killed from outside".to_owned()
    }
}

/// The lines worth showing of the output of a start or a command that has failed.
///
/// A failed start logs its cause, then pages of orderly shutdown. So these are the last errors with their causes and
/// without stack frames, or the last lines if there is no error.
pub(crate) fn last_words(log: &str) -> String {
    let lines = lines(log);
    let errors = error_entries(&lines).concat();
    show(if errors.is_empty() { &lines } else { &errors })
}

/// The end of any program's output.
pub(crate) fn last_lines(output: &str) -> String {
    show(&output.lines().filter(|line| !line.trim().is_empty()).collect::<Vec<_>>())
}

/// Without stack frames.
fn lines(log: &str) -> Vec<&str> {
    let is_frame = |line: &str| line.trim_start().starts_with("at ") || line.trim_start().starts_with("... ");
    log.lines().filter(|line| !line.trim().is_empty() && !is_frame(line)).collect()
}

/// Each error with the lines that give its causes. Output before the first log line counts as one.
fn error_entries<'a>(lines: &[&'a str]) -> Vec<Vec<&'a str>> {
    let is_routine = |line: &str| ["INFO ", "WARN ", "DEBUG ", "TRACE "].iter().any(|level| line.contains(level));
    let mut entries = vec![Vec::new()];
    let mut in_error = true;
    for line in lines {
        let is_logged = line.contains("ERROR ") || line.contains("FATAL ") || line.starts_with("Exception in");
        // The JVM writes past the logger, so its last words have no level.
        let is_unlogged = !in_error && !is_routine(line) && !line.starts_with('\t') && is_fatal(line);
        if is_logged || is_unlogged {
            entries.push(Vec::new());
            in_error = true;
        } else if is_routine(line) || line.starts_with('\t') {
            in_error = false;
        }
        if in_error && let Some(entry) = entries.last_mut() {
            entry.push(*line);
        }
    }
    entries.retain(|entry| !entry.is_empty());
    entries
}

fn is_fatal(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    FATAL.iter().any(|words| line.contains(words))
}

fn show(lines: &[&str]) -> String {
    let clean = |line: &&str| line.chars().filter(|c| !c.is_control()).take(WIDTH).collect::<String>();
    lines[lines.len().saturating_sub(LINES)..].iter().map(clean).collect::<Vec<_>>().join("\n")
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

    const START: &str = "INFO Registered kafka:type=kafka.Log4jController MBean\n";
    const SURVIVED: &str = "ERROR Error while fetching\njava.io.IOException: reset\nINFO going on\n";

    #[test]
    fn an_exit_is_explained_by_the_fatal_error_alone() {
        let memory = "java.lang.OutOfMemoryError: Java heap space";
        assert_eq!(exit_cause(&format!("{START}{SURVIVED}{memory}"), false), memory);
        let disks = "ERROR Shutdown broker because all log dirs in /data have failed";
        assert_eq!(exit_cause(&format!("{START}{SURVIVED}{disks}\nINFO bye\n"), false), disks);
    }

    #[test]
    fn neither_an_earlier_run_nor_an_error_that_was_survived_explains_an_exit() {
        let log = format!("{START}ERROR Exiting Kafka due to fatal exception\n{START}{SURVIVED}");
        assert!(exit_cause(&log, false).starts_with("its log gives no fatal error"));
        assert_eq!(exit_cause(&log, true), "ERROR Error while fetching\njava.io.IOException: reset");
        let stopped = format!("{log}INFO Terminating process due to signal SIGTERM\nINFO bye\n");
        assert_eq!(exit_cause(&stopped, false), "it was asked to stop: INFO Terminating process due to signal SIGTERM");
    }
}
