#include "partitioner/lower/operands.h"

#include "graph/passes/analysis.h"
#include "partitioner/core/factors.h"
#include "partitioner/lower/transfer.h"

// The longest chain of ops that is built again to get a value in another layout.
enum { MOST_REBUILT_OPS = 16 };
// A training step gathers a weight again, as for the backward pass, once it has gathered this many
// bytes of others. So it never holds them all.
enum { KEPT_GATHERED_BYTES = 8 << 20 };

// A value's shard on one stage, in one layout.
typedef struct version {
  int stage;
  const kerf_cut *layout;
  kerf_value *value;
  struct version *next;
  int64_t expires_at;  // By the lowering's `gathered_bytes`; 0 for never.
} version;

typedef struct kerf_lowered {
  version *versions;
  kerf_value *whole;  // Of an argument, on device 0.
  // Where it is defined. Its other versions are built there too, which keeps them out of loops.
  kerf_block *block;
  int64_t trips;
  kerf_moment moment;
  const kerf_local_op *partial;  // Until its batch is reduced.
  bool is_given;                 // An argument that comes in shards, and is not handed out.
} lowered;

static const kerf_stage *stage_at(const kerf_lowering *l, int stage) {
  return &l->plan->stages.at[stage];
}

// The lane after the stages' is that of the transfers, in which devices go by their own numbers.
static void enter_lane(kerf_lowering *l, int lane) {
  kerf_emitter *e = &l->e;
  l->channels[e->lane] = e->channel;
  e->lane = lane;
  e->channel = l->channels[lane];
  const kerf_stage *stage = lane < l->plan->stages.count ? stage_at(l, lane) : NULL;
  e->devices = stage ? stage->devices : NULL;
  e->device = stage ? kerf_stage_member(stage, l->device) : l->device;
  e->plan = e->device == 0 && (stage || !l->is_unlisted) ? l->listing : NULL;
}

void kerf_enter_stage(kerf_lowering *l, int stage) {
  l->stage = stage;
  l->e.grid = &l->staging->networks.at[stage]->grid;
  enter_lane(l, stage);
}

void kerf_lowering_init(kerf_lowering *l) {
  int stages = l->plan->stages.count;
  l->channels = KERF_NEW(l->e.scratch, int, stages + 1);
  l->e.other_lanes = stages > 1 ? stages : 0;
  l->e.trips = 1;
  l->timeline = (kerf_timeline){l->e.scratch, l->e.builder.block};
}

void kerf_lowering_start(kerf_lowering *l, const kerf_staging *staging) {
  l->staging = staging;
  l->values = KERF_NEW(l->e.scratch, lowered, staging->graph->value_count);
  l->region_map = KERF_NEW(l->e.scratch, kerf_value *, staging->graph->value_count);
  kerf_enter_stage(l, 0);
}

static kerf_value *add_version(kerf_lowering *l, const kerf_value *value, const kerf_cut *layout,
                               kerf_value *shard) {
  lowered *known = &l->values[value->id];
  version *made = KERF_NEW(l->e.scratch, version, 1);
  *made = (version){l->stage, layout, shard, known->versions};
  known->versions = made;
  return shard;
}

static const version *find_version(const kerf_lowering *l, const kerf_value *value, int stage,
                                   const kerf_cut *layout) {
  const kerf_grid *grid = &l->staging->networks.at[stage]->grid;
  for (const version *v = l->values[value->id].versions; v; v = v->next)
    if (v->stage == stage && kerf_layout_same(grid, v->layout, layout, value->type.shape.rank))
      return v;
  return NULL;
}

void kerf_defer(kerf_lowering *l, const kerf_value *value, kerf_value *whole) {
  l->values[value->id] = (lowered){NULL, whole, l->e.builder.block, l->e.trips, l->timeline.now};
}

void kerf_define(kerf_lowering *l, const kerf_value *value, kerf_value *shard) {
  if (l->keeps_annotations && value->op && value->op->code == KERF_OP_SHARD)
    shard = kerf_build(&l->e.builder, KERF_OP_SHARD, value->op->attrs, &shard, 1);
  if (l->keeps_annotations && value->sharding && shard) shard->sharding = value->sharding;
  kerf_defer(l, value, NULL);
  add_version(l, value, kerf_site_here(l, value)->layout, shard);
}

