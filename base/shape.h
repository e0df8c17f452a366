// Shapes, short lists of integers, and walking over indices.
#ifndef KERF_BASE_SHAPE_H
#define KERF_BASE_SHAPE_H

#include "base/dtype.h"
#include "base/status.h"

// At most one number per dimension: a permutation, strides, padding.
typedef struct kerf_list {
  int count;
  int64_t at[KERF_MAX_RANK];
} kerf_list;

#define KERF_ARITY(...) ((int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)))
#define KERF_LIST(...) ((kerf_list){KERF_ARITY(__VA_ARGS__), {__VA_ARGS__}})
#define KERF_SHAPE(...) ((kerf_shape){KERF_ARITY(__VA_ARGS__), {__VA_ARGS__}})

static inline int64_t kerf_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t kerf_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t kerf_ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t kerf_gcd(int64_t a, int64_t b) { return b == 0 ? a : kerf_gcd(b, a % b); }

int kerf_list_find(const kerf_list *list, int64_t value);  // The position, or -1.
void kerf_list_push(kerf_list *list, int64_t value);       // There must be room.
kerf_list kerf_list_range(int64_t first, int64_t end);
kerf_list kerf_list_others(int rank, kerf_list dims);  // Those below `rank` that `dims` lacks.
bool kerf_list_equal(const kerf_list *a, const kerf_list *b);

// Refuses a negative size, or a shape past the limits. The functions below assume that it passed.
KERF_MUST_USE kerf_status kerf_shape_verify(const kerf_shape *shape, kerf_loc loc);
int64_t kerf_shape_count(const kerf_shape *shape);
void kerf_shape_strides(const kerf_shape *shape, int64_t *strides);  // Row-major, in elements.
int64_t kerf_shape_offset(const kerf_shape *shape, const int64_t *index);
// Steps `index` in row-major order. After the last index it returns false, with `index` all zero.
bool kerf_shape_next(const kerf_shape *shape, int64_t *index);

// What the boxes share, counted from the start of `frame`.
kerf_box kerf_box_overlap(const kerf_box *frame, const kerf_box *other);

// These take KERF_DYNAMIC too.
bool kerf_shape_equal(const kerf_shape *a, const kerf_shape *b);
bool kerf_type_equal(const kerf_type *a, const kerf_type *b);
bool kerf_shape_is_static(const kerf_shape *shape);
bool kerf_shape_admits(const kerf_shape *declared, const kerf_shape *actual);

// For messages: KERF_TYPE_TEXT(&type) is "2x?xf32", valid to the end of the enclosing block.
enum { KERF_TYPE_TEXT_SIZE = KERF_MAX_RANK * 21 + 8 };
const char *kerf_type_format(const kerf_type *type, char *buffer);
#define KERF_TYPE_TEXT(type) kerf_type_format(type, (char[KERF_TYPE_TEXT_SIZE]){0})

#endif
