#include "partitioner/propagate/matcher.h"

#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "graph/passes/analysis.h"
#include "graph/variable.h"
#include "partitioner/config/glob.h"

struct kerf_matcher {
  kerf_arena *arena;
  const kerf_config *config;
  bool places;               // Whether any rule has a device.
  bool *has_matched;         // By rule.
  kerf_map tensors, scopes;  // Each name's answer.
  KERF_ARRAY(const char *) names;
};

// "block.*" covers the ops of the scope "block" itself, as it covers its variables.
static bool covers_scope(kerf_arena *arena, const char *pattern, char *scope) {
  for (char *dot = strchr(scope, '.'); dot; dot = strchr(dot + 1, '.')) {
    *dot = '\0';
    bool matches = kerf_glob_matches(arena, pattern, scope);
    *dot = '.';
    if (matches) return true;
  }
  return kerf_glob_matches(arena, pattern, scope);
}

// A name keeps its first answer, so its alias need be given only once.
static const kerf_config_rule *find(kerf_matcher *matcher, kerf_map *answers,
                                    kerf_model_name name) {
  kerf_arena *arena = matcher->arena;
  const kerf_config_rule **first = kerf_map_get(answers, name.name, strlen(name.name));
  if (first) return *first;
  first = KERF_NEW(arena, const kerf_config_rule *, 1);
  kerf_map_put(answers, arena, name.name, strlen(name.name), (void *)first);
  KERF_PUSH(arena, matcher->names, name.name);
  char *scope = answers == &matcher->scopes ? kerf_arena_printf(arena, "%s.", name.name) : NULL;
  for (int r = 0; r < matcher->config->rules.count; r++) {
    const kerf_config_rule *rule = &matcher->config->rules.at[r];
    if (*first && matcher->has_matched[r]) continue;
    bool matches = scope ? rule->devices.count > 0 && covers_scope(arena, rule->match, scope)
                         : kerf_glob_matches(arena, rule->match, name.name) ||
                               (name.alias && kerf_glob_matches(arena, rule->match, name.alias));
    matcher->has_matched[r] |= matches;
    if (matches && !*first) *first = rule;
  }
  return *first;
}

const kerf_config_rule *kerf_matcher_find(kerf_matcher *matcher, const char *name) {
  return matcher && name ? find(matcher, &matcher->tensors, (kerf_model_name){name}) : NULL;
}

const kerf_config_rule *kerf_matcher_find_scope(kerf_matcher *matcher, const char *scope) {
  if (!matcher || !scope || !matcher->places) return NULL;
  return find(matcher, &matcher->scopes, (kerf_model_name){scope});
}

static void match_op(void *matcher, const kerf_op *op) {
  if (op->code == KERF_OP_VARIABLE) kerf_matcher_find(matcher, op->attrs->variable.source->name);
  kerf_matcher_find_scope(matcher, op->scope);
}

// The name with as many of its parts as the pattern spells out, and a star for the rest.
static const char *as_pattern(kerf_arena *arena, const char *pattern, const char *name) {
  int dots = 0;
  for (const char *c = pattern; *c; c++)
    dots += *c == '.' && c[1] != '.' && (c == pattern || c[-1] != '.');
  const char *star = strchr(pattern, '*');
  if (!star || dots == 0 || (star != pattern && star[1])) return name;
  int length = (int)strlen(name);
  for (int i = 0; i < length; i++) {
    int at = star == pattern ? length - 1 - i : i;
    if (name[at] != '.' || --dots > 0) continue;
    return star == pattern ? kerf_arena_printf(arena, "*%s", name + at)
                           : kerf_arena_printf(arena, "%.*s.*", at, name);
  }
  return name;
}

static const char *nearest_names(const kerf_matcher *matcher, const char *pattern) {
  kerf_arena *arena = matcher->arena;
  KERF_ARRAY(const char *) names = {0};
  kerf_map listed = {0};
  for (int i = 0; i < matcher->names.count; i++) {
    const char *name = as_pattern(arena, pattern, matcher->names.at[i]);
    if (kerf_map_get(&listed, name, strlen(name))) continue;
    kerf_map_put(&listed, arena, name, strlen(name), (void *)name);
    KERF_PUSH(arena, names, name);
  }
  return kerf_nearest_names(arena, pattern, names.at, names.count);
}

static kerf_status refuse_rule(const kerf_matcher *matcher, const kerf_config_rule *rule) {
  const char *nearest = nearest_names(matcher, rule->match);
  return KERF_ERROR_AT(
      rule->match_loc, KERF_INVALID, "'%s' matches no %s%s%s", rule->match,
      rule->devices.count ? "variable, argument or name scope" : "variable or argument",
      *nearest ? "; the nearest names are " : "", nearest);
}

kerf_status kerf_matcher_new(kerf_arena *arena, const kerf_graph *graph,
                             const kerf_partition_options *options, kerf_matcher **out) {
  const kerf_config *config = options->config;
  kerf_matcher *matcher = *out = KERF_NEW(arena, kerf_matcher, 1);
  *matcher = (kerf_matcher){arena, config, kerf_config_names_devices(config),
                            KERF_NEW(arena, bool, config->rules.count)};
  for (int i = 0; i < options->name_count; i++) find(matcher, &matcher->tensors, options->names[i]);
  for (int i = 0; i < graph->body->args.count; i++)
    kerf_matcher_find(matcher, graph->body->args.at[i]->name);
  kerf_walk(graph->body, match_op, matcher);
  for (int r = 0; r < config->rules.count; r++)
    if (!matcher->has_matched[r]) return refuse_rule(matcher, &config->rules.at[r]);
  return NULL;
}
