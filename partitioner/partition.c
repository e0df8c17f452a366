// The partitioner's driver: it finds the stages, splits the batch into micro-batches, and then
// propagates shardings on each stage's mesh.
#include "partitioner/partition.h"

#include "base/map.h"
#include "graph/manual.h"
#include "graph/variable.h"
#include "partitioner/config/mesh.h"
#include "partitioner/explain.h"
#include "partitioner/lower/handover.h"
#include "partitioner/lower/lower.h"
#include "partitioner/lower/microbatch.h"
#include "partitioner/propagate/seeds.h"

typedef struct partitioning {
  kerf_arena *scratch, *arena;
  kerf_partition_options options;  // Its pins grow by the variables that have been placed.
  kerf_matcher *matcher;           // NULL without a config.
  kerf_plan *plan;
  kerf_stage_table *table;
} partitioning;

static bool is_same_mesh(const kerf_stage *a, const kerf_stage *b) {
  return kerf_mesh_equal(&a->mesh, &b->mesh) || (a->device_count == 1 && b->device_count == 1);
}

// An annotation holds on a stage that has the axes it was written for.
static const kerf_mesh *mesh_of_annotation(const kerf_network *network,
                                           const kerf_placement *placement, bool is_guest) {
  if (placement && (is_guest || placement->device_count == 1)) return NULL;
  const kerf_mesh *mesh = placement ? &placement->mesh : &network->graph->mesh;
  return kerf_mesh_includes(&network->grid.mesh, mesh) ? mesh : NULL;
}

// Says what has been stated about the edge, as far as it holds on the mesh of `stage`.
static kerf_status brief_edge(const partitioning *p, const kerf_assignment *assignment,
                              const kerf_network *network, int stage, kerf_edge *edge) {
  const kerf_stage *stages = p->plan->stages.at;
  edge->stage = assignment->stages[edge->value->id];
  const kerf_stage *home = &stages[edge->stage];
  bool is_guest = !is_same_mesh(home, &stages[stage]);
  const kerf_placement *placement = edge->value->op ? kerf_placement_of(edge->value->op) : NULL;
  if (edge->value->sharding && (p->table->is_staged || placement))
    edge->annotated = mesh_of_annotation(network, placement, is_guest);
  const kerf_variable *variable = kerf_edge_variable(edge);
  const char *name = variable ? variable->name : edge->value->name;
  const kerf_config_rule *rule = kerf_matcher_find(p->matcher, name);
  if (!rule || !rule->shard || (variable && is_guest)) return NULL;
  edge->rule = rule;
  return kerf_config_verify_shard(p->scratch, rule, &stages[0].mesh, &home->mesh, name,
                                  &edge->value->type);
}

static kerf_status propagate_on(const partitioning *p, const kerf_assignment *assignment, int stage,
                                kerf_network **out) {
  const kerf_stage *stages = p->plan->stages.at;
  kerf_network *network = *out = kerf_network_new(p->arena, assignment->graph, &stages[stage].mesh);
  network->weights = p->options.weights;
  network->shards_state = kerf_shards_state(&p->options);
  for (int id = 0; id < assignment->graph->value_count; id++)
    if (network->edges[id].value)
      KERF_TRY(brief_edge(p, assignment, network, stage, &network->edges[id]));

  kerf_partition_options options = p->options;
  KERF_ARRAY(kerf_placed_variable) pins = {0};
  for (int i = 0; p->table->is_staged && i < options.pinned_count; i++) {
    const kerf_placed_variable *pin = &options.pinned[i];
    if (pin->stage < p->plan->stages.count && is_same_mesh(&stages[pin->stage], &stages[stage]))
      KERF_PUSH(p->scratch, pins, *pin);
  }
  if (p->table->is_staged) {
    options.pinned = pins.at;
    options.pinned_count = pins.count;
  }
  options.mesh = stages[stage].mesh;
  KERF_TRY(kerf_seed_stated(network, &options));
  kerf_seed_handovers(network, &options);
  if (network->grid.devices > 1) kerf_seed_and_propagate(p->scratch, network);
  return NULL;
}

