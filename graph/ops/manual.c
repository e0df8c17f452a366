// The ops of manual code. They have no reference loops: the evaluator unrolls the devices instead.
#include "graph/manual.h"

#include "graph/ops/common/family.h"

kerf_sharding kerf_boundary_sharding(const kerf_op *op) {
  const kerf_boundary *boundary = &op->attrs->boundary;
  kerf_sharding sharding = {.rank = kerf_operand_shape(op, 0)->rank};
  for (int i = 0; i < boundary->dims.count; i++) {
    kerf_dim_sharding *dim = &sharding.dims[boundary->dims.at[i]];
    dim->axes[dim->axis_count++] = (kerf_axis){
        (int)boundary->axes.at[i], (int)boundary->pre_sizes.at[i], (int)boundary->sizes.at[i]};
  }
  return sharding;
}

bool kerf_boundary_of(const kerf_sharding *sharding, kerf_boundary *out) {
  *out = (kerf_boundary){0};
  for (int d = 0; d < sharding->rank; d++) {
    for (int i = 0; i < sharding->dims[d].axis_count; i++) {
      kerf_axis axis = sharding->dims[d].axes[i];
      if (axis.size == 1) continue;
      if (out->dims.count == kerf_min(KERF_MAX_RANK, KERF_MAX_MESH_AXES)) return false;
      kerf_list_push(&out->dims, d);
      kerf_list_push(&out->axes, axis.index);
      kerf_list_push(&out->pre_sizes, axis.pre_size);
      kerf_list_push(&out->sizes, axis.size);
    }
  }
  return true;
}

// Takes a dimension of `type` to `parts` times its size, or to one of `parts` equal parts.
static kerf_status scale(const kerf_op *op, kerf_type *type, int64_t dim, int64_t parts,
                         bool grows) {
  KERF_TRY(kerf_demand_dim(op, "the dimension", dim, type->shape.rank));
  int64_t *size = &type->shape.dims[dim];
  KERF_DEMAND(op, grows || *size % parts == 0,
              "cannot cut dimension %" PRId64 " of %s into %" PRId64 " equal parts", dim,
              KERF_TYPE_TEXT(type), parts);
  *size = grows ? *size * parts : *size / parts;
  return kerf_shape_verify(&type->shape, op->loc);
}

static kerf_status demand_elements(const kerf_op *op) {
  KERF_DEMAND(op, kerf_shape_count(kerf_operand_shape(op, 0)) > 0, "has an empty operand");
  return NULL;
}

static kerf_status boundary_shape(const kerf_op *op, kerf_inferred *out) {
  const kerf_boundary *boundary = &op->attrs->boundary;
  int count = boundary->dims.count;
  KERF_TRY(demand_elements(op));
  KERF_DEMAND(op, count <= KERF_MAX_MESH_AXES, "has too many axes");
  KERF_TRY(kerf_demand_list(op, "the axes", &boundary->axes, count, 0));
  KERF_TRY(kerf_demand_list(op, "the sizes before", &boundary->pre_sizes, count, 1));
  KERF_TRY(kerf_demand_list(op, "the sizes", &boundary->sizes, count, 2));
  kerf_type type = *kerf_operand_type(op, 0);
  for (int i = 0; i < count; i++) {
    int64_t size = boundary->sizes.at[i];
    KERF_DEMAND(op,
                kerf_max(size, boundary->pre_sizes.at[i]) <= KERF_MAX_DEVICES &&
                    boundary->axes.at[i] < KERF_MAX_MESH_AXES,
                "names an axis that no mesh has");
    KERF_TRY(scale(op, &type, boundary->dims.at[i], size, op->code == KERF_OP_FROM_MANUAL));
  }
  return kerf_infer_one(out, &type);
}

// A dimension of the whole tensor is the devices, and then what each of them has.
static void boundary_factors(const kerf_op *op, kerf_rule *rule) {
  const kerf_shape *from = kerf_operand_shape(op, 0), *to = &op->results[0]->type.shape;
  for (int d = 0; d < from->rank; d++) {
    int64_t own = kerf_min(from->dims[d], to->dims[d]);
    int64_t parts = kerf_max(from->dims[d], to->dims[d]) / own;
    if (parts > 1) {
      int devices = kerf_rule_add_factor(rule, parts, KERF_FACTOR_MANUAL);
      (from->dims[d] > own ? kerf_rule_bind_operand : kerf_rule_bind_result)(rule, 0, d, devices);
    }
    int factor = kerf_rule_add_factor(rule, own, KERF_FACTOR_PARALLEL);
    kerf_rule_bind_operand(rule, 0, d, factor);
    kerf_rule_bind_result(rule, 0, d, factor);
  }
}

static kerf_status demand_groups(const kerf_op *op, int64_t size) {
  int count = op->attrs->collective.member_count;
  KERF_TRY(demand_elements(op));
  KERF_DEMAND(op, size >= 1 && count >= size && count % size == 0 && op->attrs->collective.devices,
              "needs groups of %" PRId64 " devices", size);
  return NULL;
}

