#include "partitioner/explain.h"

#include <string.h>

#include "graph/build.h"
#include "partitioner/core/factors.h"
#include "partitioner/lower/lower.h"

static bool falls_back(const kerf_network *network, const kerf_node *node, kerf_cut *cuts) {
  for (int t = 0; t < node->operand_count; t++) {
    memset(cuts, 0, node->rule->factors.count * sizeof *cuts);
    if (kerf_offer_layout(&network->grid, node, cuts, t, node->tensors[t]->layout) ==
        KERF_FIT_NO_RULE)
      return true;
  }
  return false;
}

static void list_fallbacks(kerf_arena *scratch, const kerf_staging *staging, int stage,
                           kerf_plan *plan) {
  const kerf_network *network = staging->networks.at[stage];
  kerf_cut *cuts = KERF_NEW(scratch, kerf_cut, network->most_factors);
  for (int i = 0; network->grid.devices > 1 && i < network->nodes.count; i++) {
    const kerf_node *node = network->nodes.at[i];
    int id = node->tensors[node->operand_count]->value->id;
    if (staging->stages[id] == stage && !staging->is_deferred[id] &&
        falls_back(network, node, cuts))
      KERF_PUSH(network->arena, plan->fallbacks, node->op);
  }
}

// Shardings are large and few, so values share them.
static const kerf_sharding *shared_sharding(kerf_arena *scratch, const kerf_network *network,
                                            kerf_map *known, const kerf_site *site) {
  int rank = site->shape->rank;
  struct {
    int64_t grain;
    uint8_t axes[KERF_MAX_MESH_AXES];
  } key[KERF_MAX_RANK] = {0};
  for (int d = 0; d < rank; d++) {
    const kerf_cut *cut = &site->layout[d];
    if (cut->count > 0) key[d].grain = site->shape->dims[d] / cut->units;
    for (int i = 0; i < cut->count; i++) key[d].axes[i] = cut->axes[i] + 1;
  }
  size_t length = rank * sizeof *key;
  kerf_sharding *sharding = kerf_map_get(known, key, length);
  if (sharding) return sharding;
  sharding = KERF_NEW(network->arena, kerf_sharding, 1);
  *sharding = kerf_layout_sharding(&network->grid, site->layout, site->shape);
  kerf_map_put(known, scratch, kerf_arena_copy(scratch, key, length), length, sharding);
  return sharding;
}

// A graph has one mesh, so values on a stage with another are left bare.
static kerf_status annotate_a_copy(kerf_arena *scratch, const kerf_staging *staging,
                                   kerf_plan *plan) {
  const kerf_network *network = staging->networks.at[0];
  kerf_graph *copy = kerf_graph_new(network->arena);
  kerf_builder b = kerf_builder_for(copy);
  kerf_value **map = KERF_NEW(scratch, kerf_value *, network->graph->value_count);
  copy->body = kerf_copy_block(&b, network->graph->body, map);
  copy->mesh = network->grid.mesh;
  copy->state_count = network->graph->state_count;
  KERF_TRY(kerf_builder_take_status(&b));
  kerf_map known = {0};
  for (int id = 0; id < network->graph->value_count; id++) {
    if (!network->sites[id].value) continue;
    bool is_on_mesh = staging->networks.at[staging->stages[id]] == network;
    map[id]->sharding =
        is_on_mesh ? shared_sharding(scratch, network, &known, &network->sites[id]) : NULL;
  }
  plan->propagated = copy;
  return NULL;
}

kerf_status kerf_explain_plan(kerf_arena *scratch, kerf_arena *arena, kerf_plan *plan) {
  const kerf_staging *first = plan->decisions->parts[0];
  for (int s = 0; s < first->networks.count; s++) list_fallbacks(scratch, first, s, plan);
  KERF_TRY(kerf_list_collectives(arena, plan));
  return annotate_a_copy(scratch, first, plan);
}
