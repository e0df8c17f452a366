// Matching the config's rules to the names of a model.
#ifndef KERF_PARTITIONER_PROPAGATE_MATCHER_H
#define KERF_PARTITIONER_PROPAGATE_MATCHER_H

#include "partitioner/config/config.h"

typedef struct kerf_matcher kerf_matcher;

// Matches the rules to the options' names and to those in the graph. Refuses a rule that matches
// nothing.
KERF_MUST_USE kerf_status kerf_matcher_new(kerf_arena *arena, const kerf_graph *graph,
                                           const kerf_partition_options *options,
                                           kerf_matcher **out);

// These return the first rule that matches, or NULL, as they do if `matcher` or the name is NULL.
const kerf_config_rule *kerf_matcher_find(kerf_matcher *matcher, const char *name);
// Among the rules with a device. A scope is matched by a rule for any scope around it, too.
const kerf_config_rule *kerf_matcher_find_scope(kerf_matcher *matcher, const char *scope);

#endif
