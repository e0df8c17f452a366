// The CUDA host path on the double, in dry runs: what it calls, and each of those calls failing.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "graph/passes.h"
#include "tests/backends/double/double.h"
#include "tests/backends/gpu.h"
#include "tests/graph/random_graph.h"
#include "tests/runtime/fixture.h"

static const char bert[] = KERF_SOURCE_DIR "/tests/runtime/models/long-bert";
enum { BERT_LAYERS = 2 };

static void set_up(const char *failure) {
  setenv("KERF_DOUBLE_DRY", "1", 1);
  setenv("KERF_DOUBLE_FAIL", failure, 1);
  // With no cache each run compiles, and so makes the same calls.
  unsetenv("XDG_CACHE_HOME");
  unsetenv("HOME");
  double_rewind();
}

static kerf_status run_bert(fixture *f, kerf_runner_options options) {
  KERF_TRY(kerf_session_create(
      &(kerf_session_options){sizeof(kerf_session_options), .threads = 1, .device = "cuda"},
      &f->session));
  options.flags = KERF_MAKE_UP_VALUES;
  KERF_TRY(fixture_open(f, bert, options));
  KERF_TRY(kerf_runner_set_input(f->runner, "input_ids", TENSOR(KERF_I32, NULL, 2, 8)));
  return kerf_runner_run(f->runner);
}

static void a_run_is_one_graph_and_waits_once(void) {
  static const char *const precisions[] = {"f32", "bf16", "f16"};
  for (int i = 0; i < 3; i++) {
    set_up("none 1");
    fixture f = {0};
    REQUIRE_OK(run_bert(&f, (kerf_runner_options){.precision = precisions[i]}));
    double_rewind();
    REQUIRE_OK(kerf_runner_run(f.runner));  // It is recorded.
    enum { EMBEDDING_LAUNCHES = 6 };
    CU_ASSERT_EQUAL(double_calls("cudnn"), i ? BERT_LAYERS : 0);
    CU_ASSERT_EQUAL(double_calls("tensor"), i ? 4 * BERT_LAYERS : 0);
    CU_ASSERT_EQUAL(double_calls("cublasGemm"), i ? 1 : 4 * BERT_LAYERS);  // The last is in f32.
    CU_ASSERT(double_calls("cuLaunchKernel") <= EMBEDDING_LAUNCHES + (i ? 2 : 5) * BERT_LAYERS);
    double_rewind();
    REQUIRE_OK(kerf_runner_run(f.runner));
    static const char *const once[] = {"cuMemcpyHtoD", "cuGraphLaunch", "cuMemcpyDtoH",
                                       "cuEventRecord"};
    for (size_t k = 0; k < KERF_COUNT(once); k++) CU_ASSERT_EQUAL(double_calls(once[k]), 1);
    CU_ASSERT_EQUAL(double_calls(""), 4 + double_calls("cuEventQuery"));
    fixture_close(&f);
  }
}

static void run_batches(fixture *f, int64_t batch, int runs) {
  REQUIRE_OK(kerf_runner_set_input(f->runner, "input_ids", TENSOR(KERF_I32, NULL, batch, 8)));
  while (runs-- > 0) REQUIRE_OK(kerf_runner_run(f->runner));
}

// The double aborts on a graph whose memory has been freed.
static void a_graph_is_recorded_again_when_its_memory_moves(void) {
  set_up("none 1");
  fixture f = {0};
  REQUIRE_OK(run_bert(&f, (kerf_runner_options){0}));
  run_batches(&f, 2, 2);
  run_batches(&f, 64, 1);
  run_batches(&f, 2, 2);
  CU_ASSERT_EQUAL(double_calls("cuGraphInstantiate"), 2);
  CU_ASSERT_EQUAL(double_calls("cuGraphLaunch"), 4);
  fixture_close(&f);
}

static void what_cannot_be_recorded_is_launched_plainly(void) {
  static const char *const failures[] = {"cuStreamBeginCapture 1", "cuLaunchKernel 2",
                                         "cuStreamEndCapture 1", "cuGraphInstantiate 1"};
  for (size_t i = 0; i < KERF_COUNT(failures); i++) {
    set_up("none 1");
    fixture f = {0};
    REQUIRE_OK(run_bert(&f, (kerf_runner_options){0}));
    set_up(failures[i]);
    run_batches(&f, 2, 2);
    CU_ASSERT(double_calls("cuStreamBeginCapture") == 1 && double_calls("cuGraphLaunch") == 0);
    CU_ASSERT(double_calls("cublasGemm") >= 2 * 4 * BERT_LAYERS && double_rewind());
    fixture_close(&f);
  }
}

