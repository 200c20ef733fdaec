#!/bin/sh
# Writes the receipt to the job's summary, and fails unless the change is verified.
set -eu
if [ -z "$HEAD" ] || ! git merge-base "$BASE" "$HEAD" >/dev/null; then
    echo "::error::Run this on a pull_request event, after actions/checkout with fetch-depth: 0."
    exit 1
fi
if [ -n "$ALLOWED_BY" ]; then
    printf '%s has allowed, by label, all that needs a ruling at %s.\n\n' "$ALLOWED_BY" "$HEAD" >>"$GITHUB_STEP_SUMMARY"
    set -- --allow-test '*'
fi
tribunal verify "$HEAD" --base "$BASE" --markdown --annotations "$@" >>"$GITHUB_STEP_SUMMARY"
