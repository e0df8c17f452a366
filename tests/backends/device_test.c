// One suite for every backend of the device interface.
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utime.h>

#include "backends/devices/cache.h"
#include "base/memory.h"
#include "kernels/gpu/gpu.h"
#include "tests/backends/gpu.h"
#include "tests/runtime/fixture.h"

static kerf_memory allocated(kerf_device *device, kerf_memory_kind kind, size_t bytes) {
  kerf_memory memory;
  REQUIRE_OK(kerf_device_allocate(device, kind, bytes, "a test", &memory));
  CU_ASSERT_EQUAL((uintptr_t)memory.at % KERF_ALIGNMENT, 0);
  return memory;
}

static void await(kerf_device *device, kerf_mark mark) {
  for (bool reached = false; !reached;) REQUIRE_OK(kerf_device_reached(device, mark, &reached));
}

static void a_queue_follows_a_mark_on_another(void) {
  enum { BYTES = 100003, OFFSET = 13 };
  kerf_device *device = test_device();
  if (!device) return;
  kerf_memory there = allocated(device, KERF_DEVICE_MEMORY, OFFSET + BYTES);
  kerf_memory here = allocated(device, KERF_PINNED_MEMORY, (size_t)2 * BYTES);
  kerf_mark up = {0}, down = {0};
  for (int round = 0; round < 3; round++) {
    for (int i = 0; i < BYTES; i++) here.at[i] = (char)(i % 101 + round);
    kerf_device_upload(device, KERF_UPLOAD_QUEUE, there.at + OFFSET, here.at, BYTES);
    kerf_device_mark(device, KERF_UPLOAD_QUEUE, &up);
    kerf_device_follow(device, KERF_DOWNLOAD_QUEUE, up);
    kerf_device_download(device, KERF_DOWNLOAD_QUEUE, here.at + BYTES, there.at + OFFSET, BYTES);
    kerf_device_mark(device, KERF_DOWNLOAD_QUEUE, &down);
    await(device, down);
    CU_ASSERT_EQUAL(memcmp(here.at, here.at + BYTES, BYTES), 0);
  }
  kerf_device_forget(device, &up);
  kerf_device_forget(device, &down);
  kerf_memory_release(&there);
  kerf_memory_release(&here);
  CU_ASSERT_EQUAL(device->held_bytes, 0);
}

static void too_large_a_block_is_refused_and_the_old_one_stays(void) {
  kerf_device *device = test_device();
  if (!device) return;
  kerf_memory memory = allocated(device, KERF_DEVICE_MEMORY, 4);
  REQUIRE_OK(kerf_device_write(device, memory.at, "abc", 4));
  EXPECT_ERROR(
      kerf_device_reserve(device, KERF_DEVICE_MEMORY, SIZE_MAX / 2 + 1, "weights", &memory),
      KERF_NO_MEMORY, "bytes of weights");
  char text[4];
  REQUIRE_OK(kerf_device_read(device, text, memory.at, 4));
  CU_ASSERT_STRING_EQUAL(text, "abc");
  kerf_memory_release(&memory);
}

static void reverse_on(kerf_device *device) {
  const kerf_gpu_kernel *kernel =
      kerf_gpu_plan_copy(&test_arena, &(kerf_copy){KERF_SHAPE(3), 1, {-1}, {1}}, NULL);
  void *module, *function;
  REQUIRE_OK(kerf_device_build(device, kerf_gpu_program(&test_arena, &kernel, 1), &module));
  REQUIRE_OK(kerf_device_find(device, module, kernel->name, &function));
  kerf_memory memory = allocated(device, KERF_DEVICE_MEMORY, 1000);
  char text[] = "abc...";
  kerf_device_upload(device, KERF_COMPUTE_QUEUE, memory.at + 901, text, 6);
  kerf_device_launch(device, function, (kerf_launch_grid){kernel->groups, kernel->group_size},
                     (void *[]){memory.at + 903, memory.at + 904}, 2);
  REQUIRE_OK(kerf_device_read(device, text, memory.at + 901, 6));
  CU_ASSERT_STRING_EQUAL(text, "abccba");
  EXPECT_ERROR(kerf_device_find(device, module, "absent", &function), KERF_SYSTEM,
               "loading a kernel");
  kerf_device_unload(device, module);
  kerf_memory_release(&memory);
}

