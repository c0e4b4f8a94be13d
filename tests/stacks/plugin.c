// SPDX-License-Identifier: BSD-3-Clause
/* A library that calls back from a function called NAME. */
void enter(void (*callback)(void));

static __attribute__((noinline, noclone)) void NAME(void (*callback)(void))
{
	callback();
}

void enter(void (*callback)(void))
{
	NAME(callback);
}
