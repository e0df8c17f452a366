#include "comm/link.h"

#include <string.h>

#include "base/shape.h"

_Static_assert((int)KERF_EAGER_BYTES <= (int)KERF_MIN_CAPACITY, "an eager message is one packet");

kerf_message_id kerf_step_address(const kerf_collective *collective, const kerf_comm_step *step) {
  bool sends = step->plan.kind == KERF_COMM_SEND;
  return (kerf_message_id){.channel = collective->channel,
                           .tag = step->plan.tag,
                           .from = sends ? collective->device : step->device,
                           .to = sends ? step->device : collective->device};
}

static kerf_comm_step *find_end(const kerf_world *world, kerf_message_id address, bool sending) {
  int device = sending ? address.from : address.to, peer = sending ? address.to : address.from;
  kerf_collective *collective = world->started;
  while (collective && (collective->channel != address.channel || collective->device != device))
    collective = collective->next;
  if (!collective) return NULL;
  for (int i = collective->first_open; i < collective->step_count; i++) {
    kerf_comm_step *step = &collective->steps[i];
    if (step->device == peer && step->plan.tag == address.tag &&
        (step->plan.kind == KERF_COMM_SEND) == sending)
      return step;
  }
  return NULL;
}

// An end that is already served means that the peer is at its next collective on this channel.
kerf_comm_step *kerf_find_receiver(const kerf_world *world, kerf_message_id address) {
  kerf_comm_step *step = find_end(world, address, false);
  return step && step->done < step->plan.bytes ? step : NULL;
}

kerf_comm_step *kerf_find_sender(const kerf_world *world, kerf_message_id address) {
  kerf_comm_step *step = find_end(world, address, true);
  return step && !step->granted ? step : NULL;
}

bool kerf_step_matches(kerf_world *world, const kerf_comm_step *step, size_t bytes) {
  if (step->plan.bytes == bytes) return true;
  kerf_world_fail(world, KERF_ERROR(KERF_INTERNAL,
                                    "the members of a collective disagree: a message is %zu bytes "
                                    "here, but %zu for device %d",
                                    step->plan.bytes, bytes, step->device));
  return false;
}

// The stash holds labels, each followed by its data.
static void stash_put(kerf_world *world, const kerf_packet *packet) {
  kerf_stash *stash = &world->stash;
  kerf_label head = packet->label;
  size_t needed = stash->used + sizeof head + head.bytes;
  if (needed > stash->capacity) {
    unsigned char *larger = kerf_alloc(2 * needed);
    if (!larger) {
      kerf_world_fail(world, kerf_out_of_memory());
      return;
    }
    memcpy(larger, stash->memory, stash->used);
    kerf_free(stash->memory);
    *stash = (kerf_stash){larger, stash->used, 2 * needed};
  }
  memcpy(stash->memory + stash->used, &head, sizeof head);
  memcpy(stash->memory + stash->used + sizeof head, kerf_packet_data(packet), head.bytes);
  stash->used = needed;
}

// Takes the oldest packet with this address, if there is one, and copies its data to the step.
static bool stash_take(kerf_world *world, kerf_message_id address, kerf_comm_step *step) {
  kerf_stash *stash = &world->stash;
  for (size_t at = 0; at < stash->used;) {
    kerf_label head;
    memcpy(&head, stash->memory + at, sizeof head);
    size_t next = at + sizeof head + head.bytes;
    if (memcmp(&head.address, &address, sizeof address) == 0) {
      if (kerf_step_matches(world, step, head.message_bytes) && head.bytes > 0)
        memcpy(step->data, stash->memory + at + sizeof head, head.bytes);
      memmove(stash->memory + at, stash->memory + next, stash->used - next);
      stash->used -= next - at;
      return true;
    }
    at = next;
  }
  return false;
}

void kerf_link_open(kerf_collective *collective, kerf_comm_step *step) {
  bool sends = step->plan.kind == KERF_COMM_SEND;
  step->granted = step->plan.bytes <= KERF_EAGER_BYTES;
  if (sends && step->granted) return;
  if (!stash_take(collective->world, kerf_step_address(collective, step), step))
    step->link->expected++;
  else if (sends)
    step->granted = true;
  else
    step->done = step->plan.bytes;
}

