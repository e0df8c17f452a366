#include "formats/vector_file.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "formats/file.h"
#include "tests/formats/scratch.h"

enum { WIDTH = 3, ROWS = 200, CONTENT = 11 };

static const kerf_fingerprint model = {7, {1, 2, 3}};
static const char *const names[] = {"v.npy", "v.safetensors", "v.jsonl"};

static kerf_status append_until(kerf_vector_file *file, kerf_tally *tally, int rows) {
  while (tally->rows < rows) {
    float n = (float)tally->rows;
    kerf_tally next = {tally->rows + 1, tally->rows / 2, (uint64_t)tally->rows * 31};
    float row[WIDTH] = {n, 1 / (n + 3), -n};
    KERF_TRY(kerf_vector_file_append(file, (kerf_string){(char *)row, sizeof row}, &next));
    *tally = next;
  }
  return NULL;
}

// Returns the rows that it went on from.
static int64_t complete(const char *path, bool resumes, int rows) {
  kerf_vector_file *file;
  kerf_tally tally;
  REQUIRE_OK(kerf_vector_file_open(path, WIDTH, &model, CONTENT, resumes, &tally, &file));
  int64_t first = tally.rows;
  if (first)
    CU_ASSERT(tally.truncated == (first - 1) / 2 && tally.text_hash == 31 * (uint64_t)(first - 1));
  REQUIRE_OK(append_until(file, &tally, rows));
  REQUIRE_OK(kerf_vector_file_finish(file, NULL));
  CU_ASSERT_EQUAL(kerf_vector_file_close(file), 0);
  return first;
}

static const char *begin(const char *name, int rows) {
  const char *path = kerf_path_join(&test_arena, scratch_folder(), name);
  kerf_vector_file *file;
  kerf_tally tally;
  REQUIRE_OK(kerf_vector_file_open(path, WIDTH, &model, CONTENT, false, &tally, &file));
  REQUIRE_OK(append_until(file, &tally, rows));
  CU_ASSERT_EQUAL(kerf_vector_file_close(file), rows);
  CU_ASSERT(!kerf_path_exists(path));
  CU_ASSERT_EQUAL(kerf_vector_file_is_unfinished(path), rows > 0);
  return path;
}

static void writes_tensors_that_read_back(void) {
  for (int format = 0; format < 2; format++)
    for (int rows = 0; rows <= ROWS; rows += ROWS) {
      const char *folder = scratch_folder();
      const char *path = kerf_path_join(&test_arena, folder, names[format]);
      complete(path, false, rows);
      CU_ASSERT_EQUAL(scratch_count_files(folder), 1);
      kerf_tensor_file *file;
      REQUIRE_OK(kerf_tensor_file_open(path, &file));
      kerf_tensor got = load_variable(&file->tensors[0]);
      kerf_tensor_file_close(file);
      REQUIRE(got.type.shape.dims[0] == rows && got.type.shape.dims[1] == WIDTH);
      for (int i = 0; i < rows; i++) CU_ASSERT_EQUAL(((float *)got.data)[WIDTH * i + 2], -i);
    }
}

static void writes_numbers_as_json(void) {
  kerf_text text = {.arena = &test_arena};
  kerf_format_vector(&text, (float[]){0.1F, -0.0F, 1e-20F, NAN, -INFINITY}, 5);
  CU_ASSERT_STRING_EQUAL(text.data, "[0.100000001,-0.0,9.99999968e-21,\"nan\",\"-inf\"]");
}

// The limit cuts a row in half.
static void keeps_its_rows_when_the_disk_fills(void) {
  (void)signal(SIGXFSZ, SIG_IGN);
  for (size_t format = 0; format < KERF_COUNT(names); format++) {
    const char *whole = begin(names[format], 0), *path = begin(names[format], 10);
    complete(whole, true, ROWS);
    kerf_vector_file *file;
    kerf_tally tally;
    REQUIRE_OK(kerf_vector_file_open(path, WIDTH, &model, CONTENT, true, &tally, &file));
    struct rlimit before;
    REQUIRE(getrlimit(RLIMIT_FSIZE, &before) == 0);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1501, before.rlim_max}) == 0);
    kerf_status status = append_until(file, &tally, ROWS);
    int64_t kept = kerf_vector_file_close(file);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &before) == 0);
    EXPECT_ERROR(status, KERF_SYSTEM, "cannot write");
    CU_ASSERT(kept > 10 && kept == tally.rows);
    CU_ASSERT_EQUAL(complete(path, true, ROWS), kept);
    kerf_text got = scratch_read(path), want = scratch_read(whole);
    CU_ASSERT(got.length == want.length && memcmp(got.data, want.data, got.length) == 0);
  }
}

static kerf_status try_resume(const char *path, int width, kerf_fingerprint fingerprint) {
  kerf_vector_file *file = NULL;
  kerf_status status =
      kerf_vector_file_open(path, width, &fingerprint, CONTENT, true, &(kerf_tally){0}, &file);
  kerf_vector_file_close(file);
  return status;
}

static void resumes_only_its_own_work(void) {
  const char *path = begin("v.npy", 10);
  EXPECT_ERROR(try_resume(path, WIDTH + 1, model), KERF_INVALID, "another model");
  EXPECT_ERROR(try_resume(path, WIDTH, (kerf_fingerprint){8, {1, 2, 3}}), KERF_INVALID, "another");
  EXPECT_ERROR(try_resume(path, WIDTH, (kerf_fingerprint){7, {1, 2, 3.01F}}), KERF_INVALID,
               "another");
  REQUIRE_OK(try_resume(path, WIDTH, (kerf_fingerprint){7, {1, 2, 3.000001F}}));
  CU_ASSERT_EQUAL(complete(path, true, ROWS), 10);
  CU_ASSERT_EQUAL(complete(begin("v.npy", 10), false, ROWS), 0);

  path = begin("v.npy", 10);
  REQUIRE(truncate(kerf_arena_printf(&test_arena, "%s.partial", path), 200) == 0);
  EXPECT_ERROR(try_resume(path, WIDTH, model), KERF_INVALID, "lost rows");
  REQUIRE(truncate(kerf_arena_printf(&test_arena, "%s.resume", path), 100) == 0);
  EXPECT_ERROR(try_resume(path, WIDTH, model), KERF_INVALID, "damaged");
}

static void refuses_a_second_writer(void) {
  const char *path = begin("v.npy", 10);
  kerf_vector_file *file;
  REQUIRE_OK(kerf_vector_file_open(path, WIDTH, &model, CONTENT, true, &(kerf_tally){0}, &file));
  EXPECT_ERROR(try_resume(path, WIDTH, model), KERF_INVALID, "another job is writing it");
  CU_ASSERT_EQUAL(kerf_vector_file_close(file), 10);
}

TEST_MAIN(TEST(writes_tensors_that_read_back), TEST(writes_numbers_as_json),
          TEST(keeps_its_rows_when_the_disk_fills), TEST(resumes_only_its_own_work),
          TEST(refuses_a_second_writer))
