// Finds runs of instructions that the interpreter does faster as one, however they are spelled.
//
// A multiply and an add keep their bits, and so do clamps. Softmax multiplies by the reciprocal of
// its sum, which adds half an ULP. GELU is within 5e-7 * |x| of the true value, and so is 0 below
// -5.5.
#ifndef KERF_KERNELS_CPU_VECTOR_IDIOMS_H
#define KERF_KERNELS_CPU_VECTOR_IDIOMS_H

#include "kernels/cpu/vector/lanes.h"

// The instructions that were replaced stay, unused. Softmax is only found with `whole_rows`.
void kerf_replace_idioms(kerf_lane_program *program, bool whole_rows);

#endif
