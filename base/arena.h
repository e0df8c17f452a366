// Arenas: many allocations with one lifetime. One thread at a time may use an arena.
//
// An arena never returns NULL. When memory runs out it unwinds to the innermost guard on this
// thread (see KERF_RETURN_GUARDED), which returns KERF_NO_MEMORY. So code that allocates from an
// arena runs under a guard, and holds nothing in its locals that it would have to release.
#ifndef KERF_BASE_ARENA_H
#define KERF_BASE_ARENA_H

#include <setjmp.h>

#include "base/status.h"

// `{0}` is an empty arena.
typedef struct kerf_arena {
  struct kerf_chunk *chunk;  // The one being filled; it links to the earlier ones.
  struct kerf_chunk *spare;  // Kept by kerf_arena_rewind.
  size_t used;
} kerf_arena;

// Returns `count` zeroed items, aligned to 16 bytes.
__attribute__((returns_nonnull)) void *kerf_arena_alloc(kerf_arena *arena, size_t count,
                                                        size_t item_size);
__attribute__((returns_nonnull)) void *kerf_arena_copy(kerf_arena *arena, const void *data,
                                                       size_t bytes);
// Copies `length` bytes and ends them with a NUL.
__attribute__((returns_nonnull)) char *kerf_arena_string(kerf_arena *arena, const char *text,
                                                         size_t length);
__attribute__((returns_nonnull)) char *kerf_arena_printf(kerf_arena *arena, const char *format, ...)
    KERF_PRINTF(2);
// Whether `memory` points into something that the arena gave out.
bool kerf_arena_owns(const kerf_arena *arena, const void *memory);
// Frees everything, and leaves the arena empty and usable.
void kerf_arena_release(kerf_arena *arena);

// Rewinding forgets what was allocated after the mark but keeps its memory, so that a loop
// which marks and rewinds stops allocating after its first trip.
typedef struct kerf_arena_mark {
  struct kerf_chunk *chunk;
  size_t used;
} kerf_arena_mark;
kerf_arena_mark kerf_arena_here(const kerf_arena *arena);
void kerf_arena_rewind(kerf_arena *arena, kerf_arena_mark mark);

#define KERF_NEW(arena, type, count) ((type *)kerf_arena_alloc(arena, count, sizeof(type)))

// A growing array in an arena; `{0}` is empty. Pushing may move the items.
#define KERF_ARRAY(type) \
  struct {               \
    type *at;            \
    int count, capacity; \
  }
#define KERF_PUSH(arena, array, ...)                                                             \
  ((array).at =                                                                                  \
       kerf_arena_grow(arena, (array).at, (array).count, &(array).capacity, sizeof *(array).at), \
   (array).at[(array).count] = (__VA_ARGS__), (void)(array).count++)
__attribute__((returns_nonnull)) void *kerf_arena_grow(kerf_arena *arena, void *items, int count,
                                                       int *capacity, size_t item_size);

typedef struct kerf_guard {
  jmp_buf escape;
  kerf_arena arena;
  struct kerf_guard *outer;
} kerf_guard;
kerf_arena *kerf_guard_enter(kerf_guard *guard);
kerf_status kerf_guard_leave(kerf_guard *guard, kerf_status status);
// Unwinds as an arena does, for other memory that has run out.
_Noreturn void kerf_arena_run_out(void);

// Returns the status of `call`, which may use a new arena by the name `scratch`. The arena is
// released on every path. If any arena runs out of memory inside, returns KERF_NO_MEMORY.
//   kerf_status kerf_verify(const kerf_graph *graph) {
//     KERF_RETURN_GUARDED(scratch, verify_block(scratch, graph->body));
//   }
#define KERF_RETURN_GUARDED(scratch, call)                                  \
  do {                                                                      \
    kerf_guard guard;                                                       \
    if (setjmp(guard.escape)) return kerf_out_of_memory();                  \
    __attribute__((unused)) kerf_arena *scratch = kerf_guard_enter(&guard); \
    return kerf_guard_leave(&guard, (call));                                \
  } while (0)

#endif
