#include "partitioner/core/split.h"

#include "partitioner/partition.h"

const kerf_split kerf_replicated[KERF_MAX_RANK] = {{0}};

void kerf_grid_init(kerf_grid *grid, const kerf_mesh *mesh) {
  *grid = (kerf_grid){.mesh = *mesh, .devices = kerf_mesh_devices(mesh)};
  for (int i = 0; i < mesh->axis_count; i++) kerf_grid_add(grid, (kerf_axis){i, 1, mesh->sizes[i]});
}

int kerf_grid_find(const kerf_grid *grid, kerf_axis axis) {
  for (int i = 0; i < grid->count; i++) {
    kerf_axis known = grid->axes[i].axis;
    if (known.index == axis.index && known.pre_size == axis.pre_size && known.size == axis.size)
      return i;
  }
  return -1;
}

int kerf_grid_add(kerf_grid *grid, kerf_axis axis) {
  int known = kerf_grid_find(grid, axis);
  if (known >= 0) return known;
  if (grid->count == KERF_MAX_GRID_AXES) return -1;
  int added = grid->count++;
  grid->axes[added] = (kerf_grid_axis){.axis = axis, .stride = kerf_axis_stride(&grid->mesh, axis)};
  for (int i = 0; i <= added; i++) {
    if (!kerf_axes_overlap(axis, grid->axes[i].axis)) continue;
    grid->axes[i].overlaps |= kerf_axis_bit(added);
    grid->axes[added].overlaps |= kerf_axis_bit(i);
  }
  return added;
}

void kerf_grid_add_halves(kerf_grid *grid, int number) {
  kerf_axis axis = grid->axes[number].axis;
  for (int major = 2; major < axis.size && grid->count + 2 <= KERF_MAX_GRID_AXES; major++) {
    if (axis.size % major != 0) continue;
    kerf_grid_add(grid, (kerf_axis){axis.index, axis.pre_size, major});
    kerf_grid_add(grid, (kerf_axis){axis.index, axis.pre_size * major, axis.size / major});
  }
}

kerf_status kerf_split_of_axes(kerf_grid *grid, const kerf_mesh *mesh, const kerf_axis *axes,
                               int count, kerf_loc loc, kerf_split *out) {
  *out = (kerf_split){0};
  for (int i = 0; i < count; i++) {
    kerf_axis axis = axes[i];
    if (axis.size == 1) continue;
    const char *name = mesh->names[axis.index];
    int whole = mesh->sizes[axis.index];
    axis.index = kerf_mesh_find_axis(&grid->mesh, name);
    if (axis.index < 0 || grid->mesh.sizes[axis.index] != whole)
      return KERF_ERROR_AT(loc, KERF_INVALID, "this sharding needs a mesh with %s=%d", name, whole);
    int number = kerf_grid_add(grid, axis);
    if (number < 0)
      return KERF_ERROR_AT(loc, KERF_UNSUPPORTED, "the shardings use over %d axes and sub-axes",
                           KERF_MAX_GRID_AXES);
    out->axes[out->count++] = (uint8_t)number;
  }
  return NULL;
}

kerf_axis_set kerf_grid_overlaps(const kerf_grid *grid, kerf_axis_set set) {
  kerf_axis_set overlaps = 0;
  for (; set; set &= set - 1) overlaps |= grid->axes[__builtin_ctzll(set)].overlaps;
  return overlaps;
}

static int coordinate(const kerf_grid_axis *axis, int device) {
  return device / axis->stride % axis->axis.size;
}

int kerf_grid_origin(const kerf_grid *grid, kerf_axis_set set, int device) {
  for (; set; set &= set - 1) {
    const kerf_grid_axis *axis = &grid->axes[__builtin_ctzll(set)];
    device -= coordinate(axis, device) * axis->stride;
  }
  return device;
}

kerf_axis_set kerf_split_axes(const kerf_split *splits, int count) {
  kerf_axis_set set = 0;
  for (int d = 0; d < count; d++)
    for (int i = 0; i < splits[d].count; i++) set |= kerf_axis_bit(splits[d].axes[i]);
  return set;
}

