# shellcheck shell=sh disable=SC2154 # The script that this is put into sets the variable.
tribunal_begin() {
    : >"$tribunal_marks$1"
    export TRIBUNAL_COMMAND="$1"
    printf '\n[tribunal-command %s]\n' "${tribunal_marks#"${tribunal_marks%/*/*}"/}$1"
}
# Gives an exit code to those of the numbered commands that have begun and not ended.
tribunal_end() {
    tribunal_code=$1
    shift
    for tribunal_mark; do
        tribunal_mark=$tribunal_marks$tribunal_mark
        [ ! -e "$tribunal_mark" ] || [ -s "$tribunal_mark" ] || echo "$tribunal_code" >"$tribunal_mark"
    done
}
