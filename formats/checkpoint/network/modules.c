// Modules that own variables, and finding those in the checkpoint's files.
#include <string.h>

#include "formats/checkpoint/network/net.h"

// Some rows of a tensor.
typedef struct rows {
  kerf_variable whole;
  int64_t first;
} rows;

static kerf_status read_rows(const kerf_variable *self, const kerf_box *box, void *out) {
  const rows *r = self->source;
  kerf_box moved = *box;
  moved.start[0] += r->first;
  return r->whole.read(&r->whole, &moved, out);
}

static kerf_status identify_rows(const kerf_variable *self, uint64_t *out) {
  const rows *r = self->source;
  KERF_TRY(r->whole.identify(&r->whole, out));
  *out = kerf_hash(*out, &r->first, sizeof r->first);
  return NULL;
}

static kerf_status bind(const kerf_net *n, const char *tensor, kerf_dense_part part,
                        kerf_variable *variable) {
  kerf_arena *arena = &n->declaring->arena;
  int64_t own_rows = variable->type.shape.dims[0];
  rows r = {*variable, part.index * own_rows};
  r.whole.type.shape.dims[0] *= kerf_max(part.count, 1);
  const char *described = kerf_arena_printf(arena, "%s%s", n->config->family->class_prefix,
                                            n->config->architecture->name);
  KERF_TRY(kerf_weights_bind(n->weights, arena, tensor, described, &r.whole));
  *variable = r.whole;
  if (part.count <= 1) return NULL;
  variable->type.shape.dims[0] = own_rows;
  variable->read = read_rows;
  variable->identify = identify_rows;
  variable->source = kerf_arena_copy(arena, &r, sizeof r);
  return NULL;
}

static kerf_status declare(const kerf_net *n, const char *name, const char *tensor,
                           kerf_shape shape, kerf_dense_part part) {
  kerf_model *model = n->declaring;
  kerf_variable variable = {.name = kerf_arena_printf(&model->arena, "%s", name),
                            .type = {n->config->dtype, shape},
                            .loc = n->settings->loc};
  KERF_TRY_IN(kerf_shape_verify(&shape, variable.loc), "declaring '%s'", name);
  if (n->weights->path) KERF_TRY(bind(n, tensor, part, &variable));
  kerf_map_put(n->declared, &model->arena, variable.name, strlen(name),
               kerf_arena_copy(&model->arena, &model->variables.count, sizeof(int)));
  KERF_PUSH(&model->arena, model->variables, variable);
  return NULL;
}

static kerf_value *variable_of(kerf_net *n, const char *module, const char *role, kerf_shape shape,
                               kerf_dense_part part) {
  kerf_builder *b = n->b;
  kerf_arena *arena = b->graph->arena;
  b->scope = kerf_arena_printf(arena, "%s%s", n->prefix, module);
  const char *tensor = kerf_arena_printf(arena, "%s.%s", b->scope, role), *name = tensor;
  if (part.count > 1) {
    b->scope = kerf_arena_printf(arena, "%s.%s", b->scope, part.name);
    name = kerf_arena_printf(arena, "%s.%s", b->scope, role);
  }
  if (!b->status && n->declaring && !kerf_map_get(n->declared, name, strlen(name)))
    b->status = declare(n, name, tensor, shape, part);
  const int *index = kerf_map_get(n->declared, name, strlen(name));
  if (index && !n->declaring) return n->variables[*index];
  return kerf_build_splat(b, &(kerf_type){KERF_F32, shape}, 0);
}

void kerf_net_enter_parent(kerf_net *n, const char *module) {
  char *whole = kerf_arena_printf(n->b->graph->arena, "%s%s", n->prefix, module);
  char *dot = strrchr(whole, '.');
  if (dot) *dot = 0;
  n->b->scope = whole;
}

bool kerf_net_has(const kerf_net *n, const char *tensor) {
  return kerf_weights_find(n->weights, tensor) != NULL;
}

kerf_value *kerf_net_tensor(kerf_net *n, const char *module, const char *role, kerf_shape shape) {
  return variable_of(n, module, role, shape, (kerf_dense_part){0});
}

kerf_value *kerf_net_dense_part(kerf_net *n, const char *module, kerf_value *x, int64_t outputs,
                                kerf_dense_part part) {
  kerf_value *weight =
      variable_of(n, module, "weight", KERF_SHAPE(outputs, kerf_width_of(x)), part);
  kerf_value *bias =
      part.lacks_bias ? NULL : variable_of(n, module, "bias", KERF_SHAPE(outputs), part);
  return kerf_nn_dense(n->b, x, weight, bias);
}

kerf_value *kerf_net_dense(kerf_net *n, const char *module, kerf_value *x, int64_t outputs) {
  return kerf_net_dense_part(n, module, x, outputs, (kerf_dense_part){0});
}

kerf_value *kerf_net_norm(kerf_net *n, const char *module, kerf_value *x) {
  kerf_builder *b = n->b;
  kerf_shape width = KERF_SHAPE(kerf_width_of(x));
  kerf_value *scale = kerf_net_tensor(n, module, "weight", width);
  kerf_value *offset = n->lacks_bias.norm ? NULL : kerf_net_tensor(n, module, "bias", width);
  if (n->norm == KERF_GEMMA_NORM)
    scale = kerf_build_with(b, KERF_OP_ADD, kerf_build_convert(b, scale, KERF_F32), 1);
  if (n->norm != KERF_NO_NORM) x = kerf_nn_normalize(b, x, n->norm == KERF_LAYER_NORM, n->epsilon);
  return kerf_nn_scale_and_shift(b, x, scale, offset);
}
