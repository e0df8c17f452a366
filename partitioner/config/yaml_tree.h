// A YAML or JSON file as a tree in an arena, in which each node knows its line.
#ifndef KERF_PARTITIONER_CONFIG_YAML_TREE_H
#define KERF_PARTITIONER_CONFIG_YAML_TREE_H

#include "base/arena.h"

typedef enum kerf_yaml_kind {
  KERF_YAML_NULL,
  KERF_YAML_TEXT,  // Any other scalar.
  KERF_YAML_LIST,
  KERF_YAML_MAP
} kerf_yaml_kind;

typedef struct kerf_yaml {
  kerf_yaml_kind kind;
  kerf_loc loc;
  const char *text;                            // Empty unless it is a scalar.
  KERF_ARRAY(const struct kerf_yaml *) items;  // In a map, keys and values take turns.
} kerf_yaml;

// An empty file is a null. Refuses a file of over 1 MiB, deep nesting, and a second document.
KERF_MUST_USE kerf_status kerf_yaml_read(kerf_arena *arena, const char *path,
                                         const kerf_yaml **out);

#endif
