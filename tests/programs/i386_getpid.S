/* SPDX-License-Identifier: BSD-3-Clause */
/* A 32-bit program that calls getpid 1,000 times through the vDSO, and so by sysenter. */
#define AT_SYSINFO 32
#define NR_EXIT 1
#define NR_GETPID 20

	.globl	_start
_start:
	mov	(%esp), %eax			/* skip argc and argv */
	lea	8(%esp, %eax, 4), %esi
1:	lodsl					/* skip the environment */
	test	%eax, %eax
	jnz	1b
2:	lodsl					/* find the entry in the auxiliary vector */
	cmp	$AT_SYSINFO, %eax
	lodsl
	jne	2b
	mov	%eax, %esi

	mov	$1000, %edi
3:	mov	$NR_GETPID, %eax
	call	*%esi
	dec	%edi
	jnz	3b

	mov	$NR_EXIT, %eax
	xor	%ebx, %ebx
	call	*%esi

	.section .note.GNU-stack, "", @progbits
