// Finds the result that is the next value of each argument of a training step's state.
//
// Names and order propose a pairing. It stands only if no other result is as good for an argument,
// going by the types and by what each result is made from (see lineage.h).
//
// Aliasing attributes play no part: JAX assigns them by shape alone.
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "kerf/shards.h"
#include "partitioner/config/config.h"
#include "runtime/bindings/lineage.h"
#include "runtime/runner/runner.h"

enum { NO_RESULT = -1, MOST_LISTED = 200 };

typedef enum evidence { BY_ORDER, BY_PATH, STATED } evidence;

typedef struct member {
  const kerf_slot *slot;
  const char *root, *path;  // "opt" and ".mu.w" of "opt.mu.w". Both are empty without a name.
  int result;
  int place;            // The result that order gives it; it may be past the last.
  bool lacks_namesake;  // The rest of its tree was found by name, and it was not.
  evidence evidence;    // For `result`. A whole name in common is as good as the config's word.
  int rival;            // Another result that would do as well.
} member;

typedef struct matching {
  kerf_arena *arena;
  const kerf_runner *runner;
  const kerf_port *results;
  int result_count;
  bool *is_taken;              // By result.
  KERF_ARRAY(member) members;  // In the order of the arguments.
  kerf_lineage lineage;
} matching;

static const char *result_name(const matching *m, int result) {
  return m->results[result].name ? m->results[result].name : "";
}

static bool has_type_of(const matching *m, const member *who, int result) {
  const kerf_type *have = &who->slot->port->type, *next = &m->results[result].type;
  return have->dtype == next->dtype && (kerf_shape_admits(&have->shape, &next->shape) ||
                                        kerf_shape_admits(&next->shape, &have->shape));
}

static bool fits(const matching *m, const member *who, int result) {
  return !m->is_taken[result] && has_type_of(m, who, result);
}

static void take(const matching *m, member *who, int result, evidence why) {
  who->result = result;
  who->evidence = why;
  m->is_taken[result] = true;
}

static kerf_status take_stated(const matching *m, const kerf_names *results, const kerf_yaml *key,
                               const kerf_yaml *value) {
  kerf_slot *slot;
  KERF_TRY(kerf_find_slot(m->runner, key->text, key->loc, &slot));
  member *who = m->members.at, *end = who + m->members.count;
  while (who < end && who->slot != slot) who++;
  if (who == end)
    return KERF_ERROR_AT(key->loc, KERF_INVALID, "'%s' is not an argument of the state", key->text);
  int result;
  KERF_TRY(kerf_names_find(results, value->text, value->loc, &result));
  if (result < 0)
    return KERF_ERROR_AT(
        value->loc, KERF_INVALID, "the model has no result called '%s'; the nearest: %s",
        value->text,
        kerf_nearest_names(m->arena, value->text, results->all.at, results->all.count));
  const kerf_yaml *twice = who->result != NO_RESULT ? key : m->is_taken[result] ? value : NULL;
  if (twice) return KERF_ERROR_AT(twice->loc, KERF_INVALID, "'%s' is given twice", twice->text);
  if (!fits(m, who, result))
    return KERF_ERROR_AT(value->loc, KERF_INVALID, "'%s' is %s, but '%s' is %s", value->text,
                         KERF_TYPE_TEXT(&m->results[result].type), key->text,
                         KERF_TYPE_TEXT(&slot->port->type));
  take(m, who, result, STATED);
  return NULL;
}

static kerf_status match_by_config(const matching *m, const kerf_yaml *map) {
  kerf_names results = {.arena = m->arena};
  for (int r = 0; r < m->result_count; r++) {
    kerf_names_add(&results, kerf_arena_printf(m->arena, "result%d", r), KERF_NAME_RESERVED, r);
    if (m->results[r].name) kerf_names_add(&results, m->results[r].name, KERF_NAME_WHOLE, r);
  }
  for (int i = 0; i < map->items.count; i += 2)
    KERF_TRY(take_stated(m, &results, map->items.at[i], map->items.at[i + 1]));
  return NULL;
}

