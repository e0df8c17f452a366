// A model as an importer leaves it: functions, variables, and a way to build a function's graph
// once the types of its arguments are known. So dynamic shapes, calls and tuples end in formats/.
#ifndef KERF_GRAPH_MODEL_H
#define KERF_GRAPH_MODEL_H

#include "graph/build.h"
#include "graph/variable.h"

// An argument or a result. Tuples are flattened.
typedef struct kerf_port {
  const char *name;  // The model's own, dotted; or NULL.
  kerf_type type;    // May hold KERF_DYNAMIC.
  kerf_loc loc;
  const kerf_sharding *sharding;    // An annotation over the model's mesh, or NULL.
  const kerf_placement *placement;  // Or NULL.
  const kerf_variable *resource;    // If set, the argument stands for this variable of the model.
  bool optional;                    // The caller may leave it out.
  bool is_ignored;                  // It is optional, and inputs without names pass over it.
  bool any_index_type;              // The caller may give i32 or i64.
  // If `range_of` is set, every element must be at least 0 and below `range`, as token ids are.
  const char *range_of;  // For the error: "the vocabulary".
  int64_t range;
  bool counts_back;  // Elements down to minus `range` are good too.
} kerf_port;

typedef struct kerf_function {
  const char *name;
  kerf_loc loc;
  bool is_public;
  bool is_test;  // Public, without arguments, and it reaches a check.
  int arg_count, result_count;
  const kerf_port *args, *results;
  const void *body;  // The importer's own.
} kerf_function;

// An op or a type that kerf cannot run.
typedef struct kerf_unsupported {
  const char *name;
  kerf_loc first;
  int count;
} kerf_unsupported;

// Values in the caller's graph.
typedef struct kerf_call {
  const kerf_function *function;
  kerf_value *const *args;  // Of types that the ports admit; NULL for one that was left out.
  // The value of each of the model's variables. A store replaces the entry of a mutable one.
  kerf_value **variables;
  kerf_value **results;  // Filled in.
} kerf_call;

typedef struct kerf_model kerf_model;
struct kerf_model {
  kerf_arena arena;  // Holds all that the model points to.
  const char *path;
  kerf_mesh mesh;  // Of its annotations.
  KERF_ARRAY(kerf_function) functions;
  KERF_ARRAY(kerf_variable) variables;
  KERF_ARRAY(kerf_unsupported) unsupported;

  // Appends the function's ops to `builder`. It runs under the caller's guard, leaves the model
  // unchanged, and does not apply the ports' shardings. A function that reaches unsupported ops
  // gets one error that lists them all. On failure the builder's own error has been taken.
  kerf_status (*build)(const kerf_model *self, kerf_builder *builder, const kerf_call *call);
  void (*close)(kerf_model *self);  // Releases what the arena does not hold. May be NULL.
  void *importer;                   // For those two.
  kerf_model *inner;  // That this one is made around, or NULL. It is freed with this one.
};

kerf_model *kerf_model_new(void);  // Empty; NULL if there is no memory.
void kerf_model_free(kerf_model *model);

// The one that is called `main`, or else the first public one. NULL if there is none.
const kerf_function *kerf_main_function(const kerf_model *model);

// Builds a graph of `function` alone, with the model's own variables, for arguments of `types`.
// The mutable variables start from their initial values, and their last ones are dropped.
// The graph has the model's mesh, and the ports' names and shardings.
KERF_MUST_USE kerf_status kerf_model_graph(const kerf_model *model, const kerf_function *function,
                                           const kerf_type *types, kerf_arena *arena,
                                           kerf_graph **out);

#endif
