// What a replica does with texts: it tokenizes them, computes, and writes the results.
#ifndef KERF_JOBS_TEXT_ANSWERS_H
#define KERF_JOBS_TEXT_ANSWERS_H

#include "jobs/replicas/replicas.h"

// `{0}` is ready for use.
typedef struct kerf_answerer {
  kerf_arena arena;
  struct kerf_desk *desks;  // One for each of the rank's threads.
  int desk_count;
  unsigned calls;
} kerf_answerer;
void kerf_answerer_release(kerf_answerer *answerer);

// A performer, whose context is a kerf_answerer. A text that cannot be used gets its error as its
// answer.
KERF_MUST_USE kerf_status kerf_answer_texts(kerf_text_runner *replicas, void *answerer,
                                            const kerf_question *questions, int count,
                                            kerf_answer *answers);
// NULL if the answer is no error.
KERF_MUST_USE kerf_status kerf_answer_status(const kerf_answer *answer);
// The function's model, with what the recipe changes.
KERF_MUST_USE kerf_status kerf_model_for(const kerf_text_runner *replicas,
                                         const kerf_recipe *recipe, kerf_text_model *out);

// Runs a job whose performer is kerf_answer_texts.
KERF_MUST_USE kerf_status kerf_run_text_job(kerf_text_runner *replicas, kerf_text_job job);

#endif
