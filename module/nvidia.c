// SPDX-License-Identifier: GPL-2.0-only
#include <linux/array_size.h>
#include <linux/nospec.h>

#include "nvidia.h"

#define UVM_INITIALIZE 0x30000001
#define UVM_DEINITIALIZE 0x30000002

/* NV_ESC_*, by _IOC_NR(). */
static const char *const escapes[] = {
	[0x27] = "RM_ALLOC_MEMORY",
	[0x28] = "RM_ALLOC_OBJECT",
	[0x29] = "RM_FREE",
	[NVIDIA_RM_CONTROL] = "RM_CONTROL",
	[NVIDIA_RM_ALLOC] = "RM_ALLOC",
	[0x32] = "RM_CONFIG_GET",
	[0x33] = "RM_CONFIG_SET",
	[0x34] = "RM_DUP_OBJECT",
	[0x35] = "RM_SHARE",
	[0x37] = "RM_CONFIG_GET_EX",
	[0x38] = "RM_CONFIG_SET_EX",
	[0x39] = "RM_I2C_ACCESS",
	[0x41] = "RM_IDLE_CHANNELS",
	[0x4a] = "RM_VID_HEAP_CONTROL",
	[0x4d] = "RM_ACCESS_REGISTRY",
	[0x4e] = "RM_MAP_MEMORY",
	[0x4f] = "RM_UNMAP_MEMORY",
	[0x52] = "RM_GET_EVENT_DATA",
	[0x54] = "RM_ALLOC_CONTEXT_DMA2",
	[0x56] = "RM_ADD_VBLANK_CALLBACK",
	[0x57] = "RM_MAP_MEMORY_DMA",
	[0x58] = "RM_UNMAP_MEMORY_DMA",
	[0x59] = "RM_BIND_CONTEXT_DMA",
	[0x5c] = "RM_EXPORT_OBJECT_TO_FD",
	[0x5d] = "RM_IMPORT_OBJECT_FROM_FD",
	[0x5e] = "RM_UPDATE_DEVICE_MAPPING_INFO",
	[200] = "CARD_INFO",
	[201] = "REGISTER_FD",
	[206] = "ALLOC_OS_EVENT",
	[207] = "FREE_OS_EVENT",
	[209] = "STATUS_CODE",
	[210] = "CHECK_VERSION_STR",
	[NVIDIA_XFER_CMD] = "IOCTL_XFER_CMD",
	[212] = "ATTACH_GPUS_TO_FD",
	[213] = "QUERY_DEVICE_INTR",
	[214] = "SYS_PARAMS",
	[215] = "NUMA_INFO",
	[217] = "EXPORT_TO_DMABUF_FD",
	[218] = "WAIT_OPEN_COMPLETE",
};

/* UVM_*, whose commands are bare numbers. */
static const char *const uvm_commands[] = {
	[20] = "GET_GPU_UUID_TABLE",
	[23] = "CREATE_RANGE_GROUP",
	[24] = "DESTROY_RANGE_GROUP",
	[25] = "REGISTER_GPU_VASPACE",
	[26] = "UNREGISTER_GPU_VASPACE",
	[27] = "REGISTER_CHANNEL",
	[28] = "UNREGISTER_CHANNEL",
	[29] = "ENABLE_PEER_ACCESS",
	[30] = "DISABLE_PEER_ACCESS",
	[31] = "SET_RANGE_GROUP",
	[33] = "MAP_EXTERNAL_ALLOCATION",
	[34] = "FREE",
	[35] = "MEM_MAP",
	[37] = "REGISTER_GPU",
	[38] = "UNREGISTER_GPU",
	[39] = "PAGEABLE_MEM_ACCESS",
	[40] = "PREVENT_MIGRATION_RANGE_GROUPS",
	[41] = "ALLOW_MIGRATION_RANGE_GROUPS",
	[42] = "SET_PREFERRED_LOCATION",
	[43] = "UNSET_PREFERRED_LOCATION",
	[44] = "ENABLE_READ_DUPLICATION",
	[45] = "DISABLE_READ_DUPLICATION",
	[46] = "SET_ACCESSED_BY",
	[47] = "UNSET_ACCESSED_BY",
	[51] = "MIGRATE",
	[53] = "MIGRATE_RANGE_GROUP",
	[54] = "ENABLE_SYSTEM_WIDE_ATOMICS",
	[55] = "DISABLE_SYSTEM_WIDE_ATOMICS",
	[56] = "TOOLS_INIT_EVENT_TRACKER",
	[57] = "TOOLS_SET_NOTIFICATION_THRESHOLD",
	[58] = "TOOLS_EVENT_QUEUE_ENABLE_EVENTS",
	[59] = "TOOLS_EVENT_QUEUE_DISABLE_EVENTS",
	[60] = "TOOLS_ENABLE_COUNTERS",
	[61] = "TOOLS_DISABLE_COUNTERS",
	[62] = "TOOLS_READ_PROCESS_MEMORY",
	[63] = "TOOLS_WRITE_PROCESS_MEMORY",
	[64] = "TOOLS_GET_PROCESSOR_UUID_TABLE",
	[65] = "MAP_DYNAMIC_PARALLELISM_REGION",
	[66] = "UNMAP_EXTERNAL",
	[67] = "TOOLS_FLUSH_EVENTS",
	[68] = "ALLOC_SEMAPHORE_POOL",
	[69] = "CLEAN_UP_ZOMBIE_RESOURCES",
	[70] = "PAGEABLE_MEM_ACCESS_ON_GPU",
	[71] = "POPULATE_PAGEABLE",
	[72] = "VALIDATE_VA_RANGE",
	[73] = "CREATE_EXTERNAL_RANGE",
	[74] = "MAP_EXTERNAL_SPARSE",
	[75] = "MM_INITIALIZE",
};

static const char *look_up(const char *const *names, size_t count, u32 number)
{
	return number < count ? names[array_index_nospec(number, count)] : NULL;
}

const char *kt_nvidia_ioctl_name(u32 number)
{
	return look_up(escapes, ARRAY_SIZE(escapes), number);
}

const char *kt_uvm_ioctl_name(u32 command)
{
	if (command == UVM_INITIALIZE)
		return "INITIALIZE";
	if (command == UVM_DEINITIALIZE)
		return "DEINITIALIZE";
	return look_up(uvm_commands, ARRAY_SIZE(uvm_commands), command);
}
