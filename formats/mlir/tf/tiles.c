// Whole tensors and their tiles. As under XLA all tiles have one shape, so the last may be padded.
#include "formats/mlir/tf/walk.h"

const mlir_attr *kerf_tf_sharding_attr(const mlir_op *op) {
  const mlir_attr *attr = kerf_mlir_field_of_kind(&op->attrs, "_XlaSharding", MLIR_ATTR_TEXT);
  return attr ? attr : kerf_mlir_field_of_kind(&op->attrs, "sharding", MLIR_ATTR_TEXT);
}

mlir_tiling kerf_tf_tiling(mlir_site *s, const mlir_attr *attr) {
  mlir_tiling tiling;
  if (SITE_REQUIRE(s, attr->kind == MLIR_ATTR_TEXT, "needs a string for a sharding") &&
      kerf_site_try(s, kerf_tiling_parse(s->scratch, attr->text, attr->length, attr->loc, &tiling)))
    return tiling;
  return (mlir_tiling){MLIR_TILING_REPLICATED};
}

mlir_tiling kerf_tf_even_tiling(mlir_site *s, kerf_list tiles, int count) {
  int64_t product = 1;
  for (int d = 0; d < tiles.count; d++) product = tf_times(product, kerf_max(tiles.at[d], 0));
  if (!tiles.count || !SITE_REQUIRE(s, product == count && count <= KERF_MAX_DEVICES,
                                    "has %d parts, but dimensions for %" PRId64, count, product))
    return (mlir_tiling){MLIR_TILING_REPLICATED};
  int *devices = KERF_NEW(s->scratch, int, count);
  for (int i = 0; i < count; i++) devices[i] = i;
  return (mlir_tiling){MLIR_TILING_TILED, tiles, tiles.count, -1, count, devices};
}

static bool fits(mlir_site *s, const mlir_tiling *tiling, const kerf_value *x) {
  return SITE_REQUIRE(s, tiling->kind != MLIR_TILING_TILED || tiling->rank == rank_of(x),
                      "has a sharding of rank %d for %s", tiling->rank, KERF_TYPE_TEXT(&x->type));
}

// The dimensions in `open` are left to propagation.
static kerf_value *annotate(mlir_site *s, kerf_value *x, const mlir_tiling *tiling,
                            kerf_list open) {
  const kerf_placement *placement = s->b->placement;
  kerf_sharding sharding;
  if (!fits(s, tiling, x) || (!placement && s->walk->tf->context.in_program) ||
      s->walk->first_local_id ||
      !kerf_tiling_sharding(tiling, placement ? &placement->mesh : &s->walk->model->mesh,
                            rank_of(x), &sharding))
    return x;
  for (int d = 0; d < sharding.rank; d++) sharding.dims[d].open |= kerf_list_find(&open, d) >= 0;
  x = kerf_build_unary(s->b, KERF_OP_SHARD, x);
  x->sharding = kerf_arena_copy(s->b->graph->arena, &sharding, sizeof sharding);
  return x;
}

kerf_value *kerf_tf_annotate(mlir_site *s, kerf_value *x, const mlir_tiling *tiling) {
  return annotate(s, x, tiling, (kerf_list){0});
}

bool kerf_tf_holds(const mlir_tiling *tiling, int device) {
  return tiling->kind != MLIR_TILING_MAXIMAL || tiling->devices[0] == device;
}

// Joins the tiles of the `count` devices from the position `first` on, along `dim` and later ones.
static kerf_value *join_from(mlir_site *s, const mlir_tiling *tiling, kerf_value *const *parts,
                             int dim, int first, int count) {
  if (dim == tiling->rank) return parts[tiling->devices[first]];
  int tiles = (int)tiling->tiles.at[dim], step = count / tiles;
  kerf_value **slabs = KERF_NEW(s->scratch, kerf_value *, tiles);
  for (int i = 0; i < tiles; i++)
    slabs[i] = join_from(s, tiling, parts, dim + 1, first + i * step, step);
  return kerf_build_concatenate(s->b, slabs, tiles, dim);
}

kerf_value *kerf_tf_join(mlir_site *s, const mlir_tiling *tiling, kerf_value *const *parts,
                         const kerf_shape *whole) {
  if (tiling->kind == MLIR_TILING_MAXIMAL) return parts[tiling->devices[0]];
  if (tiling->kind != MLIR_TILING_TILED || !fits(s, tiling, parts[0])) return parts[0];
  kerf_value *joined = join_from(s, tiling, parts, 0, 0, tiling->device_count);
  return whole ? kerf_build_slice(s->b, joined, &(kerf_box){.shape = *whole}) : joined;
}

kerf_type kerf_tf_tile_type(const mlir_tiling *tiling, kerf_type whole) {
  for (int d = 0; tiling->kind == MLIR_TILING_TILED && d < tiling->rank; d++)
    whole.shape.dims[d] = kerf_ceil_div(whole.shape.dims[d], tiling->tiles.at[d]);
  return whole;
}

