// The generator's steps that move or pick elements: layout, indexing, sorting and random bits.
#include "graph/nn/nn.h"
#include "graph/ops/common/family.h"
#include "tests/graph/generator.h"

static tracked pick_any(generator *g, int min_rank) { return gen_pick(g, ANY_VALUE, min_rank, 4); }

static void offer_unary(generator *g, kerf_opcode code, const kerf_attrs *attrs, tracked x) {
  gen_offer(g, gen_moved(kerf_build(g->b, code, attrs, &x.value, 1), x));
}

// Deals out the prime factors of the count, mostly in order, over a new number of dimensions.
static void add_reshape(generator *g) {
  tracked x = pick_any(g, 0);
  const kerf_shape *from = &x.value->type.shape;
  kerf_shape to = {.rank = (int)gen_between(g, 1, 4), {1, 1, 1, 1}};
  bool shuffled = gen_one_in(g, 4);
  int64_t dim = 0;
  for (int d = 0; d < from->rank; d++) {
    if (from->dims[d] == 0) to.dims[dim] = 0;
    for (int64_t left = from->dims[d], prime = 2; left > 1; left /= prime) {
      while (left % prime != 0) prime++;
      to.dims[dim] *= prime;
      dim = shuffled ? gen_between(g, 0, to.rank - 1)
                     : kerf_min(dim + gen_between(g, 0, 1), to.rank - 1);
    }
  }
  gen_offer(g, gen_moved(kerf_build_reshape(g->b, x.value, to), x));
}

static void add_transpose(generator *g) {
  tracked x = pick_any(g, 2);
  kerf_attrs attrs = {.dims = gen_permutation(g, x.value->type.shape.rank)};
  offer_unary(g, KERF_OP_TRANSPOSE, &attrs, x);
}

static void add_reverse(generator *g) {
  tracked x = pick_any(g, 1);
  kerf_attrs attrs = {.dims = gen_subset(g, x.value->type.shape.rank)};
  offer_unary(g, KERF_OP_REVERSE, &attrs, x);
}

static void add_broadcast(generator *g) {
  tracked x = gen_pick(g, ANY_VALUE, 0, 3);
  const kerf_shape *from = &x.value->type.shape;
  kerf_attrs attrs = {.type = {x.value->type.dtype, {.rank = from->rank + 1}},
                      .dims = gen_permutation(g, from->rank + 1)};
  for (int d = 0; d <= from->rank; d++) {
    bool is_new = d == from->rank || from->dims[d] == 1;
    attrs.type.shape.dims[attrs.dims.at[d]] = is_new ? gen_between(g, 1, 5) : from->dims[d];
  }
  attrs.dims.count--;
  offer_unary(g, KERF_OP_BROADCAST, &attrs, x);
}

// All of a dimension, or as often some of it.
static int64_t part_of(generator *g, int64_t size) {
  return size == 0 || gen_one_in(g, 2) ? size : gen_between(g, 1, size);
}

static void add_slice(generator *g) {
  tracked x = pick_any(g, 1);
  kerf_attrs attrs = {.type = x.value->type};
  for (int d = 0; d < attrs.type.shape.rank; d++) {
    int64_t size = attrs.type.shape.dims[d], extent = part_of(g, size),
            stride = 1 + gen_one_in(g, 4);
    kerf_list_push(&attrs.slice.start, gen_between(g, 0, size - extent));
    kerf_list_push(&attrs.slice.strides, stride);
    attrs.type.shape.dims[d] = kerf_ceil_div(extent, stride);
  }
  offer_unary(g, KERF_OP_SLICE, &attrs, x);
}

static void add_pad(generator *g) {
  tracked x = pick_any(g, 1), filler = gen_source(g, x.value->type.dtype, (kerf_shape){0});
  kerf_attrs attrs = {0};
  for (int d = 0; d < x.value->type.shape.rank; d++) {
    bool padded = gen_one_in(g, 2);
    int64_t least = x.value->type.shape.dims[d] > 2 ? -1 : 0;
    kerf_list_push(&attrs.pad.low, padded ? gen_between(g, least, 2) : 0);
    kerf_list_push(&attrs.pad.high, padded ? gen_between(g, least, 2) : 0);
    kerf_list_push(&attrs.pad.interior, padded && gen_one_in(g, 3));
  }
  kerf_value *operands[] = {x.value, filler.value};
  gen_offer(g, gen_either(kerf_build(g->b, KERF_OP_PAD, &attrs, operands, 2), x, filler));
}

