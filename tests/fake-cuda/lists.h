/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns the (type, name) pairs of functions.def into parameters, arguments and fields. */
#ifndef FAKE_CUDA_LISTS_H
#define FAKE_CUDA_LISTS_H

#define EACH_0(make, between, none, ...) none
#define EACH_1(make, between, none, pair) make pair
#define EACH_2(m, b, n, pair, ...) m pair b() EACH_1(m, b, n, __VA_ARGS__)
#define EACH_3(m, b, n, pair, ...) m pair b() EACH_2(m, b, n, __VA_ARGS__)
#define EACH_4(m, b, n, pair, ...) m pair b() EACH_3(m, b, n, __VA_ARGS__)
#define EACH_5(m, b, n, pair, ...) m pair b() EACH_4(m, b, n, __VA_ARGS__)
#define EACH_6(m, b, n, pair, ...) m pair b() EACH_5(m, b, n, __VA_ARGS__)
#define EACH_7(m, b, n, pair, ...) m pair b() EACH_6(m, b, n, __VA_ARGS__)
#define EACH_8(m, b, n, pair, ...) m pair b() EACH_7(m, b, n, __VA_ARGS__)
#define EACH_9(m, b, n, pair, ...) m pair b() EACH_8(m, b, n, __VA_ARGS__)
#define EACH_10(m, b, n, pair, ...) m pair b() EACH_9(m, b, n, __VA_ARGS__)
#define EACH_11(m, b, n, pair, ...) m pair b() EACH_10(m, b, n, __VA_ARGS__)
#define EACH_PICK(a, b, c, d, e, f, g, h, i, j, k, count, ...) EACH_##count
#define EACH(make, between, none, ...)                                               \
	EACH_PICK(__VA_ARGS__ __VA_OPT__(, ) 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, ) \
	(make, between, none, __VA_ARGS__)

#define COMMA() ,
#define SEMICOLON() ;
#define TYPE_AND_NAME(type, name) type name
#define NAME_ONLY(type, name) name

#define PARAMETERS(...) EACH(TYPE_AND_NAME, COMMA, void, __VA_ARGS__)
#define ARGUMENTS(...) EACH(NAME_ONLY, COMMA, , __VA_ARGS__)
#define FIELDS(...) EACH(TYPE_AND_NAME, SEMICOLON, , __VA_ARGS__);

#endif
