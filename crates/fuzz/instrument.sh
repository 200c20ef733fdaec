#!/bin/sh
# Wraps rustc for the workspace's own crates, so that libFuzzer sees which of their branches an input takes.
# A build script is not linked with libFuzzer.
case " $* " in *" build_script_build "*) exec "$@" ;; esac
exec "$@" -C opt-level=1 -C passes=sancov-module -C llvm-args=-sanitizer-coverage-level=4 \
    -C llvm-args=-sanitizer-coverage-inline-8bit-counters -C llvm-args=-sanitizer-coverage-pc-table \
    -C llvm-args=-sanitizer-coverage-trace-compares
