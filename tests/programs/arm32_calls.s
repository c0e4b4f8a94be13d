/* SPDX-License-Identifier: BSD-3-Clause */
/* A 32-bit program: getpid 1,000 times, a call that fails, and one of Arm's private calls. */
	.equ	NR_EXIT, 1
	.equ	NR_CLOSE, 6
	.equ	NR_GETPID, 20
	.equ	NR_GET_TLS, 0xf0006

	.globl	_start
_start:
	mov	r4, #1000
1:	mov	r7, #NR_GETPID
	svc	0
	subs	r4, r4, #1
	bne	1b

	mov	r0, #99
	mov	r7, #NR_CLOSE
	svc	0

	ldr	r7, =NR_GET_TLS
	svc	0

	mov	r0, #0
	mov	r7, #NR_EXIT
	svc	0

	.section .note.GNU-stack, "", %progbits
