#include "comm/transport/ofi.h"

#include <rdma/fi_cm.h>
#include <rdma/fi_tagged.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/shape.h"
#include "comm/transport/fabric.h"
#include "comm/transport/wire.h"

enum {
  // The eager limit of ofi_rxm. With 64 KB, two ranks that swap data get half the rate of the link.
  MESSAGE_BYTES = 16384,
  // A tag is the sender and the packet's number, so no provider has to keep messages in order.
  NUMBER_BITS = 24,
  COMPLETIONS_AT_ONCE = 16,
  STRICT_SEND_QUEUE = 2
};

typedef struct ofi_wire {
  kerf_wire wire;
  kerf_fabric library;
  int rank, size;
  struct fi_info *info;
  struct fid_fabric *fabric;
  struct fid_domain *domain;
  struct fid_av *addresses;
  struct fid_cq *completions;
  struct fid_ep *endpoint;
  bool registers;
  struct fid_mr **regions;       // Of each peer's packets, if the provider wants them registered.
  struct fi_context2 *contexts;  // Of each slot.
  fi_addr_t *peers;
  size_t sends_posted, send_queue;
} ofi_wire;

static kerf_status check(const ofi_wire *ofi, ssize_t result, const char *call) {
  if (result >= 0) return NULL;
  return KERF_ERROR(KERF_COMM, "%s failed on libfabric's provider %s: %s", call,
                    ofi->info->fabric_attr->prov_name, ofi->library.strerror((int)-result));
}

static void fail_with_peer(ofi_wire *ofi, int peer, ssize_t result, const char *call) {
  kerf_wire_fail(&ofi->wire, peer, check(ofi, result, call));
}

static kerf_wire_slot *slot_with(const ofi_wire *ofi, void *context) {
  return &ofi->wire.slots[(struct fi_context2 *)context - ofi->contexts];
}

static void read_error(ofi_wire *ofi) {
  struct fi_cq_err_entry entry = {0};
  if (fi_cq_readerr(ofi->completions, &entry, 0) != 1) return;
  const kerf_wire_slot *slot = entry.op_context ? slot_with(ofi, entry.op_context) : NULL;
  int peer = slot ? slot->peer : -1;
  ofi->sends_posted -= slot && !slot->receiving;
  // Providers differ in the sign.
  fail_with_peer(ofi, peer, entry.err ? -abs(entry.err) : -FI_EOTHER, "a transfer");
}

// This is also what makes progress, for providers that make none by themselves.
static void read_completions(ofi_wire *ofi) {
  struct fi_cq_entry entries[COMPLETIONS_AT_ONCE];
  ssize_t count = fi_cq_read(ofi->completions, entries, KERF_COUNT(entries));
  if (count == -FI_EAVAIL)
    read_error(ofi);
  else if (count < 0 && count != -FI_EAGAIN)
    fail_with_peer(ofi, -1, count, "fi_cq_read");
  for (ssize_t i = 0; i < count; i++) {
    kerf_wire_slot *slot = slot_with(ofi, entries[i].op_context);
    slot->posted = false;
    ofi->sends_posted -= !slot->receiving;
  }
}

static bool ofi_post(kerf_wire *wire, kerf_wire_slot *slot) {
  ofi_wire *ofi = (ofi_wire *)wire;
  uint64_t sender = (uint64_t)(slot->receiving ? slot->peer : ofi->rank);
  uint64_t tag = sender << NUMBER_BITS | slot->number % (UINT64_C(1) << NUMBER_BITS);
  void *key = ofi->registers ? fi_mr_desc(ofi->regions[slot->peer]) : NULL;
  void *context = &ofi->contexts[slot - wire->slots];
  ssize_t result = -FI_EAGAIN;
  if (slot->receiving)
    result =
        fi_trecv(ofi->endpoint, slot->packet, slot->bytes, key, FI_ADDR_UNSPEC, tag, 0, context);
  else if (ofi->sends_posted < ofi->send_queue)
    result = fi_tsend(ofi->endpoint, slot->packet, slot->bytes, key, ofi->peers[slot->peer], tag,
                      context);

  if (result == 0)
    ofi->sends_posted += !slot->receiving;
  else if (result == -FI_EAGAIN)
    read_completions(ofi);
  else
    fail_with_peer(ofi, slot->peer, result, slot->receiving ? "fi_trecv" : "fi_tsend");
  return result == 0;
}

