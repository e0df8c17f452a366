// The boundaries of manual code.
#include "formats/mlir/legalize/manual.h"

#include "graph/manual.h"

static const kerf_mesh *model_mesh(const mlir_site *s) { return &s->walk->model->mesh; }
static int64_t all_axes(const kerf_mesh *mesh) { return (INT64_C(1) << mesh->axis_count) - 1; }

static int64_t axes_of(const kerf_dim_sharding *dim) {
  int64_t axes = 0;
  for (int i = 0; i < dim->axis_count; i++) axes |= INT64_C(1) << dim->axes[i].index;
  return axes;
}

kerf_value *kerf_site_per_device(mlir_site *s, kerf_opcode code, const kerf_attrs *attrs,
                                 kerf_value *x) {
  if (s->walk->first_local_id)
    kerf_site_fail(s, KERF_UNSUPPORTED, "cannot stand in a region over scalars");
  x = kerf_build(s->b, code, attrs, &x, 1);
  if (!site_failed(s)) kerf_site_try(s, kerf_verify_manual(x->op, model_mesh(s)));
  return x;
}

// Takes `x` into or out of manual code, where the axes of `split` deal it out.
static kerf_value *cross(mlir_site *s, kerf_opcode code, kerf_value *x, const kerf_sharding *split,
                         int64_t manual_axes) {
  kerf_attrs attrs = {0};
  if (!kerf_boundary_of(split, &attrs.boundary))
    kerf_site_fail(s, KERF_UNSUPPORTED, "has too many axes");
  attrs.boundary.manual_axes = manual_axes;
  if (site_failed(s) || kerf_mesh_devices(model_mesh(s)) == 1) return x;
  if (kerf_shape_count(shape_of(x)) > 0) return kerf_site_per_device(s, code, &attrs, x);
  kerf_type type = x->type;
  for (int i = 0; i < attrs.boundary.dims.count; i++) {
    int64_t *size = &type.shape.dims[attrs.boundary.dims.at[i]], parts = attrs.boundary.sizes.at[i];
    *size = code == KERF_OP_TO_MANUAL ? *size / parts : *size * parts;
  }
  return kerf_build_splat(s->b, &type, 0);
}

kerf_value *kerf_site_own_row(mlir_site *s, kerf_value *rows) {
  kerf_sharding split = kerf_sharding_by_device(model_mesh(s), rank_of(rows));
  kerf_shape row = {0};
  for (int d = 1; d < rank_of(rows); d++) row.dims[row.rank++] = shape_of(rows)->dims[d];
  return kerf_build_reshape(
      s->b, cross(s, KERF_OP_TO_MANUAL, rows, &split, all_axes(model_mesh(s))), row);
}

static kerf_value *stack_rows(mlir_site *s, kerf_value *row) {
  kerf_shape shape = KERF_SHAPE(1);
  for (int d = 0; d < rank_of(row); d++) kerf_site_push_dim(s, &shape, shape_of(row)->dims[d]);
  kerf_sharding split = kerf_sharding_by_device(model_mesh(s), shape.rank);
  return cross(s, KERF_OP_FROM_MANUAL, kerf_build_reshape(s->b, row, shape), &split, 0);
}

kerf_values kerf_site_call_entry(mlir_site *s, const mlir_function *function) {
  if (!function->module->devices->is_partitioned) return kerf_site_call(s, function, s->in);
  static const mlir_manual whole_function = {0};
  s->b->loc = function->op->loc;
  s->walk->manual = &whole_function;
  for (int i = 0; i < s->in.count; i++) s->in.at[i] = kerf_site_own_row(s, s->in.at[i]);
  kerf_values results = kerf_site_call(s, function, s->in);
  for (int i = 0; i < results.count; i++) site_emit(s, stack_rows(s, results.at[i]));
  return s->out;
}

// Shardy. A region may number the devices as it likes, since all its collectives do so alike.
static const int *ids_of_devices(mlir_site *s, const mlir_mesh *mesh, const kerf_sharding *axes) {
  int count = kerf_mesh_devices(model_mesh(s)), *ids = KERF_NEW(s->scratch, int, count);
  for (int device = 0; device < count; device++) {
    int place = 0;
    for (const kerf_dim_sharding *axis = axes->dims; axis < axes->dims + axes->rank; axis++)
      for (int i = 0; i < axis->axis_count; i++)
        place =
            place * axis->axes[i].size + kerf_axis_coordinate(model_mesh(s), axis->axes[i], device);
    ids[device] = mesh->ids ? mesh->ids[place] : place;
  }
  return ids;
}