// The arguments with one root, and the subtrees of the results that hold some of them: the
// argument "opt.mu.w" is found as "result.1.mu.w" in the subtree "result.1".
typedef KERF_ARRAY(member *) tree;

typedef struct subtree {
  const char *name;
  size_t length;
  int found;
  bool has_root_name;  // As "result.opt" has.
} subtree;

// The length of the subtree's name in which the result would be the member's namesake; or -1.
static int64_t subtree_length(const matching *m, const member *who, int result) {
  const char *name = result_name(m, result);
  int64_t length = (int64_t)strlen(name) - (int64_t)strlen(who->path);
  bool is_namesake = length > 0 && strcmp(name + length, who->path) == 0;
  return is_namesake && fits(m, who, result) ? length : -1;
}

static bool ends_with_part(const char *name, size_t length, const char *part) {
  size_t size = strlen(part);
  return size <= length && memcmp(name + length - size, part, size) == 0 &&
         (size == length || name[length - size - 1] == '.');
}

static int score_of(const subtree *s) { return s ? 2 * s->found + s->has_root_name : 0; }

// NULL if there is none, or if two are as good.
static const subtree *best_subtree(const matching *m, const tree *arguments) {
  kerf_map by_name = {0};
  const subtree *best = NULL;
  bool is_tied = false;
  for (int i = 0; i < arguments->count; i++) {
    const member *who = arguments->at[i];
    for (int r = 0; r < m->result_count; r++) {
      const char *name = result_name(m, r);
      int64_t length = subtree_length(m, who, r);
      bool has_root_name = length > 0 && ends_with_part(name, length, who->root);
      if (length < 0 || (!*who->path && !has_root_name)) continue;
      subtree *s = kerf_map_get(&by_name, name, length);
      if (!s) {
        s = kerf_arena_copy(m->arena, &(subtree){name, length, 0, has_root_name}, sizeof *s);
        kerf_map_put(&by_name, m->arena, name, length, s);
      }
      s->found++;
      if (score_of(s) < score_of(best)) continue;
      is_tied = s != best && score_of(s) == score_of(best);
      best = s;
    }
  }
  return is_tied ? NULL : best;
}

// The number of a result that is an item of the returned tuple, and has no other name; else -1.
static long item_number(const matching *m, int result) {
  const char *name = result_name(m, result);
  if (strncmp(name, "result.", strlen("result.")) == 0) name += strlen("result.");
  return *name && !name[strspn(name, "0123456789")] ? strtol(name, NULL, 10) : -1;
}

// JAX leaves out the arguments that a step does not read, but not their results. So a lone argument
// such as `key` that is the state's third tree has the third item's place.
static void find_places(const matching *m) {
  for (int i = 0, trees = 0; i < m->members.count; i++) {
    member *who = &m->members.at[i];
    trees += i > 0 && strcmp(who->root, who[-1].root) != 0;
    who->place = i;
    for (int r = i; *who->root && !*who->path && r < m->result_count; r++)
      if (item_number(m, r) == trees) who->place = r;
  }
}

static bool fits_its_place(const matching *m, const member *who) {
  return who->place < m->result_count && fits(m, who, who->place);
}

// A lone argument such as `step` may have a namesake among the metrics, and its own next value in
// its own place.
static bool is_in_its_place(const matching *m, const member *who) {
  return !*who->path && fits_its_place(m, who) && item_number(m, who->place) >= 0;
}

static void match_tree(const matching *m, const tree *arguments) {
  const subtree *best = is_in_its_place(m, arguments->at[0]) ? NULL : best_subtree(m, arguments);
  for (int i = 0; best && i < arguments->count; i++) {
    member *who = arguments->at[i];
    for (int r = 0; r < m->result_count && who->result == NO_RESULT; r++)
      if (subtree_length(m, who, r) == (int64_t)best->length &&
          memcmp(result_name(m, r), best->name, best->length) == 0)
        take(m, who, r, best->has_root_name ? STATED : BY_PATH);
    who->lacks_namesake = who->result == NO_RESULT;
  }
}

static int largest_first(const void *left, const void *right) {
  const tree *a = left, *b = right;
  return a->count != b->count ? b->count - a->count : (int)(a->at[0] - b->at[0]);
}

