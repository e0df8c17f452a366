#!/usr/bin/env bash
# hf: names, against programs/mock_hub.c.
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/../cli.sh"
need jq
need flock
TEXT=$ROOT/tests/formats/data/text
FIRST=$(printf 'a%.0s' {1..40})
SECOND=$(printf 'b%.0s' {1..40})
CACHE=$WORK/home/hub/models--org--name

publish() { # FOLDER COMMIT
  rm -rf hub/files hub/etags
  cp -r "$1" hub/files
  cp -r "$1" hub/etags
  printf %s "$2" >hub/commit
  local file
  while read -r file; do
    if [[ $file == *.safetensors ]]; then
      sha256sum <"$1/$file"
    else
      { printf 'blob %s\0' "$(wc -c <"$1/$file")" && cat "$1/$file"; } | sha1sum
    fi | tr -cd 0-9a-f >"hub/etags/$file"
  done < <(find "$1" -type f -printf '%P\n')
}

start_over() { # [FAULTS]
  rm -rf home other
  : >hub/log
  echo "${1-}" >hub/fault
}

asked() { # COUNT PATTERN
  [[ $(grep -Ec -- "$2" hub/log) == "$1" ]] || fail "the hub did not get /$2/ $1 times: $(<hub/log)"
}

use() { # NAME
  MODEL=$TEXT/$1
  mapfile -t REQUEST < <(jq -r '.[]' "$MODEL/request.json")
  REQUEST+=(--expect "$MODEL/expected.safetensors" --tolerance 2e-5 --threads 1)
}
runs() { kerf "$1" run "${NAME:-hf:org/name}" "${REQUEST[@]}" "${@:2}"; } # STATUS [OPTION...]

mkdir hub
(cd hub && exec "$(dirname "$KERF")/tests/launch/mock_hub") &
until [[ -s hub/port ]]; do kill -0 $! && sleep 0.02; done
unset "${!HF_@}" "${!HUGGING@}" TRANSFORMERS_OFFLINE
HF_ENDPOINT=http://127.0.0.1:$(<hub/port)/
export HF_ENDPOINT HF_HOME=$WORK/home no_proxy='*'
use xlm-roberta-sentences
publish "$MODEL" "$FIRST"
WEIGHTS=$CACHE/blobs/$(<hub/etags/model.safetensors)

