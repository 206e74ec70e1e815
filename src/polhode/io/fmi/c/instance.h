/* An instance of an exported model, apart from the version of the standard. It is a copy of the model's image. */

#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

#ifdef _WIN32
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED __attribute__((visibility("default")))
#endif

enum { OK = 0, ERROR = 3 };          /* In both versions. */
enum { WHOLE, REAL, FUNCTION };      /* Kinds of relocation. */
enum { INSTANTIATED, INITIALIZING, STEPPING, ENDED };
enum { LINE = 64, LONGEST_MESSAGE = 500 };

/* How far a step may begin from the end of the last: far less than a step, but more than rounding. */
static const double LAG_IN_STEPS = 1e-3, LAG_IN_RUNS = 1e-9, CLOCK_ROUNDING = 1e-14;

typedef struct {
    double offset; /* The importer's time less the model's. */
    int64_t mode, is_stale, has_failed;
} Progress;

typedef struct Instance {
    char *memory, *image;
    Progress progress;
    void (*say)(struct Instance *, const char *);
    void (*logger)(void);
    void *environment;
    char *name;
} Instance;

typedef struct {
    uint64_t checksum, size;
    char token[sizeof TOKEN + 3]; /* Whole words. */
    Progress progress;
    double t, clock_error, variables[VARIABLE_COUNT];
    int64_t setup, state[]; /* It ends with those points of contact that are in use. */
} Saved;

#define MOST_SAVED (sizeof(Saved) + STATE_BYTES + (size_t)POINT_BYTES * POINT_ROOM)

static const char *const names[] = {NAMES};
static const double ranges[][2] = {RANGES};

/* BLAS's two routines, as far as the runtime asks for them: by columns, with the factors 1 and 0. */
static void plain_gemv(char *turn, int *rows, int *columns, double *one, double *a, int *stride, double *x, int *step,
                       double *zero, double *y, int *other_step) {
    memset(y, 0, sizeof(double) * (*turn == 'N' ? *rows : *columns));
    for (int j = 0; j < *columns; j++) {
        const double *column = a + (size_t)j * *stride;
        if (*turn == 'N')
            for (int i = 0; i < *rows; i++) y[i] += column[i] * x[j];
        else
            for (int i = 0; i < *rows; i++) y[j] += column[i] * x[i];
    }
}

/* c = a bᵀ. */
static void plain_gemm(char *plain, char *turned, int *rows, int *columns, int *depth, double *one, double *a,
                       int *a_stride, double *b, int *b_stride, double *zero, double *c, int *c_stride) {
    for (int j = 0; j < *columns; j++) {
        double *column = memset(c + (size_t)j * *c_stride, 0, sizeof(double) * *rows);
        for (int k = 0; k < *depth; k++)
            for (int i = 0; i < *rows; i++) column[i] += a[i + (size_t)k * *a_stride] * b[j + (size_t)k * *b_stride];
    }
}

int64_t ADVANCE(void *pilot, int64_t request);
static void *const functions[] = {FUNCTIONS};
static _Alignas(8) const unsigned char packed[] = {
#embed "image.bin"
};

static double *number_at(Instance *own, size_t offset) { return (double *)(own->image + offset); }

