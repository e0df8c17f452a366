# shellcheck shell=bash
# Installing, building and launching. Source it from the repository's root.

# Each line is a Debian package, and a command that succeeds if what it provides is there.
readonly BUILD_NEEDS="
gcc command -v cc
make command -v make
cmake command -v cmake
pkg-config command -v pkg-config
openmpi-bin command -v mpirun
libopenmpi-dev has_mpi_header
libfabric-dev pkg-config --exists libfabric
libhwloc-dev pkg-config --exists hwloc
libjansson-dev pkg-config --exists jansson
libcsv-dev has_header csv.h
libnanopb-dev has_header pb_decode.h
libxxhash-dev pkg-config --exists libxxhash
libutf8proc-dev pkg-config --exists libutf8proc
libpcre2-dev pkg-config --exists libpcre2-8
libcurl4-openssl-dev pkg-config --exists libcurl
nettle-dev pkg-config --exists nettle
libmicrohttpd-dev pkg-config --exists libmicrohttpd
libyaml-dev pkg-config --exists yaml-0.1
zlib1g-dev pkg-config --exists zlib"
readonly TEST_NEEDS="
libcunit1-dev pkg-config --exists cunit
ocl-icd-libopencl1 ls /usr/lib/*/libOpenCL.so.1
pocl-opencl-icd test -f /etc/OpenCL/vendors/pocl.icd
opencl-c-headers test -f /usr/include/CL/cl.h
oclgrind command -v oclgrind
curl command -v curl
gfortran command -v gfortran
libdlpack-dev test -f /usr/include/dlpack/dlpack.h
jq command -v jq
libarchive13 ls /usr/lib/*/libarchive.so.13
zstd command -v zstd
xz-utils command -v xz
bzip2 command -v bzip2"
export TEST_NEEDS

KERF=build/kerf
JOBS=$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc 2>/dev/null || echo 1)
export KERF OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

die() {
  echo "${0##*/}: $*" >&2
  exit 2
}

has_header() { echo "#include <$1>" | cc -E -x c -; }
has_mpi_header() { echo '#include <mpi.h>' | mpicc -E -x c -; }

missing_packages() { # NEEDS
  local package probe
  while read -r package probe; do
    [[ -z $package ]] || $probe </dev/null >/dev/null 2>&1 || echo "$package"
  done <<<"$1"
}

# Installs what is missing of NEEDS with apt. Where it cannot, it says what to install and fails.
install_missing() { # NEEDS
  local missing as_root=()
  read -rd '' -a missing < <(missing_packages "$1") || true
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  if command -v apt-get >/dev/null && { ((EUID == 0)) || command -v sudo >/dev/null; }; then
    echo "Installing ${missing[*]}"
    # One source that is out of reach fails the update, but the others may have the packages.
    "${as_root[@]}" apt-get update -qq || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null && return 0
  fi
  echo "Please install these, named as Debian names them: ${missing[*]}" >&2
  return 1
}

# Prints the command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) && return 0
  echo "$output" >&2
  return 1
}

build() { # FOLDER TARGETS [CMAKE_OPTION...]
  local folder=$1 targets
  read -rd '' -a targets <<<"$2" || true
  quietly cmake -S . -B "$folder" "${@:3}" &&
    quietly cmake --build "$folder" --parallel "$JOBS" --target "${targets[@]}"
}

build_kerf() {
  install_missing "$BUILD_NEEDS" || exit 2
  echo "Building $KERF"
  build build kerf || die "the build failed"
}

# Runs kerf alone or under mpirun, on however few cores there are.
kerf_on() { # RANKS ARGUMENT...
  local launcher=()
  (($1 == 1)) || launcher=(mpirun --mca orte_execute_quiet 1 -n "$1" --oversubscribe --bind-to none)
  "${launcher[@]}" "$KERF" "${@:2}" </dev/null
}
