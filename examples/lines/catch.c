/* A paddle catches a falling ball. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void)
{
    char line[256];
    int seed, paddle = 0, ball = 0, height = 0;
    puts("{\"inputs\": [\"gap\", \"height\"], \"actions\": [\"left\", \"stay\", \"right\"]}");
    while (fflush(stdout) == 0 && fgets(line, sizeof line, stdin)) {
        if (sscanf(line, "{\"reset\":%d", &seed) == 1) {
            srand((unsigned)seed);
            paddle = 0, ball = rand() % 13 - 6, height = 8;
        } else {
            paddle += (strstr(line, "right") != NULL) - (strstr(line, "left") != NULL);
            height--;
        }
        printf("{\"inputs\": {\"gap\": %d, \"height\": %d}, \"reward\": %d, \"terminated\": %s}\n",
               ball - paddle, height, height == 0 && ball == paddle, height ? "false" : "true");
    }
    return 0;
}
