// Intel's AMX, for tiles.c. A register holds 16 rows of 16 words: 16 steps of as many packed rows,
// or 16 steps of a vector's columns. So both operands are read as they are packed.
//
// Registers 0 to 3 hold a 2 x 2 block of sums, 4 and 5 its rows, and 6 and 7 its columns.
#ifndef KERF_KERNELS_CPU_ISA_NARROW_AMX_H
#define KERF_KERNELS_CPU_ISA_NARROW_AMX_H

enum { AMX_SIDE = 16, AMX_ROW_BYTES = AMX_SIDE * WORD, AMX_REGISTERS = 8 };

INLINE bool takes_amx(narrow_form form) { return form == DOT_BYTES || form == DOT_BF16; }

// GCC's intrinsics do not say which memory they read.
INLINE void publish(const void *memory) { __asm__ volatile("" : : "r"(memory) : "memory"); }

// The registers get just the strip's rows, so that nothing past those is read.
static void configure_amx(int64_t rows) {
  struct {
    uint8_t palette, start_row, reserved[14];
    uint16_t row_bytes[16];
    uint8_t rows[16];
  } config = {.palette = 1};
  int64_t upper = kerf_min(rows, AMX_SIDE), lower = kerf_max(rows - AMX_SIDE, 1);
  const int64_t heights[AMX_REGISTERS] = {upper, upper, lower,    lower,
                                          upper, lower, AMX_SIDE, AMX_SIDE};
  for (int i = 0; i < AMX_REGISTERS; i++) {
    config.row_bytes[i] = AMX_ROW_BYTES;
    config.rows[i] = (uint8_t)heights[i];
  }
  publish(&config);
  _tile_loadconfig(&config);
  publish(&config);
}

#define ADD_AMX_PRODUCTS(sums, left, right) \
  do {                                      \
    if (form == DOT_BYTES) {                \
      _tile_dpbusd(sums, left, right);      \
    } else {                                \
      _tile_dpbf16ps(sums, left, right);    \
    }                                       \
  } while (0)

typedef uint32_t amx_sums[2 * AMX_SIDE][2 * AMX_SIDE];

// `panel` points to the block's columns in a panel whose rows have `pitch` bytes. A block that is
// not `wide` has one vector of columns.
INLINE void sum_amx_block(narrow_form form, const kerf_narrow_strip *strip, const char *panel,
                          int64_t pitch, bool wide, const char **prefetch, amx_sums sums) {
  const bool tall = strip->rows > AMX_SIDE;
  const int64_t stride = strip->a_stride, second = wide ? AMX_ROW_BYTES : 0;
  // Each row of sums starts as the columns' first values, which are zeros for floats.
  _tile_loadd(0, panel + pitch, 0);
  _tile_loadd(1, panel + pitch + second, 0);
  _tile_loadd(2, panel + pitch, 0);
  _tile_loadd(3, panel + pitch + second, 0);
  const char *a = strip->a + WORD, *b = panel + HEADER_WORDS * pitch;
  for (int64_t left = step_count(form, strip->k); left > 0; left -= AMX_SIDE) {
    for (int i = 0; strip->prefetch_step && i < AMX_SIDE / 2 * (1 + wide);
         i++, *prefetch += strip->prefetch_step)
      __builtin_prefetch(*prefetch, 0, 2);
    _tile_loadd(4, a, stride);
    _tile_loadd(6, b, pitch);
    ADD_AMX_PRODUCTS(0, 4, 6);
    if (wide) _tile_loadd(7, b + second, pitch);
    if (wide) ADD_AMX_PRODUCTS(1, 4, 7);
    if (tall) _tile_loadd(5, a + AMX_SIDE * stride, stride);
    if (tall) ADD_AMX_PRODUCTS(2, 5, 6);
    if (tall && wide) ADD_AMX_PRODUCTS(3, 5, 7);
    a += AMX_ROW_BYTES;
    b += AMX_SIDE * pitch;
  }
  _tile_stored(0, &sums[0][0], sizeof *sums);
  _tile_stored(1, &sums[0][AMX_SIDE], sizeof *sums);
  _tile_stored(2, &sums[AMX_SIDE][0], sizeof *sums);
  _tile_stored(3, &sums[AMX_SIDE][AMX_SIDE], sizeof *sums);
  publish(sums);
}

static void multiply_with_amx(const kerf_narrow_strip *strip) {
  const narrow_form form = form_of(strip->arithmetic);
  const char *prefetch = strip->prefetch;
  _Alignas(KERF_CACHE_LINE) amx_sums sums;
  configure_amx(strip->rows);
  for (int64_t column = 0, width; column < strip->columns; column += width) {
    width = strip->columns - column > PANEL - LANES ? PANEL : LANES;
    prefetch_streams(strip, column, width);
    for (int64_t j = 0; j < width; j += 2 * AMX_SIDE) {
      const char *panel = strip->b + column * strip->column_bytes + j * WORD;
      sum_amx_block(form, strip, panel, width * WORD, width == PANEL, &prefetch, sums);
      for (int64_t i = 0; i < strip->rows; i++) {
        for (int v = 0; v <= (width == PANEL); v++) {
          vu32 sum = (vu32)vf_load(&sums[i][v * LANES]);
          if (strip->arithmetic == KERF_SCALED_I8)
            sum = scaled_back(sum, panel_words(panel, v), strip->a + i * strip->a_stride);
          vf_store(strip->out + i * strip->out_stride + column + j + v * LANES, (vf32)sum);
        }
      }
    }
  }
  _tile_release();
}

#endif
