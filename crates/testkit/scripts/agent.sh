#!/bin/sh
# A scripted agent for the `command` backend. Its Nth turn of a kind runs the file KIND.N beside
# this one, or KIND.last; these functions are for those files.
here=$(dirname "$0")

reply() { printf '{"reply":%s,"usage":{"input_tokens":100,"output_tokens":10,"cost_usd":%s},"conversation":"%s"}\n' "$1" "${cost:-0.01}" "$TRIBUNAL_TURN-$number"; }
finish() { reply "{\"status\":\"done\",\"summary\":\"${1:-Scripted work.}\"}"; }
solve() { echo 42 >answer.txt && finish 'Scripted work.'; }
give_up() { reply "{\"status\":\"blocked\",\"summary\":\"$1\"}"; }
# each PREFIX FIELDS is an answer for each id of the turn that starts so.
each() { grep -o "\"id\":\"$1[0-9]*\"" "$request" | sed "s/.*/{&,$2}/" | tr '\n' , | sed 's/,$//'; }
approve() { report ''; }
# rule_on_items ALLOW [MORE_FIELDS] gives that answer on every item of a `review` turn.
rule_on_items() { report '' "\"rulings\":[$(each t "\"allow\":$1,\"reason\":\"Scripted ruling.\"")]${2:+,$2}"; }
finding() { printf '{"file":"%s","line":%s,"severity":"%s","category":"%s","title":"%s","detail":"%s"}' "$1" "$2" "$3" "$4" "$5" "${6:-}"; }
# report FINDINGS [MORE_FIELDS] takes the earlier findings for fixed, unless it reports them again.
report() { reply "{\"status\":\"reviewed\",\"findings\":[$1],\"earlier\":[$(each f '"fixed":true')]${2:+,$2}}"; }
find_fault() { report "$(finding answer.txt 1 "$1" bug "$2")"; }
# rule VERDICT [MORE_FIELDS] gives it to every finding of a `validate` turn.
rule() { reply "{\"verdicts\":[$(each f "\"verdict\":\"$1\",\"reason\":\"Scripted.\"${2:+,$2}")]}"; }
# task ID FILE [DEPENDENCY] is a part of plan SIZE TASKS [MORE_FIELDS].
task() { printf '{"id":"%s","title":"Do %s","instructions":"","files":["%s"],"depends_on":[%s]}' "$1" "$1" "$2" "${3:+\"$3\"}"; }
plan() { reply "{\"summary\":\"Scripted plan.\",\"size\":\"$1\",\"tasks\":[$2]${3:+,$3}}"; }
gate() { reply "{\"verdict\":\"$1\",\"reasons\":[\"Scripted reason.\"]}"; }
advise() { reply "{\"course\":\"$1\",\"advice\":\"Scripted advice.\",\"parts\":[${2:-}]}"; }
say() { reply "{\"stance\":\"$1\",\"message\":\"${2:-Scripted view.}\"}"; }
# item TITLE FILE is a part of propose [ITEMS [MORE_FIELDS]].
item() { printf '{"title":"%s","owner":"developer","acceptance":"%s exists","files":["%s"]}' "$1" "$2" "$2"; }
propose() { reply "{\"decisions\":[\"Scripted decision $number.\"],\"rationale\":\"Scripted.\",\"action_items\":[${1:-}]${2:+,$2}}"; }
diagnose() { reply "{\"type\":\"$1\",\"analysis\":\"${2:-Scripted cause.}\",\"impact\":\"Scripted.\",\"strategy\":[\"Scripted step\"]}"; }
# respond ACTION [TEXT] gives it to every comment of a `respond` turn.
respond() { reply "{\"responses\":[$(each c "\"action\":\"$1\",\"text\":\"${2:-}\"")]}"; }
assess() { reply "{\"status\":\"$1\",\"evidence\":\"Scripted evidence.\"}"; }
# group SUBJECT FILE is a part of describe [GROUPS [MORE_FIELDS]].
group() { printf '{"subject":"%s","files":["%s"]}' "$1" "$2"; }
describe() { reply "{\"title\":\"Scripted title\",\"summary\":\"Scripted summary $number.\",\"commits\":[${1:-}]${2:+,$2}}"; }
give_text() { reply "{\"text\":\"$1\"}"; }
keep_text() { give_text "$(sed -E 's/.*"input":\{"text":"(([^"\\]|\\.)*)".*/\1/' "$request")"; }
rank() { reply "{\"ranking\":[\"$1\",\"$2\",\"$3\"]}"; }
# prefer WORD ranks first the candidates that hold it.
prefer() {
    candidates=$(sed 's/.*"candidates"://' "$request" | awk '{ gsub(/\{"label":"/, "\n"); print }' | grep '^[123]"')
    order=$( (printf '%s\n' "$candidates" | grep "$1"; printf '%s\n' "$candidates" | grep -v "$1") | cut -c1)
    # shellcheck disable=SC2086
    rank $order
}
# given FIELD VALUE says whether the turn's input has it.
given() { grep -Eq "\"$1\":\"?$2[\",}]" "$request"; }
task_id() { sed 's/.*"task":{"id":"\([^"]*\)".*/\1/' "$request"; }
playing() { head -c 200 "$request" | grep -q "\"role\":\"$1\""; }
refuse() { printf '{"error":{"kind":"%s","message":"scripted %s","retry_after_s":%s}}\n' "$1" "$1" "${2:-null}"; }

# swap FILE SED_SCRIPT edits a file in place.
swap() { sed "$2" "$1" >"$1.new" && mv "$1.new" "$1"; }

# mark NAME [TEXT] leaves a note for the test; await NAME waits for one from it.
mark() { echo "${2:-$$}" >"$here/draft.$$" && mv "$here/draft.$$" "$here/marks/$1"; }
await() { until [ -e "$here/marks/$1" ]; do sleep 0.02; done; }

number=1
# Looking first spares a process for each earlier call.
until [ ! -e "$here/calls/$TRIBUNAL_TURN.$number" ] && mkdir "$here/calls/$TRIBUNAL_TURN.$number" 2>/dev/null; do
    number=$((number + 1))
done
request="$here/calls/$TRIBUNAL_TURN.$number/request.json"
cat >"$request"
script="$here/$TRIBUNAL_TURN.$number"
[ -e "$script" ] || script="$here/$TRIBUNAL_TURN.last"
# shellcheck source=/dev/null
. "$script"
