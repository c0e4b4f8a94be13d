/* SPDX-License-Identifier: BSD-3-Clause */
/* Modules have functions, and libraries have kernels, of whatever name is asked for. */
#include <string.h>

#include "base/map.h"
#include "tests/fake-cuda/driver/driver.h"

struct code {
	struct object object;
	const char *name;
	unsigned registers;
};

static CUresult find_code(void *handle, enum object_type type, struct object *module,
			  const char *name)
{
	static struct kt_map names;
	void **slot = kt_map_slot(&names, name, strlen(name));
	struct code *code;

	if (!slot)
		return CUDA_ERROR_OUT_OF_MEMORY;
	if (!object_is(module, MODULE_OBJECT))
		return CUDA_ERROR_INVALID_HANDLE;
	code = object_new(type, sizeof(*code), module);
	code->name = kt_map_key(slot);
	code->registers = 16 * strnlen(name, 15);
	*(struct code **)handle = code;
	return CUDA_SUCCESS;
}

static CUresult unload(struct object *module)
{
	if (!object_is(module, MODULE_OBJECT))
		return CUDA_ERROR_INVALID_HANDLE;
	object_destroy(module);
	return CUDA_SUCCESS;
}

static CUresult get_name(const char **name, const struct code *code, enum object_type type)
{
	if (!object_is(code, type))
		return CUDA_ERROR_INVALID_HANDLE;
	*name = code->name;
	return CUDA_SUCCESS;
}

static unsigned static_shared_bytes(const struct code *code)
{
	return 4 * code->registers;
}

static CUresult get_attribute(int *value, CUfunction_attribute attribute, const struct code *code,
			      enum object_type type)
{
	if (!object_is(code, type))
		return CUDA_ERROR_INVALID_HANDLE;
	if (attribute == CU_FUNC_ATTRIBUTE_NUM_REGS)
		*value = code->registers;
	else if (attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
		*value = static_shared_bytes(code);
	else
		return CUDA_ERROR_INVALID_VALUE;
	return CUDA_SUCCESS;
}

const char *function_name(CUfunction function)
{
	bool known = object_is(function, FUNCTION_OBJECT) || object_is(function, KERNEL_OBJECT);

	return known ? ((struct code *)function)->name : NULL;
}

CUresult function_describe(CUfunction function, struct fake_work *work)
{
	const struct code *code = (struct code *)function;

	work->name = function_name(function);
	if (!work->name)
		return CUDA_ERROR_INVALID_HANDLE;
	work->registers = code->registers;
	work->static_shared_bytes = static_shared_bytes(code);
	return CUDA_SUCCESS;
}

CUresult fake_cuModuleLoadData(CUmodule *module, const void *image)
{
	*module = object_new(MODULE_OBJECT, sizeof(struct object), &current_context()->object);
	return CUDA_SUCCESS;
}

CUresult fake_cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
	return find_code(function, FUNCTION_OBJECT, (struct object *)module, name);
}

CUresult fake_cuModuleUnload(CUmodule module)
{
	return unload((struct object *)module);
}

CUresult fake_cuFuncGetName(const char **name, CUfunction function)
{
	return get_name(name, (struct code *)function, FUNCTION_OBJECT);
}

CUresult fake_cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
	return get_attribute(value, attribute, (struct code *)function, FUNCTION_OBJECT);
}

CUresult fake_cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *jit_options,
				void **jit_values, unsigned jit_count, CUlibraryOption *options,
				void **values, unsigned count)
{
	*library = object_new(MODULE_OBJECT, sizeof(struct object), NULL);
	return CUDA_SUCCESS;
}

CUresult fake_cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name)
{
	return find_code(kernel, KERNEL_OBJECT, (struct object *)library, name);
}

CUresult fake_cuLibraryUnload(CUlibrary library)
{
	return unload((struct object *)library);
}

CUresult fake_cuKernelGetName(const char **name, CUkernel kernel)
{
	return get_name(name, (struct code *)kernel, KERNEL_OBJECT);
}

CUresult fake_cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel,
				   CUdevice device)
{
	return get_attribute(value, attribute, (struct code *)kernel, KERNEL_OBJECT);
}
