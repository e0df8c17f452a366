// A column for each stage, headed by its devices. The layers go down the page in the order in which
// they start, and an arrow between two columns says what one sends the other.
#include <stdlib.h>
#include <string.h>

#include "base/shape.h"
#include "base/text.h"
#include "launch/report/plan/view.h"

enum { COLUMN = 230, GAP = 100, MARGIN = 12, LINE = 17, BOX = 26, ROW = 34 };
enum { MOST_DEVICE_LINES = 4, MOST_LETTERS = 34, MOST_STAGES = 64 };

static const char style[] =
    "<style>.plan text{font:12px system-ui,sans-serif;fill:#1c2430;text-anchor:middle}"
    ".plan .title{font-weight:600;font-size:14px}.plan .layer{fill:#fff}.plan .sent{fill:#a85a00}"
    ".plan path{stroke:#e08a2b;stroke-width:2;fill:none}</style>\n";

typedef struct picture {
  kerf_arena *arena;
  const kerf_plan_info *plan;
  int stages;  // That are drawn.
  kerf_text body;
  int y;
  bool *has_arrow;  // By sender, then by receiver.
} picture;

static int left_of(int stage) { return MARGIN + stage * (COLUMN + GAP); }

// A long text loses its middle, where names differ least.
static void put_line(picture *p, int x, int y, const char *kind, const char *text) {
  size_t length = strlen(text), head = MOST_LETTERS / 2 - 2, tail = length - MOST_LETTERS / 2;
  if (length > MOST_LETTERS) {
    while ((text[head] & 0xC0) == 0x80 && head > 0) head--;
    while ((text[tail] & 0xC0) == 0x80) tail++;
    text = kerf_arena_printf(p->arena, "%.*s...%s", (int)head, text, text + tail);
  }
  kerf_text_printf(&p->body, "<text x=\"%d\" y=\"%d\" class=\"%s\">%s</text>\n", x, y, kind,
                   kerf_as_markup(p->arena, text));
}

// Returns where the heading ends.
static int put_heading(picture *p, int index) {
  const kerf_stage_plan *stage = p->plan->stages[index];
  int x = left_of(index) + COLUMN / 2, y = MARGIN + LINE + 4;
  put_line(p, x, y, "title",
           *stage->name ? stage->name : kerf_arena_printf(p->arena, "stage %d", index));
  for (int i = 0; i < stage->device_count && i < MOST_DEVICE_LINES; i++) {
    const kerf_device_plan *device = p->plan->devices[stage->devices[i]];
    const char *kind = strstr(device->name, "device:") + strlen("device:");
    put_line(
        p, x, y += LINE, "",
        i + 1 == MOST_DEVICE_LINES && i + 1 < stage->device_count
            ? kerf_arena_printf(p->arena, "and %d more", stage->device_count - i)
            : kerf_arena_printf(p->arena, "%s, rank %d, %s", device->host, device->rank, kind));
  }
  if (stage->sent_bytes[index] > 0)
    put_line(p, x, y += LINE, "sent",
             kerf_arena_printf(p->arena, "collectives: %s each",
                               kerf_bytes_text(p->arena, stage->sent_bytes[index])));
  return y + LINE;
}

// Each pair of stages gets one arrow each way, with all that it sends.
static void put_arrow(picture *p, int from, int to) {
  double bytes = p->plan->stages[from]->sent_bytes[to];
  if (from == to || bytes == 0 || p->has_arrow[from * p->stages + to]) return;
  p->has_arrow[from * p->stages + to] = true;
  int way = to > from ? 1 : -1, y = p->y + LINE;
  int start = left_of(from) + COLUMN / 2, end = left_of(to) + COLUMN / 2;
  kerf_text_printf(&p->body, "<path d=\"M%d %dH%dm%d -5l%d 5l%d 5\"/>\n", start, y, end, -8 * way,
                   8 * way, -8 * way);
  put_line(p, start + way * (COLUMN + GAP) / 2, y - 6, "sent", kerf_bytes_text(p->arena, bytes));
  p->y += ROW;
}

