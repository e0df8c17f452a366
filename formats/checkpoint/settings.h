// The settings of config.json, by dotted keys such as "rope_scaling.factor" and "layer_types.3".
#ifndef KERF_FORMATS_CHECKPOINT_SETTINGS_H
#define KERF_FORMATS_CHECKPOINT_SETTINGS_H

#include "base/map.h"
#include "formats/json.h"
#include "graph/nn/nn.h"

typedef struct kerf_setting {
  const char *key;  // As the file spells it.
  json_type type;
  bool is_set;    // Whether Python takes it for true.
  double number;  // For a list or an object, how many members it has.
  const char *text;
} kerf_setting;

typedef struct kerf_settings {
  kerf_map by_key;
  kerf_loc loc;
  // The first bad setting goes here. Its reader then returns a harmless value, so a chain of reads
  // needs one check, at its end.
  kerf_status *status;
} kerf_settings;

// Copies the tree into `arena`.
void kerf_settings_add(kerf_settings *s, kerf_arena *arena, json_t *root);
// `defaults` has words such as `key=3`, `key=text` and `key=$other_key`, which apply in order to
// the keys that are absent. With `:=` the word overrules the file.
void kerf_settings_add_defaults(kerf_settings *s, kerf_arena *arena, const char *defaults);

// NULL for a setting that is absent or null, for which the others give `fallback`.
const kerf_setting *kerf_setting_of(const kerf_settings *s, const char *key);
bool kerf_setting_is_on(const kerf_settings *s, const char *key);
// From 0, so a negative `fallback` makes it required.
double kerf_setting_number(const kerf_settings *s, const char *key, double fallback);
int64_t kerf_setting_integer(const kerf_settings *s, const char *key, int64_t fallback);
// From 1, so a `fallback` of 0 makes it required.
int64_t kerf_setting_size(const kerf_settings *s, const char *key, int64_t fallback);
const char *kerf_setting_text(const kerf_settings *s, const char *key, const char *fallback);
// Its place in `choices`, which ends with NULL. The first is the fallback.
int kerf_setting_choice(const kerf_settings *s, const char *key, const char *const *choices);
kerf_activation kerf_setting_activation(const kerf_settings *s, const char *key);

// `meaning` is what the setting would turn on.
void kerf_setting_refuse(const kerf_settings *s, const char *key, const char *meaning);
#define KERF_BAD_SETTING(s, code, ...) \
  ((void)(*(s)->status =               \
              kerf_status_first(*(s)->status, KERF_ERROR_AT((s)->loc, code, __VA_ARGS__))))

#endif
