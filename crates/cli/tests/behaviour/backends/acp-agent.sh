#!/bin/sh
# A scripted agent of the Agent Client Protocol. Once it is prompted, it runs the file `prompted`.
here=$(dirname "$0")

send() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
hear() { read -r line && id=$(printf '%s\n' "$line" | grep -Eo '"id":("[^"]*"|[0-9]+)' | head -n 1); }
answer() { send "$id,\"result\":$1"; }
update() { send "\"method\":\"session/update\",\"params\":{\"sessionId\":\"s\",\"update\":{$1}}"; }
say() { update "\"sessionUpdate\":\"agent_message_chunk\",\"content\":{\"type\":\"text\",\"text\":\"$1\"}"; }
end() { answer '{"stopReason":"end_turn","usage":{"inputTokens":100,"outputTokens":10,"totalTokens":110}}'; }
await_end() { while read -r line; do :; done; }
note() { read -r line && printf '%s\n' "$line" | grep -Eo "$1" | tr -d '"' | tr '\n' ' ' >>"$here/$TRIBUNAL_TURN.answers"; }
option() { printf '{"optionId":"%s","name":"Pick","kind":"%s"}' "$1" "$2"; }
# ask KIND PATH announces a tool call, and asks for permission by its id alone.
ask() {
    update "\"sessionUpdate\":\"tool_call\",\"toolCallId\":\"t\",\"title\":\"Try\",\"kind\":\"$1\",\"locations\":[{\"path\":\"$2\"}]"
    options="$(option always allow_always),$(option no reject_once),$(option yes allow_once)"
    send "\"id\":1,\"method\":\"session/request_permission\",\"params\":{\"sessionId\":\"s\",\"toolCall\":{\"toolCallId\":\"t\"},\"options\":[$options]}"
    note '"(always|yes|no)"'
}
unoffered() {
    send '"id":2,"method":"fs/read_text_file","params":{"sessionId":"s","path":"/etc/passwd"}'
    note '\-32601'
}

echo 'a banner that is no JSON'
hear && answer '{"protocolVersion":1}'
hear && answer '{"sessionId":"s"}'
hear
# shellcheck source=/dev/null
. "$here/prompted"
