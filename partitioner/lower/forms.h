// Split forms: ops that can be split along a dimension which their rule keeps whole, by becoming
// several ops. A form gives such dimensions factors, and builds a device's part when one of those
// is split.
#ifndef KERF_PARTITIONER_LOWER_FORMS_H
#define KERF_PARTITIONER_LOWER_FORMS_H

#include "partitioner/lower/local_op.h"

typedef struct kerf_split_form {
  void (*add_factors)(const kerf_op *op, kerf_rule *rule);
  void (*emit)(kerf_emitter *e, kerf_local_op *local);  // As kerf_emit_local_op.
} kerf_split_form;

const kerf_split_form *kerf_split_form_of(kerf_opcode code);  // Or NULL.

// For the files of forms.
int kerf_add_form_factor(kerf_rule *rule, int64_t size, kerf_factor_kind kind);

// halo_forms.c
void kerf_add_halo_factors(const kerf_op *op, kerf_rule *rule);
void kerf_emit_with_halos(kerf_emitter *e, kerf_local_op *local);
// update_forms.c
void kerf_add_scatter_factors(const kerf_op *op, kerf_rule *rule);
void kerf_emit_split_scatter(kerf_emitter *e, kerf_local_op *local);
void kerf_add_update_slice_factors(const kerf_op *op, kerf_rule *rule);
void kerf_emit_split_update_slice(kerf_emitter *e, kerf_local_op *local);

#endif
