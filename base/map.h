// Hashing, and a map from byte strings to pointers that lives in an arena.
#ifndef KERF_BASE_MAP_H
#define KERF_BASE_MAP_H

#include "base/arena.h"

// The same on every machine of one byte order. Chain calls by passing the last hash as `seed`.
uint64_t kerf_hash(uint64_t seed, const void *data, size_t bytes);
// As that, for long runs of bytes: XXH3. Stored files hold the results of both.
uint64_t kerf_digest(uint64_t seed, const void *data, size_t bytes);

// `{0}` is an empty map.
typedef struct kerf_map {
  struct kerf_map_entry *entries;
  size_t count, capacity;
} kerf_map;

// Returns NULL for a key that is absent.
void *kerf_map_get(const kerf_map *map, const void *key, size_t length);
// Adds or replaces. The map keeps the pointer `key`, not a copy of its bytes.
void kerf_map_put(kerf_map *map, kerf_arena *arena, const void *key, size_t length, void *value);

#endif
