#include "partitioner/explain.h"

#include <string.h>

#include "graph/build.h"
#include "partitioner/core/factors.h"
#include "partitioner/lower/lower.h"

static bool falls_back(const kerf_network *network, const kerf_node *node, kerf_split *splits) {
  for (int t = 0; t < node->operand_count; t++) {
    memset(splits, 0, node->rule->factors.count * sizeof *splits);
    if (kerf_offer_sharding(&network->grid, node, splits, t, node->tensors[t]->sharding) ==
        KERF_FIT_NO_RULE)
      return true;
  }
  return false;
}

static void list_fallbacks(kerf_arena *scratch, const kerf_assignment *assignment, int stage,
                           kerf_plan *plan) {
  const kerf_network *network = assignment->networks.at[stage];
  kerf_split *splits = KERF_NEW(scratch, kerf_split, network->most_factors);
  for (int i = 0; network->grid.devices > 1 && i < network->nodes.count; i++) {
    const kerf_node *node = network->nodes.at[i];
    int id = node->tensors[node->operand_count]->value->id;
    if (assignment->stages[id] == stage && !assignment->is_deferred[id] &&
        falls_back(network, node, splits))
      KERF_PUSH(network->arena, plan->fallbacks, node->op);
  }
}

// Shardings are large and few, so values share them.
static const kerf_sharding *shared_sharding(kerf_arena *scratch, const kerf_network *network,
                                            kerf_map *known, const kerf_edge *edge) {
  int rank = edge->shape->rank;
  struct {
    int64_t grain;
    uint8_t axes[KERF_MAX_MESH_AXES];
  } key[KERF_MAX_RANK] = {0};
  for (int d = 0; d < rank; d++) {
    const kerf_split *split = &edge->sharding[d];
    if (split->count > 0) key[d].grain = edge->shape->dims[d] / split->units;
    for (int i = 0; i < split->count; i++) key[d].axes[i] = split->axes[i] + 1;
  }
  size_t length = rank * sizeof *key;
  kerf_sharding *full = kerf_map_get(known, key, length);
  if (full) return full;
  full = KERF_NEW(network->arena, kerf_sharding, 1);
  *full = kerf_sharding_of_splits(&network->grid, edge->sharding, edge->shape);
  kerf_map_put(known, scratch, kerf_arena_copy(scratch, key, length), length, full);
  return full;
}

// A graph has one mesh, so values on a stage with another are left bare.
static kerf_status annotate_a_copy(kerf_arena *scratch, const kerf_assignment *assignment,
                                   kerf_plan *plan) {
  const kerf_network *network = assignment->networks.at[0];
  kerf_graph *copy = kerf_graph_new(network->arena);
  kerf_builder b = kerf_builder_for(copy);
  kerf_value **map = KERF_NEW(scratch, kerf_value *, network->graph->value_count);
  copy->body = kerf_copy_block(&b, network->graph->body, map);
  copy->mesh = network->grid.mesh;
  copy->state_count = network->graph->state_count;
  KERF_TRY(kerf_builder_take_status(&b));
  kerf_map known = {0};
  for (int id = 0; id < network->graph->value_count; id++) {
    if (!network->edges[id].value) continue;
    bool is_on_mesh = assignment->networks.at[assignment->stages[id]] == network;
    map[id]->sharding =
        is_on_mesh ? shared_sharding(scratch, network, &known, &network->edges[id]) : NULL;
  }
  plan->propagated = copy;
  return NULL;
}

kerf_status kerf_explain_plan(kerf_arena *scratch, kerf_arena *arena, kerf_plan *plan) {
  const kerf_assignment *first = plan->decisions->parts[0];
  for (int s = 0; s < first->networks.count; s++) list_fallbacks(scratch, first, s, plan);
  KERF_TRY(kerf_list_collectives(arena, plan));
  return annotate_a_copy(scratch, first, plan);
}
