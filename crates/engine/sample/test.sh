#!/bin/sh
# shellcheck source-path=SCRIPTDIR
. ./money.sh

echo "# build $(echo sample | git hash-object --stdin | cut -c1-8)"
echo 1..1
if [ "$(total 250 4)" = 1000 ]; then
    echo 'ok 1 - four at 250 cost 1000'
else
    echo 'not ok 1 - four at 250 cost 1000'
    echo "# got $(total 250 4)"
    exit 1
fi