// An optimizer's state holds copies of the weights' tree, so it has to claim them first.
static void match_by_name(const matching *m) {
  tree *trees = KERF_NEW(m->arena, tree, m->members.count);
  int count = 0;
  for (member *who = m->members.at; who < m->members.at + m->members.count; who++) {
    if (!*who->root || who->result != NO_RESULT) continue;
    int t = 0;
    while (t < count && strcmp(trees[t].at[0]->root, who->root) != 0) t++;
    count += t == count;
    KERF_PUSH(m->arena, trees[t], who);
  }
  qsort(trees, count, sizeof *trees, largest_first);
  for (int t = 0; t < count; t++) match_tree(m, &trees[t]);
}

// With a learning rate at the end of the state, the types would line up with the loss.
static bool would_take_the_loss(const matching *m, const member *who) {
  const kerf_type *type = &who->slot->port->type;
  return who->place > 0 && who->place == m->result_count - 1 && item_number(m, who->place) >= 0 &&
         kerf_dtype_is_float(type->dtype) && type->shape.rank == 0;
}

// Gives the members that are left the results in their own places, if they all fit.
static bool match_in_order(const matching *m) {
  member *end = m->members.at + m->members.count;
  for (const member *who = m->members.at; who < end; who++)
    if (who->result == NO_RESULT &&
        (who->lacks_namesake || !fits_its_place(m, who) || would_take_the_loss(m, who)))
      return false;
  for (member *who = m->members.at; who < end; who++) {
    if (who->result != NO_RESULT) continue;
    if (m->is_taken[who->place]) return false;
    take(m, who, who->place, BY_ORDER);
  }
  return true;
}

static int distance(const matching *m, const member *who, int result) {
  return kerf_lineage_distance(&m->lineage, (int)(who->slot - m->runner->slots), result);
}

// `is_settled` marks the results that are beyond doubt some other argument's.
static int find_rival(const matching *m, const member *who, const bool *is_settled) {
  int own = distance(m, who, who->result);
  for (int r = 0; r < m->result_count; r++) {
    if (is_settled[r] || !has_type_of(m, who, r)) continue;
    if (m->lineage.values[r] == m->lineage.values[who->result]) continue;
    int other = distance(m, who, r);
    if (who->evidence == BY_PATH ? other < own && other < KERF_UNCHANGED : other <= own) return r;
  }
  return NO_RESULT;
}

// Settles the members that have no rival, which may leave others without one. Those that are left
// give their results back.
static bool confirm(const matching *m) {
  member *end = m->members.at + m->members.count;
  bool *is_settled = KERF_NEW(m->arena, bool, m->result_count), is_whole = true;
  for (const member *who = m->members.at; who < end; who++)
    if (who->result != NO_RESULT) is_settled[who->result] = who->evidence == STATED;
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (member *who = m->members.at; who < end; who++) {
      if (who->result == NO_RESULT || is_settled[who->result]) continue;
      who->rival = find_rival(m, who, is_settled);
      if (who->rival == NO_RESULT) has_changed = is_settled[who->result] = true;
    }
  }
  for (member *who = m->members.at; who < end; who++) {
    if (who->result == NO_RESULT || is_settled[who->result]) continue;
    is_whole = m->is_taken[who->result] = false;
    who->place = who->result;
    who->result = NO_RESULT;
  }
  return is_whole;
}

static const char *config_name(const matching *m, const kerf_slot *slot) {
  static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_./";
  if (!slot->name[strspn(slot->name, plain)]) return slot->name;
  return kerf_arena_printf(m->arena, "arg%td", slot - m->runner->slots);
}

