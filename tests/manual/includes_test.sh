#!/usr/bin/env bash
# Includes point the way that the table of folders in docs/architecture.md says.
set -euo pipefail
cd "$(dirname "$0")/../.."

status=0 rows=0 above=
while IFS='|' read -r _ folder _ allowed _; do
  folder=${folder//[\` ]/} rows=$((rows + 1))
  [[ $allowed != *"all of the above"* ]] || allowed="$above, the API"
  allowed="${allowed//the API/kerf}, ${folder%/}"
  above+=", ${folder%/}"
  [[ $folder != include/kerf/ ]] || allowed=kerf above=
  # A path through `..` has no folder of the table in front, so it is caught too.
  while IFS=: read -r file line text; do
    header=${text#*\"} && header=${header%%\"*}
    [[ $header != kerf/types.h && " ${allowed//,/ } " != *" ${header%%/*} "* ]] || continue
    echo "$file:$line: $folder may not include $header"
    status=1
  done < <(grep -rnE --include='*.[ch]' '^ *# *include "' "$folder")
done < <(sed -n '/^## Folders/,/^## Subfolders/p' docs/architecture.md | grep '^| `')

# Inside a folder, a subfolder includes only those that come before it in the second table.
while IFS='|' read -r _ folder order _; do
  folder=${folder//[\` ]/} before=
  for group in ${order//[\`,]/}; do
    before+=" ${group//+/ }" rows=$((rows + 1))
    read -ra parts <<<"${group//+/ }"
    while IFS=: read -r file line text; do
      header=${text#*\""$folder"}
      [[ "$before " != *" ${header%%/*} "* ]] || continue
      echo "$file:$line: $folder$group/ may not include $folder${header%%\"*}"
      status=1
    done < <(grep -rnE --include='*.[ch]' "^ *# *include \"${folder}[a-z_]+/" "${parts[@]/#/$folder}")
  done
  for part in "$folder"*/; do
    [[ "$before " == *" $(basename "$part") "* ]] || { echo "docs/architecture.md does not list $part" && status=1; }
  done
done < <(sed -n '/^## Subfolders/,/^## Decisions/p' docs/architecture.md | grep '^| `')

for folder in */; do
  [[ $folder == @(bench|build*|cmake|docs|examples|include|scripts|tests)/ ]] ||
    [[ -z $(find "$folder" -name '*.c') ]] || grep -q "^| \`$folder\`" docs/architecture.md ||
    { echo "docs/architecture.md has no row for $folder" && status=1; }
done
echo "checked $rows folders"
exit $status
