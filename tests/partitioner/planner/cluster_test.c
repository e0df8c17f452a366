#include "partitioner/planner/cluster.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/test.h"

static kerf_status read_text(const char *text, kerf_cluster *out) {
  const char *folder = getenv("TMPDIR");
  char *path = kerf_arena_printf(&test_arena, "%s/cluster-XXXXXX", folder ? folder : "/tmp");
  FILE *file = fdopen(mkstemp(path), "w");
  REQUIRE(file && fputs(text, file) >= 0 && fclose(file) == 0);
  kerf_status status = kerf_cluster_read(&test_arena, path, out);
  unlink(path);
  return status;
}

static void one_group_describes_many_hosts(void) {
  kerf_cluster c;
  REQUIRE_OK(
      read_text("\xef\xbb\xbfversion: 1\r\nranks:\r\n  - {count: 1024, per_host: 8, "
                "matmul_gflops: 160, memory_gib: 2}\r\nbetween_hosts: {gb_per_s: 12.5}",
                &c));
  REQUIRE(c.rank_count == 1024);
  CU_ASSERT_EQUAL(kerf_cluster_host_count(&c), 128);
  CU_ASSERT_EQUAL(c.hosts[1023], 1016);
  CU_ASSERT_EQUAL(c.ranks[9].memory, 0x1p31);
  CU_ASSERT_EQUAL(c.ranks[9].per_second[KERF_RATE_CONVOLUTION], 160e9);
  CU_ASSERT_EQUAL(c.links[KERF_FAR].bytes_per_second, 12.5e9);
  CU_ASSERT_EQUAL(kerf_cluster_resized(&test_arena, &c, 2048).hosts[2047], 2040);
}

static void what_is_written_reads_back(void) {
  kerf_cluster first, second;
  REQUIRE_OK(
      read_text("{\"version\": 1, \"ranks\": [{\"host\": \"a\"}, {\"host\": \"b\", \"count\": 2, "
                "\"vector_gops\": 3}, {\"host\": \"a\"}]}",
                &first));
  const char *text = kerf_cluster_format(&test_arena, &first);
  REQUIRE_OK(read_text(text, &second));
  REQUIRE(second.rank_count == 4);
  CU_ASSERT(memcmp(second.hosts, (int[]){0, 1, 1, 0}, 4 * sizeof(int)) == 0);
  CU_ASSERT_EQUAL(second.ranks[2].per_second[KERF_RATE_VECTOR], 3e9);
  CU_ASSERT_STRING_EQUAL(kerf_cluster_format(&test_arena, &second), text);
}

static void bad_files_are_refused_with_their_line(void) {
  static const char *const bad[][2] = {
      {"", "empty"},
      {"ranks: [{}]", "'version: 1'"},
      {"version: 1\nranks: []", ":2:8: error: 'ranks' must be a list"},
      {"version: 1\nranks:\n  - cuont: 2", ":3:5: error: unknown key 'cuont'"},
      {"version: 1\nranks: [{count: 0}]", "whole number from 1"},
      {"version: 1\nranks: [{matmul_gflops: nan}]", "not 'nan'"},
      {"version: 1\nranks: [{memory_gib: [1]}]", "must be a number"},
      {"version: 1\nranks: [{count: 1, count: 2}]", "given twice"},
      {"version: 1\nranks: [{host: a, per_host: 2}]", "no 'per_host'"},
      {"version: 1\nranks: [{}]\nwithin_host: 5", ":3:14: error: a link must be a map"}};
  kerf_cluster c;
  for (size_t i = 0; i < KERF_COUNT(bad); i++)
    EXPECT_ERROR(read_text(bad[i][0], &c), KERF_INVALID, bad[i][1]);
  EXPECT_ERROR(read_text("nodes: 3\nversion: 2", &c), KERF_UNSUPPORTED, "has version 2");
  EXPECT_ERROR(read_text("version: 1\nranks: [{count: 65536}, {}]", &c), KERF_UNSUPPORTED, "over");
}

TEST_MAIN(TEST(one_group_describes_many_hosts), TEST(what_is_written_reads_back),
          TEST(bad_files_are_refused_with_their_line))
