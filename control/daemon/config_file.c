// SPDX-License-Identifier: BSD-3-Clause
#include "control/daemon/config_file.h"

#include <errno.h>
#include <string.h>

#include "control/daemon/log.h"

extern const char kt_packaged_config[];
__asm__(".pushsection .rodata\n"
	"kt_packaged_config: .incbin \"packaging/kutrace.conf\"\n"
	".byte 0\n"
	".popsection");

static const char *parse(const char *name, const char *text, size_t bytes, struct kt_config *config)
{
	struct kt_config_error error;

	if (kt_config_parse(text, bytes, config, &error))
		return name;
	if (error.line)
		kt_log("%s:%u: %s", name, error.line, error.text);
	else
		kt_log("%s: %s", name, error.text);
	return NULL;
}

const char *kt_config_load(const char *path, struct kt_config *config)
{
	static char text[KT_CONFIG_MAX_BYTES + 1];
	const char *name = path ?: KT_CONFIG_PATH;
	FILE *in = fopen(name, "re");
	size_t bytes = in ? fread(text, 1, sizeof(text), in) : 0;
	int err = !in || ferror(in) ? errno : 0;

	if (in)
		fclose(in);
	if (err == ENOENT && !path)
		return parse("the built-in configuration", kt_packaged_config,
			     strlen(kt_packaged_config), config);
	if (!err)
		return parse(name, text, bytes, config);
	kt_log("cannot read %s: %s; name a file like packaging/kutrace.conf with --config", name,
	       strerror(err));
	return NULL;
}
