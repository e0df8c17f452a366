// A runner's inputs: setting them, and refusing bad ones before anything runs.
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "runtime/runner/runner.h"

static bool is_index_type(kerf_dtype dtype) { return dtype == KERF_I32 || dtype == KERF_I64; }

static bool is_well_formed(const kerf_type *type) {
  return (unsigned)type->dtype < KERF_DTYPE_COUNT && (unsigned)type->shape.rank <= KERF_MAX_RANK;
}

static bool is_aligned(const kerf_tensor *tensor) {
  return (uintptr_t)tensor->data % kerf_dtype_size(tensor->type.dtype) == 0;
}

kerf_status kerf_tensor_admit(const kerf_tensor *tensor) {
  if (!is_well_formed(&tensor->type)) return KERF_ERROR(KERF_INVALID, "a tensor has no valid type");
  KERF_TRY(kerf_shape_verify(&tensor->type.shape, (kerf_loc){0}));
  if (is_aligned(tensor)) return NULL;
  return KERF_ERROR(KERF_INVALID, "a tensor is not aligned for its elements");
}

kerf_status kerf_slot_admit(const kerf_slot *slot, const kerf_type *type, const char *role,
                            kerf_loc loc) {
  if (!is_well_formed(type))
    return KERF_ERROR_AT(loc, KERF_INVALID, "the %s '%s' has no valid type", role, slot->name);
  KERF_TRY_IN(kerf_shape_verify(&type->shape, loc), "checking the %s '%s'", role, slot->name);
  const kerf_type *wanted = slot->port ? &slot->port->type : &slot->declared->type;
  bool any_index = slot->port && slot->port->any_index_type;
  if ((type->dtype == wanted->dtype || (any_index && is_index_type(type->dtype))) &&
      kerf_shape_admits(&wanted->shape, &type->shape))
    return NULL;
  return KERF_ERROR_AT(loc, KERF_INVALID, "the %s '%s' is %s, but the model takes %s%s", role,
                       slot->name, KERF_TYPE_TEXT(type), KERF_TYPE_TEXT(wanted),
                       any_index ? " (i32 or i64)" : "");
}

kerf_status kerf_slot_settle_type(const kerf_slot *slot, const kerf_type *type, const char *role,
                                  kerf_type *out) {
  *out = type ? *type : slot->port ? slot->port->type : slot->declared->type;
  if (type || kerf_shape_is_static(&out->shape))
    return kerf_slot_admit(slot, out, role, (kerf_loc){0});
  return KERF_ERROR(KERF_INVALID, "the model takes %s for the %s '%s', so give its whole type",
                    KERF_TYPE_TEXT(out), role, slot->name);
}

kerf_status kerf_slot_admit_tensor(const kerf_slot *slot, const kerf_tensor *tensor,
                                   const char *role) {
  KERF_TRY(kerf_slot_admit(slot, &tensor->type, role, (kerf_loc){0}));
  if (is_aligned(tensor)) return NULL;
  return KERF_ERROR(KERF_INVALID, "the %s '%s' is not aligned for its elements", role, slot->name);
}

static kerf_status find_free_argument(const kerf_runner *runner, int *argument) {
  int count = runner->function->arg_count;
  for (*argument = 0; *argument < count; ++*argument) {
    const kerf_slot *slot = kerf_argument_slot(runner, *argument);
    if (runner->function->args[*argument].is_ignored) continue;
    if (slot->filling == KERF_UNFILLED && (slot->port || !slot->declared->read)) return NULL;
  }
  return KERF_ERROR(KERF_INVALID, "too many inputs: '%s' takes %d argument%s",
                    runner->function->name, count, count == 1 ? "" : "s");
}

static kerf_status check_takes_input(const kerf_runner *runner, const kerf_slot *slot) {
  if (slot->filling == KERF_BY_WEIGHT)
    return KERF_ERROR(KERF_INVALID, "'%s' is given twice: as a weight and as an input", slot->name);
  if (slot->port && !kerf_slot_is_bound(slot)) return NULL;
  if (!slot->weight.is_mutable && !slot->handle)
    return KERF_ERROR(KERF_INVALID, "'%s' is a variable, so it takes a weight and not an input",
                      slot->name);
  if (runner->usage.compiles == 0) return NULL;
  return KERF_ERROR(KERF_INVALID, "'%s' takes its first value before the runner has compiled",
                    slot->name);
}

kerf_status kerf_runner_set_input(kerf_runner *runner, const char *name,
                                  const kerf_tensor *tensor) {
  int index;
  char numbered[sizeof "arg-2147483648"];
  if (!name) {
    KERF_TRY(find_free_argument(runner, &index));
    (void)snprintf(numbered, sizeof numbered, "arg%d", index);
    name = numbered;
  }
  kerf_slot *slot;
  KERF_TRY(kerf_find_slot(runner, name, (kerf_loc){0}, &slot));
  KERF_TRY(check_takes_input(runner, slot));
  if (tensor) KERF_TRY(kerf_slot_admit_tensor(slot, tensor, "input"));
  if (tensor && tensor->data && slot->terms.handover.is_sharded)
    return KERF_ERROR(KERF_INVALID, "the input '%s' is sharded, so each rank gives its own shards",
                      slot->name);
  KERF_TRY(kerf_slot_keep_name(runner, slot, tensor ? name : slot->name));
  slot->filling = tensor ? KERF_BY_INPUT : KERF_UNFILLED;
  slot->input = tensor ? *tensor : (kerf_tensor){0};
  // A plan needs the type now. The values reach all ranks at the first compile.
  if (slot->declared || kerf_slot_is_bound(slot))
    kerf_slot_assign(runner, slot, tensor ? &(kerf_variable){.type = tensor->type} : NULL);
  return NULL;
}

