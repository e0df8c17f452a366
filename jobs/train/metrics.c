#include "jobs/train/metrics.h"

#include <string.h>

#include "jobs/train/feedback.h"

enum { MOST_LOGGED = 64 };  // Elements of one metric.

static const kerf_tensor_info *info_of(const kerf_metrics *metrics, int result) {
  return kerf_runner_function(metrics->runner)->results[result];
}

// Without JAX's word for the returned value, and the place in its tuple.
static const char *short_name(const char *name) {
  if (!name || strcmp(name, "result") == 0) return "";
  if (strncmp(name, "result.", strlen("result.")) == 0) name += strlen("result.");
  size_t digits = strspn(name, "0123456789");
  return !name[digits] ? "" : name[digits] == '.' ? name + digits + 1 : name;
}

static void add_metric(kerf_arena *arena, kerf_metrics *metrics, int result) {
  const char *name = short_name(info_of(metrics, result)->name);
  for (int i = 0; i < metrics->all.count; i++)
    if (strcmp(metrics->all.at[i].name, name) == 0) name = "";
  if (!*name) name = kerf_arena_printf(arena, "result%d", result);
  KERF_PUSH(arena, metrics->all, (kerf_metric){result, name});
}

static bool is_one_float(const kerf_type *type) {
  return kerf_dtype_is_float(type->dtype) && kerf_shape_is_static(&type->shape) &&
         kerf_shape_count(&type->shape) == 1;
}

// Whether the result is in the same item of JAX's tuple as some of the state: "result.1.".
static bool is_among_state(const kerf_metrics *metrics, int result) {
  const char *name = info_of(metrics, result)->name, *dot = name ? strchr(name, '.') : NULL;
  dot = dot ? strchr(dot + 1, '.') : NULL;
  for (int fed = 0; dot && fed < kerf_runner_result_count(metrics->runner); fed++) {
    const char *other =
        kerf_state_fed_by(metrics->runner, fed) ? info_of(metrics, fed)->name : NULL;
    if (other && strncmp(name, other, (size_t)(dot + 1 - name)) == 0) return true;
  }
  return false;
}

// A float by the name "loss" is better than one with that in its name, and that than the first.
// One beside the state is most likely a part of it that the step does not read.
static int guess_loss(const kerf_metrics *metrics) {
  int best = -1, best_score = 0;
  for (const kerf_metric *m = metrics->all.at; m < metrics->all.at + metrics->all.count; m++) {
    int score = !is_among_state(metrics, m->result) + (strcasestr(m->name, "loss") != NULL) +
                (strcasecmp(m->name, "loss") == 0);
    if (score <= best_score || !is_one_float(&info_of(metrics, m->result)->type)) continue;
    best = m->result;
    best_score = score;
  }
  return best;
}

static kerf_status find_loss(kerf_arena *arena, kerf_metrics *metrics, const char *wanted) {
  kerf_texts names = {0};
  for (const kerf_metric *m = metrics->all.at; m < metrics->all.at + metrics->all.count; m++) {
    const kerf_tensor_info *info = info_of(metrics, m->result);
    KERF_PUSH(arena, names, m->name);
    if (strcmp(wanted, m->name) != 0 && (!info->name || strcmp(wanted, info->name) != 0) &&
        strcmp(wanted, kerf_arena_printf(arena, "result%d", m->result)) != 0)
      continue;
    metrics->loss = m->result;
    if (kerf_dtype_is_float(info->type.dtype)) return NULL;
    return KERF_ERROR(KERF_INVALID, "'%s' is %s, and a loss is a float", wanted,
                      KERF_TYPE_TEXT(&info->type));
  }
  return KERF_ERROR(KERF_INVALID, "the step has no metric called '%s'%s%s", wanted,
                    names.count ? "; the nearest: " : "",
                    kerf_nearest_names(arena, wanted, names.at, names.count));
}

kerf_status kerf_find_metrics(kerf_train_scope *scope, const char *loss, kerf_metrics *out) {
  *out = (kerf_metrics){scope->runner, .loss = -1};
  for (int r = 0; r < kerf_runner_result_count(scope->runner); r++)
    if (!kerf_state_fed_by(scope->runner, r)) add_metric(&scope->arena, out, r);
  if (loss) return strcmp(loss, "none") == 0 ? NULL : find_loss(&scope->arena, out, loss);
  out->loss = guess_loss(out);
  if (out->loss < 0)
    kerf_notify(scope->notifier, "no metric is a single float, so there is no loss to watch");
  return NULL;
}

double kerf_metrics_loss(const kerf_metrics *metrics) {
  const kerf_tensor *loss = kerf_runner_result(metrics->runner, metrics->loss);
  int64_t count = kerf_shape_count(&loss->type.shape);
  double sum = 0;
  for (int64_t i = 0; i < count; i++) sum += kerf_load(loss->type.dtype, loss->data, i).f;
  return sum / (double)count;
}

void kerf_metrics_add_to(const kerf_metrics *metrics, json_t *object) {
  json_t *values = json_object();
  for (const kerf_metric *m = metrics->all.at; m < metrics->all.at + metrics->all.count; m++) {
    const kerf_tensor *tensor = kerf_runner_result(metrics->runner, m->result);
    if (!tensor || kerf_shape_count(&tensor->type.shape) > MOST_LOGGED) continue;
    json_t *name = kerf_json_text(m->name);
    json_object_set_new(
        values, json_string_value(name),
        tensor->type.shape.rank ? kerf_json_elements(tensor) : kerf_json_element(tensor, 0));
    json_decref(name);
  }
  bool has_loss = kerf_runner_result(metrics->runner, metrics->loss) != NULL;
  json_object_set_new(object, "loss",
                      has_loss ? kerf_json_number(kerf_metrics_loss(metrics)) : json_null());
  json_object_set_new(object, "metrics", values);
}
