// A merge sort in which each element finds its own place, with a launch for each level. A run drops
// what falls past the wanted count, so the levels of a top-k soon get small.
#include "kernels/gpu/order.h"

enum { FIRST_RUN = 64 };

static const char count_text[] =
    "const ix row = index / $columns * $columns, own = index - row, start = own / $run * $run;\n"
    "const u64 key = $keys[index];\n"
    "ix place = start;\n"
    "for (ix other = start; other < LEAST(start + $run, $columns); other++)\n"
    "place += $keys[row + other] < key || ($keys[row + other] == key && other < own);\n"
    "$to[row + place] = own;\n";

// Of equal keys, those of the earlier run go first.
static const char merge_text[] =
    "const ix nth = index % $held, run = index / $held % $runs;\n"
    "const ix row = index / $held / $runs * $columns, other = (run ^ 1) * $run;\n"
    "if (run * $run + nth >= $columns) continue;\n"
    "const ix own = $from[row + run * $run + nth];\n"
    "const u64 key = $keys[row + own];\n"
    "ix low = 0, high = MOST(LEAST($columns - other, $held), 0);\n"
    "for (ix middle; low < high;) {\n"
    "middle = (low + high) / 2;\n"
    "const u64 found = $keys[row + $from[row + other + middle]];\n"
    "if (found < key || (found == key && run % 2)) low = middle + 1;\n"
    "else high = middle;\n"
    "}\n"
    "if (nth + low < $kept) $to[row + run / 2 * 2 * $run + nth + low] = own;\n";

kerf_gpu_ordering kerf_gpu_new_ordering(kerf_gpu_printer *p, int64_t rows, int64_t columns,
                                        int64_t kept) {
  kerf_gpu_ordering o = {rows, columns, kept,
                         kerf_gpu_add_scratch(p, "u64", sizeof(uint64_t), rows * columns)};
  for (int i = 0; i < 2; i++)
    o.indices[i] = kerf_gpu_add_scratch(p, "i32", sizeof(int32_t), rows * columns);
  return o;
}

const char *kerf_gpu_print_ordering(kerf_gpu_printer *p, const kerf_gpu_ordering *o) {
  kerf_gpu_end_map(
      p, "sort", o->rows * o->columns,
      KERF_GPU_FILL(p, count_text, {"columns", .number = o->columns}, {"run", .number = FIRST_RUN},
                    {"keys", o->keys}, {"to", o->indices[0]}));
  int side = 0;
  for (int64_t run = FIRST_RUN; run < o->columns; run *= 2, side ^= 1) {
    int64_t held = kerf_min(run, o->kept), runs = kerf_ceil_div(o->columns, run);
    kerf_gpu_end_map(
        p, "merge", o->rows * runs * held,
        KERF_GPU_FILL(p, merge_text, {"columns", .number = o->columns}, {"run", .number = run},
                      {"held", .number = held}, {"runs", .number = runs},
                      {"kept", .number = o->kept}, {"keys", o->keys}, {"from", o->indices[side]},
                      {"to", o->indices[!side]}));
  }
  return o->indices[side];
}
