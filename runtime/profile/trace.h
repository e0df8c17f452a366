// Recording the engine's spans, and bringing those of all ranks onto one timeline.
#ifndef KERF_RUNTIME_PROFILE_TRACE_H
#define KERF_RUNTIME_PROFILE_TRACE_H

#include "kerf/inspect.h"
#include "runtime/execute/engine.h"

// `{0}` is empty.
typedef struct kerf_trace {
  double origin;  // By kerf_now. Rank 0's is the timeline's zero.
  struct kerf_trace_entry *entries;
  size_t count, capacity;
  size_t dropped;  // For want of room.
} kerf_trace;

// For kerf_engine_options; `context` is a kerf_trace.
void kerf_trace_record(void *context, const kerf_launch_span *span);
// Collective. Calls `visit` on rank 0 for the events of every rank.
KERF_MUST_USE kerf_status kerf_trace_gather(const kerf_trace *trace, kerf_world *world,
                                            void (*visit)(void *context, const kerf_event *event),
                                            void *context);
void kerf_trace_clear(kerf_trace *trace);  // Frees the events.

// The clock of one rank as it entered and left an exchange that waits for all ranks.
typedef struct kerf_meeting {
  double entered, left;
} kerf_meeting;

// How far the clock of `theirs` is ahead of the clock of `ours`, from the same `count` meetings.
// It is 0 if the meetings allow that, so that ranks on one machine stay exactly aligned.
double kerf_clock_offset(const kerf_meeting *ours, const kerf_meeting *theirs, int count);

#endif
