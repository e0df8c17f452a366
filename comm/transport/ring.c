// A receiver keeps the buffer that it has just read, and sends its own next packet in it. A cache
// line then carries data each time that it moves between cores, where a plain ring moves it back
// empty. Between two core complexes of an AMD Zen 3, that made a 1 MB exchange 2.5 times as fast.
#include "comm/transport/ring.h"

#include <string.h>

#include "base/shape.h"

enum {
  BUFFERS = 8,  // That each end starts with.
  // An end keeps at most this many more than the other does, and hands the rest back. So neither
  // runs out while the other is reading, and neither has more than ENTRIES packets in flight.
  MAX_SURPLUS = 4,
  ENTRIES = 16,
  TINY_BYTES = 1024,  // A packet up to this size leaves most of its buffer in the other's cache.
  MAX_CAPACITY = 65536,
  BYTES_PER_SENDER = 1 << 20,  // Packets shrink to keep a sender's buffers near this.
};

// One direction of a pair. Its sender's first buffers follow it.
typedef struct ring {
  kerf_packet packets[ENTRIES];  // One is there once its stamp is its number, from 1.
  // The receiver writes the rest.
  _Atomic uint64_t kept, returned;
  ptrdiff_t returns[ENTRIES];  // Buffers, as offsets from the ring.
} ring;

typedef struct ring_pair {
  ring *outgoing, *incoming;
  uint64_t sent, received, kept, returned, reclaimed;
  uint64_t peer_kept;  // As last read. Reading it again costs a cache miss.
  int owned;
  unsigned char *buffers[BUFFERS + MAX_SURPLUS];  // A stack: the last is the warmest.
} ring_pair;

typedef struct rings {
  kerf_transport transport;
  kerf_ring_memory memory;
  size_t bytes;
  int peers;
  ring_pair pairs[];
} rings;

static size_t ring_bytes(size_t capacity) { return sizeof(ring) + BUFFERS * capacity; }

static void reclaim(ring_pair *pair) {
  ring *out = pair->outgoing;
  uint64_t returned = atomic_load_explicit(&out->returned, memory_order_acquire);
  for (; pair->reclaimed < returned; pair->reclaimed++)
    pair->buffers[pair->owned++] = (unsigned char *)out + out->returns[pair->reclaimed % ENTRIES];
}

static unsigned char *ring_reserve(kerf_transport *self, int peer, size_t bytes) {
  ring_pair *pair = &((rings *)self)->pairs[peer];
  if (pair->owned == 0) reclaim(pair);
  if (pair->owned == 0) return NULL;
  if (bytes <= TINY_BYTES) {
    unsigned char *coldest = pair->buffers[0];
    memmove(pair->buffers, pair->buffers + 1, (size_t)(pair->owned - 1) * sizeof *pair->buffers);
    pair->buffers[pair->owned - 1] = coldest;
  }
  return pair->buffers[pair->owned - 1];
}

static void ring_send(kerf_transport *self, int peer, const kerf_label *label) {
  ring_pair *pair = &((rings *)self)->pairs[peer];
  kerf_packet *packet = &pair->outgoing->packets[pair->sent++ % ENTRIES];
  packet->label = *label;
  packet->data_offset = pair->buffers[--pair->owned] - (unsigned char *)packet;
  atomic_store_explicit(&packet->stamp, pair->sent, memory_order_release);
}

static int ring_backlog(kerf_transport *self, int peer) {
  (void)self;
  (void)peer;
  return 0;
}

static const kerf_packet *ring_peek(kerf_transport *self, int peer) {
  ring_pair *pair = &((rings *)self)->pairs[peer];
  kerf_packet *packet = &pair->incoming->packets[pair->received % ENTRIES];
  bool there = atomic_load_explicit(&packet->stamp, memory_order_acquire) == pair->received + 1;
  return there ? packet : NULL;
}

static int ring_caller(kerf_transport *self) {
  rings *all = (rings *)self;
  for (int peer = 0; peer < all->peers; peer++)
    if (all->pairs[peer].incoming && !all->pairs[peer].received && ring_peek(self, peer))
      return peer;
  return -1;
}

static bool may_keep(ring_pair *pair) {
  if (pair->kept >= pair->peer_kept + MAX_SURPLUS)
    pair->peer_kept = atomic_load_explicit(&pair->outgoing->kept, memory_order_acquire);
  return pair->kept < pair->peer_kept + MAX_SURPLUS;
}