static int refuse(Instance *own, const char *format, ...) {
    char text[LONGEST_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (own && own->logger) own->say(own, text);
    return ERROR;
}

static bool has_its_instructions(void) {
#if NEEDS_AVX2
    unsigned a, b, c, d, needed = 1u << 12 | 1u << 22 | 1u << 27 | 1u << 28; /* FMA, MOVBE, OSXSAVE and AVX. */
    __asm__("cpuid" : "=a"(a), "=b"(b), "=c"(c), "=d"(d) : "a"(1), "c"(0));
    if ((c & needed) != needed) return false;
    __asm__("cpuid" : "=a"(a), "=b"(b), "=c"(c), "=d"(d) : "a"(7), "c"(0));
    return (b & 0x120) == 0x120; /* AVX2 and BMI2. */
#else
    return true;
#endif
}

/* As exported. */
static int reset(Instance *own) {
    char *memory = own ? calloc(IMAGE_BYTES + LINE, 1) : NULL;
    if (!memory) return refuse(own, "There is no memory for an instance, which takes %.0f bytes.", (double)IMAGE_BYTES);
    free(own->memory);
    own->memory = memory;
    own->image = memory + (LINE - (uintptr_t)memory % LINE);
    own->progress = (Progress){.is_stale = true};
    int64_t *words = (int64_t *)own->image;
    const int64_t *next = (const int64_t *)packed;
    for (int64_t runs = *next++; runs; runs--, next += 2 + next[1]) memcpy(words + next[0], next + 2, 8 * next[1]);
    for (int64_t k = 0; k < RELOCATIONS; k++, next += 3) {
        uintptr_t address = next[1] == FUNCTION ? (uintptr_t)functions[next[2]] : (uintptr_t)(own->image + next[2]);
        double real = (double)address;
        memcpy(words + next[0], next[1] == REAL ? (void *)&real : (void *)&address, 8);
    }
    return OK;
}

static void release(Instance *own) {
    if (!own) return;
    free(own->memory);
    free(own->name);
    free(own);
}

/* `wanted` has the logger. */
static Instance *instantiate(Instance wanted, const char *name, const char *token) {
    Instance *own = malloc(sizeof *own);
    if (!own) return NULL;
    *own = wanted;
    own->name = strdup(name ? name : "");
    if (!token || strcmp(token, TOKEN))
        refuse(own, "The model description is not that of this library. Unpack the FMU again.");
    else if (!has_its_instructions())
        refuse(own, "This processor has no AVX2. Export the model again with avx2=False.");
    else if (reset(own) == OK)
        return own;
    release(own);
    return NULL;
}

static const char *fault_of(int64_t status) {
    switch (status) { FAULTS }
    return "the solver has failed";
}

static int advance(Instance *own, double dt) {
    if (own->progress.has_failed) return refuse(own, "The instance has failed. Reset it, or set an earlier state.");
    *number_at(own, AT_DT) = dt;
    int64_t status = ADVANCE(own->image + AT_PILOT, STEP);
    own->progress.is_stale = false;
    if (!status) return OK;
    own->progress.has_failed = true;
    return refuse(own, "At t = %.9g s, %s.", *number_at(own, AT_REACHED) + own->progress.offset, fault_of(status));
}

static double *variable(Instance *own, size_t number) {
    return number <= VALUE_COUNT ? number_at(own, AT_VALUES) + (number - 1)
                                 : number_at(own, AT_OUTPUTS) + (number - 1 - VALUE_COUNT);
}

static double present_time(Instance *own) { return *number_at(own, AT_T) + own->progress.offset; }

static uint64_t checksum_of(const Saved *saved) {
    uint64_t sum = 0;
    for (size_t k = 1; k < saved->size / 8; k++) sum = (sum ^ ((const uint64_t *)saved)[k] ^ sum >> 31) * 0x9E3779B97F4A7C15u;
    return sum;
}

static int save(Instance *own, void **state) {
    if (!own || !state) return refuse(own, "There is no place for the state.");
    if (own->progress.has_failed) return refuse(own, "The instance has failed, and has no state to keep.");
    const int64_t *words = (const int64_t *)(own->image + AT_STATE);
    size_t size = sizeof(Saved) + STATE_BYTES + (POINT_ROOM ? POINT_BYTES * words[POINT_COUNT_WORD] : 0);
    /* One that is given again must keep its address, so there is room for all points. Unused pages cost nothing. */
    Saved *saved = *state = *state ? *state : malloc(MOST_SAVED);
    if (!saved) return refuse(own, "There is no memory for a state.");
    *saved = (Saved){.size = size, .token = TOKEN, .progress = own->progress};
    saved->t = *number_at(own, AT_T);
    saved->clock_error = *number_at(own, AT_CLOCK_ERROR);
    for (size_t k = 1; k < VARIABLE_COUNT; k++) saved->variables[k] = *variable(own, k);
    memcpy(&saved->setup, own->image + AT_SETUP, 8);
    memcpy(saved->state, words, size - sizeof(Saved));
    return OK;
}

static int restore(Instance *own, const Saved *saved) {
    if (!own || !saved) return refuse(own, "There is no state to set.");
    if (strcmp(saved->token, TOKEN)) return refuse(own, "This is the state of another FMU.");
    if (own->progress.has_failed && reset(own)) return ERROR; /* Its workspace may hold NaN, and has the fault. */
    own->progress = saved->progress;
    *number_at(own, AT_T) = saved->t;
    *number_at(own, AT_CLOCK_ERROR) = saved->clock_error;
    for (size_t k = 1; k < VARIABLE_COUNT; k++) *variable(own, k) = saved->variables[k];
    memcpy(own->image + AT_SETUP, &saved->setup, 8);
    memcpy(own->image + AT_STATE, saved->state, saved->size - sizeof(Saved));
    ADVANCE(own->image + AT_PILOT, RESTORED);
    return OK;
}

static int forget(void **state) {
    if (state) free(*state), *state = NULL;
    return OK;
}

static int size_of(Instance *own, const Saved *saved, size_t *size) {
    return saved && size ? (*size = saved->size, OK) : refuse(own, "There is no state to measure.");
}

static int serialize(Instance *own, Saved *saved, void *bytes, size_t size) {
    if (!saved || !bytes) return refuse(own, "There is no state to serialize, or no place for it.");
    if (size < saved->size) return refuse(own, "This state takes %.0f bytes.", (double)saved->size);
    saved->checksum = checksum_of(saved);
    memcpy(bytes, saved, saved->size);
    return OK;
}

static int deserialize(Instance *own, const void *bytes, size_t size, void **state) {
    Saved *saved = state && bytes && size >= sizeof(Saved) + STATE_BYTES ? malloc(MOST_SAVED) : NULL;
    size = size < MOST_SAVED ? size : MOST_SAVED;
    if (saved) memcpy(saved, bytes, size);
    bool is_whole = saved && saved->size >= sizeof(Saved) + STATE_BYTES && saved->size <= size;
    if (is_whole && saved->checksum == checksum_of(saved) && !memcmp(saved->token, TOKEN, sizeof TOKEN))
        return *state = saved, OK;
    free(saved);
    return refuse(own, "These bytes are damaged, or are the state of another FMU.");
}

/* Before the start, the clocks must not yet tick, as the importer may still set what they read. */
static int refresh(Instance *own) {
    if (!own->progress.is_stale) return OK;
    if (own->progress.mode >= STEPPING) return advance(own, 0);
    void *before = NULL;
    if (save(own, &before)) return ERROR;
    int status = advance(own, 0);
    for (size_t k = 1 + VALUE_COUNT; k < VARIABLE_COUNT; k++) ((Saved *)before)->variables[k] = *variable(own, k);
    restore(own, before);
    own->progress.is_stale = status != OK;
    forget(&before);
    return status;
}

/* Refuses a call that comes outside these modes. */
static int check_mode(Instance *own, const char *call, int first, int last) {
    static const char *const times[] = {"before initialization", "during initialization", "after initialization",
                                        "after termination"};
    if (!own) return ERROR;
    int mode = own->progress.mode;
    return first <= mode && mode <= last ? OK : refuse(own, "%s is not allowed %s.", call, times[mode]);
}

static int begin_at(Instance *own, double t) {
    if (check_mode(own, "A new start time", INSTANTIATED, INITIALIZING)) return ERROR;
    if (!isfinite(t)) return refuse(own, "The start time is not finite.");
    own->progress.offset = t - *number_at(own, AT_T);
    return OK;
}

static int initialize(Instance *own) {
    if (check_mode(own, "EnterInitializationMode", INSTANTIATED, INSTANTIATED)) return ERROR;
    own->progress.mode = INITIALIZING;
    return OK;
}

static int start(Instance *own) {
    if (check_mode(own, "ExitInitializationMode", INITIALIZING, INITIALIZING)) return ERROR;
    own->progress.mode = STEPPING;
    return advance(own, 0);
}

static int terminate(Instance *own) {
    if (check_mode(own, "Terminate", STEPPING, STEPPING)) return ERROR;
    own->progress.mode = ENDED;
    return OK;
}

static int get(Instance *own, const uint32_t numbers[], size_t count, double values[]) {
    if (!own || (count && !(numbers && values))) return refuse(own, "An array is missing.");
    for (size_t k = 0; k < count; k++) {
        if (numbers[k] >= VARIABLE_COUNT) return refuse(own, "No variable has the value reference %u.", numbers[k]);
        if (numbers[k] > VALUE_COUNT && refresh(own)) return ERROR;
        values[k] = numbers[k] ? *variable(own, numbers[k]) : present_time(own);
    }
    return OK;
}

static int set(Instance *own, const uint32_t numbers[], size_t count, const double values[]) {
    if (check_mode(own, "Setting a variable", INSTANTIATED, STEPPING)) return ERROR;
    if (count && !(numbers && values)) return refuse(own, "An array is missing.");
    for (size_t k = 0; k < count; k++) {
        if (numbers[k] >= VARIABLE_COUNT) return refuse(own, "No variable has the value reference %u.", numbers[k]);
        const char *name = names[numbers[k]];
        if (!numbers[k] || numbers[k] > VALUE_COUNT)
            return refuse(own, "%.200s is no input or parameter, and cannot be set.", name);
        const double *range = ranges[numbers[k]];
        if (!(range[0] <= values[k] && values[k] <= range[1]))
            return refuse(own, "%.200s is set to %g. Give a number from %g to %g.", name, values[k], range[0], range[1]);
    }
    for (size_t k = 0; k < count; k++) {
        own->progress.is_stale |= *variable(own, numbers[k]) != values[k];
        *variable(own, numbers[k]) = values[k];
    }
    return OK;
}

static int step(Instance *own, double t, double dt) {
    if (check_mode(own, "DoStep", STEPPING, STEPPING)) return ERROR;
    if (!(dt >= 0 && isfinite(dt))) return refuse(own, "The step is %g s. Give one of zero or more.", dt);
    if (own->progress.has_failed) return advance(own, dt); /* Which says so. */
    double lag = t - present_time(own);
    double rounding = LAG_IN_RUNS * fabs(*number_at(own, AT_T)) + CLOCK_ROUNDING * fabs(own->progress.offset);
    if (!(fabs(lag) <= LAG_IN_STEPS * dt + rounding))
        return refuse(own, "The step begins at t = %.15g s, but the instance is at %.15g s.", t, present_time(own));
    own->progress.offset += lag; /* An importer that adds up its steps drifts by their rounding, without bound. */
    return advance(own, dt);
}

/* It has no variables of other types. */
static int none(Instance *own, size_t count) { return count ? refuse(own, "All its variables are floats.") : OK; }

#define UNSUPPORTED(name) \
    EXPORTED int name(Instance *own) { return refuse(own, #name " is not supported."); }
#define OTHER_TYPE(name) \
    EXPORTED int name(Instance *own, const uint32_t numbers[], size_t count) { return none(own, count); }
