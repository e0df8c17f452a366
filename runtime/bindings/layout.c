#include "runtime/bindings/layout.h"

#include "base/memory.h"
#include "runtime/bindings/state.h"

typedef struct surveyor {
  const kerf_runner *runner;
  kerf_arena *scratch, *arena;
  const kerf_plan *plan;
  int rank, ranks, devices_per_rank;
} surveyor;

// The boxes of one tensor are equal or apart, so their corners tell.
static bool is_same_box(const kerf_box *a, const kerf_box *b) {
  for (int d = 0; d < a->shape.rank; d++)
    if (a->start[d] != b->start[d]) return false;
  return true;
}

static const kerf_shard_info *describe_shard(const surveyor *s, const kerf_device_boxes *pieces,
                                             const kerf_box *box) {
  kerf_shard_info *shard = KERF_NEW(s->arena, kerf_shard_info, 1);
  shard->box = *box;
  bool *holds = KERF_NEW(s->scratch, bool, s->ranks);
  for (const kerf_device_box *piece = pieces->at; piece < pieces->at + pieces->count; piece++) {
    int rank = piece->device / s->devices_per_rank;
    if (holds[rank] || !is_same_box(&piece->box, box)) continue;
    holds[rank] = true;
    shard->replica += rank < s->rank;
    shard->replica_count++;
  }
  return shard;
}

static kerf_holding hold(const surveyor *s, const char *name, const kerf_type *type,
                         kerf_device_boxes pieces) {
  kerf_holding holding = {true, {name, *type}};
  KERF_ARRAY(const kerf_shard_info *) shards = {0};
  for (const kerf_device_box *piece = pieces.at; piece < pieces.at + pieces.count; piece++) {
    if (piece->device / s->devices_per_rank != s->rank) continue;
    int shard = 0;
    while (shard < shards.count && !is_same_box(&shards.at[shard]->box, &piece->box)) shard++;
    if (shard == shards.count) KERF_PUSH(s->arena, shards, describe_shard(s, &pieces, &piece->box));
    KERF_PUSH(s->arena, holding.holders, (kerf_shard_holder){piece->device, shard});
  }
  holding.tensors = KERF_NEW(s->arena, kerf_tensor, shards.count);
  for (int i = 0; i < shards.count; i++)
    holding.tensors[i].type = (kerf_type){type->dtype, shards.at[i]->box.shape};
  holding.info.shards = shards.at;
  holding.info.shard_count = kerf_shape_count(&type->shape) > 0 ? shards.count : 0;
  return holding;
}

// On the first device of each of the first `ranks`.
static kerf_device_boxes whole_on(const surveyor *s, const kerf_type *type, int ranks) {
  kerf_device_boxes pieces = {0};
  for (int rank = 0; rank < ranks; rank++)
    KERF_PUSH(s->scratch, pieces,
              (kerf_device_box){rank * s->devices_per_rank, .box.shape = type->shape});
  return pieces;
}

static kerf_holding hold_end(const surveyor *s, const char *name, const kerf_value *value,
                             kerf_end end) {
  return hold(s, name, &value->type,
              s->plan ? kerf_plan_pieces(s->scratch, s->plan, end) : whole_on(s, &value->type, 1));
}

static kerf_device_boxes pinned_pieces(const surveyor *s, const kerf_placed_variable *pin) {
  const kerf_stage *stage = &s->runner->stages.at[pin->stage];
  kerf_device_boxes pieces = {0};
  for (int m = 0; m < stage->device_count; m++) {
    kerf_box box = kerf_shard_box(&stage->mesh, &pin->sharding, &pin->variable->type.shape, m);
    if (kerf_shape_count(&box.shape) > 0)
      KERF_PUSH(s->scratch, pieces, (kerf_device_box){stage->devices[m], .box = box});
  }
  return pieces;
}

