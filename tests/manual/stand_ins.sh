# shellcheck shell=bash
# What a reader of the manual would have at hand, in small. Needs tests/launch/cli.sh.

write_zeros() { # FILE NAME; a 2x2xf32 tensor.
  local header="{\"$2\":{\"dtype\":\"F32\",\"shape\":[2,2],\"data_offsets\":[0,16]}}"
  { printf '\x80\0\0\0\0\0\0\0%-128s' "$header" && head -c 16 /dev/zero; } >"$1"
}

make_models() {
  cat >model.mlir <<'END'
util.global private @w = dense<1.0> : tensor<2x2xf32>
func.func @main(%x: tensor<2x2xf32> loc("x")) -> tensor<2x2xf32> {
  %w = util.global.load @w : tensor<2x2xf32>
  %y = stablehlo.dot %x, %w : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}
END
  cat >partitioned.mlir <<'END'
module attributes {mhlo.num_replicas = 4 : i32} {
  func.func @main(%x: tensor<2xi32>) -> tensor<2xi32> {
    %all = "stablehlo.all_reduce"(%x) ({
    ^bb0(%a: tensor<i32>, %b: tensor<i32>):
      %sum = stablehlo.add %a, %b : tensor<i32>
      stablehlo.return %sum : tensor<i32>
    }) {replica_groups = dense<[[0, 1, 2, 3]]> : tensor<1x4xi64>} : (tensor<2xi32>) -> tensor<2xi32>
    return %all : tensor<2xi32>
  }
}
END
  "$KERF" run model.mlir --input 2x2xf32=1 --output x.npy >/dev/null
  write_zeros weights.safetensors w
  ln -s "$BERT" MODEL
  ln -s "$ROOT/tests/formats/data/onnx/images/model.onnx" .
  ln -s "$BERT_INPUTS" in.safetensors
}

# shellcheck source=tests/launch/text.sh
source "$ROOT/tests/launch/text.sh"

make_text_files() {
  local cache=hub/hub/models--sentence-transformers--all-MiniLM-L6-v2 commit
  commit=$(printf '%040d' 0)
  make_embedder "$cache/snapshots/$commit"
  mkdir -p "$cache/refs" && printf %s "$commit" >"$cache/refs/main"
  make_texts 10 >lines.txt
  sed '1i text' lines.txt >reviews.csv
  awk 'BEGIN { print "text,label" } { print $0 "," NR % 2 }' lines.txt >train.csv
  mkdir shards && sed 's/^/7,a,/; 1i id,title,text' lines.txt | gzip >shards/0.csv.gz
}

cache_text_models() {
  local pair cache commit
  commit=$(printf '%040d' 0)
  for pair in distilbert--distilbert-base-uncased-finetuned-sst-2-english:distilbert-labels \
    distilbert--distilbert-base-cased-distilled-squad:distilbert-answers \
    dslim--bert-base-NER:bert-entities cross-encoder--ms-marco-MiniLM-L6-v2:roberta-reranker; do
    cache=hub/hub/models--${pair%:*}
    mkdir -p "$cache"/{refs,snapshots} && printf %s "$commit" >"$cache/refs/main"
    ln -s "$ROOT/tests/formats/data/text/${pair#*:}" "$cache/snapshots/$commit"
  done
}

# Fills the current folder.
make_stand_ins() {
  mkdir bin build
  ln -s "$KERF" bin/kerf
  ln -s "$KERF" build/kerf
  ln -s "$ROOT/examples" "$ROOT/scripts" .
  # shellcheck disable=SC2016
  printf '#!/bin/sh\ncase "$*" in *--bind-to*) ;; *) set -- --bind-to none "$@" ;; esac\nexec "%s" --oversubscribe --mca mpi_yield_when_idle 1 "$@"\n' \
    "$(command -v mpirun)" >bin/mpirun
  chmod +x bin/mpirun
  make_models
  make_text_files
  cache_text_models
}

use_stand_ins() { # FOLDER
  export PATH=$1/bin:$PATH OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  export HF_HOME=$1/hub HF_HUB_OFFLINE=1 ASAN_OPTIONS=detect_leaks=0
  unset HF_HUB_CACHE HUGGINGFACE_HUB_CACHE
}
