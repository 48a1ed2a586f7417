/* The way back through a convolution with max pooling, which skips the gradient's zeros. See vector.h. */
#pragma once

enum { MOST_CHOOSING_ROWS = 12, MOST_SPARSE_VECTORS = 14 };

/* The compiler makes shuffles of this. */
static void make_quads(const float *restrict from, const int offsets[QUAD], int count, float *restrict quads)
{
    const ptrdiff_t at[] = {offsets[0], offsets[1], offsets[2], offsets[3]};

    for (ptrdiff_t i = 0; i < count; i++) {
        UNROLLED for (int m = 0; m < QUAD; m++) quads[i * QUAD + m] = from[i + at[m]];
    }
}

static void encode_choices(const int32_t *restrict choices, int count, int32_t *restrict codes)
{
    for (int i = 0; i < count; i++)
        codes[i] = code_of(choices[i] & (QUAD - 1));
}

/* One shuffle and one multiplication stand for four multiplications, three of them by zero. */
SPECIALISED void multiply_chosen_strip(struct choosing_product p, const int rows)
{
    for (ptrdiff_t j = 0; j < (ptrdiff_t)p.vectors * LANES; j += LANES) {
        vector sums[MOST_CHOOSING_ROWS];

        UNROLLED for (int r = 0; r < rows; r++) sums[r] = (vector){0};
        for (ptrdiff_t k = 0, at = j; k < p.depth; k++, at += p.pitch) {
            const float *quads = p.quads + (ptrdiff_t)p.quad_depths[k] * QUAD;
            vector right = load(p.right + at);
            integers codes;

            memcpy(&codes, p.choices + at, sizeof codes);
            UNROLLED for (int r = 0; r < rows; r++) sums[r] =
                multiply_add(choose_from(quads + r * QUAD, codes), right, sums[r]);
        }

        float *out = p.out + j;
        UNROLLED for (int r = 0; r < rows; r++, out += p.pitch) store(out, p.adds ? load(out) + sums[r] : sums[r]);
    }
}

static void multiply_chosen(const struct choosing_product *product)
{
    struct choosing_product strip = *product;

    for (ptrdiff_t first = 0; first < product->rows; first += strip.rows) {
        strip.rows = even_piece(product->rows - (int)first, MOST_CHOOSING_ROWS);
        strip.quads = product->quads + first * QUAD;
        strip.out = product->out + first * product->pitch;

        /* Unrolled, this is a switch with a copy of the strip for each height. */
        UNROLLED for (int height = 1; height <= MOST_CHOOSING_ROWS; height++)
        {
            if (height == strip.rows)
                multiply_chosen_strip(strip, height);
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
        vector sums[MOST_SPARSE_VECTORS];

        __builtin_prefetch(ahead);
        __builtin_prefetch(ahead + LINE_BYTES);
        UNROLLED for (int v = 0; v < vectors; v++) sums[v] = (vector){0};
        for (const struct sparse_entry *end = entry + list->count; entry < end; entry++) {
            const float *source = sum.source + entry->offset;
            vector value = splat(entry->value);

            /* Hides the sum behind the address, since Intel splits a multiply-add that has an index into two. */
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
        strip.vectors = even_piece(sum->vectors - first, MOST_SPARSE_VECTORS);
        strip.source = sum->source + first * LANES;
        strip.out = sum->out + first * LANES;

        UNROLLED for (int width = 1; width <= MOST_SPARSE_VECTORS; width++)
        {
            if (width == strip.vectors)
                add_sparse_strip(strip, width);
        }
    }
}
