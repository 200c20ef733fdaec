//! The work that a run has to offer so far. Each stage takes a candidate and returns another, so
//! to undo a stage is to drop what it returned.

use crate::TreeId;
use crate::commit_message::Message;
use crate::examined::Examined;
use crate::ids::Revision;

#[derive(Debug, Clone)]
pub struct Candidate {
    pub revision: Revision,
    /// The developer's own account: an opinion, not evidence.
    pub summary: String,
    /// For the work that is in no planned commit yet.
    pub message: Message,
    /// Why the developer has changed or removed tests.
    pub about_tests: Option<String>,
    /// The developer's own words, if it gave up.
    pub blocked: Option<String>,
    /// Why some of the plan is not done.
    pub unfinished: Vec<String>,
    /// The titles of milestones.
    pub not_begun: Vec<String>,
    examined: Option<Examined>,
    start: TreeId,
    commits: Vec<PlannedCommit>,
}

/// A commit that the delivered branch is to have.
#[derive(Debug, Clone)]
pub struct PlannedCommit {
    pub tree: TreeId,
    pub subject: String,
    pub summary: String,
}

impl Candidate {
    pub fn new(start: &Revision) -> Self {
        Self {
            revision: start.clone(),
            summary: String::new(),
            message: Message::default(),
            about_tests: None,
            blocked: None,
            unfinished: Vec::new(),
            not_begun: Vec::new(),
            examined: None,
            start: start.tree.clone(),
            commits: Vec::new(),
        }
    }

    pub fn at(self, revision: &Revision) -> Self {
        Self { revision: revision.clone(), ..self }
    }

    pub fn with_evidence(self, examined: Examined) -> Self {
        Self { examined: Some(examined), ..self }
    }

    /// Nothing unless it is about this very tree.
    pub fn examined(&self) -> Option<&Examined> {
        self.examined.as_ref().filter(|examined| *examined.tree() == self.revision.tree)
    }

    pub fn examined_mut(&mut self) -> Option<&mut Examined> {
        self.examined.as_mut().filter(|examined| *examined.tree() == self.revision.tree)
    }

    /// Makes `tree` one commit of the delivered branch, unless it adds nothing.
    pub fn add_commit(&mut self, tree: &TreeId, subject: &str, summary: &str) {
        if tree != self.commits.last().map_or(&self.start, |last| &last.tree) {
            let (subject, summary) = (subject.to_owned(), summary.to_owned());
            self.commits.push(PlannedCommit { tree: tree.clone(), subject, summary });
        }
    }

    /// Adds a commit for the work that was no task of a plan.
    pub fn commit_the_rest(&mut self, request: &str) {
        let (tree, Message { subject, body }) =
            (self.revision.tree.clone(), std::mem::take(&mut self.message));
        let usual = match self.commits[..] {
            [] => request,
            _ => "fix what the checks and the review found",
        };
        self.add_commit(&tree, subject.as_deref().unwrap_or(usual), &body);
    }

    pub fn commits(&self) -> &[PlannedCommit] {
        &self.commits
    }
}
