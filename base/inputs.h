// The files that a program reads, so that it writes over none of them, by any path or link.
//
// The list belongs to the process, and stays empty until kerf_inputs_guard is called. So the kerf
// program is guarded, and a user of the library decides for itself. Any thread may call these.
#ifndef KERF_BASE_INPUTS_H
#define KERF_BASE_INPUTS_H

#include <sys/stat.h>

#include "base/status.h"

void kerf_inputs_guard(void);
void kerf_inputs_release(void);  // Empties the list, and ends the guard.

// Adds a file that is read. It refuses one that standard output goes to. `path` is for messages.
KERF_MUST_USE kerf_status kerf_inputs_add(const char *path, const struct stat *file);
KERF_MUST_USE kerf_status kerf_inputs_add_path(const char *path);  // It need not exist.
// For a file that is meant to be replaced after it is read, as a cache's entry is.
void kerf_inputs_remove(const char *path);
// Call it before `path` is opened for writing.
KERF_MUST_USE kerf_status kerf_refuse_overwriting_input(const char *path);

bool kerf_is_same_file(const char *a, const char *b);
// The same refusal for one pair of paths, with or without the guard.
KERF_MUST_USE kerf_status kerf_refuse_same_file(const char *read, const char *written);

#endif
