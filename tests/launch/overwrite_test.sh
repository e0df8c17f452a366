#!/usr/bin/env bash
# No command writes over a file that it reads, and an empty input replaces nothing.
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/cli.sh"

mkdir files
cd files
cp -r "$ROOT/tests/formats/data/text/xlm-roberta-sentences" model
cat >step.mlir <<'END'
func.func @main(%w: tensor<2xf32> loc("w"), %x: tensor<2xf32> loc("x")) -> tensor<2xf32> {
  %0 = stablehlo.add %w, %x : tensor<2xf32>
  return %0 : tensor<2xf32>
}
END
echo 'mesh: {data: 1}' >config.yaml
echo '"a"' >texts.jsonl
cp texts.jsonl v.jsonl.partial
kerf 0 run step.mlir --input 2xf32=1 --input 2xf32=1,2 --output x.npy
kerf 0 train step.mlir --state w=2xf32=0 --data x=x.npy --steps 1 --output w.safetensors
kerf 0 train step.mlir --state w.safetensors --data x=x.npy --steps 1 --checkpoint saved
kerf 0 embed model --text a --output v.npy
ln -s x.npy link.npy
ln x.npy hard.npy
sums() { find . -type f ! -name out ! -name err -exec cksum {} + | sort; }
before=$(sums)

keeps() { # ARGUMENT...
  refuses 'is an input' "$@"
  [[ $(sums) == "$before" ]] || fail "a file changed"
}

run=(run step.mlir --input w=2xf32=1 --input x=x.npy)
train=(train step.mlir --state w.safetensors --data x=x.npy --steps 2)
for path in x.npy ./model/../x.npy link.npy hard.npy; do
  keeps "${run[@]}" --output $path
  keeps "${train[@]}" --output $path
  keeps "${train[@]}" --log $path
done
keeps "${run[@]}" --trace step.mlir
keeps "${run[@]}" --expect v.npy --output v.npy
keeps bench "${run[@]:1}" --config config.yaml --trace config.yaml
keeps plan step.mlir --config config.yaml --emit-config config.yaml
keeps plan step.mlir --html step.mlir
keeps run step.mlir --weights w.safetensors --input x.npy --output w.safetensors
keeps "${train[@]}" --log w.safetensors --output w.safetensors
keeps "${train[@]}" --trace w.safetensors --output w.safetensors
keeps "${train[@]}" --checkpoint saved --resume --log w.safetensors
keeps "${train[@]}" --checkpoint saved --resume --log saved/step-*/manifest.json
keeps run model --input input_ids=1x1xi32=5 --output model/model.safetensors
keeps run model --input input_ids=1x1xi32=5 --trace model/tokenizer.json
keeps embed model --text a --output model/2_Dense/model.safetensors
keeps embed model --input v.jsonl.partial --format jsonl --output v.jsonl
# shellcheck disable=SC2016
for line in '"$0" embed model --input - --format jsonl --output texts.jsonl <texts.jsonl' \
  '"$0" embed model --input texts.jsonl >>texts.jsonl'; do
  exits 2 bash -c "$line" "$KERF"
  says 'is an input'
done

refuses 'no texts to replace its rows' embed model --input /dev/null --output v.npy
refuses 'no texts to replace its rows' embed model --input /dev/null --output v.npy --resume
[[ $(sums) == "$before" ]] || fail "a file changed"
kerf 2 embed model --input <(printf 'a\n\377\n') --output half.npy
refuses 'no texts to replace its rows' embed model --input /dev/null --output half.npy
kerf 0 embed model --input <(printf 'a\nb\n') --output half.npy --resume
says 'resuming after 1 rows'

# The state may be updated in place, unless its file holds something else too.
kerf 0 "${train[@]}" --output w.safetensors
kerf 0 run step.mlir --input w.safetensors --input x=2xf32=0
prints_only 'result0: 2xf32=6,9'
cat >two.mlir <<'END'
func.func @main(%w: tensor<2xf32> loc("w"), %v: tensor<2xf32> loc("v")) -> (tensor<2xf32>, tensor<2xf32>) {
  return %w, %v : tensor<2xf32>, tensor<2xf32>
}
END
kerf 0 train two.mlir --state w=2xf32=0 --state v=2xf32=0 \
  --steps 1 --output both.safetensors
refuses "would lose 'v'" train step.mlir --state both.safetensors --data x=x.npy --steps 1 \
  --output both.safetensors
