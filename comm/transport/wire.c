#include "comm/transport/wire.h"

#include "base/shape.h"

enum {
  MIN_DEPTH = 2,
  MEMORY_BUDGET = 8 << 20,  // Rings grow shallower to keep all slots near this.
  USUAL_PEERS = 32          // A rank seldom talks to more, however many there are.
};

// One direction of one peer. Packets are counted from the first: finished <= posted <= ready.
typedef struct kerf_wire_lane {
  kerf_wire_slot *slots;
  uint64_t ready;     // Filled, for a send; free to be filled, for a receive.
  uint64_t posted;    // Given to the library.
  uint64_t finished;  // Gone, for a send; released, for a receive.
} kerf_wire_lane;

typedef struct kerf_wire_peer {
  kerf_wire_lane outgoing, incoming;
  char *memory;  // Of its packets.
  bool is_broken;
} kerf_wire_peer;

static void admit(kerf_wire *wire, int number) {
  kerf_wire_peer *peer = &wire->peers[number];
  size_t stride = sizeof(kerf_packet) + wire->transport.capacity, depth = (size_t)wire->depth;
  peer->memory = kerf_alloc(2 * depth * stride);
  if (!peer->memory) {
    kerf_wire_fail(wire, -1, kerf_out_of_memory());
    return;
  }
  kerf_wire_slot *slots = &wire->slots[2 * depth * (size_t)number];
  for (size_t i = 0; i < 2 * depth; i++)
    slots[i] = (kerf_wire_slot){.packet = (kerf_packet *)(peer->memory + i * stride),
                                .bytes = stride,
                                .peer = number,
                                .receiving = i >= depth};
  peer->outgoing.slots = slots;
  peer->incoming = (kerf_wire_lane){slots + depth, .ready = depth};
  if (wire->ops->admit) wire->ops->admit(wire, number, peer->memory, 2 * depth * stride);
}

static bool is_broken(const kerf_wire *wire, int peer) {
  return wire->is_broken || wire->peers[peer].is_broken;
}

static bool is_open(kerf_wire *wire, int peer) {
  if (!wire->peers[peer].memory && !wire->is_broken) admit(wire, peer);
  return !is_broken(wire, peer);
}

static kerf_wire_lane *outgoing(kerf_wire *wire, int peer) { return &wire->peers[peer].outgoing; }
static kerf_wire_lane *incoming(kerf_wire *wire, int peer) { return &wire->peers[peer].incoming; }

static kerf_wire_slot *slot_of(const kerf_wire *wire, const kerf_wire_lane *lane, uint64_t number) {
  return &lane->slots[number % (uint64_t)wire->depth];
}

static void post_ready(kerf_wire *wire, kerf_wire_lane *lane) {
  for (; lane->posted < lane->ready; lane->posted++) {
    kerf_wire_slot *slot = slot_of(wire, lane, lane->posted);
    slot->number = lane->posted;
    if (is_broken(wire, slot->peer) || !wire->ops->post(wire, slot)) return;
    slot->posted = true;
  }
}

// The oldest unfinished slot, if its transfer is over.
static kerf_wire_slot *oldest_if_over(kerf_wire *wire, const kerf_wire_lane *lane) {
  if (lane->finished == lane->posted) return NULL;
  kerf_wire_slot *slot = slot_of(wire, lane, lane->finished);
  if (slot->posted && !is_broken(wire, slot->peer)) wire->ops->test(wire, slot);
  return slot->posted || is_broken(wire, slot->peer) ? NULL : slot;
}

static int wire_backlog(kerf_transport *self, int peer) {
  kerf_wire *wire = (kerf_wire *)self;
  kerf_wire_lane *lane = outgoing(wire, peer);
  post_ready(wire, lane);
  while (oldest_if_over(wire, lane)) lane->finished++;
  return (int)(lane->ready - lane->finished);
}

