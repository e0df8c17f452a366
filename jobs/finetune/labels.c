// Finding the labels in the examples, and what kind they are.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "jobs/finetune/examples.h"

enum { MOST_LABELS = 100000 };

// NaN unless it is all a number.
static double number_of(const char *name) {
  char *end;
  double number = strtod(name, &end);
  return *end || !strchr("+-.0123456789", *name) || !isfinite(number) ? NAN : number;
}

// So that 1, 1.0 and " 1" are one label.
static const char *plain_name(kerf_arena *arena, const char *name) {
  double number = number_of(name);
  return strchr(name, '.') && number == floor(number) ? kerf_arena_printf(arena, "%.0f", number)
                                                      : name;
}

// Numbers come first, by value.
static int by_name(const void *left, const void *right) {
  const char *a = *(const char *const *)left, *b = *(const char *const *)right;
  double x = number_of(a), y = number_of(b);
  if (isnan(x) != isnan(y)) return isnan(x) ? 1 : -1;
  return x < y ? -1 : x > y ? 1 : strcmp(a, b);
}

static kerf_status read_value(kerf_example *e, kerf_objective objective) {
  const char *name = e->names.count == 1 ? e->names.at[0] : "a list";
  double value = strcasecmp(name, "true") == 0    ? 1
                 : strcasecmp(name, "false") == 0 ? 0
                                                  : number_of(name);
  e->value = (float)value;
  if (objective == KERF_NUMBER)
    return isfinite(e->value)
               ? NULL
               : KERF_BAD_EXAMPLE(e, "the label is '%s', and the others are numbers", name);
  return value >= 0 && value <= 1
             ? NULL
             : KERF_BAD_EXAMPLE(e, "the label is '%s', and a pair's relevance is from 0 to 1",
                                name);
}

// One stray word among fractions is an error in a column of numbers, and not one more class.
static kerf_objective classifying(const kerf_examples *examples) {
  int fractions = 0, words = 0;
  for (const kerf_example *e = examples->at; e < examples->at + examples->count; e++) {
    if (e->has_list) return KERF_MANY_LABELS;
    double number = number_of(e->names.at[0]);
    words += isnan(number) != 0;
    fractions += number > floor(number);
  }
  return fractions > words ? KERF_NUMBER : KERF_ONE_LABEL;
}

typedef struct catalog {
  kerf_arena *arena;
  kerf_texts names;
  kerf_map places;  // From a name to its index.
  bool numbers_are_places;
} catalog;

static void enter(catalog *c, const char *name) {
  if (kerf_map_get(&c->places, name, strlen(name))) return;
  name = kerf_arena_printf(c->arena, "%s", name);
  kerf_map_put(&c->places, c->arena, name, strlen(name),
               kerf_arena_copy(c->arena, &c->names.count, sizeof(int)));
  KERF_PUSH(c->arena, c->names, name);
}

static catalog catalog_of(kerf_arena *arena, const char *const *names, int count,
                          bool numbers_are_places) {
  catalog c = {arena, .numbers_are_places = numbers_are_places};
  for (int i = 0; i < count; i++) enter(&c, names[i]);
  return c;
}

// Negative if it is not there.
static int place_of(const catalog *c, const char *name) {
  const int *place = kerf_map_get(&c->places, name, strlen(name));
  double number = c->numbers_are_places ? number_of(name) : NAN;
  return place                                                               ? *place
         : number >= 0 && number < c->names.count && number == floor(number) ? (int)number
                                                                             : -1;
}

static catalog labels_in(kerf_arena *arena, const kerf_examples *examples) {
  catalog found = {arena};
  for (const kerf_example *e = examples->at; e < examples->at + examples->count; e++)
    for (int i = 0; i < e->names.count; i++) enter(&found, plain_name(arena, e->names.at[i]));
  if (found.names.count)
    qsort(found.names.at, (size_t)found.names.count, sizeof *found.names.at, by_name);
  return catalog_of(arena, found.names.at, found.names.count, false);
}

static catalog listed_labels(kerf_arena *arena, const char *list) {
  catalog c = {arena, .numbers_are_places = true};
  char *rest, *copy = kerf_arena_printf(arena, "%s", list);
  for (char *name = strtok_r(copy, ",", &rest); name; name = strtok_r(NULL, ",", &rest))
    enter(&c, name + strspn(name, " "));
  return c;
}