static void add_concatenate(generator *g) {
  tracked x = pick_any(g, 1);
  kerf_type type = x.value->type;
  int dim = (int)gen_between(g, 0, type.shape.rank - 1);
  if (gen_one_in(g, 2)) type.shape.dims[dim] = gen_between(g, 0, 5);
  tracked y = gen_pick_like(g, &type);
  kerf_value *parts[] = {x.value, y.value, x.value};
  gen_offer(g,
            gen_either(kerf_build_concatenate(g->b, parts, (int)gen_between(g, 2, 3), dim), x, y));
}

static void add_dynamic_slice(generator *g) {
  tracked x = pick_any(g, 1);
  kerf_attrs attrs = {.type = x.value->type};
  kerf_shape *part = &attrs.type.shape;
  for (int d = 0; d < part->rank; d++) part->dims[d] = part_of(g, part->dims[d]);
  bool is_update = gen_one_in(g, 2);
  tracked update = is_update ? gen_pick_like(g, &attrs.type) : x;
  kerf_value *operands[2 + KERF_MAX_RANK] = {x.value, update.value};
  int count = 1 + is_update;
  for (int d = 0; d < part->rank; d++)
    operands[count++] = gen_source(g, KERF_I32, (kerf_shape){0}).value;
  kerf_opcode code = is_update ? KERF_OP_DYNAMIC_UPDATE_SLICE : KERF_OP_DYNAMIC_SLICE;
  gen_offer(g, gen_either(kerf_build(g->b, code, &attrs, operands, count), x, update));
}

static void add_take(generator *g) {
  tracked table = gen_pick(g, ANY_VALUE, 1, 3);
  kerf_shape ids = {.rank = (int)gen_between(g, 0, 2)};
  for (int d = 0; d < ids.rank; d++) ids.dims[d] = gen_between(g, 1, 5);
  kerf_value *indices = gen_source(g, gen_one_in(g, 4) ? KERF_I64 : KERF_I32, ids).value;
  gen_offer(g, gen_moved(kerf_build_take(g->b, table.value, indices), table));
}

// Draws the dimension numbers for a gather from `x` or a scatter into it, and in `type` that of the
// windows. Returns the indices.
static kerf_value *random_indexing(generator *g, const kerf_type *x, kerf_attrs *attrs) {
  kerf_indexing *numbers = &attrs->indexing;
  kerf_shape batch = KERF_SHAPE(gen_between(g, 1, 5)), window = {0};
  for (int d = 0; d < x->shape.rank; d++) {
    int64_t role = gen_between(g, 0, 4);
    if (role == 0) {
      kerf_list_push(&numbers->operand_batch_dims, d);
      kerf_list_push(&numbers->indices_batch_dims, batch.rank);
      batch.dims[batch.rank++] = x->shape.dims[d];
      continue;
    }
    if (role < 4) kerf_list_push(&numbers->index_map, d);
    if (role < 3)
      kerf_list_push(&numbers->collapsed_dims, d);
    else
      window.dims[window.rank++] = part_of(g, x->shape.dims[d]);
  }
  attrs->type = (kerf_type){x->dtype, {.rank = batch.rank + window.rank}};
  for (int d = 0, next_batch = 0; d < attrs->type.shape.rank; d++) {
    int next_window = numbers->window_dims.count;
    bool is_window = next_batch == batch.rank || (next_window < window.rank && gen_one_in(g, 3));
    if (is_window) kerf_list_push(&numbers->window_dims, d);
    attrs->type.shape.dims[d] = is_window ? window.dims[next_window] : batch.dims[next_batch++];
  }
  numbers->index_vector_dim = batch.rank;
  if (numbers->index_map.count != 1 || gen_one_in(g, 2))
    batch.dims[batch.rank++] = numbers->index_map.count;
  return gen_source(g, KERF_I32, batch).value;
}

