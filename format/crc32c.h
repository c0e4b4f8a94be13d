/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef KT_FORMAT_CRC32C_H
#define KT_FORMAT_CRC32C_H

#include <stddef.h>
#include <stdint.h>

/* CRC-32C (Castagnoli), as in iSCSI and ext4. */
uint32_t kt_crc32c(const void *data, size_t bytes);

/* The same without the processor's help. */
uint32_t kt_crc32c_portable(const void *data, size_t bytes);

#endif
