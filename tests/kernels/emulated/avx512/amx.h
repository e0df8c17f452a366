// AMX, as Intel's manual states it. What would fault on the hardware aborts.
#ifndef KERF_TESTS_KERNELS_EMULATED_AVX512_AMX_H
#define KERF_TESTS_KERNELS_EMULATED_AVX512_AMX_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local struct {
  struct {
    uint8_t palette, start_row, reserved[14];
    uint16_t row_bytes[16];
    uint8_t rows[16];
  } config;
  char tiles[8][16][64];
} emulated_amx;

static inline void emulated_configure(const void *config) {
  memset(&emulated_amx, 0, sizeof emulated_amx);
  memcpy(&emulated_amx.config, config, sizeof emulated_amx.config);
  for (int i = 0; i < 16; i++) {
    int rows = emulated_amx.config.rows[i], bytes = emulated_amx.config.row_bytes[i];
    if (rows > (i < 8 ? 16 : 0) || bytes > 64 || !rows != !bytes) abort();
  }
}

static inline void emulated_move(int tile, const void *memory, int64_t stride, int stores) {
  if (emulated_amx.config.palette != 1 || !emulated_amx.config.rows[tile]) abort();
  for (int i = 0; i < emulated_amx.config.rows[tile]; i++) {
    char *outside = (char *)memory + i * stride, *inside = emulated_amx.tiles[tile][i];
    memcpy(stores ? outside : inside, stores ? inside : outside,
           emulated_amx.config.row_bytes[tile]);
  }
}

static inline float emulated_bf16(const char *from) {
  float x = 0;
  memcpy((char *)&x + 2, from, 2);
  return __builtin_fabsf(x) < 0x1p-126f ? 0 : x;
}

// The even and the odd products of bf16 have a sum each.
static inline void emulated_tile_products(int c, int a, int b, int of_bytes) {
  const uint8_t *rows = emulated_amx.config.rows;
  const uint16_t *bytes = emulated_amx.config.row_bytes;
  if (rows[c] != rows[a] || bytes[c] != bytes[b] || bytes[a] != 4 * rows[b] || a == b || a == c ||
      b == c)
    abort();
  for (int i = 0; i < rows[c]; i++) {
    for (int j = 0; j < bytes[c]; j += 4) {
      union {
        uint32_t bits;
        float value;
      } sum;
      float halves[2] = {0};
      memcpy(&sum, &emulated_amx.tiles[c][i][j], 4);
      for (int k = 0; k < bytes[a]; k += of_bytes ? 1 : 2) {
        const char *x = &emulated_amx.tiles[a][i][k], *y = &emulated_amx.tiles[b][k / 4][j + k % 4];
        if (of_bytes)
          sum.bits += (uint8_t)*x * (int8_t)*y;
        else
          halves[k / 2 % 2] += emulated_bf16(x) * emulated_bf16(y);
      }
      if (!of_bytes) sum.value += halves[0] + halves[1];
      memcpy(&emulated_amx.tiles[c][i][j], &sum, 4);
    }
  }
}

#undef _tile_loadd
#undef _tile_stored
#undef _tile_dpbusd
#undef _tile_dpbf16ps
#define _tile_loadconfig emulated_configure
#define _tile_release() (emulated_amx.config.palette = 0)
#define _tile_loadd(tile, memory, stride) emulated_move(tile, memory, stride, 0)
#define _tile_stored(tile, memory, stride) emulated_move(tile, memory, stride, 1)
#define _tile_dpbusd(c, a, b) emulated_tile_products(c, a, b, 1)
#define _tile_dpbf16ps(c, a, b) emulated_tile_products(c, a, b, 0)

#endif
