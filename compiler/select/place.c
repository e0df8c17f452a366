// Where values are: their buffers, and the steps that it takes to have them there.
#include <assert.h>
#include <string.h>

#include "compiler/select/fusion.h"
#include "graph/passes/analysis.h"

kerf_step *kerf_new_step(kerf_selector *s, kerf_step_kind kind, const kerf_op *op) {
  kerf_step *step = KERF_NEW(s->scratch, kerf_step, 1);
  step->kind = kind;
  step->op = op;
  return step;
}

void kerf_add_ref(kerf_selector *s, kerf_step *step, kerf_ref ref) {
  KERF_PUSH(s->scratch, step->refs, ref);
}

void kerf_emit_step(kerf_selector *s, kerf_step *step) {
  KERF_PUSH(s->scratch, s->schedule->steps, step);
}

kerf_ref kerf_new_buffer(kerf_selector *s, size_t bytes, int allocation) {
  return (kerf_ref){kerf_schedule_add_buffer(s->schedule, bytes, allocation)};
}

kerf_ref kerf_allocate(kerf_selector *s, const kerf_value *value) {
  kerf_home *home = &s->homes[value->id];
  home->ref = kerf_new_buffer(s, kerf_type_bytes(&value->type), KERF_ACTIVATIONS);
  home->owner = s->block;
  return home->ref;
}

static kerf_ref new_allocation(kerf_selector *s, size_t bytes, const void *address) {
  KERF_PUSH(s->arena, s->program->allocations, (void *)address);
  return kerf_new_buffer(s, bytes, s->program->allocations.count - 1);
}

kerf_ref kerf_need_weight(kerf_selector *s, kerf_weight_need need) {
  kerf_ref ref = new_allocation(s, need.bytes, NULL);
  need.allocation = ref.buffer->allocation;
  KERF_PUSH(s->arena, s->program->weights, need);
  return ref;
}

void kerf_finish(kerf_selector *s, const kerf_value *value) {
  kerf_home *home = kerf_home_of(s, value);
  if (home->fusion) kerf_close_fusion(s, home->fusion);
  if (!home->start) return;
  kerf_step *wait = kerf_arena_copy(s->scratch, home->start, sizeof *wait);
  wait->kind = KERF_STEP_WAIT;
  kerf_emit_step(s, wait);
  home->start = NULL;
}

kerf_ref kerf_place(kerf_selector *s, const kerf_value *value) {
  const kerf_view *view = kerf_view_of(s, value);
  kerf_home *home = kerf_home_of(s, value);
  kerf_finish(s, value);
  if (kerf_elements(value) == 0) return (kerf_ref){0};
  if (!home->ref.buffer) {
    assert(s->fixed[view->base->id] || view->base->op->operand_count == 0);
    size_t bytes = kerf_type_bytes(&view->base->type);
    const kerf_op *constant = kerf_made_by(view->base, KERF_OP_CONSTANT);
    if (kerf_splat_data(view->base)) bytes = kerf_dtype_size(value->type.dtype);
    kerf_weight_need need = {view->base, .form = constant ? bytes : 0, .bytes = bytes};
    home->ref = constant && !s->target->backend->has_own_memory
                    ? new_allocation(s, bytes, constant->attrs->constant.data)
                    : kerf_need_weight(s, need);
  }
  return (kerf_ref){home->ref.buffer, view->offset * (int64_t)kerf_dtype_size(value->type.dtype)};
}

bool kerf_is_whole(const kerf_selector *s, const kerf_value *value) {
  kerf_walk_order order = kerf_order_of_value(s, value);
  return kerf_order_is_dense(&order) &&
         kerf_elements(value) == kerf_elements(kerf_view_of(s, value)->base);
}

kerf_step *kerf_copy_value(kerf_selector *s, const kerf_value *value, kerf_ref to,
                           const int64_t *to_strides) {
  kerf_step *step = kerf_new_step(s, KERF_STEP_COPY, value->op);
  kerf_copy *copy = &step->copy;
  *copy = (kerf_copy){value->type.shape, kerf_dtype_size(value->type.dtype)};
  memcpy(copy->from_strides, kerf_view_of(s, value)->strides, sizeof copy->from_strides);
  if (to_strides)
    memcpy(copy->to_strides, to_strides, (size_t)copy->shape.rank * sizeof *to_strides);
  else
    kerf_shape_strides(&copy->shape, copy->to_strides);
  kerf_add_ref(s, step, kerf_place(s, value));
  kerf_add_ref(s, step, to);
  if (kerf_elements(value) > 0) kerf_emit_step(s, step);
  return step;
}

kerf_ref kerf_place_dense(kerf_selector *s, const kerf_value *value) {
  kerf_walk_order order = kerf_order_of_value(s, value);
  if (kerf_elements(value) == 0 || kerf_order_is_dense(&order)) return kerf_place(s, value);
  kerf_ref dense = kerf_new_buffer(s, kerf_type_bytes(&value->type), KERF_ACTIVATIONS);
  kerf_copy_value(s, value, dense, NULL);
  return dense;
}

kerf_ref kerf_place_transposed(kerf_selector *s, const kerf_value *value, const kerf_list *dims) {
  kerf_shape shape = {dims->count};
  int64_t from[KERF_MAX_RANK], to[KERF_MAX_RANK], stride = 1;
  for (int d = dims->count - 1; d >= 0; stride *= shape.dims[d--]) {
    shape.dims[d] = value->type.shape.dims[dims->at[d]];
    from[d] = kerf_view_of(s, value)->strides[dims->at[d]];
    to[dims->at[d]] = stride;
  }
  kerf_walk_order order = kerf_order_of(&shape, from);
  if (kerf_order_is_dense(&order)) return kerf_place(s, value);
  kerf_ref dense = kerf_new_buffer(s, kerf_type_bytes(&value->type), KERF_ACTIVATIONS);
  kerf_copy_value(s, value, dense, to);
  return dense;
}

void kerf_finish_all(kerf_selector *s) {
  for (int i = 0; i < s->unfinished.count; i++) kerf_finish(s, s->unfinished.at[i]);
  s->unfinished.count = 0;
}

bool kerf_may_overwrite(const kerf_selector *s, const kerf_value *value, int uses_ahead) {
  const kerf_home *home = kerf_home_of(s, value);
  return home->uses_ahead == uses_ahead && home->owner == s->block && kerf_is_whole(s, value);
}

kerf_ref kerf_start_as(kerf_selector *s, const kerf_value *result, const kerf_value *input) {
  kerf_finish(s, input);
  kerf_home *old = kerf_home_of(s, input), *home = kerf_home_of(s, result);
  if (kerf_may_overwrite(s, input, 1)) {
    if (old->uses > 1) kerf_finish_all(s);  // An earlier op may not have read it yet.
    old->is_overwritten = true;
    home->ref = old->ref;
    home->owner = s->block;
  } else {
    kerf_copy_value(s, input, kerf_allocate(s, result), NULL);
  }
  return home->ref;
}

kerf_step *kerf_emit_on_dense_tensors(kerf_selector *s, kerf_step_kind kind, const kerf_op *op) {
  kerf_step *step = kerf_new_step(s, kind, op);
  for (int i = 0; i < op->operand_count; i++)
    kerf_add_ref(s, step, kerf_place_dense(s, op->operands[i]));
  for (int i = 0; i < op->result_count; i++)
    kerf_add_ref(s, step, kerf_allocate(s, op->results[i]));
  kerf_emit_step(s, step);
  return step;
}
