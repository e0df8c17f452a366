// What a rule works with. Building a function walks its syntax tree with the actual types of its
// arguments, and each op's rule appends kerf's ops to the builder.
//
// Errors are the builder's (see graph/build.h): the first one sticks, and what is read or built
// after it is a placeholder. A rule checks `site_failed` only before it relies on such a value, as
// when it indexes by a dimension number.
#ifndef KERF_FORMATS_MLIR_LEGALIZE_SITE_H
#define KERF_FORMATS_MLIR_LEGALIZE_SITE_H

#include "formats/mlir/legalize/rules.h"
#include "formats/mlir/program.h"
#include "graph/nn/nn.h"

typedef struct mlir_manual mlir_manual;

// One build.
typedef struct mlir_walk {
  const kerf_model *model;
  kerf_value **variables;  // Their values at this point of the walk.
  // The indices of those that may change, which loops and branches must carry.
  KERF_ARRAY(int) changing;
  int depth;  // Of regions.
  // In a region over scalars, the first id that the region may use; elsewhere 0.
  int first_local_id;
  int random_ops;             // How many have gone by, so that each has numbers of its own.
  const mlir_manual *manual;  // NULL outside manual regions.
  // What the dialects do before each op, and how they run its rule.
  void (*enter_op)(struct mlir_site *s), (*lower_op)(struct mlir_site *s);
  struct tf_walk *tf;
} mlir_walk;

// One inlined call.
typedef struct mlir_frame {
  const mlir_function *function;
  kerf_values *slots;           // The tensors that each value flattens to.
  const char *scope;            // The caller's.
  const mlir_op **definitions;  // By slot: the op whose first result it is, once that has run.
} mlir_frame;

// One op.
struct mlir_site {
  kerf_builder *b;
  kerf_arena *scratch;
  mlir_walk *walk;
  mlir_frame *frame;
  const mlir_op *op;
  kerf_values in;   // The operands, flattened.
  kerf_values out;  // The rule appends the results, flattened.
};

static inline bool site_failed(const mlir_site *s) { return s->b->status; }
static inline int site_variant(const mlir_site *s) { return s->op->kind->rule->variant; }
static inline void site_emit(mlir_site *s, kerf_value *value) {
  KERF_PUSH(s->scratch, s->out, value);
}
static inline const kerf_shape *shape_of(const kerf_value *value) { return &value->type.shape; }
static inline int rank_of(const kerf_value *value) { return value->type.shape.rank; }
// `count` of the values, from `first` on.
static inline kerf_values some_of(kerf_values values, int first, int count) {
  return (kerf_values){count ? values.at + first : NULL, count, count};
}

// site.c: errors, and building.
// The message follows the op's name: "needs ...". Returns false.
bool kerf_site_fail(mlir_site *s, kerf_code code, const char *format, ...) KERF_PRINTF(3);
bool kerf_site_try(mlir_site *s, kerf_status status);  // Takes it; returns whether all is well.
#define SITE_REQUIRE(s, condition, ...) \
  (!site_failed(s) && ((condition) || (kerf_site_fail(s, KERF_INVALID, __VA_ARGS__), false)))
// Whether `dims` are distinct dimensions of `value`.
bool kerf_site_has_dims(mlir_site *s, const kerf_value *value, kerf_list dims);
bool kerf_site_push_dim(mlir_site *s, kerf_shape *shape, int64_t size);  // Fails past the limit.
// The stated type of a result, which may hold KERF_DYNAMIC.
kerf_type kerf_site_result_type(mlir_site *s, int index);
kerf_type kerf_site_static_result_type(mlir_site *s);
// Returns the results of an op, or none after a failure. `regions` ends with NULL.
kerf_values kerf_site_build(mlir_site *s, kerf_opcode code, const kerf_attrs *attrs,
                            kerf_values operands, kerf_block *const *regions);
void kerf_site_append(mlir_site *s, kerf_values *values, kerf_values more);
kerf_value *kerf_site_scalar(mlir_site *s, kerf_dtype dtype, double value);
kerf_value *kerf_site_like(mlir_site *s, const kerf_value *x, double value);        // A splat.
kerf_value *kerf_site_spread(mlir_site *s, kerf_value *x, const kerf_value *like);  // If a scalar.
kerf_value *kerf_site_constant(mlir_site *s, const mlir_attr *attr);
kerf_shape kerf_mlir_shape_of_list(kerf_list sizes);

