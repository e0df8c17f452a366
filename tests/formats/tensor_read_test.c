#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/random.h"
#include "formats/file.h"
#include "tests/formats/scratch.h"

// Counts the elements of `box` that are not their own row-major position in the tensor.
static int64_t misplaced(const kerf_variable *tensor, const kerf_box *box) {
  int64_t count = kerf_shape_count(&box->shape), wrong = 0, index[KERF_MAX_RANK] = {0};
  void *data = kerf_arena_alloc(&test_arena, count, kerf_dtype_size(tensor->type.dtype));
  REQUIRE_OK(tensor->read(tensor, box, data));
  int64_t first = kerf_shape_offset(&tensor->type.shape, box->start);
  for (int64_t i = 0; i < count; i++, kerf_shape_next(&box->shape, index))
    wrong += kerf_load_double(tensor->type.dtype, data, i) !=
             (double)(first + kerf_shape_offset(&tensor->type.shape, index));
  return wrong;
}

static void expect_counting(const kerf_variable *tensor, int random_boxes) {
  const kerf_shape *shape = &tensor->type.shape;
  CU_ASSERT_EQUAL(misplaced(tensor, &(kerf_box){.shape = *shape}), 0);
  kerf_random random = {1};
  for (int trial = 0; trial < random_boxes; trial++) {
    kerf_box box = {.shape = *shape};
    for (int d = 0; d < shape->rank; d++) {
      if (kerf_random_between(&random, 0, 2) == 0) continue;
      box.start[d] = kerf_random_between(&random, 0, shape->dims[d] - 1);
      box.shape.dims[d] = kerf_random_between(&random, 0, shape->dims[d] - box.start[d]);
    }
    CU_ASSERT_EQUAL(misplaced(tensor, &box), 0);
  }
}

static const char *write_counting(const char *name, kerf_shape shape) {
  int64_t count = kerf_shape_count(&shape);
  int32_t *data = KERF_NEW(&test_arena, int32_t, count);
  for (int32_t i = 0; i < count; i++) data[i] = i;
  const char *path = kerf_path_join(&test_arena, scratch_folder(), name);
  kerf_named_tensor named = {"x", NULL, {{KERF_I32, shape}, data}};
  REQUIRE_OK(kerf_tensor_file_write(path, &named, 1));
  return path;
}

static void reads_boxes_of_each_npy_that_numpy_writes(void) {
  const struct {
    const char *path;
    kerf_dtype dtype;
  } files[] = {{DATA("fortran.npy"), KERF_F32},
               {DATA("big_endian.npy"), KERF_I16},
               {DATA("version2.npy"), KERF_F64},
               {DATA("version3.npy"), KERF_F64}};
  for (size_t i = 0; i < KERF_COUNT(files); i++) {
    kerf_tensor_file *file;
    REQUIRE_OK(kerf_tensor_file_open(files[i].path, &file));
    REQUIRE(file->count == 1 && !file->tensors[0].name);
    CU_ASSERT(
        kerf_type_equal(&file->tensors[0].type, &(kerf_type){files[i].dtype, {3, {2, 3, 4}}}));
    expect_counting(&file->tensors[0], 100);
    kerf_tensor_file_close(file);
  }
}

static void a_foreign_type_leaves_the_other_tensors_readable(void) {
  const char *paths[] = {DATA("stored.npz"), DATA("deflated.npz"), DATA("mixed.safetensors")};
  for (size_t i = 0; i < KERF_COUNT(paths); i++) {
    kerf_tensor_file *file;
    REQUIRE_OK(kerf_tensor_file_open(paths[i], &file));
    CU_ASSERT_EQUAL(file->count, 3);
    for (const kerf_variable *t = file->tensors; t < file->tensors + file->count; t++) {
      if (strcmp(t->name, "odd") != 0) {
        expect_counting(t, 100);
        continue;
      }
      EXPECT_ERROR(kerf_tensor_usable(t), KERF_UNSUPPORTED, "'odd' has the element type");
      EXPECT_ERROR(t->read(t, &(kerf_box){.shape = t->type.shape}, (char[24]){0}), KERF_UNSUPPORTED,
                   "'odd' has the element type");
    }
    kerf_tensor_file_close(file);
  }
}