// State that the function has no use for is on no device, and every rank has all of it.
static void hold_state(const surveyor *s, kerf_holding *holdings) {
  const kerf_runner *runner = s->runner;
  for (int i = 0; i < runner->pinned.count; i++) {
    const kerf_slot *slot = kerf_slot_of(runner->pinned.at[i].variable);
    if (kerf_slot_has_state(slot))
      holdings[slot - runner->slots] =
          hold(s, slot->name, &slot->weight.type, pinned_pieces(s, &runner->pinned.at[i]));
  }
  for (int i = 0; i < runner->slot_count; i++) {
    const kerf_slot *slot = &runner->slots[i];
    if (kerf_slot_has_state(slot) && !holdings[i].exists)
      holdings[i] = hold(s, slot->name, &slot->weight.type,
                         whole_on(s, &slot->weight.type, s->plan ? s->ranks : 1));
  }
}

static void add_tie(kerf_ties *ties, int index, int shard, const kerf_type *type) {
  ties->at[ties->count] = (kerf_tie){index, shard};
  ties->tensors[ties->count++].type = *type;
}

static bool is_first_holder(const kerf_holding *holding, const kerf_shard_holder *holder) {
  const kerf_shard_holder *first = holding->holders.at;
  while (first->shard != holder->shard) first++;
  return first == holder;
}

// Devices may read one input together, but each needs memory of its own to work on a result in.
static kerf_ties tie(const surveyor *s, const kerf_holding *holdings, int count, bool are_results,
                     int extra) {
  int room = extra;
  for (int i = 0; i < count; i++) room += holdings[i].holders.count;
  kerf_ties ties = {0, KERF_NEW(s->arena, kerf_tie, room), KERF_NEW(s->arena, kerf_tensor, room),
                    KERF_NEW(s->arena, void *, room)};
  for (int local = 0; local < s->devices_per_rank; local++) {
    for (int i = 0; i < count; i++) {
      for (int k = 0; k < holdings[i].holders.count; k++) {
        const kerf_shard_holder *holder = &holdings[i].holders.at[k];
        if (holder->device % s->devices_per_rank != local) continue;
        bool is_spare = are_results && !is_first_holder(&holdings[i], holder);
        add_tie(&ties, i, is_spare ? KERF_SPARE : holder->shard,
                &holdings[i].tensors[holder->shard].type);
      }
    }
  }
  return ties;
}

static void lay_out_results(const surveyor *s, const kerf_graph *graph, kerf_layouts *out) {
  const kerf_function *function = s->runner->function;
  const kerf_values *values = &graph->body->results;
  out->results = KERF_NEW(s->arena, kerf_holding, function->result_count);
  kerf_end end = {true};
  for (int i = 0; i < function->result_count; i++) {
    if (s->runner->outlets[i].state) continue;
    out->results[i] = hold_end(s, function->results[i].name, values->at[end.index], end);
    end.index++;
  }
  // The reference gives the pairs of state as results too.
  int pairs = s->plan || s->rank > 0 ? 0 : 2 * graph->state_count;
  out->outs = tie(s, out->results, function->result_count, true, pairs);
  for (int i = 0; i < pairs; i++)
    add_tie(&out->outs, 0, KERF_SPARE, &values->at[end.index + i]->type);
  for (int i = 0; i < out->outs.count; i++) {
    out->outs.at[i].offset = out->result_bytes;
    out->result_bytes += kerf_align_up(kerf_type_bytes(&out->outs.tensors[i].type), KERF_ALIGNMENT);
  }
}

void kerf_lay_out(const kerf_runner *runner, kerf_arena *scratch, kerf_arena *arena,
                  const kerf_graph *graph, const kerf_plan *plan, kerf_layouts *out) {
  int ranks = kerf_session_size(runner->session);
  surveyor s = {runner,
                scratch,
                arena,
                plan,
                kerf_session_rank(runner->session),
                ranks,
                plan ? plan->device_count / ranks : 1};
  out->slots = KERF_NEW(arena, kerf_holding, runner->slot_count);
  kerf_end end = {false};
  for (int i = 0; i < runner->function->arg_count; i++) {
    if (!runner->signature[i].given) continue;
    out->slots[i] = hold_end(&s, runner->slots[i].name, graph->body->args.at[end.index], end);
    end.index++;
  }
  out->args = tie(&s, out->slots, runner->function->arg_count, false, 0);
  hold_state(&s, out->slots);  // Only now, so that a bound argument has no ties.
  lay_out_results(&s, graph, out);
}
