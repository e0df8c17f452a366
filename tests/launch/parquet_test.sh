# shellcheck shell=bash
# Parquet that kerf writes is read back: its ids are the texts.
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/cli.sh"
source "$ROOT/tests/launch/text.sh"
need jq
make_embedder m
if ! "$KERF" embed m --text a --output v.parquet 2>err && grep -q 'needs libduckdb' err; then
  echo "skipped: it needs libduckdb"
  exit 77
fi
(make_texts 3000 && printf '"quoted" \\ é\n') | jq -Rc '{"the text": .}' >all.jsonl
text=(--field 'the text' --id-field 'the text')
kerf 0 embed m --input all.jsonl "${text[@]}" --output want.jsonl
for output in "it's [a].parquet" parts/; do
  format=()
  [[ $output != */ ]] || format=(--output-format parquet)
  kerf 0 embed m --input all.jsonl "${text[@]}" --output "$output" "${format[@]}"
  kerf 0 embed m --input "$output" "${text[@]}" --output again/
  same_bytes <(cat again/*) want.jsonl
done
refuses "no column 'absent'" embed m --input parts --field absent
refuses 'embedding' embed m --input parts --field embedding
head -c -20 parts/part-00000003.parquet >cut.parquet
refuses cut.parquet embed m --input parts --input cut.parquet "${text[@]}"
for model in bert-entities distilbert-labels; do
  kerf 0 predict "$ROOT/tests/formats/data/text/$model" --input all.jsonl "${text[@]}" --output p.parquet
  kerf 0 embed m --input p.parquet "${text[@]}"
  same_bytes out want.jsonl
done