// Rows that straddle the reader's window, and rows that are read one by one.
static void reads_boxes_of_tensors_larger_than_its_window(void) {
  const char *paths[] = {write_counting("a.safetensors", KERF_SHAPE(1201, 7, 131)),
                         write_counting("b.npz", KERF_SHAPE(1501, 701)),
                         write_counting("c.npy", KERF_SHAPE(9, 100003))};
  for (size_t i = 0; i < KERF_COUNT(paths); i++) {
    kerf_tensor_file *file;
    REQUIRE_OK(kerf_tensor_file_open(paths[i], &file));
    expect_counting(&file->tensors[0], 12);
    kerf_tensor_file_close(file);
  }
}

static uint64_t identity_of(const char *path) {
  kerf_tensor_file *file;
  uint64_t identity;
  REQUIRE_OK(kerf_tensor_file_open(path, &file));
  REQUIRE_OK(file->tensors[0].identify(&file->tensors[0], &identity));
  kerf_tensor_file_close(file);
  return identity;
}

static uint64_t digest_of(const char *path, int shares) {
  kerf_tensor_file *file;
  uint64_t sum = 0;
  REQUIRE_OK(kerf_tensor_file_open(path, &file));
  for (int i = 0; i < shares; i++) {
    kerf_digest_share share = {i, shares};
    REQUIRE_OK(kerf_variable_digest(&file->tensors[0], &share));
    sum += share.sum;
  }
  kerf_tensor_file_close(file);
  return sum;
}

static void a_digest_tells_a_changed_tensor_from_a_copy(void) {
  const char *path = write_counting("a.safetensors", KERF_SHAPE(3001, 300));
  kerf_text bytes = scratch_read(path);
  const char *folder = scratch_folder(),
             *copy = scratch_write(folder, "b", bytes.data, bytes.length);
  CU_ASSERT(identity_of(path) == identity_of(path) && identity_of(copy) != identity_of(path));
  CU_ASSERT_EQUAL(digest_of(copy, 3), digest_of(path, 1));
  for (size_t back = 1; back < bytes.length - 1000; back += 700001) {
    bytes.data[bytes.length - back] ^= 1;
    CU_ASSERT_NOT_EQUAL(digest_of(scratch_write(folder, "c", bytes.data, bytes.length), 2),
                        digest_of(path, 2));
    bytes.data[bytes.length - back] ^= 1;
  }
}

static void a_file_that_shrinks_while_open_is_an_error(void) {
  const char *path = write_counting("a.safetensors", KERF_SHAPE(100));
  kerf_tensor_file *file;
  REQUIRE_OK(kerf_tensor_file_open(path, &file));
  REQUIRE(truncate(path, 200) == 0);
  const kerf_variable *x = &file->tensors[0];
  EXPECT_ERROR(x->read(x, &(kerf_box){.shape = x->type.shape}, (int32_t[100]){0}), KERF_INVALID,
               "cut off while it was open");
  kerf_tensor_file_close(file);
}

static void a_folder_or_its_index_gives_the_tensors_of_every_part(void) {
  const char *paths[] = {DATA("span"), DATA("span/model.safetensors.index.json")};
  size_t live_bytes = kerf_memory_now().live_bytes;
  for (size_t i = 0; i < KERF_COUNT(paths); i++) {
    kerf_tensor_file *file;
    REQUIRE_OK(kerf_tensor_file_open(paths[i], &file));
    REQUIRE(file->count == 23);
    CU_ASSERT(strstr(file->tensors[0].loc.file->path, "00001-of-00002") != NULL);
    CU_ASSERT(strstr(file->tensors[22].loc.file->path, "00002-of-00002") != NULL);
    kerf_tensor_file_close(file);
  }
  CU_ASSERT_EQUAL(kerf_memory_now().live_bytes, live_bytes);
}

static void any_nonzero_byte_is_true(void) {
  kerf_named_tensor flags = {"x", NULL, {{KERF_BOOL, KERF_SHAPE(3)}, (uint8_t[]){0, 255, 1}}};
  const char *path = kerf_path_join(&test_arena, scratch_folder(), "flags.npy");
  REQUIRE_OK(kerf_tensor_file_write(path, &flags, 1));
  CU_ASSERT(memcmp(load_tensor(path, NULL).data, (uint8_t[]){0, 1, 1}, 3) == 0);
}

TEST_MAIN(TEST(reads_boxes_of_each_npy_that_numpy_writes),
          TEST(a_foreign_type_leaves_the_other_tensors_readable),
          TEST(reads_boxes_of_tensors_larger_than_its_window),
          TEST(a_digest_tells_a_changed_tensor_from_a_copy),
          TEST(a_file_that_shrinks_while_open_is_an_error),
          TEST(a_folder_or_its_index_gives_the_tensors_of_every_part),
          TEST(any_nonzero_byte_is_true))
