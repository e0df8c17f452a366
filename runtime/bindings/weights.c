// Binding weights to a runner's arguments and variables, by name.

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "runtime/runner/runner.h"

enum { LISTED_UNUSED = 3 };

void kerf_slot_assign(const kerf_runner *runner, kerf_slot *slot, const kerf_variable *value) {
  kerf_variable unfilled = {.type = slot->port ? slot->port->type : (kerf_type){0}};
  if (!value) value = slot->declared ? slot->declared : &unfilled;
  kerf_variable *weight = &slot->weight;
  weight->type = value->type;
  weight->loc = value->loc;
  weight->read = value->read;
  weight->identify = value->identify;
  weight->source = value->source;
  weight->reads_in_parts = value->reads_in_parts;
  kerf_free(slot->memory);
  slot->memory = NULL;
  if (!value->read && runner->options.flags & KERF_MAKE_UP_VALUES) kerf_synthesize_weight(slot);
}

static kerf_status keep_name(kerf_runner *runner, kerf_slot *slot, const char *name) {
  slot->given_as = kerf_arena_string(&runner->arena, name, strlen(name));
  return NULL;
}

kerf_status kerf_slot_keep_name(kerf_runner *runner, kerf_slot *slot, const char *name) {
  // Any argument may yet be bound as state.
  if (runner->usage.compiles > 0 || (!slot->port && !slot->weight.is_mutable)) return NULL;
  if (slot->given_as && strcmp(slot->given_as, name) == 0) return NULL;
  KERF_RETURN_GUARDED(scratch, keep_name(runner, slot, name));
}

static kerf_status bind(kerf_runner *runner, kerf_slot *slot, const char *name,
                        const kerf_variable *weight) {
  if (slot->filling != KERF_UNFILLED)
    return KERF_ERROR_AT(weight->loc, KERF_INVALID, "'%s' is given twice", slot->name);
  KERF_TRY(kerf_slot_admit(slot, &weight->type, "weight", weight->loc));
  slot->weight.is_mutable |= slot->is_frozen;
  slot->is_frozen = false;
  runner->state->is_current = false;
  KERF_TRY(kerf_slot_keep_name(runner, slot, name));
  slot->filling = KERF_BY_WEIGHT;
  kerf_slot_assign(runner, slot, weight);
  return NULL;
}

// The file stays open, so the value can be read again whenever it is asked for.
static kerf_status bind_stored(kerf_runner *runner, kerf_slot *slot, const char *name,
                               const kerf_variable *tensor) {
  KERF_TRY(kerf_tensor_usable(tensor));
  KERF_TRY(bind(runner, slot, name, tensor));
  slot->is_frozen = slot->weight.is_mutable && slot->weight.is_only_read;
  slot->weight.is_mutable &= !slot->is_frozen;
  runner->state->is_current = false;
  return NULL;
}

kerf_status kerf_slot_read_whole(kerf_slot *slot) {
  if (slot->memory) return NULL;
  const kerf_variable *weight = &slot->weight;
  void *memory = kerf_alloc(kerf_type_bytes(&weight->type));
  if (!memory) return kerf_out_of_memory();
  kerf_status status = weight->read(weight, &(kerf_box){.shape = weight->type.shape}, memory);
  if (status)
    kerf_free(memory);
  else
    slot->memory = memory;
  return status;
}

kerf_status kerf_read_frozen_weights(kerf_runner *runner) {
  kerf_status status = NULL;
  bool has_frozen = false;
  for (kerf_slot *slot = runner->slots; slot < runner->slots + runner->slot_count; slot++) {
    has_frozen |= slot->is_frozen;
    if (slot->is_frozen && !status && kerf_runner_leads(runner))
      status = kerf_slot_read_whole(slot);
  }
  return has_frozen ? kerf_world_agree(runner->session->world, status) : NULL;
}

static kerf_status bind_named_tensors(kerf_runner *runner, const kerf_tensor_file *file) {
  int used = 0;
  for (const kerf_variable *tensor = file->tensors; tensor < file->tensors + file->count;
       tensor++) {
    int index;
    KERF_TRY(kerf_names_find(&runner->names, tensor->name, tensor->loc, &index));
    if (index < 0) {
      KERF_PUSH(&runner->arena, runner->unused_weights, tensor->name);
      continue;
    }
    KERF_TRY(bind_stored(runner, &runner->slots[index], tensor->name, tensor));
    used++;
  }
  if (used > 0) return NULL;
  // It is the wrong file, and a model with weights of its own would quietly run on those.
  runner->unused_weights.count -= file->count;
  return kerf_status_while(
      kerf_names_unknown(&runner->names, file->tensors[0].name, file->tensors[0].loc),
      "looking for any tensor of the file that the model has a use for");
}

static kerf_status load_file(kerf_runner *runner, const char *path, const char *name) {
  KERF_TRY(kerf_require_uncompiled(runner, "weights"));
  if (!path) return KERF_ERROR(KERF_INVALID, "the weights' path is NULL");
  KERF_PUSH(&runner->arena, runner->files, NULL);
  kerf_tensor_file *file;
  KERF_TRY(kerf_tensor_file_open(path, &file));
  runner->files.at[runner->files.count - 1] = file;
  if (file->count == 0) return NULL;
  const kerf_variable *first = &file->tensors[0];
  if (first->name && name)
    return KERF_ERROR_IN(path, KERF_INVALID, "its tensors have names, so it cannot be '%s'", name);
  if (first->name) return bind_named_tensors(runner, file);
  if (!name) return KERF_ERROR_IN(path, KERF_INVALID, "its tensor has no name, and needs one");
  kerf_slot *slot;
  KERF_TRY(kerf_find_slot(runner, name, first->loc, &slot));
  return bind_stored(runner, slot, name, first);
}

