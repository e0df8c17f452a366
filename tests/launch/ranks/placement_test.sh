#!/usr/bin/env bash
# Named devices and pipelines, on the real engine and transports.
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/../cli.sh"
need mpirun
need jq

bert=("$BERT" --input "$BERT_INPUTS" --expect "$BERT_ANSWER")
two_devices=(--config "$ROOT/examples/placement/two-devices.yaml")
two_pairs=(--config "$ROOT/examples/placement/two-pairs.yaml")
kerf 0 run "${bert[@]}" "${two_devices[@]}"
says_once 'the job has no device'
kerf 0 run "${bert[@]}" "${two_pairs[@]}"
kerf 0 plan "$BERT" --input "$BERT_INPUTS" --devices 2 "${two_devices[@]}" --json
json_holds 'all(.variables[]; .ranks == if .name | test("layer.1") then [1] else [0] end)'
json_holds '.ranks[0].flops > 0 and .ranks[1].weight_bytes < .ranks[0].weight_bytes'
json_holds '.collectives | all(.kind == "transfer") and any(.bytes == 2 * 24 * 64 * 4)'
kerf 0 plan "$BERT" --input "$BERT_INPUTS" "${two_devices[@]}" --json
json_holds '[.ranks[].rank] == [0, 1]'
[[ ! -s err ]] || fail "a plan for the config's own ranks has a notice"

place_on() { # DEVICE DEVICE [JOBS]
  printf '%s\n' "${3-}" 'strict: true' 'place:' "  - {match: 'embeddings.*', device: '$1'}" \
    "  - {match: '*', device: '$2'}" >named.yaml
}
named=("$BERT" --input "$BERT_INPUTS" --config named.yaml)
place_on /job:ps/task:0 /job:worker/task:0
kerf 0 plan "${named[@]}" --json
says_once 'ps from rank 0, worker from rank 1'
json_holds '[.layers[], .variables[]] | all(.ranks == if .name | test("^emb") then [0] else [1] end)'
place_on /job:ps /job:WORKER/task:1 'jobs: {ps: [2], worker: [0, 1]}'
kerf 0 plan "${named[@]}" --devices 3 --json
json_holds '.variables | all(.ranks == if .name | test("^emb") then [2] else [1] end)'
place_on /job:ps/task:1 /job:worker 'jobs: {ps: 0, worker: 1}'
refuses "named.yaml:4:.*no rank for '/job:ps/task:1'" plan "${named[@]}"

RANKS=2
place_on "/host:$HOSTNAME" "/host:$HOSTNAME/task:1"
kerf 0 bench "${named[@]}" --runs 1 --json
json_holds '.ranks | all(.weight_bytes > 0)'
place_on /host:elsewhere /task:1
refuses 'the nearest hosts are' run "${named[@]}"
kerf 0 run "${bert[@]}" "${two_devices[@]}" --transport mpi
echo 'microbatches: 3' >uneven.yaml
kerf 0 run "${bert[@]}" --mesh stage=2,model=2 --config uneven.yaml
printf 'place: [{match: total, device: "gpu:1"}]\nmicrobatches: 2\n' >counter.yaml
kerf 0 run "$COUNTER" --input 2xf32=1 --input total=2xf32=5,6 --config counter.yaml
prints_only $'result0: 2xf32=6,7\ntotal: 2xf32=6,7'
says_once "the job has no device 'gpu:1'"
says_once '1 micro-batch, not 2: it changes its variables'

RANKS=4
kerf 0 run "${bert[@]}" "${two_pairs[@]}"
kerf 0 run "${bert[@]}" "${two_devices[@]}"
