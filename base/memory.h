// The one hook that all of kerf's memory comes through.
#ifndef KERF_BASE_MEMORY_H
#define KERF_BASE_MEMORY_H

#include <stddef.h>
#include <stdint.h>

enum { KERF_ALIGNMENT = 64 };

// Returns uninitialised memory aligned to KERF_ALIGNMENT, or NULL. A large block is mapped by
// itself, on huge pages where the system has them, and goes back to the system when it is freed.
void *kerf_alloc(size_t bytes);
void *kerf_alloc_zeroed(size_t bytes);
void kerf_free(void *memory);  // NULL is fine.

// Asks for the whole pages of a block to lie on the NUMA nodes whose bits are set, in turns if
// there are several. It is only a wish, and 0 is none.
void kerf_place_memory(void *memory, size_t bytes, uint64_t nodes);

// Totals for the process, from any thread.
typedef struct kerf_memory_stats {
  size_t live_bytes;
  size_t allocations;  // Ever made.
} kerf_memory_stats;
kerf_memory_stats kerf_memory_now(void);

static inline size_t kerf_align_up(size_t bytes, size_t alignment) {
  return (bytes + alignment - 1) / alignment * alignment;
}

#endif