static unsigned char *wire_reserve(kerf_transport *self, int peer, size_t bytes) {
  (void)bytes;
  kerf_wire *wire = (kerf_wire *)self;
  if (!is_open(wire, peer)) return NULL;
  kerf_wire_lane *lane = outgoing(wire, peer);
  bool looks_full = lane->ready - lane->finished == (uint64_t)wire->depth;
  if (looks_full && wire_backlog(self, peer) == wire->depth) return NULL;
  return (unsigned char *)(slot_of(wire, lane, lane->ready)->packet + 1);
}

static void wire_send(kerf_transport *self, int peer, const kerf_label *label) {
  kerf_wire *wire = (kerf_wire *)self;
  kerf_wire_lane *lane = outgoing(wire, peer);
  kerf_wire_slot *slot = slot_of(wire, lane, lane->ready++);
  *slot->packet = (kerf_packet){*label, sizeof(kerf_packet)};
  slot->bytes = sizeof(kerf_packet) + label->bytes;
  post_ready(wire, lane);
}

static const kerf_packet *wire_peek(kerf_transport *self, int peer) {
  kerf_wire *wire = (kerf_wire *)self;
  if (!is_open(wire, peer)) return NULL;
  post_ready(wire, incoming(wire, peer));
  post_ready(wire, outgoing(wire, peer));  // What we wait for may be the answer to these.
  kerf_wire_slot *slot = oldest_if_over(wire, incoming(wire, peer));
  return slot ? slot->packet : NULL;
}

static void wire_release(kerf_transport *self, int peer) {
  kerf_wire *wire = (kerf_wire *)self;
  kerf_wire_lane *lane = incoming(wire, peer);
  lane->finished++;
  lane->ready++;
  post_ready(wire, lane);
}

static int wire_caller(kerf_transport *self) {
  kerf_wire *wire = (kerf_wire *)self;
  return wire->ops->caller(wire);
}

static void wire_destroy(kerf_transport *self) {
  kerf_wire *wire = (kerf_wire *)self;
  if (wire->ops->close(wire))
    for (int peer = 0; peer < wire->peer_count; peer++) kerf_free(wire->peers[peer].memory);
  kerf_free(wire->slots);
  kerf_free(wire->peers);
  kerf_free(wire);
}

static const kerf_transport_ops wire_ops = {.reserve = wire_reserve,
                                            .send = wire_send,
                                            .backlog = wire_backlog,
                                            .peek = wire_peek,
                                            .release = wire_release,
                                            .caller = wire_caller,
                                            .destroy = wire_destroy};

kerf_status kerf_wire_init(kerf_wire *wire, const kerf_wire_ops *ops, int peers, size_t capacity,
                           int max_depth) {
  wire->transport = (kerf_transport){.ops = &wire_ops, .capacity = capacity};
  wire->ops = ops;
  int64_t round = 2 * kerf_min(peers, USUAL_PEERS) * (int64_t)(sizeof(kerf_packet) + capacity);
  wire->depth = (int)kerf_min(max_depth, kerf_max(MIN_DEPTH, MEMORY_BUDGET / round));
  size_t slot_count = 2 * (size_t)peers * (size_t)wire->depth;
  wire->peers = kerf_alloc_zeroed((size_t)peers * sizeof(kerf_wire_peer));
  wire->slots = kerf_alloc_zeroed(slot_count * sizeof(kerf_wire_slot));
  if (!wire->peers || !wire->slots) return kerf_out_of_memory();
  wire->peer_count = peers;
  wire->slot_count = slot_count;
  return NULL;
}

void kerf_wire_fail(kerf_wire *wire, int peer, kerf_status status) {
  *(peer < 0 ? &wire->is_broken : &wire->peers[peer].is_broken) = true;
  if (!wire->transport.failure || peer < 0) wire->transport.failed_peer = peer;
  wire->transport.failure = kerf_status_first(wire->transport.failure, status);
}
