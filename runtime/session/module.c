#include "runtime/session/module.h"

#include <assert.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "formats/import.h"
#include "runtime/session/describe.h"

static kerf_status wrap(kerf_session *session, kerf_model *model, kerf_module **out) {
  *out = KERF_NEW_INFO(&model->arena, kerf_module, session, model,
                       kerf_describe_model(&model->arena, model));
  return NULL;
}

static kerf_status wrap_guarded(kerf_session *session, kerf_model *model, kerf_module **out) {
  KERF_RETURN_GUARDED(scratch, wrap(session, model, out));
}

// Enough that all ranks make the same calls from here on. The graphs are compared when compiled.
static uint64_t hash_outline(const kerf_model *model) {
  uint64_t hash = kerf_hash(0, &model->variables.count, sizeof model->variables.count);
  for (int i = 0; i < model->functions.count; i++) {
    const kerf_function *function = &model->functions.at[i];
    int facts[] = {function->arg_count, function->result_count, function->is_test};
    hash = kerf_hash(kerf_hash(hash, facts, sizeof facts), function->name, strlen(function->name));
  }
  return hash;
}

kerf_status kerf_module_adopt(kerf_session *session, kerf_model *model, kerf_status status,
                              kerf_module **out) {
  kerf_module *module = NULL;
  status = kerf_session_agree(session, status ? status : wrap_guarded(session, model, &module));
  if (!status) {
    assert(model);
    status = kerf_session_compare(session, &(kerf_claim){"the model", hash_outline(model)}, 1);
  }
  if (status && model) kerf_model_free(model);
  *out = status ? NULL : module;
  return status;
}

static kerf_status load_on_all(kerf_session *session, const kerf_text_file *source,
                               kerf_module **out) {
  KERF_USE_OWN_MODES;
  kerf_model *model = NULL;
  kerf_status status = source->path ? kerf_import_source(source, &model)
                                    : KERF_ERROR(KERF_INVALID, "the model's path is NULL");
  return kerf_module_adopt(session, model, status, out);
}

kerf_status kerf_module_load(kerf_session *session, const char *path, kerf_module **out) {
  return load_on_all(session, &(kerf_text_file){path}, out);
}

kerf_status kerf_module_load_from_memory(kerf_session *session, const char *name, const char *text,
                                         size_t length, kerf_module **out) {
  kerf_text_file source = {name ? name : "the model", text ? text : "", text ? length : 0};
  return load_on_all(session, &source, out);
}

void kerf_module_destroy(kerf_module *module) {
  if (module) kerf_model_free(module->model);
}

const kerf_module_info *kerf_module_describe(const kerf_module *module) { return module->info; }

static int find_function(const kerf_model *model, const char *name) {
  for (int i = 0; i < model->functions.count; i++)
    if (strcmp(model->functions.at[i].name, name) == 0) return i;
  return -1;
}

static int only_public_function(const kerf_model *model) {
  int found = -1;
  for (int i = 0; i < model->functions.count; i++) {
    if (!model->functions.at[i].is_public) continue;
    if (found >= 0) return -1;
    found = i;
  }
  return found;
}

kerf_status kerf_module_choose(kerf_arena *scratch, const kerf_module *module, const char *name,
                               int *index) {
  const kerf_model *model = module->model;
  if (name && *name == '@') name++;
  *index = find_function(model, name ? name : "main");
  if (*index < 0 && !name) *index = find_function(model, "serving_default");
  if (*index < 0 && !name) *index = only_public_function(model);
  if (*index >= 0) return NULL;

  int count = model->functions.count;
  if (count == 0) return KERF_ERROR_IN(model->path, KERF_INVALID, "the model has no functions");
  const char **names = KERF_NEW(scratch, const char *, count);
  for (int i = 0; i < count; i++) names[i] = model->functions.at[i].name;
  const char *nearest = kerf_nearest_names(scratch, name ? name : "main", names, count);
  if (name)
    return KERF_ERROR_IN(model->path, KERF_INVALID, "no function is called '%s'; the nearest: %s",
                         name, nearest);
  return KERF_ERROR_IN(model->path, KERF_INVALID,
                       "the model has no 'main', so name the function to run, such as %s", nearest);
}
