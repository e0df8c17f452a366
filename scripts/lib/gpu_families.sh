#!/usr/bin/env bash
# Holds families and fine-tuning on a GPU to the CPU's answers, for scripts/accept and the bundle.
#   gpu_families.sh KERF opencl|oclgrind|cuda PATTERN_OF_FAMILIES
set -euo pipefail
source scripts/lib/report.sh
readonly KERF=$1 WANTED=$3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export POCL_MAX_WORK_GROUP_SIZE=256
device=$2 simulator=()
[[ $device != oclgrind ]] || device=opencl simulator=(oclgrind --local-mem-size 49152 --data-races)

on_gpu() { # ARGUMENT...
  "${simulator[@]}" "$KERF" "$@" --device "$device" >"$scratch/out" 2>"$scratch/err" &&
    ! grep -E 'runs on the host|Invalid (read|write)|data race' "$scratch/err" && return
  cat "$scratch/out" "$scratch/err"
  return 1
}

padded() { # MODEL PRECISION TOLERANCE
  on_gpu run "$1" --input "$1/inputs.safetensors" --expect "$1/expected.safetensors" \
    --precision "$2" --tolerance "$3"
}

# The texts are repeated, so that batches follow one another in flight.
packed() { # MODEL PRECISION TOLERANCE
  jq -cs 'range(3) as $_ | .[]' "$1/texts.jsonl" >"$scratch/texts.jsonl"
  on_gpu predict "$1" --input "$scratch/texts.jsonl" --field text --precision "$2" --batch-tokens 32 &&
    jq -es --slurpfile want "$scratch/texts.jsonl" --argjson most "$3" \
      '[[.[].labels | sort_by(.label)[].score], [$want[].scores[]]] |
        transpose | length == 12 and all(.[0] - .[1] | fabs < $most)' "$scratch/out"
}

# Each loss after the first depends on the steps before it.
tunes() { # MODEL PRECISION TOLERANCE
  local tune=(finetune "$1" --input "$scratch/in.jsonl" --field text --task classify
    --label-field label --learning-rate 0.001 --epochs 3 --dropout 0)
  rm -rf "$scratch"/{cpu,gpu}{,.log}
  "$KERF" "${tune[@]}" --output "$scratch/cpu" --log "$scratch/cpu.log" &&
    on_gpu "${tune[@]}" --output "$scratch/gpu" --log "$scratch/gpu.log" --precision "$2" &&
    jq -es --slurpfile want "$scratch/cpu.log" --argjson most "$3" \
      '[map(.loss), ($want | map(.loss))] | transpose |
        length == 3 and all(.[0] - .[1] | fabs < $most)' "$scratch/gpu.log"
}

jq -nc 'range(4) | {text: (["aaa ", "zz "][. % 2] * (1 + .)), label: ["yes", "no"][. % 2]}' \
  >"$scratch/in.jsonl"
families=tests/formats/data/families
for model in "$families"/*; do
  name=${model##*/}
  [[ $name =~ $WANTED ]] || continue
  check "$name, padded, in f32" padded "$model" f32 1e-4
  check "$name, padded, in bf16" padded "$model" bf16 5e-2
  check "$name, packed, in f16" packed "$model" f16 5e-3
done
check "fine-tuning in f32" tunes "$families/electra" f32 1e-4
check "fine-tuning in bf16" tunes "$families/electra" bf16 2e-2
finish
