#!/bin/sh
# Starts the binary, or says how to get it. A hook must exit 0, or it would disturb the editor.
PATH="$PATH:${CARGO_HOME:-$HOME/.cargo}/bin"
missing='The Tribunal plugin needs the tribunal binary on PATH. Install it as its README says, then restart Claude Code.'

if [ "$1" != hook ]; then
  command -v tribunal >/dev/null && exec tribunal "$@"
  echo "$missing" >&2
  exit 1
elif ! command -v tribunal >/dev/null; then
  grep -q '"hook_event_name": *"SessionStart"' && printf '{"systemMessage":"%s"}\n' "$missing"
else
  tribunal hook || echo '{"systemMessage":"The Tribunal hook failed, and was skipped. See tribunal doctor."}'
fi
exit 0