static kerf_status add_networks(const partitioning *p, kerf_assignment *assignment) {
  const kerf_stage *stages = p->plan->stages.at;
  for (int s = 0; s < p->plan->stages.count; s++) {
    int twin = 0;
    while (!is_same_mesh(&stages[twin], &stages[s])) twin++;
    kerf_network *network = twin < s ? assignment->networks.at[twin] : NULL;
    if (!network) KERF_TRY(propagate_on(p, assignment, s, &network));
    KERF_PUSH(p->arena, assignment->networks, network);
  }
  return NULL;
}

static void list_variables(const partitioning *p, const kerf_assignment *assignment) {
  kerf_map listed = {0};
  // The array is sized first: its items are large, and growing it would leave copies behind.
  KERF_ARRAY(const kerf_edge *) edges = {0};
  for (int id = 0; id < assignment->graph->value_count; id++) {
    const kerf_edge *edge = &assignment->networks.at[0]->edges[id];
    if (!edge->value || !kerf_edge_variable(edge)) continue;
    const void *key = &edge->value->op->attrs->variable.source;
    if (kerf_map_get(&listed, key, sizeof(void *))) continue;
    kerf_map_put(&listed, p->scratch, key, sizeof(void *), (void *)edge);
    KERF_PUSH(p->scratch, edges, edge);
  }
  kerf_plan *plan = p->plan;
  plan->variables.at = KERF_NEW(p->arena, kerf_placed_variable, edges.count);
  plan->variables.count = plan->variables.capacity = edges.count;
  for (int i = 0; i < edges.count; i++) {
    const kerf_network *network = assignment->networks.at[edges.at[i]->stage];
    const kerf_edge *edge = kerf_edge_of(network, edges.at[i]->value);
    plan->variables.at[i] = (kerf_placed_variable){
        kerf_edge_variable(edge),
        kerf_sharding_of_splits(&network->grid, edge->sharding, edge->shape), edge->stage};
  }
}

static uint64_t hash_splits(uint64_t hash, const kerf_split *splits, int count) {
  for (int i = 0; i < count; i++) {
    int64_t head[] = {i, splits[i].count, splits[i].units};
    if (splits[i].count > 0)
      hash = kerf_hash(kerf_hash(hash, head, sizeof head), splits[i].axes, splits[i].count);
  }
  return kerf_hash(hash, &count, sizeof count);
}

static uint64_t hash_network(uint64_t hash, const kerf_network *network) {
  const kerf_grid *grid = &network->grid;
  for (int i = 0; i < grid->count; i++)
    hash = kerf_hash(hash, &grid->axes[i].axis, sizeof(kerf_axis));
  for (int i = 0; i < network->nodes.count; i++) {
    const kerf_node *node = network->nodes.at[i];
    hash = hash_splits(hash, node->splits, node->rule->factors.count);
  }
  for (int id = 0; id < network->graph->value_count; id++) {
    const kerf_edge *edge = &network->edges[id];
    if (edge->value) hash = hash_splits(hash, edge->sharding, edge->shape->rank);
  }
  return hash;
}

static uint64_t hash_plan(const kerf_plan *plan) {
  const kerf_assignment *first = plan->decisions->parts[0];
  int counts[] = {plan->device_count, plan->microbatches};
  uint64_t hash = kerf_hash(kerf_graph_hash(first->graph), counts, sizeof counts);
  hash = kerf_hash(hash, first->stages, first->graph->value_count * sizeof *first->stages);
  for (int s = 0; s < first->networks.count; s++) {
    const kerf_stage *stage = &plan->stages.at[s];
    hash = kerf_hash(hash, stage->devices, stage->device_count * sizeof *stage->devices);
    if (stage->device_count > 1 && (s == 0 || first->networks.at[s] != first->networks.at[s - 1]))
      hash = hash_network(hash, first->networks.at[s]);
  }
  return hash;
}

// The first part decides where the variables go; the others, and the whole, keep to that.
static kerf_status decide_parts(partitioning *p, const kerf_microbatches *parts) {
  kerf_decisions *decisions = p->plan->decisions;
  for (int m = 0; m < decisions->part_count; m++) {
    if (m > 0 && parts->graphs[m] == parts->graphs[m - 1]) {
      decisions->parts[m] = decisions->parts[m - 1];
      continue;
    }
    kerf_assignment *part =
        parts->rows ? KERF_NEW(p->arena, kerf_assignment, 1) : &decisions->whole;
    if (parts->rows)
      kerf_assign_stages(p->arena, parts->graphs[m], p->table, p->matcher, &p->options, part);
    KERF_TRY(add_networks(p, part));
    decisions->parts[m] = part;
    if (m > 0) continue;
    list_variables(p, part);
    p->options.pinned = p->plan->variables.at;
    p->options.pinned_count = p->plan->variables.count;
  }
  if (parts->rows && !p->options.only_to_run)
    kerf_assign_stages(p->arena, decisions->whole.graph, p->table, p->matcher, &p->options,
                       &decisions->whole);
  return NULL;
}

