// The plan as a web page. Its charts are boxes with sizes in percent, so they need no script.
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "launch/report/plan/view.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
    "style-src 'unsafe-inline'\">\n<style>\n"
    ":root{color-scheme:light dark;--ink:#1c2430;--soft:#5d6878;--paper:#fff;--line:#dde2e9;"
    "--main:#2f6fb5;--light:#8db8e4;--wait:#e08a2b}\n"
    "@media(prefers-color-scheme:dark){:root{--ink:#e4e8ee;--soft:#9aa5b4;--paper:#14181e;"
    "--line:#313945}}\n"
    "body{font:15px/1.45 system-ui,sans-serif;color:var(--ink);background:var(--paper);"
    "max-width:1100px;margin:2em auto;padding:0 1em}\n"
    "h1{font-size:1.4em;margin:0;overflow-wrap:anywhere}h2{font-size:1.1em;margin:1.8em 0 .4em}\n"
    "p{margin:.3em 0}.note{color:var(--soft);font-size:.9em}.scroll{overflow-x:auto}\n"
    "table{border-collapse:collapse;font-size:.88em;font-variant-numeric:tabular-nums}\n"
    "th,td{text-align:left;padding:.25em .8em .25em 0;border-bottom:1px solid var(--line);"
    "vertical-align:top}.r{text-align:right;white-space:nowrap}\n"
    ".row{display:flex;align-items:center;gap:.7em;margin:3px 0;font-size:.88em}\n"
    ".row>span{flex:0 0 9.5em}.row>span+div+span{flex-basis:5.5em;text-align:right}\n"
    ".cells{display:flex;flex-wrap:wrap;gap:3px;flex:1}.cells b{min-width:2.6em;padding:.3em 0;"
    "text-align:center;font-weight:400;color:#fff;background:var(--main);border-radius:3px}\n"
    ".cells .idle{background:var(--line);color:var(--ink)}\n"
    ".track{position:relative;flex:1;height:1.5em;background:var(--line)}\n"
    ".track i{position:absolute;top:0;bottom:0}.ticks{display:flex;flex:1;"
    "justify-content:space-between}\n"
    ".key{display:inline-block;width:.8em;height:.8em;margin:0 .3em 0 .8em}\n"
    ".main{background:var(--main)}.light{background:var(--light)}.wait{background:var(--wait)}\n"
    ".limit{width:2px;margin-left:-2px;background:var(--ink)}\n"
    "</style>\n";

typedef struct page {
  kerf_arena *arena;
  kerf_text text;
  const kerf_plan_info *plan;
} page;

static void put(page *p, const char *markup) { kerf_text_append(&p->text, markup, strlen(markup)); }

static void put_text(page *p, const char *text) { put(p, kerf_as_markup(p->arena, text)); }

static void put_element(page *p, const char *tag, const char *attributes, const char *text) {
  kerf_text_printf(&p->text, "<%s%s>", tag, attributes);
  put_text(p, text);
  kerf_text_printf(&p->text, "</%s>", tag);
}

static void put_table(page *p, const char *title, const kerf_table *table) {
  int columns = (int)strlen(table->align);
  if (table->cells.count <= columns) return;
  put_element(p, "h2", "", title);
  put(p, "<div class=\"scroll\"><table>");
  for (int i = 0; i < table->cells.count; i++) {
    if (i % columns == 0) put(p, "\n<tr>");
    put_element(p, i < columns ? "th" : "td",
                table->align[i % columns] == '>' ? " class=\"r\"" : "", table->cells.at[i]);
  }
  put(p, "\n</table></div>\n");
}

static void put_bar(page *p, const char *kind, double from, double to, const char *title) {
  kerf_text_printf(&p->text, "<i class=\"%s\" style=\"left:%.3f%%;width:%.3f%%\" title=\"", kind,
                   100 * from, 100 * (to - from));
  put_text(p, title);
  put(p, "\"></i>");
}

static void start_row(page *p, const char *label, const char *kind) {
  put(p, "<div class=\"row\">");
  put_element(p, "span", "", label);
  kerf_text_printf(&p->text, "<div class=\"%s\">", kind);
}

// The device's place on all axes but the last, which runs along a row.
static const char *row_label(const page *p, const kerf_device_plan *device) {
  const kerf_mesh_info *mesh = p->plan->mesh;
  if (!device->coordinates) return "outside the mesh";
  kerf_text label = {.arena = p->arena};
  for (int axis = 0; axis + 1 < mesh->axis_count; axis++)
    kerf_text_printf(&label, "%s %d, ", mesh->names[axis], device->coordinates[axis]);
  kerf_text_printf(&label, "%s →", mesh->axis_count ? mesh->names[mesh->axis_count - 1] : "");
  return label.data;
}

static void put_mesh(page *p) {
  put(p, "<h2>Mesh</h2><p class=\"note\">Each box is a device, with the number of its rank.</p>\n");
  const char *row = NULL;
  for (int i = 0; i < p->plan->device_count; i++) {
    const kerf_device_plan *device = p->plan->devices[i];
    const char *label = row_label(p, device);
    if (!row || strcmp(row, label) != 0) {
      if (row) put(p, "</div></div>\n");
      start_row(p, row = label, "cells");
    }
    bool idles = !device->coordinates && device->weight_bytes == 0 && device->flops == 0;
    kerf_text_printf(&p->text, "<b%s>%d</b>", idles ? " class=\"idle\"" : "", device->rank);
  }
  put(p, "</div></div>\n");
}

