// Attention in float64, for reference.cu. No matrix of scores is stored: each is computed where it is needed.
#pragma once

// Where the terms themselves are rounding errors, as in the first row of a causal dQ.
constexpr double LEAST_TYPICAL = 0.01;

// A query's place: [batch][head][position].
struct Row {
    int batch, head, at;
};

struct Attention {
    const problem &p;
    const view &q, &k, &v;
    unsigned heads, group, queries, keys;
    double scale;

    __device__ Attention(const problem &p)
        : p(p), q(p.views[HEAD_Q]), k(p.views[HEAD_K]), v(p.views[HEAD_V]), heads(q.dims[1]), group(heads / k.dims[1]),
          queries(q.dims[2]), keys(k.dims[2]), scale(1 / sqrt((double)q.dims[3]))
    {
    }

    __device__ Row row_of(unsigned head_index, int at) const
    {
        return {int(head_index / heads), int(head_index % heads), at};
    }

    // Of a row of a tensor like Q, and a key's row of a tensor like K.
    __device__ double dot(const view &by_query, Row row, const view &by_key, int key) const
    {
        offset first = locate(by_query, row.batch, row.head, row.at);
        offset second = locate(by_key, row.batch, row.head / group, key);
        double sum = 0;

        for (int i = 0; i < by_key.dims[3]; i++)
            sum += load(by_query, first + i) * load(by_key, second + i);
        return sum;
    }

    __device__ bool sees(Row row, int key) const
    {
        return !p.is_causal || key <= row.at;
    }

    __device__ double score(Row row, int key) const
    {
        const view &mask = p.views[HEAD_MASK];
        const int *dims = mask.dims;
        double score = scale * dot(q, row, k, key);

        if (mask.address)
            score += get(mask, row.batch % dims[0], row.head % dims[1], row.at % dims[2], key % dims[3]);
        return score;
    }

    __device__ double probability(Row row, int key) const
    {
        return sees(row, key) ? exp(score(row, key) - get(p.views[HEAD_OWN_ROWS], row.batch, row.head, row.at, 0)) : 0;
    }

    __device__ double score_gradient(Row row, int key) const
    {
        double mean = get(p.views[HEAD_OWN_ROWS], row.batch, row.head, row.at, 1);
        return sees(row, key) ? scale * probability(row, key) * (dot(p.views[HEAD_DO], row, v, key) - mean) : 0;
    }

    __device__ void finish_at(int slot, Row row, int i, double sum, double typical) const
    {
        settle(p, slot, locate(p.views[slot], row.batch, row.head, row.at, i), sum, fmax(typical, LEAST_TYPICAL));
    }
};

// O is P V, and dQ is dS K: a product for each head.
template <int RESULT, int FACTOR>
struct OverKeys : Attention {
    __device__ OverKeys(const problem &p) : Attention(p) {}

    __device__ Sizes sizes() const
    {
        return {q.dims[0] * heads, queries, (unsigned)p.views[RESULT].dims[3], keys};
    }
    __device__ double a(int head, int query, int key) const
    {
        return RESULT == HEAD_O ? probability(row_of(head, query), key) : score_gradient(row_of(head, query), key);
    }
    __device__ double b(int head, int key, int i) const
    {
        return get(p.views[FACTOR], head / heads, head % heads / group, key, i);
    }
    __device__ void finish(int head, int query, int i, double sum, double typical) const
    {
        finish_at(RESULT, row_of(head, query), i, sum, typical);
    }
};

// dV is P' dO, and dK is dS' Q: a product for each head of the keys, over all the queries that share it.
template <int RESULT, int FACTOR>
struct OverQueries : Attention {
    __device__ OverQueries(const problem &p) : Attention(p) {}

    __device__ Row row_in_group(int key_head, int index) const
    {
        return row_of(key_head * group + index / queries, index % queries);
    }
    __device__ Sizes sizes() const
    {
        return {q.dims[0] * heads / group, keys, (unsigned)p.views[RESULT].dims[3], group * queries};
    }
    __device__ double a(int key_head, int key, int index) const
    {
        Row row = row_in_group(key_head, index);
        return RESULT == HEAD_DV ? probability(row, key) : score_gradient(row, key);
    }
    __device__ double b(int key_head, int index, int i) const
    {
        Row row = row_in_group(key_head, index);
        return get(p.views[FACTOR], row.batch, row.head, row.at, i);
    }
    __device__ void finish(int key_head, int key, int i, double sum, double typical) const
    {
        finish_at(RESULT, {key_head / k.dims[1], key_head % k.dims[1], key}, i, sum, typical);
    }
};

typedef OverKeys<HEAD_O, HEAD_V> AttentionOutput;
typedef OverKeys<HEAD_DQ, HEAD_K> AttentionQueryGradient;
typedef OverQueries<HEAD_DK, HEAD_Q> AttentionKeyGradient;
typedef OverQueries<HEAD_DV, HEAD_DO> AttentionValueGradient;

PRODUCT_KERNEL(attention_output, AttentionOutput)
PRODUCT_KERNEL(attention_query_gradient, AttentionQueryGradient)
PRODUCT_KERNEL(attention_key_gradient, AttentionKeyGradient)
PRODUCT_KERNEL(attention_value_gradient, AttentionValueGradient)

// The scores are normal numbers of a size near 1, so their exponentials need no shift.
extern "C" __global__ void attention_statistics(problem p)
{
    Attention attention(p);
    offset rows = (offset)attention.q.dims[0] * attention.heads * attention.queries;

    for (offset index = first_of_thread(); index < rows; index += (offset)gridDim.x * THREADS) {
        Row row = attention.row_of(index / attention.queries, index % attention.queries);
        double sum = 0;

        for (int key = 0; key < attention.keys && attention.sees(row, key); key++)
            sum += exp(attention.score(row, key));
        attention.finish_at(HEAD_OWN_ROWS, row, 0, log(sum), 1);
        attention.finish_at(HEAD_STATS, row, 0, log(sum), 1);
    }
}

// From O as it was rounded, which is what the library gets.
extern "C" __global__ void attention_row_sums(problem p)
{
    Attention attention(p);
    offset rows = (offset)attention.q.dims[0] * attention.heads * attention.queries;

    for (offset index = first_of_thread(); index < rows; index += (offset)gridDim.x * THREADS) {
        Row row = attention.row_of(index / attention.queries, index % attention.queries);
        double sum = 0;

        for (int i = 0; i < attention.v.dims[3]; i++)
            sum += get(p.views[HEAD_DO], row.batch, row.head, row.at, i) *
                   get(p.views[HEAD_O], row.batch, row.head, row.at, i);
        attention.finish_at(HEAD_OWN_ROWS, row, 1, sum, 1);
    }
}
