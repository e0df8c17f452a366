#!/usr/bin/env bash
# Two copies of a model that differ in one bit never pass as one.
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/../cli.sh"
need mpirun

flip() { # FILE OFFSET
  local byte
  byte=$(od -An -tu1 -j "$2" -N 1 "$1")
  # shellcheck disable=SC2059
  printf "\\$(printf %o $((byte ^ 1)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

for host in first copy other; do
  mkdir $host
  cp -r "$ROOT/tests/formats/data/text/xlm-roberta-sentences" $host/model
done
flip other/model/model.safetensors $(($(wc -c <other/model/model.safetensors) / 2 & ~3))

beside() { # STATUS HOST ARGUMENT...
  exits "$1" launch -n 1 -wdir first "$KERF" "${@:3}" : -n 2 -wdir "$2" "$KERF" "${@:3}"
}
for words in 'embed model --text a' 'run model --input input_ids=1x1xi32=5 --mesh data=3'; do
  read -ra words <<<"$words"
  beside 0 copy "${words[@]}"
  beside 2 other "${words[@]}"
  says_once 'disagree on the weights: rank 1'
done

unfinished() { kerf 2 embed first/model --input <(printf 'a\n\377\n') --output v.npy; }
printf 'a\nb\n' >texts
unfinished
refuses 'begun with another model' embed other/model --input texts --output v.npy --resume
RANKS=3 kerf 0 embed copy/model --input texts --output v.npy --resume
says 'resuming after 1 rows'
unfinished
echo >>copy/model/tokenizer.json
refuses 'begun with another model' embed copy/model --input texts --output v.npy --resume

# What version 0.1 left still resumes.
cp "$ROOT"/tests/launch/released/v.npy.{partial,resume} .
kerf 0 embed first/model --input texts --output v.npy --resume
says 'resuming after 1 rows'
kerf 0 run first/model --function embed --text a --text b --expect v.npy --tolerance 1e-5

RANKS=2 kerf 0 run "$BERT" --input "$BERT_INPUTS" --expect "$BERT_ANSWER" --tolerance 1e-4 \
  --config "$ROOT/tests/launch/released/placement.yaml"
kerf 0 plan "$BERT" --input "$BERT_INPUTS" --cluster "$ROOT/tests/launch/released/cluster.yaml"
prints 'released/cluster.yaml'

cat >step.mlir <<'END'
func.func @main(%w: tensor<2xf32> loc("w"), %x: tensor<2xf32> loc("x")) -> tensor<2xf32> {
  %0 = stablehlo.add %w, %x : tensor<2xf32>
  return %0 : tensor<2xf32>
}
END
train=(train step.mlir --state w=2xf32=0 --checkpoint saved --resume --output w.npy)
kerf 0 "${train[@]}" --weights x=2xf32=1,2 --steps 1
refuses 'other frozen weights' "${train[@]}" --weights x=2xf32=1,3 --steps 2
RANKS=2 kerf 0 "${train[@]}" --weights x=2xf32=1,2 --steps 2
rm -r saved
cp -r "$ROOT/tests/launch/released/saved" .
kerf 0 "${train[@]}" --weights x=2xf32=1,2 --steps 3
says 'resuming after step 1'
kerf 0 run step.mlir --input w.npy --input 2xf32=0
prints_only 'result0: 2xf32=3,6'

for host in first other; do cp step.mlir w.npy $host; done
flip other/w.npy 128
beside 2 other train step.mlir --state w=2xf32=0 --data x=w.npy --steps 1
says_once 'disagree on the data'
