/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * NCCL's functions that the shim wraps. Whoever includes this defines
 *
 *	NCCL(name, before, after, parameters)
 *
 * Both actions run whether or not a trace does. They have "target", and after has "result".
 * Parameters are a count, and that many pairs of type and name.
 */

/* clang-format off */

#define COLLECTIVE(name, kind, peer, ...) \
	NCCL(name, kt_collective_begin(target, &(struct kt_collective_call){ \
		#name, KT_COLLECTIVE_##kind, comm, stream, count, type, peer }), \
	     kt_collective_end(result), __VA_ARGS__, ncclComm_t, comm, CUstream, stream)
#define ELEMENTS size_t, count, ncclDataType_t, type
#define BUFFERS const void *, from, void *, to, ELEMENTS

COLLECTIVE(ncclAllReduce, ALL, KT_COLLECTIVE_NO_PEER, 7, BUFFERS, ncclRedOp_t, op)
COLLECTIVE(ncclReduceScatter, ALL, KT_COLLECTIVE_NO_PEER, 7, BUFFERS, ncclRedOp_t, op)
COLLECTIVE(ncclAllGather, ALL, KT_COLLECTIVE_NO_PEER, 6, BUFFERS)
COLLECTIVE(ncclAlltoAll, ALL, KT_COLLECTIVE_NO_PEER, 6, BUFFERS)
COLLECTIVE(ncclBroadcast, FROM_ROOT, root, 7, BUFFERS, int, root)
COLLECTIVE(ncclBcast, FROM_ROOT, root, 6, void *, buffer, ELEMENTS, int, root)
COLLECTIVE(ncclScatter, FROM_ROOT, root, 7, BUFFERS, int, root)
COLLECTIVE(ncclReduce, TO_ROOT, root, 8, BUFFERS, ncclRedOp_t, op, int, root)
COLLECTIVE(ncclGather, TO_ROOT, root, 7, BUFFERS, int, root)
COLLECTIVE(ncclSend, SEND, peer, 6, const void *, from, ELEMENTS, int, peer)
COLLECTIVE(ncclRecv, RECEIVE, peer, 6, void *, to, ELEMENTS, int, peer)

NCCL(ncclGroupStart, , kt_group_open(result), 0, )
NCCL(ncclGroupEnd, kt_group_close(), kt_group_closed(result), 0, )
NCCL(ncclGroupSimulateEnd, , kt_group_discard(), 1, ncclSimInfo_t *, estimate)

#define MAKES(name, description, ...) \
	NCCL(name, , if (!kt_nccl_failed(result)) kt_group_make(made, description, result), __VA_ARGS__)

MAKES(ncclCommInitRank, kt_communicator_of_ids(&id, 1, rank, ranks),
      4, ncclComm_t *, made, int, ranks, ncclUniqueId, id, int, rank)
MAKES(ncclCommInitRankConfig, kt_communicator_of_ids(&id, 1, rank, ranks),
      5, ncclComm_t *, made, int, ranks, ncclUniqueId, id, int, rank, ncclConfig_t *, config)
MAKES(ncclCommInitRankScalable, kt_communicator_of_ids(ids, id_count, rank, ranks),
      6, ncclComm_t *, made, int, ranks, int, rank, int, id_count, ncclUniqueId *, ids, ncclConfig_t *, config)
MAKES(ncclCommSplit, kt_communicator_split(comm, color),
      5, ncclComm_t, comm, int, color, int, key, ncclComm_t *, made, ncclConfig_t *, config)
MAKES(ncclCommShrink, kt_communicator_shrunk(comm, excluded, excluded_count),
      6, ncclComm_t, comm, int *, excluded, int, excluded_count, ncclComm_t *, made, ncclConfig_t *, config, int, flags)
NCCL(ncclCommInitAll, , if (!kt_nccl_failed(result)) kt_group_make_all(made, ranks, result),
     3, ncclComm_t *, made, int, ranks, const int *, devices)

NCCL(ncclCommGetAsyncError, , if (!result && state) kt_on_async_state(comm, *state),
     2, ncclComm_t, comm, ncclResult_t *, state)
NCCL(ncclCommDestroy, kt_on_communicator_end(comm, false), , 1, ncclComm_t, comm)
NCCL(ncclCommAbort, kt_on_communicator_end(comm, true), , 1, ncclComm_t, comm)

#undef COLLECTIVE
#undef ELEMENTS
#undef BUFFERS
#undef MAKES
