// Retells a schedule as the tasks that the planner's cost model puts a time on.
#include <assert.h>
#include <math.h>

#include "base/map.h"
#include "compiler/schedule/collectives.h"
#include "graph/ops.h"
#include "graph/passes/loops.h"
#include "partitioner/planner/cost.h"

// In simple vector operations on one element.
enum { FUNCTION_COST = 10, DIVISION_COST = 3, COPY_COST = 2, REFERENCE_COST = 200 };
// A microkernel's tile, and the steps along k that starting and storing one is worth.
enum { TILE_ROWS = 6, TILE_COLUMNS = 16, TILE_OVERHEAD = 8 };

// A collective's messages. Most of a model's collectives differ only in their channel.
typedef struct known_traffic {
  uint64_t key;
  kerf_traffic traffic;
  size_t scratch_bytes;
} known_traffic;

typedef struct lister {
  const kerf_target *target;
  kerf_arena *arena, *scratch;
  double *trips;  // By value id.
  kerf_map traffic;
} lister;

static double cost_of_instruction(kerf_vcode code) {
  if (code == KERF_V_CONSTANT || code == KERF_V_TILE) return 0;
  if (code == KERF_V_DIVIDE || code == KERF_V_SQRT || code == KERF_V_RSQRT) return DIVISION_COST;
  return code >= KERF_V_EXP && code <= KERF_V_ERFC ? FUNCTION_COST : 1;
}

static void add_program(kerf_timed_task *task, const kerf_vprogram *program) {
  double rows = (double)kerf_shape_count(&program->rows);
  double elements = rows * (double)program->columns;
  for (int i = 0; i < program->instruction_count; i++)
    task->vector_ops += elements * cost_of_instruction(program->instructions[i].code);
  for (int i = 0; i < program->slot_count; i++) {
    const kerf_vslot *slot = &program->slots[i];
    bool has_rows = program->rows.rank > 0 && slot->row_strides[program->rows.rank - 1];
    if (has_rows && slot->column_stride)
      task->activation_bytes += elements * (double)kerf_dtype_size(slot->dtype);
  }
}

static double padded(int64_t size, int64_t multiple) {
  return (double)(kerf_ceil_div(size, multiple) * multiple);
}

static void add_products(kerf_timed_task *task, double count, int64_t m, int64_t k, int64_t n) {
  double rows = m < TILE_ROWS ? (double)m : padded(m, TILE_ROWS / 2);
  task->flops += 2 * count * rows * (double)(k + TILE_OVERHEAD) * padded(n, TILE_COLUMNS);
}

// Of one element of a packed right operand.
static double packed_size(kerf_arithmetic arithmetic) {
  if (arithmetic == KERF_SCALED_I8 || arithmetic == KERF_EXACT_I8) return 1;
  return arithmetic == KERF_F32_BY_F32 ? sizeof(float) : sizeof(uint16_t);
}

static void add_matmul(kerf_timed_task *task, const kerf_matmul *matmul) {
  double batch = (double)kerf_shape_count(&matmul->batch);
  double right = batch * (double)matmul->k * (double)matmul->n;
  add_products(task, batch, matmul->m, matmul->k, matmul->n);
  add_program(task, &matmul->epilogue);
  task->activation_bytes += batch * (double)matmul->m * (double)matmul->k * sizeof(float);
  *(matmul->packed ? &task->weight_bytes : &task->activation_bytes) +=
      right * packed_size(matmul->arithmetic);
  if (!matmul->packed) task->vector_ops += right * COPY_COST;
}

static double volume(const int64_t *sizes) {
  return (double)sizes[0] * (double)sizes[1] * (double)sizes[2];
}