// The first mesh with axes that the op's shardings name; else the enclosing region's or the
// model's.
static const mlir_mesh *mesh_of_region(mlir_site *s, const mlir_manual *outer) {
  static const char *const names[] = {"in_shardings", "out_shardings"};
  const mlir_module *module = s->frame->function->module;
  for (size_t n = 0; n < KERF_COUNT(names); n++) {
    const mlir_attr *each = kerf_mlir_field_of_kind(&s->op->attrs, names[n], MLIR_ATTR_LIST);
    for (int i = 0; each && i < each->list.count; i++) {
      const mlir_mesh *mesh;
      if (!kerf_site_try(s, kerf_mlir_mesh_of(module, each->list.at[i], &mesh))) return NULL;
      if (mesh->axes.axis_count) return mesh;
    }
  }
  return outer->mesh ? outer->mesh : module->devices->first;
}

static mlir_manual read_region(mlir_site *s, const mlir_manual *outer) {
  mlir_manual inner = *outer;
  const mlir_attr *names = kerf_site_attr(s, "manual_axes");
  const mlir_mesh *mesh = mesh_of_region(s, outer);
  if (!SITE_REQUIRE(s, names->kind == MLIR_ATTR_LIST, "needs a list of manual axes") ||
      !names->list.count || !SITE_REQUIRE(s, mesh, "needs a mesh") ||
      !SITE_REQUIRE(s, !outer->mesh || kerf_mlir_same_mesh(mesh, outer->mesh),
                    "has another mesh than the region around it") ||
      !SITE_REQUIRE(s, kerf_mesh_devices(&mesh->axes) == kerf_mesh_devices(model_mesh(s)),
                    "has a mesh of %d devices in a model for %d", kerf_mesh_devices(&mesh->axes),
                    kerf_mesh_devices(model_mesh(s))))
    return inner;
  kerf_sharding axes =
      kerf_mlir_mesh_axes(s->scratch, model_mesh(s), s->frame->function->module->devices, mesh);
  for (int i = 0; i < names->list.count; i++) {
    const char *name = names->list.at[i]->kind == MLIR_ATTR_TEXT ? names->list.at[i]->text : "";
    int axis = kerf_mesh_find_axis(&mesh->axes, name);
    if (!SITE_REQUIRE(s, axis >= 0, "names the axis '%s', which its mesh lacks", name) ||
        !SITE_REQUIRE(s, !(inner.own_axes >> axis & 1), "makes the axis '%s' manual twice", name))
      return inner;
    inner.own_axes |= 1U << axis;
    inner.model_axes |= axes_of(&axes.dims[axis]);
  }
  inner.mesh = mesh;
  inner.ids = ids_of_devices(s, mesh, &axes);
  return inner;
}

// The part of a sharding that the region's new manual axes make: the start of each dimension's.
// Unreduced axes split a new first dimension, which has the terms of the sum.
static kerf_sharding manual_part(mlir_site *s, const mlir_attr *attr, const mlir_manual *inner,
                                 int rank) {
  kerf_sharding *said = NULL;
  const mlir_mesh *mesh;
  if (!kerf_site_try(s, kerf_mlir_mesh_of(s->frame->function->module, attr, &mesh)) ||
      !inner->mesh || !mesh->axes.axis_count ||
      !SITE_REQUIRE(s, kerf_mlir_same_mesh(mesh, inner->mesh), "has shardings over two meshes"))
    return (kerf_sharding){rank};
  mlir_attr part = {MLIR_ATTR_SHARDING, attr->loc, .sharding = {attr->sharding.mesh}};
  mlir_dim_sharding terms = {0};
  for (int i = 0; i < attr->sharding.unreduced.count; i++) {
    int axis = kerf_mesh_find_axis(&mesh->axes, attr->sharding.unreduced.at[i].name);
    if (axis >= 0 && inner->own_axes >> axis & 1)
      KERF_PUSH(s->scratch, terms.axes, attr->sharding.unreduced.at[i]);
  }
  if (terms.axes.count && SITE_REQUIRE(s, ++rank <= KERF_MAX_RANK, "has too many dimensions"))
    KERF_PUSH(s->scratch, part.sharding.dims, terms);
  for (int d = 0; d < attr->sharding.dims.count; d++) {
    mlir_axes axes = attr->sharding.dims.at[d].axes;
    int leading = 0;
    for (int i = 0; i < axes.count; i++) {
      int axis = kerf_mesh_find_axis(&mesh->axes, axes.at[i].name);
      if (axis >= 0 && inner->own_axes >> axis & 1 &&
          SITE_REQUIRE(s, i == leading, "has the manual axis '%s' after a free one",
                       axes.at[i].name))
        leading++;
    }
    KERF_PUSH(s->scratch, part.sharding.dims, (mlir_dim_sharding){{axes.at, leading}});
  }
  if (!site_failed(s) && SITE_REQUIRE(s, part.sharding.dims.count == rank,
                                      "has a sharding of rank %d for a tensor of rank %d",
                                      part.sharding.dims.count, rank))
    kerf_site_try(s, kerf_mlir_annotation(s->scratch, s->walk->model, s->frame->function->module,
                                          &part, &(kerf_shape){KERF_DYNAMIC}, &said));
  return said ? *said : (kerf_sharding){rank};
}

