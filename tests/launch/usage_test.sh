#!/usr/bin/env bash
# Help, and command lines that make no sense.
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/cli.sh"

kerf 0 --version
prints '^kerf [0-9]+\.[0-9]+\.[0-9]+$'
for command in run check inspect plan bench embed predict serve train finetune devices; do
  kerf 0 --help
  prints "^  $command "
  kerf 0 "$command" --help
  prints "^Usage: .*kerf $command "
  # The manual names every option.
  while read -r option _; do
    [[ $option != --* ]] || grep -q -- "\`$option" "$ROOT/docs/cli.md" || fail "no $option in the docs"
  done <out
done

refuses 'no command'
refuses "unknown command 'rnu'; the nearest: 'run'" rnu
refuses "'kerf run' needs MODEL" run
refuses "no use for 'extra'" run "$DENSE" extra
refuses "the nearest: '--input'" run "$DENSE" --inptu 1xf32=1
refuses "'kerf run' takes no --runs" run "$DENSE" --runs 3
refuses '--output needs a value' run "$DENSE" --output --json
refuses '--output is given twice' run "$DENSE" --output a.npy --output b.npy
refuses '--json takes no value' devices --json=1
for count in 0 -1 2x 99999999999999999999; do refuses '--threads takes' devices --threads "$count"; done
refuses '1 to 1024 threads' devices --threads 5000
for number in -1 nan inf 1e; do refuses '--tolerance takes' check --tolerance "$number" "$DENSE"; done
refuses '--timeout takes' devices --timeout 0
for size in 0 1Q 1KK M 1e30; do refuses '--memory-limit takes' run "$DENSE" --memory-limit "$size"; done
refuses pigeon devices --transport pigeon
refuses 'two ranks or more' bench --collectives

refuses '--device takes cpu, opencl or cuda' run "$DENSE" --device gpu
refuses 'not of the form hf:ORG/NAME' run hf:org/name/more

# shellcheck disable=SC2016
exits 3 bash -c '"$0" devices >/dev/full' "$KERF"
says 'cannot write to standard output'