// An input or a shard of one, and the values that it may hold.
typedef struct bounded {
  const char *name;
  const kerf_tensor *tensor;
  const int64_t *corner;
  kerf_dtype stored;
  const char *range_of;
  int64_t range, below_zero;
} bounded;

static kerf_status out_of_range(kerf_arena *scratch, const bounded *input, int64_t offset) {
  const kerf_shape *shape = &input->tensor->type.shape;
  int64_t strides[KERF_MAX_RANK];
  kerf_shape_strides(shape, strides);
  kerf_text position = {.arena = scratch};
  kerf_text_printf(&position, "%s", input->name);
  for (int d = 0; d < shape->rank; d++)
    kerf_text_printf(&position, "%s%" PRId64 "%s", d ? ", " : "[",
                     input->corner[d] + offset / strides[d] % shape->dims[d],
                     d + 1 == shape->rank ? "]" : "");
  return KERF_ERROR(KERF_INVALID, "%s is %" PRId64 ", which is outside %s (0 to %" PRId64 ")",
                    position.data, kerf_load(input->stored, input->tensor->data, offset).i,
                    input->range_of, input->range - 1);
}

static kerf_status out_of_range_guarded(const bounded *input, int64_t offset) {
  KERF_RETURN_GUARDED(scratch, out_of_range(scratch, input, offset));
}

static kerf_status check_range(const bounded *input) {
  int64_t count = kerf_shape_count(&input->tensor->type.shape);
  for (int64_t i = 0; i < count; i++)
    if (kerf_load(input->stored, input->tensor->data, i).u + (uint64_t)input->below_zero >=
        (uint64_t)(input->range + input->below_zero))
      return out_of_range_guarded(input, i);
  return NULL;
}

kerf_status kerf_check_values(const kerf_runner *runner, const kerf_slot *slot,
                              const kerf_tensor *tensor, const int64_t *corner) {
  kerf_dtype dtype = tensor->type.dtype;
  const kerf_port *port = slot->port;
  if (kerf_type_bytes(&tensor->type) == 0) return NULL;
  if (!tensor->data)
    return KERF_ERROR(KERF_INVALID, "the input '%s' has a type but no values", slot->name);
  if ((uintptr_t)tensor->data - (uintptr_t)runner->result_memory.at < runner->result_memory.bytes)
    return KERF_ERROR(KERF_INVALID,
                      "the input '%s' is an earlier result, which this run overwrites: copy it",
                      slot->name);
  if (dtype == KERF_BOOL)
    return check_range(&(bounded){slot->name, tensor, corner, KERF_U8, "a bool's values", 2});
  if (!port->range_of || !kerf_dtype_is_integer(dtype)) return NULL;
  return check_range(&(bounded){slot->name, tensor, corner, dtype, port->range_of, port->range,
                                port->counts_back * port->range});
}

kerf_status kerf_check_inputs(kerf_runner *runner, bool need_values) {
  static const int64_t origin[KERF_MAX_RANK];
  for (int i = 0; i < runner->function->arg_count; i++) {
    const kerf_slot *slot = &runner->slots[i];
    if (kerf_slot_lacks_input(slot)) return kerf_slot_is_missing(runner, slot);
    runner->signature[i].given = kerf_slot_is_input(slot);
    if (!runner->signature[i].given) continue;
    runner->signature[i].type = slot->input.type;
    if (need_values && !slot->terms.handover.is_sharded)
      KERF_TRY(kerf_check_values(runner, slot, &slot->input, origin));
  }
  return NULL;
}

void kerf_note_small_inputs(kerf_runner *runner) {
  for (int i = 0; i < runner->function->arg_count; i++) {
    const kerf_tensor *input = &runner->slots[i].input;
    kerf_known_value *value = &runner->signature[i].value;
    size_t bytes = kerf_type_bytes(&input->type);
    *value = (kerf_known_value){kerf_slot_is_input(&runner->slots[i]) && (input->data || !bytes) &&
                                bytes <= sizeof value->data};
    if (value->is_known && bytes) memcpy(value->data, input->data, bytes);
  }
}

kerf_status kerf_runner_let_go(kerf_runner *runner) {
  for (int i = 0; i < runner->function->arg_count; i++) {
    const kerf_slot *slot = kerf_argument_slot(runner, i);
    if (slot->filling == KERF_BY_INPUT && !slot->declared && !kerf_slot_is_bound(slot))
      KERF_TRY(kerf_runner_set_input(runner, slot->name, NULL));
  }
  for (int i = 0; i < runner->function->result_count; i++)
    kerf_status_free(kerf_runner_set_result(runner, i, NULL));  // Not all are returned whole.
  return NULL;
}
