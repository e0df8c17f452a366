// What the files of the CPU's back end share.
#ifndef KERF_BACKENDS_CPU_CLAIMS_H
#define KERF_BACKENDS_CPU_CLAIMS_H

#include "backends/backends.h"
#include "compiler/select/selector.h"

// Chooses a product's arithmetic, from the precision that was asked for and the model's types.
// `op` is a plain matmul or a convolution, of f32 or of i8. Each of its sums has `depth` terms.
kerf_arithmetic kerf_choose_arithmetic(const kerf_selector *s, const kerf_op *op, int64_t depth);

// Each of these takes the op and returns true, or has no kernel for it.
typedef bool kerf_claim(kerf_selector *s, const kerf_op *op);
kerf_claim kerf_cpu_claim_dot, kerf_cpu_claim_convolution;  // products.c
kerf_claim kerf_cpu_claim_attention;                        // attention.c
kerf_claim kerf_cpu_claim_pool, kerf_cpu_claim_unpool;      // pooling.c
kerf_claim kerf_cpu_claim_gather, kerf_cpu_claim_scatter;   // lookup.c

void kerf_cpu_cost(const kerf_target *target, const kerf_step *step, kerf_timed_task *task);

#endif