static void add_gather(generator *g) {
  tracked x = pick_any(g, 1);
  kerf_attrs attrs = {0};
  kerf_value *operands[] = {x.value, random_indexing(g, &x.value->type, &attrs)};
  gen_offer(g, gen_moved(kerf_build(g->b, KERF_OP_GATHER, &attrs, operands, 2), x));
}

static void add_scatter(generator *g) {
  tracked x = pick_any(g, 1);
  kerf_attrs attrs = {0};
  kerf_value *indices = random_indexing(g, &x.value->type, &attrs);
  tracked updates = gen_pick_like(g, &attrs.type);
  // A scatter rounds after each update, which is too coarse for sums of 16-bit floats.
  bool is_sum = kerf_dtypes[attrs.type.dtype].size != 2 && gen_one_in(g, 2);
  kerf_block *region =
      binary_region(g->b, is_sum ? KERF_OP_ADD : KERF_OP_MAXIMUM, attrs.type.dtype);
  if (!is_sum && gen_one_in(g, 2)) region->results.at[0] = region->args.at[1];
  kerf_value *operands[] = {x.value, indices, updates.value};
  kerf_op *op =
      kerf_build_op(g->b, &(kerf_op_spec){KERF_OP_SCATTER, 3, 1, operands, &region, &attrs});
  if (!op) return;
  tracked t = gen_either(op->results[0], x, updates);
  gen_offer(g, is_sum ? gen_summed(t.value, indices->type.shape.dims[0] + 1, t.bound, t.error) : t);
}

// Rounding may swap near keys. That moves no sorted key by more than its error, but it would change
// the positions, so those are kept only for exact keys.
static void add_sort(generator *g) {
  tracked x = pick_any(g, 1);
  kerf_attrs attrs = {.dim = gen_between(g, 0, x.value->type.shape.rank - 1)};
  kerf_value *operands[] = {
      x.value, kerf_build_iota(g->b, &(kerf_type){KERF_I32, x.value->type.shape}, (int)attrs.dim)};
  kerf_dtype dtypes[] = {x.value->type.dtype, KERF_I32};
  kerf_block *region = compare_region(g->b, gen_one_in(g, 2) ? KERF_LT : KERF_GT, dtypes, 2);
  kerf_op *op = kerf_build_op(g->b, &(kerf_op_spec){KERF_OP_SORT, 2, 1, operands, &region, &attrs});
  if (op && x.error == 0) gen_offer(g, (tracked){op->results[1]});
  if (op) gen_offer(g, gen_moved(op->results[0], x));
}

static void add_top_k(generator *g) {
  tracked x = pick_any(g, 1);
  int64_t k = part_of(g, x.value->type.shape.dims[x.value->type.shape.rank - 1]);
  kerf_value *found[2];
  kerf_nn_top_k(g->b, x.value, k, gen_one_in(g, 2), found);
  // The total order tells the zeros apart, and arithmetic may give either.
  if (x.error == 0 && !kerf_dtype_is_float(x.value->type.dtype)) gen_offer(g, (tracked){found[1]});
  gen_offer(g, gen_moved(found[0], x));
}

static void add_scan(generator *g) {
  tracked x = pick_any(g, 1);
  bool is_sum = kerf_dtypes[x.value->type.dtype].size != 2 && gen_one_in(g, 2);
  int64_t dim = gen_between(g, 0, x.value->type.shape.rank - 1);
  kerf_attrs attrs = {.scan = {is_sum ? KERF_OP_ADD : KERF_OP_MINIMUM, dim, gen_one_in(g, 2)}};
  kerf_value *y = kerf_build(g->b, KERF_OP_SCAN, &attrs, &x.value, 1);
  gen_offer(
      g, is_sum ? gen_summed(y, x.value->type.shape.dims[dim], x.bound, x.error) : gen_moved(y, x));
}

