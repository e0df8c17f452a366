#include "formats/checkpoint/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { MAX_SIZE = 1 << 30, DEEPEST = 4, LONGEST_KEY = 100 };

static kerf_setting *find(const kerf_settings *s, const char *key) {
  return kerf_map_get(&s->by_key, key, strlen(key));
}

static void add_tree(kerf_settings *s, kerf_arena *arena, const char *key, json_t *value,
                     int depth) {
  if (depth > DEEPEST || strlen(key) > LONGEST_KEY) return;  // Nothing reads these.
  size_t members = json_array_size(value) + json_object_size(value);
  kerf_setting *setting = KERF_NEW(arena, kerf_setting, 1);
  *setting = (kerf_setting){key, json_typeof(value), kerf_json_is_set(value),
                            members ? (double)members : json_number_value(value)};
  if (json_is_string(value))
    setting->text = kerf_arena_printf(arena, "%s", json_string_value(value));
  kerf_map_put(&s->by_key, arena, key, strlen(key), setting);
  for (size_t i = 0; i < json_array_size(value); i++)
    add_tree(s, arena, kerf_arena_printf(arena, "%s.%zu", key, i), json_array_get(value, i),
             depth + 1);
  const char *name;
  json_t *member;
  json_object_foreach(value, name, member) {
    add_tree(s, arena, kerf_arena_printf(arena, "%s%s%s", key, depth ? "." : "", name), member,
             depth + 1);
  }
}

void kerf_settings_add(kerf_settings *s, kerf_arena *arena, json_t *root) {
  add_tree(s, arena, "", root, 0);
}

static kerf_setting *default_setting(const kerf_settings *s, kerf_arena *arena, const char *key,
                                     const char *value) {
  if (*value == '$') return find(s, value + 1);
  char *end;
  double number = strtod(value, &end);
  kerf_setting *setting = KERF_NEW(arena, kerf_setting, 1);
  *setting = *end ? (kerf_setting){key, JSON_STRING, true, .text = value}
                  : (kerf_setting){key, JSON_REAL, number != 0, number};
  return setting;
}

void kerf_settings_add_defaults(kerf_settings *s, kerf_arena *arena, const char *defaults) {
  char *words = kerf_arena_printf(arena, "%s", defaults), *rest;
  for (char *key = strtok_r(words, " ", &rest); key; key = strtok_r(NULL, " ", &rest)) {
    char *sign = strchr(key, '=');
    bool overrules = sign[-1] == ':';
    sign[-overrules] = 0;
    kerf_setting *setting = default_setting(s, arena, key, sign + 1);
    if (setting && (overrules || !find(s, key)))
      kerf_map_put(&s->by_key, arena, key, strlen(key), setting);
  }
}

const kerf_setting *kerf_setting_of(const kerf_settings *s, const char *key) {
  const kerf_setting *setting = find(s, key);
  return setting && setting->type != JSON_NULL ? setting : NULL;
}

bool kerf_setting_is_on(const kerf_settings *s, const char *key) {
  const kerf_setting *setting = find(s, key);
  return setting && setting->is_set;
}

double kerf_setting_number(const kerf_settings *s, const char *key, double fallback) {
  const kerf_setting *setting = kerf_setting_of(s, key);
  if (!setting && fallback >= 0) return fallback;
  if (setting && setting->type == JSON_REAL && setting->number >= 0) return setting->number;
  KERF_BAD_SETTING(s, KERF_INVALID, "%s must be a number, at least 0",
                   setting ? setting->key : key);
  return 1;
}

static int64_t integer_from(const kerf_settings *s, const char *key, int64_t fallback, int least) {
  const kerf_setting *setting = kerf_setting_of(s, key);
  double number = setting ? setting->number : (double)fallback;
  if ((!setting || setting->type == JSON_REAL) && number >= least && number <= MAX_SIZE &&
      number == floor(number))
    return (int64_t)number;
  KERF_BAD_SETTING(s, KERF_INVALID, "%s must be an integer from %d to %d",
                   setting ? setting->key : key, least, MAX_SIZE);
  return 1;
}

int64_t kerf_setting_integer(const kerf_settings *s, const char *key, int64_t fallback) {
  return integer_from(s, key, fallback, -MAX_SIZE);
}

int64_t kerf_setting_size(const kerf_settings *s, const char *key, int64_t fallback) {
  return integer_from(s, key, fallback, 1);
}

const char *kerf_setting_text(const kerf_settings *s, const char *key, const char *fallback) {
  const kerf_setting *setting = kerf_setting_of(s, key);
  if (setting && !setting->text)
    KERF_BAD_SETTING(s, KERF_INVALID, "%s must be a string", setting->key);
  return setting && setting->text ? setting->text : fallback;
}

int kerf_setting_choice(const kerf_settings *s, const char *key, const char *const *choices) {
  const char *text = kerf_setting_text(s, key, choices[0]);
  char list[512] = "";
  for (int i = 0; choices[i]; i++) {
    if (strcmp(text, choices[i]) == 0) return i;
    size_t used = strlen(list);
    (void)snprintf(list + used, sizeof list - used, "%s%s", i ? ", " : "", choices[i]);
  }
  KERF_BAD_SETTING(s, KERF_UNSUPPORTED,
                   "%s '%s' is not supported; kerf builds %s. Export other models as MLIR text "
                   "(see docs/models.md)",
                   find(s, key)->key, text, list);
  return 0;
}

kerf_activation kerf_setting_activation(const kerf_settings *s, const char *key) {
  static const struct {
    const char *name;
    kerf_activation build;
  } activations[] = {
      {"gelu", kerf_nn_gelu},
      {"gelu_python", kerf_nn_gelu},
      {"gelu_new", kerf_nn_gelu_tanh},
      {"gelu_fast", kerf_nn_gelu_tanh},
      {"gelu_accurate", kerf_nn_gelu_tanh},
      {"gelu_pytorch_tanh", kerf_nn_gelu_tanh},
      {"relu", kerf_nn_relu},
      {"sigmoid", kerf_nn_sigmoid},
      {"silu", kerf_nn_silu},
      {"swish", kerf_nn_silu},
      {"tanh", kerf_nn_tanh},
  };
  const char *names[KERF_COUNT(activations) + 1] = {0};
  for (size_t i = 0; i < KERF_COUNT(activations); i++) names[i] = activations[i].name;
  return activations[kerf_setting_choice(s, key, names)].build;
}

void kerf_setting_refuse(const kerf_settings *s, const char *key, const char *meaning) {
  if (kerf_setting_is_on(s, key))
    KERF_BAD_SETTING(s, KERF_UNSUPPORTED, "%s is set, and kerf does not support %s", key, meaning);
}
