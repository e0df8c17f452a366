#include "base/map.h"

#include <string.h>
#include <xxhash.h>

#include "base/random.h"

typedef struct kerf_map_entry {
  const void *key;  // NULL in a free entry.
  size_t length;
  uint64_t hash;
  void *value;
} kerf_map_entry;

static uint64_t mix(uint64_t hash, uint64_t word) {
  return kerf_random_bits(&(kerf_random){hash ^ word});
}

uint64_t kerf_hash(uint64_t seed, const void *data, size_t bytes) {
  const char *at = data;
  uint64_t hash = mix(mix(seed, 0), bytes), word = 0;
  for (; bytes >= sizeof word; at += sizeof word, bytes -= sizeof word) {
    memcpy(&word, at, sizeof word);
    hash = mix(hash, word);
  }
  if (!bytes) return hash;
  word = 0;
  memcpy(&word, at, bytes);
  return mix(hash, word);
}

uint64_t kerf_digest(uint64_t seed, const void *data, size_t bytes) {
  return XXH3_64bits_withSeed(data, bytes, seed);
}

// Returns the key's entry, or the free one where it would go.
static kerf_map_entry *find(const kerf_map *map, const void *key, size_t length, uint64_t hash) {
  for (size_t i = hash;; i++) {
    kerf_map_entry *entry = &map->entries[i & (map->capacity - 1)];
    if (!entry->key) return entry;
    if (entry->hash == hash && entry->length == length &&
        (!length || memcmp(entry->key, key, length) == 0))
      return entry;
  }
}

static void grow(kerf_map *map, kerf_arena *arena) {
  kerf_map larger = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 8};
  larger.entries = KERF_NEW(arena, kerf_map_entry, larger.capacity);
  for (size_t i = 0; i < map->capacity; i++) {
    const kerf_map_entry *entry = &map->entries[i];
    if (entry->key) *find(&larger, entry->key, entry->length, entry->hash) = *entry;
  }
  *map = larger;
}

void *kerf_map_get(const kerf_map *map, const void *key, size_t length) {
  return map->count ? find(map, key, length, kerf_hash(0, key, length))->value : NULL;
}

void kerf_map_put(kerf_map *map, kerf_arena *arena, const void *key, size_t length, void *value) {
  if (2 * map->count >= map->capacity) grow(map, arena);
  uint64_t hash = kerf_hash(0, key, length);
  kerf_map_entry *entry = find(map, key, length, hash);
  map->count += !entry->key;
  *entry = (kerf_map_entry){key ? key : "", length, hash, value};
}
