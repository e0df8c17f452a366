#include "jobs/finetune/saving.h"

#include <errno.h>
#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/inputs.h"
#include "base/memory.h"
#include "formats/file.h"
#include "formats/json.h"
#include "jobs/train/trainer.h"

kerf_status kerf_check_output_folder(const kerf_saving *s) {
  kerf_texts names = {0};
  if (kerf_path_exists(s->output)) KERF_TRY(kerf_list_folder(s->arena, s->output, &names));
  if (!names.count) return NULL;
  return KERF_ERROR_IN(s->output, KERF_INVALID,
                       "is not empty; name another folder for the tuned model, or remove it");
}

static int remove_entry(const char *path, KERF_UNUSED const struct stat *info, KERF_UNUSED int kind,
                        KERF_UNUSED struct FTW *place) {
  kerf_inputs_remove(path);  // Another file may get its inode.
  return remove(path);
}

void kerf_remove_draft(kerf_saving *s) {
  enum { OPEN_FOLDERS = 4 };
  if (s->draft) nftw(s->draft, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
  s->draft = NULL;
}

static char *in_draft(const kerf_saving *s, const char *name) {
  char *path = (char *)kerf_path_join(s->arena, s->draft, name);
  kerf_make_folders_above(path);
  return path;
}

static kerf_status copy_if_there(const kerf_saving *s, const char *folder, const char *name) {
  const char *path = kerf_path_join(s->arena, folder, name);
  const kerf_text_file *file;
  if (!kerf_path_exists(path)) return NULL;
  KERF_TRY(kerf_path_read_text(path, s->arena, &file));
  return kerf_file_replace(in_draft(s, name), file->text, file->size);
}

// Consumes `tree`.
static kerf_status write_json(const char *path, json_t *tree) {
  char *text = json_dumps(tree, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
  json_decref(tree);
  kerf_status status = text ? kerf_file_replace(path, text, strlen(text)) : kerf_out_of_memory();
  free(text);
  return status;
}

static kerf_status read_json(kerf_arena *arena, const char *path, json_t **out) {
  const kerf_text_file *file;
  json_error_t error;
  KERF_TRY(kerf_path_read_text(path, arena, &file));
  KERF_TRY(kerf_json_parse(file->text, file->size, 0, &error, out));
  return *out ? NULL : KERF_ERROR_IN(path, KERF_UNSUPPORTED, "cannot be copied: %s", error.text);
}

static void set_labels(const kerf_dataset *data, json_t *config) {
  static const char *const problems[KERF_PAIRS] = {
      [KERF_ONE_LABEL] = "single_label_classification",
      [KERF_MANY_LABELS] = "multi_label_classification",
      [KERF_NUMBER] = "regression"};
  json_t *names = json_object(), *numbers = json_object();
  for (int i = 0; i < data->labels.count; i++) {
    char number[16];
    (void)snprintf(number, sizeof number, "%d", i);
    json_object_set_new(names, number, json_string(data->labels.at[i]));
    json_object_set_new(numbers, data->labels.at[i], json_integer(i));
  }
  json_object_set_new(config, "id2label", names);
  json_object_set_new(config, "label2id", numbers);
  if (problems[data->objective])
    json_object_set_new(config, "problem_type", json_string(problems[data->objective]));
}

// A reranker that goes on being one keeps the way in which it was scored.
static bool keeps_sentence_files(const kerf_dataset *data) {
  return data->objective == KERF_PAIRS || (data->objective == KERF_RELEVANCE && data->keeps_head);
}

static kerf_status write_config(const kerf_saving *s) {
  const kerf_encoder_config *base = s->step->tuning.config;
  const char *path = in_draft(s, "config.json");
  const char *class =
      kerf_arena_printf(s->arena, "%s%s", base->family->class_prefix, base->architecture->name);
  json_t *config;
  KERF_TRY(read_json(s->arena, base->settings.loc.file->path, &config));
  for (const char *const *key =
           KERF_NAMES("id2label", "label2id", "num_labels", "_num_labels", "problem_type",
                      "torch_dtype", "_name_or_path", "auto_map");
       *key; key++)
    json_object_del(config, *key);
  if (s->data->objective != KERF_RELEVANCE || !s->data->keeps_head) {
    json_object_del(config, "sentence_transformers");
    json_object_del(config, "sbert_ce_default_activation_function");
  }
  json_object_set_new(config, "architectures", json_pack("[s]", class));
  json_object_set_new(config, "model_type", json_string(base->family->model_type));
  json_object_set_new(config, "dtype", json_string("float32"));
  if (s->data->labels.count) set_labels(s->data, config);
  return write_json(path, config);
}

static kerf_status write_mean_pooling(const kerf_saving *s) {
  const char *modules = in_draft(s, "modules.json"),
             *pooling = in_draft(s, "1_Pooling/config.json");
  KERF_TRY(write_json(pooling, json_pack("{sI, sb}", "word_embedding_dimension",
                                         (json_int_t)s->step->tuning.config->hidden,
                                         "pooling_mode_mean_tokens", true)));
  return write_json(
      modules, json_pack("[{si, ss, ss, ss}, {si, ss, ss, ss}]", "idx", 0, "name", "0", "path", "",
                         "type", "sentence_transformers.models.Transformer", "idx", 1, "name", "1",
                         "path", "1_Pooling", "type", "sentence_transformers.models.Pooling"));
}

static kerf_status write_sentence_files(const kerf_saving *s) {
  const kerf_sentence_config *sentence = s->step->tuning.sentence;
  const char *from = kerf_path_join(s->arena, s->base, "modules.json"),
             *to = in_draft(s, "modules.json");
  bool is_paired = s->data->objective == KERF_PAIRS;
  json_t *modules = NULL;
  if (kerf_path_exists(from)) KERF_TRY(read_json(s->arena, from, &modules));
  // Those of an embedder are not a reranker's, nor the other way round.
  if (!modules || is_paired != (json_array_size(modules) > 1)) {
    json_decref(modules);
    return is_paired ? write_mean_pooling(s) : NULL;
  }
  json_object_set_new(json_array_get(modules, 0), "path", json_string(""));
  KERF_TRY(write_json(to, modules));
  KERF_TRY(copy_if_there(s, s->base, "config_sentence_transformers.json"));
  for (const char *const *name = kerf_sentence_settings_files; *name; name++)
    KERF_TRY(copy_if_there(s, sentence->tokenizer.folder, *name));
  for (int i = 1; is_paired && i < sentence->steps.count; i++)
    KERF_TRY(copy_if_there(s, s->base,
                           kerf_path_join(s->arena, sentence->steps.at[i].name, "config.json")));
  return NULL;
}

kerf_status kerf_write_draft(kerf_saving *s) {
  char *draft = kerf_arena_printf(s->arena, "%s/.kerf-XXXXXX",
                                  dirname(kerf_arena_printf(s->arena, "%s", s->output)));
  kerf_make_folders_above(draft);
  if (!mkdtemp(draft)) return kerf_cannot_write(s->output, errno);
  // mkdtemp's folder is private, and this one gets the usual permissions.
  if (rmdir(draft) != 0 || mkdir(draft, 0777) != 0) return kerf_cannot_write(s->output, errno);
  s->draft = draft;
  KERF_TRY(write_config(s));
  for (const char *const *name = kerf_tokenizer_file_names; *name; name++)
    KERF_TRY(copy_if_there(s, s->step->tuning.sentence->tokenizer.folder, *name));
  return keeps_sentence_files(s->data) ? write_sentence_files(s) : NULL;
}

// The tensors of one file.
typedef struct weights {
  const kerf_saving *saving;
  const kerf_model *model;
  const kerf_train_scope *scope;
  int *states;  // Of each variable that is trained.
  KERF_ARRAY(kerf_named_tensor) tensors;
  kerf_texts origins;  // The `tensor` of each of those.
} weights;

static kerf_status read_variable(const weights *w, int index, float *out) {
  const kerf_variable *variable = &w->model->variables.at[index];
  if (variable->is_mutable) return kerf_fetch_state(w->scope, w->states[index], out);
  return variable->read(variable, &(kerf_box){.shape = variable->type.shape}, out);
}

static kerf_status merge_adapter(const weights *w, int first, float *weight) {
  const kerf_shape *down = &w->model->variables.at[first].type.shape;
  int64_t rank = down->dims[0], inputs = down->dims[1],
          outputs = w->model->variables.at[first + 1].type.shape.dims[0];
  float *a = kerf_alloc((size_t)(rank * (inputs + outputs)) * sizeof *a),
        *b = a ? a + rank * inputs : NULL;
  if (!a) return kerf_out_of_memory();
  kerf_status status = read_variable(w, first, a);
  if (!status) status = read_variable(w, first + 1, b);
  for (int64_t row = 0; !status && row < outputs; row++)
    for (int64_t k = 0; k < rank; k++)
      for (int64_t i = 0; i < inputs; i++)
        weight[row * inputs + i] += (float)KERF_LORA_SCALE * b[row * rank + k] * a[k * inputs + i];
  kerf_free(a);
  return status;
}

static kerf_status assemble(void *context, int index, void *out) {
  const weights *w = context;
  const kerf_tuning *tuning = &w->saving->step->tuning;
  for (int i = 0; i < tuning->origins.count; i++) {
    const kerf_origin *origin = &tuning->origins.at[i];
    if (!origin->tensor || strcmp(origin->tensor, w->origins.at[index]) != 0) continue;
    float *part =
        (float *)out + origin->part * kerf_shape_count(&w->model->variables.at[i].type.shape);
    KERF_TRY(read_variable(w, i, part));
    const kerf_tuning_step *step = w->saving->step;
    if (i == tuning->word_table && step->words.count)
      KERF_TRY(
          kerf_restore_words(&step->words, step->is_trained[i] ? w->saving->kept_share : 1, part));
    if (origin->adapter) KERF_TRY(merge_adapter(w, origin->adapter, part));
  }
  return NULL;
}

// The folder of the Dense module that the tensor is of, or "".
static const char *module_of(const kerf_sentence_config *sentence, const char *tensor) {
  for (const kerf_sentence_step *step = sentence->steps.at;
       step < sentence->steps.at + sentence->steps.count; step++)
    if (step->module == KERF_MODULE_DENSE && kerf_starts_with(tensor, step->name) &&
        tensor[strlen(step->name)] == '.')
      return step->name;
  return "";
}

static kerf_status write_weights(weights w, const char *module) {
  const kerf_saving *s = w.saving;
  const kerf_tuning *tuning = &s->step->tuning;
  const char *prefix =
      s->data->objective == KERF_PAIRS ? "" : tuning->config->family->weight_prefixes[0];
  for (int i = 0; i < tuning->origins.count; i++) {
    const kerf_origin *origin = &tuning->origins.at[i];
    if (!origin->tensor || origin->part ||
        strcmp(module, module_of(tuning->sentence, origin->tensor)) != 0)
      continue;
    kerf_type type = w.model->variables.at[i].type;
    if (i == tuning->word_table) type.shape.dims[0] = tuning->config->vocabulary;
    type.shape.dims[0] *= origin->parts;
    const char *name =
        *module
            ? origin->tensor + strlen(module) + 1
            : kerf_arena_printf(s->arena, "%s%s", origin->is_in_head ? "" : prefix, origin->tensor);
    KERF_PUSH(s->arena, w.tensors, (kerf_named_tensor){name, NULL, {type}});
    KERF_PUSH(s->arena, w.origins, origin->tensor);
  }
  const char *name =
      kerf_arena_printf(s->arena, "%s%smodel.safetensors", module, *module ? "/" : "");
  return w.tensors.count ? kerf_tensor_file_stream(in_draft(s, name), w.tensors.at, w.tensors.count,
                                                   assemble, &w)
                         : NULL;
}

kerf_status kerf_finish_draft(kerf_saving *s, const kerf_model *model,
                              const kerf_train_scope *scope) {
  const kerf_sentence_config *sentence = s->step->tuning.sentence;
  weights w = {s, model, scope, KERF_NEW(s->arena, int, model->variables.count)};
  for (int i = 0, state = 0; i < model->variables.count; i++)
    if (model->variables.at[i].is_mutable) w.states[i] = state++;
  KERF_TRY(write_weights(w, ""));
  for (int i = 0; i < sentence->steps.count; i++)
    if (sentence->steps.at[i].module == KERF_MODULE_DENSE)
      KERF_TRY(write_weights(w, sentence->steps.at[i].name));
  const char *draft = s->draft;
  s->draft = NULL;
  if (rename(draft, s->output) == 0) return NULL;
  return kerf_status_while(kerf_cannot_write(s->output, errno),
                           "moving the tuned model there from %s, where it stays", draft);
}