static bool send_packet(const kerf_collective *collective, const kerf_comm_step *step,
                        size_t bytes) {
  kerf_peer_link *link = step->link;
  unsigned char *data = link->transport->ops->reserve(link->transport, link->peer, bytes);
  if (!data) return false;
  if (bytes > 0) memcpy(data, step->data + step->done, bytes);
  kerf_label label = {kerf_step_address(collective, step), step->plan.bytes, bytes};
  link->transport->ops->send(link->transport, link->peer, &label);
  link->sent++;
  return true;
}

// The receiver reads one packet while the sender writes the next. On Zen 2, an all-reduce of 32 KB
// takes 6.5 us in four packets and 8.6 in one, and large ones are 3% faster in 64 KB than in 32.
static size_t packet_bytes(const kerf_transport *transport, size_t message_bytes) {
  enum { PACKETS = 8 };
  if (!transport->has_cheap_packets) return transport->capacity;
  int64_t units = kerf_max((int64_t)(message_bytes / PACKETS / KERF_MIN_CAPACITY), 1);
  return (size_t)kerf_min(units * KERF_MIN_CAPACITY, (int64_t)transport->capacity);
}

bool kerf_link_send(kerf_collective *collective, kerf_comm_step *step) {
  size_t most = packet_bytes(step->link->transport, step->plan.bytes);
  size_t bytes = step->plan.bytes - step->done;
  if (bytes > most) bytes = most - most % collective->element_size;
  if (!step->granted || *step->ready < step->done + bytes) return false;
  if (!send_packet(collective, step, bytes)) return false;
  step->done += bytes;
  step->last_packet = step->link->sent;
  collective->world->sent_bytes += bytes;
  return true;
}

bool kerf_link_grant(kerf_collective *collective, kerf_comm_step *step) {
  if (step->granted) return false;
  step->granted = send_packet(collective, step, 0);
  return step->granted;
}

uint64_t kerf_link_departed(const kerf_peer_link *link) {
  return link->sent - (uint64_t)link->transport->ops->backlog(link->transport, link->peer);
}

void kerf_link_let_go(kerf_peer_link *link) {
  if (link->holder) link->holder->held = NULL;
  link->holder = NULL;
  link->transport->ops->release(link->transport, link->peer);
}

static void deliver(kerf_peer_link *link, kerf_comm_step *step, const kerf_packet *packet) {
  if (step->plan.kind == KERF_COMM_SEND) {
    step->granted = true;
    link->expected--;
    return;
  }
  if (step->plan.kind == KERF_COMM_OPERAND) {
    link->holder = step;
    step->held = kerf_packet_data(packet);
    step->held_from = step->done;
  } else {
    memcpy(step->data + step->done, kerf_packet_data(packet), packet->label.bytes);
  }
  step->done += packet->label.bytes;
  if (step->done == step->plan.bytes) link->expected--;
}

static void park(kerf_peer_link *link) {
  kerf_comm_step *step = link->holder;
  memcpy(step->data + step->held_from, step->held, step->done - step->held_from);
  kerf_link_let_go(link);
}

bool kerf_link_receive(kerf_world *world, kerf_peer_link *link, bool patient) {
  if (link->holder) {
    bool parks = !patient && link->holder->data;  // Without room, it awaits only a relay.
    if (parks) park(link);
    return parks;
  }
  if (link->expected == 0) return false;
  const kerf_packet *packet = link->transport->ops->peek(link->transport, link->peer);
  if (!packet) return false;
  link->received++;
  kerf_comm_step *step = packet->label.bytes == 0
                             ? kerf_find_sender(world, packet->label.address)
                             : kerf_find_receiver(world, packet->label.address);
  if (!step)
    stash_put(world, packet);
  else if (kerf_step_matches(world, step, packet->label.message_bytes))
    deliver(link, step, packet);
  if (!link->holder) kerf_link_let_go(link);
  return true;
}
