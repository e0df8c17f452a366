// The API for inputs and results that stay sharded, and for results in the caller's memory.
#include <string.h>

#include "runtime/planning/choose.h"
#include "runtime/runner/executable.h"

enum { MOST_SHARDS = 1 << 16 };  // Of one tensor on one rank.

// A split over one axis is enough to say what the mesh is, if nothing else does.
static kerf_status imply_mesh(kerf_runner *runner, const kerf_named_sharding *split) {
  if (kerf_mesh_is_stated(runner) || split->axis_count == 0) return NULL;
  if (split->axis_count > 1)
    return KERF_ERROR(KERF_INVALID,
                      "a split over several axes needs a mesh that gives their sizes");
  kerf_mesh *mesh = KERF_NEW(&runner->arena, kerf_mesh, 1);
  const char *text = kerf_arena_printf(&runner->arena, "%s=%d", split->names[0],
                                       kerf_session_size(runner->session));
  KERF_TRY(kerf_mesh_parse(&runner->arena, text, mesh));
  runner->asked_mesh = mesh;
  return NULL;
}

static kerf_status make_sharded(kerf_runner *runner, const char *name, const char *text,
                                kerf_terms *terms) {
  kerf_named_sharding *split = text ? KERF_NEW(&runner->arena, kerf_named_sharding, 1) : NULL;
  if (split) KERF_TRY(kerf_parse_named_sharding(&runner->arena, text, split));
  if (split) KERF_TRY(imply_mesh(runner, split));
  terms->handover = (kerf_handover){true, split, name};
  runner->has_shards = true;
  return NULL;
}

static kerf_status shard_input(kerf_runner *runner, const char *name, const kerf_type *type,
                               const char *split) {
  KERF_TRY(kerf_require_uncompiled(runner, "what is sharded"));
  kerf_slot *slot;
  KERF_TRY(kerf_find_slot(runner, name, (kerf_loc){0}, &slot));
  if (!slot->port || kerf_slot_is_bound(slot) || slot->filling == KERF_BY_WEIGHT)
    return KERF_ERROR(KERF_INVALID, "'%s' is a weight or state, and not an input", slot->name);
  kerf_tensor whole = {0};
  KERF_TRY(kerf_slot_settle_type(slot, type, "input", &whole.type));
  KERF_TRY(make_sharded(runner, slot->name, split, &slot->terms));
  slot->filling = KERF_BY_INPUT;
  slot->input = whole;
  return NULL;
}

static kerf_status shard_input_guarded(kerf_runner *runner, const char *name, const kerf_type *type,
                                       const char *split) {
  KERF_RETURN_GUARDED(scratch, shard_input(runner, name, type, split));
}

kerf_status kerf_runner_shard_input(kerf_runner *runner, const char *name, const kerf_type *type,
                                    const char *split) {
  KERF_USE_OWN_MODES;
  return kerf_session_agree(runner->session, shard_input_guarded(runner, name, type, split));
}

static kerf_status require_returned(const kerf_runner *runner, int index) {
  KERF_TRY(kerf_require_result(runner, index));
  const kerf_slot *state = runner->outlets[index].state;
  if (!state) return NULL;
  return KERF_ERROR(KERF_INVALID, "result %d is bound to '%s', so it is not returned", index,
                    state->name);
}

static kerf_status shard_result(kerf_runner *runner, int index, const char *split) {
  KERF_TRY(kerf_require_uncompiled(runner, "what is sharded"));
  KERF_TRY(require_returned(runner, index));
  return make_sharded(runner, kerf_arena_printf(&runner->arena, "result%d", index), split,
                      &runner->outlets[index].terms);
}

static kerf_status shard_result_guarded(kerf_runner *runner, int index, const char *split) {
  KERF_RETURN_GUARDED(scratch, shard_result(runner, index, split));
}

kerf_status kerf_runner_shard_result(kerf_runner *runner, int index, const char *split) {
  KERF_USE_OWN_MODES;
  return kerf_session_agree(runner->session, shard_result_guarded(runner, index, split));
}

static uint64_t hash_handover(uint64_t hash, const kerf_handover *handover) {
  const kerf_named_sharding *split = handover->split;
  int facts[] = {handover->is_sharded, split ? split->axis_count : -1};
  hash = kerf_hash(hash, facts, sizeof facts);
  for (int i = 0; split && i < split->axis_count; i++)
    hash = kerf_hash(kerf_hash(hash, &split->dims[i], sizeof(int)), split->names[i],
                     strlen(split->names[i]));
  return hash;
}

