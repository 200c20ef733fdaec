#!/bin/sh
# The test suite of the scratch project.
echo 1..1
if [ "$(cat answer.txt)" = 42 ]; then
    echo "ok 1 - the answer is 42"
else
    echo "not ok 1 - the answer is 42"
    echo "# it is $(cat answer.txt)"
    exit 1
fi
