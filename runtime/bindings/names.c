#include "runtime/bindings/names.h"

#include <string.h>

#include "base/text.h"

typedef struct entry {
  kerf_name_strength strength;
  int target;
  const char *whole;
  const char *rival;  // Another whole name with as good a claim, or NULL.
} entry;

static void claim(kerf_names *names, const char *key, entry wanted) {
  entry *held = kerf_map_get(&names->entries, key, strlen(key));
  if (!held)
    kerf_map_put(&names->entries, names->arena, key, strlen(key),
                 kerf_arena_copy(names->arena, &wanted, sizeof wanted));
  else if (wanted.strength > held->strength)
    *held = wanted;
  else if (wanted.strength == held->strength && wanted.target != held->target && !held->rival)
    held->rival = wanted.whole;
}

void kerf_names_add(kerf_names *names, const char *name, kerf_name_strength strength, int target) {
  KERF_PUSH(names->arena, names->all, name);
  claim(names, name, (entry){strength, target, name});
  for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.'))
    claim(names, dot + 1, (entry){KERF_NAME_TAIL, target, name});
}

kerf_status kerf_names_find(const kerf_names *names, const char *name, kerf_loc loc, int *target) {
  const entry *found = kerf_map_get(&names->entries, name, strlen(name));
  *target = found ? found->target : -1;
  if (!found || !found->rival) return NULL;
  return KERF_ERROR_AT(loc, KERF_INVALID, "the name '%s' is ambiguous: it fits both '%s' and '%s'",
                       name, found->whole, found->rival);
}

bool kerf_names_lead_to(const kerf_names *names, const char *name, int target) {
  const entry *found = kerf_map_get(&names->entries, name, strlen(name));
  return found && found->target == target && !found->rival;
}

static kerf_status unknown(kerf_arena *scratch, const kerf_names *names, const char *name,
                           kerf_loc loc) {
  const char *nearest = kerf_nearest_names(scratch, name, names->all.at, names->all.count);
  return KERF_ERROR_AT(loc, KERF_INVALID, "the model has no argument or variable called '%s'%s%s",
                       name, *nearest ? "; the nearest: " : "", nearest);
}

kerf_status kerf_names_unknown(const kerf_names *names, const char *name, kerf_loc loc) {
  KERF_RETURN_GUARDED(scratch, unknown(scratch, names, name, loc));
}
