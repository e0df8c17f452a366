#include "runtime/profile/trace.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"

enum { FIRST_CAPACITY = 1 << 12, MAX_CAPACITY = 1 << 19, MEETINGS = 32, BATCH = 64 };

// A span with its own copy of the strings, since its program may be evicted.
typedef struct kerf_trace_entry {
  double start, end, flops;
  int line, device;
  bool in_flight;
  char name[31], scope[72];
} entry;

// What each rank tells the others before its entries.
typedef struct preface {
  size_t count;
  kerf_meeting meetings[MEETINGS];
} preface;

typedef struct gathering {
  kerf_world *world;
  char *tokens;
  preface *prefaces;
  entry *batches;
} gathering;

static bool grow(kerf_trace *trace) {
  size_t capacity = trace->capacity ? 2 * trace->capacity : FIRST_CAPACITY;
  entry *entries = capacity <= MAX_CAPACITY ? kerf_alloc(capacity * sizeof *entries) : NULL;
  if (!entries) return false;
  if (trace->count) memcpy(entries, trace->entries, trace->count * sizeof *entries);
  kerf_free(trace->entries);
  trace->entries = entries;
  trace->capacity = capacity;
  return true;
}

void kerf_trace_record(void *context, const kerf_launch_span *span) {
  kerf_trace *trace = context;
  if (trace->count == trace->capacity && !grow(trace)) {
    trace->dropped++;
    return;
  }
  entry *next = &trace->entries[trace->count++];
  *next =
      (entry){span->start, span->end, span->flops, span->loc.line, span->device, span->in_flight};
  (void)snprintf(next->name, sizeof next->name, "%s", span->name);
  (void)snprintf(next->scope, sizeof next->scope, "%s", span->scope ? span->scope : "");
}

void kerf_trace_clear(kerf_trace *trace) {
  kerf_free(trace->entries);
  *trace = (kerf_trace){.origin = trace->origin};
}

// Nobody leaves a meeting before all have entered it, which bounds the offset on both sides.
double kerf_clock_offset(const kerf_meeting *ours, const kerf_meeting *theirs, int count) {
  double least = -INFINITY, most = INFINITY;
  for (int i = 0; i < count; i++) {
    least = fmax(least, theirs[i].entered - ours[i].left);
    most = fmin(most, theirs[i].left - ours[i].entered);
  }
  return least <= 0 && most >= 0 ? 0 : (least + most) / 2;
}

static kerf_status exchange_prefaces(const kerf_trace *trace, const gathering *g) {
  preface mine = {.count = trace->count};
  for (int i = 0; i < MEETINGS; i++) {
    mine.meetings[i].entered = kerf_now();
    KERF_TRY(kerf_world_all_gather(g->world, "", g->tokens, 1));
    mine.meetings[i].left = kerf_now();
  }
  return kerf_world_all_gather(g->world, &mine, g->prefaces, sizeof mine);
}

static size_t batch_size(size_t count, size_t first) {
  return first >= count ? 0 : count - first < BATCH ? count - first : BATCH;
}

static kerf_status gather(const kerf_trace *trace, const gathering *g,
                          void (*visit)(void *context, const kerf_event *event), void *context) {
  KERF_TRY(exchange_prefaces(trace, g));
  int ranks = kerf_world_size(g->world);
  size_t most = 0;
  for (int rank = 0; rank < ranks; rank++)
    if (g->prefaces[rank].count > most) most = g->prefaces[rank].count;
  for (size_t first = 0; first < most; first += BATCH) {
    entry mine[BATCH] = {0};
    for (size_t i = 0; i < batch_size(trace->count, first); i++)
      mine[i] = trace->entries[first + i];
    KERF_TRY(kerf_world_all_gather(g->world, mine, g->batches, sizeof mine));
    for (int rank = 0; rank < ranks && kerf_world_rank(g->world) == 0; rank++) {
      const preface *theirs = &g->prefaces[rank];
      double zero =
          trace->origin + kerf_clock_offset(g->prefaces[0].meetings, theirs->meetings, MEETINGS);
      for (size_t i = 0; i < batch_size(theirs->count, first); i++) {
        const entry *e = &g->batches[(size_t)rank * BATCH + i];
        visit(context, &(kerf_event){e->name, e->scope, e->line, rank, e->device, e->in_flight,
                                     e->start - zero, e->end - zero, e->flops});
      }
    }
  }
  return NULL;
}

kerf_status kerf_trace_gather(const kerf_trace *trace, kerf_world *world,
                              void (*visit)(void *context, const kerf_event *event),
                              void *context) {
  size_t ranks = (size_t)kerf_world_size(world);
  gathering g = {world, kerf_alloc(ranks), kerf_alloc(ranks * sizeof(preface)),
                 kerf_alloc(ranks * BATCH * sizeof(entry))};
  bool has_memory = g.tokens && g.prefaces && g.batches;
  kerf_status status = kerf_world_agree(world, has_memory ? NULL : kerf_out_of_memory());
  assert(status || has_memory);
  if (!status) status = gather(trace, &g, visit, context);
  kerf_free(g.tokens);
  kerf_free(g.prefaces);
  kerf_free(g.batches);
  return status;
}
