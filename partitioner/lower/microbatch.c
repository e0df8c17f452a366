#include "partitioner/lower/microbatch.h"

#include <math.h>

#include "graph/manual.h"
#include "graph/ops.h"
#include "graph/passes.h"
#include "graph/passes/loops.h"
#include "partitioner/core/factors.h"
#include "partitioner/lower/lower.h"
#include "partitioner/lower/unroll.h"
#include "partitioner/propagate/seeds.h"

enum {
  // A pipeline of S stages is busy for M of M + S - 1 beats, so this makes it 94%.
  MICROBATCHES_PER_STAGE = 16,
  // With fewer rows for each weight than this, a matmul waits for its weights.
  FEWEST_ROWS_PER_WEIGHT = 64,
  // Weights that come as arguments are sent and packed again for each micro-batch.
  COST_OF_ARGUMENT = 16,
  MOST_UNROLLED_OPS = 200000  // In all the micro-batches. It bounds the time to compile.
};
// A wave with less than this share of the heaviest one's arithmetic is not a stage of its own.
#define LEAST_WAVE_SHARE 0.1
// Arithmetic without rows is repeated for each micro-batch.
#define MOST_REPEATED_SHARE 0.1

static int pipeline_depth(kerf_arena *arena, const kerf_assignment *assignment) {
  const kerf_block *body = assignment->graph->body;
  double *flops = KERF_NEW(arena, double, assignment->wave_count);
  double heaviest = 0;
  for (int i = 0; i < body->ops.count; i++)
    heaviest = fmax(heaviest, flops[assignment->waves[i]] += kerf_op_flops(body->ops.at[i]));
  int depth = 0;
  for (int p = 0; p < assignment->wave_count; p++) depth += flops[p] > LEAST_WAVE_SHARE * heaviest;
  return depth;
}

static kerf_network *split_batch(kerf_arena *arena, const kerf_graph *graph, int count) {
  kerf_network *rows = kerf_network_new(arena, graph, &(kerf_mesh){1, {"microbatch"}, {count}});
  for (int id = 0; id < graph->value_count; id++) {
    kerf_edge *edge = &rows->edges[id];
    edge->is_pinned = edge->value && kerf_edge_variable(edge);
  }
  kerf_split_batch(arena, rows, kerf_propagator_new(arena, rows), 0);
  return rows;
}

// Into how many parts everything that has rows can be split.
static int64_t count_rows(const kerf_network *rows) {
  int64_t fewest = INT64_MAX;
  bool splits_argument = false;
  for (int id = 0; id < rows->graph->value_count; id++) {
    const kerf_edge *edge = &rows->edges[id];
    for (int d = 0; edge->value && d < edge->shape->rank; d++) {
      if (edge->sharding[d].count == 0) continue;
      fewest = kerf_min(fewest, edge->sharding[d].units);
      splits_argument |= !edge->producer;
    }
  }
  return splits_argument ? fewest : 1;
}

// The most micro-batches that leave the contractions at their full speed.
static double count_worthwhile(const kerf_network *rows) {
  double divided = 0;
  double repeated = 0;
  double weights = 1;
  for (int i = 0; i < rows->nodes.count; i++) {
    const kerf_node *node = rows->nodes.at[i];
    const kerf_op_def *def = kerf_op_def_of(node->op->code);
    if (!def->flops || node->tensors[node->operand_count]->origin == KERF_FROM_WEIGHTS) continue;
    bool is_split = kerf_split_axes(node->splits, node->rule->factors.count);
    *(is_split ? &divided : &repeated) += def->flops(node->op);
    for (int t = 0; is_split && t < node->operand_count; t++) {
      const kerf_edge *edge = node->tensors[t];
      if (kerf_split_axes(edge->sharding, edge->shape->rank)) continue;
      weights += (double)kerf_shape_count(edge->shape) *
                 (edge->origin == KERF_FROM_WEIGHTS ? 1 : COST_OF_ARGUMENT);
    }
  }
  double most = divided / (2.0 * FEWEST_ROWS_PER_WEIGHT * (weights > 1 ? weights - 1 : 1));
  return repeated > 0 ? fmin(most, MOST_REPEATED_SHARE * divided / repeated) : most;
}

