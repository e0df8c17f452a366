#include "partitioner/stages/balance.h"

#include <math.h>
#include <string.h>

#include "base/map.h"
#include "graph/ops.h"
#include "graph/passes/loops.h"
#include "partitioner/stages/backward.h"

// Costs are in flops. One core does about 100 GFLOP/s, reads 20 GB/s and sends 1 GB/s to a host.
enum { FLOPS_PER_WEIGHT_BYTE = 5, FLOPS_PER_SENT_BYTE = 100 };
#define UNFUSED_FACTOR 1.25

// Positions are the indices of nodes. A cut at a position comes before that node.
typedef struct scales {
  const kerf_network *network;
  int end;
  double *trips;     // By value id, as is the next.
  int *positions;    // Of a weight's first use, and of any other value's node.
  int *places;       // By node: its position, which in a backward pass is that of its layer.
  double *before;    // By position: the cost of all the nodes before it,
  double *crossing;  // and of sending what lives across it.
} scales;

static int position_of_use(const scales *s, const kerf_node *user) {
  const kerf_edge *result = user->tensors[user->operand_count];
  return result->origin == KERF_FROM_WEIGHTS ? s->positions[result->value->id]
                                             : s->places[user->index];
}

// Backward to each variable's first use, and then forward to what is computed from it.
static void find_positions(const scales *s, kerf_arena *arena) {
  const kerf_network *network = s->network;
  for (int i = s->end - 1; i >= 0; i--) {
    const kerf_node *node = network->nodes.at[i];
    for (int t = node->operand_count; t < node->tensor_count; t++) {
      const kerf_edge *edge = node->tensors[t];
      bool is_weight = edge->origin == KERF_FROM_WEIGHTS && edge->last_use;
      int position = is_weight ? s->end : s->places[i];
      for (const kerf_use *use = edge->last_use; is_weight && use; use = use->earlier)
        position = (int)kerf_min(position, position_of_use(s, use->node));
      s->positions[edge->value->id] = position;
    }
  }
  bool *has_variable = KERF_NEW(arena, bool, network->graph->value_count);
  for (int i = 0; i < s->end; i++) {
    const kerf_node *node = network->nodes.at[i];
    const kerf_edge *result = node->tensors[node->operand_count];
    int id = result->value->id;
    has_variable[id] = kerf_edge_variable(result);
    for (int t = 0; result->origin == KERF_FROM_WEIGHTS && t < node->operand_count; t++) {
      int operand = node->tensors[t]->value->id;
      if (!has_variable[operand]) continue;
      has_variable[id] = true;
      s->positions[id] = (int)kerf_min(s->positions[id], s->positions[operand]);
    }
  }
}

// A contraction runs where its weight lives, which for a tied weight is an earlier position.
static void add_cost(const scales *s, const kerf_node *node) {
  const kerf_edge *result = node->tensors[node->operand_count];
  const kerf_op_def *def = kerf_op_def_of(node->op->code);
  double cost = def->flops ? def->flops(node->op) : (double)kerf_shape_count(result->shape);
  int position = s->places[node->index];
  for (int t = 0; def->flops && t < node->operand_count; t++) {
    const kerf_edge *operand = node->tensors[t];
    if (operand->origin != KERF_FROM_WEIGHTS) continue;
    cost += FLOPS_PER_WEIGHT_BYTE * (double)kerf_type_bytes(&operand->value->type);
    position = s->positions[operand->value->id];
  }
  s->before[position + 1] += cost * s->trips[result->value->id];
}

static void add_crossing(const scales *s, const kerf_edge *edge) {
  int first = s->places[edge->producer->index];
  int last = first;
  for (const kerf_use *use = edge->last_use; use; use = use->earlier) {
    first = (int)kerf_min(first,
                          s->places[use->node->index]);  // A loop's state goes back to its start.
    last = (int)kerf_max(last, s->places[use->node->index]);
  }
  double cost =
      FLOPS_PER_SENT_BYTE * (double)kerf_type_bytes(&edge->value->type) * s->trips[edge->value->id];
  s->crossing[first + 1] += cost;
  s->crossing[last + 1] -= cost;
}

static void weigh(const scales *s) {
  for (int i = 0; i < s->end; i++) {
    const kerf_node *node = s->network->nodes.at[i];
    if (node->tensors[node->operand_count]->origin == KERF_FROM_WEIGHTS) continue;
    add_cost(s, node);
    for (int t = node->operand_count; t < node->tensor_count; t++)
      add_crossing(s, node->tensors[t]);
  }
  for (int i = 1; i <= s->end; i++) {
    s->before[i] += s->before[i - 1];
    s->crossing[i] += s->crossing[i - 1];
  }
}

