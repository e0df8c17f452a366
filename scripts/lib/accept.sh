# shellcheck shell=bash
# What the slow checks share: a work folder, Python, and models that are fetched or made once.
set -euo pipefail
source scripts/lib/setup.sh
source scripts/lib/report.sh
source scripts/lib/shared_sets.sh

WORK=${KERF_ACCEPT_DIR:-build/accept}
PYTHON=${KERF_PYTHON:-$WORK/venv/bin/python}
readonly CLUSTER=tests/tools/cluster
export PYTHONDONTWRITEBYTECODE=1
mkdir -p "$WORK"

give_up() { # REASON
  echo "skipped: $*"
  exit 77
}

need_shared_sets() { has_shared_sets || give_up "$SHARED does not hold the corpus and the cases"; }
need_cores() { ((JOBS >= $1)) || give_up "it needs $1 cores"; }
has_cluster() { "$CLUSTER" 2 -- true </dev/null >/dev/null 2>&1; }
need_cluster() { has_cluster || give_up "pretend hosts need root, iproute2 and network namespaces"; }

# Makes $PYTHON an interpreter that has bench/requirements.txt.
need_python() {
  [[ -z ${KERF_PYTHON-} ]] || return 0
  cmp -s bench/requirements.txt "$WORK/venv/requirements.txt" && return 0
  echo "Installing the Python packages of bench/requirements.txt into $WORK/venv"
  if ! python3 -m venv "$WORK/venv" || ! "$PYTHON" -m pip install -qr bench/requirements.txt; then
    give_up "could not make a Python environment; KERF_PYTHON can name one"
  fi
  cp bench/requirements.txt "$WORK/venv/"
}

# TensorFlow pins other packages' versions, so $TENSORFLOW_PYTHON has an environment of its own.
need_tensorflow() {
  TENSORFLOW_PYTHON=${KERF_TENSORFLOW_PYTHON:-$WORK/tensorflow-venv/bin/python}
  [[ ! -x $TENSORFLOW_PYTHON ]] || return 0
  python3 -m venv "$WORK/tensorflow-venv" &&
    quietly "$TENSORFLOW_PYTHON" -m pip install tensorflow-cpu && return 0
  rm -rf "$WORK/tensorflow-venv"
  give_up "could not install TensorFlow; KERF_TENSORFLOW_PYTHON can name a Python that has it"
}

# Unless FOLDER is there, has the Python script write it, whole or not at all.
make_once() { # FOLDER SCRIPT [ARGUMENT...]; the folder to write is the last argument.
  [[ ! -d $1 ]] || return 0
  need_python
  echo "Making $1"
  local partial=$1.partial.$$
  mkdir -p "$partial"
  if ! quietly "$PYTHON" "${@:2}" "$partial"; then
    rm -rf "$partial"
    return 1
  fi
  mv -T "$partial" "$1"
}

# Only the lack of a device is a reason to skip, and kerf has status 2 for that.
need_device() { # KERF_OPTION...
  local status=0
  "$KERF" devices "$@" || status=$?
  ((status != 2)) || give_up "there is no such device"
  ((status == 0)) || die "kerf devices ended with status $status"
}

# Has kerf fetch a model. Only a hub that cannot be reached is a reason to skip.
need_hub_model() { # ORG/NAME
  local said status=0
  said=$("$KERF" inspect "hf:$1" 2>&1 >/dev/null) || status=$?
  ((status != 0)) || return 0
  echo "$said"
  ((status > 3)) || ! grep -Eq 'connection to the hub failed|hub was silent|HF_HUB_OFFLINE is set' <<<"$said" ||
    give_up "could not reach the hub for $1"
  die "kerf inspect hf:$1 ended with status $status"
}

# Fetches ORG/NAME into $WORK/NAME, and writes inputs and Transformers' answers for it into
# $WORK/answers/NAME, as inputs-BATCH.safetensors and expected-BATCH.safetensors.
need_checkpoint() { # ORG/NAME
  make_once "$WORK/${1#*/}" bench/checkpoints.py fetch "$1" || give_up "could not download $1"
  make_once "$WORK/answers/${1#*/}" bench/checkpoints.py answer "$WORK/${1#*/}"
}

# Holds a batch of that checkpoint to its answer. COMMAND is kerf_on or kerf_on_hosts.
run_checkpoint() { # COMMAND RANKS NAME BATCH [KERF_OPTION...]
  "$1" "$2" run "$WORK/$3" --input "$WORK/answers/$3/inputs-$4.safetensors" \
    --expect "$WORK/answers/$3/expected-$4.safetensors" --tolerance 1e-4 "${@:5}"
}

# As kerf_on, with each rank on a pretend host of its own.
kerf_on_hosts() { "$CLUSTER" "$1" -- --mca orte_execute_quiet 1 "$KERF" "${@:2}" </dev/null; }

# Writes a workload of bench/workloads.py into $WORK/workloads/NAME.
need_workload() { make_once "$WORK/workloads/$1" bench/workloads.py "$1"; }

# Writes a model of the corpus, with random weights and its answer, into $WORK/seed/NAME.
need_seed_model() { # NAME FILE
  make_once "$WORK/seed/$1" bench/seed_models.py "$SHARED/corpus/seed/$2"
}

# Prints the collectives of a plan, as lines of "KIND COUNT".
collective_counts() { # KERF_PLAN_ARGUMENT...
  "$KERF" plan --json "$@" | jq -r '.collectives | group_by(.kind)[]
    | "\(.[0].kind) \(map(.count) | add)"'
}

need_jq() { install_missing "jq command -v jq" || give_up "it needs jq"; }

# Makes $CONDA_PREFIX a folder that has these packages of conda-forge.
need_conda() { # NAME PACKAGE...
  CONDA_PREFIX=$(realpath "$WORK")/$1
  [[ -d $CONDA_PREFIX/conda-meta ]] || quietly micromamba create -y -p "$CONDA_PREFIX" -c conda-forge "${@:2}" ||
    give_up "it needs micromamba, and conda-forge's ${*:2}"
}