// Outside the region a sum is whole. Inside, its first term is all of it.
static kerf_value *enter(mlir_site *s, kerf_value *x, const kerf_sharding *split, int64_t axes) {
  if (site_failed(s) || split->rank == rank_of(x))
    return cross(s, KERF_OP_TO_MANUAL, x, split, axes);
  kerf_values terms = {0};
  int64_t count = 1;
  for (int i = 0; i < split->dims[0].axis_count; i++) count *= split->dims[0].axes[i].size;
  for (int64_t i = 0; i < count; i++) KERF_PUSH(s->scratch, terms, i ? kerf_site_like(s, x, 0) : x);
  x = cross(s, KERF_OP_TO_MANUAL, kerf_nn_stack(s->b, terms.at, terms.count, 0), split, axes);
  return kerf_build_combine(s->b, KERF_OP_ADD, x, KERF_LIST(0));
}

static kerf_value *leave(mlir_site *s, kerf_value *x, const kerf_sharding *split, int64_t axes) {
  if (site_failed(s) || split->rank == rank_of(x))
    return cross(s, KERF_OP_FROM_MANUAL, x, split, axes);
  x = cross(s, KERF_OP_FROM_MANUAL, kerf_nn_stack(s->b, &x, 1, 0), split, axes);
  return kerf_build_combine(s->b, KERF_OP_ADD, x, KERF_LIST(0));
}

static void lower_manual_computation(mlir_site *s) {
  static const mlir_manual none = {0};
  const mlir_manual *around = s->walk->manual, *outer = around ? around : &none;
  mlir_manual inner = read_region(s, outer);
  const mlir_attr **each = kerf_site_shardings(s, "in_shardings", &s->op->operands, s->in.count);
  kerf_values args = {0};
  for (int i = 0; i < s->in.count && !site_failed(s); i++) {
    kerf_value *x = kerf_site_annotate(s, s->in.at[i], each[i]);
    kerf_sharding split = manual_part(s, each[i], &inner, rank_of(x));
    x = enter(s, x, &split, inner.model_axes);
    KERF_PUSH(s->scratch, args, x);
  }
  s->walk->manual = &inner;
  kerf_values results = kerf_site_run(s, &s->op->regions.at[0], args);
  s->walk->manual = around;
  each = kerf_site_shardings(s, "out_shardings", &s->op->results, results.count);
  for (int i = 0; i < results.count && !site_failed(s); i++) {
    kerf_sharding split = manual_part(s, each[i], &inner, rank_of(results.at[i]));
    kerf_value *x = leave(s, results.at[i], &split, outer->model_axes);
    site_emit(s, kerf_site_annotate(s, x, each[i]));
  }
}

// GSPMD. The model's axes that are manual under a tiling.
static int64_t manual_axes_of(const mlir_site *s, const mlir_tiling *tiling) {
  if (tiling->kind == MLIR_TILING_MANUAL) return all_axes(model_mesh(s));
  mlir_tiling with_last = *tiling;
  with_last.rank = tiling->tiles.count;
  kerf_sharding all;
  if (tiling->manual_dim < 0 || !kerf_tiling_sharding(&with_last, model_mesh(s), 0, &all)) return 0;
  const kerf_dim_sharding *manual = &all.dims[tiling->manual_dim];
  return manual->open ? all_axes(model_mesh(s)) : axes_of(manual);
}

