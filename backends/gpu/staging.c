#include "backends/gpu/staging.h"

#include "base/memory.h"

// A copy costs some 10 microseconds to start, which is 256 KB at PCIe 4's rate.
enum { SMALLEST_CHUNK = 256 << 10, MOST_CHUNKS = 16 };

typedef struct side {
  size_t bytes, chunk;
  size_t moved;  // In this run: bytes that have come down, or that have been queued to go up.
} side;

typedef struct staging {
  kerf_kernel base;
  kerf_device *device;
  side down, up;
  kerf_mark *computed, *chunks[MOST_CHUNKS], *delivered;
  const char *inbox;
  char *result;
} staging;

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static void begin(const kerf_kernel *self, void *const *buffers, KERF_UNUSED void *scratch) {
  staging *s = (staging *)self;
  s->down.moved = s->up.moved = 0;
  s->inbox = buffers[2];
  s->result = buffers[3];
  kerf_device_mark(s->device, KERF_COMPUTE_QUEUE, s->computed);
  if (s->down.bytes) kerf_device_follow(s->device, KERF_DOWNLOAD_QUEUE, *s->computed);
  for (size_t at = 0; at < s->down.bytes; at += s->down.chunk) {
    kerf_device_download(s->device, KERF_DOWNLOAD_QUEUE, (char *)buffers[1] + at,
                         (const char *)buffers[0] + at, smaller(s->down.chunk, s->down.bytes - at));
    kerf_device_mark(s->device, KERF_DOWNLOAD_QUEUE, s->chunks[at / s->down.chunk]);
  }
}

static void send_up(staging *s, size_t received) {
  side *up = &s->up;
  size_t end = smaller(received, up->bytes);
  if (end == up->moved || (end < up->bytes && end - up->moved < up->chunk)) return;
  // Launches from before the start may still be using the result's memory for something else.
  if (up->moved == 0) kerf_device_follow(s->device, KERF_UPLOAD_QUEUE, *s->computed);
  kerf_device_upload(s->device, KERF_UPLOAD_QUEUE, s->result + up->moved, s->inbox + up->moved,
                     end - up->moved);
  up->moved = end;
  if (end == up->bytes) kerf_device_mark(s->device, KERF_UPLOAD_QUEUE, s->delivered);
}

static kerf_status relay(void *context, size_t received, size_t *filled, bool *is_done) {
  staging *s = context;
  side *down = &s->down;
  for (bool reached = true; reached && down->moved < down->bytes;) {
    KERF_TRY(kerf_device_reached(s->device, *s->chunks[down->moved / down->chunk], &reached));
    if (reached) down->moved = smaller(down->moved + down->chunk, down->bytes);
  }
  *filled = down->moved < down->bytes ? down->moved : SIZE_MAX;
  send_up(s, received);
  *is_done = down->moved == down->bytes && s->up.moved == s->up.bytes;
  return *is_done && s->up.bytes ? kerf_device_reached(s->device, *s->delivered, is_done) : NULL;
}

static side side_of(size_t bytes) {
  return (side){bytes, kerf_align_up(bytes / MOST_CHUNKS + 1, SMALLEST_CHUNK)};
}

const kerf_kernel *kerf_gpu_plan_staging(kerf_gpu_code *code, kerf_collective *collective,
                                         size_t operand_bytes, size_t result_bytes) {
  staging *s = KERF_NEW(code->arena, staging, 1);
  *s = (staging){{begin}, code->device, side_of(operand_bytes), side_of(result_bytes)};
  s->computed = kerf_gpu_new_mark(code);
  s->delivered = kerf_gpu_new_mark(code);
  for (size_t at = 0; at < operand_bytes; at += s->down.chunk)
    s->chunks[at / s->down.chunk] = kerf_gpu_new_mark(code);
  if (collective) kerf_collective_set_relay(collective, (kerf_relay){relay, s});
  return &s->base;
}