static void ofi_test(kerf_wire *wire, kerf_wire_slot *slot) {
  (void)slot;
  read_completions((ofi_wire *)wire);
}

// Closing the endpoint drops whatever is still posted.
static bool ofi_close(kerf_wire *wire) {
  ofi_wire *ofi = (ofi_wire *)wire;
  if (ofi->endpoint && fi_close(&ofi->endpoint->fid) != 0) return false;
  for (int peer = 0; ofi->regions && peer < ofi->size; peer++)
    if (ofi->regions[peer]) fi_close(&ofi->regions[peer]->fid);
  if (ofi->completions) fi_close(&ofi->completions->fid);
  if (ofi->addresses) fi_close(&ofi->addresses->fid);
  if (ofi->domain) fi_close(&ofi->domain->fid);
  if (ofi->fabric) fi_close(&ofi->fabric->fid);
  ofi->library.freeinfo(ofi->info);
  kerf_free(ofi->contexts);
  kerf_free(ofi->peers);
  kerf_free(ofi->regions);
  return true;
}

static kerf_status register_packets(ofi_wire *ofi, int peer, void *memory, size_t bytes) {
  struct fid_mr **region = &ofi->regions[peer];
  KERF_TRY(check(
      ofi,
      fi_mr_reg(ofi->domain, memory, bytes, FI_SEND | FI_RECV, 0, (uint64_t)peer, 0, region, NULL),
      "fi_mr_reg"));
  if (!(ofi->info->domain_attr->mr_mode & FI_MR_ENDPOINT)) return NULL;
  KERF_TRY(check(ofi, fi_mr_bind(*region, &ofi->endpoint->fid, 0), "fi_mr_bind"));
  return check(ofi, fi_mr_enable(*region), "fi_mr_enable");
}

static void ofi_admit(kerf_wire *wire, int peer, void *memory, size_t bytes) {
  ofi_wire *ofi = (ofi_wire *)wire;
  kerf_status status = ofi->registers ? register_packets(ofi, peer, memory, bytes) : NULL;
  if (status) kerf_wire_fail(wire, -1, status);
}

static const kerf_wire_ops ofi_ops = {
    .admit = ofi_admit, .post = ofi_post, .test = ofi_test, .close = ofi_close};

static kerf_status open_endpoint(ofi_wire *ofi) {
  struct fi_info *info = ofi->info;
  KERF_TRY(check(ofi, ofi->library.fabric(info->fabric_attr, &ofi->fabric, NULL), "fi_fabric"));
  KERF_TRY(check(ofi, fi_domain(ofi->fabric, info, &ofi->domain, NULL), "fi_domain"));
  struct fi_av_attr table = {.type = info->domain_attr->av_type, .count = (size_t)ofi->size};
  KERF_TRY(check(ofi, fi_av_open(ofi->domain, &table, &ofi->addresses, NULL), "fi_av_open"));
  struct fi_cq_attr queue = {.format = FI_CQ_FORMAT_CONTEXT, .size = ofi->wire.slot_count};
  KERF_TRY(check(ofi, fi_cq_open(ofi->domain, &queue, &ofi->completions, NULL), "fi_cq_open"));
  KERF_TRY(check(ofi, fi_endpoint(ofi->domain, info, &ofi->endpoint, NULL), "fi_endpoint"));
  KERF_TRY(check(ofi, fi_ep_bind(ofi->endpoint, &ofi->addresses->fid, 0), "fi_ep_bind"));
  KERF_TRY(check(ofi, fi_ep_bind(ofi->endpoint, &ofi->completions->fid, FI_TRANSMIT | FI_RECV),
                 "fi_ep_bind"));
  return check(ofi, fi_enable(ofi->endpoint), "fi_enable");
}

