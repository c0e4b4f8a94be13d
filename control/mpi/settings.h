/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef KT_MPI_SETTINGS_H
#define KT_MPI_SETTINGS_H

#define KT_MPI_LIBRARY "libkutrace_mpi.so"

/* The environment variable that names a folder for its packets, in place of the kernel's buffer. */
#define KT_MPI_DIR_VARIABLE "KUTRACE_MPI_DIR"

#endif
