// Reading regular files by offset, and replacing a file whole or not at all.
#ifndef KERF_FORMATS_FILE_H
#define KERF_FORMATS_FILE_H

#include <limits.h>

#include "base/text.h"

// Any thread may read an open file. Nothing is mapped: page faults on a cluster's file system are
// slow, and a mapped file that shrinks raises a signal.
typedef struct kerf_file {
  const char *path;  // Not copied.
  int descriptor;    // -1 when closed.
  int64_t size;
  uint64_t origin;  // Two processes get the same only for the same file, not for a copy.
} kerf_file;

// Refuses folders, pipes and devices, and never blocks on one. On failure `out` is closed.
KERF_MUST_USE kerf_status kerf_file_open(const char *path, kerf_file *out);
void kerf_file_close(kerf_file *file);
// Reads exactly `bytes`; a range that passes the end is an error that says the file is cut off.
KERF_MUST_USE kerf_status kerf_file_read(const kerf_file *file, int64_t offset, void *out,
                                         int64_t bytes);
// Reads all of the file into `arena`, without a byte-order mark and with a NUL after it.
KERF_MUST_USE kerf_status kerf_file_read_text(const kerf_file *file, kerf_arena *arena,
                                              const kerf_text_file **out);
// Opens, reads and closes.
KERF_MUST_USE kerf_status kerf_path_read_text(const char *path, kerf_arena *arena,
                                              const kerf_text_file **out);

// Folds all of the file's bytes into `*hash`.
KERF_MUST_USE kerf_status kerf_path_digest(const char *path, uint64_t *hash);

// A dangling link exists, so that opening it says why not.
bool kerf_path_exists(const char *path);
bool kerf_path_is_folder(const char *path);
bool kerf_path_ends_with(const char *path, const char *suffix);  // In any letter case.
const char *kerf_path_join(kerf_arena *arena, const char *folder, const char *name);
const char *kerf_folder_of(kerf_arena *arena, const char *path);  // It ends with a slash.
// Gives the names in a folder, hidden ones too, in the order of their bytes. Under a guard.
KERF_MUST_USE kerf_status kerf_list_folder(kerf_arena *arena, const char *folder,
                                           kerf_texts *names);

// The error for a write that failed with the errno `error`.
KERF_MUST_USE kerf_status kerf_cannot_write(const char *path, int error);

// Writes go to a temporary file beside the target, which takes the target's place on success.
typedef struct kerf_replacement {
  const char *path;
  char target[PATH_MAX];  // `path`, with links followed.
  char temporary[PATH_MAX + 32];
  int descriptor;
  int64_t size;
  int error;  // The errno of the first write that failed; later writes do nothing.
} kerf_replacement;

// After success, kerf_replacement_finish must follow. It refuses an input (see base/inputs.h).
KERF_MUST_USE kerf_status kerf_replacement_start(const char *path, kerf_replacement *out);
void kerf_replacement_write(kerf_replacement *file, const void *data, size_t bytes);
// Returns `status` or the file's own error. Unless that is success, the target is as it was.
KERF_MUST_USE kerf_status kerf_replacement_finish(kerf_replacement *file, kerf_status status);
// All three steps at once.
KERF_MUST_USE kerf_status kerf_file_replace(const char *path, const void *data, size_t bytes);
// A folder that cannot be made shows up when the file in it is opened. `path` ends as it was.
void kerf_make_folders_above(char *path);
// Says whether `path` could be replaced now, and leaves nothing behind.
KERF_MUST_USE kerf_status kerf_replacement_probe(const char *path);

#endif
