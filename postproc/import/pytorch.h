/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns the PyTorch profiler's JSON into a .trace file with no CPUs, which then reads as any other. */
#ifndef KT_IMPORT_PYTORCH_H
#define KT_IMPORT_PYTORCH_H

#include "postproc/import/import.h"

/* Returns false, having said why, if there is nothing to read. */
bool kt_import_pytorch(struct kt_import *import);

#endif
