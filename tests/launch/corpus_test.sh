# shellcheck shell=bash
# Corpora: folders, compression, ids, windows, and an output in parts.
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/cli.sh"
source "$ROOT/tests/launch/text.sh"
for tool in jq zstd xz bzip2; do need $tool; done
make_embedder m
make_texts 700 >texts
jq -Rc '{id: "k\(input_line_number)", n: (input_line_number * 3), text: .}' texts >all.jsonl
kerf 0 embed m --input all.jsonl --field text --id-field id --output want.jsonl
json_holds '.index == 0 and .id == "k1"' <(head -n 1 want.jsonl)

# Each compression, in a folder with folders and strangers of its own.
mkdir -p shards/b shards/.cache
split -l 150 -d all.jsonl s
gzip <s00 >shards/a.JSONL.GZ
zstd -q <s01 >shards/b/1.jsonl.zst
xz <s02 >shards/b/2.jsonl.xz
bzip2 <s03 >shards/c.jsonl.bz2
(echo 'text;id' && jq -r '"\(.text);\(.id)"' s04) | zstd -q >shards/d.csv.zst
touch shards/{_SUCCESS,README.md,.cache/x.jsonl}
kerf 0 embed m --input shards --field text --id-field id --output got.jsonl
says 'left out 1 file of no known format, such as shards/README.md'
same_bytes got.jsonl want.jsonl
kerf 0 embed m --input shards/a.JSONL.GZ --input shards/b --field text --id-field id
same_bytes out <(head -n 450 want.jsonl)

# Ids keep their types and their digits; a null keeps its row; fields are joined.
cat >ids.jsonl <<'END'
{"a": "one", "b": "two", "id": 18446744073709551615}
{"a": null, "b": "one two", "id": "7"}
{"a": null, "b": null, "id": null}
END
kerf 0 embed m --input ids.jsonl --field a --field b --id-field id
prints '^\{"index":0,"id":18446744073709551615,'
json_holds '.[0].embedding == .[1].embedding and .[1].id == "7" and .[2].id == null' <(jq -s . out)
printf 'id,t\n7,a\n8,b\n' >n.csv
printf 'id,t\n7,a\n008,b\n' >z.csv
kerf 0 embed m --input n.csv --field t --id-field id --json
json_holds '[.rows[].id] == [7, 8]'
kerf 0 embed m --input z.csv --field t --id-field id --json
json_holds '[.rows[].id] == ["7", "008"]'
refuses 'no place for ids' embed m --input n.csv --field t --id-field id --output v.npy
echo '{"t": "a", "index": 3}' >index.jsonl
refuses "cannot be 'index'" embed m --input index.jsonl --field t --id-field index

# A damaged shard is named before any work, and one that never ends is refused.
for shard in a.JSONL.GZ b/1.jsonl.zst b/2.jsonl.xz c.jsonl.bz2; do
  head -c -9 "shards/$shard" >"cut.${shard#*.}"
  refuses "cut.${shard#*.}" embed m --input all.jsonl --input "cut.${shard#*.}" --field text
done
head -c 300M /dev/zero | tr '\0' a | zstd -q >endless.txt.zst
refuses 'endless.txt.zst:1.* 16 MiB' embed m --input endless.txt.zst

# Windows cover a long text, and each is what that part gives alone.
long=$(printf 'é %.0s' {1..10}; printf '%s ' {a..z}{,,,,,})
kerf 0 embed m --text "$long" --text short --window-overlap 10 --json
json_holds "[.rows[] | [.index, .start, .end]] == [[0, 0, 123], [0, 104, 227], [0, 208, 331], [1, 0, 5]]"
jq -c '.rows[1].embedding' out >window
kerf 0 embed m --text "$(jq -rn --arg t "$long" '$t[104:227]')" --json
same_bytes window <(jq -c '.embeddings[0]' out)
kerf 0 embed m --text 'a b c' --per-token
json_holds '.embedding | map(length) == [64, 64, 64, 64, 64]'

# Parts sort in the input's order, and only the missing ones are made again.
job=(embed m --input shards --field text --id-field id --output parts/)
kerf 0 "${job[@]}"
same_bytes <(cat parts/*) want.jsonl
rm parts/part-00000001.jsonl
kerf 0 "${job[@]}" --resume --json
json_holds '.texts == 700 and .resumed == 444'
same_bytes <(cat parts/*) want.jsonl
refuses 'cannot resume' "${job[@]}" --resume --prompt x
refuses 'cannot resume' embed m --input all.jsonl --field id --id-field id --output parts/ --resume
refuses 'is read as input' embed m --input . --field text --output parts/
refuses 'input' embed m --input parts/part-00000000.jsonl --field id --output parts/
refuses 'no texts' embed m --input shards/_SUCCESS --output parts/
refuses 'is a pipe' embed m --input - --output parts/
same_bytes <(cat parts/*) want.jsonl
kerf 0 embed m --input n.csv --field t --output parts/
[[ $(cat parts/* | wc -l) == 2 ]] || fail "old parts are left"
mkdir theirs && echo mine >theirs/part-00000000.jsonl
refuses "is not kerf's" embed m --input texts --output theirs/

KERF_DUCKDB=absent.so refuses 'micromamba create' embed m --input texts --output v.parquet
refuses "'kerf predict'" run m --input n.csv
kerf 0 bench m --precision all --input all.jsonl --field text --json
json_holds '.texts == 700 and (.precisions | map(.precision) == ["f32", "bf16", "int16", "int8"] and
  .[2].least_cosine > 0.99999 and .[3].least_cosine < .[2].least_cosine)'
