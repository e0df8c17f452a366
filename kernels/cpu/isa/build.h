// What the files of one build give to its table, under names that carry the build's own.
#ifndef KERF_KERNELS_CPU_ISA_BUILD_H
#define KERF_KERNELS_CPU_ISA_BUILD_H

#include "kernels/cpu/isa/vec.h"

#define JOIN_NAME(isa, name) kerf_##isa##_##name
#define EXPAND_NAME(isa, name) JOIN_NAME(isa, name)
#define PER_ISA(name) EXPAND_NAME(KERF_ISA_NAME, name)  // As in kerf_avx2_multiply.

extern const kerf_narrow_loops PER_ISA(narrow);
void PER_ISA(load)(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns);
void PER_ISA(take)(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns);
void PER_ISA(store)(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns);
void PER_ISA(softmax)(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns);
void PER_ISA(gelu)(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns);
void PER_ISA(tanh_gelu)(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns);
void PER_ISA(add_rows)(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns);
kerf_vloop PER_ISA(loop)(kerf_vcode code, kerf_dtype lane);
kerf_vloop PER_ISA(function_loop)(kerf_vcode code, kerf_dtype lane);
kerf_vloop PER_ISA(conversion_loop)(kerf_dtype from, kerf_dtype to);
kerf_vloop PER_ISA(reduction_loop)(kerf_opcode combiner, kerf_dtype lane);
kerf_scan_loop PER_ISA(scan_loop)(kerf_opcode combiner, kerf_dtype dtype);
kerf_scatter_loop PER_ISA(scatter_loop)(kerf_opcode combiner, kerf_dtype dtype);
void PER_ISA(multiply)(const kerf_strip *strip);
void PER_ISA(multiply_small)(const kerf_small_products *products);
void PER_ISA(attend)(const kerf_attend *block);
void PER_ISA(scale_panel)(float *panel, int64_t rows, const float *factors);
void PER_ISA(slide)(const kerf_slide *slide);
void PER_ISA(unslide)(const kerf_unslide *unslide);
void PER_ISA(transform)(const kerf_transform *transform);
float PER_ISA(sum_squares)(const float *const *rows, int row_count, int64_t columns);
void PER_ISA(gather)(const kerf_gather *gather);

#endif