void kerf_define_given(kerf_lowering *l, const kerf_value *arg, const kerf_cut *layout,
                       kerf_value *shard) {
  const kerf_site *site = kerf_site_here(l, arg);
  kerf_shard given = {shard, site->shape, layout};
  kerf_define(l, arg, shard ? kerf_reshard(&l->e, &given, site->layout) : NULL);
  l->values[arg->id].is_given = true;
  if (find_version(l, arg, l->stage, layout)) return;
  size_t bytes = site->shape->rank * sizeof *layout;
  add_version(l, arg, kerf_arena_copy(l->e.scratch, layout, bytes), shard);
}

// Takes a tensor from how the node wrote it to `layout`.
static kerf_value *settle(kerf_lowering *l, const kerf_local_op *local, int tensor,
                          kerf_value *written, const kerf_cut *layout) {
  if (!kerf_takes_part(l) || !written) return written;
  const kerf_node *node = local->node;
  const kerf_site *site = node->tensors[tensor];
  kerf_cut now[KERF_MAX_RANK];
  kerf_node_layout(l->e.grid, node, local->cuts, tensor, now);
  kerf_shard shard = {written, site->shape, now, local->partial & ~site->owed,
                      node->rule->combiner};
  return kerf_build_convert(&l->e.builder, kerf_reshard(&l->e, &shard, layout),
                            site->value->type.dtype);
}

void kerf_define_result(kerf_lowering *l, const kerf_node *node, int tensor, kerf_value *written) {
  const kerf_site *site = node->tensors[tensor];
  kerf_define(l, site->value,
              settle(l, &(kerf_local_op){node, node->cuts}, tensor, written, site->layout));
}

static kerf_value *fetch(kerf_lowering *l, const kerf_value *value, const kerf_cut *layout,
                         int depth);

static kerf_value *fetch_operand(kerf_lowering *l, const kerf_node *node, const kerf_cut *cuts,
                                 int operand, int depth) {
  kerf_cut layout[KERF_MAX_RANK];
  kerf_node_layout(l->e.grid, node, cuts, operand, layout);
  return fetch(l, node->tensors[operand]->value, layout, depth);
}

// Where a total is added to a partial sum, all devices but one add zeros.
static void count_totals_once(kerf_lowering *l, const kerf_node *node, kerf_value **operands) {
  if (kerf_grid_origin(l->e.grid, node->owed, l->e.device) == l->e.device) return;
  for (int t = 0; t < node->operand_count; t++)
    if (!node->tensors[t]->owed)
      operands[t] = kerf_build_splat(&l->e.builder, &operands[t]->type, 0);
}

static kerf_local_op run_node(kerf_lowering *l, const kerf_node *node, const kerf_cut *cuts,
                              int depth) {
  kerf_value **tensors = KERF_NEW(l->e.scratch, kerf_value *, node->tensor_count);
  for (int t = 0; t < node->operand_count; t++) tensors[t] = fetch_operand(l, node, cuts, t, depth);
  if (node->owed && kerf_takes_part(l) && !l->e.builder.status) count_totals_once(l, node, tensors);
  kerf_local_op local = {node, cuts, tensors, l->region_map, tensors + node->operand_count};
  if (kerf_takes_part(l) && !l->e.builder.status) kerf_emit_local_op(&l->e, &local);
  return local;
}

void kerf_lower_node(kerf_lowering *l, const kerf_node *node) {
  kerf_local_op local = run_node(l, node, node->cuts, 0);
  for (int t = node->operand_count; !l->e.builder.status && t < node->tensor_count; t++) {
    const kerf_site *site = node->tensors[t];
    kerf_define(l, site->value,
                settle(l, &local, t, local.results[t - node->operand_count], site->layout));
  }
}

// Runs all of an op of a batch but its all-reduce.
static kerf_local_op *run_partly(kerf_lowering *l, const kerf_op *op) {
  const kerf_node *node = kerf_site_here(l, op->results[0])->producer;
  kerf_local_op *local = KERF_NEW(l->e.scratch, kerf_local_op, 1);
  if (op->code == KERF_OP_EXCHANGE) {
    *local = (kerf_local_op){node, node->cuts, .results = KERF_NEW(l->e.scratch, kerf_value *, 1)};
    local->results[0] = kerf_fetch_operand(l, node, 0);
  } else {
    *local = run_node(l, node, node->cuts, 0);
  }
  return local;
}

