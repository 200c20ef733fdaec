#!/bin/sh
# A scripted stand-in for `claude`: no model runs. It gives AutoDev 0.43.0 the
# replies that finish "fix the answer" in the fewest calls, and logs each call
# as `START_NS END_NS PROMPT_BYTES ROLE`.
if [ "$1" = --version ]; then
    echo '2.1.0 (scripted stand-in)'
    exit
fi
start=$(date +%s%N)
# AutoDev runs `claude -p PROMPT FLAGS`. Its stdin is inherited: give it /dev/null.
prompt=$2
bytes=$({ printf %s "$prompt"; [ -t 0 ] || cat; } | wc -c)

plan='# Plan: Fix the answer\n## Phase 1: Fix\n### Task 1.1: Write 42\n- Description: Put 42 in answer.txt.\n- Files: answer.txt\n- Complexity: simple\n- Acceptance:\n  - [ ] test.sh passes\n\nCOMPLEXITY: simple'
# Judges see the candidates shuffled and unnamed, so each challenger is marked:
# a text by its heading, a diff by its missing final newline.
rival="# Rival\\n$plan"
rank() {
    printf '%s\n' "$prompt" | awk '
        /^PROPOSAL [123]:/ { n = $2 + 0 }
        /^# Rival|No newline at end/ { marked[n] = 1 }
        END {
            for (a = 1; a < 3 && marked[a]; a++) continue
            printf "RANKING: %d, %d, %d", a, a % 3 + 1, (a + 1) % 3 + 1
        }'
}

fence='```'
case $prompt in
PONG) role=probe reply=PONG ;;
*'AGENT: explorer'*) role=explorer reply='answer.txt holds 41; test.sh wants 42.' ;;
*'AGENT: domain_expert'*) role=domain_expert reply='Nothing to add.' ;;
*'AGENT: architect'*) role=architect reply=$plan ;;
*'AGENT: developer'*variant_label:*) role=developer reply='Wrote 42.'; printf 42 >answer.txt ;;
*'AGENT: developer'*) role=developer reply='Wrote 42.'; echo 42 >answer.txt ;;
*'AGENT: reviewer'*) role=reviewer reply='VERDICT: APPROVED' ;;
*'AGENT: test_engineer'*) role=test_engineer reply='RESULTS: passed=1 failed=0 total=1' ;;
*'### TASK INTENT'*) role=intake_enricher reply="${fence}facts\\nrepo | answer.txt:1 | holds 41\\n$fence" ;;
*'INTAKE ENRICHER'*) role=intake_enricher reply='Fix the answer: answer.txt must hold 42.' ;;
*'INTAKE CLARIFIER'*) role=intake_clarifier reply="${fence}questions\\n$fence" ;;
*'the DIAGNOSTICIAN'*) role=diagnostician reply='LOOP_METHOD: failing_test\nLOOP_COMMAND: sh test.sh\nLOOP_FIDELITY: synthetic\nREPRODUCED: true\nSYMPTOM: test.sh fails\nHYPOTHESIS 1: 41 is wrong || 42 passes\nCONFIRMED_CAUSE: answer.txt holds 41\nSEAM: correct' ;;
*'FRAMING agent'*) role=framing reply='CLASSIFICATION: local_defect\nCONFIDENCE: 1.0' ;;
*'PROPOSAL 3:'*) role=judge reply=$(rank) ;;
*'critical reviewer'*) role=critic_t reply='No faults.' ;;
*'consultant revising'*) role=architect_b reply=$rival ;;
*'two versions'*) role=synthesizer reply=$rival ;;
DRIFT_VERIFY*) role=critic_drift_verifier reply='VERDICT: APPROVED' ;;
*) role=unknown reply=unknown ;;
esac

sleep "${TURN_SECONDS:-0}"
echo "$start $(date +%s%N) $bytes $role" >>"${CALL_LOG:-$(dirname "$0")/calls.log}"
printf '{"type":"result","subtype":"success","is_error":false,"total_cost_usd":0,"result":"%s"}\n' "$reply"