static kerf_status load_file_guarded(kerf_runner *runner, const char *path, const char *name) {
  KERF_RETURN_GUARDED(scratch, load_file(runner, path, name));
}

kerf_status kerf_runner_load_weights(kerf_runner *runner, const char *path, const char *name) {
  KERF_USE_OWN_MODES;
  return kerf_session_agree(runner->session, load_file_guarded(runner, path, name));
}

static kerf_status set_weight(kerf_runner *runner, const char *name, const kerf_tensor *tensor) {
  KERF_TRY(kerf_require_uncompiled(runner, "weights"));
  if (!name || !tensor) return KERF_ERROR(KERF_INVALID, "a weight needs a name and a tensor");
  kerf_slot *slot;
  KERF_TRY(kerf_find_slot(runner, name, (kerf_loc){0}, &slot));
  KERF_TRY(kerf_slot_admit_tensor(slot, tensor, "weight"));
  kerf_variable weight = {.type = tensor->type};
  if (tensor->data || kerf_type_bytes(&tensor->type) == 0)
    kerf_variable_from_memory(&weight, tensor->data ? tensor->data : "", false);
  return bind(runner, slot, name, &weight);
}

kerf_status kerf_runner_set_weight(kerf_runner *runner, const char *name,
                                   const kerf_tensor *tensor) {
  KERF_USE_OWN_MODES;
  return kerf_session_agree(runner->session, set_weight(runner, name, tensor));
}

static kerf_status read_by_caller(const kerf_variable *self, const kerf_box *box, void *out) {
  const kerf_slot *slot = kerf_slot_of(self);
  KERF_TRY_IN(slot->reader(slot->reader_context, box, out), "reading '%s'", slot->name);
  return NULL;
}

static kerf_status set_reader(kerf_runner *runner, const char *name, const kerf_type *type,
                              kerf_box_reader read, void *context) {
  static const uint64_t zero = 0;
  KERF_TRY(kerf_require_uncompiled(runner, "weights"));
  kerf_slot *slot;
  KERF_TRY(kerf_find_slot(runner, name, (kerf_loc){0}, &slot));
  kerf_variable weight = {.read = read_by_caller};
  KERF_TRY(kerf_slot_settle_type(slot, type, "weight", &weight.type));
  if (!read) kerf_variable_from_memory(&weight, &zero, true);
  if (slot->filling == KERF_BY_WEIGHT || slot->weight.is_mutable) slot->filling = KERF_UNFILLED;
  KERF_TRY(bind(runner, slot, name, &weight));
  slot->reader = read;
  slot->reader_context = context;
  return NULL;
}

kerf_status kerf_runner_set_weight_reader(kerf_runner *runner, const char *name,
                                          const kerf_type *type, kerf_box_reader read,
                                          void *context) {
  KERF_USE_OWN_MODES;
  return kerf_session_agree(runner->session, set_reader(runner, name, type, read, context));
}

uint64_t kerf_hash_fillings(const kerf_runner *runner) {
  uint64_t hash = 0;
  for (int i = 0; i < runner->slot_count; i++) {
    const kerf_slot *slot = &runner->slots[i];
    bool facts[] = {slot->filling == KERF_BY_WEIGHT, slot->weight.read != NULL};
    hash = kerf_hash(hash, facts, sizeof facts);
  }
  return hash;
}

static kerf_status notice_unused(kerf_arena *scratch, const kerf_runner *runner) {
  int count = runner->unused_weights.count;
  kerf_text names = {.arena = scratch};
  for (int i = 0; i < count && i < LISTED_UNUSED; i++)
    kerf_text_printf(&names, "%s'%s'", i ? ", " : "", runner->unused_weights.at[i]);
  kerf_notify(&runner->session->announcer, "%d unused tensor%s in the weights: %s%s", count,
              count == 1 ? "" : "s", names.data, count > LISTED_UNUSED ? ", ..." : "");
  return NULL;
}

static kerf_status notice_unused_guarded(const kerf_runner *runner) {
  KERF_RETURN_GUARDED(scratch, notice_unused(scratch, runner));
}

void kerf_notice_unused_weights(const kerf_runner *runner) {
  if (runner->unused_weights.count) kerf_status_free(notice_unused_guarded(runner));
}

static kerf_status report_missing(kerf_arena *scratch, const kerf_runner *runner,
                                  const kerf_slot *slot) {
  kerf_text text = {.arena = scratch};
  const char *lack = kerf_slot_is_bound(slot)     ? "first value was given for the argument"
                     : slot->port || slot->handle ? "value was given for the argument"
                     : slot->weight.is_mutable    ? "first value was given for the variable"
                                                  : "weights hold the variable";
  kerf_text_printf(&text, "no %s '%s' (%s)", lack, slot->name,
                   KERF_TYPE_TEXT(slot->port ? &slot->port->type : &slot->weight.type));
  int others = 0;
  for (const kerf_slot *next = slot + 1; next < runner->slots + runner->function->arg_count; next++)
    others += kerf_slot_lacks_input(next);
  if (others) kerf_text_printf(&text, ", nor for %d more", others);
  if (runner->unused_weights.count)
    kerf_text_printf(&text, "; the nearest unused weights: %s",
                     kerf_nearest_names(scratch, slot->name, runner->unused_weights.at,
                                        runner->unused_weights.count));
  return KERF_ERROR_IN(runner->model->path, KERF_INVALID, "%s", text.data);
}

kerf_status kerf_slot_is_missing(const kerf_runner *runner, const kerf_slot *slot) {
  KERF_RETURN_GUARDED(scratch, report_missing(scratch, runner, slot));
}
