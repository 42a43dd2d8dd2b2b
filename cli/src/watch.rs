//! Following a rollout until it ends or pauses.
//!
//! Events are printed as a log. On a terminal, a board of the nodes is redrawn below that log.

use std::io::{self, IsTerminal};
use std::pin::pin;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use kafconf_openapi::{Client, ClientError, phrases};
use kafconf_planner::{Rollout, RolloutState};

use crate::failure::{Exit, Failure, Outcome};
use crate::output::{self, FormatArg, Tone};
use crate::view;

/// How long the service may hold one request for news.
const HOLD: Duration = Duration::from_secs(30);
/// How long the service may be away, as for a restart, before the watch gives up.
const PATIENCE: Duration = Duration::from_secs(120);
const RETRY: Duration = Duration::from_millis(500);
const FRAME: Duration = Duration::from_millis(100);
/// Without a board, a wait is logged once it has lasted this long, and no more often.
const NOTEWORTHY_WAIT: Duration = Duration::from_secs(3);

/// Shows a rollout's progress, and gives the exit status of its outcome.
pub async fn until_settled(client: &Client, mut rollout: Rollout, format: FormatArg) -> Outcome {
    let mut screen = Screen::new(format);
    screen.log(&view::rollout::title(&rollout));
    let mut interrupt = pin!(tokio::signal::ctrl_c());
    let mut frames = tokio::time::interval(FRAME);
    let resume = format!("follow it again with `kafconf rollout watch {}`", rollout.id);
    let mut away_since = None;

    while rollout.state.is_under_way() || is_in_unknown_state(&rollout) {
        let mut request = Box::pin(next_version(client, &rollout, away_since.is_some()));
        let news = loop {
            screen.update(&rollout);
            tokio::select! {
                news = &mut request => break news,
                _ = frames.tick() => {}
                Ok(()) = &mut interrupt => {
                    screen.erase_board();
                    output::note(format_args!("\nStopped watching. The rollout goes on; {resume}."));
                    return Ok(Exit::Interrupted);
                }
            }
        };
        drop(request);
        match news {
            // In a state that we do not know, and with no news for a whole hold, it may be waiting for a person.
            Ok(next) if is_in_unknown_state(&next) && next.version == rollout.version => {
                rollout = next;
                break;
            }
            Ok(next) => (rollout, away_since) = (next, None),
            Err(error)
                if error.is_transient() && away_since.is_none_or(|since: Instant| since.elapsed() < PATIENCE) =>
            {
                if away_since.is_none() {
                    screen.erase_board();
                    output::note(Tone::Warn.paint(format_args!("{error}; trying again")));
                    away_since = Some(Instant::now());
                }
            }
            Err(error) => {
                screen.erase_board();
                return Err(
                    Failure::from(error).help(format!("the rollout is stored, and goes on with the service; {resume}"))
                );
            }
        }
    }
    screen.update(&rollout);
    format.print(&rollout, |rollout| {
        format!("{}\n{}", view::signals::latest(&rollout.signals), view::rollout::verdict(rollout, Timestamp::now()))
    });
    Ok(exit(&rollout))
}

/// The exit status that stands for a rollout's state.
fn exit(rollout: &Rollout) -> Exit {
    match rollout.state {
        RolloutState::Pending | RolloutState::Running | RolloutState::Succeeded => Exit::Fine,
        RolloutState::Failed | RolloutState::RolledBack | RolloutState::Aborted => Exit::Refused,
        RolloutState::Paused => Exit::Paused,
        RolloutState::Unrecognized(_) if has_ended(rollout) => Exit::Refused,
        RolloutState::Unrecognized(_) => Exit::Paused,
    }
}

/// The time of its end tells this even of a state that a newer service has added.
fn has_ended(rollout: &Rollout) -> bool {
    rollout.state.is_final() || rollout.finished_at.is_some()
}

fn is_in_unknown_state(rollout: &Rollout) -> bool {
    matches!(rollout.state, RolloutState::Unrecognized(_)) && !has_ended(rollout)
}

async fn next_version(client: &Client, known: &Rollout, retrying: bool) -> Result<Rollout, ClientError> {
    if retrying {
        tokio::time::sleep(RETRY).await;
    }
    client.follow_rollout(known, HOLD).await
}

/// What has been shown so far.
struct Screen {
    silent: bool,
    has_board: bool,
    board_lines: usize,
    events_logged: usize,
    /// What the log last said that the rollout waits for.
    logged_wait: Option<String>,
    logged_at: Instant,
}

impl Screen {
    fn new(format: FormatArg) -> Self {
        let has_board = io::stdout().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        let logged_at = Instant::now();
        Self { silent: format.is_json(), has_board, board_lines: 0, events_logged: 0, logged_wait: None, logged_at }
    }

    fn update(&mut self, rollout: &Rollout) {
        let now = Timestamp::now();
        for event in rollout.events.iter().skip(self.events_logged) {
            self.log(&view::rollout::event(rollout, event));
        }
        self.events_logged = rollout.events.len();
        if self.silent || !rollout.state.is_under_way() {
            self.erase_board();
        } else if self.has_board {
            let board = view::rollout::board(rollout, now, output::width().unwrap_or(80));
            output::redraw(self.board_lines, &board);
            self.board_lines = board.len();
        } else if let Some(waiting) = phrases::waiting(rollout)
            && self.logged_wait.as_ref() != Some(&waiting)
            && self.logged_at.elapsed() >= NOTEWORTHY_WAIT
        {
            self.log(&view::rollout::wait(rollout, now, &waiting));
            self.logged_wait = Some(waiting);
        }
    }

    fn log(&mut self, text: &str) {
        if !self.silent {
            self.erase_board();
            output::line(text.trim_end());
            self.logged_at = Instant::now();
        }
    }

    fn erase_board(&mut self) {
        if self.board_lines > 0 {
            output::redraw(std::mem::take(&mut self.board_lines), &[]);
        }
    }
}
