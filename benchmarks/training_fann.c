/* Times FANN's fann_train on a table of float32 rows: the inputs, then one target per output.
 * Usage: training_fann ROWS_FILE ROWS INPUTS HIDDEN OUTPUTS EPOCHS. Prints CPU seconds. */
#include <floatfann.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv) {
    if (argc != 7) return 2;
    const int rows = atoi(argv[2]), inputs = atoi(argv[3]), outputs = atoi(argv[5]);
    const int epochs = atoi(argv[6]);
    const size_t count = (size_t)rows * (inputs + outputs);
    float *table = malloc(count * sizeof *table);
    FILE *file = fopen(argv[1], "rb");
    if (!table || !file || fread(table, sizeof *table, count, file) != count) return 1;

    /* The same net and rule as npcbrain's: FANN's sigmoid at steepness 0.5 is 1 / (1 + e^-x). */
    struct fann *net = fann_create_standard(3, inputs, atoi(argv[4]), outputs);
    fann_set_activation_function_hidden(net, FANN_SIGMOID);
    fann_set_activation_function_output(net, FANN_SIGMOID);
    fann_set_train_error_function(net, FANN_ERRORFUNC_LINEAR);
    fann_set_learning_rate(net, 0.5f);
    fann_randomize_weights(net, -0.5f, 0.5f);

    const clock_t began = clock();
    for (int epoch = 0; epoch < epochs; epoch++)
        for (float *row = table; row < table + count; row += inputs + outputs)
            fann_train(net, row, row + inputs);
    printf("%f\n", (double)(clock() - began) / CLOCKS_PER_SEC);
    return 0;
}
