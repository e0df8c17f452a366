#include "runtime/bindings/state.h"

#include <string.h>

#include "base/memory.h"
#include "graph/ops/common/walk.h"
#include "graph/passes/analysis.h"
#include "runtime/runner/executable.h"

// What rank 0 says of a variable that an input may fill.
typedef struct offer {
  bool given, has_data;
  kerf_type type;
} offer;

static void take_memory(kerf_slot *slot, void *memory) {
  slot->memory = memory;
  kerf_variable_from_memory(&slot->weight, memory, false);
}

static kerf_status share_first_value(kerf_runner *runner, kerf_slot *slot) {
  kerf_world *world = runner->session->world;
  offer o = {slot->filling == KERF_BY_INPUT, slot->input.data != NULL, slot->input.type};
  KERF_TRY(kerf_world_broadcast(world, &o, sizeof o));
  if (slot->filling == KERF_BY_WEIGHT) return NULL;
  kerf_slot_assign(runner, slot, o.given ? &(kerf_variable){.type = o.type} : NULL);
  if (!o.given) return NULL;
  size_t bytes = kerf_type_bytes(&o.type);
  if (!o.has_data && bytes > 0) return NULL;
  void *memory = kerf_alloc(bytes);
  if (memory) take_memory(slot, memory);
  if (memory && bytes && kerf_runner_leads(runner)) memcpy(memory, slot->input.data, bytes);
  KERF_TRY(kerf_world_agree(world, memory ? NULL : kerf_out_of_memory()));
  return kerf_world_broadcast(world, memory, bytes);
}

kerf_status kerf_share_first_values(kerf_runner *runner) {
  for (kerf_slot *slot = runner->slots; slot < runner->slots + runner->slot_count; slot++)
    if (slot->weight.is_mutable || slot->handle) KERF_TRY(share_first_value(runner, slot));
  return NULL;
}

kerf_status kerf_require_values(kerf_runner *runner, kerf_arena *scratch, const kerf_graph *graph) {
  static const uint64_t zero = 0;
  const kerf_block *body = graph->body;
  int *reads = kerf_count_uses(scratch, graph);
  for (int i = kerf_own_result_count(graph); i < body->results.count; i += 2)
    reads[body->results.at[i]->id]--;
  for (int i = 0; i < body->ops.count; i++) {
    const kerf_op *op = body->ops.at[i];
    if (op->code != KERF_OP_VARIABLE) continue;
    kerf_slot *slot = kerf_slot_of(op->attrs->variable.source);
    slot->is_used = true;
    if (slot->weight.read) continue;
    if (reads[op->results[0]->id] > 0) return kerf_slot_is_missing(runner, slot);
    kerf_variable_from_memory(&slot->weight, &zero, true);
  }
  return NULL;
}

static kerf_status hold_whole(kerf_slot *slot) {
  if (slot->memory) return NULL;
  KERF_TRY(kerf_slot_read_whole(slot));
  take_memory(slot, slot->memory);
  return NULL;
}

kerf_status kerf_hold_state(kerf_runner *runner) {
  for (kerf_slot *slot = runner->slots; slot < runner->slots + runner->slot_count; slot++)
    if (kerf_slot_has_state(slot)) KERF_TRY(hold_whole(slot));
  return NULL;
}

void kerf_update_state(const kerf_graph *graph, const kerf_tensor *results) {
  for (int i = kerf_own_result_count(graph); i < graph->body->results.count; i += 2) {
    const kerf_slot *slot = kerf_slot_of(graph->body->results.at[i]->op->attrs->variable.source);
    memcpy(slot->memory, results[i + 1].data, kerf_type_bytes(&results[i + 1].type));
  }
}

static kerf_status gather_state(kerf_runner *runner) {
  if (!runner->reader) KERF_TRY(kerf_runner_make_reader(runner));
  return kerf_rank_program_run(runner->reader->program, NULL, runner->reader->gathered, NULL);
}