static void suggest(const matching *m, member *who, kerf_text *text) {
  const char *name = config_name(m, who->slot);
  const char *type = KERF_TYPE_TEXT(&who->slot->port->type);
  int r = NO_RESULT;
  for (int next = 0; next < m->result_count; next++)
    if (fits(m, who, next) && (r == NO_RESULT || distance(m, who, next) < distance(m, who, r)))
      r = next;
  if (r == NO_RESULT || who->lacks_namesake) {
    kerf_text_printf(text, "\n  # %s: no result has its %s", name,
                     who->lacks_namesake ? "name and type" : "type");
    kerf_text_printf(text, ", %s", type);
    return;
  }
  bool is_doubtful = r == who->place && would_take_the_loss(m, who);
  take(m, who, r, BY_ORDER);
  kerf_text_printf(text, "\n  %s%s: result%d  # %s; %s", is_doubtful ? "# " : "", name, r, type,
                   is_doubtful ? "but that looks like the loss" : "a guess");
  if (*result_name(m, r)) kerf_text_printf(text, ", called %s", result_name(m, r));
  if (who->rival != NO_RESULT)
    kerf_text_printf(text, "; result%d fits too", who->rival == r ? who->place : who->rival);
}

static kerf_status refuse(const matching *m) {
  kerf_text map = {.arena = m->arena};
  const char *first = NULL;
  int left = 0;
  for (member *who = m->members.at; who < m->members.at + m->members.count; who++) {
    if (who->result != NO_RESULT) continue;
    if (!first) first = who->slot->name;
    if (left++ < MOST_LISTED) suggest(m, who, &map);
  }
  if (left > MOST_LISTED) kerf_text_printf(&map, "\n  # and %d more", left - MOST_LISTED);
  return KERF_ERROR_IN(m->runner->model->path, KERF_INVALID,
                       "the model leaves open which result is the next value of '%s'%s. An "
                       "argument that never changes is an input or a weight, not state. For the "
                       "others, check this map (argument: result) and put it in the config:\n"
                       "feedback:%s",
                       first, left > 1 ? " and of others" : "", map.data);
}

// Sets `slots[i]` to the argument that `names[i]` leads to, or leaves it NULL.
static kerf_status list_members(matching *m, const char *const *names, int count,
                                const kerf_slot **slots) {
  const kerf_runner *runner = m->runner;
  bool *is_named = KERF_NEW(m->arena, bool, runner->slot_count);
  for (int i = 0, index; i < count; i++) {
    KERF_TRY(kerf_names_find(&runner->names, names[i], (kerf_loc){0}, &index));
    if (index < 0) continue;
    is_named[index] = true;
    if (runner->slots[index].port) slots[i] = &runner->slots[index];
    if (!slots[i] && !runner->slots[index].weight.is_mutable)
      return KERF_ERROR(KERF_INVALID, "the model never changes '%s', so it is a weight, not state",
                        names[i]);
  }
  for (int i = 0; i < runner->function->arg_count; i++) {
    const char *name = runner->slots[i].port->name ? runner->slots[i].port->name : "";
    size_t length = strcspn(name, ".");
    member who = {&runner->slots[i], kerf_arena_string(m->arena, name, length), name + length,
                  NO_RESULT, .rival = NO_RESULT};
    if (is_named[i]) KERF_PUSH(m->arena, m->members, who);
  }
  return NULL;
}

static kerf_status match(kerf_arena *scratch, const kerf_runner *runner, const char *const *names,
                         int count, int *results) {
  const kerf_function *function = runner->function;
  matching m = {scratch, runner, function->results, function->result_count,
                KERF_NEW(scratch, bool, function->result_count)};
  const kerf_slot **slots = KERF_NEW(scratch, const kerf_slot *, count);
  KERF_TRY(list_members(&m, names, count, slots));
  if (runner->config && runner->config->feedback)
    KERF_TRY(match_by_config(&m, runner->config->feedback));
  find_places(&m);
  match_by_name(&m);
  bool is_whole = match_in_order(&m);
  if (m.members.count) KERF_TRY(kerf_trace_lineage(scratch, runner->model, function, &m.lineage));
  if (!confirm(&m) || !is_whole) return refuse(&m);
  for (int i = 0; i < count; i++) {
    results[i] = NO_RESULT;
    for (int k = 0; k < m.members.count; k++)
      if (m.members.at[k].slot == slots[i]) results[i] = m.members.at[k].result;
  }
  return NULL;
}

kerf_status kerf_runner_match_state(const kerf_runner *runner, const char *const *names, int count,
                                    int *results) {
  KERF_USE_OWN_MODES;
  KERF_RETURN_GUARDED(scratch, match(scratch, runner, names, count, results));
}