// The double itself aborts if anything is left behind.
static void any_call_may_fail(void) {
  static const char *const names[] = {
      "cuInit",        "cuDriver",      "cuDevice",     "cuStreamCreate", "cuStreamWait",
      "cuStreamSync",  "cuMemAlloc",    "cuMemHost",    "cuMemcpyHtoD",   "cuMemcpyDtoH",
      "cuEventCreate", "cuEventRecord", "cuEventQuery", "cuModule",       "cuLaunch",
      "nvrtc",         "cublas",        "cudnn"};
  for (size_t i = 0; i < KERF_COUNT(names); i++) {
    int call = 1;
    for (bool has_failed = true; has_failed; call += 1 + call / 2) {
      set_up(kerf_arena_printf(&test_arena, "%s %d", names[i], call));
      fixture f = {0};
      kerf_status status =
          run_bert(&f, (kerf_runner_options){.mesh = "model=2", .precision = "bf16"});
      fixture_close(&f);
      has_failed = double_rewind();
      kerf_code code = kerf_status_code(status);
      CU_ASSERT(has_failed ? code == KERF_SYSTEM || code == KERF_NO_MEMORY : call > 1 && !status);
      CU_ASSERT(!status || strstr(kerf_status_message(status), "cuda device"));
      kerf_status_free(status);
    }
  }
}

static void a_runner_outlives_a_batch_that_does_not_fit(void) {
  set_up("none 1");
  fixture f = {0};
  REQUIRE_OK(run_bert(&f, (kerf_runner_options){0}));
  set_up("cuMemAlloc 1");
  REQUIRE_OK(kerf_runner_set_input(f.runner, "input_ids", TENSOR(KERF_I32, NULL, 64, 8)));
  EXPECT_ERROR(kerf_runner_run(f.runner), KERF_NO_MEMORY, "(Double 0) is out of memory");
  REQUIRE_OK(kerf_runner_set_input(f.runner, "input_ids", TENSOR(KERF_I32, NULL, 2, 8)));
  REQUIRE_OK(kerf_runner_run(f.runner));
  fixture_close(&f);
}

static void a_result_in_the_callers_memory_does_not_block(void) {
  set_up("none 1");
  fixture f = {0};
  REQUIRE_OK(run_bert(&f, (kerf_runner_options){0}));
  kerf_tensor own = *kerf_runner_result(f.runner, 0);
  size_t bytes = kerf_type_bytes(&own.type);
  own.data = memset(KERF_NEW(&test_arena, char, bytes), 1, bytes);
  REQUIRE_OK(kerf_runner_set_result(f.runner, 0, &own));
  double_rewind();
  REQUIRE_OK(kerf_runner_run(f.runner));
  CU_ASSERT_EQUAL(double_calls("cuStreamSynchronize"), 0);
  CU_ASSERT_PTR_NULL(memchr(own.data, 1, bytes));  // A dry run downloads zeros.
  fixture_close(&f);
}

// The double holds each call's layouts and addresses to its rules.
static void random_graphs_run_in_16_bits(void) {
  set_up("none 1");
  kerf_device_facts facts[KERF_MAX_GPUS];
  int count = 0;
  REQUIRE_OK(kerf_list_devices(KERF_ON_CUDA, facts, &count));
  kerf_device gpu = {facts[0]};
  REQUIRE_OK(kerf_device_open(&gpu));
  for (uint64_t seed = 0; seed < 300; seed++) {
    kerf_arena_mark mark = kerf_arena_here(&test_arena);
    random_graph random = random_graph_new(&test_arena, seed, 24);
    kerf_graph *simplified = NULL;
    REQUIRE_OK(kerf_simplify(&test_arena, random.graph, &simplified));
    run_split(simplified, random.args, (kerf_device *[]){&gpu, &gpu}, 1 + (seed % 3 == 2),
              seed % 2 ? KERF_F16_BY_F16 : KERF_BF16_BY_BF16);
    kerf_arena_rewind(&test_arena, mark);
  }
  CU_ASSERT(double_calls("tensor") > 0);
  kerf_device_close(&gpu);
}

static volatile sig_atomic_t stop_requests;
static void note_stop(KERF_UNUSED int number) { stop_requests++; }

static void a_signal_during_a_compile_reaches_the_programs_handler(void) {
  set_up("none 1");
  setenv("KERF_DOUBLE_SIGNAL", kerf_arena_printf(&test_arena, "%d", (int)getpid()), 1);
  struct sigaction action = {.sa_handler = note_stop}, before;
  REQUIRE(sigaction(SIGTERM, &action, &before) == 0);
  fixture f = {0};
  REQUIRE_OK(run_bert(&f, (kerf_runner_options){0}));
  CU_ASSERT_EQUAL(stop_requests, double_calls("nvrtcCompileProgram"));
  CU_ASSERT(stop_requests > 0);
  fixture_close(&f);
  sigaction(SIGTERM, &before, NULL);
  unsetenv("KERF_DOUBLE_SIGNAL");
}

TEST_MAIN(TEST(a_result_in_the_callers_memory_does_not_block),
          TEST(a_signal_during_a_compile_reaches_the_programs_handler),
          TEST(a_run_is_one_graph_and_waits_once),
          TEST(a_graph_is_recorded_again_when_its_memory_moves),
          TEST(what_cannot_be_recorded_is_launched_plainly), TEST(any_call_may_fail),
          TEST(random_graphs_run_in_16_bits), TEST(a_runner_outlives_a_batch_that_does_not_fit))
