//! What an issue's body and comments say about its state, by IDD's headings. Only trusted posts count.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tribunal_core::CommitId;
use tribunal_core::forge::{Phase, Stage};
use tribunal_core::outward::unescaped;
use tribunal_core::text::{excerpt, one_line, without_bom};

use crate::blocks::{STATUS, own_block, stated_phase};
use crate::markdown::{Item, Section, find_comment, items, sections};
use crate::{Issue, Post, Pull, State};

const MARKER: &str = "<!-- tribunal ";
const STAGES: [Stage; 5] =
    [Stage::Diagnose, Stage::Plan, Stage::Implement, Stage::Verify, Stage::Close];
const TASK_LISTS: [&str; 3] = ["Todo", "Tasks", "Checklist"];
pub const REQUIREMENTS: &str = "Requirements";
const REQUIREMENT_LISTS: [&str; 7] = [
    "Acceptance Criteria",
    "Acceptance",
    REQUIREMENTS,
    "Expected",
    "Expected Behavior",
    "Expected Behaviour",
    "Done when",
];

pub fn heading(stage: Stage) -> &'static str {
    match stage {
        Stage::Diagnose => "Diagnosis",
        Stage::Plan => "Implementation Plan",
        Stage::Implement => "Implementation Complete",
        Stage::Verify => "Verify",
        Stage::Close => "Closing Summary",
    }
}

/// The hidden last line of what Tribunal posts.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Marker {
    /// Names one posting, so that it is never made twice.
    pub id: String,
    /// The text was too long, and is not whole.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work: Option<Implementation>,
}

/// Where an implementation is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Implementation {
    /// Nothing for a direct commit.
    pub branch: Option<String>,
    pub onto: Option<String>,
    pub base: CommitId,
    pub head: CommitId,
}

impl Marker {
    pub fn under(mut self, text: &str) -> String {
        let kept = text.floor_char_boundary(crate::LONGEST_TEXT);
        self.cut = kept < text.len();
        let rest = if self.cut { "\n\n(The rest is too long to post.)" } else { "" };
        let fields = serde_json::json!(self).to_string().replace('>', "\\u003e");
        format!("{}{rest}\n\n{MARKER}{fields} -->\n", text[..kept].trim_end())
    }
}

impl Post {
    pub fn marker(&self) -> Option<Marker> {
        let at = find_comment(&self.body, MARKER, 0).filter(|_| self.trusted)?;
        serde_json::from_str(self.body[at + MARKER.len()..].split(" -->").next()?).ok()
    }

    /// Not by [`Post::marker`], since a fence that the text leaves open would hide that.
    pub fn is_posting(&self, id: &str) -> bool {
        self.trusted && self.body.contains(&format!("{MARKER}{{\"id\":\"{id}\""))
    }

    /// The stage whose heading it opens with.
    pub fn stage(&self) -> Option<Stage> {
        let first = sections(&self.body).into_iter().next()?;
        let opens = without_bom(&self.body[..first.heading.start]).trim().is_empty();
        let stage = STAGES.into_iter().find(|stage| first.is(heading(*stage)));
        stage.filter(|_| self.trusted && first.level == 2 && opens)
    }

    /// Without what Tribunal keeps in it.
    pub fn words(&self) -> String {
        let mut body = self.body.clone();
        own_block(&body).into_iter().for_each(|own| body.replace_range(own, ""));
        let lines = without_bom(&body).lines().map(str::trim_end);
        let text = lines.filter(|line| !line.starts_with(MARKER)).collect::<Vec<_>>().join("\n");
        text.trim().trim_end_matches(&format!("## {STATUS}")).trim_end().to_owned()
    }

    /// What stands under the first such heading.
    pub fn section(&self, title: &str) -> Option<String> {
        let words = self.words();
        let section = sections(&words).into_iter().find(|section| section.is(title))?;
        Some(words[section.content].trim().to_owned())
    }

    /// A verification that does not plainly say that it passed has not.
    fn has_passed(&self) -> bool {
        let is_verdict = |line: &&str| {
            ["verdict", "result"].iter().any(|word| line.to_lowercase().contains(word))
        };
        let mut verdicts = self.body.lines().filter(is_verdict);
        let stated = verdicts.find(|line| line.contains("PASS") || line.contains("FAIL"));
        let is_bare =
            |line: &&str| line.trim_start_matches(|c: char| !c.is_alphabetic()).starts_with("PASS");
        let text = stated
            .or(self.body.lines().find(is_bare))
            .or(self.body.trim_start().lines().next())
            .unwrap_or_default();
        let says = |word: &str| text.split(|c: char| !c.is_ascii_alphabetic()).any(|it| it == word);
        (says("PASS") || says("PASSED"))
            && !text.contains("FAIL")
            && !["needs-fix", "not "].iter().any(|word| text.to_lowercase().contains(word))
    }
}

impl Issue {
    pub fn latest(&self, stage: Stage) -> Option<&Post> {
        self.comments.iter().rfind(|post| post.stage() == Some(stage))
    }

    pub fn phase(&self) -> Phase {
        // A closing summary on an open issue means that it was opened again.
        let last = self.comments.iter().rev().find_map(|post| Some((post.stage()?, post)));
        match last {
            _ if self.state != State::Open => Phase::Closed,
            None | Some((Stage::Close, _)) => Phase::Created,
            Some((Stage::Diagnose, _)) => Phase::Diagnosed,
            Some((Stage::Plan, _)) => Phase::Planning,
            Some((Stage::Implement, _)) => Phase::Implemented,
            Some((Stage::Verify, post)) if post.has_passed() => Phase::Verified,
            Some((Stage::Verify, _)) => Phase::NeedsFix,
        }
    }