static kerf_status exchange_shape(const kerf_op *op, kerf_inferred *out) {
  const kerf_attrs *attrs = op->attrs;
  int64_t members = attrs->collective.group_size;
  kerf_type type = *kerf_operand_type(op, 0);
  KERF_TRY(demand_groups(op, members));
  if (attrs->collective.split_dim != KERF_NO_DIM)
    KERF_TRY(scale(op, &type, attrs->collective.split_dim, members, false));
  if (attrs->collective.join_dim != KERF_NO_DIM)
    KERF_TRY(scale(op, &type, attrs->collective.join_dim, members, true));
  else
    KERF_TRY(kerf_demand_combiner(op, attrs->collective.combiner, type.dtype));
  return kerf_infer_one(out, &type);
}

static void exchange_factors(const kerf_op *op, kerf_rule *rule) {
  for (int d = 0; d < kerf_operand_shape(op, 0)->rank; d++)
    if (d != op->attrs->collective.split_dim && d != op->attrs->collective.join_dim)
      kerf_rule_share_dim(rule, op, 1, d);
}

static kerf_status permute_shape(const kerf_op *op, kerf_inferred *out) {
  KERF_TRY(demand_groups(op, 2));
  return kerf_infer_one(out, kerf_operand_type(op, 0));
}

const int *kerf_exchange_group(const kerf_op *op, int device, int *place) {
  const int *found = op->attrs->collective.devices;
  while (*found != device) found++;
  *place = (int)((found - op->attrs->collective.devices) % op->attrs->collective.group_size);
  return found - *place;
}

int kerf_permute_source(const kerf_op *op, int device) {
  const int *pairs = op->attrs->collective.devices;
  for (int i = 0; i < op->attrs->collective.member_count; i += 2)
    if (pairs[i + 1] == device) return pairs[i];
  return -1;
}

kerf_box kerf_exchange_part(const kerf_op *op, int place) {
  kerf_box part = {.shape = *kerf_operand_shape(op, 0)};
  int64_t dim = op->attrs->collective.split_dim;
  if (dim == KERF_NO_DIM) return part;
  part.shape.dims[dim] /= op->attrs->collective.group_size;
  part.start[dim] = place * part.shape.dims[dim];
  return part;
}

kerf_status kerf_verify_manual(const kerf_op *op, const kerf_mesh *mesh) {
  int devices = kerf_mesh_devices(mesh);
  KERF_DEMAND(op, devices > 1, "needs a mesh of several devices");
  if (op->code == KERF_OP_TO_MANUAL || op->code == KERF_OP_FROM_MANUAL) {
    kerf_sharding sharding = kerf_boundary_sharding(op);
    return kerf_sharding_verify(&sharding, mesh, kerf_operand_shape(op, 0), op->loc);
  }
  uint8_t receives[KERF_MAX_DEVICES / 8] = {0};
  int count = op->attrs->collective.member_count;
  for (int i = 0; i < count; i++) {
    int device = op->attrs->collective.devices[i];
    KERF_DEMAND(op, device >= 0 && device < devices, "there is no device %d among %d", device,
                devices);
    if (op->code == KERF_OP_PERMUTE && i % 2 == 0) continue;
    KERF_DEMAND(op, !(receives[device / 8] >> device % 8 & 1), "device %d receives twice", device);
    receives[device / 8] |= (uint8_t)(1 << device % 8);
  }
  KERF_DEMAND(op, op->code == KERF_OP_PERMUTE || count == devices,
              "the groups have %d of the %d devices", count, devices);
  return NULL;
}

bool kerf_has_manual_ops(const kerf_block *block) {
  for (int i = 0; i < block->ops.count; i++) {
    const kerf_op *op = block->ops.at[i];
    if (kerf_op_is(op, KERF_PER_DEVICE)) return true;
    for (int r = 0; r < op->region_count; r++)
      if (kerf_has_manual_ops(op->regions[r])) return true;
  }
  return false;
}

#define BOUNDARY(opcode, op_name)                                                                  \
  {                                                                                                \
    .code = (opcode), .name = (op_name), .traits = KERF_PER_DEVICE,                                \
    .attrs =                                                                                       \
        KERF_ATTRS(KERF_ATTR("dims", LIST, boundary.dims), KERF_ATTR("axes", LIST, boundary.axes), \
                   KERF_ATTR("pre_sizes", LIST, boundary.pre_sizes),                               \
                   KERF_ATTR("sizes", LIST, boundary.sizes),                                       \
                   KERF_ATTR("manual_axes", INT, boundary.manual_axes)),                           \
    .operand_count = 1, .infer = boundary_shape, .factors = boundary_factors                       \
  }

const kerf_op_def kerf_manual_ops[] = {
    BOUNDARY(KERF_OP_TO_MANUAL, "to_manual"),
    BOUNDARY(KERF_OP_FROM_MANUAL, "from_manual"),
    {.code = KERF_OP_EXCHANGE,
     .name = "exchange",
     .traits = KERF_PER_DEVICE,
     .attrs = KERF_ATTRS(KERF_ATTR("groups", GROUP, collective),
                         KERF_ATTR("group_size", INT, collective.group_size),
                         KERF_ATTR("split_dim", INT, collective.split_dim),
                         KERF_ATTR("join_dim", INT, collective.join_dim),
                         KERF_ATTR("combiner", OPCODE, collective.combiner)),
     .operand_count = 1,
     .infer = exchange_shape,
     .factors = exchange_factors},
    {.code = KERF_OP_PERMUTE,
     .name = "permute",
     .traits = KERF_PER_DEVICE,
     .attrs = KERF_ATTRS(KERF_ATTR("pairs", GROUP, collective)),
     .operand_count = 1,
     .infer = permute_shape,
     .factors = kerf_pointwise_factors},
};