static void ring_release(kerf_transport *self, int peer) {
  ring_pair *pair = &((rings *)self)->pairs[peer];
  ring *in = pair->incoming;
  kerf_packet *packet = &in->packets[pair->received++ % ENTRIES];
  unsigned char *buffer = (unsigned char *)packet + packet->data_offset;
  if (may_keep(pair)) {
    int at = packet->label.bytes <= TINY_BYTES ? 0 : pair->owned;
    memmove(pair->buffers + at + 1, pair->buffers + at,
            (size_t)(pair->owned++ - at) * sizeof *pair->buffers);
    pair->buffers[at] = buffer;
    atomic_store_explicit(&in->kept, ++pair->kept, memory_order_release);
  } else {
    in->returns[pair->returned % ENTRIES] = buffer - (unsigned char *)in;
    atomic_store_explicit(&in->returned, ++pair->returned, memory_order_release);
  }
}

static void ring_destroy(kerf_transport *self) {
  rings *all = (rings *)self;
  all->memory.let_go(all->memory.start, all->bytes);
  kerf_free(all);
}

static const kerf_transport_ops ring_ops = {.reserve = ring_reserve,
                                            .send = ring_send,
                                            .backlog = ring_backlog,
                                            .peek = ring_peek,
                                            .release = ring_release,
                                            .caller = ring_caller,
                                            .destroy = ring_destroy};

size_t kerf_rings_capacity(int peers) {
  int64_t share = BYTES_PER_SENDER / BUFFERS / kerf_max(peers - 1, 1);
  share -= share % KERF_MIN_CAPACITY;
  return (size_t)kerf_max(KERF_MIN_CAPACITY, kerf_min(share, MAX_CAPACITY));
}

size_t kerf_rings_bytes(int peers, size_t capacity) {
  return (size_t)peers * (size_t)(peers - 1) * ring_bytes(capacity);
}

static ring *ring_between(const rings *all, int peers, int from, int to) {
  size_t index = (size_t)to * (size_t)(peers - 1) + (size_t)(from - (from > to));
  return (ring *)((char *)all->memory.start + index * ring_bytes(all->transport.capacity));
}

kerf_status kerf_rings_open(kerf_ring_memory memory, int peers, int self, size_t capacity,
                            kerf_transport **out) {
  size_t bytes = kerf_rings_bytes(peers, capacity);
  rings *all = kerf_alloc_zeroed(sizeof *all + (size_t)peers * sizeof(ring_pair));
  if (!all) {
    memory.let_go(memory.start, bytes);
    return kerf_out_of_memory();
  }
  all->transport =
      (kerf_transport){.ops = &ring_ops, .capacity = capacity, .has_cheap_packets = true};
  all->memory = memory;
  all->bytes = bytes;
  all->peers = peers;
  for (int peer = 0; peer < peers; peer++) {
    if (peer == self) continue;
    ring_pair *pair = &all->pairs[peer];
    pair->outgoing = ring_between(all, peers, self, peer);
    pair->incoming = ring_between(all, peers, peer, self);
    for (size_t i = 0; i < BUFFERS; i++)
      pair->buffers[pair->owned++] = (unsigned char *)(pair->outgoing + 1) + i * capacity;
  }
  *out = &all->transport;
  return NULL;
}

// Private memory ends with the count of its users.
static atomic_int *users_of(void *start, size_t bytes) {
  return (atomic_int *)((char *)start + bytes);
}

static void let_go_private(void *start, size_t bytes) {
  if (atomic_fetch_sub(users_of(start, bytes), 1) == 1) kerf_free(start);
}

kerf_status kerf_rings_open_private(int peers, size_t capacity, kerf_transport **out) {
  size_t bytes = kerf_rings_bytes(peers, capacity);
  kerf_ring_memory memory = {kerf_alloc_zeroed(bytes + sizeof(atomic_int)), let_go_private};
  if (!memory.start) return kerf_out_of_memory();
  atomic_init(users_of(memory.start, bytes), peers);
  kerf_status status = NULL;
  for (int self = 0; self < peers; self++)
    status = kerf_status_first(status, kerf_rings_open(memory, peers, self, capacity, &out[self]));
  return status;
}
