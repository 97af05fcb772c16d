// Counts the words of the file that {"path":"..."} names.
#include <stdio.h>

int main(int count, char **arguments) {
    char path[256], word[256];
    if (count != 2 || scanf("{\"path\":\"%255[^\"]", path) != 1) return 2;
    FILE *file = fopen(path, "r");
    if (!file) {
        perror("cannot open");
        return 1;
    }
    int words = 0;
    while (fscanf(file, "%255s", word) == 1) words++;
    printf("{\"operation\": \"%s\", \"words\": %d}\n", arguments[1], words);
}
