// The meaning of the axis `model`: it splits the weights within each layer, as Megatron-LM does.
//
// Each layer that is still whole is tried with its output features split. The split is kept if
// propagation carries it, with no transfer, into layers that contract it away; those then hold
// rows of their weights and end in one all-reduce. Only the weights' sizes count, so the outcome
// is the same for inputs of any shape. The network's `weights` say what happens to the rest.
#include <stdlib.h>

#include "graph/ops.h"
#include "partitioner/core/factors.h"
#include "partitioner/propagate/seeds.h"

// Column layers may have this many times the weights of the row layers that they feed. Attention
// has 3 and a gated MLP 2; a pooler has far more than its class head, and is not worth a transfer.
enum { MOST_COLUMNS_PER_ROW = 4 };
// While less than this share of the weights is split, layers are split whatever it costs.
static const double least_split_share[KERF_LONE_LAYER_RULES] = {
    [KERF_SPLIT_MOST_LAYERS] = 0.75, [KERF_SPLIT_NO_LONE_LAYERS] = 0, [KERF_SPLIT_ALL_LAYERS] = 1};

// A contraction of an activation with a weight.
typedef struct layer {
  kerf_node *node;
  int weight;  // Which operand.
  double size;
  int trial;  // The last one that reached it.
  bool is_split, is_stated, is_between_split_layers;
} layer;

typedef struct splitter {
  kerf_arena *arena;
  const kerf_grid *grid;
  kerf_propagator *propagator;
  int axis;
  kerf_weight_choice choice;
  KERF_ARRAY(layer *) layers;
  layer **layer_of;  // By node.
  double total_size, split_size;
  int trial;
  bool at_any_cost;
  KERF_ARRAY(layer *) reached;  // By this trial, and split by it.
} splitter;

static bool uses_axis(const splitter *s, const kerf_node *node) {
  return kerf_split_axes(node->splits, node->rule->factors.count) & s->grid->axes[s->axis].overlaps;
}

// Whether a rule or an annotation has the last word on the weight, or on what it is a view of.
static bool is_stated(const kerf_edge *weight) {
  while (!weight->closed_dims) {
    const kerf_node *producer = weight->producer;
    if (!producer || producer->operand_count == 0) return false;
    weight = producer->tensors[0];
  }
  return true;
}

static void find_layers(splitter *s, const kerf_network *network, kerf_origin origin) {
  for (int i = 0; i < network->nodes.count; i++) {
    kerf_node *node = network->nodes.at[i];
    if (!kerf_op_is_product(node->op) || node->rule->factors.count == 0) continue;
    int weight = node->tensors[1]->origin == origin ? 1 : 0;
    if (node->tensors[weight]->origin != origin) continue;
    if (node->tensors[1 - weight]->origin == KERF_FROM_WEIGHTS) continue;
    layer *found = KERF_NEW(s->arena, layer, 1);
    *found = (layer){node, weight, (double)kerf_shape_count(node->tensors[weight]->shape),
                     .is_split = uses_axis(s, node), .is_stated = is_stated(node->tensors[weight])};
    s->layer_of[i] = found;
    KERF_PUSH(s->arena, s->layers, found);
    s->total_size += found->size;
    if (found->is_split) s->split_size += found->size;
  }
}

// The major factor of the output features, or -1.
static int column_factor(const layer *l) {
  const kerf_node *node = l->node;
  for (int d = 0; d < node->tensors[l->weight]->shape->rank; d++) {
    const kerf_dim_factors *factors = kerf_factors_of(node, l->weight, d);
    for (int i = 0; i < factors->count; i++) {
      const kerf_factor *factor = &node->rule->factors.at[factors->at[i]];
      if (factor->kind == KERF_FACTOR_PARALLEL && factor->size > 1 &&
          !kerf_tensor_has_factor(node, 1 - l->weight, factors->at[i]))
        return factors->at[i];
    }
  }
  return -1;
}

static bool is_row_split(const splitter *s, const kerf_node *node) {
  return kerf_node_partial(node, node->splits) & kerf_axis_bit(s->axis);
}

static bool watch_trial(void *context, const kerf_node *node) {
  splitter *s = context;
  layer *l = s->layer_of[node->index];
  if (l && !l->is_split && l->trial != s->trial && uses_axis(s, node)) {
    l->trial = s->trial;
    KERF_PUSH(s->arena, s->reached, l);
  }
  if (s->at_any_cost) return true;
  // The range of a tensor that is about to be quantized is cheap to combine.
  bool finds_range =
      node->op->code == KERF_OP_COMBINE && (node->op->attrs->combine.combiner == KERF_OP_MAXIMUM ||
                                            node->op->attrs->combine.combiner == KERF_OP_MINIMUM);
  return !kerf_node_moves_data(s->grid, node, s->axis) &&
         (l || finds_range || !is_row_split(s, node));
}

// A layer that is split along a dimension of both its operands, such as the heads, is neither kind.
static bool is_worth_its_all_reduces(const splitter *s) {
  double rows = 0;
  double columns = 0;
  for (int i = 0; i < s->reached.count; i++) {
    const layer *l = s->reached.at[i];
    int factor = column_factor(l);
    if (is_row_split(s, l->node))
      rows += l->size;
    else if (factor >= 0 && l->node->splits[factor].count > 0)
      columns += l->size;
  }
  return columns <= MOST_COLUMNS_PER_ROW * rows;
}

