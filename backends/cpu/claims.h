// What the files of the CPU's back end share.
#ifndef KERF_BACKENDS_CPU_CLAIMS_H
#define KERF_BACKENDS_CPU_CLAIMS_H

#include "backends/backends.h"
#include "compiler/select/selector.h"

// If a product's weights are one entry of a fixed stack, the dynamic slice that picks it; else
// NULL.
const kerf_op *kerf_cpu_stack_of(const kerf_selector *s, const kerf_value *weights);
// Chooses a product's arithmetic, from the precision that was asked for and the model's types.
// `op` is a plain matmul or a convolution, of f32, f64 or i8. Each of its sums has `depth` terms.
kerf_arithmetic kerf_choose_arithmetic(const kerf_selector *s, const kerf_op *op, int64_t depth);

bool kerf_cpu_keeps(const kerf_target *target, const kerf_op *op);

// Each of these takes the op and returns true, or has no kernel for it.
typedef bool kerf_claim(kerf_selector *s, const kerf_op *op);
kerf_claim kerf_cpu_claim_dot, kerf_cpu_claim_convolution;  // products.c
kerf_claim kerf_cpu_claim_attention;                        // attention.c
kerf_claim kerf_cpu_claim_pool, kerf_cpu_claim_unpool;      // pooling.c
kerf_claim kerf_cpu_claim_scan, kerf_cpu_claim_top_k;       // orders.c
kerf_claim kerf_cpu_claim_gather, kerf_cpu_claim_scatter;   // lookup.c

void kerf_cpu_cost(const kerf_target *target, const kerf_step *step, kerf_timed_task *task);

#endif
