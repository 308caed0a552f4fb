/* What calls.def and extensions.def need, and the numbering of their functions. */
#ifndef PROBE_CALLS_H
#define PROBE_CALLS_H

#include "../opencl.h"

typedef void (*context_error_fn)(const char *, const void *, size_t, void *);
typedef void (*context_fn)(cl_context, void *);
typedef void (*memory_fn)(cl_mem, void *);
typedef void (*program_fn)(cl_program, void *);
typedef void (*event_fn)(cl_event, cl_int, void *);
typedef void (*native_fn)(void *);
typedef void (*svm_free_fn)(cl_command_queue, cl_uint, void **, void *);

#define ON_QUEUE(...) \
	(cl_command_queue, queue), __VA_ARGS__, (cl_uint, wait_count), \
		(const cl_event *, wait_list), (cl_event *, event)

/* Integers and pointers that are only passed on. Each takes a register or a word of the stack. */
#define WORDS_4 (uintptr_t, w1), (uintptr_t, w2), (uintptr_t, w3), (uintptr_t, w4)
#define WORDS_7 WORDS_4, (uintptr_t, w5), (uintptr_t, w6), (uintptr_t, w7)
#define WORDS_8 WORDS_7, (uintptr_t, w8)
#define WORDS_10 WORDS_8, (uintptr_t, w9), (uintptr_t, w10)
#define WORDS_11 WORDS_10, (uintptr_t, w11)
#define WORDS_12 WORDS_11, (uintptr_t, w12)
#define WORDS_16 WORDS_12, (uintptr_t, w13), (uintptr_t, w14), (uintptr_t, w15), (uintptr_t, w16)

/* From (type, name) pairs: a parameter list, and the arguments that pass it on. */
#define PARAMETERS(...) EACH(AS_PARAMETER, __VA_ARGS__)
#define ARGUMENTS(...) EACH(AS_ARGUMENT, __VA_ARGS__)

#define AS_PARAMETER(type, name) type name
#define AS_ARGUMENT(type, name) name
#define EACH(f, ...) \
	PICK(__VA_ARGS__, E16, E15, E14, E13, E12, E11, E10, E9, E8, E7, E6, E5, E4, E3, E2, E1, ) \
	(f, __VA_ARGS__)
#define PICK(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, chosen, ...) chosen
#define E1(f, pair) f pair
#define E2(f, pair, ...) f pair, E1(f, __VA_ARGS__)
#define E3(f, pair, ...) f pair, E2(f, __VA_ARGS__)
#define E4(f, pair, ...) f pair, E3(f, __VA_ARGS__)
#define E5(f, pair, ...) f pair, E4(f, __VA_ARGS__)
#define E6(f, pair, ...) f pair, E5(f, __VA_ARGS__)
#define E7(f, pair, ...) f pair, E6(f, __VA_ARGS__)
#define E8(f, pair, ...) f pair, E7(f, __VA_ARGS__)
#define E9(f, pair, ...) f pair, E8(f, __VA_ARGS__)
#define E10(f, pair, ...) f pair, E9(f, __VA_ARGS__)
#define E11(f, pair, ...) f pair, E10(f, __VA_ARGS__)
#define E12(f, pair, ...) f pair, E11(f, __VA_ARGS__)
#define E13(f, pair, ...) f pair, E12(f, __VA_ARGS__)
#define E14(f, pair, ...) f pair, E13(f, __VA_ARGS__)
#define E15(f, pair, ...) f pair, E14(f, __VA_ARGS__)
#define E16(f, pair, ...) f pair, E15(f, __VA_ARGS__)

enum call_number {
#define CALL(name, ...) CALL_##name,
#include "calls.def"
	CALL_COUNT, /* of a loader's functions, which the extensions follow */
	CALL_BEFORE_EXTENSIONS = CALL_COUNT - 1,
#define CALL(name, ...) CALL_##name,
#include "extensions.def"
	ALL_CALL_COUNT
};

#endif
