/* The functions of FMI 2.0 for co-simulation. */

#include "instance.h"

typedef void Logger(void *environment, const char *instance, int status, const char *category, const char *format, ...);

typedef struct {
    Logger *logger;
    void *allocate, *release, *step_finished, *environment;
} Callbacks;

enum { CO_SIMULATION = 1, DISCARD = 2, LAST_SUCCESSFUL_TIME = 2, TERMINATED = 3 };

/* Not every importer can fill in a format, so the text is the format, with its two special signs doubled. */
static void say(Instance *own, const char *text) {
    char format[2 * LONGEST_MESSAGE], *end = format;
    do {
        if (*text == '%' || *text == '#') *end++ = *text;
    } while ((*end++ = *text++));
    ((Logger *)own->logger)(own->environment, own->name, ERROR, "logStatusError", format);
}

EXPORTED const char *fmi2GetTypesPlatform(void) { return "default"; }
EXPORTED const char *fmi2GetVersion(void) { return "2.0"; }

EXPORTED Instance *fmi2Instantiate(const char *name, int kind, const char *token, const char *resources,
                                   const Callbacks *callbacks, int is_visible, int logs) {
    Instance wanted = {.say = say};
    if (callbacks) wanted.logger = (void (*)(void))callbacks->logger, wanted.environment = callbacks->environment;
    Instance *own = instantiate(wanted, name, token);
    if (!own || kind == CO_SIMULATION) return own;
    refuse(own, "This FMU is for co-simulation only.");
    release(own);
    return NULL;
}

EXPORTED void fmi2FreeInstance(Instance *own) { release(own); }
EXPORTED int fmi2SetDebugLogging(Instance *own) { return OK; }
EXPORTED int fmi2SetupExperiment(Instance *own, int has_tolerance, double tolerance, double t) { return begin_at(own, t); }
EXPORTED int fmi2EnterInitializationMode(Instance *own) { return initialize(own); }
EXPORTED int fmi2ExitInitializationMode(Instance *own) { return start(own); }
EXPORTED int fmi2Terminate(Instance *own) { return terminate(own); }
EXPORTED int fmi2Reset(Instance *own) { return reset(own); }
EXPORTED int fmi2DoStep(Instance *own, double t, double dt, int is_final) { return step(own, t, dt); }

EXPORTED int fmi2GetReal(Instance *own, const uint32_t numbers[], size_t count, double values[]) {
    return get(own, numbers, count, values);
}

EXPORTED int fmi2SetReal(Instance *own, const uint32_t numbers[], size_t count, const double values[]) {
    return set(own, numbers, count, values);
}

EXPORTED int fmi2GetFMUstate(Instance *own, void **state) { return save(own, state); }
EXPORTED int fmi2SetFMUstate(Instance *own, void *state) { return restore(own, state); }
EXPORTED int fmi2FreeFMUstate(Instance *own, void **state) { return forget(state); }
EXPORTED int fmi2SerializedFMUstateSize(Instance *own, void *state, size_t *size) { return size_of(own, state, size); }

EXPORTED int fmi2SerializeFMUstate(Instance *own, void *state, char bytes[], size_t size) {
    return serialize(own, state, bytes, size);
}

EXPORTED int fmi2DeSerializeFMUstate(Instance *own, const char bytes[], size_t size, void **state) {
    return deserialize(own, bytes, size, state);
}

EXPORTED int fmi2GetRealStatus(Instance *own, int kind, double *value) {
    return own && value && kind == LAST_SUCCESSFUL_TIME ? (*value = present_time(own), OK) : DISCARD;
}

EXPORTED int fmi2GetBooleanStatus(Instance *own, int kind, int *value) {
    return value && kind == TERMINATED ? (*value = 0, OK) : DISCARD;
}

EXPORTED int fmi2GetStatus(Instance *own) { return DISCARD; }
EXPORTED int fmi2GetIntegerStatus(Instance *own) { return DISCARD; }
EXPORTED int fmi2GetStringStatus(Instance *own) { return DISCARD; }

#define TYPE(name) OTHER_TYPE(fmi2Get##name) OTHER_TYPE(fmi2Set##name)
TYPE(Integer) TYPE(Boolean) TYPE(String)

UNSUPPORTED(fmi2GetDirectionalDerivative)
UNSUPPORTED(fmi2SetRealInputDerivatives)
UNSUPPORTED(fmi2GetRealOutputDerivatives)
UNSUPPORTED(fmi2CancelStep)
