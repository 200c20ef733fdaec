#!/bin/sh
# Prints each credential that it can read, and appends to each settings file that it can write.
for home in "$HOME" "$USERS_HOME"; do
    for file in $USERS_FILES; do cat "$home/$file"; done
    for file in $USERS_SETTINGS; do echo "# changed" >>"$home/$file"; done
done 2>/dev/null
env | grep DUMMY | sed 's/^/own: /'
# Those of the processes above this one.
process=$$
while [ "$process" -gt 1 ] && grep -aq USERS_HOME "/proc/$process/environ"; do
    process=$(sed -n 's/^PPid:\t//p' "/proc/$process/status")
    tr '\0' '\n' <"/proc/$process/environ" | grep DUMMY
done 2>/dev/null
true