kerf_status kerf_runner_read_variables(kerf_runner *runner,
                                       void (*visit)(void *context, const char *name,
                                                     const kerf_tensor *value),
                                       void *context) {
  KERF_USE_OWN_MODES;
  if (runner->usage.compiles == 0)
    return KERF_ERROR(KERF_INVALID, "variables cannot be read before the runner has compiled");
  bool reference = runner->options.flags & KERF_REFERENCE;
  KERF_TRY(kerf_read_frozen_weights(runner));
  int count = 0;
  for (const kerf_slot *slot = runner->slots; slot < runner->slots + runner->slot_count; slot++) {
    if (!kerf_slot_has_state(slot) && !slot->is_frozen) continue;
    bool is_gathered = !reference && !slot->is_frozen;
    if (is_gathered && count++ == 0) KERF_TRY(gather_state(runner));
    if (!kerf_runner_leads(runner)) continue;
    kerf_tensor value = {slot->weight.type,
                         is_gathered ? runner->reader->gathered[count - 1] : slot->memory};
    visit(context, slot->given_as ? slot->given_as : slot->name, &value);
  }
  return NULL;
}

static kerf_status bind_state(kerf_runner *runner, const char *name, int index) {
  KERF_TRY(kerf_require_uncompiled(runner, "the state's bindings"));
  kerf_slot *slot;
  KERF_TRY(kerf_find_slot(runner, name, (kerf_loc){0}, &slot));
  KERF_TRY(kerf_require_result(runner, index));
  kerf_outlet *outlet = &runner->outlets[index];
  if (!slot->port)
    return KERF_ERROR(KERF_INVALID, "'%s' is a variable, and only an argument can be bound", name);
  if (kerf_slot_is_bound(slot))
    return KERF_ERROR(KERF_INVALID, "'%s' is bound to result %d already", slot->name,
                      slot->bound_result);
  if (outlet->state)
    return KERF_ERROR(KERF_INVALID, "result %d is bound to '%s' already", index,
                      outlet->state->name);
  if (slot->terms.handover.is_sharded || outlet->terms.handover.is_sharded)
    return KERF_ERROR(KERF_INVALID, "'%s' or result %d goes by shards, so they cannot be state",
                      slot->name, index);
  outlet->state = slot;
  slot->bound_result = index;
  slot->weight.is_mutable = true;
  runner->state->is_current = false;
  kerf_variable first = {.type = slot->input.type};
  if (slot->filling != KERF_BY_WEIGHT)
    kerf_slot_assign(runner, slot, slot->filling == KERF_BY_INPUT ? &first : NULL);
  return NULL;
}

kerf_status kerf_runner_bind_state(kerf_runner *runner, const char *name, int index) {
  KERF_USE_OWN_MODES;
  return kerf_session_agree(runner->session, bind_state(runner, name, index));
}

// The list is made again when it is first needed after a change.
static const kerf_state_list *state_list(const kerf_runner *runner) {
  kerf_state_list *list = runner->state;
  if (list->is_current) return list;
  *list = (kerf_state_list){list->slots, .is_current = true};
  for (int i = 0; i < runner->slot_count; i++)
    if (runner->slots[i].weight.is_mutable) list->slots[list->count++] = &runner->slots[i];
  return list;
}

int kerf_runner_state_count(const kerf_runner *runner) { return state_list(runner)->count; }

static kerf_slot *state_slot(const kerf_runner *runner, int state) {
  const kerf_state_list *list = state_list(runner);
  return state >= 0 && state < list->count ? list->slots[state] : NULL;
}

static void drop_reader(kerf_runner *runner) {
  kerf_executable_destroy(runner->reader);
  runner->reader = NULL;
}

