//! A conversation with a model. Its messages are only ever added to, because a server refuses signed
//! thoughts after any edit, and caches only what has stayed the same. When it has grown too long, or
//! its setting changes, a new one starts from a written record of it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tribunal_core::text::excerpt;

use super::formats::{Format, Response};
use super::tools;

/// On the low side, as for code.
pub const BYTES_IN_A_TOKEN: usize = 3;
const RECORD: &str = "This is a record of your work so far, oldest first. Your edits are in the checkout. Older output is left out to save room; call a tool again if you need it.";

#[derive(Default, Serialize, Deserialize)]
pub struct History {
    /// A digest of the server, the model, the system prompt and the tools that `messages` are for.
    pub setting: String,
    pub messages: Vec<Value>,
    /// The size of the last request and its answer, and of what has been added since.
    pub tokens: usize,
    /// Each step in words: what was said or done, and what came of it.
    record: Vec<(String, String)>,
    /// Whether the model has answered since `messages` began.
    pub has_begun: bool,
    /// How much of the record came before this turn's prompt.
    #[serde(skip)]
    earlier: usize,
    #[serde(skip)]
    prompt: String,
    #[serde(skip)]
    images: Vec<(String, String)>,
}

impl History {
    /// Starts a turn, in a new conversation or after the earlier ones.
    pub fn ask(&mut self, format: &dyn Format, prompt: String, images: Vec<(String, String)>) {
        self.add(vec![format.user_message(&prompt, &images)], prompt.len());
        self.record.push(("You were asked:".to_owned(), prompt.clone()));
        (self.earlier, self.prompt, self.images) = (self.record.len(), prompt, images);
    }

    /// `outputs` has one for each of its calls.
    pub fn answer(&mut self, format: &dyn Format, response: Response, outputs: &[String]) {
        let Response { messages, text, calls, tokens, .. } = response;
        let bytes = messages.iter().map(|it| it.to_string().len()).sum();
        self.add(messages, bytes);
        // Never less than the guess, since a local server counts only what it has not cut off.
        let counted = tokens.map_or(0, |it| it.all_input().saturating_add(it.output));
        self.tokens = self.tokens.max(counted as usize);
        if !text.trim().is_empty() {
            self.record.push((format!("You said: {}", excerpt(&text, 1000)), String::new()));
        }
        let results = Vec::from_iter(calls.iter().zip(outputs).map(|(it, out)| (&*it.id, &**out)));
        if !results.is_empty() {
            self.add(format.result_messages(&results), outputs.iter().map(String::len).sum());
        }
        for (call, output) in calls.iter().zip(outputs) {
            let done = match &*call.name {
                tools::REPLY => {
                    format!("You replied: {}", excerpt(&call.arguments.to_string(), 2000))
                }
                _ => format!("You called: {}", tools::in_words(call)),
            };
            self.record.push((done, output.clone()));
        }
        self.has_begun = true;
    }

    pub fn remind(&mut self, format: &dyn Format, reminder: String) {
        self.add(vec![format.user_message(&reminder, &[])], reminder.len());
        self.record.push((reminder, String::new()));
    }

    /// With the prompt, and a record that takes up to `room` tokens: half for the newest output, and
    /// half for a line on each step.
    pub fn start_again(&mut self, format: &dyn Format, room: usize) {
        let half = room * BYTES_IN_A_TOKEN / 2;
        let (mut for_output, mut for_lines, mut parts) = (half, half, Vec::new());
        for (at, (done, output)) in self.record.iter().enumerate().rev() {
            if at + 1 == self.earlier {
                continue;
            } else if done.len() > for_lines && !parts.is_empty() {
                break;
            }
            let shown = if for_output > 200 { excerpt(output, for_output) } else { String::new() };
            for_output = for_output.saturating_sub(shown.len());
            for_lines = for_lines.saturating_sub(done.len());
            parts.push((at, format!("{done}\n{shown}\n")));
        }
        let record = |is_earlier: bool| {
            let own = parts.iter().rev().filter(|(at, _)| (*at < self.earlier) == is_earlier);
            let text = String::from_iter(own.map(|(_, part)| part.as_str()));
            if text.is_empty() { text } else { format!("{RECORD}\n\n{text}") }
        };
        let text = [record(true), self.prompt.clone(), record(false)].join("\n\n");
        (self.messages, self.tokens, self.has_begun) = (Vec::new(), 0, false);
        self.add(vec![format.user_message(text.trim(), &self.images)], text.len());
    }

    fn add(&mut self, messages: Vec<Value>, bytes: usize) {
        self.messages.extend(messages);
        self.tokens = self.tokens.saturating_add(bytes / BYTES_IN_A_TOKEN);
    }
}
