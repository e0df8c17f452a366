#include "formats/tensors/stored.h"

#include <string.h>

#include "base/map.h"
#include "base/memory.h"

enum {
  // Short runs, as in a slice of columns, are picked out of reads of this size.
  WINDOW_BYTES = 2 << 20,
  // A run this long is worth a read of its own, and so is one this far from the next.
  LONG_BYTES = 256 << 10
};

// A box as runs of bytes, in the order in which the file holds them.
typedef struct runs {
  kerf_shape outer;                                                 // Has an element for each run.
  int64_t file_strides[KERF_MAX_RANK], out_strides[KERF_MAX_RANK];  // In bytes.
  int64_t first, end;                                               // In the extent's content.
  int64_t bytes;                                                    // Of each.
} runs;

static runs runs_of(const kerf_stored *stored, const kerf_box *box) {
  const kerf_shape *shape = &stored->type.shape;
  int64_t size = (int64_t)kerf_dtype_size(stored->type.dtype), out_strides[KERF_MAX_RANK];
  kerf_shape_strides(&box->shape, out_strides);
  runs r = {.outer.rank = shape->rank, .first = stored->start, .bytes = size};
  int64_t stride = size, span = size;
  for (int at = shape->rank - 1; at >= 0; at--) {
    int d = stored->column_major ? shape->rank - 1 - at : at;
    r.outer.dims[at] = box->shape.dims[d];
    r.file_strides[at] = stride;
    r.out_strides[at] = out_strides[d] * size;
    r.first += box->start[d] * stride;
    span += (box->shape.dims[d] - 1) * stride;
    stride *= shape->dims[d];
  }
  r.end = r.first + span;
  for (; r.outer.rank > 0; r.outer.rank--) {
    int last = r.outer.rank - 1;
    bool contiguous = r.file_strides[last] == r.bytes && r.out_strides[last] == r.bytes;
    if (!contiguous && r.outer.dims[last] != 1) break;
    r.bytes *= r.outer.dims[last];
  }
  return r;
}

typedef struct window {
  char *data;  // NULL if each run is read by itself.
  int64_t start, end;
} window;

// Copies `bytes` at `offset`, and moves the window on as needed, but never past `limit`.
static kerf_status pick(kerf_file_stream *stream, window *w, int64_t limit, int64_t offset,
                        char *out, int64_t bytes) {
  while (bytes > 0) {
    if (offset >= w->end) {
      w->start = offset;
      w->end = kerf_min(offset + WINDOW_BYTES, limit);
      KERF_TRY(kerf_stream_read(stream, w->start, w->data, w->end - w->start));
    }
    int64_t part = kerf_min(bytes, w->end - offset);
    memcpy(out, w->data + (offset - w->start), part);
    offset += part, out += part, bytes -= part;
  }
  return NULL;
}

static kerf_status read_runs(kerf_file_stream *stream, window *w, const runs *r, char *out) {
  int64_t index[KERF_MAX_RANK] = {0};
  do {
    int64_t from = r->first, to = 0;
    for (int d = 0; d < r->outer.rank; d++) {
      from += index[d] * r->file_strides[d];
      to += index[d] * r->out_strides[d];
    }
    KERF_TRY(w->data ? pick(stream, w, r->end, from, out + to, r->bytes)
                     : kerf_stream_read(stream, from, out + to, r->bytes));
  } while (kerf_shape_next(&r->outer, index));
  return NULL;
}

// Puts elements in the form that kerf computes on.
static void normalize(const kerf_stored *stored, unsigned char *data, int64_t count) {
  int size = kerf_dtypes[stored->type.dtype].size;
  if (stored->type.dtype == KERF_BOOL)
    for (int64_t i = 0; i < count; i++) data[i] = data[i] != 0;
  if (!stored->big_endian) return;
  for (int64_t i = 0; i < count; i++, data += size) {
    uint64_t swapped = __builtin_bswap64(kerf_little_endian(data, size)) >> (64 - 8 * size);
    memcpy(data, &swapped, size);
  }
}

kerf_status kerf_stored_usable(const kerf_stored *stored) {
  if (!stored->foreign_dtype) return NULL;
  return KERF_ERROR_IN(stored->extent.file->path, KERF_UNSUPPORTED,
                       "tensor '%s' has the element type %s, which kerf does not support",
                       stored->name, stored->foreign_dtype);
}

static kerf_status read_box(const kerf_variable *self, const kerf_box *box, void *out) {
  const kerf_stored *stored = self->source;
  KERF_TRY(kerf_stored_usable(stored));
  int64_t count = kerf_shape_count(&box->shape);
  if (count == 0) return NULL;
  runs r = runs_of(stored, box);
  window w = {0};
  if (r.outer.rank > 0 && r.file_strides[r.outer.rank - 1] < LONG_BYTES) {
    w.data = kerf_alloc(kerf_min(WINDOW_BYTES, r.end - r.first));
    if (!w.data) return kerf_out_of_memory();
  }
  kerf_file_stream stream = {.extent = &stored->extent};
  kerf_status status = read_runs(&stream, &w, &r, out);
  kerf_stream_close(&stream);
  kerf_free(w.data);
  if (!status) normalize(stored, out, count);
  return status;
}

static kerf_status identify(const kerf_variable *self, uint64_t *out) {
  const kerf_stored *stored = self->source;
  KERF_TRY(kerf_stored_usable(stored));
  int64_t place[] = {stored->extent.offset, stored->start};
  *out = kerf_hash(stored->extent.file->origin, place, sizeof place);
  return NULL;
}

kerf_variable kerf_stored_variable(kerf_arena *arena, const kerf_stored *stored) {
  kerf_text_file *place = KERF_NEW(arena, kerf_text_file, 1);
  place->path = stored->extent.file->path;
  return (kerf_variable){.name = stored->name,
                         .type = stored->type,
                         .loc.file = place,
                         .read = read_box,
                         .identify = identify,
                         .source = stored,
                         .reads_in_parts = !stored->extent.has_crc && !stored->column_major};
}
