// TensorFlow's device names, and the ranks that they get.
#include "partitioner/config/device_name.h"

#include <string.h>

#include "base/text.h"
#include "tests/support/test.h"

static void names_are_read_in_all_their_forms(void) {
  static const struct {
    const char *text, *kind;
    int task, index;
  } names[] = {{"/job:worker/replica:0/task:1/device:GPU:2", "GPU", 1, 2},
               {"/TASK:3/Device:cpu:0", "CPU", 3, 0},
               {"device:TPU_SYSTEM:0", "TPU_SYSTEM", KERF_NO_TASK, 0},
               {"/gpu:1", "GPU", KERF_NO_TASK, 1},
               {"TPU:7", "TPU", KERF_NO_TASK, 7},
               {"/job:ps/task:2", "CPU", 2, 0},
               {"/task:*/device:GPU:*", "GPU", KERF_NO_TASK, 0}};
  kerf_device_id id;
  for (size_t i = 0; i < KERF_COUNT(names); i++) {
    CU_ASSERT(kerf_device_parse(names[i].text, (kerf_loc){0}, &id));
    CU_ASSERT_STRING_EQUAL(id.kind, names[i].kind);
    CU_ASSERT(id.task == names[i].task && id.index == names[i].index);
  }
  static const char *const others[] = {"",      "/",      "front",    "/task:",       "/task:-1",
                                       "cpu:x", "cpu:0/", "/task:1x", "/cpu:0/task:1"};
  for (size_t i = 0; i < KERF_COUNT(others); i++)
    CU_ASSERT_FALSE(kerf_device_parse(others[i], (kerf_loc){0}, &id));
}

// Returns the addresses as "RANK.SLOT ...", with a "!" if there is a notice.
static const char *addresses_of(int ranks, const char *const *names) {
  kerf_device_id ids[4] = {0};
  kerf_device_address addresses[4];
  int count = 0;
  for (; names[count]; count++)
    REQUIRE(kerf_device_parse(names[count], (kerf_loc){0}, &ids[count]));
  kerf_device_resolver resolver = {ranks, ranks};
  REQUIRE_OK(kerf_resolve_devices(&test_arena, &resolver, ids, count, addresses));
  kerf_text text = {.arena = &test_arena};
  for (int i = 0; i < count; i++)
    kerf_text_printf(&text, "%d.%d ", addresses[i].rank, addresses[i].slot);
  kerf_text_printf(&text, "%s", resolver.notice ? "!" : "");
  return text.data;
}
#define SEATS(ranks, ...) addresses_of(ranks, (const char *[]){__VA_ARGS__, NULL})

static void the_task_is_the_rank(void) {
  CU_ASSERT_STRING_EQUAL(SEATS(3, "/task:2/cpu:0", "CPU:1", "/job:a"), "2.0 1.0 0.0 ");
  CU_ASSERT_STRING_EQUAL(SEATS(2, "/task:0", "/task:1", "/task:2"), "0.0 1.0 0.1 !");
  CU_ASSERT_STRING_EQUAL(SEATS(1, "/task:0", "/task:60000"), "0.0 0.2 !");
}

static void a_kind_that_the_job_lacks_is_dealt_in_order(void) {
  CU_ASSERT_STRING_EQUAL(SEATS(2, "/task:0/TPU:1", "TPU:0", "TPU:1"), "1.0 0.0 1.0 !");
  CU_ASSERT_STRING_EQUAL(SEATS(2, "/task:5/TPU:0", "/task:0/TPU:4", "/task:5/TPU:1"),
                         "1.0 0.0 0.1 !");
  CU_ASSERT_STRING_EQUAL(SEATS(1, "TPU:0", "TPU:1", "TPU_SYSTEM:0"), "0.0 0.1 0.0 !");
  CU_ASSERT_STRING_EQUAL(SEATS(4, "GPU:2"), "2.0 !");
}

TEST_MAIN(TEST(names_are_read_in_all_their_forms), TEST(the_task_is_the_rank),
          TEST(a_kind_that_the_job_lacks_is_dealt_in_order))
