#include "partitioner/lower/operands.h"

#include "graph/passes/analysis.h"
#include "partitioner/core/factors.h"
#include "partitioner/lower/transfer.h"

// The longest chain of ops that is built again to get a value in another sharding.
enum { MOST_REBUILT_OPS = 16 };
// A training step gathers a weight again, as for the backward pass, once it has gathered this many
// bytes of others. So it never holds them all.
enum { KEPT_GATHERED_BYTES = 8 << 20 };

// A value's shard on one stage, in one sharding.
typedef struct version {
  int stage;
  const kerf_split *sharding;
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
  const kerf_local_op *partial;  // Until its group is reduced.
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
  l->e.grid = &l->assignment->networks.at[stage]->grid;
  enter_lane(l, stage);
}

void kerf_lowering_init(kerf_lowering *l) {
  int stages = l->plan->stages.count;
  l->channels = KERF_NEW(l->e.scratch, int, stages + 1);
  l->e.other_lanes = stages > 1 ? stages : 0;
  l->e.trips = 1;
  l->op_order = (kerf_op_order){l->e.scratch, l->e.builder.block};
}

void kerf_lowering_start(kerf_lowering *l, const kerf_assignment *assignment) {
  l->assignment = assignment;
  l->values = KERF_NEW(l->e.scratch, lowered, assignment->graph->value_count);
  l->region_map = KERF_NEW(l->e.scratch, kerf_value *, assignment->graph->value_count);
  kerf_enter_stage(l, 0);
}

static kerf_value *add_version(kerf_lowering *l, const kerf_value *value,
                               const kerf_split *sharding, kerf_value *shard) {
  lowered *known = &l->values[value->id];
  version *made = KERF_NEW(l->e.scratch, version, 1);
  *made = (version){l->stage, sharding, shard, known->versions};
  known->versions = made;
  return shard;
}

static const version *find_version(const kerf_lowering *l, const kerf_value *value, int stage,
                                   const kerf_split *sharding) {
  const kerf_grid *grid = &l->assignment->networks.at[stage]->grid;
  for (const version *v = l->values[value->id].versions; v; v = v->next)
    if (v->stage == stage &&
        kerf_sharding_same(grid, v->sharding, sharding, value->type.shape.rank))
      return v;
  return NULL;
}

void kerf_defer(kerf_lowering *l, const kerf_value *value, kerf_value *whole) {
  l->values[value->id] = (lowered){NULL, whole, l->e.builder.block, l->e.trips, l->op_order.now};
}

void kerf_define(kerf_lowering *l, const kerf_value *value, kerf_value *shard) {
  if (l->keeps_annotations && value->op && value->op->code == KERF_OP_SHARD)
    shard = kerf_build(&l->e.builder, KERF_OP_SHARD, value->op->attrs, &shard, 1);
  if (l->keeps_annotations && value->sharding && shard) shard->sharding = value->sharding;
  kerf_defer(l, value, NULL);
  add_version(l, value, kerf_edge_here(l, value)->sharding, shard);
}

void kerf_define_given(kerf_lowering *l, const kerf_value *arg, const kerf_split *sharding,
                       kerf_value *shard) {
  const kerf_edge *edge = kerf_edge_here(l, arg);
  kerf_shard given = {shard, edge->shape, sharding};
  kerf_define(l, arg, shard ? kerf_reshard(&l->e, &given, edge->sharding) : NULL);
  l->values[arg->id].is_given = true;
  if (find_version(l, arg, l->stage, sharding)) return;
  size_t bytes = edge->shape->rank * sizeof *sharding;
  add_version(l, arg, kerf_arena_copy(l->e.scratch, sharding, bytes), shard);
}

// Takes a tensor from how the node wrote it to `sharding`.
static kerf_value *settle(kerf_lowering *l, const kerf_local_op *local, int tensor,
                          kerf_value *written, const kerf_split *sharding) {
  if (!kerf_takes_part(l) || !written) return written;
  const kerf_node *node = local->node;
  const kerf_edge *edge = node->tensors[tensor];
  kerf_split now[KERF_MAX_RANK];
  kerf_node_sharding(l->e.grid, node, local->splits, tensor, now);
  kerf_shard shard = {written, edge->shape, now, local->partial & ~edge->partial_axes,
                      node->rule->combiner};
  return kerf_build_convert(&l->e.builder, kerf_reshard(&l->e, &shard, sharding),
                            edge->value->type.dtype);
}

void kerf_define_result(kerf_lowering *l, const kerf_node *node, int tensor, kerf_value *written) {
  const kerf_edge *edge = node->tensors[tensor];
  kerf_define(l, edge->value,
              settle(l, &(kerf_local_op){node, node->splits}, tensor, written, edge->sharding));
}