// A square of 4x4 outputs takes 36 products, and a transform of each channel and each feature.
static void add_winograd(kerf_timed_task *task, const kerf_convolution *convolution) {
  enum { SIDE = 4, POINTS = 36, TAPS = 9, TRANSFORM_COST = 140 };
  const kerf_sliding *window = &convolution->window;
  int64_t squares = window->batch * kerf_ceil_div(window->output[1], SIDE) *
                    kerf_ceil_div(window->output[2], SIDE);
  add_products(task, POINTS, squares, window->channels, convolution->features);
  task->weight_bytes *= (double)POINTS / TAPS;
  task->vector_ops +=
      TRANSFORM_COST * (double)squares * (double)(window->channels + convolution->features);
}

static void add_convolution(kerf_timed_task *task, const kerf_convolution *convolution) {
  const kerf_sliding *window = &convolution->window;
  double positions = (double)window->batch * volume(window->output);
  int64_t depth = (int64_t)volume(window->size) * (window->channels / convolution->groups);
  task->rate = KERF_RATE_CONVOLUTION;
  task->weight_bytes =
      (double)depth * (double)convolution->features * packed_size(convolution->arithmetic);
  task->activation_bytes =
      (double)window->batch * volume(window->input) * (double)window->channels * sizeof(float);
  add_program(task, &convolution->epilogue);
  kerf_pack pack;
  if (kerf_convolution_packs(convolution, &pack) && pack.winograd)
    add_winograd(task, convolution);
  else if (window->channels == convolution->groups && convolution->groups > 1)
    task->vector_ops += positions * (double)depth * (double)convolution->features;
  else
    add_products(task, (double)convolution->groups, (int64_t)positions, depth,
                 convolution->features / convolution->groups);
}

double kerf_step_flops(const kerf_step *step) {
  const kerf_matmul *matmul = &step->matmul;
  if (step->kind == KERF_STEP_MATMUL)  // It may be a piece of its op, or several ops.
    return 2 * (double)kerf_shape_count(&matmul->batch) * (double)matmul->m * (double)matmul->k *
           (double)matmul->n;
  if (step->kind == KERF_STEP_ATTENTION)
    return 2 * (double)kerf_shape_count(&matmul->batch) * (double)matmul->m *
           (double)(matmul->k + step->attention.width) * (double)matmul->n;
  bool contracts = step->kind == KERF_STEP_CONVOLUTION || step->kind == KERF_STEP_FILTER_GRADIENT ||
                   step->kind == KERF_STEP_OP;
  const kerf_op_def *def = contracts && step->op ? kerf_op_def_of(step->op->code) : NULL;
  return def && def->flops ? def->flops(step->op) : 0;
}

static void add_copy(kerf_timed_task *task, double bytes) {
  task->vector_ops = COPY_COST * bytes / sizeof(float);
  task->activation_bytes = 2 * bytes;
}

static void add_reference(kerf_timed_task *task, const kerf_op *op) {
  assert(op);  // Only copies and branches lack one.
  const kerf_op_def *def = kerf_op_def_of(op->code);
  double elements = def->flops ? def->flops(op) / 2 : 0;
  for (int i = 0; i < op->result_count; i++)
    elements = fmax(elements, (double)kerf_shape_count(&op->results[i]->type.shape));
  // A lookup reads little of its table.
  bool picks = op->code == KERF_OP_GATHER || op->code == KERF_OP_DYNAMIC_SLICE;
  for (int i = picks; i < op->operand_count; i++)
    elements = fmax(elements, (double)kerf_shape_count(&op->operands[i]->type.shape));
  task->vector_ops = REFERENCE_COST * elements;
}

