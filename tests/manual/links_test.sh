#!/usr/bin/env bash
# The manual's links lead somewhere, the files that it names exist, and the README lists each page.
set -euo pipefail
cd "$(dirname "$0")/../.."

folders='backends|base|bench|comm|compiler|jobs|docs|examples|formats|graph|include|kernels|launch|partitioner|runtime|scripts|tests'
status=0
complain() { echo "$1" && status=1; }

anchors() { sed -nE 's/^#+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'; }

for page in *.md docs/*.md examples/*.md; do
  while read -r link; do
    file=${link%%#*}
    if [[ $file ]]; then file=$(dirname "$page")/$file; else file=$page; fi
    [[ -e $file ]] || { complain "$page: there is no $file" && continue; }
    [[ $link != *#* ]] || grep -qxF -- "${link#*#}" <(anchors "$file") ||
      complain "$page: $file has no heading for #${link#*#}"
  done < <(grep -oE '\]\([^):]+\)' "$page" | sed -E 's/^..|.$//g')
  while read -r path; do
    [[ -e $path ]] || complain "$page: there is no $path"
  done < <(grep -oE "\`($folders)/[a-z0-9_./-]+[\` ]" "$page" | tr -d '` ')
done
for page in docs/*.md; do
  grep -qF "($page)" README.md || complain "README.md does not list $page"
done
exit $status
