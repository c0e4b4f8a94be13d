// SPDX-License-Identifier: BSD-3-Clause
/* A library that calls back from a function called NAME. */
void enter(void (*callback)(void));

static void NAME(void (*callback)(void))
{
	callback();
}

void enter(void (*callback)(void))
{
	NAME(callback);
}
