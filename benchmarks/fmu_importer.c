/* A least importer for FMI 3: importer LIBRARY TOKEN STEP COUNT FIRST_OUTPUT OUTPUTS prints the last outputs. */

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#ifdef _WIN32
#include <windows.h>
#define OPEN(path) LoadLibraryA(path)
#define FIND(name) (void *)GetProcAddress(library, name)
#else
#include <dlfcn.h>
#define OPEN(path) dlopen(path, RTLD_NOW)
#define FIND(name) dlsym(library, name)
#endif

static void say(void *environment, int status, const char *category, const char *text) { fprintf(stderr, "%s\n", text); }

int main(int count, char **words) {
    void *library = OPEN(words[1]);
    if (!library) return 2;
    void *(*instantiate)(char *, char *, char *, bool, bool, bool, bool, void *, size_t, void *, void *, void *) =
        FIND("fmi3InstantiateCoSimulation");
    int (*enter)(void *, bool, double, double, bool, double) = FIND("fmi3EnterInitializationMode");
    int (*leave)(void *) = FIND("fmi3ExitInitializationMode");
    int (*step)(void *, double, double, bool, bool *, bool *, bool *, double *) = FIND("fmi3DoStep");
    int (*get)(void *, unsigned *, size_t, double *, size_t) = FIND("fmi3GetFloat64");
    void *unit = instantiate("unit", words[2], NULL, false, false, false, false, NULL, 0, NULL, say, NULL);
    if (!unit || enter(unit, false, 0, 0, false, 0) || leave(unit)) return 3;
    double t = 0, value;
    bool flag;
    for (int k = 0; k < atoi(words[4]); k++)
        if (step(unit, t, atof(words[3]), true, &flag, &flag, &flag, &t)) return 4;
    for (unsigned k = atoi(words[5]); k < atoi(words[5]) + atoi(words[6]); k++)
        if (!get(unit, &k, 1, &value, 1)) printf("%.17g\n", value);
    return 0;
}
