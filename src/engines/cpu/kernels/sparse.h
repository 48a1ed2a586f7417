/* The backward pass of a convolution with max pooling, which skips the zeros in the gradient. See vector.h. */
#pragma once

/* The compiler vectorises this with shuffles. */
static void make_quads(const float *restrict from, const int offsets[QUAD], int count, float *restrict quads)
{
    const ptrdiff_t at[] = {offsets[0], offsets[1], offsets[2], offsets[3]};

    for (ptrdiff_t i = 0; i < count; i++) {
        UNROLLED for (int m = 0; m < QUAD; m++) quads[i * QUAD + m] = from[i + at[m]];
    }
}

static void make_shuffles(const int32_t *restrict argmax, int count, int32_t *restrict shuffles)
{
    for (int i = 0; i < count; i++)
        shuffles[i] = shuffle_for(argmax[i] & (QUAD - 1));
}

/* One shuffle and one multiplication stand for four multiplications, three of them by zero. */
SPECIALISED void gemm_argmax_strip(struct argmax_gemm p, const int rows)
{
    for (ptrdiff_t j = 0; j < (ptrdiff_t)p.vectors * LANES; j += LANES) {
        vector sums[MAX_ARGMAX_ROWS];

        UNROLLED for (int r = 0; r < rows; r++) sums[r] = (vector){0};
        for (ptrdiff_t i = 0, at = j; i < p.k; i++, at += p.pitch) {
            const float *quads = p.quads + (ptrdiff_t)p.quad_columns[i] * QUAD;
            vector b = load(p.b + at);
            integers shuffles;

            memcpy(&shuffles, p.shuffles + at, sizeof shuffles);
            UNROLLED for (int r = 0; r < rows; r++) sums[r] =
                multiply_add(shuffle_quad(quads + r * QUAD, shuffles), b, sums[r]);
        }

        float *out = p.out + j;
        UNROLLED for (int r = 0; r < rows; r++, out += p.pitch)
            store(out, p.accumulate ? load(out) + sums[r] : sums[r]);
    }
}

static void gemm_argmax(const struct argmax_gemm *gemm)
{
    struct argmax_gemm strip = *gemm;

    for (ptrdiff_t first = 0; first < gemm->rows; first += strip.rows) {
        strip.rows = even_piece(gemm->rows - (int)first, MAX_ARGMAX_ROWS);
        strip.quads = gemm->quads + first * QUAD;
        strip.out = gemm->out + first * gemm->pitch;

        /* Unrolled, this is a switch with a copy of the strip for each height. */
        UNROLLED for (int height = 1; height <= MAX_ARGMAX_ROWS; height++)
        {
            if (height == strip.rows)
                gemm_argmax_strip(strip, height);
        }
    }
}

/* Each multiplication needs a load of its own here, so all lists go through one strip while it is in L1. */
SPECIALISED void add_sparse_strip(struct sparse_sum sum, const int vectors)
{
    for (const struct sparse_list *list = sum.lists; list < sum.lists + sum.list_count; list++) {
        const struct sparse_entry *entry = sum.entries + list->first;
        float *out = sum.out + list->out_at;
        const char *ahead = (const char *)(sum.entries + list[SPARSE_LISTS_AHEAD].first);
        vector sums[MAX_SPARSE_VECTORS];

        __builtin_prefetch(ahead);
        __builtin_prefetch(ahead + CACHE_LINE_BYTES);
        UNROLLED for (int v = 0; v < vectors; v++) sums[v] = (vector){0};
        for (const struct sparse_entry *end = entry + list->count; entry < end; entry++) {
            const float *source = sum.source + entry->offset;
            vector value = splat(entry->value);

            /* Forces the address into one register: on Intel an FMA with an indexed operand takes two micro-ops. */
            __asm__("" : "+r"(source));
            UNROLLED for (int v = 0; v < vectors; v++) sums[v] = multiply_add(value, load(source + v * LANES), sums[v]);
        }
        UNROLLED for (int v = 0; v < vectors; v++) store(out + v * LANES, load(out + v * LANES) + sums[v]);
    }
}

static void add_sparse(const struct sparse_sum *sum)
{
    struct sparse_sum strip = *sum;

    for (int first = 0; first < sum->vectors; first += strip.vectors) {
        strip.vectors = even_piece(sum->vectors - first, MAX_SPARSE_VECTORS);
        strip.source = sum->source + first * LANES;
        strip.out = sum->out + first * LANES;

        UNROLLED for (int width = 1; width <= MAX_SPARSE_VECTORS; width++)
        {
            if (width == strip.vectors)
                add_sparse_strip(strip, width);
        }
    }
}