// The head stays if it has a name for each label. Numbers count as its places only if they are just
// those.
static bool fits_head(const catalog *labels, const catalog *head, bool is_listed) {
  for (int i = 0; i < labels->names.count; i++) {
    int place = place_of(head, labels->names.at[i]);
    if (place < 0 || (is_listed && place != i)) return false;
  }
  return labels->names.count == head->names.count ||
         (!is_listed && isnan(number_of(labels->names.at[0])));
}

static kerf_status number_labels(kerf_dataset *data, const catalog *labels,
                                 const kerf_examples *examples, const char *where) {
  for (kerf_example *e = examples->at; e < examples->at + examples->count; e++) {
    if (data->objective == KERF_ONE_LABEL && e->has_list)
      return KERF_BAD_EXAMPLE(e, "the label is a list, and those that are trained on are not");
    e->labels = KERF_NEW(&data->arena, int, e->names.count);
    for (int i = 0; i < e->names.count; i++)
      if ((e->labels[i] = place_of(labels, plain_name(&data->texts, e->names.at[i]))) < 0)
        return KERF_BAD_EXAMPLE(e, "the label '%s' is not in %s; the nearest: %s", e->names.at[i],
                                where,
                                kerf_nearest_names(&data->texts, e->names.at[i], labels->names.at,
                                                   labels->names.count));
  }
  return NULL;
}

static kerf_status refuse_near_twins(const kerf_dataset *data, const catalog *labels) {
  kerf_map seen = {0};
  for (int i = 0; data->objective != KERF_TAGS && i < labels->names.count; i++) {
    char *lower = kerf_arena_printf(labels->arena, "%s", labels->names.at[i]);
    for (char *at = lower; *at; at++)
      *at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
    const char *twin = kerf_map_get(&seen, lower, strlen(lower));
    if (twin)
      return KERF_ERROR(KERF_INVALID,
                        "the labels '%s' and '%s' differ only in letter case; spell them alike, or "
                        "name both in --labels",
                        twin, labels->names.at[i]);
    kerf_map_put(&seen, labels->arena, lower, strlen(lower), (void *)labels->names.at[i]);
  }
  return NULL;
}

static kerf_status find_classes(kerf_dataset *data, const kerf_finetune_options *o,
                                const kerf_text_model *base) {
  kerf_arena *arena = &data->arena;
  catalog labels = o->labels ? listed_labels(arena, o->labels) : labels_in(arena, &data->train);
  if (!o->labels) KERF_TRY(refuse_near_twins(data, &labels));
  if (labels.names.count < 1 + (data->objective != KERF_MANY_LABELS) ||
      labels.names.count > MOST_LABELS)
    return KERF_ERROR(KERF_INVALID, "there are %d different labels; training needs from 2 to %d",
                      labels.names.count, MOST_LABELS);
  catalog head = catalog_of(arena, base->labels, base->label_count, true);
  data->keeps_head =
      base->head == (data->objective == KERF_TAGS ? KERF_HEAD_TOKENS : KERF_HEAD_SEQUENCE) &&
      head.names.count == base->label_count && fits_head(&labels, &head, o->labels);
  if (data->keeps_head) labels = head;
  data->labels = labels.names;
  KERF_TRY(number_labels(data, &labels, &data->train, "--labels"));
  return number_labels(data, &labels, &data->eval,
                       o->labels ? "--labels" : "the records that are trained on");
}

kerf_status kerf_find_labels(kerf_dataset *data, const kerf_finetune_options *o,
                             const kerf_text_model *base) {
  data->objective = strcmp(o->task, "tag") == 0      ? KERF_TAGS
                    : strcmp(o->task, "rerank") == 0 ? KERF_RELEVANCE
                    : strcmp(o->task, "embed") == 0  ? KERF_PAIRS
                    : strcmp(o->task, "mlm") == 0    ? KERF_MASKED_WORDS
                                                     : classifying(&data->train);
  if (data->objective >= KERF_MASKED_WORDS) return NULL;
  if (data->objective != KERF_RELEVANCE && data->objective != KERF_NUMBER)
    return find_classes(data, o, base);
  data->keeps_head = base->head == KERF_HEAD_SEQUENCE && base->label_count == 1;
  KERF_PUSH(&data->arena, data->labels, kerf_arena_printf(&data->arena, "%s", o->label_field));
  for (int i = 0; i < data->train.count; i++)
    KERF_TRY(read_value(&data->train.at[i], data->objective));
  for (int i = 0; i < data->eval.count; i++)
    KERF_TRY(read_value(&data->eval.at[i], data->objective));
  return NULL;
}
