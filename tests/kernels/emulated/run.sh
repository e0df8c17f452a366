# shellcheck shell=bash
# Builds base/, graph/, kernels/ and the kernels' tests without CMake or CUnit, and runs each test.
# The caller sets the arrays `compiler` (a command and its options) and `runner`.

compile() { # OBJECT SOURCE [OPTION...]
  "${compiler[@]:?}" -std=c11 -O2 -ffp-contract=off -D_GNU_SOURCE -DXXH_INLINE_ALL -I. -Iinclude \
    -Itests/kernels/emulated "${@:3}" -c "$2" -o "$1"
}

# NAME is an instruction set, or SET_EXTENSION for just its narrow products.
compile_isa() { # FOLDER NAME [OPTION...]
  local source sources=(kernels/cpu/isa/narrow/*.c) base=${2%_*}
  [[ $2 != "$base" ]] || sources+=(kernels/cpu/isa/*.c)
  for source in "${sources[@]}"; do
    compile "$1/$2-${source##*/}.o" "$source" -DKERF_ISA_NAME="$2" \
      -DKERF_VEC_HEADER="\"kernels/cpu/isa/vec_$base.h\"" \
      -DKERF_DOT_HEADER="\"kernels/cpu/isa/narrow/dot_$base.h\"" "${@:3}"
  done
}

# FOLDER holds the objects of the instruction sets. The options go to the other sources.
run_kernel_tests() { # FOLDER [OPTION...]
  local source program
  for source in base/*.c graph/*.c graph/{nn,ops,ops/common,passes}/*.c kernels/*.c \
    kernels/cpu/{.,matmul,vector,window}/*.c tests/support/test.c tests/kernels/*.c; do
    [[ $source == *_test.c || $source == base/library.c ]] ||
      compile "$1/${source//\//-}.o" "$source" -DKERF_EXTENSIONS "${@:2}"
  done
  for source in tests/kernels/*_test.c; do
    compile "$1/main" "$source"
    program=$1/$(basename "$source" .c)
    "${compiler[@]}" -static "$1/main" "$1"/*.o -lm -pthread -o "$program"
    check "$source" "${runner[@]:?}" "$program"
  done
}
