// The kernel of attention against the op's decomposition. These are tests of product_test.c.
#ifndef KERF_TESTS_KERNELS_GPU_ATTENTION_H
#define KERF_TESTS_KERNELS_GPU_ATTENTION_H

void attention_of_random_forms(void);
void attention_at_its_edges(void);

#endif
