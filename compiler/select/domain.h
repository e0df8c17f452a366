// The loops of a fusion. Its values have the same elements in the same order, whatever their
// shapes, so a fusion is one flat run that is cut into nested loops wherever some operand's strides
// need a cut. That is why a reshape never ends a fusion.
#ifndef KERF_COMPILER_SELECT_DOMAIN_H
#define KERF_COMPILER_SELECT_DOMAIN_H

#include "compiler/select/view.h"
#include "kernels/vprogram.h"

typedef struct kerf_domain {
  int64_t elements;
  int64_t columns;  // The innermost loop, once a matmul or a reduction has fixed it; else 0.
  kerf_list cuts;   // The elements in each loop nest, ascending. Each divides the next.
} kerf_domain;

kerf_domain kerf_domain_of(int64_t elements);
// Each returns false, and leaves the domain spoilt, if no nest of loops could serve.
bool kerf_domain_add_order(kerf_domain *domain, const kerf_walk_order *order);
bool kerf_domain_fix_columns(kerf_domain *domain, int64_t columns);
bool kerf_domain_merge(kerf_domain *domain, const kerf_domain *other);

// Sets the program's rows and columns.
void kerf_domain_describe(const kerf_domain *domain, kerf_vprogram *program);
kerf_vslot kerf_domain_slot(const kerf_vprogram *program, kerf_dtype dtype,
                            const kerf_walk_order *order);

#endif
