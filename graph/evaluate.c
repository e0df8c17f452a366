#include "graph/evaluate.h"

#include <assert.h>

#include "graph/frame.h"
#include "graph/manual.h"
#include "graph/ops.h"
#include "graph/ops/common/walk.h"

// An arena cannot free, so the buffers of dead values wait for reuse in a list for each capacity.
// There are four capacities to each doubling, which wastes at most a fifth of a buffer.
enum { SMALLEST_BUFFER = 16, STEPS_PER_DOUBLING = 4, SIZE_CLASSES = 44 * STEPS_PER_DOUBLING };

typedef struct spare_buffer {
  struct spare_buffer *next;
} spare_buffer;

typedef struct buffer_pool {
  kerf_arena *arena;
  spare_buffer *spare[SIZE_CLASSES];
} buffer_pool;

static size_t capacity_of(int size_class) {
  size_t doubling = (size_t)SMALLEST_BUFFER << (size_class / STEPS_PER_DOUBLING);
  return doubling + doubling / STEPS_PER_DOUBLING * (size_t)(size_class % STEPS_PER_DOUBLING);
}

static int size_class_of(const kerf_tensor *tensor) {
  size_t bytes = kerf_type_bytes(&tensor->type);
  int size_class = 0;
  while (capacity_of(size_class) < bytes) size_class++;
  return size_class;
}

static void take_buffer(buffer_pool *pool, kerf_tensor *tensor) {
  int size_class = size_class_of(tensor);
  spare_buffer *buffer = pool->spare[size_class];
  if (buffer) pool->spare[size_class] = buffer->next;
  tensor->data = buffer ? buffer : kerf_arena_alloc(pool->arena, capacity_of(size_class), 1);
}

static void return_buffer(buffer_pool *pool, const kerf_tensor *tensor) {
  int size_class = size_class_of(tensor);
  spare_buffer *buffer = tensor->data;
  buffer->next = pool->spare[size_class];
  pool->spare[size_class] = buffer;
}

// An op of a planned block.
typedef struct step {
  const kerf_op *op;  // NULL if nothing needs it.
  kerf_tensor *operands, *results;
  kerf_frame **regions;
  struct step *dying;       // The steps whose results this one is the last to use.
  struct step *next_dying;  // In such a list.
} step;

struct kerf_frame {
  kerf_eval *eval;
  buffer_pool *pool;
  const kerf_block *block;
  kerf_frame *outer;
  step *steps;     // One for each op, and a last one for the block's results.
  step *planning;  // The step whose uses are being noted.
  const kerf_tensor *args;
};

static kerf_frame *frame_defining(kerf_frame *frame, const kerf_value *value) {
  while (frame->block != value->block) {
    assert(frame->outer);
    frame = frame->outer;
  }
  return frame;
}

// Planning goes backwards, so the first use that it meets is the last one to run.
static void note_need(kerf_frame *frame, const kerf_op *op) {
  step *needed = &frame->steps[op->position];
  if (needed->op) return;
  needed->op = op;
  needed->next_dying = frame->planning->dying;
  frame->planning->dying = needed;
}

static void note_uses(kerf_frame *frame, kerf_value *const *values, int count) {
  for (int i = 0; i < count; i++)
    if (values[i]->op) note_need(frame_defining(frame, values[i]), values[i]->op);
}

static kerf_frame *plan_block(kerf_eval *eval, buffer_pool *pool, const kerf_block *block,
                              kerf_frame *outer) {
  kerf_arena *arena = eval->arena;
  kerf_frame *frame = KERF_NEW(arena, kerf_frame, 1);
  *frame = (kerf_frame){eval, pool, block, outer, KERF_NEW(arena, step, block->ops.count + 1)};
  frame->planning = &frame->steps[block->ops.count];
  note_uses(frame, block->results.at, block->results.count);
  for (int i = block->ops.count - 1; i >= 0; i--) {
    const kerf_op *op = block->ops.at[i];
    step *s = frame->planning = &frame->steps[i];
    if (kerf_op_has_effects(op)) note_need(frame, op);
    if (!s->op) continue;
    note_uses(frame, op->operands, op->operand_count);
    s->operands = KERF_NEW(arena, kerf_tensor, op->operand_count);
    s->results = KERF_NEW(arena, kerf_tensor, op->result_count);
    for (int k = 0; k < op->result_count; k++) s->results[k].type = op->results[k]->type;
    if (!kerf_op_is(op, KERF_CONTROL_FLOW)) continue;
    s->regions = KERF_NEW(arena, kerf_frame *, op->region_count);
    for (int r = 0; r < op->region_count; r++)
      s->regions[r] = plan_block(eval, pool, op->regions[r], frame);
  }
  return frame;
}

kerf_frame *kerf_frame_plan(kerf_eval *eval, const kerf_block *block) {
  buffer_pool *pool = KERF_NEW(eval->arena, buffer_pool, 1);
  pool->arena = eval->arena;
  return plan_block(eval, pool, block, NULL);
}

