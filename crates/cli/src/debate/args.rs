//! `meet`, `meetings`, `tell` and `refine` on the command line.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use tribunal_catalog::config::Judges;

use crate::common_args::{BackendArg, LimitArgs};

#[derive(Subcommand)]
pub enum Command {
    /// Have a council debate a topic, and get its minutes
    Meet(MeetArgs),
    /// List meetings, or print one's minutes
    Meetings {
        /// A meeting's id, a unique prefix, or a file of minutes
        meeting: Option<String>,
        /// Print all that was said too
        #[arg(long, requires = "meeting")]
        transcript: bool,
        /// Write its minutes into your working files
        #[arg(long, requires = "meeting")]
        save: bool,
    },
    /// Steer a run: its next turns and its reviewers get this as part of the request
    Tell {
        /// A run or a meeting; or, alone, the text for the newest run
        run: String,
        text: Vec<String>,
        /// Save the edits of the turn that is under way, and start it again
        #[arg(long)]
        now: bool,
    },
    /// Improve a text in a tournament of revisions, judged blind
    Refine(RefineArgs),
}

#[derive(Args)]
pub struct MeetArgs {
    /// What to decide; `-` reads it from stdin
    #[arg(required = true)]
    pub topic: Vec<String>,
    /// A point to cover; may be repeated
    #[arg(long, value_name = "ITEM")]
    pub agenda: Vec<String>,
    /// A role to attend besides those that the topic calls for; may be repeated
    #[arg(long, value_name = "ROLE")]
    pub with: Vec<String>,
    /// An earlier meeting, whose minutes this one starts from
    #[arg(long, value_name = "MEETING")]
    pub after: Option<String>,
    /// The kind of meeting
    #[arg(long = "type", value_name = "TYPE", value_enum, default_value_t = Kind::Design)]
    pub kind: Kind,
    /// Rounds before the positions go to you [default: 10]
    #[arg(long, value_name = "N")]
    pub max_rounds: Option<NonZeroU32>,
    /// Write the minutes and INDEX.md to docs/tribunal/
    #[arg(long)]
    pub save: bool,
    /// Close a deadlocked meeting with no decision, and do not ask
    #[arg(long, short)]
    pub yes: bool,
    #[command(flatten)]
    pub backend: BackendArg,
    #[command(flatten)]
    pub limits: LimitArgs,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Kind {
    /// Scope and milestones
    Kickoff,
    /// How to build it, with action items
    Design,
    /// Why work failed, and what fixes it
    VerifyRetry,
}

#[derive(Args)]
pub struct RefineArgs {
    /// Any text; `-` reads it from stdin
    pub file: PathBuf,
    /// What the text is for, which the critic and the judges hold it against
    #[arg(long, value_name = "TEXT")]
    pub task: Option<String>,
    /// Replace the file with the winner
    #[arg(long)]
    pub write: bool,
    /// A multiple of 3 [default: 3 for each vendor]
    #[arg(long, value_name = "N")]
    pub judges: Option<Judges>,
    /// At most this many rounds [default: 8]
    #[arg(long, value_name = "N")]
    pub max_rounds: Option<NonZeroU32>,
    /// A longer version cannot win [default: half as long again, plus 500]
    #[arg(long, value_name = "CHARS")]
    pub max_length: Option<NonZeroUsize>,
    /// A tournament asks nothing; this is accepted so that scripts can always give it
    #[arg(long, short, hide = true)]
    pub yes: bool,
    #[command(flatten)]
    pub backend: BackendArg,
    #[command(flatten)]
    pub limits: LimitArgs,
}
