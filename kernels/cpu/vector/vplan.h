// A vector program, compiled into steps over tiles, and the interpreter that runs them.
#ifndef KERF_KERNELS_CPU_VECTOR_VPLAN_H
#define KERF_KERNELS_CPU_VECTOR_VPLAN_H

#include "kernels/cpu/isa.h"

// The base addresses of a kerf_vplace. Slot i has base KERF_BASE_SLOTS + i.
enum {
  KERF_BASE_REGISTERS,
  KERF_BASE_CONSTANTS,
  KERF_BASE_TILE,
  KERF_BASE_TOTALS,  // 64 bits for each earlier pass, which start with its total.
  KERF_BASE_SLOTS
};

// A row that fits a tile takes one pass. A longer one takes a pass for each reduction, which
// recomputes what it needs from the slots, and a last pass for the stores.
typedef struct kerf_vpass {
  const kerf_vstep *steps;
  int step_count;
  kerf_opcode combiner;  // Of the last step, in all passes but the last,
  kerf_dtype lane;       // as is this.
} kerf_vpass;

typedef struct kerf_vslot_strides {
  const int64_t *rows;  // In bytes, for each of the plan's `dims`.
  int64_t column;
} kerf_vslot_strides;

typedef struct kerf_vplan {
  int lanes;
  int rank;  // At least 1: the program's rows, merged where every slot allows.
  const int64_t *dims;
  int64_t columns;
  int slot_count, pass_count;
  const kerf_vslot_strides *slots;
  const kerf_vpass *passes;
  char *constants;
  int64_t tile_rows, tile_columns;  // The most that one step covers.
  int64_t host_stride, host_size;   // The second is of an element of the tile, in bytes.
  // Short rows lie end to end in the registers, so that vectors are full. Every value that is not
  // uniform then fills the tile, and a load or a reduction may write a vector past a row's end.
  bool is_compact;
  int64_t register_columns;
  bool reduces;
  size_t scratch_bytes;
  double element_ns;  // A rough guess.
} kerf_vplan;

// `host_stride` is the distance between the rows of the host kernel's tile, and so the most columns
// in a region; 0 without a host.
const kerf_vplan *kerf_vplan_compile(const kerf_cpu *cpu, kerf_arena *arena,
                                     const kerf_vprogram *program, int64_t host_stride);

// A part of a program's domain, and what running it needs.
typedef struct kerf_region {
  int64_t row, rows, column, columns;
  float *tile;  // The host's value for (row, column), if there is a host.
  void *const *slots;
  char *scratch;
} kerf_region;

// The region has whole rows if the program reduces.
void kerf_vplan_run(const kerf_vplan *plan, const kerf_region *region);

// Runs one pass over a part of one long row, given the earlier passes' totals for the whole row.
// Returns that part's own total.
kerf_scalar kerf_vplan_sweep(const kerf_vplan *plan, int pass, const kerf_region *region,
                             uint64_t *totals);

#endif