// The leading axes of each dimension that make `part` of `whole`.
static kerf_sharding leading_axes(mlir_site *s, const mlir_tiling *tiling, const kerf_shape *whole,
                                  const kerf_shape *part) {
  kerf_sharding split;
  if (!kerf_tiling_sharding(tiling, model_mesh(s), whole->rank, &split))
    split = (kerf_sharding){whole->rank};
  bool fits = split.rank == whole->rank && part->rank == whole->rank;
  for (int d = 0; fits && d < whole->rank; d++) {
    kerf_dim_sharding *dim = &split.dims[d];
    int64_t left = part->dims[d] > 0 ? whole->dims[d] / part->dims[d] : 1;
    int count = 0;
    for (; left > 1 && count < dim->axis_count; count++) {
      dim->axes[count].size = (int)kerf_gcd(left, dim->axes[count].size);
      left /= dim->axes[count].size;
    }
    dim->axis_count = count;
    fits = left == 1;
  }
  if (!fits) kerf_site_fail(s, KERF_INVALID, "has shapes that do not fit the tensor's sharding");
  return split;
}

// A tiling may give its tiles to devices in an order that no axes do. This takes each device's
// value to the device that the tiling names for it, or back.
static kerf_value *reorder(mlir_site *s, kerf_value *x, const mlir_tiling *tiling, bool back) {
  if (site_failed(s) || kerf_tiling_keeps_order(tiling) || kerf_shape_count(shape_of(x)) == 0)
    return x;
  int count = 2 * tiling->device_count, *pairs = KERF_NEW(s->b->graph->arena, int, count);
  for (int i = 0; i < count; i += 2) {
    pairs[i + back] = i / 2;
    pairs[i + !back] = tiling->devices[i / 2];
  }
  kerf_attrs attrs = {.collective = {.member_count = count, .devices = pairs}};
  return kerf_site_per_device(s, KERF_OP_PERMUTE, &attrs, x);
}

static const mlir_tiling *own_tiling(mlir_site *s) {
  const mlir_tiling *tiling = kerf_mlir_tiling(s->frame->function->module->devices, &s->op->attrs);
  return SITE_REQUIRE(s, tiling, "needs an 'mhlo.sharding'") ? tiling : NULL;
}

static void lower_full_to_shard(mlir_site *s) {
  const mlir_tiling *inside = own_tiling(s);
  const mlir_op *before = s->frame->definitions[s->op->operands.at[0].slot];
  const mlir_tiling *outside =
      before ? kerf_mlir_tiling(s->frame->function->module->devices, &before->attrs) : NULL;
  kerf_type part = kerf_site_static_result_type(s);
  if (!SITE_REQUIRE(s, outside, "needs an operand whose op has an 'mhlo.sharding'")) return;
  kerf_sharding split = leading_axes(s, outside, shape_of(s->in.at[0]), &part.shape);
  kerf_value *x = cross(s, KERF_OP_TO_MANUAL, s->in.at[0], &split, manual_axes_of(s, inside));
  site_emit(s, reorder(s, x, outside, false));
}

static void lower_shard_to_full(mlir_site *s) {
  const mlir_tiling *outside = own_tiling(s);
  kerf_type whole = kerf_site_static_result_type(s);
  if (site_failed(s)) return;
  kerf_sharding split = leading_axes(s, outside, &whole.shape, shape_of(s->in.at[0]));
  site_emit(s, cross(s, KERF_OP_FROM_MANUAL, reorder(s, s->in.at[0], outside, true), &split,
                     manual_axes_of(s, outside)));
}

const mlir_rule kerf_mlir_manual_rules[] = {
    {"sdy.manual_computation", lower_manual_computation, 0,
     "the region's ops, between `to_manual` and `from_manual`", MLIR_MORE_OPERANDS, 1},
    {"@SPMDFullToShardShape", lower_full_to_shard, 1, "`to_manual`"},
    {"@SPMDShardToFullShape", lower_shard_to_full, 1, "`from_manual`"},
    {NULL},
};