uint64_t kerf_hash_terms(const kerf_runner *runner) {
  uint64_t hash = 0;
  for (int i = 0; i < runner->function->arg_count; i++)
    hash = hash_handover(hash, &runner->slots[i].terms.handover);
  for (int i = 0; i < runner->function->result_count; i++) {
    const kerf_outlet *outlet = &runner->outlets[i];
    ptrdiff_t state = outlet->state ? outlet->state - runner->slots : -1;
    hash = hash_handover(kerf_hash(hash, &state, sizeof state), &outlet->terms.handover);
  }
  return hash;
}

static kerf_status grow(kerf_runner *runner, kerf_terms *terms, int count) {
  while (terms->tensors.count < count) KERF_PUSH(&runner->arena, terms->tensors, (kerf_tensor){0});
  return NULL;
}

static kerf_status grow_guarded(kerf_runner *runner, kerf_terms *terms, int count) {
  KERF_RETURN_GUARDED(scratch, grow(runner, terms, count));
}

// Its type is checked against the layout when it is run.
static kerf_status lend(kerf_runner *runner, kerf_terms *terms, int shard,
                        const kerf_tensor *tensor) {
  if (shard < 0 || shard >= (terms->handover.is_sharded ? MOST_SHARDS : 1))
    return KERF_ERROR(KERF_INVALID, "there is no shard %d", shard);
  if (tensor) KERF_TRY(kerf_tensor_admit(tensor));
  if (shard >= terms->tensors.count) KERF_TRY(grow_guarded(runner, terms, shard + 1));
  terms->tensors.at[shard] = tensor ? *tensor : (kerf_tensor){0};
  return NULL;
}

kerf_status kerf_runner_set_input_shard(kerf_runner *runner, const char *name, int shard,
                                        const kerf_tensor *tensor) {
  kerf_slot *slot;
  KERF_TRY(kerf_find_slot(runner, name, (kerf_loc){0}, &slot));
  // The one shard of a whole input is all of it.
  if (!slot->terms.handover.is_sharded && shard == 0 && kerf_runner_leads(runner))
    return kerf_runner_set_input(runner, name, tensor);
  if (!slot->terms.handover.is_sharded)
    return KERF_ERROR(KERF_INVALID, "the input '%s' is not sharded, so rank 0 gives all of it",
                      slot->name);
  KERF_TRY_IN(lend(runner, &slot->terms, shard, tensor), "setting the input '%s'", slot->name);
  return NULL;
}

kerf_status kerf_runner_set_result_shard(kerf_runner *runner, int index, int shard,
                                         const kerf_tensor *tensor) {
  KERF_TRY(require_returned(runner, index));
  KERF_TRY_IN(lend(runner, &runner->outlets[index].terms, shard, tensor), "setting result %d",
              index);
  return NULL;
}

kerf_status kerf_runner_set_result(kerf_runner *runner, int index, const kerf_tensor *tensor) {
  KERF_TRY(require_returned(runner, index));
  if (runner->outlets[index].terms.handover.is_sharded)
    return KERF_ERROR(KERF_INVALID, "result %d is sharded, so each rank sets its own shards",
                      index);
  return kerf_runner_set_result_shard(runner, index, 0, tensor);
}

const kerf_layout_info *kerf_runner_input_layout(const kerf_runner *runner, const char *name) {
  int index;
  kerf_status status = kerf_runner_find_argument(runner, name, &index);
  kerf_status_free(status);
  if (index < 0 || runner->executables.count == 0) return NULL;
  const kerf_executable *executable = runner->executables.at[0];
  return executable->signature[index].given ? &executable->layouts.slots[index].info : NULL;
}

static const kerf_holding *result_holding(const kerf_runner *runner, int index) {
  if (index < 0 || index >= runner->function->result_count || runner->executables.count == 0)
    return NULL;
  const kerf_holding *holding = &runner->executables.at[0]->layouts.results[index];
  return holding->exists ? holding : NULL;
}

const kerf_layout_info *kerf_runner_result_layout(const kerf_runner *runner, int index) {
  const kerf_holding *holding = result_holding(runner, index);
  return holding ? &holding->info : NULL;
}

const kerf_tensor *kerf_runner_result_shard(const kerf_runner *runner, int index, int shard) {
  const kerf_holding *holding = runner->has_results ? result_holding(runner, index) : NULL;
  return holding && shard >= 0 && shard < holding->info.shard_count ? &holding->tensors[shard]
                                                                    : NULL;
}

const kerf_tensor *kerf_runner_result(const kerf_runner *runner, int index) {
  const kerf_holding *holding = runner->has_results ? result_holding(runner, index) : NULL;
  if (!holding || runner->outlets[index].terms.handover.is_sharded) return NULL;
  return kerf_runner_leads(runner) ? holding->tensors : NULL;
}
