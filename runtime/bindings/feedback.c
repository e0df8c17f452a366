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
#include "runtime/bindings/matching.h"

enum { MOST_LISTED = 200 };

static kerf_status take_stated(const matching *m, const kerf_names *results, const kerf_yaml *key,
                               const kerf_yaml *value) {
  kerf_slot *slot;
  KERF_TRY(kerf_find_slot(m->runner, key->text, key->loc, &slot));
  member *who = m->by_argument[slot - m->runner->slots];
  if (!who)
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
  const kerf_descendants *related = &m->lineage.descendants[who->slot - m->runner->slots];
  bool any_may_do = own == KERF_UNRELATED && who->evidence == BY_ORDER;
  for (int i = 0; i < (any_may_do ? m->result_count : related->count); i++) {
    int r = any_may_do ? i : related->at[i].result;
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
  for (int i = 0; i < m->members.count; i++)
    m->by_argument[m->members.at[i].slot - runner->slots] = &m->members.at[i];
  return NULL;
}

static kerf_status match(kerf_arena *scratch, const kerf_runner *runner, const char *const *names,
                         int count, int *results) {
  const kerf_function *function = runner->function;
  matching m = {scratch, runner, function->results, function->result_count,
                KERF_NEW(scratch, bool, function->result_count)};
  m.by_argument = KERF_NEW(scratch, member *, runner->slot_count);
  const kerf_slot **slots = KERF_NEW(scratch, const kerf_slot *, count);
  KERF_TRY(list_members(&m, names, count, slots));
  if (runner->config && runner->config->feedback)
    KERF_TRY(match_by_config(&m, runner->config->feedback));
  kerf_match_by_name(&m);
  bool is_whole = match_in_order(&m);
  if (m.members.count) KERF_TRY(kerf_trace_lineage(scratch, runner->model, function, &m.lineage));
  if (!confirm(&m) || !is_whole) return refuse(&m);
  for (int i = 0; i < count; i++) {
    const member *who = slots[i] ? m.by_argument[slots[i] - runner->slots] : NULL;
    results[i] = who ? who->result : NO_RESULT;
  }
  return NULL;
}

kerf_status kerf_runner_match_state(const kerf_runner *runner, const char *const *names, int count,
                                    int *results) {
  KERF_USE_OWN_MODES;
  KERF_RETURN_GUARDED(scratch, match(scratch, runner, names, count, results));
}
