// What a syntax tree means as a whole: its symbols, and what each function reaches.
#ifndef KERF_FORMATS_MLIR_PROGRAM_H
#define KERF_FORMATS_MLIR_PROGRAM_H

#include "formats/mlir/syntax.h"
#include "graph/model.h"

typedef KERF_ARRAY(kerf_unsupported) mlir_unsupported_uses;

typedef struct mlir_devices mlir_devices;

// `stablehlo.rng` has no state of its own, so a model that uses it gets this mutable variable.
#define MLIR_DRAW_COUNT "stablehlo.rng.draws"

// Symbols, by name. Each part of a file is a module too.
typedef struct mlir_module {
  kerf_map functions;           // To mlir_function.
  kerf_map variables;           // To an int: the index among the model's variables.
  kerf_map meshes;              // To mlir_mesh.
  const mlir_devices *devices;  // The file's.
  // Ops at its top level. Any of them might set its variables, so they stop all its functions.
  mlir_unsupported_uses unsupported;
  bool is_embedded;  // In an attribute of another.
} mlir_module;

typedef enum mlir_survey { MLIR_NOT_SURVEYED, MLIR_BEING_SURVEYED, MLIR_SURVEYED } mlir_survey;

typedef struct mlir_function mlir_function;
struct mlir_function {
  const char *name;
  const mlir_op *op;
  const mlir_type *type;
  const mlir_region *body;  // NULL in a declaration.
  const mlir_module *module;
  KERF_ARRAY(const mlir_function *) callees;
  mlir_unsupported_uses unsupported;  // Its own.
  mlir_survey survey;
  // These take in all that it calls.
  int64_t op_count;
  int call_depth;
  bool checks, stores, draws, reaches_unsupported;
  struct tf_function *tf;  // NULL in a file that has nothing of TensorFlow's.
};
typedef KERF_ARRAY(mlir_function *) mlir_functions;

// Counts unsupported ops and types by name, in the order in which they first appear.
typedef struct mlir_tally {
  kerf_map by_name;
  KERF_ARRAY(kerf_unsupported *) entries;
} mlir_tally;
void kerf_mlir_tally(kerf_arena *arena, mlir_tally *tally, const mlir_unsupported_uses *uses);
// Counts those of a surveyed function and of all that it calls, but for the functions in `seen`.
void kerf_mlir_tally_reached(kerf_arena *arena, mlir_tally *tally, kerf_map *seen,
                             const mlir_function *function);

// Fills in all that follows `module`, for the function and for those that it calls. Refuses
// recursion, and calls past the limits.
KERF_MUST_USE kerf_status kerf_mlir_survey(kerf_arena *arena, mlir_function *function);
// The function that `op` calls, or NULL.
mlir_function *kerf_mlir_callee(const mlir_module *module, const mlir_op *op);
// For an op that calls several.
int kerf_mlir_callee_count(const mlir_op *op);
mlir_function *kerf_mlir_callee_at(const mlir_module *module, const mlir_op *op, int index);
// Reads and surveys a module that an attribute holds, and finds its @main.
KERF_MUST_USE kerf_status kerf_mlir_read_embedded(kerf_model *model, kerf_arena *scratch,
                                                  const kerf_text_file *file, mlir_function **main);
// Returns the error that lists every unsupported op and type that the function reaches.
KERF_MUST_USE kerf_status kerf_mlir_refuse(kerf_arena *scratch, const mlir_function *function);
KERF_MUST_USE kerf_status kerf_mlir_elided_error(kerf_loc loc);

// `which` is "arg_attrs" or "res_attrs". Never returns NULL.
const mlir_fields *kerf_mlir_port_attrs(const mlir_function *function, const char *which,
                                        int index);
bool kerf_mlir_is_public(const mlir_function *function);
// Describes a surveyed function, with the names and the annotations of its ports.
KERF_MUST_USE kerf_status kerf_mlir_describe(kerf_model *model, const mlir_function *function,
                                             kerf_function *out);
// Works out the `scope` of an op's location, which may be NULL.
void kerf_mlir_find_scope(kerf_arena *arena, mlir_location *location);
// The name that a location gives, or NULL.
const char *kerf_mlir_location_name(const mlir_location *location);
// "params['layers'][0].kernel" becomes "params.layers.0.kernel". Returns NULL for an empty name.
const char *kerf_mlir_dotted_name(kerf_arena *arena, const char *path);

// Turns a Shardy sharding into an annotation over the model's mesh. `*out` is NULL where it says
// nothing about that mesh.
KERF_MUST_USE kerf_status kerf_mlir_annotation(kerf_arena *arena, const kerf_model *model,
                                               const mlir_module *module, const mlir_attr *attr,
                                               const kerf_shape *shape, kerf_sharding **out);
// Takes a grain for each dimension from the attribute `kerf.grains`, if it is there, from `*next`
// on.
void kerf_mlir_read_grains(const mlir_fields *attrs, int *next, kerf_sharding *sharding);

#endif
