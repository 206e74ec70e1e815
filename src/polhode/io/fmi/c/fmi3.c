/* The functions of FMI 3.0. Those of the other kinds of interface must be there too. */

#include "instance.h"

typedef void Logger(void *environment, int status, const char *category, const char *text);

static void say(Instance *own, const char *text) { ((Logger *)own->logger)(own->environment, ERROR, "logStatusError", text); }

EXPORTED const char *fmi3GetVersion(void) { return "3.0"; }

EXPORTED Instance *fmi3InstantiateCoSimulation(const char *name, const char *token, const char *resources, bool is_visible,
                                               bool logs, bool uses_event_mode, bool may_return_early,
                                               const uint32_t intermediates[], size_t count, void *environment,
                                               Logger *logger, void *intermediate_update) {
    Instance wanted = {.say = say, .logger = (void (*)(void))logger, .environment = environment};
    if (!uses_event_mode) return instantiate(wanted, name, token);
    refuse(&wanted, "This FMU sees to its own events, and has no event mode.");
    return NULL;
}

EXPORTED Instance *fmi3InstantiateModelExchange(void) { return NULL; }
EXPORTED Instance *fmi3InstantiateScheduledExecution(void) { return NULL; }
EXPORTED void fmi3FreeInstance(Instance *own) { release(own); }
EXPORTED int fmi3SetDebugLogging(Instance *own) { return OK; }

EXPORTED int fmi3EnterInitializationMode(Instance *own, bool has_tolerance, double tolerance, double t) {
    return check_mode(own, "EnterInitializationMode", INSTANTIATED, INSTANTIATED) || begin_at(own, t) ? ERROR : initialize(own);
}

EXPORTED int fmi3ExitInitializationMode(Instance *own) { return start(own); }
EXPORTED int fmi3Terminate(Instance *own) { return terminate(own); }
EXPORTED int fmi3Reset(Instance *own) { return reset(own); }

EXPORTED int fmi3DoStep(Instance *own, double t, double dt, bool is_final, bool *has_event, bool *ends, bool *is_early,
                        double *reached) {
    if (!(has_event && ends && is_early && reached)) return refuse(own, "DoStep has no place for its results.");
    int status = step(own, t, dt);
    *has_event = *ends = *is_early = false;
    *reached = status == OK ? t + dt : t;
    return status;
}

EXPORTED int fmi3GetFloat64(Instance *own, const uint32_t numbers[], size_t count, double values[], size_t room) {
    return room == count ? get(own, numbers, count, values) : refuse(own, "Each variable is one number.");
}

EXPORTED int fmi3SetFloat64(Instance *own, const uint32_t numbers[], size_t count, const double values[], size_t room) {
    return room == count ? set(own, numbers, count, values) : refuse(own, "Each variable is one number.");
}

EXPORTED int fmi3GetFMUState(Instance *own, void **state) { return save(own, state); }
EXPORTED int fmi3SetFMUState(Instance *own, void *state) { return restore(own, state); }
EXPORTED int fmi3FreeFMUState(Instance *own, void **state) { return forget(state); }
EXPORTED int fmi3SerializedFMUStateSize(Instance *own, void *state, size_t *size) { return size_of(own, state, size); }

EXPORTED int fmi3SerializeFMUState(Instance *own, void *state, uint8_t bytes[], size_t size) {
    return serialize(own, state, bytes, size);
}

EXPORTED int fmi3DeserializeFMUState(Instance *own, const uint8_t bytes[], size_t size, void **state) {
    return deserialize(own, bytes, size, state);
}

#define TYPE(name) OTHER_TYPE(fmi3Get##name) OTHER_TYPE(fmi3Set##name)
TYPE(Float32) TYPE(Int8) TYPE(UInt8) TYPE(Int16) TYPE(UInt16) TYPE(Int32) TYPE(UInt32) TYPE(Int64) TYPE(UInt64)
TYPE(Boolean) TYPE(String) TYPE(Binary) TYPE(Clock)

#define NO(name) UNSUPPORTED(fmi3##name)
NO(EnterEventMode) NO(EnterStepMode) NO(EnterContinuousTimeMode) NO(EnterConfigurationMode) NO(ExitConfigurationMode)
NO(GetNumberOfVariableDependencies) NO(GetVariableDependencies) NO(GetDirectionalDerivative) NO(GetAdjointDerivative)
NO(GetIntervalDecimal) NO(GetIntervalFraction) NO(GetShiftDecimal) NO(GetShiftFraction) NO(SetIntervalDecimal)
NO(SetIntervalFraction) NO(SetShiftDecimal) NO(SetShiftFraction) NO(EvaluateDiscreteStates) NO(UpdateDiscreteStates)
NO(CompletedIntegratorStep) NO(SetTime) NO(SetContinuousStates) NO(GetContinuousStateDerivatives) NO(GetEventIndicators)
NO(GetContinuousStates) NO(GetNominalsOfContinuousStates) NO(GetNumberOfEventIndicators) NO(GetNumberOfContinuousStates)
NO(GetOutputDerivatives) NO(ActivateModelPartition)
