// What the transports over a messaging library have in common: rings of slots to and from each
// peer, with the receives posted ahead. The library only has to post a slot and to test it. A peer
// costs memory only once it is used.
#ifndef KERF_COMM_TRANSPORT_WIRE_H
#define KERF_COMM_TRANSPORT_WIRE_H

#include "comm/transport/transport.h"

enum { KERF_WIRE_DEPTH = 16 };  // As many slots each way as any peer needs.

typedef struct kerf_wire_slot {
  kerf_packet *packet;
  size_t bytes;     // To send, or the most to receive; with the packet's header.
  uint64_t number;  // Among the packets to or from this peer.
  int peer;
  bool receiving;
  bool posted;  // The library has it.
} kerf_wire_slot;

typedef struct kerf_wire kerf_wire;

// They report an error with kerf_wire_fail.
typedef struct kerf_wire_ops {
  // Is told of the memory for a peer's packets. May be NULL.
  void (*admit)(kerf_wire *wire, int peer, void *memory, size_t bytes);
  int (*caller)(kerf_wire *wire);  // As the transport's. May be NULL.
  // Starts the transfer. Returns false if the library has no room yet.
  bool (*post)(kerf_wire *wire, kerf_wire_slot *slot);
  // Lets the library make progress, and clears `posted` once the transfer is over.
  void (*test)(kerf_wire *wire, kerf_wire_slot *slot);
  // Lets go of the library. Returns false if it may still touch the slots, which are then leaked.
  bool (*close)(kerf_wire *wire);
} kerf_wire_ops;

// The first member of a library's own structure, which comes from kerf_alloc.
struct kerf_wire {
  kerf_transport transport;
  const kerf_wire_ops *ops;
  int depth;  // Slots in each direction for each peer.
  int peer_count;
  struct kerf_wire_peer *peers;
  kerf_wire_slot *slots;  // Zero for a peer that is not used.
  size_t slot_count;
  bool is_broken;
};

// Fills in a zeroed wire, which must be destroyed as a transport even if this fails.
KERF_MUST_USE kerf_status kerf_wire_init(kerf_wire *wire, const kerf_wire_ops *ops, int peers,
                                         size_t capacity, int max_depth);
// Consumes `status`. `peer` is -1 if it is not known.
void kerf_wire_fail(kerf_wire *wire, int peer, kerf_status status);

#endif
