// What the files that pair a training step's results with its state share.
#ifndef KERF_RUNTIME_BINDINGS_MATCHING_H
#define KERF_RUNTIME_BINDINGS_MATCHING_H

#include "runtime/bindings/lineage.h"
#include "runtime/runner/runner.h"

enum { NO_RESULT = -1 };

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
  member **by_argument;
  kerf_map by_ending;  // From the last parts of a name to the results that end so.
  kerf_lineage lineage;
} matching;

static inline const char *result_name(const matching *m, int result) {
  return m->results[result].name ? m->results[result].name : "";
}

static inline bool has_type_of(const matching *m, const member *who, int result) {
  const kerf_type *have = &who->slot->port->type, *next = &m->results[result].type;
  return have->dtype == next->dtype && (kerf_shape_admits(&have->shape, &next->shape) ||
                                        kerf_shape_admits(&next->shape, &have->shape));
}

static inline bool fits(const matching *m, const member *who, int result) {
  return !m->is_taken[result] && has_type_of(m, who, result);
}

static inline void take(const matching *m, member *who, int result, evidence why) {
  who->result = result;
  who->evidence = why;
  m->is_taken[result] = true;
}

// The number of a result that is an item of the returned tuple, and has no other name; else -1.
static inline long item_number(const matching *m, int result) {
  const char *name = result_name(m, result);
  if (strncmp(name, "result.", strlen("result.")) == 0) name += strlen("result.");
  return *name && !name[strspn(name, "0123456789")] ? strtol(name, NULL, 10) : -1;
}

static inline bool fits_its_place(const matching *m, const member *who) {
  return who->place < m->result_count && fits(m, who, who->place);
}

// namesakes.c. Finds each member's place, and gives it the result that its name points to, if any.
void kerf_match_by_name(matching *m);

#endif
