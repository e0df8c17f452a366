#include "base/arena.h"

#include <assert.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { FIRST_CHUNK = 4 << 10, LARGEST_CHUNK = 256 << 10, ITEM_ALIGNMENT = 16 };

typedef struct kerf_chunk {
  struct kerf_chunk *next;
  size_t capacity;
  _Alignas(ITEM_ALIGNMENT) char data[];
} kerf_chunk;

static _Thread_local kerf_guard *innermost;

kerf_arena *kerf_guard_enter(kerf_guard *guard) {
  guard->arena = (kerf_arena){0};
  guard->outer = innermost;
  innermost = guard;
  return &guard->arena;
}

kerf_status kerf_guard_leave(kerf_guard *guard, kerf_status status) {
  innermost = guard->outer;
  kerf_arena_release(&guard->arena);
  return status;
}

// Cleans up before the jump, after which the guard's locals could not be trusted.
_Noreturn void kerf_arena_run_out(void) {
  kerf_guard *guard = innermost;
  assert(guard && "an arena ran out of memory outside any guard");
  kerf_guard_leave(guard, NULL);
  longjmp(guard->escape, 1);
}

// Takes the smallest spare that fits, so that a repeated run finds the chunks it had before.
static kerf_chunk *take_spare(kerf_arena *arena, size_t bytes) {
  kerf_chunk **best = NULL;
  for (kerf_chunk **link = &arena->spare; *link; link = &(*link)->next)
    if ((*link)->capacity >= bytes && (!best || (*link)->capacity < (*best)->capacity)) best = link;
  if (!best) return NULL;
  kerf_chunk *chunk = *best;
  *best = chunk->next;
  return chunk;
}

static void add_chunk(kerf_arena *arena, size_t bytes) {
  kerf_chunk *chunk = take_spare(arena, bytes);
  if (!chunk) {
    size_t capacity = arena->chunk ? 2 * arena->chunk->capacity : FIRST_CHUNK;
    if (capacity > LARGEST_CHUNK) capacity = LARGEST_CHUNK;
    if (capacity < bytes) capacity = bytes;
    chunk = kerf_alloc(sizeof *chunk + capacity);
    if (!chunk) kerf_arena_run_out();
    chunk->capacity = capacity;
  }
  chunk->next = arena->chunk;
  arena->chunk = chunk;
  arena->used = 0;
}

static void *take(kerf_arena *arena, size_t count, size_t item_size) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, item_size, &bytes) || bytes > SIZE_MAX / 2)
    kerf_arena_run_out();
  bytes = kerf_align_up(bytes, ITEM_ALIGNMENT);
  if (!arena->chunk || arena->chunk->capacity - arena->used < bytes) add_chunk(arena, bytes);
  void *memory = arena->chunk->data + arena->used;
  arena->used += bytes;
  return memory;
}

void *kerf_arena_alloc(kerf_arena *arena, size_t count, size_t item_size) {
  void *memory = take(arena, count, item_size);
  return memset(memory, 0, count * item_size);
}

void *kerf_arena_copy(kerf_arena *arena, const void *data, size_t bytes) {
  void *copy = take(arena, bytes, 1);
  return bytes ? memcpy(copy, data, bytes) : copy;
}

char *kerf_arena_string(kerf_arena *arena, const char *text, size_t length) {
  char *copy = take(arena, length + 1, 1);
  if (length) memcpy(copy, text, length);
  copy[length] = '\0';
  return copy;
}

char *kerf_arena_printf(kerf_arena *arena, const char *format, ...) {
  va_list args;
  va_start(args, format);
  size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
  va_end(args);
  char *text = take(arena, size, 1);
  va_start(args, format);
  vsnprintf(text, size, format, args);
  va_end(args);
  return text;
}

void *kerf_arena_grow(kerf_arena *arena, void *items, int count, int *capacity, size_t item_size) {
  if (count < *capacity) return items;
  if (count > INT_MAX / 2) kerf_arena_run_out();
  int larger = count ? 2 * count : 4;
  void *moved = take(arena, (size_t)larger, item_size);
  if (count) memcpy(moved, items, (size_t)count * item_size);
  *capacity = larger;
  return moved;
}

bool kerf_arena_owns(const kerf_arena *arena, const void *memory) {
  for (const kerf_chunk *chunk = arena->chunk; chunk; chunk = chunk->next)
    if ((uintptr_t)memory - (uintptr_t)chunk->data <= chunk->capacity) return true;
  return false;
}

kerf_arena_mark kerf_arena_here(const kerf_arena *arena) {
  return (kerf_arena_mark){arena->chunk, arena->used};
}

void kerf_arena_rewind(kerf_arena *arena, kerf_arena_mark mark) {
  while (arena->chunk && arena->chunk != mark.chunk) {
    kerf_chunk *chunk = arena->chunk;
    arena->chunk = chunk->next;
    chunk->next = arena->spare;
    arena->spare = chunk;
  }
  arena->used = mark.used;
}

void kerf_arena_release(kerf_arena *arena) {
  kerf_arena_rewind(arena, (kerf_arena_mark){0});
  while (arena->spare) {
    kerf_chunk *chunk = arena->spare;
    arena->spare = chunk->next;
    kerf_free(chunk);
  }
}