# The cache has the standard layout, and a second run asks only for the commit.
start_over
runs 0
[[ $(<"$CACHE/refs/main") == "$FIRST" && $CACHE/snapshots/$FIRST/model.safetensors -ef $WEIGHTS &&
  $(readlink "$CACHE/snapshots/$FIRST/2_Dense/config.json") == ../../../blobs/* ]] || fail "the layout"
asked 0 'request.json'
: >hub/log
runs 0
asked 1 .
NAME=hf:org/name@$FIRST runs 0
HF_HUB_OFFLINE=1 runs 0
asked 1 .
NAME=hf:org/name@refs/pr/1 runs 0
[[ $(<"$CACHE/refs/refs/pr/1") == "$FIRST" ]] || fail "the revision is not remembered"
echo busy >hub/fault
runs 0
says_once "HTTP 503., so hf:org/name is the cached commit $FIRST"
rm "$CACHE/snapshots/$FIRST/tokenizer_config.json" # No rank may go on to ask for it.
RANKS=2 kerf 0 inspect hf:org/name
says_once 'does not say whether hf:org/name has tokenizer_config.json'

start_over busy
runs 3
says 'HTTP 503'
start_over loop
refuses 'redirects more than' run hf:org/name
start_over
refuses 'no such model.*set HF_TOKEN' run hf:org/absent
refuses "no revision 'v2'" run hf:org/name@v2
for name in hf: hf:../name hf:org/name@ hf:org/name@../../x 'hf:org/na me'; do
  refuses 'not of the form' run "$name"
done
HF_HUB_OFFLINE=1 refuses 'not in the cache' run hf:org/name
refuses 'write hf:org/name' run org/name
HF_ENDPOINT=file:///tmp refuses 'HF_ENDPOINT must' run hf:org/name

# The token follows a redirect within the hub, and not one to the store.
printf secret >hub/token
start_over
refuses 'private or gated' run hf:org/name
HF_TOKEN=$'secret\r\nX: y' refuses 'control character' run hf:org/name
HF_TOKEN=secret NAME=hf:old/name runs 0
asked 3 '^store .* token=$'
asked 0 '^store .*secret'
start_over
mkdir home
printf 'secret\r\n' >home/token
runs 0
rm -r home/hub
HF_HUB_DISABLE_IMPLICIT_TOKEN=1 refuses 'private or gated' run hf:org/name
rm hub/token

start_over
touch hub/limit
started=$(date +%s%N)
runs 0
says_once 'asks for a wait of 1 s'
(($(date +%s%N) - started > 1000000000)) || fail "it did not wait"

# A 404 without the hub's own error code may be a proxy's fault, and is never remembered.
start_over bare
mv hub/files/modules.json .
kerf 0 inspect hf:org/name
says_once 'does not say whether hf:org/name has .*modules.json'
find "$MODEL" -type f -printf '%P\n' | jq -Rs '{siblings: split("\n")[:-1] | map({rfilename: .})}' >hub/listing
runs 3
says 'lists modules.json, but answers HTTP 404'
mkdir -p "$CACHE/.no_exist/$FIRST"
: >"$CACHE/.no_exist/$FIRST/modules.json" # As other clients leave it.
mv modules.json hub/files
runs 0
: >hub/log
runs 0
asked 1 .
rm hub/listing

# A download goes on from where it stopped, in the same run or in the next.
start_over cut
runs 0
asked 1 '^store GET /model.safetensors from=3000 '
start_over 'cut down'
runs 3
[[ $(wc -c <"$WEIGHTS.incomplete") == 3000 && ! -e $CACHE/refs/main ]] || fail "what was left"
HF_HUB_OFFLINE=1 NAME=hf:org/name@$FIRST refuses 'lacks its model.safetensors' run "hf:org/name@$FIRST"
cp -a home interrupted
for fault in none whole; do
  start_over "$fault"
  cp -a interrupted home
  runs 0
  asked 1 '^store GET /model.safetensors from=3000 '
  asked 1 '^store'
done
start_over
cp -a interrupted home
printf damage | dd of="$WEIGHTS.incomplete" bs=1 seek=2000 conv=notrunc status=none
runs 0
asked 1 '^store GET /model.safetensors from=0 '

for fault in flip long; do
  start_over "$fault"
  runs 3
  says 'does not have the checksum'
  [[ -z $(find home -name '*.safetensors' -o -name '*.incomplete') ]] || fail "kept a bad file"
done
start_over 'stall whole'
runs 3 --timeout 0.2
says 'silent for 0.2 s'
start_over
exits 3 bash -c 'ulimit -f 8 && exec "$@"' - "$KERF" inspect hf:org/name
says 'cannot be written'

# While another process holds the lock, nothing is downloaded.
start_over
mkdir -p home/hub/.locks/models--org--name
exec {lock}>"home/hub/.locks/models--org--name/${WEIGHTS##*/}.lock"
flock "$lock"
"$KERF" inspect hf:org/name >/dev/null {lock}>&- &
until grep -q "HEAD .*$FIRST/model.safetensors" hub/log; do kill -0 $! && sleep 0.02; done
sleep 0.2
asked 0 '^store GET /model.safetensors'
exec {lock}>&-
wait $!

# Two ranks on each of two caches download once for each.
start_over
exits 0 launch -n 2 "$KERF" run hf:org/name "${REQUEST[@]}" --mesh model=4 : \
  -n 2 env HF_HOME="$WORK/other" "$KERF" run hf:org/name "${REQUEST[@]}" --mesh model=4
asked 2 '^store GET /model.safetensors'
asked 1 '/resolve/main/'

# A new commit takes the old one's place, and may be in several files or have vocab.txt.
publish "$ROOT/tests/formats/data/span" "$SECOND"
kerf 0 run hf:org/name --input 1x2xi32=1
prints end_logits
[[ $(<"$CACHE/refs/main") == "$SECOND" ]] || fail "the revision did not move"
start_over
use bert-entities
publish "$MODEL" "$FIRST"
runs 0

start_over
mv hub/files/{model.safetensors,pytorch_model.bin}
refuses 'only pickled weights.*save_pretrained' run hf:org/name
asked 0 'GET .*pytorch_model.bin'
start_over
cp -r "$MODEL" changed
echo '[{"path": "../../..", "type": "a.Transformer"}]' >changed/modules.json
publish changed "$FIRST"
refuses 'which is outside it' run hf:org/name
start_over
rm changed/modules.json
echo '{"model_type": "gpt2"}' >changed/config.json
publish changed "$FIRST"
refuses "model_type 'gpt2' is not supported" run hf:org/name
asked 0 safetensors
