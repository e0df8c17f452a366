// The algorithms: each turns a collective into one member's list of steps.
//
// A step works through one run of bytes from front to back, as far as its sources allow. All the
// steps of a collective run at once, so every schedule is pipelined.
#ifndef KERF_COMM_SCHEDULE_H
#define KERF_COMM_SCHEDULE_H

#include "comm/collective.h"

// A message up to this size is sent at once. A larger one waits for the receiver's grant.
enum { KERF_EAGER_BYTES = 8192 };

typedef enum kerf_comm_step_kind {
  KERF_COMM_SEND,
  KERF_COMM_RECEIVE,
  KERF_COMM_OPERAND,  // Of the next reduction: read where it lies, or parked at `place`.
  KERF_COMM_REDUCE,   // Of the operands just before it.
  KERF_COMM_COPY,     // From `copy_offset` in the send buffer.
  KERF_COMM_JOIN      // Has all its bytes once all the steps before it are complete.
} kerf_comm_step_kind;

typedef enum kerf_buffer_role {
  KERF_BUFFER_NONE,
  KERF_BUFFER_SEND,
  KERF_BUFFER_RECEIVE,
  KERF_BUFFER_SCRATCH,
  KERF_BUFFER_COUNT
} kerf_buffer_role;

typedef struct kerf_place {
  kerf_buffer_role buffer;
  size_t offset;
} kerf_place;

typedef struct kerf_step_plan {
  kerf_comm_step_kind kind;
  kerf_place place;  // What a send or the member's own operand reads, and the others write.
  size_t bytes;      // Never 0.
  int peer;          // The member at the other end; the member itself if there is none.
  int tag;           // Tells apart the messages from one member to another. Not negative.
  int after;         // For a send or the own operand: the step that writes `place`, or -1.
  int operand_count;
  size_t copy_offset;
  // Of an operand: it is reduced with the one before, ahead of the reduction over such groups.
  bool joins_previous;
} kerf_step_plan;

typedef struct kerf_comm_schedule {
  KERF_ARRAY(kerf_step_plan) steps;
  size_t scratch_bytes;
  bool works_in_place;
} kerf_comm_schedule;

// `spec` must be valid. `hosts` has for each of the world's ranks the lowest rank on its host.
kerf_comm_schedule kerf_schedule_make(const kerf_collective_spec *spec, const int *hosts,
                                      int rank_count, kerf_arena *arena);

#endif
