#include "launch/commands/text_job.h"

#include <malloc.h>

void kerf_cli_begin_text_job(kerf_cli *cli, kerf_text_options *options) {
  kerf_runner_options runner = kerf_cli_runner_options(cli);
  options->size = sizeof *options;
  options->runner = kerf_arena_copy(&cli->arena, &runner, sizeof runner);
#ifdef M_ARENA_MAX
  // Else glibc gives the threads many heaps that each keep their own peak, and executables that
  // come and go leave holes in them: 20 MB with MiniLM.
  mallopt(M_ARENA_MAX, 2);
  mallopt(M_MMAP_THRESHOLD, 64 << 10);
#endif
}

kerf_status kerf_pair_up(kerf_arena *arena, kerf_texts *texts, kerf_texts *pairs) {
  if (!texts->count || (texts->count > 1 && pairs->count > 1 && texts->count != pairs->count))
    return KERF_ERROR(KERF_INVALID,
                      "there are %d --text and %d --text-pair; give as many of each, or one of "
                      "either to go with all of the other",
                      texts->count, pairs->count);
  while (texts->count < pairs->count) KERF_PUSH(arena, *texts, texts->at[0]);
  while (pairs->count && pairs->count < texts->count) KERF_PUSH(arena, *pairs, pairs->at[0]);
  return NULL;
}
