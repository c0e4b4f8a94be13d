/* SPDX-License-Identifier: BSD-3-Clause */
/* The subcommands of kutrace that talk to the module. See postproc/cli/command.h. */
#ifndef KT_CONTROL_COMMAND_H
#define KT_CONTROL_COMMAND_H

int kt_cmd_record(int argc, char **argv);
int kt_cmd_snapshot(int argc, char **argv);
int kt_cmd_stream(int argc, char **argv);
int kt_cmd_daemon(int argc, char **argv);
int kt_cmd_events(int argc, char **argv);
int kt_cmd_mark(int argc, char **argv);
int kt_cmd_status(int argc, char **argv);
int kt_cmd_doctor(int argc, char **argv);

#endif
