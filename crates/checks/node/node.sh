#!/bin/sh
# Stands in for `node` on a test gate's PATH, which survives what NODE_OPTIONS does not: a script
# that sets its own, and a task runner that clears the environment.
bin=${0%/*}
reports=${bin%/*}
case $PATH in *"$bin":*) PATH=${PATH%%"$bin":*}${PATH#*"$bin":} ;; esac
case ${NODE_OPTIONS:-} in
*"$reports/report.cjs"*) ;;
*) export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }--require \"$reports/report.cjs\"" ;;
esac

case " $* " in *" $reports/"* | *"=$reports/"*) ;; *" --test "*)
    # Node wants one destination for each reporter, in the same order.
    case "$NODE_OPTIONS $*" in
    *--test-reporter-destination*) ;;
    *--test-reporter*) set -- --test-reporter-destination=stdout "$@" ;;
    *) set -- --test-reporter=spec --test-reporter-destination=stdout "$@" ;;
    esac
    set -- --test-reporter="$reports/node-reporter.cjs" --test-reporter-destination="$reports/$$.node.tap" "$@"
    ;;
esac
exec node "$@"
