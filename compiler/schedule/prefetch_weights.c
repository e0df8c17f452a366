// Each step gets a time, and the steps are sorted by it.
//
// No device can come to wait for another in a circle: all start their collectives in one order, and
// a start is only ever put behind waits for collectives that come before it in that order.
#include <stdlib.h>

#include "compiler/schedule/steps.h"
#include "graph/passes/analysis.h"

enum {
  GATHERS_AHEAD = 2,  // They share the link, so more would delay the one that is needed first.
  SCATTERED_BYTES_IN_FLIGHT = 8 << 20
};

typedef struct timed_step {
  kerf_step *step;
  int64_t time;  // Twice a position, or one more to come just after that step.
  int start;     // Of a wait: the position of its start.
  bool is_urgent;
} timed_step;

// A collective, by the positions of its two steps.
typedef struct flight {
  int start, wait;
} flight;
typedef KERF_ARRAY(flight) flights;

static bool gathers_state(const kerf_step *step) {
  return step->op->code == KERF_OP_ALL_GATHER && kerf_is_state(step->op->operands[0]);
}

static bool scatters(const kerf_step *step) { return step->op->code == KERF_OP_REDUCE_SCATTER; }

static int by_start(const void *a, const void *b) {
  return ((const flight *)a)->start - ((const flight *)b)->start;
}

static flights list_flights(kerf_arena *scratch, const timed_step *steps, int begin, int end,
                            bool (*wanted)(const kerf_step *)) {
  flights list = {0};
  for (int i = begin; i < end; i++) {
    const kerf_step *step = steps[i].step;
    if (step->kind == KERF_STEP_WAIT && steps[i].start >= begin && wanted(step))
      KERF_PUSH(scratch, list, (flight){steps[i].start, i});
  }
  if (list.count > 0) qsort(list.at, list.count, sizeof(flight), by_start);
  return list;
}

static void hasten(timed_step *timed, int64_t time) { timed->time = kerf_min(timed->time, time); }

static void gather_ahead(timed_step *steps, const flights *gathers, int begin) {
  for (int i = 0; i < gathers->count; i++)
    hasten(&steps[gathers->at[i].start],
           2 * (int64_t)(i < GATHERS_AHEAD ? begin - 1 : gathers->at[i - GATHERS_AHEAD].wait) + 1);
}

// A whole gradient is alive until its wait, which would otherwise be at the update.
static void limit_scatters(timed_step *steps, const flights *scattered) {
  for (int i = 0; i < scattered->count; i++) {
    size_t bytes = 0;
    int later = i;
    while (++later < scattered->count && bytes < SCATTERED_BYTES_IN_FLIGHT) {
      int start = scattered->at[later].start;
      bytes += kerf_type_bytes(&steps[start].step->op->operands[0]->type);
      if (bytes >= SCATTERED_BYTES_IN_FLIGHT) hasten(&steps[scattered->at[i].wait], 2 * start + 1);
    }
  }
}

static bool may_write(kerf_step *step, int ref) {
  if (step->kind != KERF_STEP_ROW_MATMUL && step->kind != KERF_STEP_LOOKUP &&
      kerf_step_program(step))
    return kerf_store_to(step, ref);
  if (step->kind == KERF_STEP_OP) return ref >= step->op->operand_count;
  if (step->kind == KERF_STEP_COPY) return ref == 1;
  return ref > 0 || (step->kind != KERF_STEP_START && step->kind != KERF_STEP_WAIT);
}

static void clear_marks(const kerf_schedule *schedule) {
  for (int i = 0; i < schedule->buffers.count; i++)
    schedule->buffers.at[i]->write_mark = schedule->buffers.at[i]->use_mark = 0;
}

// Steps pass marks on through the buffers that they share, unless both only read. A buffer's
// `write_mark` is the highest mark of its writers so far, and its `use_mark` that of all its users.
static int pass_mark_on(kerf_step *step, int mark) {
  for (int r = 0; r < step->refs.count; r++) {
    const kerf_buffer *buffer = step->refs.at[r].buffer;
    if (buffer)
      mark = (int)kerf_max(mark, may_write(step, r) ? buffer->use_mark : buffer->write_mark);
  }
  for (int r = 0; r < step->refs.count; r++) {
    kerf_buffer *buffer = step->refs.at[r].buffer;
    if (buffer && may_write(step, r)) buffer->write_mark = mark;
    if (buffer) buffer->use_mark = (int)kerf_max(buffer->use_mark, mark);
  }
  return mark;
}

// Before the update, no step may be put off that a contraction needs, or a start: another device's
// contraction may need that.
static void find_urgent_steps(const kerf_schedule *schedule, timed_step *steps, int begin,
                              int update) {
  clear_marks(schedule);
  for (int i = update - 1; i >= begin; i--) {
    kerf_step *step = steps[i].step;
    bool is_hastened = steps[i].time != 2 * (int64_t)i;
    steps[i].is_urgent = pass_mark_on(
        step, is_hastened || step->kind == KERF_STEP_START || kerf_step_flops(step) > 0);
  }
}

// After the last contraction comes the update, and with it any earlier wait that can be put off, as
// for the loss. Each weight's part runs once its own gradient is back, in the order in which they
// were sent. So updates run while later gradients are still in transit.
// A mark is the latest start to wait for.
static void follow_arrivals(const kerf_schedule *schedule, timed_step *steps, int begin,
                            int update) {
  clear_marks(schedule);
  for (int i = begin; i < schedule->steps.count; i++) {
    timed_step *timed = &steps[i];
    if (timed->is_urgent || (i >= update && timed->time < 2 * (int64_t)update)) continue;
    int ready =
        pass_mark_on(timed->step, timed->step->kind == KERF_STEP_WAIT ? timed->start + 1 : 0);
    if (ready > 0 || i >= update) timed->time = 2 * (int64_t)update + ready;
  }
}

static int by_time(const void *left, const void *right) {
  const timed_step *a = left, *b = right;
  if (a->time != b->time) return a->time < b->time ? -1 : 1;
  return a->step->position - b->step->position;
}

void kerf_prefetch_weights(kerf_schedule *schedule) {
  int count = schedule->steps.count, straight = 0, update = 0;
  if (!kerf_trains(schedule->graph) || count == 0) return;
  timed_step *steps = KERF_NEW(schedule->scratch, timed_step, count);
  for (int i = 0; i < count; i++) {
    kerf_step *step = schedule->steps.at[i];
    step->position = i;
    steps[i] = (timed_step){step, 2 * (int64_t)i};
    if (step->kind == KERF_STEP_START) step->exchange->start_position = i;
    if (step->kind == KERF_STEP_WAIT) steps[i].start = step->exchange->start_position;
    if (kerf_is_control(step)) straight = i + 1;
    if (kerf_is_control(step) || kerf_step_flops(step) > 0) update = i + 1;
  }
  for (int begin = 0, end = 0; begin < count; begin = ++end) {
    while (end < count && !kerf_is_control(steps[end].step)) end++;
    flights gathers = list_flights(schedule->scratch, steps, begin, end, gathers_state);
    flights scattered = list_flights(schedule->scratch, steps, begin, end, scatters);
    gather_ahead(steps, &gathers, begin);
    limit_scatters(steps, &scattered);
  }
  find_urgent_steps(schedule, steps, straight, update);
  follow_arrivals(schedule, steps, straight, update);
  qsort(steps, count, sizeof *steps, by_time);
  for (int i = 0; i < count; i++) schedule->steps.at[i] = steps[i].step;
}
