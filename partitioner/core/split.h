// Splits: the partitioner's compact form of a sharding, and the geometry of shards.
//
// A tensor's sharding is an array with a split for each dimension.
#ifndef KERF_PARTITIONER_CORE_SPLIT_H
#define KERF_PARTITIONER_CORE_SPLIT_H

#include "base/arena.h"
#include "graph/sharding.h"

enum { KERF_MAX_GRID_AXES = 64 };
typedef uint64_t kerf_axis_set;  // Bit i is the grid's axis i.

typedef struct kerf_grid_axis {
  kerf_axis axis;
  int stride;              // Between the numbers of devices that are neighbours on it.
  kerf_axis_set overlaps;  // With itself.
} kerf_grid_axis;

// A mesh, with a number for each axis in use: first its own axes, then any parts of them.
typedef struct kerf_grid {
  kerf_mesh mesh;
  const kerf_mesh *manual_mesh;  // By which manual code numbers the devices; or NULL.
  int devices, count;
  kerf_grid_axis axes[KERF_MAX_GRID_AXES];
} kerf_grid;

// A dimension is `units` equal runs, which the first axis deals out as evenly as it can; the next
// axis deals out each share, and so on. Unlike a grain, the count of units is the same for a factor
// and for every dimension that it leads. All zero is a whole dimension.
typedef struct kerf_split {
  uint8_t count, axes[KERF_MAX_MESH_AXES];
  int64_t units;
} kerf_split;

extern const kerf_split kerf_replicated[KERF_MAX_RANK];

void kerf_grid_init(kerf_grid *grid, const kerf_mesh *mesh);
int kerf_grid_add(kerf_grid *grid, kerf_axis axis);         // Its number; -1 if the grid is full.
int kerf_grid_find(const kerf_grid *grid, kerf_axis axis);  // Its number, or -1.
// Adds the two parts of each way to divide an axis, as far as there is room.
void kerf_grid_add_halves(kerf_grid *grid, int number);
// Numbers axes of `mesh`, which go by their names. The split has no units yet.
KERF_MUST_USE kerf_status kerf_split_of_axes(kerf_grid *grid, const kerf_mesh *mesh,
                                             const kerf_axis *axes, int count, kerf_loc loc,
                                             kerf_split *out);
// The axes that cannot be used beside those of `set`.
kerf_axis_set kerf_grid_overlaps(const kerf_grid *grid, kerf_axis_set set);
// The device that has coordinate 0 on the axes of `set`, and otherwise those of `device`.
int kerf_grid_origin(const kerf_grid *grid, kerf_axis_set set, int device);

static inline kerf_axis_set kerf_axis_bit(int axis) { return (kerf_axis_set)1 << axis; }
kerf_axis_set kerf_split_axes(const kerf_split *splits, int count);
int64_t kerf_split_parts(const kerf_grid *grid, const kerf_split *split);
int kerf_split_shared_prefix(const kerf_split *a, const kerf_split *b);  // A count of axes.
kerf_split kerf_split_prefix(const kerf_split *split, int count);

// These say a split with other parts of its axes, which the grid must have. They keep every shard
// as it is, and so leave an uneven split alone. The first returns whether it made two of the axis
// at `position`, with `major` devices along the first.
bool kerf_split_divide_axis(const kerf_grid *grid, kerf_split *split, int position, int major);
void kerf_split_merge_axes(const kerf_grid *grid, kerf_split *split);
// Divides axes of which the other sharding has parts, or, for `b`, of which `partial` has.
void kerf_align_shardings(const kerf_grid *grid, kerf_split *a, kerf_split *b, int rank,
                          kerf_axis_set partial);

// Whether `inner` only splits the shards of `outer` further, so that a slice gets from one to the
// other.
bool kerf_split_nests(const kerf_grid *grid, const kerf_split *outer, const kerf_split *inner);
bool kerf_sharding_nests(const kerf_grid *grid, const kerf_split *outer, const kerf_split *inner,
                         int rank);
// Whether every device has the same shard in both.
bool kerf_sharding_same(const kerf_grid *grid, const kerf_split *a, const kerf_split *b, int rank);

kerf_box kerf_sharding_box(const kerf_grid *grid, const kerf_split *sharding,
                           const kerf_shape *shape, int device);
kerf_sharding kerf_sharding_of_splits(const kerf_grid *grid, const kerf_split *sharding,
                                      const kerf_shape *shape);

// The devices that differ from one device on some axes alone.
typedef struct kerf_group {
  int count, self;
  const int *devices;
} kerf_group;
// Members are in row-major order over `axes`.
kerf_group kerf_group_along(kerf_arena *arena, const kerf_grid *grid, const uint8_t *axes,
                            int count, int device);
kerf_group kerf_group_over(kerf_arena *arena, const kerf_grid *grid, kerf_axis_set set, int device);

#endif
