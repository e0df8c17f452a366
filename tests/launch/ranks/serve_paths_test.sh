# shellcheck shell=bash
# The paths of text-embeddings-inference, Cohere and Prometheus, on replicas that are split.
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/../cli.sh"
source "$ROOT/tests/launch/text.sh"
source "$ROOT/tests/launch/server.sh"
models=$ROOT/tests/formats/data/text
stop() { kill "$(<pid.0)" && server_ends 0; }

make_embedder m
echo '{"prompts": {"query": "q r "}}' >m/config_sentence_transformers.json
echo '[{"path": "", "type": "sentence_transformers.models.Transformer"},
  {"path": "1", "type": "sentence_transformers.models.Pooling"}]' >m/modules.json
mkdir m/1 && echo '{"word_embedding_dimension": 64, "pooling_mode_mean_tokens": true}' >m/1/config.json
RANKS=4
start_server m --mesh model=2 --max-tokens 6 --drain 2
vector_of() { answers 200 /embed "$1" && cat out; }
whole=$(vector_of '{"inputs": "q r a b"}')
json_holds '.[0] | map(. * .) | add - 1 | fabs < 1e-5'
for same in '"a b", "prompt_name": "query"' '["q r a b c d"]' \
  '"x y q r a b", "parameters": {"truncation_direction": "left"}'; do
  [[ $(vector_of "{\"inputs\": $same}") == "$whole" ]] || fail "another vector for $same"
done
answers 200 / '{"inputs": "q r a b"}'
prints_only "$whole"
answers 413 /embed '{"inputs": ["a", "a b c d e"], "truncate": false}'
json_holds '.error | startswith("text 1:")'
answers 422 /embed '{"inputs": "a", "prompt_name": "absent"}'
prints "it has 'query'"
answers 200 /embed '{"inputs": "a b", "normalize": false}'
mv out mean
answers 200 /embed_all '{"inputs": ["a b", ""]}'
json_holds "map(length) == [4, 2] and ([(.[0] | transpose | map(add / 4)), $(<mean)[0]] | transpose |
  all(.[0] - .[1] | fabs < 1e-5))"
answers 200 /similarity '{"inputs": {"source_sentence": "a b", "sentences": ["z", "a b"]}}'
json_holds '.[0] < 0.999 and .[1] > 0.99999'
answers 200 /tokenize '{"inputs": "a bc"}'
json_holds '.[0] | map([.text, .start, .stop, .special]) == [["[CLS]", null, null, true],
  ["a", 0, 1, false], ["b", 2, 3, false], ["c", 3, 4, false], ["[SEP]", null, null, true]]'
for path in /embed_sparse /predict; do answers 424 $path '{"inputs": "a"}'; done
answers 200 /info
json_holds '.model_type == {embedding: {pooling: "mean"}} and .max_input_length == 6'
jq -nc '{input: [range(1000) | "a " * 2000]}' >chunks
answers 200 /v1/embeddings @chunks
answers 200 /metrics
prints '^kerf_requests_total\{path="/embed",status="413"\} 1$'
prints '^kerf_request_duration_seconds_count\{path="/embed"\} 7$'
prints '^kerf_replica_texts_total\{replica="1"\} [1-9]'
kill "$(<pid.3)"
is_unwell() { [[ $(http -o /dev/null -w '%{http_code}' "$URL/health") == 503 ]]; }
eventually is_unwell
answers 200 /embed '{"inputs": "a"}'
server_ends 0

RANKS=1
kerf 0 predict "$models/distilbert-labels" --text 'the dog' --text-pair runs
labels=$(jq -c .labels out)
start_server "$models/distilbert-labels"
grep -q 'POST /predict' server.out || fail "a classifier does not announce /predict"
answers 200 /predict '{"inputs": ["the dog", "runs"]}'
json_holds ". == $labels"
answers 200 / '{"inputs": [["a"], ["the dog", "runs"]]}'
json_holds "length == 2 and .[1] == $labels"
answers 200 /predict '{"inputs": "a", "raw_scores": true}'
json_holds 'map(.score) | add - 1 | fabs > 1e-3'
answers 422 /predict '{"inputs": ["a", "b", "c"]}'
answers 200 /v1/embeddings '{"input": "a"}'
stop

start_server "$models/roberta-reranker"
answers 200 /rerank '{"query": "dog", "texts": ["the dog", "runs", "she"], "return_text": true}'
best=$(jq -c '.[:2] | map({index, relevance_score: .score, document: {text}})' out)
answers 200 /v1/rerank '{"query": "dog", "documents": ["the dog", {"text": "runs"}, "she"], "top_n": 2,
  "return_documents": true}'
json_holds ".results == $best"
answers 400 /v2/rerank '{"query": "dog", "documents": ["a"], "top_n": 0}'
stop
