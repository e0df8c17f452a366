#!/usr/bin/env bash
# Manual code and partitioned modules: on one rank, on two, and on the reference.
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/../cli.sh"
need mpirun
models=$ROOT/tests/launch/manual

runs_right() { # OPTION...
  kerf 0 check "$models/regions.mlir" "$models/tiles.mlir" "$@"
  kerf 0 run "$models/partitioned.mlir" --input 4x2xi32=1,2,3,4,5,6,7,8 "$@"
  prints_only 'result0: 4x2xi32=15,26,37,48,15,26,37,48
result1: 4x8xi32=5,6,1,2,7,8,3,4,5,6,1,2,7,8,3,4,5,6,1,2,7,8,3,4,5,6,1,2,7,8,3,4
result2: 4x1xi32=16,15,24,7
result3: 4x2xi32=1,3,2,4,5,7,6,8
result4: 4xui32=0,0,1,1'
}

runs_right
runs_right --reference
refuses '4x2xi32' run "$models/partitioned.mlir" --input 2xi32=1,2
RANKS=2
runs_right
kerf 0 check "$models/regions.mlir" --mesh copy=2,b=2,a=2
