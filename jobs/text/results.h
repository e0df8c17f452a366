// A text's results as JSON, and the same as the columns of a table.
#ifndef KERF_JOBS_TEXT_RESULTS_H
#define KERF_JOBS_TEXT_RESULTS_H

#include "formats/records/parquet.h"
#include "jobs/replicas/parcel.h"
#include "jobs/text/rows.h"

// "embedding", "labels", "entities", "answers" or "masks".
const char *kerf_result_key(const kerf_text_model *model, kerf_text_task task);

// All append to `out`. Offsets in JSON count characters.
void kerf_format_findings(kerf_text *out, const kerf_findings *findings);
// For KERF_FORM_JSON and KERF_FORM_ROWS. It overwrites `results`, which has each row's in turn.
void kerf_format_results(kerf_text *out, const kerf_text_model *model,
                         const kerf_question *question, const kerf_rows *rows, float *results);

// Of those rows. `id_name` may be NULL.
const kerf_column_type *kerf_result_columns(kerf_arena *arena, const kerf_text_model *model,
                                            const kerf_recipe *recipe, const char *id_name,
                                            const char *id_type);

#endif
