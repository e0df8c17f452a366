// predict MODEL MESH [--text=TEXT | --text-pair=TEXT]...
// Prints the findings of kerf_predict as `kerf run --json` names them, from its second call.
#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "kerf/kerf_mpi.h"
#include "kerf/text.h"

enum { MOST_TEXTS = 16, REPEATS = 40 };

static void check(kerf_status status) {
  if (!status) return;
  fprintf(stderr, "%s\n", kerf_status_message(status));
  MPI_Abort(MPI_COMM_WORLD, 2);
}

static json_t *findings_of(const kerf_prediction *prediction) {
  json_t *list = json_array();
  for (int i = 0; i < prediction->finding_count; i++) {
    const kerf_finding *found = &prediction->findings[i];
    json_t *entry = json_pack("{ss*, sf}", "label", found->label, "score", found->score);
    if (found->text)
      json_object_set_new(entry, "text",
                          json_stringn(found->text + found->begin, found->end - found->begin));
    json_array_append_new(list, entry);
  }
  return list;
}

int main(int argc, char **argv) {
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &(int){0});
  const char *given[2][MOST_TEXTS], *texts[MOST_TEXTS * REPEATS], *pairs[MOST_TEXTS * REPEATS];
  int counts[2] = {0};
  for (int i = 3; i < argc; i++) {
    int kind = strncmp(argv[i], "--text=", strlen("--text=")) != 0;
    given[kind][counts[kind]++] = argv[i] + strcspn(argv[i], "=") + 1;
  }
  int count = counts[0] > counts[1] ? counts[0] : counts[1];
  for (int i = 0; counts[0] && i < count * REPEATS; i++) {
    texts[i] = given[0][i % count % counts[0]];
    pairs[i] = counts[1] ? given[1][i % count % counts[1]] : NULL;
  }

  kerf_session *session;
  kerf_text_runner *runner;
  kerf_runner_options mesh = {sizeof mesh, .mesh = argv[2]};
  kerf_text_options options = {sizeof options, KERF_TASK_PREDICT, .runner = &mesh};
  check(kerf_session_create_mpi(MPI_COMM_WORLD, NULL, &session));
  check(kerf_text_runner_create(session, argv[1], &options, &runner));
  static kerf_prediction predictions[MOST_TEXTS * REPEATS];
  check(kerf_predict(runner, texts, pairs, 1, predictions));
  check(kerf_predict(runner, texts, pairs, count * REPEATS, predictions));
  for (int repeat = 0; kerf_session_rank(session) == 0 && repeat < REPEATS; repeat++) {
    json_t *all = json_array();
    for (int i = 0; i < count; i++)
      json_array_append_new(all, findings_of(&predictions[repeat * count + i]));
    json_dumpf(all, stdout, 0);
    putchar('\n');
    json_decref(all);
  }
  kerf_text_runner_destroy(runner);
  kerf_session_destroy(session);
  return MPI_Finalize();
}