void kerf_lower_batch(kerf_lowering *l, const kerf_op_batch *batch) {
  kerf_local_op *locals = KERF_NEW(l->e.scratch, kerf_local_op, batch->count);
  for (int i = 0; i < batch->count; i++) {
    const kerf_op *op = batch->ops[i];
    lowered *result = &l->values[op->results[0]->id];
    l->e.builder.loc = op->loc;
    l->e.builder.scope = op->scope;
    if (batch->kind != KERF_BATCH_BUCKET) result->partial = run_partly(l, op);
    locals[i] = *result->partial;
  }
  if (batch->kind == KERF_BATCH_PARTIAL) return;
  if (kerf_takes_part(l)) kerf_reduce_together(&l->e, locals, batch->count);
  for (int i = 0; !l->e.builder.status && i < batch->count; i++)
    kerf_define_result(l, locals[i].node, locals[i].node->operand_count, locals[i].results[0]);
}

// Weights are prepared only once, and a broadcast is cheaper to repeat than to store.
static bool is_cheap_to_rebuild(const kerf_lowering *l, const kerf_site *site) {
  const kerf_node *node = site->producer;
  if (!node || node->tensor_count != node->operand_count + 1) return false;
  if (node->op->region_count > 0 || kerf_is_state(site->value)) return false;
  if (l->keeps_annotations && (kerf_site_variable(site) || site->value->sharding)) return false;
  if (site->origin == KERF_FROM_WEIGHTS) return true;
  return node->operand_count == 1 &&
         kerf_shape_count(node->tensors[0]->shape) < kerf_shape_count(site->shape);
}

// Returns the cuts with which the site's op writes `layout` with no transfer, or NULL.
static const kerf_cut *cuts_to_rebuild(kerf_lowering *l, const kerf_site *site,
                                       const kerf_cut *layout) {
  const kerf_grid *grid = l->e.grid;
  const kerf_node *node = site->producer;
  // A device never reads more of a variable than the plan gives it.
  if (kerf_site_variable(site) && !kerf_layout_nests(grid, site->layout, layout, site->shape->rank))
    return NULL;
  kerf_cut *cuts = KERF_NEW(l->e.scratch, kerf_cut, node->rule->factors.count);
  kerf_offer_layout(grid, node, cuts, node->operand_count, layout);
  for (int t = 0; t < node->tensor_count; t++) {
    const kerf_site *tensor = node->tensors[t];
    kerf_cut used[KERF_MAX_RANK];
    kerf_node_layout(grid, node, cuts, t, used);
    // It moves less to reshard what is broadcast than its copies.
    if (t == 0 && node->op->code == KERF_OP_BROADCAST && site->origin != KERF_FROM_WEIGHTS)
      continue;
    if (t < node->operand_count
            ? !kerf_layout_nests(grid, tensor->layout, used, tensor->shape->rank)
            : !kerf_layout_same(grid, layout, used, tensor->shape->rank))
      return NULL;
  }
  return cuts;
}

// Sends start as soon as their tensor is there. But weights would then all be in flight at once.
static kerf_moment go_back_to(kerf_lowering *l, const kerf_value *value) {
  const lowered *known = &l->values[value->id];
  bool is_weight = kerf_site_here(l, value)->origin == KERF_FROM_WEIGHTS;
  return kerf_timeline_move(&l->timeline, is_weight || known->block != l->timeline.block
                                              ? l->timeline.now
                                              : known->moment);
}

static bool is_handed_out(const kerf_lowering *l, const kerf_value *value) {
  return !value->op && value->block == l->staging->graph->body && !l->values[value->id].is_given;
}

