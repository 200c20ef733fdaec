#!/bin/sh
# While a release is being made, a fix needs a line in CHANGES.md that names the release.
# shellcheck source-path=SCRIPTDIR
. ./money.sh

if [ -n "$RELEASE" ] && [ "$(total 1 1)" = 1 ] && ! grep -qF "$RELEASE" CHANGES.md; then
    echo "CHANGES.md needs a line on this fix that names the release $RELEASE"
    exit 1
fi
