#include "model/stage.h"

int stage_group(const struct net *net, int largest_window, struct stage stages[NET_MAX_LAYERS])
{
    int count = 0;

    for (const struct layer *layer = net->layers; layer < net->layers + net->layer_count; layer++) {
        bool joins = count && layer_is_pool(layer) && !stages[count - 1].pool && layer->size <= largest_window;

        if (!joins)
            stages[count++] = (struct stage){.in = layer->in, .window = 1};

        struct stage *stage = &stages[count - 1];
        stage->out = layer->out;
        switch (layer->kind) {
        case LAYER_MAXPOOL:
        case LAYER_AVGPOOL:
            stage->pool = layer;
            stage->window = layer->size;
            break;
        case LAYER_CONV:
        case LAYER_DENSE:
            stage->layer = layer;
            break;
        }
    }
    return count;
}