static kerf_value *lower_value(kerf_lowering *l, const kerf_value *value,
                               const kerf_split *sharding, int depth);

static kerf_value *lower_operand(kerf_lowering *l, const kerf_node *node, const kerf_split *splits,
                                 int operand, int depth) {
  kerf_split sharding[KERF_MAX_RANK];
  kerf_node_sharding(l->e.grid, node, splits, operand, sharding);
  return lower_value(l, node->tensors[operand]->value, sharding, depth);
}

static kerf_local_op run_node(kerf_lowering *l, const kerf_node *node, const kerf_split *splits,
                              int depth) {
  kerf_value **tensors = KERF_NEW(l->e.scratch, kerf_value *, node->tensor_count);
  for (int t = 0; t < node->operand_count; t++)
    tensors[t] = lower_operand(l, node, splits, t, depth);
  if (node->partial_axes && kerf_takes_part(l) && !l->e.builder.status)
    kerf_count_totals_once(&l->e, node, tensors);
  kerf_local_op local = {node, splits, tensors, l->region_map, tensors + node->operand_count};
  if (kerf_takes_part(l) && !l->e.builder.status) kerf_emit_local_op(&l->e, &local);
  return local;
}

void kerf_lower_node(kerf_lowering *l, const kerf_node *node) {
  kerf_local_op local = run_node(l, node, node->splits, 0);
  for (int t = node->operand_count; !l->e.builder.status && t < node->tensor_count; t++) {
    const kerf_edge *edge = node->tensors[t];
    kerf_define(l, edge->value,
                settle(l, &local, t, local.results[t - node->operand_count], edge->sharding));
  }
}

// Runs all of an op of a group but its all-reduce.
static kerf_local_op *run_partly(kerf_lowering *l, const kerf_op *op) {
  const kerf_node *node = kerf_edge_here(l, op->results[0])->producer;
  kerf_local_op *local = KERF_NEW(l->e.scratch, kerf_local_op, 1);
  if (op->code == KERF_OP_EXCHANGE) {
    *local =
        (kerf_local_op){node, node->splits, .results = KERF_NEW(l->e.scratch, kerf_value *, 1)};
    local->results[0] = kerf_lower_operand(l, node, 0);
  } else {
    *local = run_node(l, node, node->splits, 0);
  }
  return local;
}

void kerf_lower_op_group(kerf_lowering *l, const kerf_op_group *group) {
  kerf_local_op *locals = KERF_NEW(l->e.scratch, kerf_local_op, group->count);
  for (int i = 0; i < group->count; i++) {
    const kerf_op *op = group->ops[i];
    lowered *result = &l->values[op->results[0]->id];
    l->e.builder.loc = op->loc;
    l->e.builder.scope = op->scope;
    l->e.builder.phase = op->phase;
    if (group->kind != KERF_GROUP_BUCKET) result->partial = run_partly(l, op);
    locals[i] = *result->partial;
  }
  if (group->kind == KERF_GROUP_PARTIAL) return;
  bool scatters = kerf_reduce_scattered_bytes(l->assignment->networks.at[l->stage], group->ops[0]);
  if (kerf_takes_part(l))
    (scatters ? kerf_scatter_together : kerf_reduce_together)(&l->e, locals, group->count);
  for (int i = 0; !l->e.builder.status && i < group->count; i++) {
    const kerf_value *result = group->ops[i]->results[0];
    kerf_value *total = locals[i].results[0];
    if (scatters && total)
      kerf_define(l, result, kerf_build_convert(&l->e.builder, total, result->type.dtype));
    else
      kerf_define_result(l, locals[i].node, locals[i].node->operand_count, total);
  }
}

// Weights are prepared only once, and a broadcast is cheaper to repeat than to store.
static bool is_cheap_to_rebuild(const kerf_lowering *l, const kerf_edge *edge) {
  const kerf_node *node = edge->producer;
  if (!node || node->tensor_count != node->operand_count + 1) return false;
  if (node->op->region_count > 0 || kerf_is_state(edge->value)) return false;
  if (l->keeps_annotations && (kerf_edge_variable(edge) || edge->value->sharding)) return false;
  if (edge->origin == KERF_FROM_WEIGHTS) return true;
  return node->operand_count == 1 &&
         kerf_shape_count(node->tensors[0]->shape) < kerf_shape_count(edge->shape);
}