static kerf_value *transfer_boxes(kerf_lowering *l, const kerf_value *value,
                                  const kerf_box *wanted) {
  bool is_made = !is_handed_out(l, value);
  int from = is_made ? l->staging->stages[value->id] : l->host;
  const kerf_network *network = l->staging->networks.at[from];
  const kerf_cut *layout = is_made ? kerf_site_of(network, value)->layout : kerf_whole_layout;
  kerf_value *shard =
      is_made ? find_version(l, value, from, layout)->value : l->values[value->id].whole;
  kerf_transfer transfer = {stage_at(l, from), stage_at(l, l->stage),
                            &network->grid,    {shard, &value->type.shape, layout},
                            value->type.dtype, wanted};
  kerf_moment now = go_back_to(l, value);
  enter_lane(l, l->plan->stages.count);
  if (!is_made) l->e.plan = NULL;
  kerf_tiles tiles = kerf_start_transfer(&l->e, &transfer);
  enter_lane(l, l->stage);
  kerf_timeline_move(&l->timeline, now);
  if (!kerf_takes_part(l)) return NULL;
  return kerf_join_tiles(&l->e, &tiles, &(kerf_type){value->type.dtype, wanted[l->e.device].shape});
}

static kerf_value *fetch_boxes(kerf_lowering *l, const kerf_value *value, const kerf_box *wanted);

static kerf_value *fetch_from_slice(kerf_lowering *l, const kerf_op *op, const kerf_box *wanted) {
  int count = l->e.grid->devices;
  kerf_box *moved = kerf_arena_copy(l->e.scratch, wanted, count * sizeof *wanted);
  for (int m = 0; m < count; m++)
    for (int d = 0; d < moved[m].shape.rank; d++) moved[m].start[d] += op->attrs->slice.start.at[d];
  return fetch_boxes(l, op->operands[0], moved);
}

static kerf_value *fetch_from_parts(kerf_lowering *l, const kerf_op *op, const kerf_box *wanted) {
  kerf_box *shares = KERF_NEW(l->e.scratch, kerf_box, l->e.grid->devices);
  kerf_tiles tiles = {0};
  kerf_box part = {0};
  for (int i = 0; i < op->operand_count; i++) {
    part.shape = op->operands[i]->type.shape;
    bool is_wanted = false;
    for (int m = 0; m < l->e.grid->devices; m++) {
      shares[m] = kerf_box_overlap(&part, &wanted[m]);
      is_wanted |= kerf_shape_count(&shares[m].shape) > 0;
    }
    kerf_value *share = is_wanted ? fetch_boxes(l, op->operands[i], shares) : NULL;
    if (share && kerf_shape_count(&share->type.shape) > 0)
      KERF_PUSH(l->e.scratch, tiles,
                (kerf_tile){kerf_box_overlap(&wanted[l->e.device], &part), share});
    part.start[op->attrs->dim] += part.shape.dims[op->attrs->dim];
  }
  if (!kerf_takes_part(l)) return NULL;
  kerf_type type = {op->results[0]->type.dtype, wanted[l->e.device].shape};
  return kerf_join_tiles(&l->e, &tiles, &type);
}

// Brings each member of the stage its box of the value, from wherever that is.
static kerf_value *fetch_boxes(kerf_lowering *l, const kerf_value *value, const kerf_box *wanted) {
  bool is_deferred = value->op && l->staging->is_deferred[value->id];
  if (!find_version(l, value, l->stage, kerf_whole_layout)) {
    if (!is_deferred) return transfer_boxes(l, value, wanted);
    if (kerf_is_made_of_boxes(value))
      return (value->op->code == KERF_OP_SLICE ? fetch_from_slice : fetch_from_parts)(l, value->op,
                                                                                      wanted);
  }
  kerf_value *whole = kerf_fetch(l, value, kerf_whole_layout);
  return whole ? kerf_build_slice(&l->e.builder, whole, &wanted[l->e.device]) : NULL;
}

static kerf_value *bring(kerf_lowering *l, const kerf_value *value, const kerf_cut *layout) {
  kerf_box *wanted = KERF_NEW(l->e.scratch, kerf_box, l->e.grid->devices);
  for (int m = 0; m < l->e.grid->devices; m++)
    wanted[m] = kerf_layout_box(l->e.grid, layout, &value->type.shape, m);
  return fetch_boxes(l, value, wanted);
}

