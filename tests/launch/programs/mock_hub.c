// A stand-in for the Hugging Face hub on a port of the loopback, with a second port as its store of
// large files. It ends when its parent does.
//
// usage: mock_hub, in a folder that has these:
//   files/FILE, etags/FILE   the one repository, org/name
//   commit                   what `main` and `refs/pr/1` are
//   token                    if it is there, the hub wants it
//   listing                  if it is there, the answer of the API that lists the files
//   limit                    if it is there, the next request is told to wait a second
//   fault                    if it is there, how to misbehave; see `has_fault`
// It writes the hub's port to `port`, and to `log` a line for each request:
//   hub|store METHOD PATH from=OFFSET token=TOKEN
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { HUB, STORE, SIZE = 512, LARGEST_FILE = 1 << 22 };

typedef struct request {
  int side, socket, store_port;
  char method[SIZE], path[SIZE], token[SIZE];
  long from;
} request;

// Returns the file's size, or -1. A NUL follows the bytes.
static long read_file(const char *folder, const char *name, char *out, size_t room) {
  char path[2 * SIZE];
  (void)snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *file = fopen(path, "rb");
  size_t size = file ? fread(out, 1, room - 1, file) : 0;
  out[size] = 0;
  return file && fclose(file) == 0 ? (long)size : -1;
}

static bool has_fault(const char *name) {
  char faults[SIZE];
  read_file(".", "fault", faults, sizeof faults);
  return strstr(faults, name);
}

static void start_reply(const request *r, int status, long length) {
  dprintf(r->socket, "HTTP/1.1 %d Mock\r\nConnection: close\r\nContent-Length: %ld\r\n", status,
          length);
}

static void refuse(const request *r, int status, const char *code) {
  start_reply(r, status, 0);
  if (status == 429) dprintf(r->socket, "Retry-After: 1\r\n");
  if (code) dprintf(r->socket, "X-Error-Code: %s\r\n", code);
  dprintf(r->socket, "\r\n");
}

static void send_body(const request *r, const char *bytes, long size) {
  enum { BEFORE_CUT = 3000 };
  bool is_cut = r->side == STORE && (has_fault("cut") || has_fault("stall"));
  if (is_cut && size > BEFORE_CUT) size = BEFORE_CUT;
  if (strcmp(r->method, "GET") == 0 && write(r->socket, bytes, size) == size && is_cut &&
      has_fault("stall"))
    poll(&(struct pollfd){r->socket, POLLIN}, 1, -1);
}

static void send_file(const request *r, const char *name, const char *commit) {
  static char bytes[LARGEST_FILE];
  char etag[SIZE];
  long size = read_file("files", name, bytes, sizeof bytes);
  read_file("etags", name, etag, sizeof etag);
  if (size < 0) {
    refuse(r, 404, has_fault("bare") ? NULL : "EntryNotFound");
  } else if (r->side == HUB && strstr(name, ".safetensors") && !strstr(name, ".json")) {
    start_reply(r, 302, 0);
    dprintf(r->socket,
            "Location: http://127.0.0.1:%d/%s\r\nX-Linked-ETag: \"%s\"\r\nX-Linked-Size: "
            "%ld\r\nETag: W/\"other\"\r\n\r\n",
            r->store_port, name, etag, size);
  } else if (r->side == STORE && r->from && has_fault("down")) {
    refuse(r, 503, "Down");
  } else {
    long from = has_fault("whole") || r->from > size ? 0 : r->from;
    if (r->side == STORE && has_fault("flip")) bytes[size - 1] ^= 1;
    if (r->side == STORE && has_fault("long")) size++;
    start_reply(r, from ? 206 : 200, size - from);
    if (from) dprintf(r->socket, "Content-Range: bytes %ld-%ld/%ld\r\n", from, size - 1, size);
    dprintf(r->socket, "ETag: \"%s\"\r\nX-Repo-Commit: %s\r\n\r\n", etag, commit);
    send_body(r, bytes + from, size - from);
  }
}

static void send_listing(const request *r) {
  char listing[8 * SIZE];
  long size = read_file(".", "listing", listing, sizeof listing);
  if (size < 0) {
    refuse(r, 404, NULL);
    return;
  }
  start_reply(r, 200, size);
  dprintf(r->socket, "\r\n%s", listing);
}

static void answer_as_hub(const request *r) {
  char token[SIZE], commit[SIZE], revision[SIZE], name[SIZE];
  read_file(".", "token", token, sizeof token);
  read_file(".", "commit", commit, sizeof commit);
  if (has_fault("busy")) {
    refuse(r, 503, "Busy");
  } else if (unlink("limit") == 0) {
    refuse(r, 429, NULL);
  } else if (strncmp(r->path, "/api/", 5) == 0) {
    send_listing(r);
  } else if (strncmp(r->path, "/old/", 5) == 0 || has_fault("loop")) {
    start_reply(r, 307, 0);
    dprintf(r->socket, "Location: /org/%s\r\n\r\n", r->path + 5);
  } else if (sscanf(r->path, "/org/name/resolve/%511[^/]/%511s", revision, name) != 2 ||
             (*token && strcmp(token, r->token) != 0)) {
    refuse(r, 401, "RepoNotFound");
  } else if (strcmp(revision, "main") != 0 && strcmp(revision, "refs%2Fpr%2F1") != 0 &&
             strcmp(revision, commit) != 0) {
    refuse(r, 404, "RevisionNotFound");
  } else {
    send_file(r, name, commit);
  }
}

static void serve(request r) {
  FILE *in = fdopen(r.socket, "r");
  char line[SIZE];
  if (!in || !fgets(line, sizeof line, in) || sscanf(line, "%511s %511s", r.method, r.path) != 2)
    return;
  while (fgets(line, sizeof line, in) && *line != '\r') {
    (void)sscanf(line, "Authorization: Bearer %511s", r.token);
    if (strncmp(line, "Range: bytes=", 13) == 0) r.from = strtol(line + 13, NULL, 10);
  }
  printf("%s %s %s from=%ld token=%s\n", r.side == HUB ? "hub" : "store", r.method, r.path, r.from,
         r.token);
  (void)fflush(stdout);
  if (r.side == HUB)
    answer_as_hub(&r);
  else
    send_file(&r, r.path + 1, "");
}

static int listen_on_a_port(int *port) {
  struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, (struct sockaddr *)&address, size) != 0 || listen(listener, 16) != 0 ||
      getsockname(listener, (struct sockaddr *)&address, &size) != 0)
    exit(1);
  *port = ntohs(address.sin_port);
  return listener;
}

int main(void) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  (void)signal(SIGCHLD, SIG_IGN);
  int ports[2];
  struct pollfd listeners[2];
  for (int side = HUB; side <= STORE; side++)
    listeners[side] = (struct pollfd){listen_on_a_port(&ports[side]), POLLIN};
  FILE *file = fopen("port", "w");
  if (!freopen("log", "a", stdout) || !file || fprintf(file, "%d\n", ports[HUB]) < 0 ||
      fclose(file) != 0)
    return 1;
  while (poll(listeners, 2, -1) > 0) {
    int side = listeners[HUB].revents ? HUB : STORE;
    int connection = accept(listeners[side].fd, NULL, NULL);
    if (fork() == 0) {
      serve((request){side, connection, ports[STORE]});
      _exit(0);
    }
    close(connection);
  }
  return 1;
}
