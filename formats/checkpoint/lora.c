#include "formats/checkpoint/lora.h"

#include <math.h>
#include <regex.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/file.h"
#include "formats/json.h"

// A weight is base + scale * up * down. That of an embedding has the product transposed.
typedef struct merged {
  kerf_variable base, up, down;
  double scale;
  bool is_transposed;
} merged;

// Reads a box of a matrix as f32, with `out_strides` between its rows and between its columns.
static kerf_status read_floats(const kerf_variable *matrix, kerf_box box, float *out,
                               const int64_t *out_strides) {
  int64_t rows = box.shape.dims[0], columns = box.shape.dims[1];
  void *stored = kerf_alloc((size_t)(rows * columns) * kerf_dtype_size(matrix->type.dtype) + 1);
  if (!stored) return kerf_out_of_memory();
  kerf_status status = matrix->read(matrix, &box, stored);
  for (int64_t i = 0; !status && i < rows; i++)
    for (int64_t j = 0; j < columns; j++)
      out[i * out_strides[0] + j * out_strides[1]] =
          (float)kerf_load_double(matrix->type.dtype, stored, i * columns + j);
  kerf_free(stored);
  return status;
}

// Reads what the box's dimension `dim` needs of its factor, as rank x that dimension.
static kerf_status read_factor(const merged *m, const kerf_box *box, int dim, float *out) {
  int64_t rank = m->down.type.shape.dims[0], start = box->start[dim], size = box->shape.dims[dim];
  if ((dim == 0) != m->is_transposed)
    return read_floats(&m->up, (kerf_box){.shape = KERF_SHAPE(size, rank), .start = {start}}, out,
                       (int64_t[]){1, size});
  return read_floats(&m->down, (kerf_box){.shape = KERF_SHAPE(rank, size), .start = {0, start}},
                     out, (int64_t[]){size, 1});
}

static kerf_status read_merged(const kerf_variable *self, const kerf_box *box, void *out) {
  const merged *m = self->source;
  int64_t rank = m->down.type.shape.dims[0], rows = box->shape.dims[0];
  int64_t columns = box->shape.dims[1];
  float *left = kerf_alloc((size_t)(rank * (rows + columns) + 1) * sizeof *left), *sums = out;
  if (!left) return kerf_out_of_memory();
  float *right = left + rank * rows;
  kerf_status status = read_floats(&m->base, *box, sums, (int64_t[]){columns, 1});
  if (!status) status = read_factor(m, box, 0, left);
  if (!status) status = read_factor(m, box, 1, right);
  for (int64_t i = 0; !status && i < rows; i++)
    for (int64_t k = 0; k < rank; k++) {
      float factor = (float)m->scale * left[k * rows + i];
      for (int64_t j = 0; j < columns; j++)
        sums[i * columns + j] += factor * right[k * columns + j];
    }
  kerf_free(left);
  return status;
}

static kerf_status identify_merged(const kerf_variable *self, uint64_t *out) {
  const merged *m = self->source;
  const kerf_variable *parts[] = {&m->base, &m->up, &m->down};
  uint64_t origins[KERF_COUNT(parts)];
  for (size_t i = 0; i < KERF_COUNT(parts); i++)
    KERF_TRY(parts[i]->identify(parts[i], &origins[i]));
  *out = kerf_hash(kerf_hash(0, &m->scale, sizeof m->scale), origins, sizeof origins);
  return NULL;
}

typedef struct merger {
  kerf_arena *arena;
  const char *path;  // Of adapter_config.json.
  const kerf_weights *adapter;
  kerf_weights *weights;
} merger;

// The first key of alpha_pattern that matches the end of the module's name overrules lora_alpha.
static kerf_status find_alpha(const merger *m, json_t *config, const char *module, double *out) {
  const json_t *alpha = json_object_get(config, "lora_alpha"), *value;
  const char *key;
  json_object_foreach(json_object_get(config, "alpha_pattern"), key, value) {
    regex_t pattern;
    if (strchr(key, '\\') ||
        regcomp(&pattern, kerf_arena_printf(m->arena, "^(.*\\.)?(%s)$", key), REG_EXTENDED) != 0)
      return KERF_ERROR_IN(m->path, KERF_UNSUPPORTED, "kerf cannot read '%s' of alpha_pattern",
                           key);
    bool matches = regexec(&pattern, module, 0, NULL, 0) == 0;
    regfree(&pattern);
    if (!matches) continue;
    alpha = value;
    break;
  }
  *out = alpha ? json_number_value(alpha) : 8;
  return NULL;
}

static bool is_float_matrix(const kerf_variable *tensor) {
  return tensor && kerf_dtype_is_float(tensor->type.dtype) && tensor->type.shape.rank == 2;
}

static bool fits(const merged *m) {
  const int64_t *base = m->base.type.shape.dims, *up = m->up.type.shape.dims;
  const int64_t *down = m->down.type.shape.dims;
  return down[0] > 0 && up[1] == down[0] && base[m->is_transposed] == up[0] &&
         base[!m->is_transposed] == down[1];
}

