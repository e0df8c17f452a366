// Vector programs. A vector program is a chain of elementwise ops and row reductions that runs as
// one kernel. Softmax, normalization, GELU and every matmul's epilogue are such programs.
//
// A program runs over a domain of rows and columns. The rows are themselves a shape, so that each
// buffer, called a slot, is read or written through any strides, 0 and negative ones included.
// Instruction i defines value i from earlier values, and each value has an element type.
//
// An op means what it means in a graph, for NaNs, infinities, signed zeros and subnormals too.
// Arithmetic is exact. On the CPU, functions such as exp are within 4 ULP.
#ifndef KERF_KERNELS_VPROGRAM_H
#define KERF_KERNELS_VPROGRAM_H

#include "graph/opcode.h"

// An elementwise kerf_opcode, KERF_OP_BITCAST between types of 4 or of 8 bytes, or one of these.
typedef int kerf_vcode;
enum {
  KERF_V_LOAD = KERF_OP_COUNT,  // Slot `immediate`.
  KERF_V_CONSTANT,              // The element whose bits in memory are `immediate`.
  KERF_V_TILE,                  // The tile that the host kernel has just computed.
  // Loads from slot `immediate`, moved by the integer `a` times its `index_stride`. The type has 4
  // or 8 bytes. Only the CPU has it.
  KERF_V_TAKE,
  KERF_V_STORE,       // Writes `a` to slot `immediate`, and defines no value.
  KERF_V_STORE_TILE,  // Writes `a` back to the host kernel's tile. It comes last.
  // Reduces each row of `a` with the combiner `immediate`. All of the row's columns get the total.
  KERF_V_REDUCE,
  KERF_V_CODE_COUNT
};

enum { KERF_V_MAX_INSTRUCTIONS = 192, KERF_V_MAX_SLOTS = 32, KERF_V_MAX_REDUCTIONS = 16 };
enum { KERF_V_SUMMED_ROWS = 256, KERF_V_MOST_SUMMED_COLUMNS = 8192 };

typedef struct kerf_vinstruction {
  kerf_vcode code;
  kerf_dtype dtype;  // Of the value that it defines or stores.
  int a, b, c;       // Operands: the indices of earlier instructions.
  uint64_t immediate;
  const kerf_attrs *attrs;  // Of a compare, a convert or a reduce_precision.
} kerf_vinstruction;

// Strides are in elements. A stored slot whose column stride is 0 takes one value per row.
// A stored slot overlaps no other slot, unless the program is `in_place`.
typedef struct kerf_vslot {
  kerf_dtype dtype;
  int64_t row_strides[KERF_MAX_RANK];
  int64_t column_stride;
  // The store adds up each run of KERF_V_SUMMED_ROWS rows, in order, into one dense row of f32; the
  // strides stand still within a run. Only on the CPU, and not in an epilogue.
  bool sums;
  int64_t index_stride, largest;  // For a take, whose index is clamped to 0..largest, an i32.
} kerf_vslot;

typedef struct kerf_vprogram {
  kerf_shape rows;  // Rank 0 is one row.
  int64_t columns;
  int instruction_count, slot_count;
  const kerf_vinstruction *instructions;
  const kerf_vslot *slots;
  // A stored slot may be the memory of a loaded one, with the same strides. The program then has no
  // reduction, and no instruction after the one that defines the stored value reads that load.
  bool in_place;
} kerf_vprogram;

int kerf_voperand_count(kerf_vcode code);

static inline int kerf_voperand(const kerf_vinstruction *instruction, int position) {
  if (position == 0) return instruction->a;
  return position == 1 ? instruction->b : instruction->c;
}

static inline bool kerf_vstores(kerf_vcode code) {
  return code == KERF_V_STORE || code == KERF_V_STORE_TILE;
}

// Whether it is a transcendental function, which takes many operations.
static inline bool kerf_vcode_is_function(kerf_vcode code) {
  return (code >= KERF_OP_CBRT && code <= KERF_OP_BESSEL_I1E) || code == KERF_OP_POWER ||
         code == KERF_OP_ATAN2;
}

bool kerf_vprogram_reduces(const kerf_vprogram *program);

#endif
