#include "partitioner/planner/emit.h"

#include <string.h>
#include <yaml.h>

#include "base/map.h"
#include "base/text.h"
#include "graph/variable.h"
#include "partitioner/config/config.h"
#include "partitioner/config/glob.h"

// A text that is not UTF-8, which YAML cannot hold, becomes a pattern that matches nothing.
static void put_quoted(kerf_text *text, const char *string) {
  size_t room = strlen("\\x00") * strlen(string) + sizeof "\"\"\n", length = 0;
  char *quoted = KERF_NEW(text->arena, char, room);
  yaml_emitter_t emitter;
  yaml_document_t document;
  if (yaml_emitter_initialize(&emitter) &&
      yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1)) {
    yaml_emitter_set_output_string(&emitter, (yaml_char_t *)quoted, room, &length);
    yaml_emitter_set_width(&emitter, -1);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_document_add_scalar(&document, NULL, (yaml_char_t *)string, -1,
                             YAML_DOUBLE_QUOTED_SCALAR_STYLE);
    yaml_emitter_dump(&emitter, &document);
  }
  yaml_emitter_delete(&emitter);
  kerf_text_printf(text, "%.*s", length ? (int)length - 1 : 2, length ? quoted : "\"\"");
}

static void put_word(kerf_text *text, const char *word) {
  bool is_plain = *word && !word[strspn(word, "abcdefghijklmnopqrstuvwxyz0123456789_")];
  if (is_plain && strcmp(word, "null") != 0)
    kerf_text_printf(text, "%s", word);
  else
    put_quoted(text, word);
}

// On one line.
static void put_yaml(kerf_text *text, const kerf_yaml *node) {
  if (node->kind == KERF_YAML_NULL) kerf_text_printf(text, "null");
  if (node->kind == KERF_YAML_TEXT) put_word(text, node->text);
  if (node->kind != KERF_YAML_LIST && node->kind != KERF_YAML_MAP) return;
  bool is_map = node->kind == KERF_YAML_MAP;
  kerf_text_printf(text, "%s", is_map ? "{" : "[");
  for (int i = 0; i < node->items.count; i++) {
    if (i > 0) kerf_text_printf(text, "%s", is_map && i % 2 ? ": " : ", ");
    put_yaml(text, node->items.at[i]);
  }
  kerf_text_printf(text, "%s", is_map ? "}" : "]");
}

static const kerf_yaml *stated(const kerf_config *config, const char *key) {
  for (int i = 0; config && i < config->root->items.count; i += 2)
    if (strcmp(config->root->items.at[i]->text, key) == 0) return config->root->items.at[i + 1];
  return NULL;
}

static void put_head(kerf_text *text, const kerf_plan *plan,
                     const kerf_partition_options *options) {
  kerf_text_printf(text, "mesh: {");
  for (int i = 0; i < plan->mesh.axis_count; i++) {
    kerf_text_printf(text, "%s", i ? ", " : "");
    put_word(text, plan->mesh.names[i]);
    kerf_text_printf(text, ": %d", plan->mesh.sizes[i]);
  }
  kerf_text_printf(text, "}\n");

  int devices = kerf_mesh_devices(&plan->mesh);
  bool is_usual = devices == plan->device_count;
  for (int i = 0; options->mesh_ranks && i < devices; i++) is_usual &= options->mesh_ranks[i] == i;
  for (int i = 0; options->mesh_ranks && !is_usual && i < devices; i++)
    kerf_text_printf(text, "%s%d%s", i ? ", " : "ranks: [", options->mesh_ranks[i],
                     i + 1 == devices ? "]\n" : "");

  int axis = kerf_mesh_find_axis(&plan->mesh, "stage");
  int stages = axis >= 0 && options->stage_speeds ? plan->mesh.sizes[axis] : 0;
  for (int i = 0; i < stages; i++)
    kerf_text_printf(text, "%s%.17g%s", i ? ", " : "stage_speeds: [", options->stage_speeds[i],
                     i + 1 == stages ? "]\n" : "");
  if (plan->microbatches > 1 || plan->stages.count > 1)
    kerf_text_printf(text, "microbatches: %d\n", plan->microbatches);

  static const char *const kept[] = {"ranks", "stage_speeds", "devices", "strict", "feedback"};
  for (size_t i = 0; i < KERF_COUNT(kept); i++) {
    if (!stated(options->config, kept[i])) continue;
    kerf_text_printf(text, "%s: ", kept[i]);
    put_yaml(text, stated(options->config, kept[i]));
    kerf_text_printf(text, "\n");
  }
}

