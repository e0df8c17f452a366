#include "backends/devices/toolkit.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/shape.h"

enum { OLDEST_MAJOR = 11, MOST_MAJORS = 4 };

bool kerf_toolkit_candidate(int driver_version, int index, kerf_toolkit *out) {
  const char *home = getenv("CUDA_HOME");
  // NVIDIA's installer fills lib64, and conda and pip fill lib.
  const char *const places[][2] = {{home, "/lib64/"},
                                   {home, "/lib/"},
                                   {"", ""},
                                   {"/usr/local/cuda", "/lib64/"},
                                   {"/usr/local/cuda", "/lib/"}};
  int newest = (int)kerf_max(driver_version / 1000, OLDEST_MAJOR);
  int majors = (int)kerf_min(newest - OLDEST_MAJOR + 1, MOST_MAJORS);
  size_t place = (size_t)(index / majors) + (home && *home ? 0 : 2);
  if (place >= KERF_COUNT(places)) return false;
  out->major = newest - index % majors;
  (void)snprintf(out->folder, sizeof out->folder, "%s%s", places[place][0], places[place][1]);
  return true;
}

kerf_status kerf_toolkit_open(const kerf_toolkit *toolkit, const char *title, const char *file,
                              const char *const *symbols, void *functions) {
  char path[PATH_MAX];
  (void)snprintf(path, sizeof path, "%s%s", toolkit->folder, file);
  return kerf_library_open(title, (const char *[]){path, file, NULL}, symbols, functions);
}

bool kerf_toolkit_has(const kerf_toolkit *toolkit, const char *file, const char *const *symbols,
                      void *functions) {
  kerf_status absent = kerf_toolkit_open(toolkit, file, file, symbols, functions);
  bool has = !absent;
  kerf_status_free(absent);
  return has;
}
