// Lists a schedule as the tasks that the planner's cost model puts a time on.
#include <math.h>

#include "base/map.h"
#include "compiler/schedule/collectives.h"
#include "compiler/schedule/work.h"
#include "graph/passes/loops.h"

// A collective's messages. Most of a model's collectives differ only in their channel.
typedef struct known_traffic {
  uint64_t key;
  kerf_traffic traffic;
  size_t scratch_bytes;
} known_traffic;

typedef struct lister {
  const kerf_target *target;
  kerf_arena *arena, *scratch;
  kerf_map traffic;
} lister;

static known_traffic *preview(lister *l, const kerf_collective_spec *spec, uint64_t key) {
  const int *hosts = l->target->hosts;
  kerf_collective_preview seen =
      kerf_preview_collective(l->scratch, spec, hosts, l->target->rank_count);
  known_traffic *known = KERF_NEW(l->arena, known_traffic, 1);
  *known = (known_traffic){key, {.messages = seen.messages.count, .rounds = 1}, seen.scratch_bytes};
  for (int i = 0; i < seen.messages.count; i++) {
    const kerf_message_preview *message = &seen.messages.at[i];
    bool is_near = hosts[message->peer_rank] == hosts[spec->ranks[spec->self]];
    double *bytes = message->is_sent ? known->traffic.sent : known->traffic.received;
    bytes[is_near ? KERF_NEAR : KERF_FAR] += (double)message->bytes;
    if (message->is_forwarded) known->traffic.rounds = 2;
  }
  return known;
}

static void add_exchange(lister *l, kerf_timed_task *task, const kerf_step *step) {
  kerf_arena_mark mark = kerf_arena_here(l->scratch);
  kerf_collective_spec spec = kerf_exchange_spec(l->target, l->scratch, step);
  size_t members = (size_t)spec.member_count;
  uint64_t group = kerf_hash(0, spec.devices, members * sizeof(int));
  int64_t sizes[] = {spec.kind, spec.count, (int64_t)spec.element_size};
  uint64_t key = kerf_hash(group, sizes, sizeof sizes);
  if (spec.counts) key = kerf_hash(key, spec.counts, members * sizeof(int64_t));
  if (spec.receive_counts) key = kerf_hash(key, spec.receive_counts, members * sizeof(int64_t));
  known_traffic *known = kerf_map_get(&l->traffic, &key, sizeof key);
  if (!known) {
    known = preview(l, &spec, key);
    kerf_map_put(&l->traffic, l->arena, &known->key, sizeof key, known);
  }
  kerf_arena_rewind(l->scratch, mark);
  step->exchange->scratch->bytes = known->scratch_bytes;
  task->kind = step->kind == KERF_STEP_START ? KERF_TASK_START : KERF_TASK_WAIT;
  task->meeting = kerf_hash(group, &spec.channel, sizeof spec.channel);
  task->piece = step->exchange->piece;
  task->traffic = &known->traffic;
}

// A stencil reads one buffer several times over, and all but once from the cache.
static double bytes_in_reach(const kerf_step *step) {
  double bytes = 0;
  for (int i = 0; i < step->refs.count; i++) {
    const kerf_buffer *buffer = step->refs.at[i].buffer;
    for (int k = 0; k < i && k < KERF_V_MAX_SLOTS; k++)
      if (step->refs.at[k].buffer == buffer) buffer = NULL;
    if (buffer) bytes += (double)buffer->bytes;
  }
  return bytes;
}

void kerf_list_tasks(const kerf_target *target, kerf_arena *arena, const kerf_schedule *schedule) {
  lister l = {target, arena, schedule->scratch};
  const kerf_step *loop_ends[KERF_MAX_NESTING + 1] = {0};  // Of the loops that are open.
  double trips[KERF_MAX_NESTING + 1] = {1};
  int depth = 0;
  kerf_workload *workload = target->workload;
  workload->tasks.at = KERF_NEW(arena, kerf_timed_task, schedule->steps.count);
  workload->tasks.capacity = schedule->steps.count;
  for (int i = 0; i < schedule->steps.count; i++) {
    const kerf_step *step = schedule->steps.at[i];
    if (step->kind == KERF_STEP_LABEL && step->loop_end) {
      loop_ends[++depth] = step->loop_end;
      trips[depth] = trips[depth - 1] * (double)kerf_loop_trips(step->op);
    }
    depth -= step == loop_ends[depth];
    if (step->kind == KERF_STEP_LABEL || step->kind == KERF_STEP_BRANCH) continue;
    kerf_timed_task task = {KERF_TASK_KERNEL, step->op, trips[depth]};
    if (step->kind == KERF_STEP_START || step->kind == KERF_STEP_WAIT) {
      add_exchange(&l, &task, step);
    } else {
      kerf_describe_work(step, &task);
      target->backend->cost(target, step, &task);
      task.reuses_weights = task.trips > 1 && !step->dynamic;
      task.activation_bytes = fmin(task.activation_bytes, bytes_in_reach(step));
    }
    KERF_PUSH(arena, workload->tasks, task);
  }
}
