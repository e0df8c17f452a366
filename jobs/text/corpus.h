// A job over a corpus, and the two ways in which it writes.
#ifndef KERF_JOBS_TEXT_CORPUS_H
#define KERF_JOBS_TEXT_CORPUS_H

#include "jobs/text/answers.h"
#include "jobs/text/source.h"

typedef struct kerf_corpus {
  kerf_corpus_options options;
  kerf_session *session;
  kerf_arena arena;
  kerf_source source;  // On rank 0, and for a folder on all ranks.
  kerf_text_runner *replicas;
  kerf_fingerprint fingerprint;  // The model's, with all else that decides the rows.
  double started_at;
  // Rank 0 has an output. Only then does the job outlive a loss, since ending an mpirun that has
  // lost a rank may cut off what it has yet to print.
  bool has_file;
} kerf_corpus;

// These are collective, and come once the replicas are open.
KERF_MUST_USE kerf_status kerf_write_in_order(kerf_corpus *corpus);  // To a file or a callback.
KERF_MUST_USE kerf_status kerf_write_parts(kerf_corpus *corpus);
// On rank 0, before the model is loaded. It makes the folder, and refuses one that is not for
// parts.
KERF_MUST_USE kerf_status kerf_probe_parts(kerf_arena *scratch, const kerf_corpus *corpus);

// Fills in what `progress` lacks besides its counts of records, and passes it to the caller.
void kerf_corpus_report(const kerf_corpus *corpus, kerf_corpus_progress progress);

// One file of the output. Saving waits for the disk, so on a slow one it is done less often.
typedef struct kerf_output {
  kerf_vector_file *file;
  double next_save;
} kerf_output;
KERF_MUST_USE kerf_status kerf_output_open(const kerf_corpus *corpus, const char *path,
                                           bool resumes, kerf_tally *tally, kerf_output *out);
KERF_MUST_USE kerf_status kerf_output_save_if_due(kerf_output *output);
KERF_MUST_USE kerf_status kerf_output_finish(const kerf_corpus *corpus, kerf_output *output);

#endif
