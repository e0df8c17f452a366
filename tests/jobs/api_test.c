// kerf/text.h and kerf/train.h on one rank. The tests of the program cover the rest of each job.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/tensor_file.h"
#include "kerf/shards.h"
#include "kerf/text.h"
#include "kerf/train.h"
#include "tests/support/test.h"

static const char reranker[] = KERF_SOURCE_DIR "/tests/formats/data/text/roberta-reranker";
static const char *const texts[] = {"the dog runs", "", "she lives in Berlin, and the dog runs"};
enum { TEXTS = KERF_COUNT(texts), WIDEST = 256 };

static kerf_session *new_session(void) {
  kerf_session *session;
  REQUIRE_OK(kerf_session_create(NULL, &session));
  return session;
}

static kerf_status keep_vector(void *context, int64_t index, const float *vector, int width) {
  memcpy((float *)context + index * width, vector, width * sizeof *vector);
  return index < 2 ? NULL : kerf_status_new(KERF_SYSTEM, "no more room");
}

static void a_text_gives_the_same_bits_by_every_call(void) {
  kerf_session *session = new_session();
  kerf_text_runner *runner;
  REQUIRE_OK(kerf_text_runner_create(session, reranker, NULL, &runner));
  size_t width = (size_t)kerf_text_runner_width(runner);
  REQUIRE(width > 0 && width <= WIDEST);
  float all[TEXTS * WIDEST], one[WIDEST], streamed[TEXTS * WIDEST];
  REQUIRE_OK(kerf_embed(runner, texts, TEXTS, all));
  CU_ASSERT(all[0] != all[2 * width]);
  for (int i = 0; i < TEXTS; i++) {
    REQUIRE_OK(kerf_embed(runner, &texts[i], 1, one));
    for (size_t k = 0; k < width; k++) CU_ASSERT(one[k] == all[i * width + k]);
  }
  CU_ASSERT(test_is_ok(kerf_embed(runner, NULL, 0, NULL)));
  EXPECT_ERROR(kerf_embed(runner, (const char *[]){"a", "\xff"}, 2, streamed), KERF_INVALID,
               "text 2");
  EXPECT_ERROR(kerf_embed(runner, (const char *[]){NULL}, 1, one), KERF_INVALID, "NULL");
  EXPECT_ERROR(kerf_predict(runner, texts, NULL, 1, NULL), KERF_INVALID, "KERF_TASK_PREDICT");
  CU_ASSERT(test_is_ok(kerf_embed(runner, texts, 1, one)));
  kerf_text_runner_destroy(runner);

  kerf_corpus_options corpus = {sizeof corpus, .texts = texts, .text_count = TEXTS,
                                .on_vector = keep_vector, .context = streamed};
  EXPECT_ERROR(kerf_run_corpus(session, reranker, NULL, &corpus), KERF_SYSTEM, "no more room");
  for (size_t k = 0; k < TEXTS * width; k++) CU_ASSERT(streamed[k] == all[k]);
  kerf_session_destroy(session);
}

static void tokens_point_into_their_text(void) {
  kerf_session *session = new_session();
  kerf_text_runner *runner;
  kerf_text_options options = {sizeof options, .prompt = "the ", .max_tokens = 12};
  REQUIRE_OK(kerf_text_runner_create(session, reranker, &options, &runner));
  kerf_tokens tokens;
  REQUIRE_OK(kerf_tokenize(runner, "dog", NULL, &tokens));
  REQUIRE(tokens.count >= 4 && !tokens.is_truncated);
  CU_ASSERT(tokens.ends[1] == 0 && tokens.ends[tokens.count - 2] == 3);
  REQUIRE_OK(kerf_tokenize(runner, texts[2], texts[2], &tokens));
  CU_ASSERT(tokens.count == 12 && tokens.is_truncated);
  kerf_text_runner_destroy(runner);
  kerf_session_destroy(session);
}

static kerf_status note_port(void *port, const kerf_server_info *info) {
  *(int *)port = strcmp(info->path, "/rerank") == 0 ? info->port : -1;
  return NULL;
}

