// Modules that own variables, and finding those in the checkpoint's files.
#include <math.h>
#include <string.h>

#include "base/random.h"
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

static bool starts_with_any(const char *name, const char *const *prefixes) {
  while (*prefixes && !kerf_starts_with(name, *prefixes)) prefixes++;
  return *prefixes != NULL;
}

// Transformers keeps a head's modules beside the encoder, and not under its prefix.
static kerf_origin origin_of(const kerf_net *n, const char *tensor, kerf_dense_part part) {
  bool is_last = starts_with_any(tensor, KERF_NAMES("classifier.", "score."));
  bool is_pooler = kerf_starts_with(tensor, "pooler."),
       is_adapter = strstr(tensor, ".lora_") != NULL;
  bool is_in_head =
      is_last || (is_pooler && strcmp(n->config->family->model_type, "deberta-v2") == 0) ||
      starts_with_any(tensor, KERF_NAMES("pre_classifier.", "cls.", "lm_", "head.", "decoder.",
                                         "vocab_", "predictions.", "generator_"));
  bool is_new = is_adapter || (is_last && !n->tuning->keeps_head) ||
                ((is_in_head || is_pooler) && !kerf_net_has(n, tensor));
  return (kerf_origin){is_adapter ? NULL : tensor,
                       part.count > 1 ? part.index : 0,
                       (int)kerf_max(part.count, 1),
                       0,
                       is_in_head,
                       is_new};
}

// As Transformers and PEFT start them: a vector of scales is 1, an offset and an adapter's B are 0,
// an adapter's A is uniform, and any other matrix is normal.
static void start_fresh(const kerf_net *n, kerf_variable *variable) {
  const kerf_shape *shape = &variable->type.shape;
  float *values = KERF_NEW(&n->declaring->arena, float, kerf_shape_count(shape));
  kerf_random random = {kerf_digest(n->tuning->seed, variable->name, strlen(variable->name))};
  double spread = kerf_setting_number(n->settings, "initializer_range", 0.02);
  bool is_zero = kerf_ends_with(variable->name, ".bias") || strstr(variable->name, ".lora_B.");
  for (int64_t i = 0; !is_zero && i < kerf_shape_count(shape); i++) {
    double u = kerf_random_unit(&random), v = kerf_random_unit(&random);
    values[i] = (float)(shape->rank == 1 ? 1
                        : strstr(variable->name, ".lora_A.")
                            ? (2 * u - 1) / sqrt((double)shape->dims[1])
                            : spread * sqrt(-2 * log(1 - u)) * cos(2 * M_PI * v));
  }
  variable->type.dtype = KERF_F32;
  kerf_variable_from_memory(variable, values, false);
}

static kerf_status declare(const kerf_net *n, const char *name, const char *tensor,
                           kerf_shape shape, kerf_dense_part part) {
  kerf_model *model = n->declaring;
  kerf_variable variable = {.name = kerf_arena_printf(&model->arena, "%s", name),
                            .type = {n->config->dtype, shape},
                            .loc = n->settings->loc};
  KERF_TRY_IN(kerf_shape_verify(&shape, variable.loc), "declaring '%s'", name);
  kerf_origin origin = {0};
  if (n->tuning) {
    origin = origin_of(n, kerf_arena_printf(&model->arena, "%s", tensor), part);
    KERF_PUSH(&model->arena, n->tuning->origins, origin);
  }
  if (origin.is_new)
    start_fresh(n, &variable);
  else if (n->weights->path)
    KERF_TRY(bind(n, tensor, part, &variable));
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

// What LoRA adds to the layer whose weight was asked for last.
static kerf_value *adapt(kerf_net *n, kerf_value *x, int64_t outputs) {
  kerf_builder *b = n->b;
  kerf_net within = *n;
  within.prefix = kerf_arena_printf(b->graph->arena, "%s.", b->scope);
  const char *weight = kerf_arena_printf(b->graph->arena, "%s.weight", b->scope);
  const int *index = kerf_map_get(n->declared, weight, strlen(weight));
  if (n->declaring && index && !n->tuning->origins.at[*index].adapter)
    n->tuning->origins.at[*index].adapter = n->declaring->variables.count;
  x = kerf_net_dense_part(&within, "lora_A", x, n->tuning->lora_rank, (kerf_dense_part){true});
  x = kerf_build_with(b, KERF_OP_MULTIPLY, x, KERF_LORA_SCALE);
  return kerf_net_dense_part(&within, "lora_B", x, outputs, (kerf_dense_part){true});
}

kerf_value *kerf_net_dense_part(kerf_net *n, const char *module, kerf_value *x, int64_t outputs,
                                kerf_dense_part part) {
  kerf_value *weight =
      variable_of(n, module, "weight", KERF_SHAPE(outputs, kerf_width_of(x)), part);
  kerf_value *bias =
      part.lacks_bias ? NULL : variable_of(n, module, "bias", KERF_SHAPE(outputs), part);
  kerf_value *y = kerf_nn_dense(n->b, x, weight, bias);
  if (!part.takes_adapter || !n->tuning || !n->tuning->lora_rank) return y;
  return kerf_build_binary(n->b, KERF_OP_ADD, y, adapt(n, x, outputs));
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
