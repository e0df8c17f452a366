#include "partitioner/lower/handover.h"

#include <string.h>

#include "partitioner/config/mesh.h"
#include "partitioner/core/factors.h"

static kerf_status add_axis(kerf_named_sharding *stated, const char *name, const char *text) {
  for (int i = 0; i < stated->axis_count; i++)
    if (strcmp(stated->names[i], name) == 0)
      return KERF_ERROR(KERF_INVALID, "the split '%s' has the axis '%s' twice", text, name);
  if (stated->axis_count == KERF_MAX_MESH_AXES)
    return KERF_ERROR(KERF_UNSUPPORTED, "the split '%s' has more than %d axes", text,
                      KERF_MAX_MESH_AXES);
  stated->names[stated->axis_count] = name;
  stated->dims[stated->axis_count++] = stated->rank;
  return NULL;
}

kerf_status kerf_parse_named_sharding(kerf_arena *arena, const char *text,
                                      kerf_named_sharding *out) {
  *out = (kerf_named_sharding){0};
  if (!*text) return NULL;
  for (const char *next = text;; next++) {
    next += strspn(next, " ");
    size_t length = strcspn(next, ",+ ");
    const char *name = kerf_arena_string(arena, next, length);
    next += length + strspn(next + length, " ");
    if (length == 0 || !strchr(",+", *next))
      return KERF_ERROR(KERF_INVALID, "'%s' is not a split, such as data,null or null,data+model",
                        text);
    if (strcmp(name, "null") != 0) KERF_TRY(add_axis(out, name, text));
    out->rank += *next != '+';
    if (!*next) return NULL;
  }
}

static const kerf_handover *handover_at(const kerf_handovers *all, kerf_end end) {
  const kerf_handover *list = end.is_result ? all->results : all->args;
  return list && list[end.index].is_sharded ? &list[end.index] : NULL;
}

static const kerf_named_sharding *split_at(const kerf_handovers *all, kerf_end end) {
  const kerf_handover *handover = handover_at(all, end);
  return handover ? handover->split : NULL;
}

static kerf_status verify(const kerf_graph *graph, const kerf_partition_options *options,
                          kerf_end end) {
  const kerf_named_sharding *stated = split_at(&options->handovers, end);
  if (!stated) return NULL;
  const char *name = handover_at(&options->handovers, end)->name;
  const kerf_type *type = &kerf_value_at(graph, end)->type;
  if (stated->rank > type->shape.rank)
    return KERF_ERROR(KERF_INVALID, "the split of '%s' has %d dimensions, but it is %s", name,
                      stated->rank, KERF_TYPE_TEXT(type));
  for (int i = 0; i < stated->axis_count; i++)
    if (kerf_mesh_find_axis(&options->mesh, stated->names[i]) < 0)
      return KERF_ERROR(KERF_INVALID, "the split of '%s' has the axis '%s', but the mesh is %s",
                        name, stated->names[i], KERF_MESH_TEXT(&options->mesh));
  return NULL;
}

kerf_status kerf_verify_handovers(const kerf_graph *graph, const kerf_partition_options *options) {
  for (int i = 0; i < graph->body->args.count; i++)
    KERF_TRY(verify(graph, options, (kerf_end){false, i}));
  for (int i = 0; i < kerf_own_result_count(graph); i++)
    KERF_TRY(verify(graph, options, (kerf_end){true, i}));
  return NULL;
}

// An axis that the stage lacks, such as a pipeline's, splits nothing.
static void split_as(const kerf_grid *grid, const kerf_named_sharding *stated,
                     const kerf_shape *shape, kerf_split *out) {
  for (int d = 0; d < shape->rank; d++) out[d] = (kerf_split){0};
  for (int i = 0; i < stated->axis_count && kerf_shape_count(shape) > 0; i++) {
    int axis = kerf_mesh_find_axis(&grid->mesh, stated->names[i]);
    if (axis < 0 || grid->mesh.sizes[axis] == 1) continue;
    kerf_split *split = &out[stated->dims[i]];
    split->axes[split->count++] = (uint8_t)axis;
    split->units = shape->dims[stated->dims[i]];
  }
}

