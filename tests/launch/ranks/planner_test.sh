#!/usr/bin/env bash
# The planner as people use it: cluster files, measuring, the report, the page and the config.
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/../cli.sh"
need jq
need mpirun

# So slow that even the tiny model is worth splitting.
cat >slow.yaml <<YAML
version: 1
ranks: [{count: 4, matmul_gflops: 0.001}]
YAML
kerf 0 plan "$BERT" --cluster slow.yaml --input 1x16xi64 --json
json_holds '.searched and .mesh.model > 1 and (.ranks | length) == 4 and .figures == "slow.yaml"'
json_holds '([.causes[].count] | add) == ([.collectives[].count] | add) and (.layers | length) > 1'
mv out chosen.json
kerf 0 plan "$BERT" --cluster slow.yaml --input 1x16xi64
prints 'chosen by the planner for 4 ranks on 1 host'
prints 'all_reduce .* a matmul contracts a split dimension'
kerf 0 plan "$BERT" --cluster slow.yaml --input 1x16xi64 --emit-config
mv out chosen.yaml
kerf 0 plan "$BERT" --cluster slow.yaml --input 1x16xi64 --config chosen.yaml --json
json_holds "(.searched | not) and del(.searched) == $(jq -c 'del(.searched)' chosen.json)"
kerf 0 plan "$BERT" --mesh stage=2,model=2 --input 8x16xi64 --json
json_holds '([.causes[].count] | add) == ([.collectives[].count] | add)'
kerf 0 plan "$BERT" --devices 4 --input 1x2xi64 --emit-config idle.yaml --json
json_holds '[.ranks[].weight_bytes > 0] == [true, false, false, false]'

cp -r "$BERT" '<b>&"model'
kerf 0 plan '<b>&"model' --cluster slow.yaml --html page.html
grep -q 'Plan for &#60;b&#62;&#38;&#34;model' page.html || fail "the page does not escape the name"
! grep -Eq '<b>&"|<script|https?:' page.html || fail "the page is not plain and self-contained"
sed 's/front/"<i>\&"/' "$ROOT/examples/placement/two-devices.yaml" >named.yaml
kerf 0 plan "$BERT" --config named.yaml --input 1x16xi64 --html picture.svg
prints '^encoder.layer.0 .* 0 \(<i>&\)'
grep -q '>&#60;i&#62;&#38;<' picture.svg || fail "the picture lacks the device's name"
grep -q '>4.0 KiB<' picture.svg || fail "the picture lacks the 16 x 64 floats that come back"
cp page.html before.html
refuses 'no-such' plan "$BERT" --cluster no-such.yaml --html page.html
refuses 'latency or throughput' plan "$BERT" --goal speed --html page.html
cmp page.html before.html
refuses 'no-folder' plan "$BERT" --html no-folder/page.html
refuses 'needs a file' plan "$BERT" --emit-config --json
echo '{mesh: {model: 2}, ranks: [0, 7]}' >far.yaml
refuses 'far.yaml:1:.*rank 7' plan "$BERT" --devices 4 --config far.yaml
echo '{mesh: {model: 2}, ranks: [1, 1]}' >twice.yaml
refuses 'twice.yaml:1:.*twice' plan "$BERT" --devices 4 --config twice.yaml
echo '{mesh: {stage: 2}, stage_speeds: [1]}' >short.yaml
refuses 'short.yaml:1:.*each of the 2 stages' plan "$BERT" --config short.yaml

RANKS=4
for options in '--cluster slow.yaml' '--cluster slow.yaml --goal throughput' '--config idle.yaml'; do
  # shellcheck disable=SC2086
  kerf 0 run "$BERT" --input "$BERT_INPUTS" --expect "$BERT_ANSWER" $options
done
kerf 3 run "$BERT" --input "$BERT_INPUTS" --memory-limit 1K
says_once 'no plan for 4 ranks'

RANKS=8
for mesh in data=2,model=4 stage=2,data=2,model=2; do
  kerf 0 bench "$BERT" --input 8x16xi64 --mesh "$mesh" --runs 1 --json
  measured=$(jq -c '[.ranks[].sent_bytes]' out)
  RANKS=1 kerf 0 plan "$BERT" --input 8x16xi64 --mesh "$mesh" --json
  json_holds "[.ranks[].sent_bytes] == $measured"
done

RANKS=2
kerf 0 devices --measure --json
saved=$(jq -r .cluster_file out)
[[ $saved == "$XDG_CACHE_HOME"/kerf/* ]] || fail "saved in $saved"
kerf 0 plan "$BERT" --json
json_holds ".figures == \"$saved\""
echo 'version: [' >"$saved"
kerf 0 run "$BERT" --input "$BERT_INPUTS" --expect "$BERT_ANSWER"
says_once 'ignoring'
refuses 'no-folder' devices --measure no-folder/cluster.yaml
