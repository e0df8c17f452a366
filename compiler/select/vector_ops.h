// Translates elementwise ops and row reductions into the instructions of a vector program.
#ifndef KERF_COMPILER_SELECT_VECTOR_OPS_H
#define KERF_COMPILER_SELECT_VECTOR_OPS_H

#include "graph/graph.h"
#include "kernels/vprogram.h"

enum { KERF_MOST_INSTRUCTIONS_PER_OP = 5 };

typedef struct kerf_vcode_list {
  kerf_arena *arena;
  KERF_ARRAY(kerf_vinstruction) instructions;
} kerf_vcode_list;

// Returns the index of the new instruction.
int kerf_append_instruction(kerf_vcode_list *code, kerf_vinstruction instruction);
int kerf_append_constant(kerf_vcode_list *code, kerf_dtype dtype, const void *element);
// Appends `other`, whose slots are numbered from `first_slot`. Returns how far its indices moved.
int kerf_append_code(kerf_vcode_list *code, const kerf_vcode_list *other, int first_slot);

// The elements in each row that `op` reduces; 0 if it is not a reduction of the last dimensions.
int64_t kerf_reduced_columns(const kerf_op *op);
bool kerf_has_vector_form(const kerf_op *op);
// `operands` are instructions. Returns the one that holds the result.
int kerf_append_op(kerf_vcode_list *code, const kerf_op *op, const int *operands);

#endif