// Lowering reshards whatever ends up in another sharding, so what else is stated may stand.
static void seed(kerf_network *network, const kerf_partition_options *options, kerf_end end) {
  const kerf_named_sharding *stated = split_at(&options->handovers, end);
  kerf_edge *edge = &network->edges[kerf_value_at(network->graph, end)->id];
  if (!stated || edge->manual || edge->origin == KERF_FROM_WEIGHTS) return;
  if (end.is_result && (edge->closed_dims || kerf_edge_variable(edge))) return;
  split_as(&network->grid, stated, edge->shape, edge->sharding);
  edge->replicated = 0;
  for (int d = 0; d < edge->shape->rank; d++)
    if (edge->sharding[d].count > 0) edge->closed_dims |= 1U << d;
}

void kerf_seed_handovers(kerf_network *network, const kerf_partition_options *options) {
  for (int i = 0; i < network->graph->body->args.count; i++)
    seed(network, options, (kerf_end){false, i});
  for (int i = 0; i < kerf_own_result_count(network->graph); i++)
    seed(network, options, (kerf_end){true, i});
}

bool kerf_stays_sharded(const kerf_plan *plan, kerf_end end) {
  const kerf_decisions *decisions = plan->decisions;
  return handover_at(&decisions->handovers, end) &&
         kerf_shape_count(&kerf_value_at(decisions->whole.graph, end)->type.shape) > 0;
}

void kerf_handover_sharding(const kerf_plan *plan, kerf_end end, int microbatch, kerf_split *out) {
  const kerf_assignment *part = plan->decisions->parts[microbatch];
  const kerf_value *value = kerf_value_at(part->graph, end);
  const kerf_network *network = part->networks.at[part->stages[value->id]];
  const kerf_named_sharding *stated = split_at(&plan->decisions->handovers, end);
  if (stated)
    split_as(&network->grid, stated, &value->type.shape, out);
  else
    memcpy(out, kerf_edge_of(network, value)->sharding, value->type.shape.rank * sizeof *out);
}

kerf_box kerf_rows_of(const kerf_network *rows, const kerf_value *value, int microbatch) {
  if (!rows) return (kerf_box){.shape = value->type.shape};
  return kerf_sharding_box(&rows->grid, kerf_edge_of(rows, value)->sharding, &value->type.shape,
                           microbatch);
}

bool kerf_has_part(const kerf_plan *plan, kerf_end end, int microbatch) {
  if (microbatch == 0 || !end.is_result) return true;
  const kerf_value *value = kerf_value_at(plan->decisions->whole.graph, end);
  return kerf_split_axes(kerf_edge_of(plan->decisions->rows, value)->sharding,
                         value->type.shape.rank);
}

static void add_pieces(kerf_arena *arena, const kerf_plan *plan, kerf_end end, int microbatch,
                       kerf_device_boxes *pieces) {
  const kerf_decisions *decisions = plan->decisions;
  const kerf_assignment *part = decisions->parts[microbatch];
  const kerf_value *value = kerf_value_at(part->graph, end);
  int stage = part->stages[value->id];
  kerf_box rows =
      kerf_rows_of(decisions->rows, kerf_value_at(decisions->whole.graph, end), microbatch);
  kerf_split sharding[KERF_MAX_RANK];
  kerf_handover_sharding(plan, end, microbatch, sharding);
  for (int m = 0; m < plan->stages.at[stage].device_count; m++) {
    kerf_box box =
        kerf_sharding_box(&part->networks.at[stage]->grid, sharding, &value->type.shape, m);
    for (int d = 0; d < box.shape.rank; d++) box.start[d] += rows.start[d];
    if (kerf_shape_count(&box.shape) > 0)
      KERF_PUSH(arena, *pieces,
                (kerf_device_box){plan->stages.at[stage].devices[m], microbatch, box});
  }
}

kerf_device_boxes kerf_plan_pieces(kerf_arena *arena, const kerf_plan *plan, kerf_end end) {
  kerf_device_boxes pieces = {0};
  if (!kerf_stays_sharded(plan, end)) {
    const kerf_value *value = kerf_value_at(plan->decisions->whole.graph, end);
    KERF_PUSH(arena, pieces, (kerf_device_box){.box.shape = value->type.shape});
    return pieces;
  }
  for (int m = 0; m < plan->decisions->part_count; m++)
    if (kerf_has_part(plan, end, m)) add_pieces(arena, plan, end, m, &pieces);
  return pieces;
}
