// The members of a request that several paths share.
#include <microhttpd.h>
#include <string.h>
#include <strings.h>

#include "jobs/serve/service.h"

const json_t *kerf_member(const json_t *object, const char *key) {
  const json_t *value = json_object_get(object, key);
  if (!value) value = json_object_get(json_object_get(object, "parameters"), key);
  return json_is_null(value) ? NULL : value;
}

bool kerf_read_flag(kerf_request *r, const json_t *body, const char *key, bool *out) {
  const json_t *value = kerf_member(body, key);
  if (value) *out = json_is_true(value);
  return !value || json_is_boolean(value) ||
         kerf_refuse(r, KERF_HTTP_UNPROCESSABLE, key, "'%s' must be true or false", key);
}

static bool read_prompt_name(kerf_request *r, const kerf_text_model *model, const json_t *name) {
  const kerf_texts *prompts = &model->named_prompts;
  kerf_text known = {&r->arena};
  for (int i = 0; i < prompts->count; i += 2) {
    if (json_is_string(name) && strcmp(json_string_value(name), prompts->at[i]) == 0)
      r->recipe.named_prompt = i / 2 + 1;
    kerf_text_printf(&known, "%s'%s'", i ? ", " : "", prompts->at[i]);
  }
  return r->recipe.named_prompt ||
         kerf_refuse(r, KERF_HTTP_UNPROCESSABLE, "prompt_name",
                     "'prompt_name' is not one of the model's prompts; it has %s",
                     known.length ? known.data : "none");
}

bool kerf_read_text_settings(kerf_request *r, const json_t *body) {
  const kerf_text_model *model = r->service->replicas->functions[r->recipe.task].model;
  bool truncates = true;
  if (!kerf_read_flag(r, body, "truncate", &truncates)) return false;
  r->recipe.refuses_to_cut = !truncates;
  const json_t *direction = kerf_member(body, "truncation_direction"),
               *prompt = kerf_member(body, "prompt_name");
  const char *own = kerf_tokenizer_cuts_start(model->tokenizer) ? "left" : "right",
             *side = direction ? json_string_value(direction) : own;
  if (!side || (strcasecmp(side, "left") != 0 && strcasecmp(side, "right") != 0))
    return kerf_refuse(r, KERF_HTTP_UNPROCESSABLE, NULL,
                       "'truncation_direction' must be \"Left\" or \"Right\"");
  r->recipe.cuts_other_side = strcasecmp(side, own) != 0;
  return !prompt || read_prompt_name(r, model, prompt);
}

bool kerf_read_dimensions(kerf_request *r, const json_t *body, int *out) {
  int width = r->service->replicas->functions[KERF_TASK_EMBED].model->width;
  const json_t *dimensions = kerf_member(body, "dimensions");
  json_int_t wanted = dimensions ? json_integer_value(dimensions) : width;
  *out = (int)wanted;
  return (wanted >= 1 && wanted <= width) ||
         kerf_refuse(r, MHD_HTTP_BAD_REQUEST, "dimensions",
                     "'dimensions' must be a whole number from 1 to %d", width);
}
