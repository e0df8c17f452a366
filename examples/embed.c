// Embeds its arguments, and prints how like the first each one is. It runs alone or under mpirun.
//   mpicc embed.c $(pkg-config --cflags --libs kerf) -o embed
//   mpirun -n 2 ./embed hf:sentence-transformers/all-MiniLM-L6-v2 "a cat" "a kitten" "a bond"
#include <kerf/kerf_mpi.h>
#include <kerf/text.h>
#include <stdio.h>
#include <stdlib.h>

static void check(kerf_status status) {
  if (!status) return;
  fprintf(stderr, "%s\n", kerf_status_message(status));
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
  if (argc < 3) return fprintf(stderr, "usage: embed MODEL TEXT...\n") > 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &(int){0});
  kerf_session *session;
  kerf_text_runner *runner;
  check(kerf_session_create_mpi(MPI_COMM_WORLD, NULL, &session));
  check(kerf_text_runner_create(session, argv[1], NULL, &runner));

  int count = argc - 2, width = kerf_text_runner_width(runner);
  float *vectors = calloc((size_t)count * width, sizeof *vectors);
  check(kerf_embed(runner, (const char *const *)argv + 2, count, vectors));
  for (int i = 0; kerf_session_rank(session) == 0 && i < count; i++) {
    double product = 0;
    for (int k = 0; k < width; k++) product += vectors[k] * vectors[i * width + k];
    printf("%.4f %s\n", product, argv[2 + i]);
  }

  free(vectors);
  kerf_text_runner_destroy(runner);
  kerf_session_destroy(session);
  return MPI_Finalize();
}
