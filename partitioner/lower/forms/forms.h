// Split forms: a device's part of an op that is split along a factor from core/form_factors.h.
#ifndef KERF_PARTITIONER_LOWER_FORMS_FORMS_H
#define KERF_PARTITIONER_LOWER_FORMS_FORMS_H

#include "partitioner/lower/local_op.h"

void kerf_emit_split_form(kerf_emitter *e, kerf_local_op *local);  // As kerf_emit_local_op.

// For that function.
void kerf_emit_with_halos(kerf_emitter *e, kerf_local_op *local);
void kerf_emit_split_scatter(kerf_emitter *e, kerf_local_op *local);
void kerf_emit_split_update_slice(kerf_emitter *e, kerf_local_op *local);
void kerf_emit_split_attention(kerf_emitter *e, kerf_local_op *local);

#endif