// `name` is that of the A factor, and `part` points to its ".lora_".
static kerf_status merge_factors(const merger *m, json_t *config, const char *name,
                                 const char *part) {
  bool is_embedding = strcmp(part, ".lora_embedding_A") == 0;
  const char *module = kerf_arena_string(m->arena, name, part - name);
  const char *weight = kerf_arena_printf(m->arena, "%s.weight", module);
  const kerf_variable *base = kerf_weights_find(m->weights, weight);
  const kerf_variable *down = kerf_weights_find(m->adapter, name);
  const kerf_variable *up = kerf_weights_find(
      m->adapter, kerf_arena_printf(m->arena, "%s.%s", module,
                                    is_embedding ? "lora_embedding_B" : "lora_B.weight"));
  if (!base && kerf_starts_with(module, "pooler.")) return NULL;  // The base may have none.
  merged sum = {.is_transposed = is_embedding};
  bool is_whole = is_float_matrix(base) && is_float_matrix(up) && is_float_matrix(down);
  if (is_whole) sum = (merged){*base, *up, *down, .is_transposed = is_embedding};
  if (!is_whole || !fits(&sum))
    return KERF_ERROR_AT(down->loc, KERF_INVALID,
                         "the adapter for '%s' does not fit the base model's weights", module);
  double rank = (double)down->type.shape.dims[0];
  // PEFT matches the patterns against the module's whole name, which the file has.
  const char *whole_name =
      kerf_arena_string(m->arena, down->name, strlen(down->name) - strlen(part));
  KERF_TRY(find_alpha(m, config, whole_name, &sum.scale));
  sum.scale /= kerf_json_get_flag(config, "use_rslora", false) ? sqrt(rank) : rank;
  kerf_variable variable = {base->name,
                            {KERF_F32, base->type.shape},
                            .loc = base->loc,
                            .read = read_merged,
                            .identify = identify_merged,
                            .source = kerf_arena_copy(m->arena, &sum, sizeof sum),
                            .reads_in_parts = base->reads_in_parts};
  kerf_weights_put(m->weights, m->arena, weight,
                   kerf_arena_copy(m->arena, &variable, sizeof variable));
  return NULL;
}

static kerf_status refuse_other_adapters(const merger *m, const json_t *config) {
  const char *type = kerf_json_get_text(config, "peft_type", "LORA");
  if (strcmp(type, "LORA") != 0)
    return KERF_ERROR_IN(m->path, KERF_UNSUPPORTED,
                         "the peft_type %s is not supported; kerf merges only LORA", type);
  // The other ways to start an adapter change the base's weights too.
  const char *start = kerf_json_get_text(config, "init_lora_weights", "gaussian");
  if (!kerf_is_listed(start, KERF_NAMES("gaussian", "eva", "orthogonal")))
    return KERF_ERROR_IN(m->path, KERF_UNSUPPORTED, "the init_lora_weights '%s' is not supported",
                         start);
  return kerf_json_refuse_keys(
      m->path, config,
      KERF_NAMES("use_dora", "lora_bias", "layer_replication", "trainable_token_indices",
                 "target_parameters", "alora_invocation_tokens", "use_qalora", "use_bdlora",
                 "arrow_config", "kasa_config", "monteclora_config", "megatron_config"));
}

static kerf_status merge(void *context, json_t *config) {
  const merger *m = context;
  const kerf_weights *adapter = m->adapter;
  KERF_TRY(refuse_other_adapters(m, config));
  if (!adapter->path)
    return KERF_ERROR_IN(m->path, KERF_INVALID, "needs adapter_model.safetensors beside it");
  for (int i = 0; i < adapter->name_count; i++)
    if (!strstr(adapter->names[i], ".lora_"))
      kerf_weights_put(m->weights, m->arena, adapter->names[i],
                       kerf_weights_find(adapter, adapter->names[i]));
  for (int i = 0; i < adapter->name_count; i++) {
    const char *name = adapter->names[i], *part = strstr(name, ".lora_");
    if (!part || kerf_is_listed(part, KERF_NAMES(".lora_B.weight", ".lora_embedding_B"))) continue;
    if (!kerf_is_listed(part, KERF_NAMES(".lora_A.weight", ".lora_embedding_A")))
      return KERF_ERROR_IN(adapter->path, KERF_UNSUPPORTED, "kerf cannot merge '%s'", name);
    KERF_TRY(merge_factors(m, config, name, part));
  }
  return NULL;
}

kerf_status kerf_merge_adapter(kerf_model *model, const char *folder, const char *const *prefixes,
                               kerf_weights *weights) {
  kerf_arena *arena = &model->arena;
  if (!weights->path)
    return KERF_ERROR_IN(folder, KERF_INVALID, "has an adapter, but not its base model's weights");
  const char *file = kerf_path_join(arena, folder, "adapter_model.safetensors");
  kerf_weights *adapter;
  KERF_TRY(kerf_weights_open_file(model, kerf_path_exists(file) ? file : NULL, prefixes, &adapter));
  merger m = {arena, kerf_path_join(arena, folder, "adapter_config.json"), adapter, weights};
  return kerf_json_read_settings(m.path, merge, &m);
}
