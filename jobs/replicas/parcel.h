// What a replica is asked and what it answers, and how both travel: many at a time, in a parcel.
#ifndef KERF_JOBS_REPLICAS_PARCEL_H
#define KERF_JOBS_REPLICAS_PARCEL_H

#include "comm/message.h"
#include "formats/tokenizer/tokenizer.h"
#include "kerf/text.h"

typedef enum kerf_answer_form {
  KERF_FORM_FLOATS,  // The function's result for each window, as it is.
  KERF_FORM_JSON,    // The vector or the findings, as one value.
  KERF_FORM_ROWS     // A line of JSONL for each window.
} kerf_answer_form;

typedef struct kerf_recipe {
  kerf_text_task task;
  kerf_answer_form form;
  int named_prompt;  // Counts from 1. With 0 a text gets the model's prompt.
  int overlap;       // Of windows, in tokens.
  bool in_windows, cuts_other_side, refuses_to_cut, keeps_logits;
} kerf_recipe;

typedef struct kerf_question {
  kerf_recipe recipe;
  kerf_string text, pair;  // The pair's bytes may be NULL.
  kerf_string row_start;   // For KERF_FORM_ROWS: an object without its end, as in {"index":7
  int attempt;             // How many replicas have been lost while they had it.
} kerf_question;

typedef struct kerf_answer {
  kerf_code code;  // Unless it is KERF_OK, the body is the error's message, with a NUL.
  int tokens;
  bool is_truncated;
  kerf_string body;
} kerf_answer;

enum { KERF_BATCH_SIZE_CLASSES = 12 };

// What a replica has done.
typedef struct kerf_totals {
  int64_t parts, texts, truncated, resumed;
  int64_t batches, sequences, tokens, padded_tokens, microseconds;
  // Class k has up to 2^k sequences, and the last has any number.
  int64_t batches_by_size[KERF_BATCH_SIZE_CLASSES];
} kerf_totals;
void kerf_add_totals(kerf_totals *sum, const kerf_totals *more);

// A reply has totals, and then an answer for each question. These return false without memory.
bool kerf_parcel_put_question(kerf_bytes *parcel, const kerf_question *question);
bool kerf_parcel_start_reply(kerf_bytes *reply, const kerf_totals *totals);
bool kerf_parcel_put_answer(kerf_bytes *reply, const kerf_answer *answer);
// These read at `*offset`, which starts as 0, and move it on. The strings point into the parcel.
kerf_question kerf_parcel_question(const kerf_bytes *parcel, size_t *offset);
kerf_totals kerf_parcel_totals(const kerf_bytes *reply, size_t *offset);
kerf_answer kerf_parcel_answer(const kerf_bytes *reply, size_t *offset);

#endif