static void kernels_are_cached_and_a_damaged_entry_is_built_again(void) {
  kerf_device *known = test_gpu();
  if (!known) return;
  setenv("XDG_CACHE_HOME", scratch_path("cache"), 1);
  setenv("POCL_KERNEL_CACHE", "0", 1);  // Which kerf reads as it opens a device.
  kerf_device *device = &(kerf_device){known->facts};
  REQUIRE_OK(kerf_device_open(device));
  reverse_on(device);
  glob_t found = {0};
  REQUIRE(glob(scratch_path("cache/kerf/kernels/*"), 0, NULL, &found) == 0 && found.gl_pathc == 1);
  struct stat first, second, third;
  REQUIRE(stat(found.gl_pathv[0], &first) == 0);
  FILE *entry = fopen(found.gl_pathv[0], "r+");  // So that no other file gets its inode.
  REQUIRE(entry);
  reverse_on(device);
  CU_ASSERT(stat(found.gl_pathv[0], &second) == 0 && second.st_ino == first.st_ino);
  CU_ASSERT(fseek(entry, first.st_size / 2, SEEK_SET) == 0 && fputs("damage", entry) >= 0 &&
            fflush(entry) == 0);
  reverse_on(device);
  CU_ASSERT(stat(found.gl_pathv[0], &third) == 0 && third.st_ino != first.st_ino);
  (void)fclose(entry);
  globfree(&found);
  kerf_device_close(device);
}

static void the_cache_drops_what_was_used_longest_ago(void) {
  setenv("XDG_CACHE_HOME", scratch_path("full"), 1);
  kerf_cache_entry entries[3];
  for (int i = 0; i < 3; i++) entries[i] = kerf_cache_entry_for(&test_arena, "any", &"abc"[i]);
  kerf_cache_write(&entries[0], (kerf_binary){"used", 4});
  kerf_cache_write(&entries[1], (kerf_binary){"idle", 4});
  REQUIRE(truncate(entries[1].path, KERF_CACHE_BYTES) == 0);
  for (int i = 0; i < 2; i++)
    REQUIRE(utime(entries[i].path, &(struct utimbuf){1000 + i, 1000 + i}) == 0);
  CU_ASSERT_EQUAL(kerf_cache_read(&test_arena, &entries[0]).bytes, 4);
  kerf_cache_write(&entries[2], (kerf_binary){"new", 3});
  for (int i = 0; i < 3; i++) CU_ASSERT_EQUAL(access(entries[i].path, F_OK) == 0, i != 1);
}

static void a_program_that_does_not_build_shows_the_compilers_error(void) {
  kerf_device *device = test_gpu();
  if (!device) return;
  void *module;
  kerf_status status = kerf_device_build(device, "#error as the test asked\n", &module);
  REQUIRE(status && !module);
  CU_ASSERT_PTR_NOT_NULL(strstr(kerf_status_message(status), "compiling the text in"));
  EXPECT_ERROR(status, KERF_SYSTEM, "as the test asked");
}

static void note(KERF_UNUSED int number) {}

// It comes first, since a compiler takes them only once.
static void the_program_keeps_its_signals(void) {
  kerf_device *device = test_gpu();
  if (!device) return;
  struct sigaction action = {.sa_handler = note};
  REQUIRE(sigaction(SIGUSR1, &action, NULL) == 0);
  reverse_on(device);
  CU_ASSERT(sigaction(SIGUSR1, NULL, &action) == 0 && action.sa_handler == note);
}

TEST_MAIN(TEST(the_program_keeps_its_signals), TEST(a_queue_follows_a_mark_on_another),
          TEST(too_large_a_block_is_refused_and_the_old_one_stays),
          TEST(kernels_are_cached_and_a_damaged_entry_is_built_again),
          TEST(the_cache_drops_what_was_used_longest_ago),
          TEST(a_program_that_does_not_build_shows_the_compilers_error))
