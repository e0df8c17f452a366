# shellcheck shell=bash
# kerf predict gives what kerf run does, on any ranks and to any output; parts outlive a stop.
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/../cli.sh"
source "$ROOT/tests/launch/text.sh"
need jq
models=$ROOT/tests/formats/data/text
text='she lives in Berlin, and the dog runs' context=$(printf 'the dog runs in Berlin. %.0s' {1..40})
jq -nc --arg t "$text" --arg p "$context" 'range(600) | {t: $t[. % 9:], p: $p[. % 7:]}' >in.jsonl

for model in bert-entities distilbert-labels distilbert-answers roberta-reranker; do
  pair=() field=()
  [[ $model != *-answers && $model != *-reranker ]] || pair=(--text-pair "$context") field=(--pair-field p)
  RANKS=1
  kerf 0 run "$models/$model" --text "$text" "${pair[@]}" --json
  jq -c '.results[0] | del(.text, .text_pair, .truncated)' out >want
  kerf 0 predict "$models/$model" --input in.jsonl --field t "${field[@]}" --output one.jsonl
  jq -e --slurpfile want want 'del(.index) | [[.. | scalars], [$want[0] | .. | scalars]] | transpose |
    length > 1 and all(.[0] == .[1] or (.[0] - .[1] | fabs) < 1e-5)' <(head -n 1 one.jsonl) >/dev/null ||
    fail "predict and run differ"
  RANKS=3
  kerf 0 predict "$models/$model" --input in.jsonl --field t "${field[@]}" --output three.jsonl
  same_bytes three.jsonl one.jsonl
  kerf 0 predict "$models/$model" --input in.jsonl --field t "${field[@]}" --output parts/
  same_bytes <(cat parts/*) one.jsonl
done
RANKS=1
refuses 'pair-field' predict "$models/distilbert-answers" --input in.jsonl --field t
refuses 'no head' predict "$models/mpnet-sentences" --text a
kerf 0 embed "$models/distilbert-labels" --text a
says "head, which is left out.*mean pooling"

# Stopped by a signal to the last rank, and then killed; each time on other ranks.
make_embedder m
make_texts 30000 >texts
kerf 0 embed m --input texts --output want.jsonl
has_parts() { (($(compgen -G 'vectors/*.jsonl' | wc -l) >= $1)); }
for stop in TERM:3:4 KILL:2:30; do
  IFS=: read -r signal ranks parts <<<"$stop"
  # shellcheck disable=SC2016
  launch -n "$ranks" bash -c 'echo $$ >"pid.$OMPI_COMM_WORLD_RANK"; exec "$@"' - \
    "$KERF" embed m --input texts --output vectors/ --resume >out 2>err </dev/null &
  eventually has_parts "$parts"
  kill "-$signal" "$(<"pid.$((ranks - 1))")"
  if wait $!; then fail "the job ended before it was stopped"; fi
  [[ $signal == KILL ]] || says 'resume goes on'
done
RANKS=4
kerf 0 embed m --input texts --output vectors/ --resume --json
json_holds '.texts == 30000 and .resumed >= 30 * 256 and .replicas == 4'
same_bytes <(cat vectors/*) want.jsonl
kerf 0 embed m --input texts --output split/ --mesh model=2
close_vectors <(tail -n 50 split/part-00000099.jsonl) <(tail -n 50 vectors/part-00000099.jsonl)

# Ranks that see different folders must not each keep their own parts.
mkdir h0 h1
job=("$KERF" embed "$PWD/m" --input "$PWD/texts" --output parts/)
exits 2 launch -n 1 -wdir "$PWD/h0" "${job[@]}" : -n 1 -wdir "$PWD/h1" "${job[@]}"
says 'one file system'