static kerf_status choose_microbatches(partitioning *p, kerf_microbatches *parts) {
  kerf_plan *plan = p->plan;
  const kerf_config *config = p->options.config;
  int asked = p->options.microbatches || !config ? p->options.microbatches : config->microbatches;
  KERF_TRY(kerf_split_rows(p->arena, &plan->decisions->whole, p->table, asked, parts));
  if (parts->count < asked && parts->shortfall && !p->options.microbatches)
    KERF_PUSH(
        p->arena, plan->notices,
        kerf_arena_printf(p->arena, "the model runs in %d micro-batch%s, not %d: %s", parts->count,
                          parts->count == 1 ? "" : "es", asked, parts->shortfall));
  plan->microbatches = parts->count;
  plan->decisions->rows = parts->rows;
  plan->decisions->part_count = parts->rows ? parts->count : 1;
  plan->decisions->parts = KERF_NEW(p->arena, const kerf_assignment *, parts->count);
  return NULL;
}

bool kerf_shards_state(const kerf_partition_options *options) {
  return options->shard_state || (options->config && options->config->shards_state);
}

static void note_unsharded_state(const partitioning *p) {
  kerf_plan *plan = p->plan;
  int axis = kerf_mesh_find_axis(&plan->mesh, "data");
  if (kerf_shards_state(&p->options) && plan->device_count > 1 &&
      (axis < 0 || plan->mesh.sizes[axis] == 1))
    KERF_PUSH(p->arena, plan->notices,
              kerf_arena_printf(p->arena, "the mesh %s has no axis 'data' to shard the state over",
                                KERF_MESH_TEXT(&plan->mesh)));
}

static kerf_status partition(kerf_arena *scratch, kerf_arena *arena, const kerf_graph *graph,
                             const kerf_partition_options *options, kerf_plan **out) {
  kerf_plan *plan = KERF_NEW(arena, kerf_plan, 1);
  kerf_decisions *decisions = KERF_NEW(arena, kerf_decisions, 1);
  *plan = (kerf_plan){.mesh = options->mesh, .propagated = graph, .decisions = decisions};
  partitioning p = {scratch, arena, *options, .plan = plan, .table = &decisions->table};
  if (options->config && !options->mesh_ranks) p.options.mesh_ranks = options->config->ranks;
  if (options->config && !options->stage_speeds)
    p.options.stage_speeds = options->config->stage_speeds;
  options = &p.options;
  KERF_TRY(kerf_verify_handovers(graph, options));
  decisions->handovers = options->handovers;
  if (options->config) KERF_TRY(kerf_matcher_new(scratch, graph, options, &p.matcher));
  KERF_TRY(kerf_stage_table_init(p.table, arena, graph, options, plan));
  if (p.table->is_staged && kerf_has_manual_ops(graph->body))
    return KERF_ERROR(KERF_UNSUPPORTED,
                      "a model with per-device code, as from shard_map, runs on its whole mesh; it "
                      "cannot be placed on devices or stages");
  kerf_assign_stages(arena, graph, p.table, p.matcher, options, &decisions->whole);
  kerf_microbatches parts;
  KERF_TRY(choose_microbatches(&p, &parts));
  KERF_TRY(decide_parts(&p, &parts));
  note_unsharded_state(&p);
  if (plan->device_count > 1) {
    plan->hash = hash_plan(plan);
    if (!options->only_to_run) KERF_TRY(kerf_explain_plan(scratch, arena, plan));
  }
  *out = plan;
  return NULL;
}

kerf_status kerf_partition(kerf_arena *arena, const kerf_graph *graph,
                           const kerf_partition_options *options, kerf_plan **out) {
  KERF_RETURN_GUARDED(scratch, partition(scratch, arena, graph, options, out));
}