// Returns the splits with which the edge's op writes `sharding` with no transfer, or NULL.
static const kerf_split *splits_to_rebuild(kerf_lowering *l, const kerf_edge *edge,
                                           const kerf_split *sharding) {
  const kerf_grid *grid = l->e.grid;
  const kerf_node *node = edge->producer;
  // A device never reads more of a variable than the plan gives it.
  if (kerf_edge_variable(edge) &&
      !kerf_sharding_nests(grid, edge->sharding, sharding, edge->shape->rank))
    return NULL;
  kerf_split *splits = KERF_NEW(l->e.scratch, kerf_split, node->rule->factors.count);
  kerf_offer_sharding(grid, node, splits, node->operand_count, sharding);
  for (int t = 0; t < node->tensor_count; t++) {
    const kerf_edge *tensor = node->tensors[t];
    kerf_split used[KERF_MAX_RANK];
    kerf_node_sharding(grid, node, splits, t, used);
    // It moves less to reshard what is broadcast than its copies.
    if (t == 0 && node->op->code == KERF_OP_BROADCAST && edge->origin != KERF_FROM_WEIGHTS)
      continue;
    if (t < node->operand_count
            ? !kerf_sharding_nests(grid, tensor->sharding, used, tensor->shape->rank)
            : !kerf_sharding_same(grid, sharding, used, tensor->shape->rank))
      return NULL;
  }
  return splits;
}

// Sends start as soon as their tensor is there. But weights would then all be in flight at once.
static kerf_moment go_back_to(kerf_lowering *l, const kerf_value *value) {
  const lowered *known = &l->values[value->id];
  bool is_weight = kerf_edge_here(l, value)->origin == KERF_FROM_WEIGHTS;
  return kerf_op_order_move(&l->op_order, is_weight || known->block != l->op_order.block
                                              ? l->op_order.now
                                              : known->moment);
}

static bool is_handed_out(const kerf_lowering *l, const kerf_value *value) {
  return !value->op && value->block == l->assignment->graph->body && !l->values[value->id].is_given;
}

static kerf_value *transfer_boxes(kerf_lowering *l, const kerf_value *value,
                                  const kerf_box *wanted) {
  bool is_made = !is_handed_out(l, value);
  int from = is_made ? l->assignment->stages[value->id] : l->host;
  const kerf_network *network = l->assignment->networks.at[from];
  const kerf_split *sharding = is_made ? kerf_edge_of(network, value)->sharding : kerf_replicated;
  kerf_value *shard =
      is_made ? find_version(l, value, from, sharding)->value : l->values[value->id].whole;
  kerf_transfer transfer = {stage_at(l, from), stage_at(l, l->stage),
                            &network->grid,    {shard, &value->type.shape, sharding},
                            value->type.dtype, wanted};
  kerf_moment now = go_back_to(l, value);
  enter_lane(l, l->plan->stages.count);
  if (!is_made) l->e.plan = NULL;
  kerf_tiles tiles = kerf_start_transfer(&l->e, &transfer);
  enter_lane(l, l->stage);
  kerf_op_order_move(&l->op_order, now);
  if (!kerf_takes_part(l)) return NULL;
  return kerf_join_tiles(&l->e, &tiles, &(kerf_type){value->type.dtype, wanted[l->e.device].shape});
}

static kerf_value *lower_boxes(kerf_lowering *l, const kerf_value *value, const kerf_box *wanted);

static kerf_value *lower_from_slice(kerf_lowering *l, const kerf_op *op, const kerf_box *wanted) {
  int count = l->e.grid->devices;
  kerf_box *moved = kerf_arena_copy(l->e.scratch, wanted, count * sizeof *wanted);
  for (int m = 0; m < count; m++)
    for (int d = 0; d < moved[m].shape.rank; d++) moved[m].start[d] += op->attrs->slice.start.at[d];
  return lower_boxes(l, op->operands[0], moved);
}

