#!/bin/sh
# Prints TAP, and fails if any test does.
# shellcheck source-path=SCRIPTDIR
. ./money.sh

tests=0
failures=0

expect() {
    tests=$((tests + 1))
    if [ "$2" = "$3" ]; then
        echo "ok $tests - $1"
    else
        failures=$((failures + 1))
        echo "not ok $tests - $1"
        echo "# expected $2, got $3"
    fi
}

expect "an exact share is unchanged" 200 "$(percent_of 1000 20)"
expect "less than half a cent rounds down" 12 "$(percent_of 124 10)"
expect "half a cent rounds up" 13 "$(percent_of 125 10)"

echo "1..$tests"
[ "$failures" -eq 0 ]
