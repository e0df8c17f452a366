#include "compiler/schedule/collectives.h"

#include <string.h>

#include "graph/ops.h"

static const kerf_collective_kind kinds[KERF_OP_COUNT] = {
    [KERF_OP_ALL_REDUCE] = KERF_ALL_REDUCE,
    [KERF_OP_REDUCE_SCATTER] = KERF_REDUCE_SCATTER,
    [KERF_OP_ALL_GATHER] = KERF_ALL_GATHER,
    [KERF_OP_SHARE] = KERF_BROADCAST,
    [KERF_OP_ALL_TO_ALL] = KERF_ALL_TO_ALL};

static void sum_f32(const void *isa, void *out, const void *const *inputs, int input_count,
                    size_t count) {
  kerf_sum_f32(isa, out, (const float *const *)inputs, input_count, count);
}

// For the partial sums of quantized layers. Blocks of a fixed length become vector code.
static void sum_i32(const void *context, void *out, const void *const *inputs, int input_count,
                    size_t count) {
  enum { BLOCK = 64 };
  (void)context;
  const uint32_t *const *terms = (const uint32_t *const *)inputs;
  size_t at = 0;
  for (; at + BLOCK <= count; at += BLOCK) {
    uint32_t sums[BLOCK] = {0};
    for (int k = 0; k < input_count; k++)
      for (size_t i = 0; i < BLOCK; i++) sums[i] += terms[k][at + i];
    memcpy((uint32_t *)out + at, sums, sizeof sums);
  }
  for (; at < count; at++) {
    uint32_t sum = 0;
    for (int k = 0; k < input_count; k++) sum += terms[k][at];
    ((uint32_t *)out)[at] = sum;
  }
}

// Floats are combined in f64, and rounded once.
static void combine_any(const void *context, void *out, const void *const *inputs, int input_count,
                        size_t count) {
  const kerf_op *op = context;
  kerf_dtype dtype = op->results[0]->type.dtype;
  for (int64_t i = 0; i < (int64_t)count; i++) {
    kerf_scalar total = kerf_load(dtype, inputs[0], i);
    for (int k = 1; k < input_count; k++)
      total = kerf_apply_binary(op->attrs->collective.combiner, dtype, total,
                                kerf_load(dtype, inputs[k], i));
    kerf_store(dtype, out, i, total);
  }
}

static kerf_reducer reducer_of(const kerf_target *target, const kerf_op *op) {
  kerf_dtype dtype = op->results[0]->type.dtype;
  bool sums = op->attrs->collective.combiner == KERF_OP_ADD;
  if (sums && dtype == KERF_F32) return (kerf_reducer){sum_f32, target->cpu.isa};
  return (kerf_reducer){sums && dtype == KERF_I32 ? sum_i32 : combine_any, op};
}

static const char *place_of(kerf_arena *arena, kerf_loc loc) {
  if (!loc.file) return NULL;
  if (!loc.line) return loc.file->path;
  return kerf_arena_printf(arena, "%s:%d:%d", loc.file->path, loc.line, loc.column);
}

kerf_collective_spec kerf_exchange_spec(const kerf_target *target, kerf_arena *arena,
                                        const kerf_step *step) {
  const kerf_op *op = step->op;
  const kerf_type *type = &op->results[0]->type;
  const kerf_exchange *exchange = step->exchange;
  int members = op->attrs->collective.member_count, *ranks = KERF_NEW(arena, int, members);
  for (int m = 0; m < members; m++)
    ranks[m] = op->attrs->collective.devices[m] / target->devices_per_rank;
  return (kerf_collective_spec){
      .kind = kinds[op->code],
      .channel = op->attrs->collective.channel * KERF_MOST_PIECES + exchange->piece,
      .member_count = members,
      .self = op->attrs->collective.self,
      .devices = op->attrs->collective.devices,
      .ranks = ranks,
      .element_size = kerf_dtype_size(type->dtype),
      .count = exchange->count ? exchange->count : kerf_shape_count(&type->shape),
      .counts = op->attrs->collective.counts,
      .receive_counts = op->attrs->collective.receive_counts,
      .reducer = reducer_of(target, op),
      .where = place_of(arena, op->loc)};
}

kerf_status kerf_plan_exchange(const kerf_target *target, kerf_arena *arena,
                               const kerf_step *step) {
  kerf_exchange *exchange = step->exchange;
  kerf_collective_spec spec = kerf_exchange_spec(target, arena, step);
  KERF_TRY(kerf_collective_plan(target->world, &spec, arena, &exchange->planned));
  exchange->scratch->bytes = kerf_collective_scratch_bytes(exchange->planned);
  if (exchange->may_overwrite && kerf_collective_works_in_place(exchange->planned) &&
      step->refs.at[1].buffer->allocation == KERF_ACTIVATIONS)
    step->refs.at[1].buffer->overwrites = step->refs.at[0].buffer;
  exchange->started_at = KERF_NEW(arena, double, 1);
  return NULL;
}
