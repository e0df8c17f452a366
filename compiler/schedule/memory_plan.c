// Lays the activations out in one block: each lives from the first step that touches it to the
// last, and takes the best-fitting gap that is free by then.
#include <string.h>

#include "base/memory.h"
#include "compiler/schedule.h"

typedef struct gap {
  size_t start, end;
} gap;

typedef struct layout {
  kerf_arena *scratch;
  KERF_ARRAY(gap) gaps;  // Ascending, and never adjacent.
  size_t size;
} layout;

static void remove_gap(layout *memory, int at) {
  memory->gaps.count--;
  memmove(&memory->gaps.at[at], &memory->gaps.at[at + 1],
          (size_t)(memory->gaps.count - at) * sizeof(gap));
}

static size_t reserve(layout *memory, size_t bytes) {
  gap *gaps = memory->gaps.at;
  int best = -1, last = memory->gaps.count - 1;
  for (int i = 0; i <= last; i++) {
    size_t room = gaps[i].end - gaps[i].start;
    if (room >= bytes && (best < 0 || room < gaps[best].end - gaps[best].start)) best = i;
  }
  if (best < 0 && (last < 0 || gaps[last].end < memory->size)) {
    memory->size += bytes;
    return memory->size - bytes;
  }
  if (best < 0) {  // The block grows from its last gap.
    best = last;
    memory->size = gaps[last].end = gaps[last].start + bytes;
  }
  size_t start = gaps[best].start;
  gaps[best].start += bytes;
  if (gaps[best].start == gaps[best].end) remove_gap(memory, best);
  return start;
}

static void release(layout *memory, gap freed) {
  KERF_PUSH(memory->scratch, memory->gaps, freed);
  gap *gaps = memory->gaps.at;
  int at = memory->gaps.count - 1;
  for (; at > 0 && gaps[at - 1].start > freed.start; at--) gaps[at] = gaps[at - 1];
  gaps[at] = freed;
  for (int i = at; i >= at - 1 && i >= 0; i--) {
    if (i + 1 == memory->gaps.count || gaps[i].end != gaps[i + 1].start) continue;
    gaps[i].end = gaps[i + 1].end;
    remove_gap(memory, i + 1);
  }
}

// What a loop reads from before it must last through every trip.
static void find_lifetimes(const kerf_schedule *schedule) {
  KERF_ARRAY(const kerf_step *) loops = {0};  // Those that are open, outermost first.
  for (int i = 0; i < schedule->buffers.count; i++)
    schedule->buffers.at[i]->first = schedule->buffers.at[i]->last = 0;
  for (int i = 0; i < schedule->steps.count; i++) schedule->steps.at[i]->position = i + 1;
  for (int i = 0; i < schedule->steps.count; i++) {
    const kerf_step *step = schedule->steps.at[i];
    if (step->kind == KERF_STEP_LABEL && step->loop_end) KERF_PUSH(schedule->scratch, loops, step);
    if (loops.count && loops.at[loops.count - 1]->loop_end == step) loops.count--;
    for (int r = 0; r < step->refs.count; r++) {
      kerf_buffer *buffer = step->refs.at[r].buffer;
      if (!buffer) continue;
      if (buffer->overwrites) buffer = step->refs.at[r].buffer = buffer->overwrites;
      if (!buffer->first) buffer->first = step->position;
      int loop = 0;
      while (loop < loops.count && loops.at[loop]->position < buffer->first) loop++;
      buffer->last = loop < loops.count ? loops.at[loop]->loop_end->position : step->position;
    }
  }
}

typedef KERF_ARRAY(kerf_buffer *) buffer_list;

size_t kerf_plan_memory(kerf_schedule *schedule, int allocation) {
  find_lifetimes(schedule);
  int positions = schedule->steps.count + 1;
  buffer_list *born = KERF_NEW(schedule->scratch, buffer_list, positions);
  buffer_list *dead = KERF_NEW(schedule->scratch, buffer_list, positions);
  for (int i = 0; i < schedule->buffers.count; i++) {
    kerf_buffer *buffer = schedule->buffers.at[i];
    if (buffer->allocation != allocation || !buffer->first || !buffer->bytes) continue;
    buffer->bytes = kerf_align_up(buffer->bytes, KERF_ALIGNMENT);
    KERF_PUSH(schedule->scratch, born[buffer->first], buffer);
    KERF_PUSH(schedule->scratch, dead[buffer->last], buffer);
  }
  layout memory = {.scratch = schedule->scratch};
  for (int at = 1; at < positions; at++) {
    for (int i = 0; i < born[at].count; i++)
      born[at].at[i]->offset = reserve(&memory, born[at].at[i]->bytes);
    for (int i = 0; i < dead[at].count; i++) {
      const kerf_buffer *buffer = dead[at].at[i];
      release(&memory, (gap){buffer->offset, buffer->offset + buffer->bytes});
    }
  }
  return memory.size;
}

kerf_buffer *kerf_schedule_add_buffer(kerf_schedule *schedule, size_t bytes, int allocation) {
  kerf_buffer *buffer = KERF_NEW(schedule->scratch, kerf_buffer, 1);
  *buffer =
      (kerf_buffer){.bytes = bytes, .allocation = allocation, .number = schedule->buffers.count};
  KERF_PUSH(schedule->scratch, schedule->buffers, buffer);
  return buffer;
}
