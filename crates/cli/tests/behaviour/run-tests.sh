#!/bin/sh
# Runs each file in tests/ and prints TAP. Exit code 77 skips.
failed=0
number=0
for file in tests/*; do
    [ -f "$file" ] || continue
    number=$((number + 1))
    said=$(sh "$file" 2>&1)
    case $? in
    0) echo "ok $number - ${file#tests/}" ;;
    77) echo "ok $number - ${file#tests/} # SKIP" ;;
    *) failed=1 && echo "not ok $number - ${file#tests/}" && echo "$said" | sed 's/^/# /' ;;
    esac
done
echo "1..$number"
exit $failed