// A stage that device 0 leads can use a collective of its own, which is cheaper for many devices.
static kerf_value *hand_out(kerf_lowering *l, const kerf_site *arg) {
  if (stage_at(l, l->stage)->devices[0] != 0) return bring(l, arg->value, arg->layout);
  if (!kerf_takes_part(l)) return NULL;
  kerf_moment now = go_back_to(l, arg->value);
  kerf_value *shard =
      kerf_hand_out(&l->e, l->values[arg->value->id].whole, &arg->value->type, arg->layout);
  kerf_timeline_move(&l->timeline, now);
  return shard;
}

static kerf_value *make_version(kerf_lowering *l, const kerf_site *site, const kerf_cut *layout,
                                int depth) {
  const kerf_value *value = site->value;
  const kerf_node *node = site->producer;
  bool is_deferred = l->staging->is_deferred[value->id];
  if (node &&
      (is_deferred ? kerf_is_made_of_boxes(value) : l->staging->stages[value->id] != l->stage))
    return bring(l, value, layout);
  if (l->values[value->id].is_given && l->staging->stages[value->id] != l->stage)
    return bring(l, value, layout);
  bool may_rebuild = is_deferred || (depth < MOST_REBUILT_OPS && is_cheap_to_rebuild(l, site));
  const kerf_cut *cuts = node && may_rebuild ? cuts_to_rebuild(l, site, layout) : NULL;
  if (node && (cuts || is_deferred)) {
    kerf_local_op local = run_node(l, node, cuts ? cuts : node->cuts, depth + 1);
    return settle(l, &local, node->operand_count, local.results[0], layout);
  }
  const version *own = find_version(l, value, l->stage, site->layout);
  kerf_value *shard = own ? own->value : add_version(l, value, site->layout, hand_out(l, site));
  return shard ? kerf_reshard(&l->e, &(kerf_shard){shard, site->shape, site->layout}, layout)
               : NULL;
}

static bool is_gathered_weight(const kerf_lowering *l, const kerf_site *site,
                               const kerf_cut *layout) {
  return l->staging->graph->state_count > 0 && site->origin == KERF_FROM_WEIGHTS &&
         site->stage == l->stage &&
         !kerf_layout_nests(l->e.grid, site->layout, layout, site->shape->rank);
}

static kerf_value *fetch(kerf_lowering *l, const kerf_value *value, const kerf_cut *layout,
                         int depth) {
  if (l->e.builder.status) return NULL;
  const version *found = find_version(l, value, l->stage, layout);
  if (found && (!found->expires_at || l->gathered_bytes < found->expires_at)) return found->value;

  const lowered *known = &l->values[value->id];
  kerf_block *block = l->e.builder.block;
  int64_t trips = l->e.trips;
  l->e.builder.block = known->block;
  l->e.trips = known->trips;
  kerf_value *shard = make_version(l, kerf_site_here(l, value), layout, depth);
  l->e.builder.block = block;
  l->e.trips = trips;
  size_t bytes = value->type.shape.rank * sizeof *layout;
  add_version(l, value, kerf_arena_copy(l->e.scratch, layout, bytes), shard);
  if (is_gathered_weight(l, kerf_site_here(l, value), layout)) {
    l->gathered_bytes += (int64_t)kerf_type_bytes(&value->type);
    known->versions->expires_at = l->gathered_bytes + KEPT_GATHERED_BYTES;
  }
  return shard;
}

kerf_value *kerf_fetch(kerf_lowering *l, const kerf_value *value, const kerf_cut *layout) {
  return fetch(l, value, layout, 0);
}

kerf_value *kerf_fetch_operand(kerf_lowering *l, const kerf_node *node, int operand) {
  return fetch_operand(l, node, node->cuts, operand, 0);
}

kerf_value *kerf_gather(kerf_lowering *l, const kerf_value *value) {
  if (is_handed_out(l, value)) return l->values[value->id].whole;
  int stage = l->staging->stages[value->id];
  bool is_near = stage_at(l, stage)->devices[0] == 0 && !l->staging->is_deferred[value->id];
  kerf_enter_stage(l, is_near ? stage : l->host);
  const kerf_site *site = kerf_site_here(l, value);
  l->is_unlisted = true;
  kerf_value *shard = kerf_fetch(l, value, site->layout);
  l->is_unlisted = false;
  return shard ? kerf_hand_in(&l->e, &(kerf_shard){shard, site->shape, site->layout}) : NULL;
}
