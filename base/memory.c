#include "base/memory.h"

#include <linux/mempolicy.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define KERF_ASAN 1
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(KERF_ASAN)
#define MAPPED_FROM SIZE_MAX  // AddressSanitizer guards only what malloc gives.
#else
#define MAPPED_FROM ((size_t)1 << 20)
#endif

static const size_t huge_page = (size_t)2 << 20;

// Stands in the KERF_ALIGNMENT bytes before each block.
typedef struct header {
  size_t bytes;  // With the header.
  bool mapped;
} header;

static atomic_size_t live_bytes, allocations;

// Huge pages back only aligned ranges, so this maps too much and trims both ends.
static void *map_aligned(size_t bytes) {
  bytes = kerf_align_up(bytes, (size_t)sysconf(_SC_PAGESIZE));
  char *start =
      mmap(NULL, bytes + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return NULL;
  size_t before = kerf_align_up((uintptr_t)start, huge_page) - (uintptr_t)start;
  if (before) munmap(start, before);
  munmap(start + before + bytes, huge_page - before);
  madvise(start + before, bytes, MADV_HUGEPAGE);  // Only a hint.
  return start + before;
}

static header *header_of(void *memory) { return (header *)((char *)memory - KERF_ALIGNMENT); }

void *kerf_alloc(size_t bytes) {
  if (bytes > SIZE_MAX / 2) return NULL;
  bytes += KERF_ALIGNMENT;
  bool mapped = bytes >= MAPPED_FROM;
  void *block = NULL;
  if (mapped)
    block = map_aligned(bytes);
  else if (posix_memalign(&block, KERF_ALIGNMENT, bytes) != 0)
    return NULL;
  if (!block) return NULL;
  *(header *)block = (header){bytes, mapped};
  atomic_fetch_add_explicit(&live_bytes, bytes, memory_order_relaxed);
  atomic_fetch_add_explicit(&allocations, 1, memory_order_relaxed);
  return (char *)block + KERF_ALIGNMENT;
}

void *kerf_alloc_zeroed(size_t bytes) {
  void *memory = kerf_alloc(bytes);
  if (memory && !header_of(memory)->mapped) memset(memory, 0, bytes);
  return memory;
}

void kerf_free(void *memory) {
  if (!memory) return;
  header *block = header_of(memory);
  atomic_fetch_sub_explicit(&live_bytes, block->bytes, memory_order_relaxed);
  if (block->mapped)
    munmap(block, block->bytes);
  else
    free(block);
}

kerf_memory_stats kerf_memory_now(void) {
  return (kerf_memory_stats){atomic_load(&live_bytes), atomic_load(&allocations)};
}

void kerf_place_memory(void *memory, size_t bytes, uint64_t nodes) {
  if (!nodes) return;
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  // A mapped block is placed whole, since splitting its mapping would cost it a huge page.
  uintptr_t start = (uintptr_t)memory, end = start + bytes;
  bool is_mapped = header_of(memory)->mapped;
  start = is_mapped ? start - KERF_ALIGNMENT : kerf_align_up(start, page);
  end = is_mapped ? kerf_align_up(end, page) : end - end % page;
  if (end > start)
    (void)syscall(SYS_mbind, start, end - start,
                  nodes & (nodes - 1) ? MPOL_INTERLEAVE : MPOL_PREFERRED, &nodes,
                  8 * sizeof nodes + 1, MPOL_MF_MOVE);
}