static int has_port(void *port) { return *(int *)port; }

static void a_server_runs_until_it_is_stopped(void) {
  kerf_session *session = new_session();
  int port = 0;
  kerf_serve_options options = {sizeof options, .port = KERF_ANY_PORT, .on_ready = note_port,
                                .context = &port, .stopper = {has_port, &port}};
  CU_ASSERT(test_is_ok(kerf_serve(session, reranker, NULL, &options)) && port > 0);
  kerf_session_destroy(session);
}

static const char step[] =
    "func.func @main(%w: tensor<f32> loc(\"w\"), %x: tensor<f32> loc(\"x\"))\n"
    "    -> (tensor<f32> {jax.result_info = \"w\"}, tensor<f32> {jax.result_info = \"loss\"}) {\n"
    "  %0 = stablehlo.add %w, %x : tensor<f32>\n"
    "  return %0, %x : tensor<f32>, tensor<f32>\n"
    "}";

static kerf_status add_loss(void *sum, const kerf_train_progress *progress) {
  *(double *)sum += progress->loss;
  return NULL;
}

static int stop_past_five(void *sum) { return *(double *)sum > 5 ? 7 : 0; }

static void a_step_from_memory_trains_until_it_is_stopped(void) {
  char folder[] = "/tmp/kerf-api-XXXXXX";
  REQUIRE(mkdtemp(folder));
  const char *state = kerf_arena_printf(&test_arena, "%s/state.safetensors", folder);
  const char *data = kerf_arena_printf(&test_arena, "%s/x.npy", folder);
  kerf_named_tensor w = {"w", NULL, {{KERF_F32}, &(float){10}}};
  kerf_named_tensor x = {"x", NULL, {{KERF_F32, KERF_SHAPE(4)}, (float[]){1, 2, 3, 4}}};
  REQUIRE_OK(kerf_tensor_file_write(state, &w, 1));
  REQUIRE_OK(kerf_tensor_file_write(data, &x, 1));

  kerf_session *session = new_session();
  kerf_module *module;
  kerf_runner *runner;
  kerf_trainer *trainer;
  EXPECT_ERROR(kerf_module_load_from_memory(session, "cut", step, 40, &module), KERF_INVALID,
               "cut:1");
  REQUIRE_OK(kerf_module_load_from_memory(session, "step", step, strlen(step), &module));
  REQUIRE_OK(kerf_runner_create(module, NULL, &runner));
  double sum = 0;
  kerf_train_options options = {sizeof options,
                                100,
                                state,
                                &(kerf_data_file){data, "x"},
                                1,
                                .log = data,
                                .on_step = add_loss,
                                .context = &sum,
                                .stopper = {stop_past_five, &sum}};
  EXPECT_ERROR(kerf_trainer_create(runner, &options, &trainer), KERF_INVALID, "is an input too");
  options.log = NULL;
  REQUIRE_OK(kerf_trainer_create(runner, &options, &trainer));
  REQUIRE_OK(kerf_trainer_run(trainer));
  const kerf_train_progress *progress = kerf_trainer_progress(trainer);
  CU_ASSERT(progress->step == 3 && progress->stopped_by == 7 && progress->loss == 3);
  float trained;
  REQUIRE_OK(kerf_runner_gather_state(runner, 0, &trained));
  CU_ASSERT(trained == 16);
  EXPECT_ERROR(kerf_trainer_run(trainer), KERF_INVALID, "only once");
  kerf_runner_destroy(runner);
  kerf_trainer_destroy(trainer);
  kerf_module_destroy(module);
  kerf_session_destroy(session);
  CU_ASSERT(unlink(state) == 0 && unlink(data) == 0 && rmdir(folder) == 0);
}

TEST_MAIN(TEST(a_text_gives_the_same_bits_by_every_call), TEST(tokens_point_into_their_text),
          TEST(a_server_runs_until_it_is_stopped),
          TEST(a_step_from_memory_trains_until_it_is_stopped))
