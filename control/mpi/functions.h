/* SPDX-License-Identifier: BSD-3-Clause */
/* The functions that we stand in for: X(name, arguments, handler, where it finds what). */
#ifndef KT_MPI_FUNCTIONS_H
#define KT_MPI_FUNCTIONS_H

/* clang-format off */

/*
 * MPI 4 has each of these twice, the second time with "_c" and wide counts. A program may test
 * whether a function exists, so we have none that an older MPI's could not replace.
 */
#define KT_MPI_COUNTED_FUNCTIONS(X) \
	X(Allreduce, 6, collective, .kind = KT_COLLECTIVE_ALL, .count = 3, .comm = 6) \
	X(Allgather, 7, collective, .kind = KT_COLLECTIVE_ALL, .count = 5, .other_count = 2, .comm = 7) \
	X(Alltoall, 7, collective, .kind = KT_COLLECTIVE_ALL, .count = 5, .other_count = 2, .comm = 7) \
	X(Reduce_scatter_block, 6, collective, .kind = KT_COLLECTIVE_ALL, .count = 3, .comm = 6) \
	X(Scan, 6, collective, .kind = KT_COLLECTIVE_LOOSE, .count = 3, .comm = 6) \
	X(Exscan, 6, collective, .kind = KT_COLLECTIVE_LOOSE, .count = 3, .comm = 6) \
	X(Bcast, 5, collective, .kind = KT_COLLECTIVE_FROM_ROOT, .count = 2, .peer = 4, .comm = 5) \
	X(Scatter, 8, collective, .kind = KT_COLLECTIVE_FROM_ROOT, .count = 5, .root_count = 2, .peer = 7, .comm = 8) \
	X(Reduce, 7, collective, .kind = KT_COLLECTIVE_TO_ROOT, .count = 3, .peer = 6, .comm = 7) \
	X(Gather, 8, collective, .kind = KT_COLLECTIVE_TO_ROOT, .count = 2, .root_count = 5, .peer = 7, .comm = 8) \
	X(Send, 6, exchange, KT_SENDS, .comm = 6) \
	X(Ssend, 6, exchange, KT_SENDS, .comm = 6) \
	X(Bsend, 6, exchange, KT_SENDS, .comm = 6) \
	X(Rsend, 6, exchange, KT_SENDS, .comm = 6) \
	X(Isend, 7, exchange, KT_SENDS, .comm = 6) \
	X(Issend, 7, exchange, KT_SENDS, .comm = 6) \
	X(Ibsend, 7, exchange, KT_SENDS, .comm = 6) \
	X(Irsend, 7, exchange, KT_SENDS, .comm = 6) \
	X(Recv, 7, exchange, KT_RECEIVES, .comm = 6, .status = 7) \
	X(Sendrecv, 12, exchange, KT_SENDS, .receive = { 7, 9, 10 }, .comm = 11, .status = 12) \
	X(Sendrecv_replace, 9, exchange, KT_SENDS, .receive = { 2, 6, 7 }, .comm = 8, .status = 9) \
	X(Irecv, 7, post_receive, KT_RECEIVES, .comm = 6, .made = 7) \
	X(Send_init, 7, lose_count, KT_SENDS, .comm = 6) \
	X(Ssend_init, 7, lose_count, KT_SENDS, .comm = 6) \
	X(Bsend_init, 7, lose_count, KT_SENDS, .comm = 6) \
	X(Rsend_init, 7, lose_count, KT_SENDS, .comm = 6) \
	X(Recv_init, 7, lose_count, KT_RECEIVES, .comm = 6)

#define KT_MPI_PLAIN_FUNCTIONS(X) \
	X(Init, 2, initialise, .comm = 0) \
	X(Init_thread, 4, initialise, .comm = 0) \
	X(Abort, 2, abort, .comm = 0) \
	X(Finalize, 0, finalise, .comm = 0) \
	X(Barrier, 1, collective, .kind = KT_COLLECTIVE_ALL, .comm = 1) \
	X(Allgatherv, 8, collective, .kind = KT_COLLECTIVE_ALL, .counts = 5, .comm = 8) \
	X(Alltoallv, 9, collective, .kind = KT_COLLECTIVE_LOOSE, .comm = 9) \
	X(Alltoallw, 9, collective, .kind = KT_COLLECTIVE_LOOSE, .comm = 9) \
	X(Reduce_scatter, 6, collective, .kind = KT_COLLECTIVE_ALL, .counts = 3, .comm = 6) \
	X(Scatterv, 9, collective, .kind = KT_COLLECTIVE_LOOSE, .comm = 9) \
	X(Gatherv, 9, collective, .kind = KT_COLLECTIVE_LOOSE, .comm = 9) \
	X(Mprobe, 5, exchange, .receive = { 0, 1, 2 }, .comm = 3, .status = 5) \
	X(Improbe, 6, probe, .receive = { 0, 1, 2 }, .comm = 3, .made = 4, .status = 6) \
	X(Wait, 2, wait_for_all, .requests = 1) \
	X(Waitall, 3, wait_for_all, .count = 1, .requests = 2) \
	X(Waitany, 4, wait_for_some, .count = 1, .requests = 2) \
	X(Waitsome, 5, wait_for_some, .count = 1, .requests = 2) \
	X(Test, 3, test, .requests = 1) \
	X(Testall, 4, test, .count = 1, .requests = 2) \
	X(Testany, 5, test, .count = 1, .requests = 2) \
	X(Testsome, 5, test, .count = 1, .requests = 2) \
	X(Request_free, 1, forget, .requests = 1) \
	X(Cancel, 1, cancel, .requests = 1) \
	X(Comm_split, 4, make_communicator, .comm = 1, .made = 4) \
	X(Comm_split_type, 5, make_communicator, .comm = 1, .made = 5) \
	X(Comm_create, 3, make_communicator, .comm = 1, .made = 3) \
	X(Comm_create_group, 4, make_communicator, .comm = 1, .made = 4) \
	X(Intercomm_merge, 3, make_communicator, .comm = 1, .made = 3) \
	X(Cart_create, 6, make_communicator, .comm = 1, .made = 6) \
	X(Cart_sub, 3, make_communicator, .comm = 1, .made = 3) \
	X(Graph_create, 6, make_communicator, .comm = 1, .made = 6) \
	X(Dist_graph_create, 9, make_communicator, .comm = 1, .made = 9) \
	X(Dist_graph_create_adjacent, 10, make_communicator, .comm = 1, .made = 10)

#define KT_SENDS .send = { 2, 4, 5 }
#define KT_RECEIVES .receive = { 2, 4, 5 }

/* clang-format on */

#endif
