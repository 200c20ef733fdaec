//! The stream form that the CLIs share: one JSON event a line.

use serde_json::Value;
use tribunal_process::{Lines, OutputState};

use crate::call::{Parsed, Parser, REPLY_LIMIT, over_the_limit};

pub trait Events: Default + Send {
    fn on_event(&mut self, event: &Value, activity: &mut dyn FnMut(String)) -> OutputState;
    fn finish(self) -> Parsed;
}

pub struct JsonLines<E> {
    lines: Lines,
    events: E,
    state: OutputState,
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
            state: OutputState::Continue,
            last_line_too_long: false,
        }
    }
}

impl<E: Events> Parser for JsonLines<E> {
    fn feed(&mut self, piece: &[u8], activity: &mut dyn FnMut(String)) -> OutputState {
        self.lines.feed(piece, |line| {
            self.last_line_too_long = line.is_none();
            // Lines that are no JSON are noise from wrappers and hooks.
            if self.state == OutputState::Continue
                && let Some(event) = line.and_then(|line| serde_json::from_slice(line).ok())
            {
                self.state = self.events.on_event(&event, activity);
            }
        });
        self.state
    }

    fn finish(mut self: Box<Self>) -> Parsed {
        let too_long = self.last_line_too_long;
        self.feed(b"\n", &mut drop);
        let parsed = self.events.finish();
        Parsed { reply: parsed.reply.or_else(|| too_long.then(|| Err(over_the_limit()))), ..parsed }
    }
}

#[cfg(test)]
pub fn parse<E: Events + 'static>(events: &[Value]) -> (OutputState, Parsed) {
    let mut parser = Box::new(JsonLines::<E>::default());
    let stream: String = events.iter().map(|event| format!("noise\n{event}\n")).collect();
    let flows = stream.as_bytes().chunks(7).map(|piece| parser.feed(piece, &mut drop));
    (flows.fold(OutputState::Continue, |_, state| state), parser.finish())
}