static void add_kernel(const kerf_target *target, kerf_timed_task *task, const kerf_step *step) {
  const kerf_isa *isa = target->cpu.isa;
  const kerf_matmul *scores = &step->attention.scores;
  const kerf_sliding *window = &step->pooling.window;
  switch (step->kind) {
    case KERF_STEP_VPROGRAM: add_program(task, &step->vprogram); break;
    case KERF_STEP_MATMUL:
      add_matmul(task, &step->matmul);
      task->flops /= kerf_speedup(isa, step->matmul.arithmetic);
      if (step->gemm && step->gemm->dtype != KERF_F32)
        task->flops /= target->gpu->facts.tensor_speedup;
      break;
    case KERF_STEP_CONVOLUTION:
      add_convolution(task, &step->convolution);
      task->flops /= kerf_speedup(isa, step->convolution.arithmetic);
      break;
    case KERF_STEP_OP:
      assert(step->op);
      add_reference(task, step->op);
      break;
    case KERF_STEP_ATTENTION:
      task->rate = KERF_RATE_ATTENTION;
      add_matmul(task, scores);
      add_products(task, (double)kerf_shape_count(&scores->batch), scores->m, scores->n,
                   step->attention.width);
      break;
    case KERF_STEP_POOLING:
      task->vector_ops = (double)window->batch * (double)window->channels * volume(window->output) *
                         volume(window->size);
      break;
    case KERF_STEP_FILTER_GRADIENT:
      task->rate = KERF_RATE_CONVOLUTION;
      task->flops = kerf_step_flops(step);
      break;
    case KERF_STEP_UNPOOLING:
      window = &step->unpooling.window;
      add_copy(task, (double)window->batch * (double)window->channels * sizeof(float) *
                         (volume(window->input) + volume(window->output) * volume(window->size)));
      break;
    case KERF_STEP_LOOKUP:
      add_copy(task,
               (double)kerf_shape_count(&step->lookup.shape) * (double)step->lookup.element_size);
      break;
    case KERF_STEP_COPY:
      add_copy(task, (double)kerf_shape_count(&step->copy.shape) * (double)step->copy.element_size);
      break;
    case KERF_STEP_TAKE:
      add_copy(task, (double)step->take.index_count * (double)step->take.row_bytes);
      break;
    case KERF_STEP_PACK:
      add_copy(task, (double)kerf_shape_count(&step->pack.batch) * (double)step->pack.k *
                         (double)step->pack.n * sizeof(float));
      break;
    default: break;
  }
}

static known_traffic *preview(lister *l, const kerf_collective_spec *spec, uint64_t key) {
  const kerf_cluster *cluster = l->target->cluster;
  kerf_collective_preview seen =
      kerf_preview_collective(l->scratch, spec, cluster->hosts, cluster->rank_count);
  known_traffic *known = KERF_NEW(l->arena, known_traffic, 1);
  *known = (known_traffic){key, {.messages = seen.messages.count, .rounds = 1}, seen.scratch_bytes};
  for (int i = 0; i < seen.messages.count; i++) {
    const kerf_message_preview *message = &seen.messages.at[i];
    bool is_near = cluster->hosts[message->peer_rank] == cluster->hosts[spec->ranks[spec->self]];
    double *bytes = message->is_sent ? known->traffic.sent : known->traffic.received;
    bytes[is_near ? KERF_NEAR : KERF_FAR] += (double)message->bytes;
    if (message->is_relayed) known->traffic.rounds = 2;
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

void kerf_list_tasks(const kerf_target *target, kerf_arena *arena, const kerf_schedule *schedule) {
  lister l = {target, arena, schedule->scratch,
              kerf_count_trips(schedule->scratch, schedule->graph)};
  kerf_workload *workload = target->workload;
  workload->tasks.at = KERF_NEW(arena, kerf_timed_task, schedule->steps.count);
  workload->tasks.capacity = schedule->steps.count;
  for (int i = 0; i < schedule->steps.count; i++) {
    const kerf_step *step = schedule->steps.at[i];
    if (step->kind == KERF_STEP_LABEL || step->kind == KERF_STEP_BRANCH) continue;
    const kerf_op *op = step->op;
    kerf_timed_task task = {KERF_TASK_KERNEL, op,
                            op && op->result_count ? l.trips[op->results[0]->id] : 1};
    if (step->kind == KERF_STEP_START || step->kind == KERF_STEP_WAIT)
      add_exchange(&l, &task, step);
    else
      add_kernel(target, &task, step);
    KERF_PUSH(arena, workload->tasks, task);
  }
}
