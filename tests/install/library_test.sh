#!/usr/bin/env bash
# The installed copy: its symbols, its man page, and programs that are built against it.
# shellcheck source=tests/install/installed.sh
source "$(dirname "$0")/installed.sh" "$1"

exits 0 readelf --dynamic "$LIBRARY"
prints 'soname: \[libkerf\.so\.[0-9]+\]'
# It exports just what the headers declare. DLPack's functions are all in their header.
nm -D --defined-only "$LIBRARY" | awk '{ print $3 }' | sort >exported
find "$PREFIX/include" -name '*.h' ! -name '*dlpack*' -exec sed 's|//.*||' {} + |
  grep -oE '\bkerf_[a-z0-9_]+\(' | tr -d '(' | sort -u >declared
exits 0 diff exported declared
nm -D --undefined-only "$LIBRARY" | sed 's/.* //; s/@.*//' >imported
exits 1 grep -xE 'exit|(__)?v?printf(_chk)?|puts|perror|std(out|err)|MPI_(Init.*d|Init|Finalize|Abort)' \
  <(grep -vx MPI_Initialized imported)
# Only a child process that the library has started itself is ended.
exits 1 grep -rlE '\b_exit\(' "$ROOT"/{base,graph,formats,partitioner,comm,kernels,compiler,backends,runtime,jobs} --exclude child.c

# Every command and option of --help is in the man page.
sed 's/\\f[BIR]//g; s/\\&//g; s/\\-/-/g' "$PREFIX/share/man/man1/kerf.1" >page
kerf 0 --help
mapfile -t commands < <(sed -nE 's/^  ([a-z]+) .*/\1/p' out)
((${#commands[@]} > 0)) || fail "no commands"
for command in "${commands[@]}"; do
  kerf 0 "$command" --help
  sed -nE 's/^  (--[a-z-]+).*/\1/p' out >in_help
  awk -v name="$command" '/^\.S[SH]/ { inside = $3 == name } inside && last == ".TP" { print $1 }
    { last = $0 }' page >in_page
  exits 0 diff in_help in_page
done

# The example, through find_package. With four ranks the rows divide unevenly.
exits 0 cmake -S "$STENCIL" -B stencil -DCMAKE_Fortran_COMPILER=NOTFOUND
exits 0 cmake --build stencil
exits 0 launch -n 4 stencil/stencil_c "$STENCIL/closure.mlir"
prints '^PASS: 100 steps on 4 ranks'
on_four=$(sed 's/.*= //' out)
exits 0 launch -n 1 stencil/stencil_c "$STENCIL/closure.mlir"
prints "^PASS.* = ${on_four%?}"

exits 0 mpicc "$HERE/guest.c" "${KERF_FLAGS[@]}" -pthread -o guest
exits 0 launch -n 2 ./guest "$COUNTER"
prints_only 'done'

# Programs that were built against the released headers run with this library.
for program in "$STENCIL/stencil.c" "$HERE/guest.c"; do
  exits 0 mpicc -I "$HERE/released" "$program" "${KERF_FLAGS[@]}" -lm -pthread -o "old_$(basename "$program" .c)"
done
exits 0 launch -n 2 ./old_stencil "$STENCIL/closure.mlir"
prints '^PASS: 100 steps on 2 ranks'
exits 0 launch -n 2 ./old_guest "$COUNTER"
prints_only 'done'

# The example that embeds texts, alone and on two replicas.
embedder=("$ROOT/tests/formats/data/text/roberta-reranker" 'the dog runs' 'she lives in Berlin')
exits 0 mpicc "$STENCIL/../embed.c" "${KERF_FLAGS[@]}" -o embed
exits 0 ./embed "${embedder[@]}"
prints '^-?[0-9]+\.[0-9]{4} she lives in Berlin$'
alone=$(<out)
exits 0 launch -n 2 ./embed "${embedder[@]}"
prints_only "$alone"

# Through pkg-config and without MPI, as strict C and as C++.
strict=(-Wall -Wextra -Wpedantic -Werror)
exits 0 cc -std=c99 "${strict[@]}" "$HERE/alone.c" "${KERF_FLAGS[@]}" -o alone
exits 0 ./alone "$DENSE"
prints_only '17 30'
if command -v c++ >/dev/null; then
  exits 0 c++ -std=c++11 "${strict[@]}" -x c++ "$HERE/alone.c" "${KERF_FLAGS[@]}" -o alone
  exits 0 ./alone "$DENSE"
  prints_only '17 30'
fi

# Inside a project that has found MPI already. scripts/accept fetch-content builds such a one.
mkdir host
cat >host/CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.16)
project(host LANGUAGES C)
find_package(MPI REQUIRED)
add_subdirectory("$ROOT" kerf)
add_executable(stencil "$STENCIL/stencil.c")
target_link_libraries(stencil kerf::kerf)
END
exits 0 cmake -S host -B host/build
