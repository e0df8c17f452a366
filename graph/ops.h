// The op table. An op is one row, beside its functions, in a file of graph/ops/.
#ifndef KERF_GRAPH_OPS_H
#define KERF_GRAPH_OPS_H

#include "graph/evaluate.h"
#include "graph/gradient/rules.h"
#include "graph/rule.h"

typedef enum kerf_attr_kind {
  KERF_ATTR_TYPE,    // kerf_type
  KERF_ATTR_INT,     // int64_t
  KERF_ATTR_ENUM,    // An int or an enum.
  KERF_ATTR_OPCODE,  // kerf_opcode, printed as the op's name in quotes.
  KERF_ATTR_BOOL,
  KERF_ATTR_DOUBLE,
  KERF_ATTR_LIST,      // kerf_list
  KERF_ATTR_CONSTANT,  // All of `constant`.
  KERF_ATTR_VARIABLE,  // `variable.source`
  KERF_ATTR_GROUP      // The members and counts of `collective`.
} kerf_attr_kind;

// Describes a field of kerf_attrs, so that printing, parsing, hashing and comparing are generic.
typedef struct kerf_attr_def {
  const char *name;
  kerf_attr_kind kind;
  size_t offset;
} kerf_attr_def;

typedef enum kerf_op_trait {
  KERF_ELEMENTWISE = 1 << 0,
  KERF_CONTROL_FLOW = 1 << 1,  // While and case.
  KERF_COLLECTIVE = 1 << 2,
  KERF_SIDE_EFFECT = 1 << 3,  // Never dead, never merged: checks and collectives.
  KERF_PER_DEVICE = 1 << 4,   // The ops of manual code.
  KERF_OF_BACK_END = 1 << 5,  // No importer makes it.
} kerf_op_trait;

// The result types that a shape rule works out.
typedef struct kerf_inferred {
  kerf_arena *arena;
  kerf_type *types;
  int count;
} kerf_inferred;

// What an elementwise op does to one element. The functions that it has say which types it takes.
// None of them rounds or wraps its result.
typedef struct kerf_element_def {
  double (*unary)(double x);
  double (*binary)(double x, double y);
  // Signed operands are sign-extended. A unary op ignores `y`.
  uint64_t (*integer)(kerf_dtype dtype, uint64_t x, uint64_t y);
  uint64_t (*boolean)(kerf_dtype dtype, uint64_t x, uint64_t y);
  // Instead of those, for an op with a shape rule of its own. `dtype` is its first operand's.
  kerf_scalar (*general)(const kerf_attrs *attrs, kerf_dtype dtype, const kerf_scalar *operands);
  // The gradient of each float operand, for kerf_nn_formula. The operands are x, y and z, the
  // result is r, and its gradient is g. "" is none.
  const char *gradients[3];
} kerf_element_def;

enum { KERF_ANY_COUNT = -1 };

struct kerf_builder;

typedef struct kerf_op_def {
  kerf_opcode code;
  const char *name;  // Without a dialect, and StableHLO's or CHLO's where they have the op.
  unsigned traits;
  const kerf_attr_def *attrs;       // Ends with a NULL name. May be NULL.
  int operand_count, region_count;  // Or KERF_ANY_COUNT.
  // Checks the operands, attributes and regions, and gives the result types. See kerf_infer_op.
  kerf_status (*infer)(const kerf_op *op, kerf_inferred *out);
  void (*factors)(const kerf_op *op, kerf_rule *rule);  // NULL is the empty rule.
  // Adjusts the attributes for the shard `result` of the first result, for the few ops that depend
  // on where it starts. `local->type` has its shape already. May be NULL.
  void (*localize)(const kerf_op *op, const kerf_box *result, kerf_attrs *local);
  // Not called for an op without side effects whose results are all empty. NULL for control flow
  // and for the ops of manual code.
  kerf_status (*reference)(kerf_eval *eval, const kerf_op *op, const kerf_tensor *operands,
                           const kerf_tensor *results);
  // Of a layer op: builds it from plain ops. That is its reference, and what runs where no kernel
  // keeps the op. NULL for the rest.
  kerf_value *(*decompose)(struct kerf_builder *b, const kerf_attrs *attrs,
                           kerf_value *const *operands);
  double (*flops)(const kerf_op *op);  // Of contractions; NULL for the rest.
  kerf_gradient *gradient;             // Of an op that has no formulas for it. NULL if it has none.
  kerf_element_def element;
} kerf_op_def;

const kerf_op_def *kerf_op_def_of(kerf_opcode code);
const kerf_op_def *kerf_op_def_named(const char *name, size_t length);  // Or NULL.

// Runs the op's shape rule, after the checks that all ops share: the counts of operands and
// regions, the nesting of regions, and that each attribute is well formed and within
// KERF_MAX_ELEMENTS.
KERF_MUST_USE kerf_status kerf_infer_op(const kerf_op *op, kerf_inferred *out);

static inline const void *kerf_attr_field(const kerf_attrs *attrs, const kerf_attr_def *attr) {
  return (const char *)attrs + attr->offset;
}

static inline bool kerf_op_is(const kerf_op *op, kerf_op_trait trait) {
  return kerf_op_def_of(op->code)->traits & trait;
}
// A dot or a convolution. The other op that has `flops` is attention.
static inline bool kerf_op_is_product(const kerf_op *op) {
  return op->code == KERF_OP_DOT || op->code == KERF_OP_CONVOLUTION;
}
// Whether the op, or any op in its regions, has a side effect.
bool kerf_op_has_effects(const kerf_op *op);

// Over the op's code, attributes and regions, but not its operands. The hash is the same in any
// process, and takes a variable by its name and type, and a constant by all its bytes.
uint64_t kerf_op_hash(const kerf_op *op);
bool kerf_op_same(const kerf_op *a, const kerf_op *b);

// Whether `region` is just one combiner applied to its two arguments, in either order.
bool kerf_region_combiner(const kerf_block *region, kerf_opcode *combiner);
// What `combiner` leaves unchanged.
kerf_scalar kerf_combiner_identity(kerf_opcode combiner, kerf_dtype dtype);
// One step of a binary elementwise op, with no rounding to `dtype`.
kerf_scalar kerf_apply_binary(kerf_opcode code, kerf_dtype dtype, kerf_scalar x, kerf_scalar y);

#endif
