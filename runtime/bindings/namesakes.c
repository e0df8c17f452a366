// Pairs arguments of the state with results by their names.
#include <stdlib.h>
#include <string.h>

#include "runtime/bindings/matching.h"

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

typedef KERF_ARRAY(int) result_list;

static void list_endings(matching *m) {
  for (int r = 0; r < m->result_count; r++) {
    for (const char *name = result_name(m, r); name;
         name = strchr(name, '.') ? strchr(name, '.') + 1 : NULL) {
      result_list *list = kerf_map_get(&m->by_ending, name, strlen(name));
      if (!list)
        kerf_map_put(&m->by_ending, m->arena, name, strlen(name),
                     list = KERF_NEW(m->arena, result_list, 1));
      KERF_PUSH(m->arena, *list, r);
    }
  }
}

static result_list namesakes_of(const matching *m, const member *who) {
  const char *ending = *who->path ? who->path + 1 : who->root;
  const result_list *list = kerf_map_get(&m->by_ending, ending, strlen(ending));
  return list ? *list : (result_list){0};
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
    result_list namesakes = namesakes_of(m, who);
    for (int n = 0; n < namesakes.count; n++) {
      const char *name = result_name(m, namesakes.at[n]);
      int64_t length = subtree_length(m, who, namesakes.at[n]);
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

// JAX leaves out the arguments that a step does not read, but not their results. So a lone argument
// such as `key` that is the state's third tree has the third item's place.
static void find_places(const matching *m) {
  int *places = KERF_NEW(m->arena, int, m->members.count);  // By item number.
  for (int r = 0; r < m->result_count; r++)
    if (item_number(m, r) >= 0 && item_number(m, r) < m->members.count)
      places[item_number(m, r)] = r;
  for (int i = 0, trees = 0; i < m->members.count; i++) {
    member *who = &m->members.at[i];
    trees += i > 0 && strcmp(who->root, who[-1].root) != 0;
    who->place = i;
    if (*who->root && !*who->path) who->place = (int)kerf_max(i, places[trees]);
  }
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
    result_list namesakes = namesakes_of(m, who);
    for (int n = 0; n < namesakes.count && who->result == NO_RESULT; n++)
      if (subtree_length(m, who, namesakes.at[n]) == (int64_t)best->length &&
          memcmp(result_name(m, namesakes.at[n]), best->name, best->length) == 0)
        take(m, who, namesakes.at[n], best->has_root_name ? STATED : BY_PATH);
    who->lacks_namesake = who->result == NO_RESULT;
  }
}

static int largest_first(const void *left, const void *right) {
  const tree *a = left, *b = right;
  return a->count != b->count ? b->count - a->count : (int)(a->at[0] - b->at[0]);
}

// An optimizer's state holds copies of the weights' tree, so it has to claim them first.
void kerf_match_by_name(matching *m) {
  find_places(m);
  list_endings(m);
  tree *trees = KERF_NEW(m->arena, tree, m->members.count);
  kerf_map by_root = {0};
  int count = 0;
  for (member *who = m->members.at; who < m->members.at + m->members.count; who++) {
    if (!*who->root || who->result != NO_RESULT) continue;
    tree *own = kerf_map_get(&by_root, who->root, strlen(who->root));
    if (!own) kerf_map_put(&by_root, m->arena, who->root, strlen(who->root), own = &trees[count++]);
    KERF_PUSH(m->arena, *own, who);
  }
  qsort(trees, count, sizeof *trees, largest_first);
  for (int t = 0; t < count; t++) match_tree(m, &trees[t]);
}
