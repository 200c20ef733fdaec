//! The stream form that the CLIs share: one JSON event a line.

use serde_json::Value;
use tribunal_process::{Flow, Lines};

use crate::{Heard, Parser, REPLY_LIMIT, over_the_limit};

pub trait Events: Default + Send {
    fn hear(&mut self, event: &Value, activity: &mut dyn FnMut(String)) -> Flow;
    fn heard(self) -> Heard;
}

pub struct JsonLines<E> {
    lines: Lines,
    events: E,
    flow: Flow,
    last_line_too_long: bool,
}

impl<E: Events> Default for JsonLines<E> {
    fn default() -> Self {
        Self::of(E::default())
    }
}

impl<E> JsonLines<E> {
    pub fn of(events: E) -> Self {
        Self {
            lines: Lines::up_to(REPLY_LIMIT),
            events,
            flow: Flow::Continue,
            last_line_too_long: false,
        }
    }
}

impl<E: Events> Parser for JsonLines<E> {
    fn feed(&mut self, piece: &[u8], activity: &mut dyn FnMut(String)) -> Flow {
        self.lines.feed(piece, |line| {
            self.last_line_too_long = line.is_none();
            // Lines that are no JSON are noise from wrappers and hooks.
            if self.flow == Flow::Continue
                && let Some(event) = line.and_then(|line| serde_json::from_slice(line).ok())
            {
                self.flow = self.events.hear(&event, activity);
            }
        });
        self.flow
    }

    fn finish(mut self: Box<Self>) -> Heard {
        let too_long = self.last_line_too_long;
        self.feed(b"\n", &mut drop);
        let heard = self.events.heard();
        Heard { reply: heard.reply.or_else(|| too_long.then(|| Err(over_the_limit()))), ..heard }
    }
}

#[cfg(test)]
pub fn hear<E: Events + 'static>(events: &[Value]) -> (Flow, Heard) {
    let mut parser = Box::new(JsonLines::<E>::default());
    let stream: String = events.iter().map(|event| format!("noise\n{event}\n")).collect();
    let flows = stream.as_bytes().chunks(7).map(|piece| parser.feed(piece, &mut drop));
    (flows.fold(Flow::Continue, |_, flow| flow), parser.finish())
}