static int choose_count(const kerf_network *rows, const kerf_stage_table *table, int depth) {
  const kerf_mesh *mesh = &table->plan->stages.at[0].mesh;
  int data = kerf_mesh_find_axis(mesh, "data");
  int replicas = data < 0 ? 1 : mesh->sizes[data];
  double most = fmin((double)count_rows(rows), count_worthwhile(rows)) / replicas;
  return (int)fmin(most, MICROBATCHES_PER_STAGE * (depth - 1.0));
}

static const char *reason_to_stay_whole(const kerf_graph *graph, const kerf_stage_table *table) {
  if (kerf_has_manual_ops(graph->body)) return "it has per-device code";
  if (graph->state_count > 0 && !(table->is_staged && kerf_trains(graph)))
    return "it changes its variables";
  for (int i = 0; i < graph->body->ops.count; i++)
    if (kerf_op_has_effects(graph->body->ops.at[i])) return "it has checks";
  return NULL;
}

static const char *describe_mixing(kerf_arena *arena, kerf_loc loc) {
  if (!loc.file || !loc.line) return "its rows are not independent";
  return kerf_arena_printf(arena, "its rows are not independent at %s:%d:%d", loc.file->path,
                           loc.line, loc.column);
}

static kerf_status build_graphs(kerf_arena *scratch, kerf_arena *arena, kerf_network *rows,
                                kerf_microbatches *out) {
  int count = rows->grid.devices;
  const kerf_graph **graphs = KERF_NEW(arena, const kerf_graph *, count);
  kerf_arena_mark mark = kerf_arena_here(scratch);
  uint64_t last_hash = 0;
  for (int m = 0; m < count; m++) {
    kerf_graph *graph;
    kerf_loc mixed_at = {0};
    KERF_TRY(kerf_lower_rows(scratch, rows, m, &graph, &mixed_at));
    if (!graph) {
      out->shortfall = describe_mixing(arena, mixed_at);
      return NULL;
    }
    uint64_t hash = kerf_graph_hash(graph);
    bool is_new = m == 0 || hash != last_hash;
    last_hash = hash;
    kerf_arena_rewind(scratch, mark);
    // Built again to be kept, since its constants lie in the arena that it is built in.
    if (is_new) KERF_TRY(kerf_lower_rows(arena, rows, m, &graph, &mixed_at));
    if (is_new) KERF_TRY(kerf_simplify(arena, graph, &graph));
    graphs[m] = is_new ? graph : graphs[m - 1];
  }
  *out = (kerf_microbatches){count, rows, graphs, out->shortfall};
  return NULL;
}

kerf_status kerf_split_rows(kerf_arena *arena, kerf_assignment *whole, kerf_stage_table *table,
                            int asked, kerf_microbatches *out) {
  const kerf_graph *graph = whole->graph;
  *out = (kerf_microbatches){1};
  int depth = table->is_staged && table->ranks > 1 ? pipeline_depth(arena, whole) : 1;
  if (asked == 1 || (asked == 0 && depth < 2)) return NULL;
  out->shortfall = reason_to_stay_whole(graph, table);
  if (out->shortfall) return NULL;

  const kerf_network *halves = split_batch(arena, graph, 2);
  int64_t count = asked ? asked : choose_count(halves, table, depth);
  int64_t rows = count_rows(halves);
  int64_t most = kerf_max(MOST_UNROLLED_OPS / kerf_max(graph->op_count, 1), 1);
  if (count > rows) out->shortfall = "its batch has no more independent rows than that";
  if (kerf_min(count, rows) > most) out->shortfall = "more would take too long to compile";
  count = kerf_min(count, kerf_min(rows, most));
  if (count < 2) return NULL;
  kerf_network *network = split_batch(arena, graph, (int)count);
  if (count_rows(network) < count) return NULL;
  if (graph->state_count > 0) {
    out->count = (int)count;
    return kerf_unroll_step(arena, network, table, whole);
  }
  KERF_RETURN_GUARDED(scratch, build_graphs(scratch, arena, network, out));
}