static void put_layers(picture *p, const kerf_layer_plan *const *layers, int count) {
  const char *name = *layers[0]->name ? layers[0]->name : "(no name)";
  double bytes = 0;
  for (int i = 0; i < count; i++) bytes += layers[i]->weight_bytes;
  if (count > 1) {
    const char *last = layers[count - 1]->name;
    name = kerf_arena_printf(p->arena, "%s-%s", name, last + strcspn(last, "0123456789"));
  }
  int x = left_of(layers[0]->stage) + MARGIN, width = COLUMN - 2 * MARGIN;
  kerf_text_printf(&p->body,
                   "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"4\" fill=\"#2f6fb5\"/>",
                   x, p->y, width, BOX);
  put_line(p, x + width / 2, p->y + LINE, "layer",
           kerf_arena_printf(p->arena, "%s, %s", name, kerf_bytes_text(p->arena, bytes)));
  p->y += ROW;
}

static int by_start(const void *left, const void *right) {
  const kerf_layer_plan *a = *(const kerf_layer_plan *const *)left;
  const kerf_layer_plan *b = *(const kerf_layer_plan *const *)right;
  if (a->start != b->start) return a->start < b->start ? -1 : 1;
  return a->stage != b->stage ? a->stage - b->stage : strcmp(a->name, b->name);
}

static bool repeats(kerf_arena *arena, const kerf_layer_plan *a, const kerf_layer_plan *b) {
  return a->stage == b->stage &&
         strcmp(kerf_without_numbers(arena, a->name), kerf_without_numbers(arena, b->name)) == 0;
}

static void put_flow(picture *p) {
  KERF_ARRAY(const kerf_layer_plan *) layers = {0};
  for (int i = 0; i < p->plan->layer_count; i++) {
    const kerf_layer_plan *layer = p->plan->layers[i];
    if (layer->stage < p->stages && (*layer->name || layer->weight_bytes > 0 || p->stages == 1))
      KERF_PUSH(p->arena, layers, layer);
  }
  if (layers.count) qsort(layers.at, (size_t)layers.count, sizeof(void *), by_start);
  for (int first = 0, end = 0, before = 0; first < layers.count; first = end) {
    while (end < layers.count && repeats(p->arena, layers.at[first], layers.at[end])) end++;
    put_arrow(p, before, layers.at[first]->stage);
    put_layers(p, layers.at + first, end - first);
    before = layers.at[first]->stage;
  }
  for (int from = 0; from < p->stages; from++)
    for (int to = 0; to < p->stages; to++) put_arrow(p, from, to);
}

const char *kerf_plan_picture(kerf_arena *arena, const kerf_plan_info *plan, bool is_file) {
  int stages = (int)kerf_min(plan->stage_count, MOST_STAGES);
  picture p = {
      arena, plan, stages, {.arena = arena}, 0, KERF_NEW(arena, bool, (size_t)stages *stages)};
  for (int s = 0; s < stages; s++) p.y = (int)kerf_max(p.y, put_heading(&p, s));
  put_flow(&p);
  if (stages < plan->stage_count)
    put_line(&p, MARGIN + COLUMN / 2, p.y += LINE, "",
             kerf_arena_printf(arena, "%d more stages are not drawn", plan->stage_count - stages));
  kerf_text svg = {.arena = arena};
  kerf_text_printf(&svg, "<svg%s class=\"plan\" width=\"%d\" height=\"%d\">\n%s",
                   is_file ? " xmlns=\"http://www.w3.org/2000/svg\"" : "",
                   left_of(stages) - GAP + MARGIN, p.y + 2 * MARGIN, style);
  kerf_text_printf(&svg, "<rect width=\"100%%\" height=\"100%%\" rx=\"8\" fill=\"#fff\"/>\n");
  for (int s = 0; s < stages; s++)
    kerf_text_printf(
        &svg, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"8\" fill=\"#edf1f6\"/>\n",
        left_of(s), MARGIN, COLUMN, p.y);
  kerf_text_printf(&svg, "%s</svg>\n", p.body.data);
  return svg.data;
}