kerf_status kerf_runner_gather_state(kerf_runner *runner, int state, void *out) {
  KERF_USE_OWN_MODES;
  const kerf_slot *slot = state_slot(runner, state);
  if (!slot || !kerf_slot_has_state(slot) || runner->usage.compiles == 0)
    return KERF_ERROR(KERF_INVALID, "the runner has no state %d with a value, or has not compiled",
                      state);
  bool reference = runner->options.flags & KERF_REFERENCE;
  drop_reader(runner);
  runner->read_alone = slot;
  kerf_status status = reference ? NULL : gather_state(runner);
  runner->read_alone = NULL;
  size_t bytes = kerf_type_bytes(&slot->weight.type);
  if (!status && kerf_runner_leads(runner) && bytes > 0)
    memcpy(out, reference ? slot->memory : runner->reader->gathered[0], bytes);
  drop_reader(runner);
  return status;
}

static const kerf_holding *holding_of(const kerf_runner *runner, const kerf_slot *slot) {
  static const kerf_holding nothing;
  if (runner->executables.count == 0) return &nothing;
  return &runner->executables.at[0]->layouts.slots[slot - runner->slots];
}

const kerf_layout_info *kerf_runner_state_layout(const kerf_runner *runner, int state) {
  kerf_slot *slot = state_slot(runner, state);
  if (!slot) return NULL;
  slot->layout = holding_of(runner, slot)->info;
  slot->layout.name = slot->name;
  slot->layout.type = slot->weight.type;
  slot->layout.given_as = slot->given_as ? slot->given_as : slot->name;
  slot->layout.has_value =
      slot->weight.read || (slot->filling == KERF_BY_INPUT && slot->input.data);
  return &slot->layout;
}

// For state that a device has no use for, and under the reference.
static kerf_status copy_in_slot(kerf_slot *slot, const kerf_box *box, void *host, bool writes) {
  if (!writes) return slot->weight.read(&slot->weight, box, host);
  KERF_TRY(hold_whole(slot));
  kerf_tensor shard = {{slot->weight.type.dtype, box->shape}, host};
  kerf_strided from = kerf_strided_of(&shard, NULL);
  kerf_strided to = kerf_strided_of(&(kerf_tensor){slot->weight.type, slot->memory}, box->start);
  kerf_copy_strided(&shard.type, &to, &from);
  return NULL;
}

static kerf_status copy_shard(kerf_runner *runner, int state, int shard, void *host, bool writes) {
  kerf_slot *slot = state_slot(runner, state);
  if (!slot) return KERF_ERROR(KERF_INVALID, "the runner has no state %d", state);
  const kerf_holding *holding = holding_of(runner, slot);
  if (shard < 0 || shard >= holding->info.shard_count)
    return KERF_ERROR(KERF_INVALID, "this rank has no shard %d of '%s'%s", shard, slot->name,
                      runner->usage.compiles ? "" : " before the runner has compiled");
  if (!host) return KERF_ERROR(KERF_INVALID, "the memory for '%s' is NULL", slot->name);
  for (int i = 0; i < holding->holders.count; i++) {
    const kerf_shard_holder *holder = &holding->holders.at[i];
    if (holder->shard != shard) continue;
    bool is_held = false;
    if (runner->engine)
      KERF_TRY(kerf_engine_copy_state(runner->engine, &slot->weight, holder->device, host, writes,
                                      &is_held));
    if (!is_held) KERF_TRY(copy_in_slot(slot, &holding->info.shards[shard]->box, host, writes));
    if (!writes) break;
  }
  return NULL;
}

kerf_status kerf_runner_read_state_shard(kerf_runner *runner, int state, int shard, void *out) {
  KERF_USE_OWN_MODES;
  return copy_shard(runner, state, shard, out, false);
}

kerf_status kerf_runner_write_state_shard(kerf_runner *runner, int state, int shard,
                                          const void *data) {
  KERF_USE_OWN_MODES;
  return copy_shard(runner, state, shard, (void *)data, true);
}
