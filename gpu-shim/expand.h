/* SPDX-License-Identifier: BSD-3-Clause */
/* What it takes to turn the entries of functions.h into code. */
#ifndef KT_SHIM_EXPAND_H
#define KT_SHIM_EXPAND_H

/* KT_MAP(m, 2, int, a, long, b) is m(int, a) m_THEN m(long, b). Of no pairs, it is m_NONE. */
#define KT_MAP(m, count, ...) KT_MAP##count(m, __VA_ARGS__)
#define KT_MAP0(m, ...) m##_NONE
#define KT_MAP1(m, type, name) m(type, name)
#define KT_MAP2(m, type, name, ...) m(type, name) m##_THEN KT_MAP1(m, __VA_ARGS__)
#define KT_MAP3(m, type, name, ...) m(type, name) m##_THEN KT_MAP2(m, __VA_ARGS__)
#define KT_MAP4(m, type, name, ...) m(type, name) m##_THEN KT_MAP3(m, __VA_ARGS__)
#define KT_MAP5(m, type, name, ...) m(type, name) m##_THEN KT_MAP4(m, __VA_ARGS__)
#define KT_MAP6(m, type, name, ...) m(type, name) m##_THEN KT_MAP5(m, __VA_ARGS__)
#define KT_MAP7(m, type, name, ...) m(type, name) m##_THEN KT_MAP6(m, __VA_ARGS__)
#define KT_MAP8(m, type, name, ...) m(type, name) m##_THEN KT_MAP7(m, __VA_ARGS__)
#define KT_MAP9(m, type, name, ...) m(type, name) m##_THEN KT_MAP8(m, __VA_ARGS__)
#define KT_MAP10(m, type, name, ...) m(type, name) m##_THEN KT_MAP9(m, __VA_ARGS__)
#define KT_MAP11(m, type, name, ...) m(type, name) m##_THEN KT_MAP10(m, __VA_ARGS__)

#define KT_PARAMETER(type, name) type name __attribute__((unused))
#define KT_PARAMETER_NONE void
#define KT_PARAMETER_THEN ,
#define KT_ARGUMENT(type, name) name
#define KT_ARGUMENT_NONE
#define KT_ARGUMENT_THEN ,

#define KT_PARAMETERS(...) KT_MAP(KT_PARAMETER, __VA_ARGS__)
#define KT_ARGUMENTS(...) KT_MAP(KT_ARGUMENT, __VA_ARGS__)

/* Twins are two traced functions. The includer defines ONE_TRACED(symbol, name, per_thread, ...). */
#define TRACED(name, abi, ...) ONE_TRACED(name##abi, name, KT_NO_TWIN, __VA_ARGS__)
#define TWINS(name, abi, twin, ...)                              \
	ONE_TRACED(name##abi, name, KT_LEGACY_TWIN, __VA_ARGS__) \
	ONE_TRACED(name##abi##twin, name, KT_PER_THREAD_TWIN, __VA_ARGS__)

/* Wrappers and callbacks both count through functions.h, and so agree on each index. */
#define KT_API(name, twin)                                       \
	{                                                        \
#name, __COUNTER__, (twin) == KT_PER_THREAD_TWIN \
	}
#define KT_CHECK_API_COUNT() \
	_Static_assert(__COUNTER__ <= KT_MAX_APIS, "each has a place for its name")

enum kt_twin {
	KT_NO_TWIN,
	KT_LEGACY_TWIN,
	KT_PER_THREAD_TWIN,
};

#endif
