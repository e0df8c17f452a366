// Some ops can be split along a dimension that their rule keeps whole, by becoming several ops.
// partitioner/lower/forms/forms.h builds those ops. This gives such dimensions their factors.
#ifndef KERF_PARTITIONER_CORE_FORM_FACTORS_H
#define KERF_PARTITIONER_CORE_FORM_FACTORS_H

#include "graph/ops.h"

void kerf_add_form_factors(const kerf_op *op, kerf_rule *rule);

#endif
