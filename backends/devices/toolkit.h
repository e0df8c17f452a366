// Where the CUDA toolkit's libraries are. A machine may have several toolkits.
#ifndef KERF_BACKENDS_DEVICES_TOOLKIT_H
#define KERF_BACKENDS_DEVICES_TOOLKIT_H

#include <limits.h>

#include "base/library.h"

// One place to look for one major version of CUDA.
typedef struct kerf_toolkit {
  char folder[PATH_MAX / 2];  // With a slash at its end; empty for the loader's own path.
  int major;
} kerf_toolkit;

// Gives the candidate at `index`, from 0, or false past the last. $CUDA_HOME comes first, then the
// loader's path, then /usr/local/cuda; in each, newer versions come first. `driver_version` is
// CUDA's, as 12040: a toolkit of a later major version is of no use with that driver.
bool kerf_toolkit_candidate(int driver_version, int index, kerf_toolkit *out);

// Opens `file` from the toolkit's folder, or else from the loader's path; see kerf_library_open.
KERF_MUST_USE kerf_status kerf_toolkit_open(const kerf_toolkit *toolkit, const char *title,
                                            const char *file, const char *const *symbols,
                                            void *functions);
// The same for a library that kerf can do without.
bool kerf_toolkit_has(const kerf_toolkit *toolkit, const char *file, const char *const *symbols,
                      void *functions);

#endif