static const char *shard_text(kerf_arena *arena, const kerf_plan *plan,
                              const kerf_placed_variable *placed) {
  const kerf_mesh *mesh = &plan->stages.at[placed->stage].mesh;
  kerf_text text = {.arena = arena};
  kerf_text_printf(&text, "[");
  for (int d = 0; d < placed->variable->type.shape.rank; d++) {
    const kerf_dim_sharding *dim = &placed->sharding.dims[d];
    kerf_text_printf(&text, "%s%s", d ? ", " : "", dim->axis_count > 1 ? "[" : "");
    if (dim->axis_count == 0) kerf_text_printf(&text, "null");
    for (int i = 0; i < dim->axis_count; i++) {
      if (i > 0) kerf_text_printf(&text, ", ");
      put_word(&text, mesh->names[dim->axes[i].index]);
    }
    kerf_text_printf(&text, "%s", dim->axis_count > 1 ? "]" : "");
  }
  kerf_text_printf(&text, "]");
  return text.data;
}

// A pattern for the name. The bytes that patterns give a meaning to stand as `?`.
static const char *literally(kerf_arena *arena, const char *name) {
  char *pattern = kerf_arena_string(arena, name, strlen(name));
  for (char *at = pattern; *at; at++)
    if (strchr("*{}", *at) || (unsigned char)*at >= 0x80) *at = '?';
  return pattern;
}

typedef struct emitter {
  kerf_arena *arena;
  const kerf_plan *plan;
  const kerf_partition_options *options;
  const char **shards;  // By variable.
  kerf_map verdicts;    // By pattern: whether a rule with it has been written.
} emitter;

// Whether all that the pattern matches are variables that are split as the `index`-th is.
static bool covers_alike(const emitter *e, const char *pattern, int index) {
  int matches = 0;
  for (int i = 0; i < e->plan->variables.count; i++) {
    if (!kerf_glob_matches(e->arena, pattern, e->plan->variables.at[i].variable->name)) continue;
    if (strcmp(e->shards[i], e->shards[index]) != 0) return false;
    matches++;
  }
  int named = 0;
  for (int i = 0; i < e->options->name_count; i++) {
    const kerf_model_name *name = &e->options->names[i];
    named += kerf_glob_matches(e->arena, pattern, name->name) ||
             (name->alias && kerf_glob_matches(e->arena, pattern, name->alias));
  }
  return matches > 1 && named <= matches;
}

static void put_variables(emitter *e, kerf_text *text) {
  const kerf_plan *plan = e->plan;
  e->shards = KERF_NEW(e->arena, const char *, plan->variables.count);
  for (int i = 0; i < plan->variables.count; i++)
    e->shards[i] = shard_text(e->arena, plan, &plan->variables.at[i]);
  for (int i = 0; i < plan->variables.count; i++) {
    const kerf_variable *variable = plan->variables.at[i].variable;
    if (variable->type.shape.rank == 0) continue;
    const char *own = literally(e->arena, variable->name);
    const char *pattern = kerf_without_numbers(e->arena, own);
    bool *is_shared = kerf_map_get(&e->verdicts, pattern, strlen(pattern));
    if (is_shared && *is_shared) continue;
    if (!is_shared) {
      is_shared = KERF_NEW(e->arena, bool, 1);
      *is_shared = strcmp(pattern, own) != 0 && covers_alike(e, pattern, i);
      kerf_map_put(&e->verdicts, e->arena, pattern, strlen(pattern), is_shared);
    }
    kerf_text_printf(text, "  - match: ");
    put_quoted(text, *is_shared ? pattern : own);
    kerf_text_printf(text, "\n    shard: %s\n", e->shards[i]);
  }
}

const char *kerf_emit_config(kerf_arena *arena, const kerf_plan *plan,
                             const kerf_partition_options *options, bool lists_variables) {
  kerf_text rules = {.arena = arena};
  const kerf_yaml *place = stated(options->config, "place");
  for (int i = 0; place && i < place->items.count; i++) {
    kerf_text_printf(&rules, "  - ");
    put_yaml(&rules, place->items.at[i]);
    kerf_text_printf(&rules, "\n");
  }
  if (lists_variables) put_variables(&(emitter){arena, plan, options}, &rules);
  kerf_text text = {.arena = arena};
  put_head(&text, plan, options);
  if (rules.length)
    kerf_text_printf(&text, "place:  # The first rule that matches wins.\n%s", rules.data);
  return text.data;
}