static kerf_tensor tensor_of(kerf_frame *frame, const kerf_value *value) {
  frame = frame_defining(frame, value);
  if (value->op) return frame->steps[value->op->position].results[value->index];
  return (kerf_tensor){value->type, frame->args[value->index].data};
}

// The state starts in the results and alternates between them and a second set of buffers, which
// the step's operands hold once their values have been taken.
static kerf_status run_while(const kerf_frame *frame, step *s) {
  int count = s->op->operand_count;
  kerf_tensor *state = s->results, *next = s->operands;
  for (int i = 0; i < count; i++) {
    kerf_copy_tensor(&state[i], &s->operands[i]);
    take_buffer(frame->pool, &next[i]);
  }
  for (;;) {
    uint8_t go_on = 0;
    KERF_TRY(kerf_frame_run(s->regions[0], state, &(kerf_tensor){{KERF_BOOL}, &go_on}));
    if (!go_on) break;
    KERF_TRY(kerf_frame_run(s->regions[1], state, next));
    for (int i = 0; i < count; i++) {
      void *spent = state[i].data;
      state[i].data = next[i].data;
      next[i].data = spent;
    }
  }
  for (int i = 0; i < count; i++) return_buffer(frame->pool, &next[i]);
  return NULL;
}

static kerf_status run_case(const step *s) {
  int64_t branch = kerf_load_index(&s->operands[0], 0);
  if (branch < 0 || branch >= s->op->region_count) branch = s->op->region_count - 1;
  return kerf_frame_run(s->regions[branch], NULL, s->results);
}

static kerf_status run_step(kerf_frame *frame, step *s) {
  const kerf_op *op = s->op;
  for (int i = 0; i < op->operand_count; i++) s->operands[i] = tensor_of(frame, op->operands[i]);
  for (int i = 0; i < op->result_count; i++) take_buffer(frame->pool, &s->results[i]);
  if (op->code == KERF_OP_WHILE) return run_while(frame, s);
  if (op->code == KERF_OP_CASE) return run_case(s);
  return kerf_evaluate_op(frame->eval, op, s->operands, s->results);
}

static void release_dying(const kerf_frame *frame, const step *s) {
  for (const step *dead = s->dying; dead; dead = dead->next_dying)
    for (int i = 0; i < dead->op->result_count; i++) return_buffer(frame->pool, &dead->results[i]);
}

kerf_status kerf_frame_run(kerf_frame *frame, const kerf_tensor *args, const kerf_tensor *results) {
  const kerf_block *block = frame->block;
  frame->args = args;
  for (int i = 0; i < block->ops.count; i++) {
    if (!frame->steps[i].op) continue;
    KERF_TRY(run_step(frame, &frame->steps[i]));
    release_dying(frame, &frame->steps[i]);
  }
  for (int i = 0; i < block->results.count; i++) {
    kerf_tensor value = tensor_of(frame, block->results.at[i]);
    kerf_copy_tensor(&(kerf_tensor){value.type, results[i].data}, &value);
  }
  release_dying(frame, &frame->steps[block->ops.count]);
  frame->args = NULL;
  return NULL;
}

kerf_status kerf_evaluate(kerf_eval *eval, const kerf_graph *graph, const kerf_tensor *args,
                          const kerf_tensor *results) {
  const kerf_values *wanted = &graph->body->args;
  for (int i = 0; i < wanted->count; i++)
    if (!kerf_type_equal(&args[i].type, &wanted->at[i]->type))
      return KERF_ERROR(KERF_INVALID, "argument %d is %s, but the graph takes %s", i,
                        KERF_TYPE_TEXT(&args[i].type), KERF_TYPE_TEXT(&wanted->at[i]->type));
  kerf_arena_mark mark = kerf_arena_here(eval->arena);
  kerf_graph *unrolled = NULL;
  kerf_status status =
      kerf_has_manual_ops(graph->body) ? kerf_unroll_devices(eval->arena, graph, &unrolled) : NULL;
  if (unrolled) graph = unrolled;
  if (!status) status = kerf_frame_run(kerf_frame_plan(eval, graph->body), args, results);
  kerf_arena_rewind(eval->arena, mark);
  return status;
}

kerf_status kerf_evaluate_op(kerf_eval *eval, const kerf_op *op, const kerf_tensor *operands,
                             const kerf_tensor *results) {
  const kerf_op_def *def = kerf_op_def_of(op->code);
  assert(def->reference);
  bool has_work = def->traits & KERF_SIDE_EFFECT;
  for (int i = 0; i < op->result_count; i++)
    has_work = has_work || kerf_shape_count(&results[i].type.shape) > 0;
  if (!has_work) return NULL;
  kerf_arena_mark mark = kerf_arena_here(eval->arena);
  kerf_status status = def->reference(eval, op, operands, results);
  kerf_arena_rewind(eval->arena, mark);
  return status;
}
