/* SPDX-License-Identifier: BSD-3-Clause */
/* The subcommands of kutrace. Each gets argv from its own name on, and returns enum kt_exit. */
#ifndef KT_CLI_COMMAND_H
#define KT_CLI_COMMAND_H

int kt_cmd_summary(int argc, char **argv);
int kt_cmd_why(int argc, char **argv);
int kt_cmd_offcpu(int argc, char **argv);
int kt_cmd_profile(int argc, char **argv);
int kt_cmd_latency(int argc, char **argv);
int kt_cmd_diff(int argc, char **argv);
int kt_cmd_view(int argc, char **argv);
int kt_cmd_export(int argc, char **argv);
int kt_cmd_gpu(int argc, char **argv);
int kt_cmd_stragglers(int argc, char **argv);
int kt_cmd_check(int argc, char **argv);
int kt_cmd_merge(int argc, char **argv);
int kt_cmd_cut(int argc, char **argv);
int kt_cmd_html(int argc, char **argv);

#endif
