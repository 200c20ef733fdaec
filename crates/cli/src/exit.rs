//! Exit codes. They are part of the public interface.

use tribunal_core::run::Outcome;
use tribunal_core::{Error, ErrorKind};
use tribunal_engine::Report;

pub const SUCCESS: u8 = 0;
pub const FAILURE: u8 = 1;
pub const USAGE: u8 = 2;
pub const WAITING: u8 = 3;
pub const PAUSED: u8 = 4;
pub const INTERRUPTED: u8 = 130;

pub fn of_error(error: &Error) -> u8 {
    match error.kind {
        ErrorKind::Usage => USAGE,
        ErrorKind::Failed => FAILURE,
    }
}

pub fn of_run(report: &Report, allow_unverified: bool, ctrl_c: bool) -> u8 {
    match report.outcome {
        Outcome::Verified | Outcome::Planned | Outcome::Reviewed | Outcome::Done => SUCCESS,
        Outcome::Unverified if allow_unverified || report.allow_unverified => SUCCESS,
        Outcome::Unverified | Outcome::Failed | Outcome::Cancelled => FAILURE,
        Outcome::Waiting => WAITING,
        Outcome::Paused if ctrl_c => INTERRUPTED,
        Outcome::Paused => PAUSED,
        Outcome::Running if ctrl_c => INTERRUPTED,
        Outcome::Running => SUCCESS,
    }
}