int64_t kerf_split_parts(const kerf_grid *grid, const kerf_split *split) {
  int64_t parts = 1;
  for (int i = 0; i < split->count; i++) parts *= grid->axes[split->axes[i]].axis.size;
  return parts;
}

int kerf_split_shared_prefix(const kerf_split *a, const kerf_split *b) {
  int count = 0;
  while (count < a->count && count < b->count && a->axes[count] == b->axes[count]) count++;
  return count;
}

kerf_split kerf_split_prefix(const kerf_split *split, int count) {
  kerf_split prefix = {.count = (uint8_t)count, .units = count ? split->units : 0};
  for (int i = 0; i < count; i++) prefix.axes[i] = split->axes[i];
  return prefix;
}

static bool is_even(const kerf_grid *grid, const kerf_split *split) {
  return split->units % kerf_split_parts(grid, split) == 0;
}

bool kerf_split_divide_axis(const kerf_grid *grid, kerf_split *split, int position, int major) {
  kerf_axis axis = grid->axes[split->axes[position]].axis;
  if (major < 2 || major >= axis.size || axis.size % major != 0) return false;
  int first = kerf_grid_find(grid, (kerf_axis){axis.index, axis.pre_size, major});
  int second =
      kerf_grid_find(grid, (kerf_axis){axis.index, axis.pre_size * major, axis.size / major});
  if (first < 0 || second < 0 || split->count == KERF_MAX_MESH_AXES || !is_even(grid, split))
    return false;
  for (int i = split->count++; i > position + 1; i--) split->axes[i] = split->axes[i - 1];
  split->axes[position] = (uint8_t)first;
  split->axes[position + 1] = (uint8_t)second;
  return true;
}

void kerf_split_merge_axes(const kerf_grid *grid, kerf_split *split) {
  if (split->count < 2 || !is_even(grid, split)) return;
  int last = 0;
  for (int i = 1; i < split->count; i++) {
    kerf_axis major = grid->axes[split->axes[last]].axis, minor = grid->axes[split->axes[i]].axis;
    bool adjoin = major.index == minor.index && major.pre_size * major.size == minor.pre_size;
    major.size *= adjoin ? minor.size : 1;
    int merged = adjoin ? kerf_grid_find(grid, major) : -1;
    if (merged < 0) last++;
    split->axes[last] = merged < 0 ? split->axes[i] : (uint8_t)merged;
  }
  *split = kerf_split_prefix(split, last + 1);
}

// Divides the axes of `sharding` where `other` uses their first or last parts.
static void divide_like(const kerf_grid *grid, kerf_split *sharding, kerf_axis_set other,
                        int rank) {
  for (; other; other &= other - 1) {
    kerf_axis part = grid->axes[__builtin_ctzll(other)].axis;
    for (kerf_split *split = sharding; split < sharding + rank; split++) {
      for (int i = 0; i < split->count; i++) {
        kerf_axis axis = grid->axes[split->axes[i]].axis;
        int end = part.pre_size == axis.pre_size ? part.pre_size * part.size : part.pre_size;
        if (axis.index == part.index && end % axis.pre_size == 0)
          kerf_split_divide_axis(grid, split, i, end / axis.pre_size);
      }
    }
  }
}

void kerf_align_shardings(const kerf_grid *grid, kerf_split *a, kerf_split *b, int rank,
                          kerf_axis_set partial) {
  divide_like(grid, a, kerf_split_axes(b, rank), rank);
  divide_like(grid, b, kerf_split_axes(a, rank) | partial, rank);
}

bool kerf_split_nests(const kerf_grid *grid, const kerf_split *outer, const kerf_split *inner) {
  if (outer->count == 0) return true;
  if (kerf_split_shared_prefix(outer, inner) < outer->count) return false;
  int64_t parts = kerf_split_parts(grid, outer);
  return outer->units == inner->units || (outer->units % parts == 0 && inner->units % parts == 0);
}

bool kerf_sharding_nests(const kerf_grid *grid, const kerf_split *outer, const kerf_split *inner,
                         int rank) {
  for (int d = 0; d < rank; d++)
    if (!kerf_split_nests(grid, &outer[d], &inner[d])) return false;
  return true;
}

