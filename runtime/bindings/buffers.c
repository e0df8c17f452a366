#include "runtime/bindings/buffers.h"

#include <string.h>

static const kerf_tensor *lent(const kerf_terms *terms, int shard) {
  bool is_set = shard >= 0 && shard < terms->tensors.count && terms->tensors.at[shard].data;
  return is_set ? &terms->tensors.at[shard] : NULL;
}

bool kerf_lends_results(const kerf_runner *runner) {
  for (int i = 0; i < runner->function->result_count; i++)
    if (lent(&runner->outlets[i].terms, 0)) return true;
  return false;
}

static kerf_status check_shard(const kerf_runner *runner, const kerf_slot *slot,
                               const kerf_holding *holding, int shard) {
  const kerf_tensor *given = lent(&slot->terms, shard);
  const kerf_type *wanted = &holding->tensors[shard].type;
  int rank = kerf_session_rank(runner->session);
  if (!given)
    return KERF_ERROR(KERF_INVALID, "rank %d has not given its shard %d of '%s', which is %s", rank,
                      shard, slot->name, KERF_TYPE_TEXT(wanted));
  if (!kerf_type_equal(&given->type, wanted))
    return KERF_ERROR(KERF_INVALID, "rank %d gives %s as its shard %d of '%s', which is %s", rank,
                      KERF_TYPE_TEXT(&given->type), shard, slot->name, KERF_TYPE_TEXT(wanted));
  return kerf_check_values(runner, slot, given, holding->info.shards[shard]->box.start);
}

static kerf_status point_at_inputs(const kerf_runner *runner, const kerf_layouts *layouts) {
  const kerf_ties *args = &layouts->args;
  for (int i = 0; i < args->count; i++) {
    const kerf_tie *tie = &args->at[i];
    const kerf_slot *slot = &runner->slots[tie->index];
    const kerf_holding *holding = &layouts->slots[tie->index];
    bool is_shard = slot->terms.handover.is_sharded && holding->info.shard_count > 0;
    if (is_shard) KERF_TRY(check_shard(runner, slot, holding, tie->shard));
    args->data[i] = args->tensors[i].data =
        is_shard ? slot->terms.tensors.at[tie->shard].data : slot->input.data;
  }
  return NULL;
}

static bool overlap(const kerf_tensor *a, const kerf_tensor *b) {
  uintptr_t from_a = (uintptr_t)a->data, from_b = (uintptr_t)b->data;
  size_t bytes_a = kerf_type_bytes(&a->type), bytes_b = kerf_type_bytes(&b->type);
  return bytes_a && bytes_b && from_a < from_b + bytes_b && from_b < from_a + bytes_a;
}

static kerf_status check_apart(const kerf_runner *runner, const kerf_layouts *layouts, int out) {
  const kerf_ties *args = &layouts->args, *outs = &layouts->outs;
  for (int i = 0; i < args->count; i++)
    if (overlap(&outs->tensors[out], &args->tensors[i]))
      return KERF_ERROR(KERF_INVALID, "the memory for result %d overlaps the input '%s'",
                        outs->at[out].index, runner->slots[args->at[i].index].name);
  for (int i = 0; i < outs->count; i++)
    if (i != out && overlap(&outs->tensors[out], &outs->tensors[i]))
      return KERF_ERROR(KERF_INVALID, "the memory for result %d overlaps that of result %d",
                        outs->at[out].index, outs->at[i].index);
  return NULL;
}

static const kerf_tensor *lent_for(const kerf_runner *runner, const kerf_tie *out) {
  return out->shard == KERF_SPARE ? NULL : lent(&runner->outlets[out->index].terms, out->shard);
}

kerf_status kerf_point_at_buffers(const kerf_runner *runner, const kerf_layouts *layouts) {
  KERF_TRY(point_at_inputs(runner, layouts));
  const kerf_ties *outs = &layouts->outs;
  for (int i = 0; i < outs->count; i++) {
    const kerf_tie *tie = &outs->at[i];
    const kerf_tensor *given = lent_for(runner, tie);
    if (given && !kerf_type_equal(&given->type, &outs->tensors[i].type))
      return KERF_ERROR(KERF_INVALID, "rank %d gives %s as the memory for result %d, and needs %s",
                        kerf_session_rank(runner->session), KERF_TYPE_TEXT(&given->type),
                        tie->index, KERF_TYPE_TEXT(&outs->tensors[i].type));
    void *own = runner->result_memory.at + tie->offset, *data = given ? given->data : own;
    outs->tensors[i].data = data;
    outs->data[i] = runner->result_memory.device->facts.kind == KERF_ON_CPU ? data : own;
    if (tie->shard != KERF_SPARE) layouts->results[tie->index].tensors[tie->shard].data = data;
  }
  for (int i = 0; i < outs->count; i++)
    if (lent_for(runner, &outs->at[i])) KERF_TRY(check_apart(runner, layouts, i));
  return NULL;
}

void kerf_deliver_results(const kerf_layouts *layouts) {
  const kerf_ties *outs = &layouts->outs;
  for (int i = 0; i < outs->count; i++)
    if (outs->data[i] != outs->tensors[i].data)
      memcpy(outs->tensors[i].data, outs->data[i], kerf_type_bytes(&outs->tensors[i].type));
}