static void try_columns(splitter *s, const layer *l) {
  int factor = l->is_split ? -1 : column_factor(l);
  if (factor < 0 || l->is_stated || l->size < (double)s->choice.smallest_layer) return;
  s->trial++;
  s->reached.count = 0;
  kerf_split split = {1, {(uint8_t)s->axis}, l->node->rule->factors.at[factor].size};
  if (!kerf_seed_factor(s->propagator, l->node, factor, &split) ||
      !kerf_propagate(s->propagator, watch_trial, s) || l->node->splits[factor].units == 1 ||
      !(s->at_any_cost || is_worth_its_all_reduces(s))) {
    kerf_propagator_undo(s->propagator);
    return;
  }
  kerf_propagator_keep(s->propagator);
  for (int i = 0; i < s->reached.count; i++) {
    s->reached.at[i]->is_split = true;
    s->split_size += s->reached.at[i]->size;
  }
}

static int largest_first(const void *left, const void *right) {
  const layer *a = *(const layer *const *)left;
  const layer *b = *(const layer *const *)right;
  if (a->size != b->size) return a->size > b->size ? -1 : 1;
  return a->node->index - b->node->index;
}

// How many times more features a convolution writes than it reads, if it writes more; else 1.
static double widening(const layer *l) {
  if (l->node->op->code != KERF_OP_CONVOLUTION) return 1;
  const kerf_shape *in = l->node->tensors[0]->shape, *out = l->node->tensors[2]->shape;
  double read = (double)in->dims[in->rank - 1], written = (double)out->dims[out->rank - 1];
  return read > 0 && written > read ? written / read : 1;
}

// A residual block of convolutions narrows and then widens. Starting at the wide end keeps the wide
// tensors split, and leaves the collectives to the narrow ones.
static int widest_first(const void *left, const void *right) {
  const layer *a = *(const layer *const *)left;
  const layer *b = *(const layer *const *)right;
  if (widening(a) != widening(b)) return widening(a) > widening(b) ? -1 : 1;
  return a->node->index - b->node->index;
}

// A small filter that slides over a large image is as much work as a large one on a small image.
static bool is_split_anyway(const splitter *s, const layer *l) {
  double share = least_split_share[s->choice.lone_layers];
  if (s->split_size < share * s->total_size) return true;
  return share > 0 && l->node->op->code == KERF_OP_CONVOLUTION && l->is_between_split_layers;
}

static void split_layers(splitter *s, const kerf_network *network) {
  find_layers(s, network, KERF_FROM_WEIGHTS);
  // A model with no weights of its own is given them as arguments.
  if (s->layers.count == 0) find_layers(s, network, KERF_FROM_ONE_INPUT);
  if (s->layers.count == 0) return;
  layer **sorted = kerf_arena_copy(s->arena, s->layers.at, s->layers.count * sizeof(layer *));
  qsort(sorted, s->layers.count, sizeof(layer *), widest_first);
  bool is_steered = false;
  for (int i = 0; i < s->layers.count; i++) {
    try_columns(s, sorted[i]);
    is_steered |= sorted[i]->is_stated;
  }
  if (is_steered) return;  // A user who places weights has not asked for more transfers.

  for (int i = 1; i + 1 < s->layers.count; i++)
    s->layers.at[i]->is_between_split_layers =
        s->layers.at[i - 1]->is_split && s->layers.at[i + 1]->is_split;
  s->at_any_cost = true;
  qsort(sorted, s->layers.count, sizeof(layer *), largest_first);
  for (int i = 0; i < s->layers.count; i++)
    if (is_split_anyway(s, sorted[i])) try_columns(s, sorted[i]);
}

// A lookup in a table that is split by rows is masked and all-reduced.
static void split_tables(const splitter *s, const kerf_network *network) {
  for (int i = 0; i < network->nodes.count; i++) {
    const kerf_node *node = network->nodes.at[i];
    if (node->op->code != KERF_OP_GATHER) continue;
    kerf_edge *table = node->tensors[0];
    const kerf_list *looked_up = &node->op->attrs->indexing.index_map;
    if (table->origin != KERF_FROM_WEIGHTS || is_stated(table) || looked_up->count == 0 ||
        kerf_shape_count(table->shape) < s->choice.smallest_table)
      continue;
    int dim = (int)looked_up->at[0];
    kerf_split rows = {1, {(uint8_t)s->axis}, table->shape->dims[dim]};
    kerf_seed_dimension(s->propagator, table, dim, &rows);
  }
  kerf_propagate(s->propagator, NULL, NULL);
  kerf_propagator_keep(s->propagator);
}

void kerf_split_weights(kerf_arena *scratch, kerf_network *network, kerf_propagator *p, int axis) {
  splitter s = {scratch, &network->grid, p, axis, network->weights};
  s.layer_of = KERF_NEW(scratch, layer *, network->nodes.count);
  split_layers(&s, network);
  if (s.choice.smallest_table > 0) split_tables(&s, network);
}
