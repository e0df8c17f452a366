// The cache of compiled kernels on disk. An entry is replaced whole and carries a checksum, so any
// number of processes may race for it. A cache that cannot be read or written only costs time.
#ifndef KERF_BACKENDS_DEVICES_CACHE_H
#define KERF_BACKENDS_DEVICES_CACHE_H

#include "backends/devices/driver.h"

// Past this size, each write deletes the entries that were used longest ago.
enum { KERF_CACHE_BYTES = 256 << 20 };

typedef struct kerf_cache_entry {
  char *path;    // NULL if there is no folder for caches.
  uint64_t key;  // A second hash of what the path is named for.
} kerf_cache_entry;

// All of these run under the caller's guard.
kerf_cache_entry kerf_cache_entry_for(kerf_arena *arena, const char *toolchain, const char *source);
// Empty if the entry is absent or damaged.
kerf_binary kerf_cache_read(kerf_arena *arena, const kerf_cache_entry *entry);
void kerf_cache_write(const kerf_cache_entry *entry, kerf_binary binary);
// Saves a source that does not build beside its entry, and adds the place to `failure`.
KERF_MUST_USE kerf_status kerf_cache_keep_source(kerf_arena *arena, const kerf_cache_entry *entry,
                                                 const char *source, kerf_status failure);

#endif
