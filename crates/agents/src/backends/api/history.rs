//! The conversation of one turn, kept within the model's context.

use genai::chat::{
    CacheControl, ChatMessage, ChatRequest, ContentPart, MessageContent, Tool, ToolCall,
    ToolResponse,
};
use serde_json::{Value, json};

/// On the low side, as for code.
pub const BYTES_IN_A_TOKEN: usize = 3;
const LEFT_OUT: &str = "[Left out to save room. Call the tool again if you need it.]";

pub struct History {
    system: String,
    prompt: MessageContent,
    /// What the model said, and what it was told then.
    exchanges: Vec<(MessageContent, ChatMessage)>,
    /// How many of the first have been cut down.
    shrunk: usize,
    most_bytes: usize,
}

impl History {
    pub fn new(system: String, prompt: Vec<ContentPart>, context_tokens: u32) -> Self {
        // A quarter is left for the answer.
        let most_bytes = context_tokens as usize * BYTES_IN_A_TOKEN * 3 / 4;
        let prompt = MessageContent::from_parts(prompt);
        Self { system, prompt, exchanges: Vec::new(), shrunk: 0, most_bytes }
    }

    /// Even as prose, which holds more bytes in a token, and with no room for an answer.
    pub fn cannot_fit(&self) -> bool {
        self.bytes() > self.most_bytes * 2
    }

    pub fn has_begun(&self) -> bool {
        !self.exchanges.is_empty()
    }

    pub fn remind(&mut self, said: MessageContent, reminder: String) {
        // Servers refuse an empty message.
        let said = if said.texts().concat().trim().is_empty() {
            MessageContent::from_text("…")
        } else {
            said
        };
        self.exchanges.push((said, ChatMessage::user(reminder)));
    }

    pub fn add(&mut self, said: MessageContent, results: Vec<(ToolCall, String)>) {
        // They refuse broken arguments too, even the model's own.
        let said = with_arguments(&said, |call| {
            if call.fn_arguments.is_object() { call.fn_arguments.clone() } else { json!({}) }
        });
        let told = results.into_iter().map(|(call, it)| ToolResponse::from_tool_call(&call, it));
        self.exchanges.push((said, Vec::from_iter(told).into()));
        while self.bytes() > self.most_bytes && self.shrink() {}
    }

    fn bytes(&self) -> usize {
        let fixed = self.system.len() + self.prompt.texts().concat().len();
        fixed + self.exchanges.iter().map(|(said, told)| said.size() + told.size()).sum::<usize>()
    }

    /// Cuts down the older half of what is still whole, but never the last exchange. By halves,
    /// because each cut voids the server's cache. False if there is nothing left to cut.
    pub fn shrink(&mut self) -> bool {
        let cut = self.exchanges.len().saturating_sub(self.shrunk) / 2;
        for (said, told) in self.exchanges.iter_mut().skip(self.shrunk).take(cut) {
            *said = with_arguments(said, |call| match call.fn_arguments.to_string().len() {
                ..=500 => call.fn_arguments.clone(),
                _ => json!({"path": call.fn_arguments["path"], "rest": "left out"}),
            });
            let short = |result: &ToolResponse| match result.content.len() {
                ..=200 => result.clone(),
                _ => ToolResponse { content: LEFT_OUT.to_owned(), ..result.clone() },
            };
            let results: Vec<ToolResponse> =
                told.content.tool_responses().into_iter().map(short).collect();
            if !results.is_empty() {
                *told = results.into();
            }
        }
        self.shrunk += cut;
        cut > 0
    }

    pub fn request(&self, tools: &[Tool], cache_mark: Option<CacheControl>) -> ChatRequest {
        let mut messages =
            vec![ChatMessage::system(&*self.system), ChatMessage::user(self.prompt.clone())];
        for (said, told) in &self.exchanges {
            messages.extend([ChatMessage::assistant(said.clone()), told.clone()]);
        }
        // The role's prompt serves other turns; all the rest serves this turn's next request, if it can have one.
        let ends = [Some(0), (tools.len() > 1).then(|| messages.len() - 1)];
        for (at, mark) in ends.into_iter().filter_map(|at| at.zip(cache_mark.clone())) {
            messages[at] = messages[at].clone().with_options(mark);
        }
        ChatRequest {
            tools: (!tools.is_empty()).then(|| tools.to_vec()),
            ..ChatRequest::from_messages(messages)
        }
    }
}

fn with_arguments(said: &MessageContent, arguments: impl Fn(&ToolCall) -> Value) -> MessageContent {
    let part = |part: &ContentPart| match part {
        ContentPart::ToolCall(call) => {
            ContentPart::ToolCall(ToolCall { fn_arguments: arguments(call), ..call.clone() })
        }
        other => other.clone(),
    };
    MessageContent::from_parts(said.parts().iter().map(part).collect::<Vec<_>>())
}
