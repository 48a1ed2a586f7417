/* The GEMM and dot-product microkernels, in which a convolution spends most of its time. See vector.h. */
#pragma once

enum {
    MAX_TILE_ROWS = 8, /* each takes one of x86's 15 integer registers */
    DOT_COLUMNS = 2,
    K_BLOCK = 160, /* so many rows of B stay in L1 while the rows of A go by */
};

/* A tile's accumulators, one row of B and one value of A must all fit in registers. */
SPECIALISED int max_tile_rows(int vectors)
{
    return MIN((REGISTERS - vectors - 1) / vectors, MAX_TILE_ROWS);
}

/* The microkernel: a register tile of `rows` x `vectors`, over all of K. */
SPECIALISED void gemm_tile(const struct indirect_gemm *gemm, const int rows, const int vectors)
{
    const float *a[MAX_TILE_ROWS];
    const float *b_row = gemm->b;
    const int *column = gemm->a_columns;
    const int *end = column + gemm->k;
    vector sums[MAX_TILE_ROWS][MAX_TILE_VECTORS];

    UNROLLED for (int r = 0; r < rows; r++)
    {
        a[r] = gemm->a + gemm->a_rows[r];
        UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] = (vector){0};
    }

    do {
        vector b[MAX_TILE_VECTORS];

        UNROLLED for (int v = 0; v < vectors; v++) b[v] = load(b_row + v * LANES);
        UNROLLED for (int r = 0; r < rows; r++)
        {
            vector value = splat(a[r][*column]);

            UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] = multiply_add(value, b[v], sums[r][v]);
        }
        b_row += gemm->b_pitch;
    } while (++column < end);

    float *outs = gemm->out;
    const int *out_rows = gemm->out_rows;
    bool accumulate = gemm->accumulate;

    UNROLLED for (int r = 0; r < rows; r++)
    {
        float *out = outs + out_rows[r];

        UNROLLED for (int v = 0; v < vectors; v++)
            store(out + v * LANES, accumulate ? sums[r][v] + load(out + v * LANES) : sums[r][v]);
    }
}

SPECIALISED void gemm_tiles_of(struct indirect_gemm *rest, const int *end, const int rows, const int vectors)
{
    for (; rows <= max_tile_rows(vectors) && rest->out_rows < end; rest->out_rows += rows, rest->a_rows += rows)
        gemm_tile(rest, rows, vectors);
}

SPECIALISED void gemm_tiles_by_width(struct indirect_gemm *rest, const int *end, const int rows)
{
    if (rest->vectors == 1)
        gemm_tiles_of(rest, end, rows, 1);
    else if (rest->vectors == 2)
        gemm_tiles_of(rest, end, rows, 2);
    else if (rest->vectors == 3)
        gemm_tiles_of(rest, end, rows, 3);
    else if (rest->vectors == 4 && MAX_TILE_VECTORS > 4)
        gemm_tiles_of(rest, end, rows, 4);
    else
        gemm_tiles_of(rest, end, rows, MAX_TILE_VECTORS);
}

/*
 * Takes `count` tiles off the top of `rest`, with a copy of the loops for each shape. Since `rest` is in memory and no
 * caller's variables are around, a tile has the integer registers to itself.
 */
static __attribute__((noinline)) void gemm_tiles(struct indirect_gemm *rest, int count, int rows)
{
    const int *end = rest->out_rows + (ptrdiff_t)count * rows;

    switch (rows) {
    case 1:
        gemm_tiles_by_width(rest, end, 1);
        break;
    case 2:
        gemm_tiles_by_width(rest, end, 2);
        break;
    case 3:
        gemm_tiles_by_width(rest, end, 3);
        break;
    case 4:
        gemm_tiles_by_width(rest, end, 4);
        break;
    case 5:
        gemm_tiles_by_width(rest, end, 5);
        break;
    case 6:
        gemm_tiles_by_width(rest, end, 6);
        break;
    case 7:
        gemm_tiles_by_width(rest, end, 7);
        break;
    default:
        gemm_tiles_by_width(rest, end, MAX_TILE_ROWS);
    }
}

/* A short tile would stall on the latency of its FMAs, so the heights differ by one at most. */
static void gemm_strip(struct indirect_gemm strip)
{
    int tiles = CEIL_DIV(strip.rows, max_tile_rows(strip.vectors));

    gemm_tiles(&strip, strip.rows % tiles, CEIL_DIV(strip.rows, tiles));
    gemm_tiles(&strip, tiles - strip.rows % tiles, strip.rows / tiles);
}

static void gemm(const struct indirect_gemm *gemm)
{
    struct indirect_gemm block = *gemm;

    for (int first = 0; first < gemm->k; first += block.k) {
        block.k = even_piece(gemm->k - first, K_BLOCK);
        block.a_columns = gemm->a_columns + first;
        block.accumulate = gemm->accumulate || first > 0;

        for (int v = 0; v < gemm->vectors; v += block.vectors) {
            block.vectors = even_piece(gemm->vectors - v, MAX_TILE_VECTORS);
            block.b = gemm->b + (ptrdiff_t)first * gemm->b_pitch + v * LANES;
            block.out = gemm->out + v * LANES;
            gemm_strip(block);
        }
    }
}

static inline float sum_of_lanes(vector x)
{
    float quads[LANES / QUAD][QUAD];

    memcpy(quads, &x, sizeof x);
    UNROLLED for (int i = 1; i < LANES / QUAD; i++)
    {
        for (int lane = 0; lane < QUAD; lane++)
            quads[0][lane] += quads[i][lane];
    }
    return (quads[0][0] + quads[0][2]) + (quads[0][1] + quads[0][3]);
}

SPECIALISED void dot_vector(int at, int lanes, const float *const a[DOT_ROWS], const float *b, int b_pitch,
                            vector sums[DOT_ROWS][DOT_COLUMNS])
{
    vector weights[DOT_COLUMNS] = {load_some(b + at, lanes), load_some(b + b_pitch + at, lanes)};

    UNROLLED for (int r = 0; r < DOT_ROWS; r++)
    {
        vector values = load_some(a[r] + at, lanes);

        UNROLLED for (int c = 0; c < DOT_COLUMNS; c++) sums[r][c] = multiply_add(values, weights[c], sums[r][c]);
    }
}

/* Rows beyond the last repeat it. */
static void dot(const struct patch_dots *dots)
{
    const struct patch_dots d = *dots;

    for (int row = 0; row < d.rows; row += DOT_ROWS) {
        for (ptrdiff_t column = 0; column < d.columns; column += DOT_COLUMNS) {
            const float *b = d.b + column * d.b_pitch;
            const float *a[DOT_ROWS];
            vector sums[DOT_ROWS][DOT_COLUMNS] = {0};

            UNROLLED for (int r = 0; r < DOT_ROWS; r++) a[r] = d.a + d.a_rows[MIN(row + r, d.rows - 1)];
            for (int run = 0; run < d.runs; run++, b += d.run_pitch) {
                FOR_VECTORS(d.run_floats, dot_vector, a, b, d.b_pitch, sums);
                UNROLLED for (int r = 0; r < DOT_ROWS; r++) a[r] += d.a_run_pitch;
            }

            UNROLLED for (int r = 0; r < DOT_ROWS; r++)
            {
                float *out = d.out + (ptrdiff_t)MIN(row + r, d.rows - 1) * d.out_pitch + column;

                if (column == 0)
                    store(out, splat(0));
                UNROLLED for (int c = 0; c < DOT_COLUMNS; c++) out[c] = sum_of_lanes(sums[r][c]);
            }
        }
    }
}