static void put_memory(page *p) {
  enum { MOST_SINGLE_BARS = 16, FARTHEST_LIMIT = 4 };
  const kerf_plan_info *plan = p->plan;
  double peak = 1, scale = 1;
  for (int i = 0; i < plan->device_count; i++)
    scale = peak = fmax(peak, (double)plan->devices[i]->peak_bytes);
  for (int i = 0; i < plan->device_count; i++)
    if ((double)plan->devices[i]->memory_limit < FARTHEST_LIMIT * peak)
      scale = fmax(scale, (double)plan->devices[i]->memory_limit);
  put(p,
      "<h2>Memory</h2><p class=\"note\"><i class=\"key main\"></i>weights<i class=\"key light\">"
      "</i>activations and buffers. A line marks a limit that is near.</p>\n");
  for (int first = 0, end = 0; first < plan->device_count; first = end) {
    const kerf_device_plan *device = plan->devices[first];
    do end++;
    while (plan->device_count > MOST_SINGLE_BARS && end < plan->device_count &&
           kerf_devices_are_alike(device, plan->devices[end]));
    int last = plan->devices[end - 1]->rank;
    start_row(p,
              last == device->rank ? kerf_arena_printf(p->arena, "rank %d", last)
                                   : kerf_arena_printf(p->arena, "ranks %d-%d", device->rank, last),
              "track");
    double weights = (double)device->weight_bytes, all = (double)device->peak_bytes;
    put_bar(p, "main", 0, weights / scale, kerf_bytes_text(p->arena, weights));
    put_bar(p, "light", weights / scale, all / scale, kerf_bytes_text(p->arena, all - weights));
    if (device->memory_limit && (double)device->memory_limit <= scale)
      kerf_text_printf(&p->text, "<i class=\"limit\" style=\"left:%.3f%%\"></i>",
                       100 * (double)device->memory_limit / scale);
    put(p, "</div>");
    put_element(p, "span", "", kerf_bytes_text(p->arena, all));
    put(p, "</div>\n");
  }
}

static void put_timeline(page *p) {
  enum { TICKS = 4 };
  const kerf_plan_info *plan = p->plan;
  if (plan->span_count == 0) return;
  put(p,
      "<h2>Predicted timeline</h2><p class=\"note\"><i class=\"key main\"></i><i class=\"key "
      "light\"></i>computing, layer by layer<i class=\"key wait\"></i>communicating or waiting. "
      "Each row stands for a stage; point at a bar for its layer.</p>\n");
  int shade = 0;
  for (int i = 0; i < plan->span_count; i++) {
    const kerf_span_plan *span = plan->spans[i], *before = i ? plan->spans[i - 1] : NULL;
    if (!before || before->device != span->device) {
      if (before) put(p, "</div></div>\n");
      start_row(p, kerf_arena_printf(p->arena, "rank %d", plan->devices[span->device]->rank),
                "track");
    } else {
      shade ^= strcmp(before->layer, span->layer) != 0;
    }
    const char *computing = shade ? "light" : "main";
    put_bar(p, span->is_wait ? "wait" : computing, span->start / plan->predicted_seconds,
            span->end / plan->predicted_seconds,
            kerf_arena_printf(p->arena, "%s %s", span->layer,
                              kerf_time_text(p->arena, span->end - span->start)));
  }
  put(p, "</div></div>\n");
  start_row(p, "", "ticks note");
  for (int tick = 0; tick <= TICKS; tick++)
    put_element(p, "span", "", kerf_time_text(p->arena, plan->predicted_seconds * tick / TICKS));
  put(p, "</div></div>\n");
}

const char *kerf_plan_page(kerf_arena *arena, const kerf_plan_info *plan, const char *model) {
  page p = {arena, {.arena = arena}, plan};
  kerf_plan_view view = kerf_view_plan(arena, plan);
  const char *title = kerf_arena_printf(arena, "Plan for %s", model);
  put(&p, head);
  put_element(&p, "title", "", title);
  put(&p, "</head><body>\n");
  put_element(&p, "h1", "", title);
  put_element(&p, "p", "", view.headline);
  put_element(&p, "p", " class=\"note\"", view.basis);
  put(&p, "<h2>Placement</h2><div class=\"scroll\">");
  put(&p, kerf_plan_picture(arena, plan, false));
  put(&p, "</div>\n");
  if (!plan->is_placed_by_name) put_mesh(&p);
  put_memory(&p);
  put_timeline(&p);
  put_table(&p, "Layers", &view.layers);
  put_table(&p, "Collectives", &view.collectives);
  put_table(&p, "Fallbacks", &view.fallbacks);
  put_table(&p, "Who holds what", &view.variables);
  put_table(&p, "Ranks", &view.ranks);
  put(&p, "</body></html>\n");
  return p.text.data;
}