static kerf_status set_up(ofi_wire *ofi, kerf_ofi_address *address) {
  const char *setting = getenv("KERF_OFI_STRICT");
  bool strict = setting && *setting && strcmp(setting, "0") != 0;
  const struct fi_info *info = ofi->info;
  size_t message = strict ? sizeof(kerf_packet) + KERF_MIN_CAPACITY : MESSAGE_BYTES;
  if (message > info->ep_attr->max_msg_size) message = info->ep_attr->max_msg_size;
  size_t capacity = message - message % KERF_ALIGNMENT - sizeof(kerf_packet);
  // Receives stay posted for each peer in use. That may be all, so all must fit the provider's
  // queue.
  size_t each = info->rx_attr->size / (size_t)ofi->size;  // Some say SIZE_MAX, for no limit.
  int depth = each < KERF_WIRE_DEPTH ? (int)each : KERF_WIRE_DEPTH;
  ofi->send_queue = strict ? STRICT_SEND_QUEUE : info->tx_attr->size;
  KERF_TRY(kerf_wire_init(&ofi->wire, &ofi_ops, ofi->size, capacity, strict ? 1 : depth));
  if (depth == 0)
    return KERF_ERROR(KERF_UNSUPPORTED,
                      "libfabric's provider %s takes %zu receives at once, too few for %d ranks",
                      info->fabric_attr->prov_name, info->rx_attr->size, ofi->size);
  ofi->contexts = kerf_alloc_zeroed(ofi->wire.slot_count * sizeof *ofi->contexts);
  ofi->peers = kerf_alloc((size_t)ofi->size * sizeof *ofi->peers);
  ofi->regions = kerf_alloc_zeroed((size_t)ofi->size * sizeof(struct fid_mr *));
  if (!ofi->contexts || !ofi->peers || !ofi->regions) return kerf_out_of_memory();

  KERF_TRY(open_endpoint(ofi));
  ofi->registers = strict || info->domain_attr->mr_mode & FI_MR_LOCAL;
  *address = (kerf_ofi_address){.format = info->addr_format, .capacity = (uint32_t)capacity};
  snprintf(address->provider, sizeof address->provider, "%s", info->fabric_attr->prov_name);
  size_t length = sizeof address->name;
  return check(ofi, fi_getname(&ofi->endpoint->fid, address->name, &length), "fi_getname");
}

kerf_status kerf_ofi_open(int rank, int size, bool spans_hosts, kerf_ofi_address *address,
                          kerf_transport **out) {
  ofi_wire opened = {.rank = rank, .size = size};
  KERF_TRY(kerf_fabric_load(&opened.library));
  KERF_TRY(kerf_fabric_choose(&opened.library, spans_hosts, size, &opened.info));
  ofi_wire *ofi = kerf_alloc(sizeof *ofi);
  if (!ofi) {
    opened.library.freeinfo(opened.info);
    return kerf_out_of_memory();
  }
  *ofi = opened;
  kerf_status status = set_up(ofi, address);
  if (status)
    kerf_transport_destroy(&ofi->wire.transport);
  else
    *out = &ofi->wire.transport;
  return status;
}

kerf_status kerf_ofi_connect(kerf_transport *transport, const kerf_ofi_address *all) {
  ofi_wire *ofi = (ofi_wire *)transport;
  for (int rank = 0; rank < ofi->size; rank++)
    if (strcmp(all[rank].provider, all[0].provider) != 0 || all[rank].format != all[0].format ||
        all[rank].capacity != all[0].capacity)
      return KERF_ERROR(KERF_INVALID,
                        "ranks 0 and %d set up libfabric differently (providers %s and %s); give "
                        "all of them one setting, as with 'mpirun -x FI_PROVIDER'",
                        rank, all[0].provider, all[rank].provider);
  // One at a time, since addresses may differ in length.
  for (int rank = 0; rank < ofi->size; rank++) {
    if (rank == ofi->rank) continue;
    int inserted = fi_av_insert(ofi->addresses, all[rank].name, 1, &ofi->peers[rank], 0, NULL);
    KERF_TRY(check(ofi, inserted == 0 ? -FI_EADDRNOTAVAIL : inserted, "fi_av_insert"));
  }
  return NULL;
}

void kerf_ofi_remove_file(const kerf_ofi_address *address) {
  static const char prefix[] = "fi_shm://";
  if (strcmp(address->provider, "shm") == 0 && strncmp(address->name, prefix, strlen(prefix)) == 0)
    shm_unlink(address->name + strlen(prefix));
}
