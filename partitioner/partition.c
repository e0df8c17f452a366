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
#include "partitioner/propagate/seeds.h"
#include "partitioner/stages/microbatch.h"

typedef struct partitioning {
  kerf_arena *scratch, *arena;
  kerf_partition_options options;  // Its pins grow by the variables that have been placed.
  kerf_matcher *matcher;           // NULL without a config.
  kerf_plan *plan;
  kerf_roster *roster;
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

// Says what has been stated about the site, as far as it holds on the mesh of `stage`.
static kerf_status brief_site(const partitioning *p, const kerf_staging *staging,
                              const kerf_network *network, int stage, kerf_site *site) {
  const kerf_stage *stages = p->plan->stages.at;
  site->stage = staging->stages[site->value->id];
  const kerf_stage *home = &stages[site->stage];
  bool is_guest = !is_same_mesh(home, &stages[stage]);
  const kerf_placement *placement = site->value->op ? kerf_placement_of(site->value->op) : NULL;
  if (site->value->sharding && (p->roster->is_staged || placement))
    site->annotated = mesh_of_annotation(network, placement, is_guest);
  const kerf_variable *variable = kerf_site_variable(site);
  const char *name = variable ? variable->name : site->value->name;
  const kerf_config_rule *rule = kerf_matcher_find(p->matcher, name);
  if (!rule || !rule->shard || (variable && is_guest)) return NULL;
  site->rule = rule;
  return kerf_config_verify_shard(p->scratch, rule, &stages[0].mesh, &home->mesh, name,
                                  &site->value->type);
}

static kerf_status propagate_on(const partitioning *p, const kerf_staging *staging, int stage,
                                kerf_network **out) {
  const kerf_stage *stages = p->plan->stages.at;
  kerf_network *network = *out = kerf_network_new(p->arena, staging->graph, &stages[stage].mesh);
  network->weights = p->options.weights;
  network->shards_state = kerf_shards_state(&p->options);
  for (int id = 0; id < staging->graph->value_count; id++)
    if (network->sites[id].value)
      KERF_TRY(brief_site(p, staging, network, stage, &network->sites[id]));

  kerf_partition_options options = p->options;
  KERF_ARRAY(kerf_placed_variable) pins = {0};
  for (int i = 0; p->roster->is_staged && i < options.pinned_count; i++) {
    const kerf_placed_variable *pin = &options.pinned[i];
    if (pin->stage < p->plan->stages.count && is_same_mesh(&stages[pin->stage], &stages[stage]))
      KERF_PUSH(p->scratch, pins, *pin);
  }
  if (p->roster->is_staged) {
    options.pinned = pins.at;
    options.pinned_count = pins.count;
  }
  options.mesh = stages[stage].mesh;
  KERF_TRY(kerf_seed_stated(network, &options));
  kerf_seed_handovers(network, &options);
  if (network->grid.devices > 1) kerf_seed_and_propagate(p->scratch, network);
  return NULL;
}

static kerf_status add_networks(const partitioning *p, kerf_staging *staging) {
  const kerf_stage *stages = p->plan->stages.at;
  for (int s = 0; s < p->plan->stages.count; s++) {
    int twin = 0;
    while (!is_same_mesh(&stages[twin], &stages[s])) twin++;
    kerf_network *network = twin < s ? staging->networks.at[twin] : NULL;
    if (!network) KERF_TRY(propagate_on(p, staging, s, &network));
    KERF_PUSH(p->arena, staging->networks, network);
  }
  return NULL;
}

static void list_variables(const partitioning *p, const kerf_staging *staging) {
  kerf_map listed = {0};
  // The array is sized first: its items are large, and growing it would leave copies behind.
  KERF_ARRAY(const kerf_site *) sites = {0};
  for (int id = 0; id < staging->graph->value_count; id++) {
    const kerf_site *site = &staging->networks.at[0]->sites[id];
    if (!site->value || !kerf_site_variable(site)) continue;
    const void *key = &site->value->op->attrs->variable.source;
    if (kerf_map_get(&listed, key, sizeof(void *))) continue;
    kerf_map_put(&listed, p->scratch, key, sizeof(void *), (void *)site);
    KERF_PUSH(p->scratch, sites, site);
  }
  kerf_plan *plan = p->plan;
  plan->variables.at = KERF_NEW(p->arena, kerf_placed_variable, sites.count);
  plan->variables.count = plan->variables.capacity = sites.count;
  for (int i = 0; i < sites.count; i++) {
    const kerf_network *network = staging->networks.at[sites.at[i]->stage];
    const kerf_site *site = kerf_site_of(network, sites.at[i]->value);
    plan->variables.at[i] = (kerf_placed_variable){
        kerf_site_variable(site), kerf_layout_sharding(&network->grid, site->layout, site->shape),
        site->stage};
  }
}

static uint64_t hash_cuts(uint64_t hash, const kerf_cut *cuts, int count) {
  for (int i = 0; i < count; i++) {
    int64_t head[] = {i, cuts[i].count, cuts[i].units};
    if (cuts[i].count > 0)
      hash = kerf_hash(kerf_hash(hash, head, sizeof head), cuts[i].axes, cuts[i].count);
  }
  return kerf_hash(hash, &count, sizeof count);
}

static uint64_t hash_network(uint64_t hash, const kerf_network *network) {
  const kerf_grid *grid = &network->grid;
  for (int i = 0; i < grid->count; i++)
    hash = kerf_hash(hash, &grid->axes[i].axis, sizeof(kerf_axis));
  for (int i = 0; i < network->nodes.count; i++) {
    const kerf_node *node = network->nodes.at[i];
    hash = hash_cuts(hash, node->cuts, node->rule->factors.count);
  }
  for (int id = 0; id < network->graph->value_count; id++) {
    const kerf_site *site = &network->sites[id];
    if (site->value) hash = hash_cuts(hash, site->layout, site->shape->rank);
  }
  return hash;
}

static uint64_t hash_plan(const kerf_plan *plan) {
  const kerf_staging *first = plan->decisions->parts[0];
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
static kerf_status decide_parts(partitioning *p, const kerf_microbatches *split) {
  kerf_decisions *decisions = p->plan->decisions;
  for (int m = 0; m < split->count; m++) {
    if (m > 0 && split->graphs[m] == split->graphs[m - 1]) {
      decisions->parts[m] = decisions->parts[m - 1];
      continue;
    }
    kerf_staging *part = split->rows ? KERF_NEW(p->arena, kerf_staging, 1) : &decisions->whole;
    if (split->rows)
      kerf_stage_graph(p->arena, split->graphs[m], p->roster, p->matcher, &p->options, part);
    KERF_TRY(add_networks(p, part));
    decisions->parts[m] = part;
    if (m > 0) continue;
    list_variables(p, part);
    p->options.pinned = p->plan->variables.at;
    p->options.pinned_count = p->plan->variables.count;
  }
  if (split->rows && !p->options.only_to_run)
    kerf_stage_graph(p->arena, decisions->whole.graph, p->roster, p->matcher, &p->options,
                     &decisions->whole);
  return NULL;
}

static kerf_status choose_microbatches(partitioning *p, kerf_microbatches *split) {
  kerf_plan *plan = p->plan;
  const kerf_config *config = p->options.config;
  int asked = p->options.microbatches || !config ? p->options.microbatches : config->microbatches;
  KERF_TRY(kerf_split_rows(p->arena, &plan->decisions->whole, p->roster, asked, split));
  if (split->count < asked && split->shortfall && !p->options.microbatches)
    KERF_PUSH(
        p->arena, plan->notices,
        kerf_arena_printf(p->arena, "the model runs in %d micro-batch%s, not %d: %s", split->count,
                          split->count == 1 ? "" : "es", asked, split->shortfall));
  plan->microbatches = split->count;
  plan->decisions->rows = split->rows;
  plan->decisions->parts = KERF_NEW(p->arena, const kerf_staging *, split->count);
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
  partitioning p = {scratch, arena, *options, .plan = plan, .roster = &decisions->roster};
  if (options->config && !options->mesh_ranks) p.options.mesh_ranks = options->config->ranks;
  if (options->config && !options->stage_speeds)
    p.options.stage_speeds = options->config->stage_speeds;
  options = &p.options;
  KERF_TRY(kerf_verify_handovers(graph, options));
  decisions->handovers = options->handovers;
  if (options->config) KERF_TRY(kerf_matcher_new(scratch, graph, options, &p.matcher));
  KERF_TRY(kerf_roster_init(p.roster, arena, graph, options, plan));
  if (p.roster->is_staged && kerf_has_manual_ops(graph->body))
    return KERF_ERROR(KERF_UNSUPPORTED,
                      "a model with per-device code, as from shard_map, runs on its whole mesh; it "
                      "cannot be placed on devices or stages");
  kerf_stage_graph(arena, graph, p.roster, p.matcher, options, &decisions->whole);
  kerf_microbatches split;
  KERF_TRY(choose_microbatches(&p, &split));
  KERF_TRY(decide_parts(&p, &split));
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

int kerf_plan_stage_of(const kerf_plan *plan, const kerf_value *value) {
  return plan->decisions->whole.stages[value->id];
}