kerf_value *kerf_tf_tile(mlir_site *s, const mlir_tiling *tiling, kerf_value *x, int device) {
  if (tiling->kind != MLIR_TILING_TILED || !fits(s, tiling, x)) return x;
  int64_t position = 0;
  while (tiling->devices[position] != device) position++;
  kerf_box box = {.shape = kerf_tf_tile_type(tiling, x->type).shape};
  kerf_list none = {rank_of(x)}, padding = none;
  for (int d = tiling->tiles.count - 1; d >= 0; position /= tiling->tiles.at[d--]) {
    if (d >= rank_of(x)) continue;
    int64_t size = box.shape.dims[d], length = shape_of(x)->dims[d];
    box.start[d] = kerf_min(position % tiling->tiles.at[d] * size, length);
    box.shape.dims[d] = kerf_min(size, length - box.start[d]);
    padding.at[d] = size - box.shape.dims[d];
  }
  x = kerf_build_slice(s->b, x, &box);
  return kerf_list_equal(&padding, &none) ? x : kerf_nn_pad(s->b, x, NULL, none, padding);
}

static const kerf_placement *placement_over(const kerf_value *x, int devices) {
  const kerf_placement *placement = x->op ? x->op->placement : NULL;
  return placement && placement->device_count == devices ? placement : NULL;
}

static const kerf_placement *stage_of_parts(mlir_site *s, const mlir_tiling *tiling,
                                            kerf_value *const *parts) {
  if (tiling->kind != MLIR_TILING_TILED) return NULL;
  const char **devices = KERF_NEW(s->scratch, const char *, tiling->device_count);
  for (int i = 0; i < tiling->device_count; i++) {
    const kerf_placement *own = placement_over(parts[i], 1);
    if (!own) return NULL;
    devices[i] = own->devices[0];
  }
  kerf_mesh mesh = {0};
  kerf_tiling_refine_mesh(tiling, &mesh);
  return kerf_tf_stage(s, devices, tiling->device_count, mesh);
}

kerf_value *kerf_tf_join_in_place(mlir_site *s, const mlir_tiling *tiling,
                                  kerf_value *const *parts) {
  const kerf_placement *own = s->b->placement, *stage = stage_of_parts(s, tiling, parts);
  if (!stage) return kerf_tf_join(s, tiling, parts, NULL);
  s->b->placement = stage;
  kerf_value *whole = kerf_tf_annotate(s, kerf_tf_join(s, tiling, parts, NULL), tiling);
  s->b->placement = own;
  return whole;
}

kerf_value *kerf_tf_tile_in_place(mlir_site *s, const mlir_tiling *tiling, kerf_value *x,
                                  int device) {
  const kerf_placement *own = s->b->placement, *stage = placement_over(x, tiling->device_count);
  if (stage) s->b->placement = kerf_tf_stage(s, &stage->devices[device], 1, (kerf_mesh){0});
  kerf_value *tile = kerf_tf_tile(s, tiling, x, device);
  s->b->placement = own;
  return tile;
}

static void lower_sharding(mlir_site *s) {
  const mlir_attr *attr = kerf_tf_sharding_attr(s->op);
  mlir_tiling tiling = attr ? kerf_tf_tiling(s, attr) : (mlir_tiling){MLIR_TILING_UNKNOWN};
  site_emit(s, annotate(s, s->in.at[0], &tiling, kerf_site_list(s, "unspecified_dims")));
}

// `partition_dims` counts the tiles of each dimension; the older `partition_dim` names one.
static mlir_tiling read_partition(mlir_site *s, const kerf_value *like, int count) {
  kerf_list tiles = kerf_site_list(s, "partition_dims");
  int64_t dim = kerf_site_int_or(s, "partition_dim", site_variant(s) ? -1 : 0);
  if (!site_variant(s) && dim != -1) {
    while (tiles.count < rank_of(like)) kerf_list_push(&tiles, 1);
    tiles.at[kerf_site_dim(s, dim, like)] = count;
  }
  bool is_packed = kerf_site_int_or(s, "is_packed", 0);  // Its one operand is the whole.
  return kerf_tf_even_tiling(s, is_packed ? (kerf_list){0} : tiles, count);
}

static void lower_partitioned_input(mlir_site *s) {
  bool of_resources = s->op->operands.at[0].type->handle;
  kerf_value *first = of_resources ? kerf_tf_read(s, s->in.at[0]) : s->in.at[0];
  mlir_tiling tiling = read_partition(s, first, s->in.count);
  site_emit(s, of_resources ? kerf_tf_new_object(s, (tf_object){s->in, tiling})
                            : kerf_tf_join_in_place(s, &tiling, s->in.at));
}

static void lower_partitioned_output(mlir_site *s) {
  mlir_tiling tiling = read_partition(s, s->in.at[0], s->op->results.count);
  for (int i = 0; i < s->op->results.count && !site_failed(s); i++)
    site_emit(s, kerf_tf_tile_in_place(s, &tiling, s->in.at[0], i));
}

#define JOINS (MLIR_MORE_OPERANDS | MLIR_HANDLES | MLIR_JOINS)

const mlir_rule kerf_tf_tile_rules[] = {
    {"tf.XlaSharding", lower_sharding, 1, "`shard`"},
    {"tf.TPUPartitionedInput", lower_partitioned_input, 1, "`concatenate`", JOINS},
    {"tf.TPUPartitionedInputV2", lower_partitioned_input, 1, "`concatenate`", JOINS,
     .variant = true},
    {"tf.TPUPartitionedOutput", lower_partitioned_output, 1, "`slice`"},
    {"tf.TPUPartitionedOutputV2", lower_partitioned_output, 1, "`slice`", .variant = true},
    {NULL},
};
