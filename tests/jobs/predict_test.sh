#!/usr/bin/env bash
# kerf_predict on each head and several meshes, against Transformers' pipelines.
PREDICT=$(realpath "$2")
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/../launch/cli.sh"
need jq

for findings in "$ROOT"/tests/formats/data/text/*/findings.json; do
  mapfile -t request < <(jq -r '.[]' "${findings%/*}/request.json")
  for job in '1 data=1' '3 data=3' '4 model=2'; do
    exits 0 launch -n "${job% *}" "$PREDICT" "${findings%/*}" "${job#* }" "${request[@]}"
    # Each line is the same request, wherever it ran and whatever shared its batch.
    sort -u out >got
    # shellcheck disable=SC2016 # The variables are jq's.
    jq -es --slurpfile want "$findings" 'length == 1 and (.[0] | map(length)) == ($want[0] | map(length))
      and ([.[0], $want[0] | flatten] | transpose | all(.[0] as $got | .[1]
        | (.score - $got.score | fabs) < 1e-4 and .label == $got.label
          and (.text == null or .text == $got.text)))' got >/dev/null || fail "differs from $findings"
  done
done
