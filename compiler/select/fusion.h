// A fusion: ops that will run as one vector program, alone or as the epilogue of a host kernel.
//
// It is open, and takes more ops, until something outside it asks for one of its values. A member
// has a value for each element of the domain, or, after a reduction, for each row. So softmax and
// normalization fuse however they are spelled, and a matmul's epilogue may reduce rows and
// then feed a second matmul.
#ifndef KERF_COMPILER_SELECT_FUSION_H
#define KERF_COMPILER_SELECT_FUSION_H

#include "compiler/select/domain.h"
#include "compiler/select/selector.h"

// Memory that the program loads or stores.
typedef struct kerf_access {
  const kerf_value *value;
  kerf_ref ref;
  kerf_walk_order order;  // Over the whole domain.
  int instruction;
  bool sums;                // As its slot does.
  bool for_take;            // Then the order is not the value's own.
  struct kerf_start start;  // Of a table.
} kerf_access;

struct kerf_fusion {
  kerf_step *step;  // Holds the host kernel, if any, and its own refs.
  kerf_domain domain;
  bool may_reduce;
  int reductions;
  KERF_ARRAY(kerf_vinstruction) code;
  KERF_ARRAY(kerf_access) accesses;
  KERF_ARRAY(const kerf_value *) members;
  int live_members;           // Those with uses outside, which would have to be stored.
  int touched_at;             // By the selector's clock.
  const kerf_value *product;  // Of a second matmul, once that has joined.
  int handed_on;              // The instruction whose value that matmul, or a scatter, takes.
  kerf_row_matmul second;     // Without its `scores`.
};

// `step` is a vector program, or a host whose product has `columns`.
kerf_fusion *kerf_open_fusion(kerf_selector *s, kerf_step *step, const kerf_value *first,
                              int64_t columns);
// These three return the index of an instruction. The last loads the value, unless it is a member.
int kerf_fusion_append(kerf_selector *s, kerf_fusion *fusion, kerf_vinstruction instruction);
int kerf_fusion_add_access(kerf_selector *s, kerf_fusion *fusion, kerf_vinstruction instruction,
                           kerf_access access);
int kerf_fusion_operand(kerf_selector *s, kerf_fusion *fusion, const kerf_value *operand);
void kerf_fusion_add_member(kerf_selector *s, kerf_fusion *fusion, const kerf_value *value,
                            int instruction);
// For one more op, its loads, and a store for each member that might need one. `merged` may be
// NULL.
bool kerf_fusion_has_room(const kerf_fusion *fusion, const kerf_fusion *merged);
// Records that a member of the value's own fusion uses it.
void kerf_use_member(kerf_selector *s, const kerf_value *value);
// Emits the step, which stores the members that have uses outside.
void kerf_close_fusion(kerf_selector *s, kerf_fusion *fusion);

// If the pooling sums runs of the rows of a vector program that is still open, has that program do
// it, and closes it. The bits are the same.
bool kerf_fusion_takes_sums(kerf_selector *s, const kerf_op *pool, const kerf_pooling *pooling);

// If a vector program that is still open makes the scatter's updates, and little else, makes it the
// step's prologue, and emits the step. Its refs are there already.
bool kerf_fusion_feeds_scatter(kerf_selector *s, kerf_step *step);
// If the reshape's operand is a row matmul's second product, transposed, and has no other use, has
// that kernel write the reshape's result directly.
bool kerf_values_take_layout(kerf_selector *s, const kerf_op *reshape);

#endif
