// Sorts by keys. A usual comparator computes a key from each side in the same way, and compares
// the two; it may go on to further keys where those are equal.
#include <math.h>

#include "compiler/rewrite/expansions.h"
#include "graph/ops.h"
#include "graph/passes/analysis.h"

enum { MOST_KEYS = 8, MOST_VISITS = 4096, LONGEST_NETWORK = 9, FEWEST_ROWS_FOR_A_NETWORK = 256 };

typedef struct key {
  const kerf_value *left;  // In the comparator, of its even arguments.
  bool descends, total_order;
} key;

typedef struct parser {
  key keys[MOST_KEYS];
  int count, visits;
} parser;

// Whether `x` is made of the comparator's left arguments as `y` is of those on `side`, 0 or 1.
static bool mirrors(parser *p, const kerf_value *x, const kerf_value *y, int side) {
  if (++p->visits > MOST_VISITS) return false;
  if (!x->op || !y->op) return !x->op && !y->op && x->index % 2 == 0 && y->index == x->index + side;
  if (!kerf_op_same(x->op, y->op)) return false;
  for (int i = 0; i < x->op->operand_count; i++)
    if (!mirrors(p, x->op->operands[i], y->op->operands[i], side)) return false;
  return true;
}

static bool parse_compare(parser *p, const kerf_value *value, bool strict, key *out) {
  const kerf_op *op = kerf_made_by(value, KERF_OP_COMPARE);
  if (!op) return false;
  kerf_direction direction = op->attrs->compare.direction;
  if (strict ? direction != KERF_LT && direction != KERF_GT : direction != KERF_EQ) return false;
  for (int left = 0; left < 2; left++) {
    *out =
        (key){op->operands[left], (direction == KERF_GT) != left, op->attrs->compare.total_order};
    if (mirrors(p, op->operands[left], op->operands[1 - left], 1)) return true;
  }
  return false;
}

// order: key < key | (key < key or (key == key and order))
static bool parse_order(parser *p, const kerf_value *value) {
  if (p->count == MOST_KEYS) return false;
  key *next = &p->keys[p->count++], tied;
  if (parse_compare(p, value, true, next)) return true;
  const kerf_op *either = kerf_made_by(value, KERF_OP_OR);
  for (int n = 0; either && n < 4; n++) {
    const kerf_op *both = kerf_made_by(either->operands[n / 2], KERF_OP_AND);
    if (both && parse_compare(p, either->operands[1 - n / 2], true, next) &&
        parse_compare(p, both->operands[n % 2], false, &tied) &&
        tied.total_order == next->total_order && mirrors(p, next->left, tied.left, 0))
      return parse_order(p, both->operands[1 - n % 2]);
  }
  return false;
}

// Outside the total order the two zeros are equal. NaNs have no place there, and so go last.
static kerf_value *in_total_order(kerf_builder *b, kerf_value *x, const key *k) {
  if (k->total_order || !kerf_dtype_is_float(x->type.dtype)) return x;
  kerf_value *is_nan = kerf_build_compare(b, KERF_NE, x, x);
  kerf_value *last = kerf_build_splat(b, &x->type, k->descends ? -NAN : NAN);
  return kerf_build_select(b, is_nan, last, kerf_build_with(b, KERF_OP_ADD, x, 0));
}

// For many short rows, as in a median filter: a network that swaps neighbours, with vectors across
// the rows. The last of the `count` tensors is the key. The others are replaced.
static void sort_by_network(kerf_builder *b, kerf_value **x, int count, int dim, bool descends) {
  int size = (int)x[0]->type.shape.dims[dim];
  kerf_attrs order = {
      .compare = {descends ? KERF_GT : KERF_LT, kerf_dtype_is_float(x[count - 1]->type.dtype)}};
  kerf_value *at[KERF_WIDEST_TUPLE][LONGEST_NETWORK];
  for (int n = 0; n < count * size; n++)
    at[n / size][n % size] = kerf_nn_slice(b, x[n / size], dim, n % size, 1);
  for (int round = 0; round < size; round++) {
    for (int i = round % 2; i + 1 < size; i += 2) {
      kerf_value *swaps = kerf_build(b, KERF_OP_COMPARE, &order,
                                     (kerf_value *[]){at[count - 1][i + 1], at[count - 1][i]}, 2);
      for (int t = 0; t < count; t++) {
        kerf_value *first = at[t][i], *second = at[t][i + 1];
        at[t][i] = kerf_build_select(b, swaps, second, first);
        at[t][i + 1] = kerf_build_select(b, swaps, first, second);
      }
    }
  }
  for (int t = 0; t < count; t++) x[t] = kerf_build_concatenate(b, at[t], size, dim);
}

// The sorts are stable, so several keys are one sort for each, from the least significant.
bool kerf_expand_sort(kerf_builder *b, const kerf_op *op, kerf_value *const *x, kerf_value **out) {
  const kerf_block *region = op->regions[0];
  int dim = (int)op->attrs->dim, last = x[0]->type.shape.rank - 1;
  int64_t size = x[0]->type.shape.dims[dim];
  parser p = {0};
  if (size > INT32_MAX || !kerf_region_is_elementwise(region) ||
      !parse_order(&p, region->results.at[0]))
    return false;
  kerf_value **args = KERF_NEW(b->graph->arena, kerf_value *, region->args.count);
  for (int i = 0; i < region->args.count; i++) args[i] = x[i / 2];
  kerf_value **table = kerf_lift_region(b, region, args), *order = NULL, *keys = NULL,
             *sorted[2] = {0};
  if (p.count == 1 && size <= LONGEST_NETWORK && op->result_count < KERF_WIDEST_TUPLE &&
      kerf_shape_count(&x[0]->type.shape) >= size * FEWEST_ROWS_FOR_A_NETWORK) {
    int count = op->result_count;
    for (int i = 0; i < count; i++) args[i] = x[i];
    keys = in_total_order(b, kerf_lifted(table, p.keys->left), p.keys);
    if (keys != args[count - 1]) args[count++] = keys;
    sort_by_network(b, args, count, dim, p.keys->descends);
    for (int i = 0; i < op->result_count; i++) out[i] = args[i];
    return true;
  }
  for (int i = p.count - 1; i >= 0; i--) {
    keys = in_total_order(b, kerf_lifted(table, p.keys[i].left), &p.keys[i]);
    kerf_value *rows = kerf_nn_move_dim(b, keys, dim, last);
    if (order) rows = kerf_nn_index_select(b, rows, order, last, last);
    kerf_nn_top_k(b, rows, size, p.keys[i].descends, sorted);
    order = order ? kerf_nn_index_select(b, order, sorted[1], last, last) : sorted[1];
  }
  for (int i = 0; i < op->result_count; i++) {
    const kerf_op *iota = kerf_made_by(x[i], KERF_OP_IOTA);
    if (x[i] == keys)
      out[i] = sorted[0];
    else if (iota && kerf_counts_along(x[i], dim) && iota->attrs->iota.start == 0)
      out[i] = kerf_build_convert(b, order, x[i]->type.dtype);
    else
      out[i] = kerf_nn_index_select(b, kerf_nn_move_dim(b, x[i], dim, last), order, last, last);
    out[i] = kerf_nn_move_dim(b, out[i], last, dim);
  }
  return true;
}