bool kerf_sharding_same(const kerf_grid *grid, const kerf_split *a, const kerf_split *b, int rank) {
  for (int d = 0; d < rank; d++)
    if (a[d].count != b[d].count || !kerf_split_nests(grid, &a[d], &b[d])) return false;
  return true;
}

// A run of units.
typedef struct share {
  int64_t first, count;
} share;

// The first shares get the units that are left over, so device 0 always has the largest shard.
static share deal(share whole, int parts, int part) {
  int64_t each = whole.count / parts;
  int64_t left_over = whole.count % parts;
  return (share){whole.first + each * part + kerf_min(part, left_over), each + (part < left_over)};
}

kerf_box kerf_sharding_box(const kerf_grid *grid, const kerf_split *sharding,
                           const kerf_shape *shape, int device) {
  kerf_box box = {.shape = *shape};
  for (int d = 0; d < shape->rank; d++) {
    if (sharding[d].count == 0) continue;
    share own = {0, sharding[d].units};
    for (int i = 0; i < sharding[d].count; i++) {
      const kerf_grid_axis *axis = &grid->axes[sharding[d].axes[i]];
      own = deal(own, axis->axis.size, coordinate(axis, device));
    }
    int64_t grain = shape->dims[d] / sharding[d].units;
    box.start[d] = own.first * grain;
    box.shape.dims[d] = own.count * grain;
  }
  return box;
}

kerf_box kerf_shard_box(const kerf_mesh *mesh, const kerf_sharding *sharding,
                        const kerf_shape *shape, int device) {
  kerf_box box = {.shape = *shape};
  for (int d = 0; d < shape->rank; d++) {
    const kerf_dim_sharding *dim = &sharding->dims[d];
    if (dim->axis_count == 0) continue;
    int64_t grain = kerf_max(dim->grain, 1);
    share own = {0, shape->dims[d] / grain};
    for (int i = 0; i < dim->axis_count; i++) {
      kerf_grid_axis axis = {.axis = dim->axes[i], .stride = kerf_axis_stride(mesh, dim->axes[i])};
      own = deal(own, axis.axis.size, coordinate(&axis, device));
    }
    box.start[d] = own.first * grain;
    box.shape.dims[d] = own.count * grain;
  }
  return box;
}

kerf_sharding kerf_sharding_of_splits(const kerf_grid *grid, const kerf_split *sharding,
                                      const kerf_shape *shape) {
  kerf_sharding full = {.rank = shape->rank};
  for (int d = 0; d < shape->rank; d++) {
    kerf_dim_sharding *dim = &full.dims[d];
    dim->axis_count = sharding[d].count;
    for (int i = 0; i < dim->axis_count; i++) dim->axes[i] = grid->axes[sharding[d].axes[i]].axis;
    if (dim->axis_count > 0) dim->grain = shape->dims[d] / sharding[d].units;
  }
  return full;
}

kerf_group kerf_group_along(kerf_arena *arena, const kerf_grid *grid, const uint8_t *axes,
                            int count, int device) {
  kerf_group group = {.count = 1};
  int origin = device;
  for (int i = 0; i < count; i++) {
    const kerf_grid_axis *axis = &grid->axes[axes[i]];
    group.count *= axis->axis.size;
    group.self = group.self * axis->axis.size + coordinate(axis, device);
    origin -= coordinate(axis, device) * axis->stride;
  }
  int *devices = KERF_NEW(arena, int, group.count);
  for (int member = 0; member < group.count; member++) {
    devices[member] = origin;
    for (int i = count - 1, rest = member; i >= 0; i--) {
      const kerf_grid_axis *axis = &grid->axes[axes[i]];
      devices[member] += rest % axis->axis.size * axis->stride;
      rest /= axis->axis.size;
    }
  }
  group.devices = devices;
  return group;
}

kerf_group kerf_group_over(kerf_arena *arena, const kerf_grid *grid, kerf_axis_set set,
                           int device) {
  uint8_t axes[KERF_MAX_GRID_AXES];
  int count = 0;
  for (; set; set &= set - 1) axes[count++] = (uint8_t)__builtin_ctzll(set);
  return kerf_group_along(arena, grid, axes, count, device);
}