static kerf_value *lower_from_parts(kerf_lowering *l, const kerf_op *op, const kerf_box *wanted) {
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
    kerf_value *share = is_wanted ? lower_boxes(l, op->operands[i], shares) : NULL;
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
static kerf_value *lower_boxes(kerf_lowering *l, const kerf_value *value, const kerf_box *wanted) {
  bool is_deferred = value->op && l->assignment->is_deferred[value->id];
  if (!find_version(l, value, l->stage, kerf_replicated)) {
    if (!is_deferred) return transfer_boxes(l, value, wanted);
    if (kerf_is_made_of_boxes(value))
      return (value->op->code == KERF_OP_SLICE ? lower_from_slice : lower_from_parts)(l, value->op,
                                                                                      wanted);
  }
  kerf_value *whole = kerf_lower_value(l, value, kerf_replicated);
  return whole ? kerf_build_slice(&l->e.builder, whole, &wanted[l->e.device]) : NULL;
}

static kerf_value *bring(kerf_lowering *l, const kerf_value *value, const kerf_split *sharding) {
  kerf_box *wanted = KERF_NEW(l->e.scratch, kerf_box, l->e.grid->devices);
  for (int m = 0; m < l->e.grid->devices; m++)
    wanted[m] = kerf_sharding_box(l->e.grid, sharding, &value->type.shape, m);
  return lower_boxes(l, value, wanted);
}

// A stage that device 0 leads can use a collective of its own, which is cheaper for many devices.
static kerf_value *hand_out(kerf_lowering *l, const kerf_edge *arg) {
  if (stage_at(l, l->stage)->devices[0] != 0) return bring(l, arg->value, arg->sharding);
  if (!kerf_takes_part(l)) return NULL;
  kerf_moment now = go_back_to(l, arg->value);
  kerf_value *shard =
      kerf_hand_out(&l->e, l->values[arg->value->id].whole, &arg->value->type, arg->sharding);
  kerf_op_order_move(&l->op_order, now);
  return shard;
}

static kerf_value *make_version(kerf_lowering *l, const kerf_edge *edge, const kerf_split *sharding,
                                int depth) {
  const kerf_value *value = edge->value;
  const kerf_node *node = edge->producer;
  bool is_deferred = l->assignment->is_deferred[value->id];
  if (node &&
      (is_deferred ? kerf_is_made_of_boxes(value) : l->assignment->stages[value->id] != l->stage))
    return bring(l, value, sharding);
  if (l->values[value->id].is_given && l->assignment->stages[value->id] != l->stage)
    return bring(l, value, sharding);
  bool may_rebuild = is_deferred || (depth < MOST_REBUILT_OPS && is_cheap_to_rebuild(l, edge));
  const kerf_split *splits = node && may_rebuild ? splits_to_rebuild(l, edge, sharding) : NULL;
  if (node && (splits || is_deferred)) {
    kerf_local_op local = run_node(l, node, splits ? splits : node->splits, depth + 1);
    return settle(l, &local, node->operand_count, local.results[0], sharding);
  }
  const version *own = find_version(l, value, l->stage, edge->sharding);
  kerf_value *shard = own ? own->value : add_version(l, value, edge->sharding, hand_out(l, edge));
  return shard ? kerf_reshard(&l->e, &(kerf_shard){shard, edge->shape, edge->sharding}, sharding)
               : NULL;
}

static bool is_gathered_weight(const kerf_lowering *l, const kerf_edge *edge,
                               const kerf_split *sharding) {
  return l->assignment->networks.at[l->stage]->trains && edge->origin == KERF_FROM_WEIGHTS &&
         edge->stage == l->stage &&
         !kerf_sharding_nests(l->e.grid, edge->sharding, sharding, edge->shape->rank);
}

static kerf_value *lower_value(kerf_lowering *l, const kerf_value *value,
                               const kerf_split *sharding, int depth) {
  if (l->e.builder.status) return NULL;
  const version *found = find_version(l, value, l->stage, sharding);
  if (found && (!found->expires_at || l->gathered_bytes < found->expires_at)) return found->value;

  const lowered *known = &l->values[value->id];
  kerf_block *block = l->e.builder.block;
  int64_t trips = l->e.trips;
  l->e.builder.block = known->block;
  l->e.trips = known->trips;
  kerf_value *shard = make_version(l, kerf_edge_here(l, value), sharding, depth);
  l->e.builder.block = block;
  l->e.trips = trips;
  size_t bytes = value->type.shape.rank * sizeof *sharding;
  add_version(l, value, kerf_arena_copy(l->e.scratch, sharding, bytes), shard);
  if (is_gathered_weight(l, kerf_edge_here(l, value), sharding)) {
    l->gathered_bytes += (int64_t)kerf_type_bytes(&value->type);
    known->versions->expires_at = l->gathered_bytes + KEPT_GATHERED_BYTES;
  }
  return shard;
}

kerf_value *kerf_lower_value(kerf_lowering *l, const kerf_value *value,
                             const kerf_split *sharding) {
  return lower_value(l, value, sharding, 0);
}

kerf_value *kerf_lower_operand(kerf_lowering *l, const kerf_node *node, int operand) {
  return lower_operand(l, node, node->splits, operand, 0);
}

kerf_value *kerf_gather(kerf_lowering *l, const kerf_value *value) {
  if (is_handed_out(l, value)) return l->values[value->id].whole;
  int stage = l->assignment->stages[value->id];
  bool is_near = stage_at(l, stage)->devices[0] == 0 && !l->assignment->is_deferred[value->id];
  kerf_enter_stage(l, is_near ? stage : l->host);
  const kerf_edge *edge = kerf_edge_here(l, value);
  l->is_unlisted = true;
  kerf_value *shard = kerf_lower_value(l, value, edge->sharding);
  l->is_unlisted = false;
  return shard ? kerf_hand_in(&l->e, &(kerf_shard){shard, edge->shape, edge->sharding}) : NULL;
}
