/* FANN's timed loop, as a shared library. "net.h" is the export under test. */
#include "net.h"
#include <floatfann.h>

/* The export's own net, whose weights are a row of biases and then a row per input. */
struct fann *make_fann(int hidden, int stepwise)
{
    const int sizes[] = {NET_INPUT_COUNT, hidden, NET_ACTION_COUNT};
    struct fann *net = fann_create_standard(3, sizes[0], sizes[1], sizes[2]);
    fann_set_activation_function_hidden(net, stepwise ? FANN_SIGMOID_STEPWISE : FANN_SIGMOID);
    fann_set_activation_function_output(net, stepwise ? FANN_SIGMOID_STEPWISE : FANN_SIGMOID);
    const float *layer = net_weights;
    fann_type *weight = net->weights; /* per unit: its weights, then its bias */
    for (int depth = 0; depth < 2; ++depth) {
        const int inputs = sizes[depth], units = sizes[depth + 1];
        for (int u = 0; u < units; ++u)
            for (int i = 0; i <= inputs; ++i)
                *weight++ = layer[(i + 1) % (inputs + 1) * units + u];
        layer += (inputs + 1) * units;
    }
    return net;
}

/* FANN is timed without scaling its inputs or choosing an action: pass NULL for the actions. */
void run_fann(struct fann *net, float *inputs, int rows, int *actions)
{
    for (int row = 0; row < rows; ++row) {
        const fann_type *scores = fann_run(net, inputs + row * NET_INPUT_COUNT);
        for (int k = 0; actions && k < NET_ACTION_COUNT; ++k)
            if (k == 0 || scores[k] > scores[actions[row]])
                actions[row] = k;
    }
}
