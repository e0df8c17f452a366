// Epilogues simple enough to run on the microkernel's registers: bias, scale, residual, clamp.
#ifndef KERF_KERNELS_CPU_MATMUL_CHAIN_H
#define KERF_KERNELS_CPU_MATMUL_CHAIN_H

#include "kernels/cpu/vector/vplan.h"

enum { KERF_MOST_LINKS = 12 };

// The tile goes through each link in turn, and then to one slot.
typedef struct kerf_chain {
  int link_count, out_slot;
  int64_t out_stride;
  const kerf_link *links;  // Without `data`, but for the constants.
  const int *slots;        // For each link; -1 for a constant.
} kerf_chain;

// Returns NULL if the program is not a chain. It gives the same bits either way.
const kerf_chain *kerf_find_chain(const kerf_isa *isa, kerf_arena *arena,
                                  const kerf_vprogram *program, const kerf_vplan *plan);
void kerf_bind_chain(const kerf_chain *chain, void *const *slots, kerf_link *links);

#endif