    /// For a listing, which may not have the comments.
    pub fn listed_phase(&self) -> Phase {
        let stated = self.post.body.lines().rev().find_map(stated_phase);
        stated
            .filter(|_| self.comments.is_empty() && self.state == State::Open)
            .unwrap_or(self.phase())
    }

    pub fn is_bug(&self) -> bool {
        let kind = self.post.section("Type");
        self.labels.iter().chain(&kind).any(|label| label.to_lowercase().contains("bug"))
    }

    /// What agents are told besides the body: the reporter's and the team's comments, and each stage's last.
    pub fn discussion(&self) -> String {
        let is_current = |post: &&Post| match post.stage() {
            Some(stage) => self.latest(stage).is_some_and(|latest| std::ptr::eq(latest, *post)),
            None => post.trusted || post.author == self.post.author,
        };
        let quote = |post: &Post| {
            let text =
                if post.marker().is_some() { unescaped(&post.words()) } else { post.words() };
            format!("{} wrote:\n{}", post.author, excerpt(&text, 12_000))
        };
        let posts: Vec<String> = self.comments.iter().filter(is_current).map(quote).collect();
        excerpt(&posts.join("\n\n"), 48_000)
    }

    /// What stands under the headings for that, and the body's other open boxes; failing those, the
    /// issue as a whole. A box that is ticked elsewhere is a template's.
    pub fn requirements(&self) -> Vec<String> {
        let body = self.post.words();
        let (all, items) = (sections(&body), items(&body));
        let is_one = |item: &&Item| match item.mark {
            Some('~' | '-') => false,
            Some(_) if is_under(item, &all, &REQUIREMENT_LISTS) => true,
            Some(_) => {
                item.is_open() && !is_under(item, &all, &[&TASK_LISTS[..], &[STATUS]].concat())
            }
            None => item.depth == 0 && is_under(item, &all, &REQUIREMENT_LISTS),
        };
        let is_prose = |section: &&Section| {
            REQUIREMENT_LISTS.iter().any(|title| section.is(title))
                && items.iter().all(|item| !section.content.contains(&item.at))
        };
        let prose = all.iter().filter(is_prose).map(|it| one_line(&body[it.content.clone()], 1000));
        let texts = items.iter().filter(is_one).map(|item| item.whole.clone()).chain(prose);
        let mut seen = BTreeSet::from([String::new(), "_No response_".to_owned()]);
        let listed: Vec<String> = texts.filter(|text| seen.insert(text.clone())).collect();
        if listed.is_empty() { vec![one_line(&self.title, 1000)] } else { listed }
    }

    /// What Tribunal's own verification saw, while that is the issue's phase.
    pub fn verified_work(&self) -> Option<Implementation> {
        self.latest(Stage::Verify).filter(|_| self.phase() == Phase::Verified)?.marker()?.work
    }

    pub fn unverified_requirements(&self) -> Vec<String> {
        self.requirements().into_iter().filter(|text| !self.has_verified(text)).collect()
    }

    fn has_verified(&self, requirement: &str) -> bool {
        let says_so = |line: &Item| {
            line.mark == Some('x')
                && unescaped(&line.text) == unescaped(&tribunal_core::outward::escaped(requirement))
        };
        self.phase() == Phase::Verified
            && self.latest(Stage::Verify).is_some_and(|post| items(&post.body).iter().any(says_so))
    }

    /// The texts of the boxes that keep it from being closed.
    pub fn open_boxes(&self) -> Vec<String> {
        let boxes = |stage| self.latest(stage).map(|post| items(&post.body)).unwrap_or_default();
        let place = |stage| self.comments.iter().rposition(|post| post.stage() == Some(stage));
        let done = boxes(Stage::Implement);
        let is_done =
            done.iter().any(|item| item.mark.is_some()) && !done.iter().any(Item::is_open);
        let mut open: Vec<Item> = done;
        for stage in [Stage::Diagnose, Stage::Plan] {
            if !is_done || place(stage) > place(Stage::Implement) {
                open.extend(boxes(stage));
            }
        }
        for title in TASK_LISTS {
            let others =
                self.comments.iter().rev().filter(|post| post.trusted && post.stage().is_none());
            let list = { others }.find_map(|post| post.section(title));
            open.extend(list.iter().flat_map(|list| items(list)));
        }
        // Tribunal ticks no box of a person's, so a requirement that it has verified counts as ticked.
        let in_body = items(&self.post.body).into_iter();
        open.extend(in_body.filter(|item| !self.has_verified(&item.whole)));
        let mut seen = BTreeSet::new();
        let texts = open.iter().filter(|item| item.is_open()).map(|item| unescaped(&item.text));
        texts.filter(|text| seen.insert(text.clone())).collect()
    }
}

fn is_under(item: &Item, sections: &[Section], titles: &[&str]) -> bool {
    let mut around = sections.iter().filter(|section| section.content.contains(&item.at));
    around.any(|section| titles.iter().any(|title| section.is(title)))
}

impl Pull {
    /// `reference` is `#12` or `owner/name#12`.
    pub fn cites(&self, issue: &Issue, reference: &str) -> bool {
        let text = format!("{}\n{}", self.issue.title, self.issue.post.body);
        self.branch.starts_with(&format!("idd/{}-", issue.number))
            || cites(&text, reference)
            || cites(&text, &issue.url)
    }
}

pub fn cites(text: &str, reference: &str) -> bool {
    text.match_indices(reference).any(|(at, _)| {
        !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric() || c == '&')
            && !text[at + reference.len()..].starts_with(|c: char| c.is_ascii_alphanumeric())
    })
}
