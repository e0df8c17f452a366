// Texts in, and tokens, vectors or predictions out. The model is a checkpoint folder or an hf:
// name.
//
// The ranks of the session form replicas of the model, which take batches from one queue. Rank 0
// gives the texts and gets the results; what other ranks pass for either is ignored. A text gives
// the same bits in any batch. Several ranks need MPI_THREAD_MULTIPLE. Texts are UTF-8.
//
// The rules at the top of kerf/kerf.h hold here too. An error names an option as the kerf program
// spells it: `--max-tokens` for `max_tokens`.
#ifndef KERF_TEXT_H
#define KERF_TEXT_H

#include "kerf/kerf.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kerf_text_runner kerf_text_runner;

typedef enum kerf_text_task {
  KERF_TASK_EMBED,
  KERF_TASK_PREDICT,      // Runs the checkpoint's head.
  KERF_TASK_EMBED_TOKENS  // Gives a vector for each token.
} kerf_text_task;

typedef struct kerf_text_options {
  size_t size;
  kerf_text_task task;
  const char *prompt;  // Goes before each text, in place of the model's own prompt.
  int max_tokens;      // Truncates texts sooner than the model does.
  int batch_tokens;    // The most tokens in a batch. The default suits the device.
  // The precision, the mesh and so on. The mesh axis `data` counts the replicas, and the other axes
  // split each. `function`, `gradient` and `max_executables` are ignored.
  const kerf_runner_options *runner;
  kerf_stopper stopper;  // Of the calls that take texts from memory, which then return an error.
} kerf_text_options;

// Collective. Fetches a model that has an hf: name, unless the cache has it. `*path` is its folder,
// which lasts as long as the session, or for any other name `model` itself.
kerf_status kerf_fetch_model(kerf_session *session, const char *model, const char **path);

// Collective. Loads the model into each replica.
kerf_status kerf_text_runner_create(kerf_session *session, const char *model,
                                    const kerf_text_options *options, kerf_text_runner **out);
void kerf_text_runner_destroy(kerf_text_runner *runner);  // Collective. NULL is fine.

int kerf_text_runner_width(const kerf_text_runner *runner);  // Of a vector.

// What the next three calls give lasts until the next call on the runner.
typedef struct kerf_tokens {
  int count;
  const int32_t *ids, *types;
  // The bytes of its text that each token stands for. Both are 0 for a special token and a prompt.
  const int32_t *begins, *ends;
  bool is_truncated;
} kerf_tokens;

// Gives the tokens that the model would get. `pair` may be NULL.
kerf_status kerf_tokenize(kerf_text_runner *runner, const char *text, const char *pair,
                          kerf_tokens *out);

// A label of the whole text, an entity, an answer, or a word for a mask.
typedef struct kerf_finding {
  const char *label;  // NULL for an answer. For a mask it is the word.
  double score;
  const char *text;  // The text or the pair that it is a part of. NULL for a label of the whole.
  int begin, end;    // In bytes.
} kerf_finding;

typedef struct kerf_prediction {
  int finding_count;
  const kerf_finding *findings;  // Labels come best first, and entities in the text's order.
  bool is_truncated;
} kerf_prediction;

// Collective, for KERF_TASK_PREDICT. Fills `count` predictions. `pairs` is NULL, or has the second
// text of each: a passage to score, or a question's context.
kerf_status kerf_predict(kerf_text_runner *runner, const char *const *texts,
                         const char *const *pairs, int count, kerf_prediction *out);

// Collective. Gives the rows that `kerf predict` or `kerf embed` writes, as lines of JSONL.
kerf_status kerf_text_rows(kerf_text_runner *runner, const char *const *texts,
                           const char *const *pairs, int count, const char **lines);

// Collective, for KERF_TASK_EMBED. Writes `count` vectors, one after another.
kerf_status kerf_embed(kerf_text_runner *runner, const char *const *texts, int count, float *out);

// The library owns this struct, and later versions may add to its end.
typedef struct kerf_corpus_progress {
  bool has_ended;    // This is the last report.
  bool is_complete;  // All rows are in the output.
  int64_t total;     // Of all records. Negative if an input is a pipe.
  int64_t resumed;   // Records that an earlier job had done.
  int64_t computed;  // Records so far, with those resumed.
  int64_t written, truncated;
  int64_t batches, tokens, padded_tokens;
  int max_tokens, width, replicas;
  double seconds;
} kerf_corpus_progress;

enum { KERF_NO_OVERLAP = -1 };

// docs/corpora.md describes the files. The callbacks run on rank 0, on a thread of the job's. For
// an output that is a folder, all ranks must pass the same options.
typedef struct kerf_corpus_options {
  size_t size;
  const char *const *inputs;  // Files, folders, or "-" for standard input.
  int input_count;
  const char *const *fields;  // They are joined into the text.
  int field_count;
  const char *pair_field, *id_field;
  const char *format, *encoding, *quoting;
  int header_line;
  const char *const *texts, *const *pairs;  // In place of inputs. `pairs` may be NULL.
  int text_count;
  bool in_windows;     // A long text gives a row for each of its windows, and is not truncated.
  int window_overlap;  // In tokens. The default is 128.
  // A path that ends in .npy, .safetensors, .jsonl or .parquet, or in / for a folder. May be NULL.
  const char *output;
  const char *output_format;  // Of a folder's parts: "jsonl" or "parquet".
  bool resume;                // Goes on with an unfinished output.
  // In place of an output, one of these gets the results in the order of the input: each text's
  // vector, or its lines of JSONL. An error ends the job.
  kerf_status (*on_vector)(void *context, int64_t index, const float *vector, int width);
  kerf_status (*on_rows)(void *context, int64_t index, const char *lines, size_t bytes);
  void (*on_progress)(void *context, const kerf_corpus_progress *progress);
  void *context;
  kerf_stopper stopper;  // A job that is stopped saves its rows, and returns an error.
} kerf_corpus_options;

// Collective. Does all that `kerf embed` or `kerf predict` does, as the task says, in bounded
// memory. It checks the input before it loads the model.
kerf_status kerf_run_corpus(kerf_session *session, const char *model,
                            const kerf_text_options *text_options,
                            const kerf_corpus_options *options);

// The library owns this struct, and later versions may add to its end.
typedef struct kerf_server_info {
  const char *url;
  const char *path;  // That the model answers on.
  int port, replicas;
} kerf_server_info;

enum { KERF_ANY_PORT = -1 };

// docs/serving.md describes the HTTP API and these limits.
typedef struct kerf_serve_options {
  size_t size;
  const char *host;        // The default is 127.0.0.1.
  int port;                // The default is 8080.
  const char *api_key;     // That clients must send. The default is none.
  const char *model_name;  // For clients. The default is `model`.
  size_t max_body;
  int max_batch, max_queue;
  double client_timeout;
  double drain;  // Seconds for which requests are still taken after a stop, while /health fails.
  // Runs on rank 0 once requests are answered. An error ends the server.
  kerf_status (*on_ready)(void *context, const kerf_server_info *info);
  void *context;
  kerf_stopper stopper;
} kerf_serve_options;

// Collective. Answers HTTP requests on rank 0 until it is stopped. The model decides the task.
kerf_status kerf_serve(kerf_session *session, const char *model,
                       const kerf_text_options *text_options, const kerf_serve_options *options);

#ifdef __cplusplus
}
#endif

#endif
