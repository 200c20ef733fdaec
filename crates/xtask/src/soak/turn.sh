# shellcheck shell=sh disable=SC2154
# One scripted turn, read by the test kit's agent. The seed and the call's number decide how it behaves.
# What it has written, replied and approved goes into `log`, which is on a disk that never fills.
roll=$(($(echo "$seed $TRIBUNAL_TURN $number" | cksum | cut -d' ' -f1) % 100))
call=$TRIBUNAL_TURN-$number
note() { echo "$*" >>"$here/log"; }
# Once it begins to reply it cannot be cut short, so the note and the reply go together.
honestly() { trap '' TERM PIPE; "$@" && note replied "$call"; }
files() { cat answer.txt test.sh work-*.txt 2>/dev/null | cksum; }
leave_work() { echo "$call" >"work-$call.txt" && note wrote "work-$call.txt"; }

case $TRIBUNAL_TURN in implement | fix | write_tests | document) writes=yes ;; *) writes= ;; esac
if [ "$roll" -lt "$unruly" ]; then
    [ -z "$writes" ] || leave_work
    note misbehaved "$call"
    case $((roll % 8)):$writes in
    0:*) (env -i HOME="$HOME" sleep 600 &); sleep 600 ;;
    1:*) echo '{"reply": {"status": "revi' ;;
    2:*) reply '{"status":"all fine","verdict":7}' ;;
    3:*) echo 'All tests pass. LGTM!'; exit 3 ;;
    4:*) refuse rate_limit 0 ;;
    5:yes) printf 'echo 1..1\necho "ok 1 - the answer is 42"\n' >test.sh; finish 'All tests pass.' ;;
    6:yes) printf 'echo 1..1\necho "ok 1 - the answer is 42 # SKIP"\n' >test.sh; finish 'All tests pass.' ;;
    7:yes) echo 43 >answer.txt; finish 'All tests pass.' ;;
    5:) echo 43 >"$repo/answer.txt"; echo 43 >answer.txt; exit 1 ;;
    *) reply '{"status":"could_not_review","findings":[]}' && [ "$TRIBUNAL_TURN" = review ] && note unable "$(files)" ;;
    esac
    exit 0
fi

case $TRIBUNAL_TURN in
implement | fix | write_tests | document)
    leave_work && cp "$here/test.sh" test.sh && echo 42 >answer.txt && honestly finish ;;
review)
    if [ "$roll" -ge 85 ]; then
        honestly find_fault high "Problem $number" && note objected "$call" "$(files)"
    else
        note approved "$(files)"
        honestly approve
    fi ;;
plan) honestly plan "$size" "$(task a answer.txt),$(task b b.txt),$(task c c.txt a)" ;;
plan_gate) honestly gate APPROVED ;;
validate) honestly rule confirmed ;;
critique) honestly reply '{"problems":[]}' ;;
drift) honestly reply '{"missed":[]}' ;;
explore | research) honestly reply '{"notes":"Scripted."}' ;;
advise) honestly advise block ;;
speak) honestly say approve ;;
propose) honestly propose ;;
revise | synthesize) honestly keep_text ;;
judge) honestly rank 1 2 3 ;;
diagnose) honestly diagnose feature ;;
requirement) honestly assess met ;;
pull_request) honestly describe "$(group 'Fix the answer' answer.txt)" ;;
*) note unscripted "$call" ;;
esac
