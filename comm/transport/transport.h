// A transport carries packets to each peer, in order, through slots of its own.
//
// It never sees a caller's buffer. So nothing is registered or allocated after a peer's first
// packet, a reduction can read a packet where it lies, and a failure leaves no buffer on loan. No
// call blocks.
#ifndef KERF_COMM_TRANSPORT_TRANSPORT_H
#define KERF_COMM_TRANSPORT_TRANSPORT_H

#include <stdalign.h>
#include <stdatomic.h>

#include "base/memory.h"
#include "base/status.h"

// Which message a packet is part of.
typedef struct kerf_message_id {
  int32_t channel, tag;
  int32_t from, to;  // Devices.
} kerf_message_id;

typedef struct kerf_label {
  kerf_message_id address;
  uint64_t message_bytes;  // Of all the packets of the message.
  uint64_t bytes;
} kerf_label;

typedef struct kerf_packet {
  alignas(KERF_ALIGNMENT) kerf_label label;
  ptrdiff_t data_offset;   // From this header: a pointer would differ between processes.
  _Atomic uint64_t stamp;  // For the transport's own use.
} kerf_packet;

static inline const unsigned char *kerf_packet_data(const kerf_packet *packet) {
  return (const unsigned char *)packet + packet->data_offset;
}

// Every transport for collectives takes packets of this many bytes.
enum { KERF_MIN_CAPACITY = 8192 };

typedef struct kerf_transport kerf_transport;

typedef struct kerf_transport_ops {
  // Where to write a packet of up to `bytes`, or NULL while there is no room. `send` comes next.
  unsigned char *(*reserve)(kerf_transport *self, int peer, size_t bytes);
  void (*send)(kerf_transport *self, int peer, const kerf_label *label);
  // How many sent packets need more calls to this transport before they have left.
  int (*backlog)(kerf_transport *self, int peer);
  // The oldest packet from `peer`, or NULL. It stays valid, and the oldest, until `release`.
  const kerf_packet *(*peek)(kerf_transport *self, int peer);
  void (*release)(kerf_transport *self, int peer);
  // A peer with a packet that has not been read, or -1. Only a transport for heartbeats needs it.
  int (*caller)(kerf_transport *self);
  void (*destroy)(kerf_transport *self);
} kerf_transport_ops;

struct kerf_transport {
  const kerf_transport_ops *ops;
  size_t capacity;         // The most data in a packet; a multiple of KERF_ALIGNMENT.
  bool has_cheap_packets;  // A packet costs next to nothing beyond its bytes.
  kerf_status failure;     // The first error. The caller may take it.
  int failed_peer;         // Nothing moves to or from that peer any more; -1 is all of them.
};

// NULL is fine.
static inline void kerf_transport_destroy(kerf_transport *transport) {
  if (!transport) return;
  kerf_status_free(transport->failure);
  transport->ops->destroy(transport);
}

#endif
