#include "launch/report/curves.h"

#include <math.h>

#include "base/shape.h"
#include "formats/file.h"

enum { WIDTH = 640, HEIGHT = 200, MARGIN = 64, MOST_POINTS = 200, MOST_DOTS = 30 };

// A long curve is drawn by the means of runs of its points.
static kerf_curve thinned(kerf_arena *arena, const kerf_curve *curve) {
  kerf_curve out = {curve->name};
  int run = (int)kerf_ceil_div(curve->values.count, MOST_POINTS);
  for (int first = 0; first < curve->values.count; first += run) {
    int end = (int)kerf_min(first + run, curve->values.count);
    double sum = 0;
    for (int i = first; i < end; i++) sum += curve->values.at[i];
    KERF_PUSH(arena, out.steps, curve->steps.at[end - 1]);
    KERF_PUSH(arena, out.values, isfinite(sum) ? sum / (end - first) : 0);
  }
  return out;
}

static void put_curve(kerf_text *page, const kerf_curve *whole) {
  kerf_curve curve = thinned(page->arena, whole);
  int count = curve.values.count;
  double low = 0, high = 0, last_step = whole->steps.at[whole->steps.count - 1];
  for (int i = 0; i < count; i++)
    low = fmin(low, curve.values.at[i]), high = fmax(high, curve.values.at[i]);
  if (high == low) high++;
  kerf_text_printf(page,
                   "<h2>%s: %.4g at the end</h2>\n<svg role=\"img\" aria-label=\"%s by step\" "
                   "viewBox=\"%d -12 %d %d\">"
                   "<path class=\"axes\" d=\"M0 0V%dH%d\"/><text x=\"-6\" y=\"4\">%.3g</text><text "
                   "x=\"-6\" y=\"%d\">%.3g</text>"
                   "<text x=\"%d\" y=\"%d\">step %.0f</text>",
                   curve.name, whole->values.at[whole->values.count - 1], curve.name, -MARGIN,
                   WIDTH + MARGIN + 12, HEIGHT + 36, HEIGHT, WIDTH, high, HEIGHT, low, WIDTH,
                   HEIGHT + 18, last_step);
  kerf_text line = {page->arena};
  for (int i = 0; i < count; i++) {
    double x = WIDTH * curve.steps.at[i] / last_step,
           y = HEIGHT * (high - curve.values.at[i]) / (high - low);
    kerf_text_printf(&line, "%c%.1f %.1f", i ? 'L' : 'M', x, y);
    if (count <= MOST_DOTS)
      kerf_text_printf(
          page, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"4\"><title>step %.0f: %.4g</title></circle>",
          x, y, curve.steps.at[i], curve.values.at[i]);
  }
  kerf_text_printf(page, "<path d=\"%s\"/></svg>\n", line.data);
}

kerf_status kerf_write_curves(kerf_arena *arena, const char *path, const kerf_curve *curves,
                              int count) {
  kerf_text page = {arena};
  kerf_text_printf(&page, "%s",
                   "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><title>kerf "
                   "finetune</title>\n"
                   "<meta name=\"viewport\" content=\"width=device-width\"><meta "
                   "name=\"color-scheme\" content=\"light dark\">\n"
                   "<style>body{font:15px system-ui;max-width:46em;margin:2em auto;padding:0 "
                   "1em}h2{font-size:1em}"
                   "path{fill:none;stroke:#3b82c4;stroke-width:2}.axes{stroke:gray;stroke-width:1}"
                   "circle{fill:#3b82c4}"
                   "text{fill:currentColor;font-size:13px;text-anchor:end}</style></"
                   "head><body>\n<h1>Fine-tuning</h1>\n");
  for (int i = 0; i < count; i++) put_curve(&page, &curves[i]);
  kerf_text_printf(&page, "</body></html>\n");
  return kerf_file_replace(path, page.data, page.length);
}
