#!/bin/sh
# Names the person who has just added the label, if they may write. Those who only triage can add labels too.
set -eu
case $(gh api "repos/$GITHUB_REPOSITORY/collaborators/$SENDER/permission" --jq .permission) in
admin | maintain | write) echo "by=$SENDER" >>"$GITHUB_OUTPUT" ;;
*) echo "::warning::The label counts only from someone with write access." ;;
esac
