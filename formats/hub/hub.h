// Checkpoints named hf:ORG/NAME[@REVISION], kept in the cache that Hugging Face's clients use.
#ifndef KERF_FORMATS_HUB_HUB_H
#define KERF_FORMATS_HUB_HUB_H

#include "base/arena.h"

enum { KERF_COMMIT_DIGITS = 40 };

typedef struct kerf_hub_options {
  // What another rank found, or zero.
  const char *commit;
  bool is_offline;

  double timeout;  // Seconds for which the hub may be silent; 0 is the default.
  kerf_notifier notifier;
  // Called again and again while a file arrives; `total` is -1 if it is unknown. May be NULL.
  void (*progress)(void *context, const char *file, int64_t done, int64_t total);
  void *context;
} kerf_hub_options;

typedef struct kerf_snapshot {
  const char *folder, *commit;
  bool is_offline;  // The cache alone gave it.
} kerf_snapshot;

bool kerf_is_hub_name(const char *path);  // A file of that name comes first.
// Text to add to the error about a missing `path`, if that may be meant as a hub's name; or "".
const char *kerf_hub_hint(kerf_arena *arena, const char *path);

// Downloads what kerf reads of the checkpoint and the cache lacks. Processes that share a cache may
// call it at once, and each file is then downloaded once. If the hub cannot be reached, the cached
// copy serves, with a notice. `out` lives in `arena`; call it under a guard.
KERF_MUST_USE kerf_status kerf_hub_download(kerf_arena *arena, const char *name,
                                            const kerf_hub_options *options, kerf_snapshot *out);

#endif