// attributes.c. A missing attribute is an error, unless the function has a `fallback`.
const mlir_attr *kerf_site_attr(mlir_site *s, const char *name);
int64_t kerf_site_int(mlir_site *s, const char *name);
int64_t kerf_site_int_or(mlir_site *s, const char *name, int64_t fallback);
double kerf_site_real_or(mlir_site *s, const char *name, double fallback);
const char *kerf_site_text(mlir_site *s, const char *name);
// The index in `cases`, which ends with NULL. A negative `fallback` is none.
int kerf_site_case(mlir_site *s, const char *name, const char *const *cases, int fallback);
// A dimension of `x`, where a negative one counts from the end. After a failure it is 0.
int kerf_site_dim(mlir_site *s, int64_t dim, const kerf_value *x);
kerf_list kerf_site_list(mlir_site *s, const char *name);  // Empty if it is missing.
// These have `count` items, whatever happens.
kerf_list kerf_site_full_list(mlir_site *s, const char *name, int count);
kerf_list kerf_site_list_or(mlir_site *s, const char *name, int count, int64_t fallback);
// From `value`, or if that is NULL from the attribute `padding`.
void kerf_site_padding(mlir_site *s, kerf_value *value, int count, kerf_window *window);
// The integers of a value that the shapes of the inputs decide. KERF_DYNAMIC takes any `count`.
kerf_list kerf_site_fold(mlir_site *s, kerf_value *value, int count);
bool kerf_site_can_fold(mlir_site *s, const kerf_value *value);

// walk.c: regions and calls.
void kerf_site_lower(mlir_site *s);  // Runs the op's rule, if it has what that takes.
// Gives `args` the tensors of `values`, which must fit their types.
void kerf_site_bind(mlir_site *s, const mlir_values *args, kerf_values values, const char *what);
kerf_values kerf_site_gather(mlir_site *s, const mlir_values *operands);
// Builds all but the block's last op, and returns that; NULL on failure.
const mlir_op *kerf_site_run_ops(mlir_site *s, const mlir_block *block);
// These append ops to the builder's block, and return the results.
kerf_values kerf_site_run(mlir_site *s, const mlir_region *region, kerf_values args);
kerf_values kerf_site_call(mlir_site *s, const mlir_function *callee, kerf_values args);
// Moves the builder into a new block with arguments like `like`; and back out, with its results.
kerf_block *kerf_site_enter(mlir_site *s, kerf_values like, kerf_block **outer);
void kerf_site_leave(mlir_site *s, kerf_block *outer, kerf_values results);
// Builds the op's region, or if it has none its callee, as a region over scalars.
kerf_block *kerf_site_scalar_region(mlir_site *s, int index);
// Appends the variables that may change; or sets them from the end of `state`, and drops them.
void kerf_site_save_variables(mlir_site *s, kerf_values *state);
void kerf_site_restore_variables(mlir_site *s, kerf_values *state);

// complex.c: lowers the op if it works on complex numbers, and returns whether it has.
bool kerf_site_lower_complex(mlir_site *s);

// branches.c: a region of several blocks, whose first has its arguments already.
kerf_values kerf_site_run_blocks(mlir_site *s, const mlir_region *region);
// manual.c: calls the function that is being built, on the site's operands.
kerf_values kerf_site_call_entry(mlir_site *s, const mlir_function *function);
// shardings.c: applies the op's `sdy.sharding` or `mhlo.sharding`, if it has one, to the results.
void kerf_site_annotate_results(mlir_site *s);
// random.c: the value of MLIR_DRAW_COUNT, or NULL if the model draws nothing; and adding 1 to it.
kerf_value **kerf_site_draw_count(mlir_site *s);
void kerf_site_count_draw(mlir_site *s);
// reductions.c: converts the inputs of a reduction to the types that its region takes.
kerf_values kerf_site_promote(mlir_site *s, kerf_values inputs, const kerf_block *region);
// indexing.c: as kerf_nn_index_select. `dim` and `batch` may count from the end, and are checked.
kerf_value *kerf_site_index_select(mlir_site *s, kerf_value *x, kerf_value *indices, int64_t dim,
                                   int64_t batch);
// reductions.c: emits the largest or smallest elements of the first operand, and their indices.
void kerf_site_top_k(mlir_site *s, int64_t k, bool largest);

// dot.c: converts the operands of a contraction to one type, and returns the type to sum in.
kerf_dtype kerf_site_contraction_dtype(mlir_site *s, kerf_value **lhs, kerf_value **rhs);
void kerf_site_einsum(mlir_site *s, const char *equation);  // Of the op's one or two operands.
bool kerf_site_is_precise(const mlir_site *s);  // It asks for HIGHEST, or names an algorithm.

#endif