// A cut within a name scope, as in the middle of a normalization, parts ops that would be fused.
static void prefer_scope_ends(const scales *s) {
  const char *scope = NULL;
  for (int i = 0; i < s->end; i++) {
    const kerf_node *node = s->network->nodes.at[i];
    const char *next = node->op->scope;
    bool is_weight = node->tensors[node->operand_count]->origin == KERF_FROM_WEIGHTS;
    if (is_weight || (scope && next && strcmp(scope, next) == 0)) s->crossing[i] *= UNFUSED_FACTOR;
    if (!is_weight) scope = next;
  }
}

// The cut nearest to `target` for what crosses it. It strays by at most a quarter of the stage's
// `share`, or a small model would not be cut at all.
static int best_cut(const scales *s, int first, int last, double target, double share) {
  double least_crossing = INFINITY;
  int nearest = first;
  for (int i = first; i <= last; i++)
    if (fabs(s->before[i] - target) < fabs(s->before[nearest] - target)) nearest = i;
  double reach = fabs(s->before[nearest] - target) + share / 4;
  int best = nearest;
  for (int i = first; i <= last; i++) {
    double imbalance = fabs(s->before[i] - target);
    if (imbalance > reach || imbalance + s->crossing[i] > least_crossing) continue;
    least_crossing = imbalance + s->crossing[i];
    best = i;
  }
  return best;
}

// The positions between which the cut after a stage must fall, to keep the pinned variables.
typedef struct gap {
  int first, last;
} gap;

static gap *pin_variables(const scales *s, kerf_arena *arena, int count,
                          const kerf_partition_options *options, int *stages) {
  gap *gaps = KERF_NEW(arena, gap, count);
  for (int k = 0; k < count; k++) gaps[k].last = s->end;
  kerf_map pins = {0};
  for (int i = 0; i < options->pinned_count; i++) {
    const kerf_placed_variable *pin = &options->pinned[i];
    if (pin->stage < count) kerf_map_put(&pins, arena, &pin->variable, sizeof(void *), (void *)pin);
  }
  for (int id = 0; id < s->network->graph->value_count; id++) {
    const kerf_edge *edge = &s->network->edges[id];
    const void *variable = edge->value ? kerf_edge_variable(edge) : NULL;
    const kerf_placed_variable *pin =
        variable ? kerf_map_get(&pins, &variable, sizeof variable) : NULL;
    stages[id] = pin ? pin->stage : -1;
    if (!pin) continue;
    gap *after = &gaps[pin->stage];
    after->first = (int)kerf_max(after->first, s->positions[id] + 1);
    if (pin->stage > 0) after[-1].last = (int)kerf_min(after[-1].last, s->positions[id]);
  }
  for (int k = count - 2; k >= 0; k--) gaps[k].last = (int)kerf_min(gaps[k].last, gaps[k + 1].last);
  return gaps;
}

int *kerf_balance_stages(kerf_arena *arena, const kerf_network *network, int count,
                         const kerf_partition_options *options) {
  int values = network->graph->value_count;
  int end = network->nodes.count;
  scales s = {network,
              end,
              kerf_count_trips(arena, network->graph),
              KERF_NEW(arena, int, values),
              kerf_fold_backward_pass(arena, network),
              KERF_NEW(arena, double, end + 1),
              KERF_NEW(arena, double, end + 1)};
  find_positions(&s, arena);
  weigh(&s);
  prefer_scope_ends(&s);
  int *stages = KERF_NEW(arena, int, values);
  const gap *gaps = pin_variables(&s, arena, count, options, stages);

  const double *speeds = options->stage_speeds;
  double speed_left = 0;
  for (int k = 0; k < count; k++) speed_left += speeds ? speeds[k] : 1;
  int *stage_at = KERF_NEW(arena, int, end + 1);
  for (int k = 0, start = 0; k < count; k++) {
    double speed = speeds ? speeds[k] : 1;
    double share = (s.before[end] - s.before[start]) * speed / speed_left;
    int first = (int)kerf_max(start, gaps[k].first);
    int cut = k == count - 1 ? end
                             : best_cut(&s, first, (int)kerf_max(first, gaps[k].last),
                                        s.before[start] + share, share);
    while (start < cut) stage_at[start++] = k;
    speed_left -= speed;
  }
  for (int id = 0; id < values; id++)
    if (stages[id] < 0) stages[id] = stage_at[s.positions[id]];
  return stages;
}