// Keeps the larger value, and of equal ones the lower index.
static kerf_block *argmax_region(kerf_builder *b, kerf_dtype dtype) {
  kerf_block *outer = b->block, *region = b->block = kerf_block_new(b);
  for (int i = 0; i < 4; i++)
    kerf_block_add_arg(b, region, &(kerf_type){.dtype = i % 2 ? KERF_I32 : dtype});
  kerf_value **arg = region->args.at;
  kerf_value *equal = kerf_build_compare(b, KERF_EQ, arg[0], arg[2]);
  kerf_value *earlier = kerf_build_compare(b, KERF_LT, arg[1], arg[3]);
  kerf_value *larger = kerf_build_compare(b, KERF_GT, arg[0], arg[2]);
  kerf_value *keeps = kerf_build_select(b, equal, earlier, larger);
  for (int i = 0; i < 2; i++)
    kerf_block_add_result(b, region, kerf_build_select(b, keeps, arg[i], arg[i + 2]));
  b->block = outer;
  return region;
}

static void add_argmax(generator *g) {
  kerf_value *x = gen_pick(g, EXACT_VALUE, 1, 4).value;
  int dim = (int)gen_between(g, 0, x->type.shape.rank - 1);
  kerf_value *operands[4] = {x, kerf_build_iota(g->b, &(kerf_type){KERF_I32, x->type.shape}, dim)};
  operands[2] = kerf_build_splat(g->b, &(kerf_type){.dtype = x->type.dtype}, -100);
  operands[3] = kerf_build_splat(g->b, &(kerf_type){.dtype = KERF_I32}, 0);
  kerf_block *region = argmax_region(g->b, x->type.dtype);
  kerf_attrs attrs = {.dims = KERF_LIST(dim)};
  kerf_op *op =
      kerf_build_op(g->b, &(kerf_op_spec){KERF_OP_REDUCE, 4, 1, operands, &region, &attrs});
  if (op) gen_offer(g, (tracked){op->results[1]});
}

static void add_map(generator *g) {
  tracked x = pick_any(g, 0), y = gen_pick_like(g, &x.value->type);
  kerf_block *region = binary_region(g->b, KERF_OP_MINIMUM, x.value->type.dtype);
  kerf_value *operands[] = {x.value, y.value};
  kerf_op *op = kerf_build_op(g->b, &(kerf_op_spec){KERF_OP_MAP, 2, 1, operands, &region});
  if (op) gen_offer(g, gen_either(op->results[0], x, y));
}

static void add_bitcast(generator *g) {
  tracked x = gen_pick(g, INTEGER_VALUE, 0, 3);
  kerf_attrs attrs = {.type = {gen_one_in(g, 2) ? KERF_U8 : KERF_I8, x.value->type.shape}};
  int64_t parts = kerf_dtypes[x.value->type.dtype].size;
  if (parts > 1) attrs.type.shape.dims[attrs.type.shape.rank++] = parts;
  offer_unary(g, KERF_OP_BITCAST, &attrs, x);
}

static void add_random_bits(generator *g) {
  kerf_value *state = gen_source(g, KERF_U64, KERF_SHAPE(2)).value;
  kerf_attrs attrs = {.type = {KERF_U32, KERF_SHAPE(gen_size(g), 3)}};
  attrs.rng_algorithm = gen_one_in(g, 2) ? KERF_RNG_THREE_FRY : KERF_RNG_PHILOX;
  kerf_op *op = kerf_build_op(g->b, &(kerf_op_spec){KERF_OP_RNG_BITS, 1, 0, &state, NULL, &attrs});
  for (int i = 0; op && i < 2; i++) gen_offer(g, (tracked){op->results[i]});
}

static void add_marker(generator *g) {
  tracked x = pick_any(g, 0);
  offer_unary(g, gen_one_in(g, 2) ? KERF_OP_BARRIER : KERF_OP_SHARD, NULL, x);
}

gen_recipe gen_movement_recipe(generator *g) {
  static const gen_recipe recipes[] = {
      add_reshape,   add_reshape,       add_reshape, add_transpose, add_transpose,   add_reverse,
      add_broadcast, add_slice,         add_slice,   add_pad,       add_concatenate, add_take,
      add_gather,    add_dynamic_slice, add_scatter, add_sort,      add_argmax,      add_map,
      add_bitcast,   add_random_bits,   add_marker,  add_top_k,     add_scan};
  return GEN_CHOICE(g, recipes);
}
